"""Carries a recording's inputs across a hole. Pure.

The hole may have held a change of participant, setup, pictures or correction. The events after it tell what
the state was; that state is fed again as ordinary inputs, and what they do not prove is left unknown.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import replace

from ...client.protocol.attention import Stats
from ...client.protocol.envelope import Message, Point
from ...client.protocol.messages import LIVE_DIGEST, Gaze, Status, Stimulus
from ...models.geometry.lens import Lens
from ...models.geometry.screen import ScreenFacts, Size, screen_to_image
from ...models.pipeline import inputs
from .records import Header, Record, Spare, StoredFrame, StoredImage

FOLLOWED_EVENTS = (Stimulus.topic, Stats.topic, Status.topic)  # `Mender.follow` needs these, hole or not.
UNKNOWN_DIGEST = "unknown"


@dataclass(frozen=True)
class Hole:
    """Messages are missing between these times. None is the recording's start, or its end."""

    from_us: int | None
    to_us: int | None


@dataclass
class Evidence:
    """What the records after a hole say of the state at its end."""

    resume_us: int | None = None  # The time of the first input. None if another hole or the end comes first.
    starts: bool = False  # That input is a Start.
    epoch: int | None = None
    setup: inputs.Setup | None = None  # A spare copy.
    participant: str | None = None
    status: Status | None = None  # The first, unless a Setup precedes it.
    stimulus: Stimulus | None = None  # One that no surviving input caused, or a spare copy.
    next_stimulus: Stimulus | None = None
    changing: bool = False  # A `show` was being decoded.
    corrected: Gaze | None = None  # The first with a position, unless a Correct precedes it.
    # These come before `next_stimulus`.
    looked_at: set[str] = field(default_factory=set)
    placed: list[Gaze] = field(default_factory=list)  # The first on a picture, and the last that lies elsewhere on it.
    stats: Stats | None = None

    @classmethod
    def gather(cls, records: Iterable[Record | Hole]) -> Evidence:
        """Read what follows a hole, only as far as need be."""
        self = cls()
        open_questions = {"setup", "display", "correction"}
        for record in records:
            match record:
                case Hole():
                    open_questions &= {"setup"}
                case Spare() if self.resume_us is None:
                    self.setup, self.stimulus = record.setup, record.stimulus
                    self.participant = record.participant.name if record.participant else None
                case inputs.Participant() if self.resume_us is None:
                    self.participant = record.name
                case inputs.Setup() | Status() if "setup" in open_questions:
                    open_questions.remove("setup")
                    if isinstance(record, Status):
                        self.status, self.participant = record, self.participant or record.participant
                    elif self.resume_us is None:
                        self.setup = record
                case inputs.Correct():
                    open_questions.discard("correction")
                case Gaze(valid=True) if "correction" in open_questions:
                    open_questions.remove("correction")
                    self.corrected = record
            if "display" in open_questions:
                self._note_display(record)
                if self.next_stimulus:
                    open_questions.remove("display")
            if not open_questions:
                break
        return self

    def _note_display(self, record: Record | Hole) -> None:
        if self.resume_us is None and isinstance(record, inputs.Input):
            self.resume_us, self.starts = record.t_us, isinstance(record, inputs.Start)
        if self.epoch is None and isinstance(record, Message):
            self.epoch = record.epoch
        if isinstance(record, Gaze) and record.stimulus:
            self.looked_at.add(record.stimulus)
        match record:
            case Stimulus() if self.resume_us is None:
                self.stimulus = record
            case Stimulus():
                self.next_stimulus = record
            case Gaze(stimulus=str()) if not self.placed or record.image_x != self.placed[0].image_x:
                self.placed[1:] = [record]
            case Stats():
                self.stats = self.stats or record
            case inputs.Show() | inputs.Changing(refused=True) if self.resume_us is not None:
                self.changing |= record.t_us <= self.resume_us  # Both are dated when the decoding began.


class Mender:
    """Give every record to `follow`, and at each hole take the inputs of `bridge`."""

    def __init__(self, header: Header) -> None:
        self.unknown: set[str] = set()  # In words, what was lost beyond the holes themselves.
        self._config = header.config
        self._has_updates = header.format_version > 1
        self._bounded = self._has_updates and bool(header.gazed_version)  # As the latest Show was.
        self._live_px: Size | None = None  # As the reader of our inputs has it.
        self._t_us = 0
        self._epoch: int | None = None
        self._setup: inputs.Setup | None = None
        self._participant = header.participant
        self._predictors: dict[str, inputs.Predictor] = {}
        self._lens_is_lost = False
        self._offset_px: Point = (0, 0)
        self._published: Stimulus | None = None  # The last that was read,
        self._stats: Stats | None = None  # and the last of these since.
        self._shown: Stimulus | None = None  # As the reader of our inputs has it.
        self._earlier: dict[str, Stimulus] = {}  # By id.
        self._several: dict[str, Stimulus] = {}  # By id, the recognised pictures that were last in view with others.
        self._saliencies: deque[inputs.Saliency] = deque(maxlen=16)  # Of whole pictures: enough for a stack.
        self._stored: set[str] = set()  # The digests of the pictures whose files have been read.
        self._described: dict[str, str] | None = None  # Digests by id, since a hole that may have held a Picture.

    def follow(self, record: Record) -> Iterable[Record]:
        """Return what stands for this record: nearly always itself."""
        if isinstance(record, Message):
            return self._follow_event(record)
        if isinstance(record, inputs.Input):
            self._t_us = record.arrival_us
        match record:
            case inputs.Sample():
                return (record,) if self._setup else ()
            case inputs.Registered() | StoredFrame() if self._lens_is_lost:
                return ()
            case inputs.Registered() if self._described is not None and record.pose.stimulus in self._several:
                layer = self._several[id := record.pose.stimulus or ""]
                return (*self._picture(id, layer, record.arrival_us), record) if self._lacks(id, layer) else (record,)
            case Spare():
                return ()
            case StoredImage():
                self._stored.add(record.digest)
            case inputs.Start():
                self._offset_px, self._epoch, self._live_px = (0, 0), None, None
            case inputs.LiveScreen() if self._described is not None and self._shown is None:
                return ()  # An unknown picture may lie over it. If none does, the event that follows says so.
            case inputs.LiveScreen():
                self._live_px = record.size_px
            case inputs.Setup():
                self._setup, self._lens_is_lost = record, False
            case inputs.Correct():
                self._offset_px = record.offset_px
            case inputs.Participant():
                self._participant = record.name
            case inputs.Predictor():
                self._predictors[record.key] = record
            case inputs.Saliency(rect=None):
                self._saliencies.append(record)
            case inputs.Picture() if self._described is not None:
                self._describe(record.id, record.digest)
            case inputs.Update(digest=str(digest)) if self._described and record.id in self._described:
                self._described[record.id] = digest
            case inputs.Show():
                self._bounded = record.bounded
                if self._described is not None and record.id not in self._described:  # The next event describes it.
                    return () if record.keep else self._clear(record.t_us, record.arrival_us)
        return (record,)

    def bridge(self, after: Evidence, hints: Sequence[Stimulus]) -> Iterator[inputs.Input]:
        """Yield the inputs that lead from the state before a hole to what is known of the state after it.

        `hints` come from the damaged bytes, and are used only as far as later gaze bears them out.
        """
        if (t_us := after.resume_us) is None:
            return
        if after.starts:  # Its own inputs give the whole state.
            yield from (inputs.Stop(self._t_us, self._t_us),) if self._setup else ()
            return
        before_us, restarted = self._t_us, self._setup is None or self._epoch not in (None, after.epoch)
        if after.participant not in (None, self._participant):
            self._participant, restarted = after.participant, True
        if (setup := self._setup_after(after)) is None:
            self.unknown.add("the geometry is lost, so the samples are left out")
            return
        if after.stimulus:
            self._note_several(after.stimulus)
        shown = _on_screen(self._shown_after(after, hints))
        if restarted:
            yield from (inputs.Stop(before_us, before_us),) if self._setup else ()
            yield inputs.Start(t_us, t_us)
            yield from (inputs.Participant(t_us, t_us, self._participant),) if self._participant else ()
            before_us, self._offset_px, self._live_px = t_us, (0, 0), None
        self._setup, self._epoch = setup, after.epoch
        yield replace(setup, t_us=before_us, arrival_us=before_us)  # Even the same one ends the open fixation.
        if (offset_px := _offset_px(after, self._offset_px)) != self._offset_px:
            self._offset_px = offset_px
            yield inputs.Correct(before_us, before_us, offset_px)
        self._described = {}
        before, self._shown = self._shown, shown
        since_us = min(max(shown.t_us, before_us), t_us) if shown and after.stimulus else t_us
        if not restarted and (shown == before or (self._has_updates and _same_showings(before, shown))):
            self._described = {id: _digest(layer) for id, layer in _stack(shown).items()}
            yield from _updates(before, shown, since_us)
        else:
            yield from self._clear(before_us, before_us)
            yield from self._show(shown, since_us)
        yield inputs.Changing(t_us, t_us, refused=not after.changing)

    def _follow_event(self, event: Message) -> Iterable[Record]:
        self._epoch = event.epoch
        if isinstance(event, Stats):
            self._stats = event
        elif isinstance(event, Stimulus):
            self._published, self._shown, self._stats = event, _on_screen(event), None
            self._note_several(event)
            stack = _stack(self._shown)
            self._earlier |= stack
            if self._described is not None:
                if any(self._lacks(id, layer) for id, layer in stack.items()):
                    return *self._show(self._shown, event.t_us), event
                if self._live_px and not stack:
                    return *self._clear(event.t_us, event.t_us), event
        return (event,)

    def _note_several(self, shown: Stimulus) -> None:
        self._several = {it.stimulus: it for it in shown.in_view if shown.others and it.stimulus and not it.announced}

    def _lacks(self, id: str, layer: Stimulus) -> bool:
        """Whether the reader of our inputs has yet to be told of this picture."""
        if layer.digest == LIVE_DIGEST:
            return self._live_px != layer.size_px
        return (self._described or {}).get(id) != _digest(layer)

    def _clear(self, t_us: int, arrival_us: int) -> list[inputs.Input]:
        """Return the inputs that leave no picture, not even the live screen."""
        live_px, self._live_px = self._live_px, None
        return [*([inputs.LiveScreen(t_us, arrival_us)] if live_px else []), inputs.Hide(t_us, arrival_us)]

    def _describe(self, id: str, digest: str) -> None:
        assert self._described is not None
        self._described[id] = digest
        if digest != inputs.NO_PIXELS and digest not in self._stored:
            self.unknown.add(f"so are the pixels of {id!r}, and perhaps its map, so it may not be drawn or scored")

    def _show(self, shown: Stimulus | None, t_us: int) -> Iterator[inputs.Input]:
        """Yield the inputs that put up these pictures, from the bottom one."""
        stack = _stack(shown)
        for id, layer in reversed(stack.items()):
            if layer.digest == LIVE_DIGEST:
                if self._lacks(id, layer):
                    yield from self._clear(t_us, t_us)
                    self._live_px = layer.size_px
                    yield inputs.LiveScreen(t_us, t_us, layer.size_px)
                    yield inputs.SetRegions(t_us, t_us, id, layer.regions)
            elif layer.size_px:
                yield from self._picture(id, layer, t_us)
                if layer.announced:
                    yield inputs.Show(t_us, t_us, id, layer.rect, len(stack) > 1, layer.clip, self._bounded)

    def _picture(self, id: str, layer: Stimulus, t_us: int) -> Iterator[inputs.Input]:
        """Yield the inputs that describe a picture, with its maps if they have been read."""
        assert layer.size_px
        self._describe(id, digest := _digest(layer))
        yield inputs.Picture(t_us, t_us, id, digest, layer.size_px, layer.regions)
        if saliency := next((it for it in self._saliencies if (it.id, it.digest) == (id, digest)), None):
            if predictor := self._predictors.get(saliency.predictor):
                yield replace(predictor, t_us=t_us, arrival_us=t_us)
            yield replace(saliency, t_us=t_us, arrival_us=t_us)

    def _shown_after(self, after: Evidence, hints: Sequence[Stimulus]) -> Stimulus | None:
        """Return what was displayed at the hole's end, as far as that is proven."""
        last, following = self._published, after.next_stimulus
        if after.stimulus:
            self._published, self._stats = after.stimulus, None
            return after.stimulus
        if last and following and (following.epoch, following.seq) == (last.epoch, last.seq + 1):
            return last
        if not after.placed:
            return None
        id = after.placed[0].stimulus or ""
        # Gaze can vouch for a hint's size and rect, which only together give its position.
        hinted = [hint for hint in reversed(hints) if hint.stimulus == id and hint.rect]
        candidates = [self._earlier[id], *hinted] if id in self._earlier else hinted
        earlier = next((c for c in candidates if all(_places_alike(c, gaze) for gaze in after.placed)), None)
        # Gaze cannot vouch for what was cut off or covered.
        is_layered = len(after.looked_at) > 1 or any(it and (it.clip or it.under) for it in (earlier, last, following))
        if is_layered:
            self.unknown.add(f"what could be seen of {id!r} is not known after that, so its gaze is not placed on it")
            return None
        if earlier is None:
            self.unknown.add(f"the showing of {id!r} began there, so its gaze is not placed on it")
            return None
        same_showing = after.stats and (after.stats.epoch, after.stats.showing) == (earlier.epoch, earlier.showing)
        same_regions = same_showing and earlier is last and _same_regions(self._stats, after.stats)
        if earlier.regions and not same_regions:
            self.unknown.add(f"the regions of {id!r} are not known after that, so they are left out")
            earlier = replace(earlier, regions=())
        may_be_repainted = self._has_updates and following is not None  # Then an event is known to be lost.
        if earlier.digest in (None, LIVE_DIGEST) or (same_showing and not may_be_repainted):
            return earlier
        return replace(earlier, digest=UNKNOWN_DIGEST)

    def _setup_after(self, after: Evidence) -> inputs.Setup | None:
        setup, status = self._setup, after.status
        if after.setup or status is None:
            return after.setup or setup
        frame_px = setup.area_px if setup and setup.lens else None
        told = status.space, status.px_per_degree, status.screen_size_px, status.frame_size_px
        if setup and told == (setup.space, setup.known_px_per_degree, setup.screen.size_px, frame_px):
            return setup
        try:
            setup, self._lens_is_lost = _rebuilt_setup(status, self._config)
        except KeyError, TypeError, msgspec.ValidationError:  # The header is lost as well, or has no default.
            self._setup = None
            return None
        if self._lens_is_lost:
            self.unknown.add("the camera's lens is lost, so gaze is not placed on pictures")
        return setup


def _on_screen(shown: Stimulus | None) -> Stimulus | None:
    """Return what was announced, of several pictures in view. Each of the others comes back with its next pose."""
    if shown is None or not shown.others:
        return shown
    announced = next((it for it in (shown, *shown.others) if it.announced), Stimulus(t_us=shown.t_us))
    return replace(announced, epoch=shown.epoch, seq=shown.seq, others=())


def _stack(shown: Stimulus | None) -> dict[str, Stimulus]:
    """Return the displayed pictures by id, the top one first."""
    return {layer.stimulus: layer for layer in ((shown, *shown.under) if shown else ()) if layer.stimulus}


def _digest(layer: Stimulus) -> str:
    return layer.digest or inputs.NO_PIXELS


def _same_showings(before: Stimulus | None, after: Stimulus | None) -> bool:
    """Whether Updates lead from the one to the other. None takes a clip away, or moves a recognised picture."""
    old, new = (
        [(id, it.showing, it.announced, bool(it.clip)) for id, it in _stack(shown).items()] for shown in (before, after)
    )
    return bool(before and after and before.epoch == after.epoch and after.announced and old == new)


def _updates(before: Stimulus | None, after: Stimulus | None, t_us: int) -> Iterator[inputs.Input]:
    """Yield what has changed within the showings."""
    for old, (id, new) in zip(_stack(before).values(), _stack(after).items(), strict=True):
        if (old.rect, old.clip, old.size_px, old.digest) != (new.rect, new.clip, new.size_px, new.digest):
            yield inputs.Update(t_us, t_us, id, new.rect, new.clip, new.size_px, _digest(new))
        if old.regions != new.regions:
            yield inputs.SetRegions(t_us, t_us, id, new.regions)


def _rebuilt_setup(status: Status, config: dict[str, Any]) -> tuple[inputs.Setup, bool]:
    """Return the Setup of a version 1 recording, which has no spare copy, and whether its lens is a mere stand-in."""
    camera, lens, lens_is_lost = config["camera"], None, False
    screen = msgspec.convert({**config["screen"], "size_px": status.screen_size_px}, ScreenFacts)
    published = msgspec.convert(status.px_per_degree, float)
    if status.frame_size_px:
        lens = Lens.from_fov(status.frame_size_px, camera["fov_deg"], tuple(camera["distortion"]))
        px_per_degree = config["tracker"]["px_per_degree"] or lens.px_per_degree
        lens_is_lost = bool(camera.get("calibration")) or not math.isclose(px_per_degree, published)
    dwell_us = round(config["regions"]["dwell_ms"] * 1000)
    return inputs.Setup(0, 0, status.space, published, screen, lens, dwell_us), lens_is_lost


def _offset_px(after: Evidence, before_px: Point) -> Point:
    """Return the correction that the first gaze after the hole was published with."""
    gaze = after.corrected
    if gaze is None:
        return before_px
    if gaze.x is None or gaze.y is None or gaze.raw_x is None or gaze.raw_y is None:
        return 0, 0
    for known_px in (before_px, after.status and after.status.correction_px):  # A difference would be rounded.
        if known_px and (gaze.raw_x + known_px[0], gaze.raw_y + known_px[1]) == (gaze.x, gaze.y):
            return known_px
    return gaze.x - gaze.raw_x, gaze.y - gaze.raw_y


def _places_alike(shown: Stimulus, gaze: Gaze) -> bool:
    """Whether this gaze was published with the picture lying where `shown` has it."""
    if gaze.screen_x is None or gaze.screen_y is None or not shown.rect or not shown.size_px or not all(shown.rect[2:]):
        return gaze.screen_x is None and not shown.rect
    image_xy = screen_to_image(gaze.screen_x, gaze.screen_y, shown.size_px, shown.rect)
    return math.dist(image_xy, (gaze.image_x or 0, gaze.image_y or 0)) < 1e-6


def _same_regions(before: Stats | None, after: Stats | None) -> bool:
    """A region that moves keeps its name, but not its share of the saliency map."""
    old, new = ([(r.name, r.predicted_share) for r in stats.regions] if stats else None for stats in (before, after))
    return old is not None and old == new and all(share for _, share in old)
