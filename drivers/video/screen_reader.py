"""What every source of a live screen shares: a thread that reopens it, passes on what changed, and tells its faults."""

import logging
import threading
from collections.abc import Callable, Iterator

import cv2

from ...client.protocol.messages import Problem
from ...models.snapshot import Snapshot
from ..clock import now_us
from ..part import Part

log = logging.getLogger(__name__)
_OPENING_US = 600_000  # No picture for this long after the start is a problem.
_RETRY_S = 0.25


class ScreenFault(Exception):
    """Why a source gives no pixels now. `text` follows the source's name. With no `retry_s`, it is not tried again."""

    def __init__(self, text: str, advice: str, *, retry_s: float | None = _RETRY_S) -> None:
        super().__init__(text)
        self.text, self.advice, self.retry_s = text, advice, retry_s


class ScreenReader(Part):
    """Calls `on_snapshot` when the pixels change, and `on_lost` when they stop coming, both from its own thread.

    The first snapshot after a loss is passed on even if it equals the last one before.
    """

    name = "screen"

    def __init__(self, label: str, on_snapshot: Callable[[Snapshot], None], on_lost: Callable[[], None]) -> None:
        super().__init__()
        self._label = label
        self._on_snapshot, self._on_lost = on_snapshot, on_lost
        self._stopping = threading.Event()
        self._started_us = now_us()
        self._last: Snapshot | None = None
        self._fault: ScreenFault | None = None

    @property
    def is_file(self) -> bool:
        """Whether the source is a video file, which plays once."""
        return False

    async def start(self) -> None:
        """Begin to open and read the source on a thread. A failure shows in `problems`."""
        self._started_us = now_us()
        threading.Thread(target=self._work, name="screen", daemon=True).start()

    async def stop(self) -> None:
        """Tell the thread to end, without waiting for it: a read from a frozen source cannot be interrupted."""
        self._stopping.set()

    def problems(self) -> Iterator[Problem]:
        """Yield a problem while there is no picture."""
        if fault := self._fault:
            yield Problem(self.name, f"{self._label} {fault.text}", fault.advice)
        elif self._last is None and now_us() - self._started_us > _OPENING_US:
            yield Problem(self.name, f"{self._label} has given no picture yet", "Check screen.source.")

    def _read(self) -> None:
        """Open the source and `_deliver` its pixels until `_stopping` is set, or raise ScreenFault."""
        raise NotImplementedError

    def _deliver(self, snapshot: Snapshot) -> bool:
        """Pass a snapshot on unless it equals the last, and return whether it was."""
        last = self._last
        same = last and last.size_px == snapshot.size_px and not cv2.norm(last.rgb, snapshot.rgb, cv2.NORM_INF)
        if same or self._stopping.is_set():
            return False
        self._last, self._fault = snapshot, None
        self.counts["snapshots"] += 1
        self._on_snapshot(snapshot)
        return True

    def _work(self) -> None:
        while not self._stopping.is_set():
            try:
                self._read()
            except ScreenFault as fault:
                self._lose(fault)
            except Exception as error:  # Or else the thread would end unnoticed, and its last picture stay up.
                if not self.counts["failed"]:
                    log.exception("reading the screen failed")
                self.counts["failed"] += 1
                self._lose(ScreenFault(f"failed with {type(error).__name__}", "See the log.", retry_s=2))

    def _lose(self, fault: ScreenFault) -> None:
        self._fault = fault.with_traceback(None)
        if self._last and not self._stopping.is_set():
            self._last = None
            self.counts["losses"] += 1
            self._on_lost()
        self._stopping.wait(fault.retry_s)
