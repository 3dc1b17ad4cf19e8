"""Puts a real X display on the simulated screen."""

import asyncio
import threading
from collections.abc import Callable

from ...client.protocol.errors import GazedError
from ...models.geometry.screen import Size
from ...models.snapshot import Snapshot
from ..clock import now_us
from ..part import Part
from ..video.screen import open_screen
from ..video.screen_names import x_display
from .world import World

_FIRST_PIXELS_S = 5


class Mirror(Part):
    """Has `make_world` make a world whose screen has the display's size, and keeps that screen up to date.

    The world's 0 is `zero_us` on our clock. Its screen is grey while the display is gone.
    """

    name = "simulator"

    def __init__(self, display: str, zero_us: int, make_world: Callable[[Size], World]) -> None:
        super().__init__()
        if not x_display(display):
            raise GazedError(f"--screen: {display!r} is not the name of an X display, such as :0")
        self._zero_us, self._make_world = zero_us, make_world
        self._reader = open_screen(display, self._show, size_px=None, on_lost=self._blank)
        self._world: World | None = None
        self._made = threading.Event()

    async def start(self) -> None:
        """Begin to read the display."""
        await self._reader.start()

    async def stop(self) -> None:
        """Read it no longer."""
        await self._reader.stop()

    async def world(self) -> World:
        """Wait for the display's first pixels, and return the world. Raises GazedError if none come."""
        await asyncio.to_thread(self._made.wait, _FIRST_PIXELS_S)
        if self._world is None:
            raise GazedError("--screen: " + "; ".join(problem.message for problem in self._reader.problems()))
        return self._world

    def _show(self, snapshot: Snapshot) -> None:
        self._world = self._world or self._make_world(snapshot.size_px)
        self._world.display(snapshot.t_us - self._zero_us, "screen", snapshot.rgb)
        self._made.set()

    def _blank(self) -> None:
        if self._world:
            self._world.display(now_us() - self._zero_us, None)
