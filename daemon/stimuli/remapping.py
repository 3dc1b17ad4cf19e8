"""Keeps saliency up with pictures that are repainted or scrolled."""

import math

from ...client.protocol.envelope import Rect
from ...client.protocol.errors import GazedError
from ...drivers import clock
from ...models.geometry.rects import overlap, whole
from ...models.pipeline.layer import Layer
from ..engine import Engine
from .follower import Follower
from .pixels import Pixels, ShownPixels
from .saliency import SaliencyWorker

INTERVAL_US = 190_000  # Between rounds of maps, so there are at most about five a second.
MIN_SIDE_PX = 16


class Remapper(Follower):
    """Has a map drawn of each picture whose pixels have changed. Of a tall page, it is of the screenful in view."""

    name = "saliency"

    def __init__(self, engine: Engine, pixels: ShownPixels, saliency: SaliencyWorker, *, live: bool) -> None:
        super().__init__(engine, pixels)
        self._saliency = saliency
        self._live = live
        self._began_us = -(2**62)  # The latest round.

    async def _catch_up(self) -> None:
        # A replay that a client steers may be paused, so only a file's own steps go by its clock.
        self.due_us, now_us = None, self._engine.now_us() if self._is_led else clock.now_us()
        shown = ((layer, self._pixels.by_id.get(layer.showing.picture.id)) for layer in self._engine.layers)
        due = [(it, px, part) for it, px in shown if px and (part := self._part(it, px)) and part != px.mapped]
        if due and 0 <= (passed_us := now_us - self._began_us) < INTERVAL_US:
            self.due_us = self._engine.now_us() + INTERVAL_US - passed_us
            return
        for layer, pixels, part in due:
            id, moved_us, pixels.mapped, self._began_us = layer.showing.picture.id, layer.placement.t_us, part, now_us
            snapshot = await pixels.snapshot()
            try:
                computed = await self._saliency.draw(id, snapshot.part(part), pixels.content)
            except GazedError:  # It is in `status`.
                if not self._live:
                    raise
                continue
            if self._pixels.by_id.get(id) is pixels:
                self._engine.add_saliency(computed.predictor, computed.of(id, max(snapshot.t_us, moved_us), part))

    def _part(self, layer: Layer, pixels: Pixels) -> Rect | None:
        """Return the part of a picture that is to have a map now, in whole pixels."""
        picture = whole(layer.showing.picture.size_px)
        if pixels.has_depth or not (layer.is_live or layer.placement.is_partial):
            return picture
        x, y, width, height = (layer.is_live and self._pixels.screen_part) or layer.showing.view.rect
        part = overlap((math.floor(x), math.floor(y), math.ceil(width + x % 1), math.ceil(height + y % 1)), picture)
        return part if min(part[2:]) >= MIN_SIDE_PX else None
