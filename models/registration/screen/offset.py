"""The offset between a scene video and a video of the screen, from their content."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain, groupby

import cv2
import numpy as np

from ...geometry.lens import Lens
from ...images import Image
from ...snapshot import Snapshot
from ..latency import NO_LATENCY, Latency
from ..view import Floats, Frame
from .delay import DelayEvidence
from .follower import Follower
from .reel import Reel, Still, When

_REACH_US = 61_000_000
_STRETCH_US = 2_000_000  # Of the scene, between two looks at the evidence.
_MAX_STRETCHES = 90  # That are registered. Those far from any change of the screen do not count.
_LONGEST_US = 1_200_000_000  # Of the scene that is read.
_SPARSE_US = 200_000  # Of a movement, the pixels are kept only this often.
_CODEC_LEVELS = 12  # A thumbnail's greys differ by less between two frames of the same picture.


def find_offset(
    scene: Callable[[], Iterator[tuple[int, Image]]], screen: Callable[[], Iterator[Snapshot]], lens: Lens
) -> Latency | None:
    """Return what to add to the screen video's times to put them on the scene's clock, up to a minute either way.

    Each callable reads its video from the start. The offset is 0 if the screen never changes, and None if the content
    does not settle it: if the screen is not seen to change early enough, or repeats itself.
    """
    stills = _changes(screen())
    first, second = next(stills, None), next(stills, None)
    if first is None or second is None:
        return NO_LATENCY if first else None
    if second.t_us > _LONGEST_US + _REACH_US:
        return None
    window = _Window(chain((first, second), stills))
    follower, evidence, left, before = Follower(lens), DelayEvidence(_REACH_US), _MAX_STRETCHES, None
    for index, frames in groupby(scene(), lambda frame: frame[0] // _STRETCH_US):
        if not left or index * _STRETCH_US > _LONGEST_US:
            break
        window.move(index * _STRETCH_US - _REACH_US, (index + 1) * _STRETCH_US + _REACH_US)
        if len(window.signatures) < 2:
            continue
        left -= 1
        reel, times_us = window.reel(), np.array([t_us for t_us, _ in window.signatures])
        signatures = np.array([signature for _, signature in window.signatures])
        for t_us, pixels in frames:
            frame = Frame(pixels, t_us)
            found = follower.follow(frame, reel, When(t_us, _REACH_US, complete=True))
            if found and evidence.add(t_us, signatures @ reel.view(frame, found.screen), times_us, window.end_us):
                follower.confirm()
        if (offset := evidence.settled()) and before and abs(offset.latency_us - before.latency_us) <= offset.doubt_us:
            return offset
        before = offset
    return evidence.settled()


def _changes(snapshots: Iterator[Snapshot]) -> Iterator[Still]:
    """Yield the first still, and those that differ from the last one yielded by more than compression does."""
    last = None
    for still in map(Still, snapshots):
        thumbnail = still.at((128, 96))
        if last is None or cv2.norm(thumbnail, last, cv2.NORM_INF) > _CODEC_LEVELS:
            last = thumbnail
            yield still


class _Window:
    """A stretch of the screen's video that moves forward: the signature of each still, and the pixels of a few."""

    def __init__(self, stills: Iterator[Still]) -> None:
        self._stills, self._next = stills, next(stills, None)
        self._kept: list[Still] = []
        self.signatures: deque[tuple[int, Floats]] = deque()
        self.end_us = math.inf  # The video may have ended by then.

    def move(self, start_us: int, end_us: int) -> None:
        while (still := self._next) and (still.t_us <= end_us or not self._kept):
            self._next = next(self._stills, None)
            self.signatures.append((still.t_us, still.signature))
            lasts = self._next is None or self._next.t_us - still.t_us >= _SPARSE_US
            if lasts or not self._kept or still.t_us - self._kept[-1].t_us >= _SPARSE_US:
                self._kept.append(still)
            # A video that ends in mid-movement was cut off. One that ends at rest may have gone on so.
            if self._next is None and len(self.signatures) > 1 and still.t_us - self.signatures[-2][0] < _SPARSE_US:
                self.end_us = still.t_us
        while len(self.signatures) > 1 and self.signatures[1][0] <= start_us:
            self.signatures.popleft()
        self._kept = list(self.reel().since(start_us).stills)

    def reel(self) -> Reel:
        return Reel(self._kept)
