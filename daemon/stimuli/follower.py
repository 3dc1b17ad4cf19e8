"""The base of the parts that follow the shown pictures as they move and change."""

import asyncio
from contextlib import suppress

from ...drivers.part import Dispensable
from ..engine import Engine
from .pixels import ShownPixels

_MIN_WAIT_S = 0.005


class Follower(Dispensable):
    """Works on the newest state of the pictures, and so skips what it has no time for.

    Live, it works when it is poked and when `due_us` comes. A file's source calls `settle` at each step instead, so
    that the result never depends on the machine's speed.
    """

    def __init__(self, engine: Engine, pixels: ShownPixels) -> None:
        super().__init__()
        self._engine = engine
        self._pixels = pixels
        self._poked = asyncio.Event()
        self._lock = asyncio.Lock()
        self._is_led = False  # By a file's source.
        self.due_us: int | None = None  # When it has work to do even if nothing changes.

    def poke(self) -> None:
        """Say that a picture has come, gone, moved or been repainted."""
        self._is_led = False
        self._poked.set()

    async def settle(self) -> None:
        """Do all that is due."""
        self._is_led = True
        async with self._lock:
            await self._catch_up()

    async def run(self) -> None:
        """Catch up whenever there is reason to."""
        while True:
            due_us = None if self._is_led else self.due_us
            wait_s = None if due_us is None else max((due_us - self._engine.now_us()) / 1e6, _MIN_WAIT_S)
            with suppress(TimeoutError):
                async with asyncio.timeout(wait_s):
                    await self._poked.wait()
            self._poked.clear()
            async with self._lock:
                if not self._is_led:
                    await self._catch_up()

    async def _catch_up(self) -> None:
        """Do what is due, and set `due_us`. The pictures may change at each `await`."""
        raise NotImplementedError
