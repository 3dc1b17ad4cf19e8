"""The shell around the pipeline: inputs go in, and its messages go to the hub. Nothing else touches the pipeline."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from ..client.protocol.calibration import Run
from ..client.protocol.envelope import Point, Rect, Values
from ..client.protocol.messages import Gaze, Marker, ScenePose
from ..models.geometry.screen import Size
from ..models.pipeline import inputs
from ..models.pipeline.layer import FinishedShowing, Layer
from ..models.pipeline.participant import NO_CORRECTION, Seat
from ..models.pipeline.pipeline import Pipeline
from .config.geometry import Geometry
from .hub import Hub


class Engine:
    """Feeds the pipeline, and keeps what outlives its restarts: the geometry, the participant and the trial.

    Without `interim` there are no predictions, and only a showing's final statistics.
    """

    def __init__(self, geometry: Geometry, hub: Hub, *, interim: bool = True) -> None:
        self.geometry = geometry
        self.now_us = hub.now_us
        self.counts: Counter[str] = Counter()
        self.seat = Seat()
        self.run: Run | None = None  # The calibration or validation that is under way.
        self.trial: str | None = None  # The pipeline hears of it, and of who has the seat, at the next restart.
        self._hub = hub
        self._is_locked = False  # On some surface, in the frame in hand.
        t_us = self.now_us()
        self._pipeline = Pipeline(inputs.Start(t_us, t_us), geometry.setup(t_us), interim=interim)

    def feed(self, input: inputs.Input) -> None:
        """Give an input to the outputs that keep inputs, then to the pipeline, and publish each message at once."""
        hub, maps_may_differ = self._hub, False
        hub.pass_input(input)
        for message in self._pipeline.feed(input):
            if type(message) is FinishedShowing:
                hub.pass_finished(message)
            else:
                hub.publish(message)
            if type(message) is not Gaze and type(message) is not ScenePose:
                maps_may_differ = True
        if type(input) is inputs.Sample:  # Counted only now, since gaze never waits.
            self.counts["samples"] += 1
            if input.x is None:
                self.counts["eye_lost"] += 1
        elif type(input) is inputs.Registered:
            self._is_locked |= input.pose.state == "locked"
            if not input.more:
                self.counts.update(frames=1, locked=int(self._is_locked))
                self._is_locked = False
        elif type(input) is inputs.Trial:
            hub.pass_trial(input, input.t_us)
        elif type(input) is inputs.Stop:
            hub.pass_trial(None, input.t_us)
        elif type(input) in (inputs.Saliency, inputs.Start, inputs.Changed):
            maps_may_differ = True
        if maps_may_differ:
            hub.draw([layer.showing for layer in self.in_view], len(self._pipeline.surfaces.front.layers))

    def stop(self) -> None:
        """End the open fixation and showing."""
        self.feed(inputs.Stop(self.now_us(), self.now_us()))

    @contextmanager
    def restarted(self, *, new_epoch: bool = False, renumber: bool = False) -> Iterator[None]:
        """End the showing, run the body, and then start afresh with the present state fed as inputs.

        So a recording that begins in the body holds all that it needs. With `new_epoch` the body may set the clock.
        """
        restated = self._pipeline.restated(poses=not new_epoch)
        self.stop()
        yield
        t_us = self.now_us()
        if new_epoch:
            self._hub.new_epoch()
        self.feed(inputs.Start(t_us, t_us) if renumber else self._pipeline.successor(t_us))
        if self.seat.name is not None:
            self.feed(inputs.Participant(t_us, t_us, self.seat.name))
        self.feed(replace(self.setup, t_us=t_us, arrival_us=t_us))
        if self.trial is not None:
            self.feed(inputs.Trial(t_us, t_us, self.trial))
        if self.seat.correction_px != NO_CORRECTION:
            self.feed(inputs.Correct(t_us, t_us, self.seat.correction_px))
        for input in restated:
            self.feed(replace(input, t_us=input.t_us if type(input) is inputs.Registered else t_us, arrival_us=t_us))

    def renumber_fixations(self, next_id: int) -> None:
        """Carry on from this id, after a replay has passed over samples."""
        self._pipeline.renumber_fixations(next_id)

    def set_up(self) -> None:
        """Tell the pipeline of a change in `geometry`."""
        setup = self.geometry.setup(self.now_us())
        if replace(self.setup, t_us=setup.t_us, arrival_us=setup.t_us) != setup:
            self.feed(setup)

    def name_participant(self, name: str) -> None:
        """Say who sits there. Another person gets a showing of their own, and not their predecessor's correction."""
        if name == self.seat.name:
            self.seat.take(name, lasting=True)
        else:
            with self.restarted():
                self.seat.take(name, lasting=True)

    def correct(self, offset_px: Point) -> None:
        """Replace the present participant's correction."""
        self.seat.correct(offset_px)
        self.feed(inputs.Correct(self.now_us(), self.now_us(), offset_px))

    def mark(self, label: str, t_us: int, values: Values | None = None) -> None:
        """Publish a live marker."""
        previous = self._hub.newest.get(Marker.topic)
        if previous and t_us < previous.t_us:  # A topic's `t_us` never falls.
            values = {**(values or {}), "dated_us": t_us}
        self.feed(inputs.Mark(t_us, self.now_us(), label, values))

    def add_result(self, mark: inputs.Mark, begun_by: str | None) -> None:
        """Publish a calibration's or validation's marker, and keep it for a recording if none has it now."""
        self.feed(mark)
        if not self._hub.is_recorded:
            self.seat.add_result(mark, begun_by)

    def add_saliency(self, predictor: inputs.Predictor, saliency: inputs.Saliency) -> None:
        """Feed finished maps, after the weights that they name if those are new since the last start."""
        t_us = self.now_us()
        if not self._pipeline.pictures.has_predictor(saliency.predictor):
            self.feed(replace(predictor, t_us=t_us, arrival_us=t_us))
        self.feed(replace(saliency, arrival_us=t_us))

    def add_blind_predictor(self, weights: tuple[float, ...]) -> None:
        """Feed the weights for pictures without pixels, if they are new since the last start."""
        if self._pipeline.pictures.blind_predictor is None:
            self.feed(inputs.Predictor(self.now_us(), self.now_us(), weights, blind=True))

    @property
    def setup(self) -> inputs.Setup:
        """The geometry in force."""
        return self._pipeline.setup

    @property
    def participant(self) -> str | None:
        """Whose gaze this is: who has the seat, or in a replay whom the recording names."""
        return self._pipeline.participant

    @property
    def correction_px(self) -> Point | None:
        """The offset that is added to samples, if there is one."""
        return self._pipeline.correction_px

    @property
    def layers(self) -> Sequence[Layer]:
        """The pictures on the screen, the top one first. They are only to be read."""
        return self._pipeline.screen.layers

    def layer(self, id: str) -> Layer | None:
        """Return the one with this id."""
        return self._pipeline.screen.layer(id)

    @property
    def in_view(self) -> Sequence[Layer]:
        """The pictures on every surface. The first is the one that `stimulus` names. They are only to be read."""
        return self._pipeline.surfaces.layers

    def seen(self, id: str | None = None) -> Layer | None:
        """Return the picture in view that has this id, or without one the picture that `stimulus` names."""
        return next((layer for layer in self.in_view if id in (None, layer.showing.picture.id)), None)

    @property
    def gaze_px(self) -> Point | None:
        """Where the latest sample was, unless the eye is lost. Any thread may ask."""
        gaze = self._hub.newest.get(Gaze.topic)
        return (gaze.x, gaze.y) if isinstance(gaze, Gaze) and gaze.x is not None and gaze.y is not None else None

    def outlined(self, id: str | None) -> Rect | None:
        """Return the part of the screen that the `pose` message in hand outlines, given the picture that it names."""
        return self._pipeline.screen.outlined(id)

    @property
    def live_size_px(self) -> Size | None:
        """The live screen's size, if there is one, shown or not."""
        live = self._pipeline.screen.live
        return live.size_px if live else None

    @property
    def shown(self) -> inputs.Picture | None:
        """The top picture on the screen."""
        return self._top.showing.picture if self._top else None

    @property
    def shown_rect(self) -> Rect | None:
        """Where that picture lies, if that is known."""
        return self._top.placement.rect if self._top else None

    @property
    def showing_number(self) -> int | None:
        """The number of that picture's showing."""
        return self._top.showing.number if self._top else None

    def described(self, id: str) -> inputs.Picture | None:
        """Return what the pipeline knows of this picture."""
        return (self._pipeline.surfaces.holder(id) or self._pipeline.screen).picture(id)

    def lacks_saliency(self, id: str, digest: str) -> bool:
        """Whether the pipeline knows these pixels, and not yet their maps."""
        return self._pipeline.pictures.lacks_saliency(id, digest, self._pipeline.showings)

    @property
    def _top(self) -> Layer | None:
        return self.layers[0] if self.layers else None
