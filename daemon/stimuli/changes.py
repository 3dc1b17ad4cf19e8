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


@dataclass
class _Watch:
    detector: "ChangeDetector"
    seen: Snapshot


class ChangeWatcher(Follower):
    """Feeds what it finds to the engine, and calls `on_differs` when a picture's saliency is out of date."""

    name = "changes"

    def __init__(self, engine: Engine, pixels: ShownPixels, on_differs: Callable[[], None]) -> None:
        super().__init__(engine, pixels)
        self._on_differs = on_differs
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
            self._watches[pixels], due_us = watch, watch.detector.due_us
            if (newest := pixels.newest) is not watch.seen:
                watch.seen, findings = newest, await self._worker.call(watch.detector.see, newest)
            elif due_us is not None and due_us <= (now_us := self._engine.now_us()):
                findings = await self._worker.call(watch.detector.tick, now_us)
            else:
                continue
            if findings and shown.get(id) is pixels:
                self._engine.feed(Changed(findings.t_us, self._engine.now_us(), id, findings))
            if watch.detector.differs:
                pixels.mapped = None
                self._on_differs()
        self._watches = {pixels: watch for pixels, watch in self._watches.items() if pixels in shown.values()}
        self.due_us = min(filter(None, (watch.detector.due_us for watch in self._watches.values())), default=None)


def _watch(pixels: Pixels) -> _Watch:
    from ...models.changes.detector import ChangeDetector

    first = pixels.first()
    return _Watch(ChangeDetector(first), first)
