"""Gaze, scene frames and the lens of a Neon. This module loads without the extra `neon`."""

import asyncio
from collections.abc import Iterator
from typing import Literal

from ....client.protocol.errors import GazedError
from ....client.protocol.messages import Problem
from ...addresses import check_address
from ...tracker import Capabilities, Settings, Tracker
from ...tracker_sink import TrackerSink
from ..pupil.lenses import NEON_PX


class NeonSettings(Settings, frozen=True):
    """Where the Companion app listens, and how its streams travel."""

    address: str = "http://neon.local:8080"
    transport: Literal["udp", "tcp"] = "udp"

    def __post_init__(self) -> None:
        if not self.address.startswith("http://") or "[" in self.address:
            raise GazedError(f"tracker.address must be http://HOST:8080 for a Neon, over IPv4, not {self.address!r}")
        check_address("tracker.address", self.address)


class NeonTracker(Tracker):
    """Follows the Companion phone of a Neon."""

    Settings = NeonSettings
    capabilities = Capabilities(spaces=("scene",), pupil_unit="mm", frames=True, gaze_area_px=NEON_PX, markers=True)
    burst_us = 1_000_000  # Wi-Fi stalls.

    def __init__(self, settings: NeonSettings, sink: TrackerSink) -> None:
        super().__init__(settings, sink)
        try:
            from .phone import Phone
        except ImportError as error:
            advice = "run `pip install '.[neon]'` in gazed's checkout"
            raise GazedError(f"a Neon needs Pupil Labs' SDK ({error}): {advice}") from None
        self._phone = Phone(settings.address, settings.transport, sink)
        self._is_asking = False

    async def start(self) -> None:
        """Start the scene video's threads. The phone is asked in `run`."""
        self._phone.scene.start()

    async def run(self) -> None:
        """Deliver samples and frames until cancelled."""
        self._is_asking = True
        await self._phone.run()

    async def stop(self) -> None:
        """Close the scene video."""
        await asyncio.to_thread(self._phone.scene.stop)

    def problems(self) -> Iterator[Problem]:
        """Yield what keeps gaze, frames or the lens away. Until the phone is asked, its silence is no fault."""
        if self._is_asking:
            yield from self._phone.problems()

    def mark_at(self, label: str, t_us: int) -> None:
        """Send an event to the phone, dated on its clock."""
        self._phone.mark(label, t_us)
