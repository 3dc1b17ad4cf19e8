"""The Gazepoint driver: the protocol core on a connection that is made again whenever it fails."""

import asyncio
import os
from collections.abc import Callable, Iterator

from ....client.protocol.envelope import Point
from ....client.protocol.errors import GazedError
from ....client.protocol.messages import Problem
from ....models.geometry.screen import Size
from ...addresses import check_address, host_and_port
from ...clock import now_us
from ...tracker import Capabilities, Settings, Tracker
from ...tracker_sink import TrackerSink
from .calibration import STOP, Dialogue
from .link import Link
from .markers import Markers
from .protocol import ASK_SCREEN, GREETING, Protocol
from .wire import Element

START_S = 3.0  # For a calibration's first target,
STEP_S = 15.0  # and for each later one and the result.
_POLL_S = 0.25
_CONNECT_S = 1.0
_SILENCE_US = 700_000  # So long without a sample is a problem,
_DEAD_US = 1_000_000  # and a connection that answers nothing for so long is given up.


class GazepointSettings(Settings, frozen=True):
    """Where Gazepoint Control listens."""

    address: str = "tcp://127.0.0.1:4242"

    def __post_init__(self) -> None:
        if not self.address.startswith("tcp://"):
            raise GazedError(f"tracker.address must be tcp://HOST:4242 for Gazepoint Control, not {self.address!r}")
        check_address("tracker.address", self.address)


class GazepointTracker(Tracker):
    """Follows a running Gazepoint Control."""

    Settings = GazepointSettings
    capabilities = Capabilities(pupil_unit="mm", fractions=True, calibrates=True, markers=True)

    def __init__(self, settings: GazepointSettings, sink: TrackerSink) -> None:
        super().__init__(settings, sink)
        self._address = settings.address
        self._protocol = Protocol(self.counts)
        self._markers = Markers(self.counts)
        self._link: Link | None = None
        self._fault: str | None = None  # Why the last connection failed, until another is answered.
        self._record_us = 0  # When the last record came, usable or not.
        self._steps: asyncio.Queue[Element | None] | None = None  # During a calibration. None is a lost connection.

    async def run(self) -> None:
        """Keep a connection until cancelled. Samples arrive in `_receive`."""
        while True:
            self._fault = await self._connect_and_follow()
            await asyncio.sleep(_POLL_S)

    def mark(self, label: str) -> None:
        """Put a marker in the `USER` field of Control's next record."""
        if self._link:
            self._link.send(*self._markers.add(label, now_us()))
        else:
            self.counts["markers_dropped"] += 1

    async def calibrate(self, points: int, screen_px: Size, show: Callable[[int, Point], None]) -> None:
        """Let Control calibrate on our targets. Cancelling this cancels its side too."""
        if not (link := self._link):
            raise GazedError(f"Gazepoint Control is not connected at {self._address}")
        dialogue = Dialogue(points, screen_px, show)
        steps = self._steps = asyncio.Queue()
        try:
            link.send(*dialogue.opening)
            async with asyncio.timeout(START_S) as timeout:
                while step := await steps.get():
                    if dialogue.take(step):
                        return
                    if step.tag == "CAL" and dialogue.turn:
                        timeout.reschedule(asyncio.get_running_loop().time() + STEP_S)
            raise GazedError("the connection to Gazepoint Control was lost")
        except TimeoutError:
            what = f"stopped at target {dialogue.turn}" if dialogue.turn else "did not start to calibrate"
            raise GazedError(f"Gazepoint Control {what}. Is its camera connected?") from None
        finally:
            self._steps = None
            link.send(STOP)

    def problems(self) -> Iterator[Problem]:
        """Yield why no usable samples come."""
        if self._fault:
            advice = "Start Gazepoint Control, and check tracker.address and that computer's firewall."
            yield Problem(self.name, self._fault, advice)
        elif self.sink.silent_us <= _SILENCE_US:
            if self._protocol.clock.unusable:
                message = "its timestamps do not advance; using arrival times"
                yield Problem(self.name, message, "Restart Gazepoint Control.")
        elif refused := self._protocol.refused:
            yield Problem(self.name, f"Gazepoint Control refuses {min(refused)}", "Restart it, or update it.")
        elif now_us() - self._record_us > _SILENCE_US:
            advice = "See that Gazepoint Control is running, and shows the camera's picture."
            yield Problem(self.name, f"no samples come from {self._address}", advice)
        elif not self._screen_px():
            yield Problem(self.name, "Gazepoint Control does not say its screen's size", "Set screen.size_px.")
        else:
            yield Problem(self.name, "its records have no readable gaze", "Restart Gazepoint Control, or update it.")

    async def _connect_and_follow(self) -> str:
        """Return why there is no connection any more."""
        try:
            async with asyncio.timeout(_CONNECT_S):
                _, link = await asyncio.get_running_loop().create_connection(
                    lambda: Link(self._receive, self.counts), *host_and_port(self._address)
                )
        except TimeoutError:
            return f"no answer from {self._address}"
        except (OSError, UnicodeError) as error:
            reason = os.strerror(error.errno) if isinstance(error, ConnectionError) and error.errno else error
            return f"cannot connect to {self._address}: {reason}"
        self._link = link
        try:
            return await self._follow(link)
        finally:
            if self._steps:
                link.send(STOP)
                self._steps.put_nowait(None)
            if not link.is_lost:  # Otherwise the next connection does it.
                link.send(*self._markers.abandon())
            self._link = None
            link.close()

    async def _follow(self, link: Link) -> str:
        """Keep asking for the screen, which the operator can change. That also shows a connection that has died."""
        link.send(*self._markers.abandon(), *GREETING)
        while not link.is_lost:
            asked_us = now_us()
            await asyncio.sleep(_POLL_S)
            # Judged as of the question, so that a stall of our own is not held against Control. It may be busy
            # with a calibration, which has its own time limits.
            if asked_us - link.heard_us > _DEAD_US and not self._steps:
                return f"no answer from {self._address}"
            is_mute = self.sink.silent_us > _SILENCE_US and not self._steps
            link.send(*(GREETING if is_mute else [ASK_SCREEN]), *self._markers.advance(None, now_us()))
        return f"{self._address} closed the connection"

    def _screen_px(self) -> Size | None:
        """Gaze comes as fractions, so it is given in the pixels that the rest of gazed works with."""
        return self.sink.area_px() or self._protocol.screen_px

    def _receive(self, element: Element, arrival_us: int) -> None:
        self._fault = None
        if element.tag == "REC":
            self._record_us = arrival_us
            size_px = self._screen_px()
            if size_px and (sample := self._protocol.sample(element.fields, arrival_us, size_px)):
                self.sink.sample(sample)
            if self._link:
                self._link.send(*self._markers.advance(element.fields.get("USER"), arrival_us))
            return
        before_px = self._protocol.screen_px
        self._protocol.note(element)
        if (size_px := self._protocol.screen_px) and size_px != before_px:
            self.sink.screen(size_px)
        if self._steps:
            self._steps.put_nowait(element)
