"""What the screen has lately shown, in grey, and which of it a scene frame resembles."""

import bisect
import functools
import math
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from ....client.protocol.envelope import Rect
from ...geometry.screen import Size
from ...snapshot import Snapshot
from ..reference import Reference
from ..view import Floats, Frame, Grey, Matrix, Placement, canvas, contrast, shift, unit

LOOK_BACK_US = 560_000  # A frame this old has had its snapshot, however late those come.

_KEPT_AREA = 150_000  # The most pixels of a grey copy.
_THUMBNAIL = (48, 36)
_INNER = np.s_[2:-2, 2:-2]  # The part of a thumbnail that the screen's edge does not reach.
_BRIEF_US = 300_000  # What shows for less than this is a step of a movement.
_TIMED_US = 1_000_000  # A time in more doubt than this tells nothing of what a frame shows.

Part = tuple[
    float, float, float, float
]  # A centre's x and y, and half a width and height, in the screen's coordinates.
WHOLE: Part = (0.0, 0.0, 1.0, 1.0)


class Still:
    """The real pixels of one snapshot: all of them, or those within `known`."""

    def __init__(self, snapshot: Snapshot, known: Rect | None = None) -> None:
        self.t_us, self.size_px = snapshot.t_us, snapshot.size_px
        self.has_edge = known is None  # Whether a bezel surrounds it.
        rgb, self.part = (snapshot.rgb, WHOLE) if known is None else _cropped(snapshot, known)
        grey = np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8)
        while grey.size > _KEPT_AREA and min(grey.shape) > 1:
            grey = _halved(grey)
        self.grey = grey

    @property
    def to_screen(self) -> Matrix:
        """The 3 x 3 transform from its own coordinates to the screen's."""
        return shift(*self.part)

    def at(self, size: Size) -> Grey:
        """Return its pixels at another size."""
        grey = self.grey
        while grey.shape[1] >= 2 * size[0] and grey.shape[0] >= 2 * size[1]:
            grey = _halved(grey)
        return np.asarray(cv2.resize(grey, size), np.uint8)

    @functools.cached_property
    def signature(self) -> Floats:
        """The local contrast of its thumbnail, as a unit vector."""
        return _signature(contrast(self.at(_THUMBNAIL)))

    @functools.cached_property
    def reference(self) -> Reference:
        """Its features, for a search. They take long to detect."""
        return Reference.build("", np.asarray(cv2.cvtColor(self.grey, cv2.COLOR_GRAY2RGB), np.uint8))


class When(NamedTuple):
    """The time, on the snapshots' clock, of what a frame shows, give or take `doubt_us`."""

    t_us: int
    doubt_us: int
    behind: bool = False  # Whether snapshots are known to be later than the frames.
    complete: bool = False  # Whether all the snapshots of that time have come by now.

    @property
    def is_sure(self) -> bool:
        """Whether the time alone is enough to pick a still."""
        return self.doubt_us < _BRIEF_US / 2

    @property
    def is_telling(self) -> bool:
        """Whether the time is sure enough to narrow down what the frame shows."""
        return self.doubt_us <= _TIMED_US


class Moment(NamedTuple):
    """The still that a frame most resembles, and what else the screen may have been showing."""

    still: Still
    rival: Still | None  # The least like it, of those that the screen may have shown or been on its way to.
    overtaken: bool  # Whether the screen may show something that no snapshot has brought yet,
    behind: bool  # and whether that is likely: snapshots come late, or have only just begun.


class Reel:
    """Stills of one screen, in order. It does not change, so threads may share it."""

    def __init__(self, stills: Iterable[Still] = ()) -> None:
        self.stills = tuple(stills)

    def since(self, t_us: int) -> Reel:
        """Return the reel without the stills that were gone by then."""
        first = self._index(t_us)
        return Reel(self.stills[first:]) if first else self

    def during(self, when: When) -> tuple[Still, ...]:
        """Return the stills that may have been showing."""
        return tuple(self.stills[index] for index in self._span(when))

    @functools.cached_property
    def times_us(self) -> list[int]:
        """When each still came."""
        return [still.t_us for still in self.stills]

    @functools.cached_property
    def signatures(self) -> Floats:
        """Each still's signature, as a row."""
        return np.array([still.signature for still in self.stills])

    def view(self, frame: Frame, screen: Placement) -> Floats:
        """Return the signature of what a frame shows where the newest still lies on the screen."""
        place = screen.adjusted(self.stills[-1].to_screen)
        if not place.is_plausible:
            return np.zeros_like(self.stills[-1].signature)
        pixels, inside = canvas(frame, place, _THUMBNAIL, 0)
        return _signature(contrast(pixels) * inside)

    def is_incomplete(self, when: When) -> bool:
        """Whether a snapshot of that time may be still to come. A client's comes before the monitor shows it."""
        return self.stills[-1].has_edge and not when.complete and self.times_us[-1] < when.t_us + when.doubt_us

    def moment(self, view: Floats | None, when: When) -> Moment:
        """Return the moment that is most like a `view`. Among equals, or without a view, the time decides."""
        best, last = self._index(when.t_us), len(self.stills) - 1
        if view is not None and (scores := self.signatures @ view).max() > max(scores[best] + 0.005, 0.25):
            best = int(scores.argmax())
        # Content that has scrolled looks the same from a shifted place, so any still of that time may be the true one.
        others = set(self._span(when)) if when.is_telling else set()
        if not when.is_telling or (best < last and self.times_us[best + 1] - self.times_us[best] < _BRIEF_US):
            others |= {max(best - 1, 0), min(best + 1, last)}
        still = self.stills[best]
        rival = min(
            (self.stills[index] for index in sorted(others - {best})),
            key=lambda other: (other.part == still.part, other.signature @ still.signature),
            default=None,
        )
        overtaken = self.is_incomplete(when)
        behind = when.behind or when.t_us - when.doubt_us < self.times_us[0]
        return Moment(still, rival, overtaken, overtaken and behind)

    def _span(self, when: When) -> range:
        return range(self._index(when.t_us - when.doubt_us), self._index(when.t_us + when.doubt_us) + 1)

    def _index(self, t_us: int) -> int:
        return max(bisect.bisect_right(self.times_us, t_us) - 1, 0)


class Chance(NamedTuple):
    """A frame in which to place the screen, and the time of what it shows."""

    frame: Frame
    when: When

    def moment(self, reel: Reel, guess: Placement) -> Moment | None:
        """Return the moment that is most like what the frame shows in this place, or None if it cannot be one."""
        if not guess.is_plausible:
            return None
        return reel.moment(reel.view(self.frame, guess) if len(reel.stills) > 1 else None, self.when)

    def aged(self) -> Chance:
        """Return this chance as it is once its snapshots have all come."""
        return Chance(self.frame, self.when._replace(complete=True))


def _signature(thumbnail: Floats) -> Floats:
    return unit(thumbnail[_INNER].ravel())


def _halved(grey: Grey) -> Grey:
    """Interpolation averages four pixels at this ratio, and stays quick if a side is odd."""
    return np.asarray(cv2.resize(grey, (grey.shape[1] // 2, grey.shape[0] // 2)), np.uint8)


def _cropped(snapshot: Snapshot, known: Rect) -> tuple[Grey, Part]:
    """Return the snapshot's pixels that lie wholly in a rect, or one pixel if none do, and their part of the screen."""
    spans = []
    for start, length, count in zip(known[:2], known[2:], snapshot.rgb.shape[1::-1], strict=True):
        first = min(max(math.ceil(start / snapshot.scale), 0), count - 1)
        spans.append((first, min(max(math.floor((start + length) / snapshot.scale), first + 1), count)))
    (left, right), (top, bottom) = spans
    across, down = (snapshot.scale / side for side in snapshot.size_px)
    part = (left + right) * across - 1, (top + bottom) * down - 1, (right - left) * across, (bottom - top) * down
    return snapshot.rgb[top:bottom, left:right], part
