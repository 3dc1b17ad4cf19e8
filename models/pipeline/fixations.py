"""The pipeline's fixations, saccades and blinks: detected with head motion removed, then placed on a picture."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ...client.protocol.envelope import Message, Point
from ...client.protocol.messages import Fixation, Gaze
from ..attention.scanpath import FOVEA_DEG
from ..fixations import MAX_DELAY_US, Boundary, Detector, Steadier
from ..fixations.movements import Movements
from ..geometry.screen import is_inside
from ..registration.track import PoseTrack
from .inputs import Setup
from .layer import Hit, Layer, Placement, is_on, place

_MAX_RECENT = 4096  # More than MAX_DELAY_US holds, unless the tracker's clock is stuck.
_PREDICT_AGAIN_US = 50_000  # A fixation with no place on the picture at its start may get one later.
_KEPT_ENDED = 64  # For a showing that is announced late.

_ValidSample = tuple[int, Point, Hit | None]  # Its time, the tracker's position, and its place on a picture.


@dataclass(slots=True)
class _Mean:
    count: int = 0
    sum_x: float = 0.0
    sum_y: float = 0.0

    def add(self, point: Point) -> None:
        self.count += 1
        self.sum_x += point[0]
        self.sum_y += point[1]

    @property
    def point(self) -> Point | None:
        return (self.sum_x / self.count, self.sum_y / self.count) if self.count else None


@dataclass(slots=True)
class _MeanHit(_Mean):
    cut_off: int = 0  # The samples on a part of the picture that could not be seen.
    placement: Placement | None = None  # At the latest sample.

    def add_hit(self, hit: Hit) -> None:
        _, point, self.placement, is_cut_off = hit
        self.add(point)
        self.cut_off += is_cut_off and is_inside(*point, self.placement.size_px)

    def hit(self, layer: Layer) -> Hit | None:
        point = self.point
        return (layer, point, self.placement, 2 * self.cut_off > self.count) if point and self.placement else None


@dataclass(slots=True)
class _OpenFixation:
    id: int
    start_us: int
    tracked: _Mean = field(default_factory=_Mean)
    pictured: dict[Layer, _MeanHit] = field(default_factory=dict)  # For each showing during which it started.
    predict_us: float = 0  # When next to try for its prediction: never, once it has one.

    def add(self, sample: _ValidSample) -> None:
        t_us, tracked, hit = sample
        if t_us >= self.start_us:
            self.tracked.add(tracked)
            if hit and hit[0] in self.pictured:
                self.pictured[hit[0]].add_hit(hit)

    def copy(self) -> _OpenFixation:
        pictured = {layer: replace(mean) for layer, mean in self.pictured.items()}
        return replace(self, tracked=replace(self.tracked), pictured=pictured)


class FixationTracker:
    """Turns gaze into `fixation`, `saccade` and `blink` messages, and counts each fixation in its showing.

    A fixation belongs to a showing during which it started, and counts there until that showing ends. Of several, it is
    the one that has most of its samples. `now_us` is the stream's present time, which the messages carry.
    """

    def __init__(self, setup: Setup, next_id: int) -> None:
        self.next_id = next_id
        self.ended: deque[Fixation] = deque(maxlen=_KEPT_ENDED)
        self._setup = setup
        self._layers: list[Layer] = []
        self._detector = Detector()
        self._movements = Movements()
        self._recent: deque[_ValidSample] = deque()  # A boundary that is yet to be announced may fall before these.
        self._open: _OpenFixation | None = None
        self._steadier: Steadier | None = None
        self._last_hit: Hit | None = None
        self._rearranged_us: int | None = None  # Until a sample has come that is no older.
        self._before_scroll: Hit | None = None  # Of the last sample before the picture moved under this fixation.

    def set_up(self, setup: Setup, track: PoseTrack | None) -> None:
        """Take another geometry, after a `flush`. `track` tells how a head-mounted tracker moves."""
        self._setup = setup
        self._steadier = Steadier(track, setup.px_per_degree) if track else None

    def follow(self, track: PoseTrack) -> None:
        """Take the head's motion from another surface, which is the one in view."""
        if self._steadier:
            self._steadier.head = track

    def update(self, now_us: int, gaze: Gaze, hit: Hit | None) -> Sequence[Message]:
        """Take each sample with its place, and return what it reveals."""
        if hit:
            last, self._last_hit, since_us = self._last_hit, hit, self._rearranged_us
            if since_us is not None:
                self._rearranged_us = since_us if gaze.t_us < since_us else None
                if last and self._is_on_something_else(last, hit):
                    return [*self.flush(now_us), *self.update(now_us, gaze, hit)]
        t_us, x, y = gaze.t_us, gaze.x, gaze.y
        if x is None or y is None:
            boundaries = self._detector.update(t_us, None, None)
        else:
            self._recent.append((t_us, (x, y), hit))
            if gaze.raw_x is not None and gaze.raw_y is not None:  # A new correction is no movement of the eye.
                x, y = gaze.raw_x, gaze.raw_y
            if self._steadier:
                boundaries = self._detector.update(t_us, *self._steadier.steady(t_us, x, y))
            else:
                boundaries = self._detector.update(t_us, x / self._setup.px_per_degree, y / self._setup.px_per_degree)
        messages: Sequence[Message] = self._movements.sample(t_us, gaze.valid)
        if boundaries:
            messages = [*messages, *(m for boundary in boundaries for m in self._announce(now_us, boundary))]
        recent, fixation = self._recent, self._open
        while recent and (recent[0][0] < t_us - MAX_DELAY_US or len(recent) > _MAX_RECENT):
            sample = recent.popleft()
            if fixation:
                fixation.add(sample)
        if fixation and now_us >= fixation.predict_us and gaze.stimulus and hit and hit[0] in fixation.pictured:
            return [*messages, *self._predict(now_us, fixation, *self._message(now_us, fixation, t_us))]
        return messages

    def flush(self, now_us: int) -> Iterator[Message]:
        """End the open fixation at its last sample, because the stream has ended or gone silent."""
        for boundary in self._detector.flush():
            yield from self._announce(now_us, boundary)
        self._movements.interrupt()

    def renumber(self, next_id: int) -> None:
        """Carry on as if the fixations so far had led up to this id."""
        self.next_id = next_id
        if self._open:
            self._open.id = next_id - 1

    def note_correction(self) -> None:
        """The offset has changed, so the way from the previous fixation to the next is no saccade's."""
        self._movements.interrupt()

    def note_rearranged(self, t_us: int) -> None:
        """A shown picture has moved, or has been covered or uncovered, at `t_us`."""
        self._rearranged_us = max(t_us, self._rearranged_us or t_us)

    def enter(self, layer: Layer) -> None:
        """Take a showing that has begun, perhaps some time ago."""
        self._layers.append(layer)
        if self._open:
            _offer(self._open, layer)

    def leave(self, layer: Layer, now_us: int, end_us: int) -> Iterator[Message]:
        """Count the open fixation in a showing that ends at `end_us`, which may be past."""
        self._layers.remove(layer)
        fixation = self._open
        if fixation is None or layer not in fixation.pictured:
            return
        if fixation.start_us < end_us:
            last_us = max((t_us for t_us, *_ in self._recent if t_us <= end_us), default=end_us)
            message, own = self._message(now_us, fixation, max(last_us, fixation.start_us))
            yield from _count(message, own) if own and own[0] is layer else ()
        else:
            del fixation.pictured[layer]
            fixation.predict_us = now_us

    def _is_on_something_else(self, last: Hit, hit: Hit) -> bool:
        """Whether the pictures have moved so far under a resting eye that its fixation has to end."""
        was_on, now_on = (it[0] if is_on(it) else None for it in (last, hit))
        if was_on is not now_on or now_on is None:
            return was_on is not now_on
        if self._before_scroll is None or self._before_scroll[0] is not hit[0]:
            self._before_scroll = last
        (layer, then, before, _), (_, now, placement, _) = self._before_scroll, hit
        reach_px = FOVEA_DEG * layer.showing.px_per_degree
        if math.dist(before.corner, placement.corner) <= reach_px and before.magnification == placement.magnification:
            return False
        self._before_scroll = None
        return math.dist(then, now) > reach_px  # Or else the eye has followed the content.

    def _announce(self, now_us: int, boundary: Boundary) -> Iterator[Message]:
        self._before_scroll = None
        if self._open is None:
            self._open = _OpenFixation(self.next_id, boundary.start_us)
            self.next_id += 1
            for layer in self._layers:
                _offer(self._open, layer)
        fixation = self._open
        message, own = self._message(now_us, fixation, boundary.end_us)
        message.phase = boundary.phase
        yield message
        yield from self._movements.fixation(message, self._setup.known_px_per_degree)
        if boundary.phase == "start":
            yield from self._predict(now_us, fixation, message, own)
        else:
            self._open = None
            self.ended.append(message)
            yield from _count(message, own)

    def _message(self, now_us: int, fixation: _OpenFixation, end_us: int) -> tuple[Fixation, Hit | None]:
        """Return the fixation up to `end_us`, and its place in the showing that it belongs to."""
        whole = fixation.copy()
        for sample in self._recent:
            if sample[0] <= end_us:
                whole.add(sample)
        message = Fixation(t_us=now_us, phase="end", id=fixation.id, start_us=fixation.start_us, end_us=end_us)
        if point := whole.tracked.point:
            message.x, message.y = point
            if self._setup.lens is None:
                message.screen_x, message.screen_y = point
        layer = max(whole.pictured, key=lambda it: whole.pictured[it].count, default=None)
        if own := whole.pictured[layer].hit(layer) if layer else None:
            place(message, own)
        return message, own

    def _predict(self, now_us: int, fixation: _OpenFixation, at: Fixation, own: Hit | None) -> Sequence[Message]:
        if own is None or at.image_x is None or at.image_y is None:
            fixation.predict_us = now_us + _PREDICT_AGAIN_US
            return ()
        fixation.predict_us = math.inf
        return own[0].showing.fixation_started(now_us, at.id, at.start_us, at.image_x, at.image_y)


def _offer(fixation: _OpenFixation, layer: Layer) -> None:
    if fixation.start_us >= layer.showing.start_us:
        fixation.pictured[layer] = _MeanHit()


def _count(at: Fixation, own: Hit | None) -> Sequence[Message]:
    if own is None or not own[0].is_shown or at.image_x is None or at.image_y is None:
        return ()
    return own[0].showing.fixation_ended(at.t_us, at.id, at.start_us, at.end_us, at.image_x, at.image_y, own[2].corner)
