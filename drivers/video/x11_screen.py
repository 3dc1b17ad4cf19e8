"""A live screen from an X display, which is read only when it has been drawn on."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import closing

import cv2
import xcffib

from ...client.protocol.errors import GazedError
from ...client.protocol.messages import Problem
from ...models.snapshot import Snapshot
from ..clock import now_us
from .screen_names import Display
from .screen_reader import ScreenFault, ScreenReader
from .x11 import Unsuitable, XConnection

MAX_RATE_HZ = 30
_INTERVAL_US = 1_000_000 // MAX_RATE_HZ
# A graphics driver may draw past the server, which then tells of nothing. So a calm screen is looked at anyway, and
# after a change that was not told it is read at the full rate for a while.
_CHECK_US, _DISTRUST_US = 1_000_000, 10_000_000
_FROZEN_US = 3 * _CHECK_US
_FIRST_ANSWER_S = 2.0


class XScreen(ScreenReader):
    """Delivers the first snapshot at once, and then each change as it is drawn, `MAX_RATE_HZ` a second at most."""

    def __init__(self, display: Display, on_snapshot: Callable[[Snapshot], None], on_lost: Callable[[], None]) -> None:
        super().__init__(f"the display {display.name}", on_snapshot, on_lost)
        self._display = display
        self._tried = threading.Event()
        self._unsuitable: Unsuitable | None = None
        self._grabbed_us = 0

    async def start(self) -> None:
        """Refuse a display that answers but cannot be used. One that does not answer yet shows in `problems`."""
        await super().start()
        await asyncio.to_thread(self._tried.wait, _FIRST_ANSWER_S)
        if fault := self._unsuitable:
            await self.stop()
            raise GazedError(f"screen.source: {self._label} {fault.text}. {fault.advice}")

    def problems(self) -> Iterator[Problem]:
        """Yield a problem while there is no picture, or the server hangs."""
        yield from super().problems()
        if self._last and now_us() - self._grabbed_us > _FROZEN_US:
            yield Problem(self.name, f"{self._label} has stopped answering", "Check the X server of screen.source.")

    def _read(self) -> None:
        try:
            with closing(XConnection(self._display)) as connection:
                connection.prepare()
                self._tried.set()
                self._follow(connection)
        except Unsuitable as fault:
            self._unsuitable = fault
            raise
        except xcffib.ConnectionException:
            raise ScreenFault("has gone", "Check the X server of screen.source.") from None
        finally:
            self._tried.set()

    def _follow(self, connection: XConnection) -> None:
        slot_us = distrusted_until_us = 0
        while not self._stopping.wait((slot_us - now_us()) / 1e6):
            polling = not connection.tells_of_drawing or now_us() < distrusted_until_us
            check_us = 0 if polling else self._grabbed_us + _CHECK_US
            told = connection.wait_for_drawing((check_us - now_us()) / 1e6)
            if not told and now_us() < check_us:
                continue
            t_us = self._grabbed_us = now_us()
            changed = self._deliver(Snapshot.of(t_us, connection.grab(), cv2.COLOR_BGRA2RGB))
            self.counts["grabs"] += 1
            if changed and not told and not connection.wait_for_drawing(0):
                distrusted_until_us = t_us + _DISTRUST_US
            if changed or told or polling:  # A check that found nothing must not hold up the next change.
                slot_us = t_us + _INTERVAL_US
