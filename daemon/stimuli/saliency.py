"""Computes saliency maps off the event loop, and caches them by content."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from cachetools import LRUCache
from msgspec.structs import replace

from ...client.protocol.codec import readable
from ...client.protocol.envelope import Rect
from ...client.protocol.errors import GazedError
from ...client.protocol.messages import Problem
from ...drivers.clock import now_us
from ...drivers.part import Part
from ...drivers.stimuli import StimulusData
from ...models import load_model
from ...models.grid import Grid
from ...models.images import Image, decode_image
from ...models.pipeline.inputs import Content, Predictor, Saliency
from ...models.saliency.depth import Depth, decode_depth, depth_grids
from ..config.settings import SaliencySettings
from ..worker import Worker
from .library import Entry

log = logging.getLogger(__name__)
MAX_CACHED_BYTES = 32 * 2**20
_SLOW_US = 600_000
_RETRY_S = 0.5


class Computed(NamedTuple):
    """A picture's maps, and the weights that predict from them. Their times and id are for the receiver to set."""

    saliency: Saliency
    predictor: Predictor

    def of(self, id: str, t_us: int, rect: Rect | None = None) -> Saliency:
        """Return the input that gives the maps to a picture, or to this part of it as it was at `t_us`."""
        return replace(self.saliency, t_us=t_us, id=id, rect=rect)


@cache
def blind_weights() -> tuple[float, ...]:
    """Return the weights that predict on a picture without pixels, whichever model draws the maps."""
    return tuple(load_model("fast", "page").prediction_weights)


class SaliencyWorker(Part):
    """Computes one picture at a time. Live, it tries a failed one again while that is displayed."""

    name = "saliency"

    def __init__(self, config: SaliencySettings, *, live: bool) -> None:
        super().__init__()
        self._live = live
        self._config = config
        self._model = cache(partial(load_model, config.model_in_use))
        self._worker = Worker("saliency")
        self._cache = LRUCache[str, Computed](MAX_CACHED_BYTES, getsizeof=_size_bytes)  # By digest.
        self._jobs: dict[str, tuple[asyncio.Task[Computed], int]] = {}  # By digest, with when each was asked for.
        self._fault: str | None = None
        self._retry: Callable[[], None] | None = None  # Of the latest request, if it failed.

    async def start(self) -> None:
        """Load the model, so that a bad one refuses the start."""
        try:
            self._model(self._config.default_content)
        except GazedError as error:
            raise GazedError(f"saliency.model: {error}") from None

    async def run(self) -> None:
        """Repeat the latest request for as long as it fails."""
        while self._live:
            await asyncio.sleep(_RETRY_S)
            if self._retry:
                self._retry()

    async def stop(self) -> None:
        """Give up on every picture."""
        self.keep_only(())
        self._worker.abandon()

    def problems(self) -> Iterator[Problem]:
        """Yield a map that has failed or is late."""
        if self._fault:
            yield Problem(self.name, self._fault)
        if any(now_us() - asked_us > _SLOW_US for _, asked_us in self._jobs.values()):
            yield Problem(self.name, "the picture's map is late", "If it lasts, free some CPU or use the fast model.")

    def check(self, data: StimulusData) -> None:
        """Raise GazedError if the model cannot draw a map for this picture."""
        if data.depth is None and self._model(self._config.default_content).needs_depth:
            raise GazedError(f"the saliency model {self._config.model_in_use!r} needs depth, and this picture has none")

    def request(self, entry: Entry, rgb: Image | None, deliver: Callable[[Computed], None]) -> None:
        """Call `deliver` with the picture's maps: at once if they are cached."""
        self._retry = None
        if cached := self._cache.get(entry.digest):
            self._fault = None
            deliver(cached)
            return
        if entry.digest not in self._jobs:
            self._jobs[entry.digest] = asyncio.create_task(self._compute(entry, rgb)), now_us()

        def finished(job: asyncio.Task[Computed]) -> None:
            if self._jobs.get(entry.digest, (None,))[0] is job:
                del self._jobs[entry.digest]
            if job.cancelled():
                return
            if job.exception():
                self._retry = partial(self.request, entry, None, deliver)
            else:
                deliver(job.result())

        self._jobs[entry.digest][0].add_done_callback(finished)

    def drop_retry(self) -> None:
        """Forget a failure, because its picture has gone."""
        self._retry = self._fault = None

    def keep_only(self, digests: tuple[str, ...]) -> None:
        """Give up on the pictures that are no longer displayed, so that a slow model never falls behind."""
        for digest in self._jobs.keys() - digests:
            self._jobs.pop(digest)[0].cancel()
            self.counts["skipped"] += 1

    async def settled(self) -> None:
        """Wait until every requested map has been delivered. Raises the error of one that failed."""
        if self._jobs:
            await asyncio.gather(*(job for job, _ in self._jobs.values()))

    async def prepare(self, entry: Entry) -> None:
        """Compute a map ahead of its use, while there is room for it."""
        if entry.digest not in self._cache and self._cache.currsize < MAX_CACHED_BYTES * 0.9:
            await asyncio.gather(self._compute(entry, None), return_exceptions=True)

    async def draw(self, id: str, rgb: Image, content: Content) -> Computed:
        """Return the maps of pixels that will not come again. Raises GazedError, which is also shown as a problem."""
        return await self._guarded(id, partial(self._maps, rgb, content))

    async def _compute(self, entry: Entry, rgb: Image | None) -> Computed:
        computed = await self._guarded(entry.id, partial(self._maps_of, entry, rgb))
        if _size_bytes(computed) <= self._cache.maxsize:
            self._cache[entry.digest] = computed
        return computed

    async def _guarded(self, id: str, job: Callable[[], Computed]) -> Computed:
        try:
            computed = await self._worker.call(job)
        except Exception as error:
            self.counts["failed"] += 1
            before, self._fault = self._fault, f"no map for {id!r}: {error}"
            if not isinstance(error, GazedError) and before != self._fault:
                log.exception("saliency failed")
            raise GazedError(self._fault) from error
        self._fault = None
        return computed

    def _maps_of(self, entry: Entry, rgb: Image | None) -> Computed:
        data = entry.read()
        depth = None if data.depth is None else decode_depth(data.depth, data.focal_px)
        return self._maps(decode_image(data.image) if rgb is None else rgb, data.content, depth, entry.digest)

    def _maps(self, rgb: Image, content: Content, depth: Depth | None = None, digest: str = "") -> Computed:
        model = self._model(content)
        saliency, raw = model.maps(rgb, depth)
        extras = raw, *(depth_grids(depth) if depth else (None, None))
        raw_grid, depth_m, edges = (None if array is None else Grid.pack(array) for array in extras)
        name = readable(Path(model.name).name)  # Recordings get passed on, so a file's folder is left out.
        predictor = Predictor(0, 0, tuple(model.prediction_weights))
        maps = Saliency(0, 0, "", digest, name, Grid.pack(saliency), predictor.key, raw_grid, depth_m, edges)
        return Computed(maps, predictor)


def _size_bytes(computed: Computed) -> int:
    saliency = computed.saliency
    return sum(len(grid.cells) for grid in (saliency.map, saliency.raw, saliency.depth_m, saliency.depth_edges) if grid)
