"""Tells registration what the screen displays, when that is no longer one still picture."""

import asyncio
import math
from collections.abc import Iterator

from ...client.protocol.messages import Problem
from ...models.composing import Sheet, compose
from ...models.geometry.rects import area, around, whole
from ...models.geometry.screen import Size
from ..engine import Engine
from .follower import Follower
from .pixels import ShownPixels
from .registration import RegistrationWorker


class Composer(Follower):
    """Composes the screen from the pictures that clients repaint, scroll or stack, unless there is a live screen."""

    name = "registration"

    def __init__(self, engine: Engine, pixels: ShownPixels, registration: RegistrationWorker) -> None:
        super().__init__(engine, pixels)
        self._registration = registration
        self._composed: object = []  # What the latest composition was made from. None after the live screen.

    def problems(self) -> Iterator[Problem]:
        """Yield what keeps the shown pictures from being found in the scene."""
        layers = () if self._pixels.screen else self._engine.layers
        if layers and not any(layer.showing.picture.digest for layer in layers):
            message = "the shown picture has no pixels, so it cannot be found in the scene"
            yield Problem(
                self.name, message, "Send its `image`, call `shareScreen()` in its page, or set screen.source."
            )
        if (len(layers) > 1 or self._pixels.screen) and not all(it.placement.rect for it in self._engine.layers):
            message = "a picture has no known place on the screen, so gaze is not placed on it"
            yield Problem(self.name, message, "Set screen.size_px, or give the picture a `rect`.")

    async def _catch_up(self) -> None:
        if self._pixels.screen:
            self._composed = None
            return
        shown = [(it, self._pixels.by_id.get(it.showing.picture.id)) for it in self._engine.layers]
        for _, pixels in shown if len(shown) > 1 else ():
            if pixels:  # Once it is alone again, a new search for it would leave a gap.
                pixels.is_updated = True
        changes = len(shown) > 1 or any(px and (px.is_updated or layer.placement.is_partial) for layer, px in shown)
        state = [(layer.placement, pixels, pixels and pixels.newest) for layer, pixels in shown] if changes else []
        if state == self._composed:
            return
        self._composed, screen_px = state, self._engine.setup.screen.size_px
        placed = [(layer.placement, pixels) for layer, pixels in shown] if changes else []
        sheets = [
            Sheet(await pixels.snapshot() if pixels else None, placement.rect, window)
            for placement, pixels in placed
            if placement.rect and area(window := placement.window or placement.rect)
        ]
        if known := [sheet.window for sheet in sheets if sheet.snapshot]:
            t_us = max(*(it.t_us for it, _ in placed), *(it.snapshot.t_us for it in sheets if it.snapshot))
            part = around(known)
            size_px: Size = screen_px or (math.ceil(part[0] + part[2]), math.ceil(part[1] + part[3]))
            snapshot = await asyncio.to_thread(compose, t_us, size_px, sheets)
            self._registration.follow(snapshot, None if screen_px and part == whole(screen_px) else part)
        elif changes and len(shown) == 1 and (pixels := shown[0][1]) and not shown[0][0].placement.rect:
            snapshot = await pixels.snapshot()
            self._registration.follow(snapshot, whole(snapshot.size_px), shown[0][0].showing.picture.id)
        else:
            self._registration.unfollow()
