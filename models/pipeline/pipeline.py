"""The one pure pipeline: inputs in, messages out. It has no socket, thread or clock, so replay equals live."""

from collections.abc import Iterator

from msgspec.structs import replace

from ...client.protocol.envelope import Message, Point
from ...client.protocol.messages import Gaze, Marker, Stimulus
from . import inputs
from .fixations import FixationTracker
from .layer import Hit, place
from .pictures import Pictures
from .showings import Showings
from .surfaces import Surfaces

_SILENCE_US = 200_000  # Without a sample for this long, the open fixation is over.
_MAX_HELD_SAMPLES = 60_000  # Half a minute at 2000 Hz, which no `show` takes.


class Pipeline:
    """Places gaze on the pictures of its surfaces, finds its fixations, and keeps each showing's statistics.

    Without `interim` there are no predictions, and only a showing's final statistics.
    """

    def __init__(self, start: inputs.Start, setup: inputs.Setup, *, interim: bool = True) -> None:
        self.setup = setup
        self._interim = interim
        self._start(start)

    def feed(self, input: inputs.Input) -> Iterator[Message]:
        """Yield each message as soon as it is known, so that gaze can be sent before any other work. Exhaust it."""
        if type(input) is inputs.Sample:
            return self._sample(input)
        return self.surfaces.told(self._other(input))

    def successor(self, t_us: int) -> inputs.Start:
        """Return the Start that carries the numbering of fixations, showings and changes on."""
        return inputs.Start(t_us, t_us, self._fixations.next_id, self.showings.next_number, self.showings.next_change)

    def renumber_fixations(self, next_id: int) -> None:
        """Carry on from this id, after a replay has passed over samples."""
        self._fixations.renumber(next_id)

    def restated(self, *, poses: bool) -> list[inputs.Input]:
        """Return the inputs that show the same pictures again after a Start. Only the poses have their right times."""
        return self.surfaces.restated(poses=poses)

    def _start(self, start: inputs.Start) -> None:
        self.participant: str | None = None
        self.correction_px: Point | None = None
        self.pictures = Pictures()
        self._fixations = FixationTracker(self.setup, start.first_fixation)
        self.showings = Showings(start, self.pictures, self._fixations, interim=self._interim)
        self.surfaces = Surfaces(self.setup, start.t_us, self.pictures, self.showings)
        self.screen = self.surfaces.screen
        self._fixations.set_up(self.setup, self.screen.track)
        self._now_us = start.t_us
        self._sample_us = -(2**62)
        # Published while a `show` is decoded, and counted once its showing is known.
        self._held: list[tuple[Gaze, Hit | None]] = []

    def _sample(self, sample: inputs.Sample) -> Iterator[Message]:
        # Time never falls, so a sample dated after its own arrival would hold it still until then.
        t_us = self._sample_us = max(self._sample_us, min(sample.t_us, sample.arrival_us))
        gaze = _corrected(sample, t_us, self.correction_px)
        if self.setup.lens is None:
            gaze.screen_x, gaze.screen_y = gaze.x, gaze.y
        surfaces, x, y, hit = self.surfaces, gaze.x, gaze.y, None
        is_alone = len(surfaces.by_name) == 1
        if x is not None and y is not None and (hit := (self.screen if is_alone else surfaces).locate(t_us, x, y)):
            place(gaze, hit)
        yield gaze
        self._now_us = max(self._now_us, t_us)
        if not is_alone and x is not None and y is not None:
            surfaces.learn(t_us, x, y)
        if self.screen.changing and len(self._held) < _MAX_HELD_SAMPLES:
            self._held.append((gaze, hit))
            return
        if self._held:
            yield from surfaces.told(self._count_held())
        yield from self._count(gaze, hit) if is_alone else surfaces.told(self._count(gaze, hit))
        for surface in surfaces.by_name.values():
            if surface.is_overdue(t_us):
                yield from surfaces.told(surface.expire(t_us, self._now_us))

    def _count(self, gaze: Gaze, hit: Hit | None) -> Iterator[Message]:
        yield from self.showings.count(gaze, hit)
        yield from self._fixations.update(self._now_us, gaze, hit)

    def _count_held(self) -> Iterator[Message]:
        """Count the held samples in the present showings. Only a remote tracker's can still be given a place."""
        held, self._held = self._held, []
        for gaze, hit in held:
            x, y = gaze.x, gaze.y
            if not self.setup.lens and x is not None and y is not None and (hit := self.screen.locate(gaze.t_us, x, y)):
                place(gaze := replace(gaze), hit)  # A copy, since the outputs may still hold what was published.
            yield from self._count(gaze, hit)

    def _other(self, input: inputs.Input) -> Iterator[Message]:
        if isinstance(input, inputs.Mark):  # It changes nothing else, so a replay may add its own.
            yield Marker(t_us=input.t_us, label=input.label, values=input.values)
            return
        now_us = self._now_us = max(self._now_us, min(input.t_us, input.arrival_us))
        match input:
            case inputs.Registered():
                yield from self.surfaces.register(input, self.setup, now_us)
                if self.surfaces.head:
                    self._fixations.follow(self.surfaces.head)
            case inputs.Tick() if not self.screen.changing:
                yield from self._tick(input.t_us)
            case inputs.Start():
                self._start(input)
            case inputs.Stop():
                yield from self._count_held()
                yield from self._fixations.flush(now_us)
                yield from self._stop()
            case inputs.Setup():
                yield from self._set_up(input)
            case inputs.Participant():
                self.participant = input.name
            case inputs.Correct():
                self.correction_px = input.offset_px if any(input.offset_px) else None
                self._fixations.note_correction()
            case inputs.Picture():
                self.pictures.describe(input, self.showings)
            case inputs.Predictor():
                self.pictures.add_predictor(input, self.showings)
            case inputs.Saliency():
                self.pictures.add_saliency(input, self.showings)
            case inputs.Changing():
                self.screen.changing = not input.refused
            case inputs.Show():
                yield from self.surfaces.show(input, now_us)
            case inputs.Update():
                yield from self.screen.update(input, now_us)
            case inputs.Hide():
                for surface in reversed(list(self.surfaces)) if input.everywhere else [self.screen]:
                    yield from surface.hide(input, now_us)
            case inputs.LiveScreen():
                yield from self.screen.set_live(input, now_us)
            case inputs.Changed() if layer := self.screen.layer(input.id):
                yield from layer.showing.note_findings(input.findings)
            case inputs.SetRegions():
                self.pictures.set_regions(input.id, input.regions)
                for surface in self.surfaces:
                    yield from surface.set_regions(input, now_us)
        if self._held and not self.screen.changing:
            yield from self._count_held()

    def _stop(self) -> Iterator[Message]:
        """End every showing, with one `stimulus` message for them all."""
        emptied: list[Message] = []
        for surface in self.surfaces:
            for message in surface.stop(self._now_us):
                if type(message) is Stimulus:
                    emptied = [message]
                else:
                    yield message
        yield from emptied

    def _tick(self, t_us: int) -> Iterator[Message]:
        if t_us - self._sample_us > _SILENCE_US:
            yield from self._fixations.flush(self._now_us)
            for showing in self.showings:
                yield from showing.tick(self._now_us)
        for surface in self.surfaces:
            if surface.is_overdue(t_us):
                yield from surface.expire(t_us, self._now_us)

    def _set_up(self, setup: inputs.Setup) -> Iterator[Message]:
        yield from self._fixations.flush(self._now_us)
        self.setup = setup
        for surface in self.surfaces:
            yield from surface.set_up(setup)
        self._fixations.set_up(setup, self.screen.track)


def _corrected(sample: inputs.Sample, t_us: int, correction_px: Point | None) -> Gaze:
    """Return the message for a sample, as yet on no picture."""
    x, y, (dx, dy) = sample.x, sample.y, correction_px or (0, 0)
    if x is None or y is None:  # What a tracker says of the pupil then is mostly the eyelid's doing.
        return Gaze(t_us=t_us, valid=False, confidence=sample.confidence)
    gaze = Gaze(t_us=t_us, valid=True, x=x, y=y, pupil=sample.pupil, confidence=sample.confidence)
    if correction_px:
        gaze.x, gaze.y, gaze.raw_x, gaze.raw_y = x + dx, y + dy, x, y
    if eye := sample.left:
        gaze.left_pupil = eye.pupil
        if eye.x is not None and eye.y is not None:
            gaze.left_x, gaze.left_y = eye.x + dx, eye.y + dy
    if eye := sample.right:
        gaze.right_pupil = eye.pupil
        if eye.x is not None and eye.y is not None:
            gaze.right_x, gaze.right_y = eye.x + dx, eye.y + dy
    return gaze
