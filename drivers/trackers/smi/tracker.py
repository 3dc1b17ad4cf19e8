"""The SMI driver: the protocol core on a link."""

import asyncio
from collections.abc import Callable, Iterator

from ....client.protocol.envelope import Point
from ....client.protocol.errors import GazedError
from ....client.protocol.messages import Problem
from ....models.geometry.lens import HED_FRAME_PX
from ....models.geometry.screen import Size
from ....models.pipeline.inputs import Sample
from ...addresses import check_address
from ...clock import now_us
from ...tracker import Capabilities, Settings, Target, Tracker
from ...tracker_sink import TrackerSink
from .calibration import follow_calibration, opening_commands, target_remark
from .layout import PUPIL_UNIT
from .links import Link, SerialLink, UdpLink
from .protocol import COMMAND_GAP_S, SILENCE_US, Notice, Protocol, calibration_area, remark

SERIAL_PREFIX = "serial://"


class SmiSettings(Settings, frozen=True):
    """How iView X is reached."""

    address: str = "udp://127.0.0.1:4444"
    listen: str = "127.0.0.1:5555"  # Where it has been told to send.
    baud: int = 115_200

    def __post_init__(self) -> None:
        if self.address.startswith("udp://"):
            check_address("tracker.address", self.address)
        elif not self.address.startswith(SERIAL_PREFIX) or self.address == SERIAL_PREFIX:
            raise GazedError(f"tracker.address must be udp://HOST:PORT or serial://DEVICE, not {self.address!r}")
        check_address("tracker.listen", self.listen)


class SmiTracker(Tracker):
    """Follows iView X over UDP or a serial line, whether its tracker is a head-mounted HED or a remote one."""

    Settings = SmiSettings
    capabilities = Capabilities(
        spaces=("scene", "screen"),
        pupil_unit=PUPIL_UNIT,
        gaze_area_px=HED_FRAME_PX,
        calibrates=True,
        accepts=True,
        markers=True,
    )
    link: Link

    def __init__(self, settings: SmiSettings, sink: TrackerSink) -> None:
        super().__init__(settings, sink)
        self._address, self._listen, self._baud = settings.address, settings.listen, settings.baud
        self._notices: asyncio.Queue[Notice] | None = None  # During a calibration.
        self._protocol = Protocol(counts=self.counts)
        self._started_us = now_us()

    async def start(self) -> None:
        """Open the link."""
        self._started_us = now_us()
        if self._address.startswith(SERIAL_PREFIX):
            self.link = SerialLink(self._address.removeprefix(SERIAL_PREFIX), self._baud, self._receive)
        else:
            self.link = UdpLink(self._address, self._listen, self._receive, self.counts)

    async def run(self) -> None:
        """Keep asking for the stream while it does not come. Samples arrive in `_receive`."""
        while True:
            await self.send(*self._protocol.poll(now_us()))
            await asyncio.sleep(0.1)

    async def stop(self) -> None:
        """End the stream, and close the link."""
        self.link.send("ET_EST")
        self.link.close()

    async def send(self, *commands: str) -> None:
        """Send commands no faster than iView X takes them."""
        for command in commands:
            self.link.send(command)
            await asyncio.sleep(COMMAND_GAP_S)

    def mark(self, label: str) -> None:
        """Put a remark in iView X's recording."""
        self.link.send(remark(label))

    def on_target(self, target: Target | None) -> None:
        """Remark on it, which is all that the protocol offers. The simulator's viewer follows such remarks."""
        self.mark(target_remark(target))

    async def calibrate(self, points: int, screen_px: Size, show: Callable[[int, Point], None]) -> None:
        """Let iView X calibrate. Cancelling this cancels its side too."""
        notices = self._notices = asyncio.Queue()
        try:
            await self.send(*opening_commands(points, screen_px))
            await follow_calibration(notices, show)
        except BaseException:
            self.link.send("ET_BRK")
            raise
        finally:
            self._notices = None

    async def accept(self) -> None:
        """Accept the present point of a calibration."""
        await self.send("ET_ACC")

    def problems(self) -> Iterator[Problem]:
        """Yield why no usable samples come."""
        state = self._protocol.state(now_us())
        if state == "streaming":
            if self._protocol.clock.unusable:
                yield Problem(self.name, "its timestamps do not advance; using arrival times", "Restart iView X.")
        elif self.link.fault:
            yield Problem(self.name, self.link.fault, self._link_advice())
        elif now_us() - self._started_us < SILENCE_US:
            return
        elif state == "absent":
            yield Problem(self.name, f"no answer from {self._address}", self._absence_advice())
        elif state == "mute":
            advice = "In iView X, start tracking and enable data streaming under Setup > Hardware > Communication."
            yield Problem(self.name, f"it answers but sends no samples ({self._route()})", advice)
        else:
            advice = "Close other programs that set the stream's format, and check the serial speed."
            yield Problem(self.name, "its samples are not in the format asked for", advice)

    def _route(self) -> str:
        if not isinstance(self.link, UdpLink):
            return f"on {self._address}, at {self._baud} baud"
        return "commands go to {}, and samples are expected at {}:{}".format(self._address, *self.link.local_address)

    def _link_advice(self) -> str:
        if isinstance(self.link, SerialLink):
            return "Check the cable, that no other program has the port, and that this user is in the dialout group."
        return "Set tracker.listen to this machine's address on the tracker's network."

    def _absence_advice(self) -> str:
        setting = f"{self._baud} baud, 8N1" if isinstance(self.link, SerialLink) else f"sending to {self._listen}"
        return f"Start iView X; under Setup > Hardware > Communication, enable remote commands and set {setting}."

    def _receive(self, line: bytes, arrival_us: int) -> None:
        event = self._protocol.receive(line, arrival_us)
        if isinstance(event, Sample):
            self.sink.sample(event)
        elif event:
            if size_px := calibration_area(event):
                self.sink.screen(size_px)
            if self._notices:
                self._notices.put_nowait(event)
