"""The streams `gazed` and `gazed markers`."""

import asyncio
import socket
from collections.abc import Iterable
from importlib.metadata import version
from typing import TYPE_CHECKING

from ....client.protocol.envelope import Message
from ....client.protocol.errors import GazedError
from ....client.protocol.messages import Gaze, Stimulus
from ....drivers.clock import now_us
from ....drivers.trackers.lsl.library import load_pylsl
from ....models.pipeline.inputs import Setup, Trial
from ...hub import Hub, Output
from ...sources.source import Source
from .clock import ReplayOffset
from .translation import EVENT_TOPICS, Event, Translator, channels

if TYPE_CHECKING:
    from pylsl import StreamInfo, StreamOutlet

_POLL_S = 0.05
_GOODBYE_S = 0.25


class LslOutlet(Output):
    """Nothing waits for an inlet: liblsl sends from its own threads, and drops the oldest of a stalled one's samples.

    On Linux LSL's clock is the daemon's, so a live `t_us` only changes its unit.
    """

    name = "lsl"

    def __init__(self, station: str, setup: Setup, source: Source, hub: Hub) -> None:
        super().__init__()
        self._pylsl = load_pylsl("lsl.outlet")
        self._station, self._setup, self._source, self._hub = station, setup, source, hub
        self._translator = Translator()
        self._replay = ReplayOffset()
        self._trial: Trial | None = None
        self._gaze: StreamOutlet | None = None
        self._markers: StreamOutlet | None = None

    async def start(self) -> None:
        """Open both streams, so that a recorder finds them before there is any gaze."""
        described = channels(self._setup.pupil_unit)
        gaze = self._info("gazed", "Gaze", "double64", [channel._asdict() for channel in described])
        markers = self._info("gazed markers", "Markers", "string", [{"label": "event", "type": "Marker"}])
        try:
            self._gaze, self._markers = self._pylsl.StreamOutlet(gaze), self._pylsl.StreamOutlet(markers)
        except RuntimeError:
            raise GazedError("lsl.outlet: liblsl cannot open a stream; its own log, above, says why") from None

    async def run(self) -> None:
        """Count the first inlet as a subscriber, for `--wait`."""
        while not (self._hub.subscribed.is_set() or self._is_read()):
            await asyncio.sleep(_POLL_S)
        self._hub.subscribed.set()

    async def stop(self) -> None:
        """Close both streams."""
        if self._is_read():  # liblsl has no flush, and the last showing and trial have only just ended.
            await asyncio.sleep(_GOODBYE_S)
        self._gaze = self._markers = None

    def wants(self, topic: str) -> bool:
        """Whether an inlet reads the stream that carries this topic."""
        outlet = self._gaze if topic == Gaze.topic else self._markers if topic in EVENT_TOPICS else None
        return outlet is not None and outlet.have_consumers()

    def send(self, message: Message) -> None:
        """Push a sample or an event."""
        self._follow_replay()
        if type(message) is Gaze:
            if self._gaze:
                self._gaze.push_sample(self._translator.sample(message), self._stamp_s(message.t_us))
        elif message.topic in EVENT_TOPICS:
            if type(message) is Stimulus:  # Every seek ends with one, and may have led into another trial.
                self._push(self._translator.trial_events(self._trial, message.t_us))
            self._push(self._translator.events(message))

    def take_trial(self, trial: Trial | None, t_us: int) -> None:
        """Push the end of the last trial, and the start of this one."""
        self._trial = trial
        if not self._hub.muted:
            self._follow_replay()
            self._push(self._translator.trial_events(trial, t_us))

    def _info(self, name: str, type: str, format: str, described: list[dict[str, str]]) -> StreamInfo:
        source = self._source
        # An inlet reconnects to whatever has the same id, which must never be a replay in place of a person.
        kind = "replayed" if source.replayed else "simulated" if source.simulated else "live"
        id = f"{name}/{socket.gethostname()}/{self._station}/{kind}"
        # With a declared rate, readers would move the samples onto a grid.
        info = self._pylsl.StreamInfo(name, type, len(described), self._pylsl.IRREGULAR_RATE, format, id)
        listed = info.desc().append_child("channels")
        about = {"manufacturer": "gazed", "version": version("gazed"), "station": self._station, "source": kind}
        elements = [(listed.append_child("channel"), fields) for fields in described]
        for element, fields in (*elements, (info.desc().append_child("acquisition"), about)):
            for key, value in fields.items():
                element.append_child_value(key, value)
        return info

    def _is_read(self) -> bool:
        return self.wants(Gaze.topic) or self.wants(Stimulus.topic)

    def _follow_replay(self) -> None:
        if playback := self._source.playback():
            self._replay.follow(self._hub.now_us(), now_us(), self._hub.epoch, is_playing=playback.state == "playing")

    def _stamp_s(self, t_us: int) -> float:
        return (t_us + self._replay.offset_us) / 1e6

    def _push(self, events: Iterable[Event]) -> None:
        for t_us, json in events:
            if self._markers:
                self._markers.push_sample([json], self._stamp_s(t_us))
