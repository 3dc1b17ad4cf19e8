"""The LSL driver: follows one gaze stream, and the marker streams."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ....client.protocol.errors import GazedError
from ....client.protocol.messages import Problem
from ...clock import now_us
from ...tracker import SURVEY_ADVICE, Capabilities, Tracker
from ...tracker_sink import GazeFacts, TrackerSink
from .choice import LslSettings, camera_advice, check_area, check_space, choose, could_be_gaze, describe
from .clock import GazeClock, marker_time_us
from .decoder import decoder_for
from .layouts import Layout
from .library import load_pylsl
from .streams import Onsets, Stream, marker_label

if TYPE_CHECKING:
    from pylsl import StreamInfo

    from .network import Inlet

_LOOK_S = 0.1
_JOIN_S = 0.2
_GATHER_S = 0.6  # Every stream gets this long to answer, so that the first is not taken for the only one.
_SILENCE_US = 900_000
_ASK_US = 500_000  # Between questions to a silent stream, each of which takes a new connection.
_OPENING_US = 1_200_000  # An inlet waits for its first time correction.
_ABSENT = "Start the tracker's LSL connector, and let it through the firewalls of both machines."


class _Gaze:
    """Takes one stream's samples to the sink, on its inlet's thread."""

    def __init__(self, layout: Layout, sink: TrackerSink, *, is_reconnection: bool) -> None:
        self._is_reconnection = is_reconnection  # Counted at its first sample: a dying outlet may still be listed.
        self.layout = layout
        self.clock = GazeClock()
        self.heard_us = now_us()
        self.is_readable = False  # Until the area's size has been checked.
        self._decoder = decoder_for(layout, sink.counts)
        self._sink = sink

    def take(self, values: Sequence[float], stamp_s: float, correction_s: float | None, arrival_us: int) -> None:
        self.heard_us = arrival_us
        if self._is_reconnection:
            self._is_reconnection = False
            self._sink.counts["reconnections"] += 1
        t_us = self.clock.map(stamp_s, correction_s, arrival_us)
        if self.is_readable:
            for sample in self._decoder.take(values, t_us, arrival_us, self._sink.area_px()):
                self._sink.sample(sample)

    def idle(self) -> None:
        for sample in self._decoder.release(now_us() - self.heard_us, now_us()):
            self._sink.sample(sample)


class LslTracker(Tracker):
    """Reads whichever tracker has a connector for Lab Streaming Layer."""

    Settings = LslSettings
    capabilities = Capabilities(spaces=("screen", "scene"))
    burst_us = 1_000_000  # Connectors send in chunks.
    startup_s = 1.6
    settings: LslSettings

    def __init__(self, settings: LslSettings, sink: TrackerSink) -> None:
        super().__init__(settings, sink)
        load_pylsl('tracker.driver "lsl"')
        from . import network

        self._network = network
        self._followed: tuple[Inlet, _Gaze] | None = None
        self._full_name: str | None = None  # Of the stream last followed. Another machine's never takes its place.
        self._markers: dict[str, Inlet] = {}
        self._chosen: Stream | None = None  # What the settings mean, even if it cannot be followed.
        self._fault: Problem | None = None
        self._readable_us = self._asked_us = 0

    async def run(self) -> None:
        """Keep looking for streams. Samples come on the inlets' threads."""
        finder = await asyncio.to_thread(self._network.Finder)
        await asyncio.sleep(_GATHER_S)
        while True:
            doubted = [uid for uid, inlet in self._markers.items() if not inlet.is_alive()] + self._to_ask()
            found = await asyncio.to_thread(finder.look, doubted)
            self._follow_markers(found)
            try:
                self._fault = self._follow_gaze(found)
            except GazedError as error:
                has_choice = any(could_be_gaze(stream, self.settings) for stream in found)
                self._fault = Problem(self.name, str(error), SURVEY_ADVICE if has_choice else _ABSENT)
            await asyncio.sleep(_LOOK_S)

    async def stop(self) -> None:
        """End the inlets."""
        inlets = [*self._markers.values(), *([self._followed[0]] if self._followed else [])]
        for inlet in inlets:
            inlet.stopping = True
        await asyncio.gather(*(asyncio.to_thread(inlet.join, _JOIN_S) for inlet in inlets))

    async def survey(self) -> list[str]:
        """Return each stream on the network, with its configuration."""
        finder = await asyncio.to_thread(self._network.Finder)
        await asyncio.sleep(2 * _GATHER_S)
        streams = sorted(await asyncio.to_thread(finder.look), key=lambda stream: stream.full_name)
        with suppress(GazedError):
            self._chosen, _ = choose(streams, self.settings)
        return [describe(stream, streams, self.settings) for stream in streams]

    def camera_advice(self) -> str:
        """Return only what can work with the chosen stream."""
        return (camera_advice(self._chosen) if self._chosen else None) or super().camera_advice()

    def problems(self) -> Iterator[Problem]:
        """Yield why no gaze comes, or why it is not dated by its source."""
        if self._fault:
            yield self._fault
        elif self._followed:
            inlet, gaze = self._followed
            stream = f"the stream {inlet.stream.name!r}"
            if gaze.clock.is_foreign:
                advice = "Have its connector stamp with local_clock(), and let UDP through its firewall."
                yield Problem(self.name, f"{stream} is not on LSL's clock; using arrival times", advice)
            if self.sink.silent_us > _SILENCE_US and now_us() - self._readable_us > _OPENING_US:
                yield Problem(self.name, f"{stream} sends no new samples", "Start tracking in the tracker's software.")

    def _doubted(self) -> list[str]:
        """A cut cable ends no inlet, so a silent stream has to show that it is still there."""
        if self._followed is None:
            return []
        inlet, gaze = self._followed
        return [inlet.stream.uid] if not inlet.is_alive() or now_us() - gaze.heard_us > _SILENCE_US else []

    def _to_ask(self) -> list[str]:
        """Return the doubted stream, if its inlet has ended or it has not been asked lately."""
        doubted = self._doubted()
        if doubted and self._followed and self._followed[0].is_alive():
            if now_us() - self._asked_us < _ASK_US:
                return []
            self._asked_us = now_us()
        return doubted

    def _follow_gaze(self, found: Mapping[Stream, StreamInfo]) -> Problem | None:
        if self._followed:
            inlet, gaze = self._followed
            if not inlet.is_alive() or (inlet.stream not in found and self._doubted()):
                inlet.stopping, self._followed = True, None
        if self._followed is None:
            streams = [stream for stream in found if self._full_name in (None, stream.full_name)]
            if self._full_name and not streams:
                return Problem(self.name, f"the stream {self._full_name!r} has gone", _ABSENT)
            stream, layout = choose(streams, self.settings)
            self._chosen = stream
            check_space(stream, layout, self.settings.space)
            self.sink.facts(GazeFacts(layout.pupil_unit, layout.format.frame_px, layout.format.lens))
            gaze = _Gaze(layout, self.sink, is_reconnection=bool(self._full_name))
            self._full_name = stream.full_name
            self._followed = self._network.Inlet(stream, found[stream], gaze.take, gaze.idle), gaze
        inlet, gaze = self._followed
        if not gaze.is_readable:  # A page or a camera may yet tell the size.
            check_area(inlet.stream, gaze.layout, self.settings.space, self.sink.area_px())
            gaze.is_readable, self._readable_us = True, now_us()
        return None

    def _follow_markers(self, found: Mapping[Stream, StreamInfo]) -> None:
        for uid, inlet in list(self._markers.items()):
            if not inlet.is_alive() or inlet.stream not in found:
                self._markers.pop(uid).stopping = True
        for stream, info in found.items():
            if stream.uid not in self._markers and stream.has_markers(self.settings.markers):
                self._markers[stream.uid] = self._network.Inlet(stream, info, self._marker_taker(stream))

    def _marker_taker(self, stream: Stream) -> Callable[[Sequence[Any], float, float | None, int], None]:
        onsets = Onsets()

        def take(values: Sequence[Any], stamp_s: float, correction_s: float | None, at_us: int) -> None:
            if (not stream.holds_values or onsets.take(values)) and (label := marker_label(values)):
                self.sink.marker(label, marker_time_us(stamp_s, correction_s, at_us))

        return take
