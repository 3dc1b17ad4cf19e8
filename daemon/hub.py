"""Numbers the messages and hands them to every output."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Sequence
from operator import attrgetter

from msgspec.structs import astuple, replace

from ..client.protocol.envelope import Message
from ..client.protocol.errors import GazedError
from ..client.protocol.messages import MAPS, Gaze, ScenePose, Status, Stimulus
from ..drivers.part import Dispensable
from ..drivers.recording.file import StoredFrame
from ..models.attention.showing import Showing
from ..models.geometry.screen import Size
from ..models.grid import Grid, Map
from ..models.pipeline.inputs import Input, Trial
from ..models.pipeline.layer import FinishedShowing
from .recent import Recent
from .stimuli.registration import RegisteredFrame

# These topics are states, not events: whoever subscribes late gets the current message at once.
STATES = (Stimulus.topic, Status.topic, *MAPS)
STALL_S = 5.0


def stalled() -> GazedError:
    """Return the error for an output to raise from `drain`."""
    return GazedError(f"a subscriber stalled for {STALL_S:g} s; at --speed max each one has to keep reading")


class Output(Dispensable):
    """Takes the published messages somewhere. It overrides the hooks that it needs."""

    keeps_inputs = False  # Whether it wants `take_input` now. In a service, only a running recording does.

    def send(self, message: Message) -> None:
        """Called on the gaze path for every message: it must not wait, and should do little."""

    def take_input(self, input: Input) -> None:
        """Called on the gaze path for every input, before the messages that follow from it."""

    def take_frame(self, frame: RegisteredFrame) -> None:
        """Called for every registered scene frame before its pose is fed, if the configuration shares frames."""

    def take_stored_frame(self, frame: StoredFrame, size_px: Size) -> None:
        """Called in place of `take_frame` for a recording's frame, whose pose is known."""

    def take_finished(self, finished: FinishedShowing) -> None:
        """Called after a showing's final statistics, with its maps."""

    def take_trial(self, trial: Trial | None, t_us: int) -> None:
        """Called when a trial begins, and with None when none runs any more. It is called during a seek too."""

    def wants(self, topic: str) -> bool:
        """Whether anyone subscribes to this topic. A map that no output wants is not computed."""
        return False

    def set_lossless(self, lossless: bool) -> None:
        """At `--speed max`, keep what a subscriber cannot take yet, for `drain`."""

    async def drain(self) -> None:
        """Wait until what was kept has been taken. Raises GazedError if a subscriber has stalled."""


class Hub:
    """Numbers each message and sends it to every output, and remembers the newest of each topic.

    `now_us` is the stream's clock: the daemon's own when live, and the file's in a replay.

    With `isolating`, an output that fails is noted and the others go on. An export must fail with its only one.
    """

    def __init__(self, now_us: Callable[[], int], *, isolating: bool) -> None:
        self.outputs: list[Output] = []
        self.subscribed = asyncio.Event()  # Outputs set it with each subscription, for `--wait`.
        self._isolating = isolating
        self.muted = False  # While seeking. Only `status` goes out then.
        self.epoch = time.time_ns() // 1000  # Differs between runs, and is exact in JavaScript.
        self.newest: dict[str, Message] = {}
        self.recent = Recent()
        self._showings: list[Showing] = []
        self._front: list[Showing] = []  # Those of the surface that is looked at.
        self._has_others = False  # Whether another surface has had a picture since none had.
        self.now_us = now_us
        self._seq: Counter[str] = Counter()
        self._drawn: dict[str, dict[Showing, tuple[Map, Message]]] = {}  # By topic.

    def publish(self, message: Message) -> None:
        """Number a message, and send it to every output."""
        topic = message.topic
        previous = self.newest.get(topic)
        if previous is not None and previous.t_us > message.t_us:
            message.t_us = previous.t_us
        self.newest[topic] = message
        if type(message) is not Gaze:
            self.recent.take(message)
        if self.muted and type(message) is not Status:
            return
        message.epoch = self.epoch
        message.seq = self._seq[topic] = self._seq[topic] + 1
        for output in self.outputs:
            try:  # It costs nothing until it catches something.
                output.send(message)
            except Exception as error:
                self._fail(output, error)

    def pass_input(self, input: Input) -> None:
        """Give an input that is about to be fed to the outputs that keep inputs."""
        for output in self.outputs:
            if output.keeps_inputs:
                try:
                    output.take_input(input)
                except Exception as error:
                    self._fail(output, error)

    def pass_frame(self, frame: RegisteredFrame) -> None:
        """Give every output a scene frame."""
        self._tell_all(lambda output: output.take_frame(frame))

    def pass_stored_frame(self, frame: StoredFrame, size_px: Size) -> None:
        """Give every output a recording's scene frame."""
        self._tell_all(lambda output: output.take_stored_frame(frame, size_px))

    def pass_finished(self, finished: FinishedShowing) -> None:
        """Give every output a showing that has ended."""
        self._showings = [showing for showing in self._showings if showing is not finished.showing]
        self._front = [showing for showing in self._front if showing is not finished.showing]
        self._tell_all(lambda output: output.take_finished(finished))

    def pass_trial(self, trial: Trial | None, t_us: int) -> None:
        """Tell every output which trial runs from now on."""
        self._tell_all(lambda output: output.take_trial(trial, t_us))

    @property
    def is_recorded(self) -> bool:
        """Whether a recording is running."""
        return any(output.keeps_inputs for output in self.outputs)

    def set_lossless(self, lossless: bool) -> None:
        """Say whether outputs are to keep what a subscriber cannot take yet."""
        self._tell_all(lambda output: output.set_lossless(lossless))

    async def drain(self) -> None:
        """Wait until every output has passed on what it kept."""
        for output in self.outputs:
            try:
                await output.drain()
            except GazedError:
                raise  # A stall: going on would lose messages.
            except Exception as error:
                self._fail(output, error)

    def new_epoch(self) -> None:
        """Count from the start, because the stream's clock does."""
        self.epoch += 1
        self.newest.clear()
        self._seq.clear()
        self._drawn.clear()
        self.recent = Recent()

    def unmute(self) -> None:
        """End a seek: begin an epoch, and publish what is shown. What led up to this moment is still remembered."""
        newest, recent = dict(self.newest), self.recent
        self.new_epoch()
        self.muted, self.recent = False, recent
        for topic in newest.keys() & {Gaze.topic, ScenePose.topic}:
            self.newest[topic] = replace(newest[topic], epoch=self.epoch, seq=0)
        self.publish(newest.get(Stimulus.topic) or Stimulus(t_us=self.now_us()))
        self.refresh_maps()

    def is_wanted(self, topic: str) -> bool:
        """Whether anyone subscribes to this topic."""
        return any(output.wants(topic) for output in self.outputs)

    def draw(self, showings: Sequence[Showing], in_front: int) -> None:
        """Take the showings whose maps are the current ones. The first `in_front` are on the surface looked at."""
        self._has_others = len(showings) > in_front or (self._has_others and bool(showings))
        self._showings, self._front = list(showings), list(showings[:in_front])
        self.refresh_maps()

    def refresh_maps(self) -> None:
        """Publish those maps that have changed and are wanted."""
        for topic in MAPS:
            if not self.muted and self.is_wanted(topic):
                self._refresh(topic)

    def current(self, topic: str) -> Message | None:
        """Return the newest message, computing a map if need be."""
        newest = next(reversed(self._states(topic)), None)
        return None if topic in MAPS and self._is_elsewhere(newest) else newest

    def catch_up(self, topic: str, output: Output, send: Callable[[Message], None] | None = None) -> None:
        """Give a new subscriber of this output the current state. Call it once the subscription is in place."""
        sent = self._seq[topic]
        for message in self._states(topic) if topic in STATES else ():
            try:
                if message.seq <= sent:  # Otherwise it has just gone to everyone.
                    (send or output.send)(message)
            except Exception as error:
                self._fail(output, error)

    def _states(self, topic: str) -> list[Message]:
        """Return a topic's newest message, or each shown picture's map, in the order in which they were published."""
        if self.muted and topic != Status.topic:
            return []
        return self._refresh(topic) if topic in MAPS else list(filter(None, [self.newest.get(topic)]))

    def _is_elsewhere(self, map: Message | None) -> bool:
        return all(getattr(map, "showing", None) != showing.number for showing in self._front)

    def _tell_all(self, tell: Callable[[Output], None]) -> None:
        for output in self.outputs:
            try:
                tell(output)
            except Exception as error:
                self._fail(output, error)

    def _fail(self, output: Output, error: Exception) -> None:
        if not self._isolating:
            raise error
        output.note_failure(error)

    def _refresh(self, topic: str) -> list[Message]:
        """Publish the maps that have changed, and return the messages of all that there are."""
        before, drawn = self._drawn.get(topic, {}), {}
        for showing in reversed(self._showings):
            if (array := showing.map(topic)) is None:
                continue
            # A client that keeps only the newest map is left with that of the picture that is looked at.
            is_buried = self._has_others and showing in self._front and self._is_elsewhere(self.newest.get(topic))
            if showing in before and before[showing][0] is array and not is_buried:
                drawn[showing] = before[showing]
                continue
            (shape, cells), id = astuple(Grid.pack(array)), showing.picture.id
            message = MAPS[topic](t_us=self.now_us(), stimulus=id, showing=showing.number, shape=shape, pixels=cells)
            drawn[showing] = array, message
            self.publish(message)
        self._drawn[topic] = drawn
        return sorted((message for _, message in drawn.values()), key=attrgetter("seq"))
