"""Has the change detector compare each repaint with the one before, off the event loop."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...models.pipeline.inputs import Changed
from ...models.snapshot import Snapshot
from ..engine import Engine
from ..worker import Worker
from .follower import Follower
from .pixels import Pixels, ShownPixels

if TYPE_CHECKING:
    from ...models.changes.detector import ChangeDetector

# Following a scroll is most of what a live screen costs, and every other snapshot is enough for it.
_SCROLL_REST_US = 55_000


@dataclass
class _Watch:
    detector: ChangeDetector
    seen: Snapshot
    rests_until_us: int = -(2**62)

    def due_us(self, newest: Snapshot | None) -> int | None:
        return self.detector.due_us if newest is self.seen else self.rests_until_us


class ChangeWatcher(Follower):
    """Feeds what it finds to the engine, and calls `on_differs` when a picture's saliency is out of date."""

    name = "changes"

    def __init__(self, engine: Engine, pixels: ShownPixels, on_differs: Callable[[], None], *, live: bool) -> None:
        super().__init__(engine, pixels)
        self._on_differs = on_differs
        self._live = live
        self._worker = Worker("changes")
        self._watches: dict[Pixels, _Watch] = {}

    async def stop(self) -> None:
        """Compare no more."""
        self._worker.abandon()

    async def _catch_up(self) -> None:
        shown = self._pixels.by_id
        for id, pixels in list(shown.items()):
            if pixels.newest is None:
                continue
            watch = self._watches.get(pixels) or await self._worker.call(_watch, pixels)
            self._watches[pixels], newest, now_us = watch, pixels.newest, self._engine.now_us()
            if (due_us := watch.due_us(newest)) is None or due_us > now_us:
                continue
            if newest is watch.seen:
                findings = await self._worker.call(watch.detector.tick, now_us)
            else:
                watch.seen, findings = newest, await self._worker.call(watch.detector.see, newest)
            if findings and findings.scrolls and self._live:
                watch.rests_until_us = now_us + _SCROLL_REST_US
            if findings and shown.get(id) is pixels:
                self._engine.feed(Changed(findings.t_us, self._engine.now_us(), id, findings))
            if watch.detector.differs:
                pixels.mapped = None
                self._on_differs()
        self._watches = {pixels: watch for pixels, watch in self._watches.items() if pixels in shown.values()}
        dues_us = (watch.due_us(pixels.newest) for pixels, watch in self._watches.items())
        self.due_us = min((due_us for due_us in dues_us if due_us is not None), default=None)


def _watch(pixels: Pixels) -> _Watch:
    from ...models.changes.detector import ChangeDetector

    return _Watch(ChangeDetector(pixels.first()), pixels.decode())
