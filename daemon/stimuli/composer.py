"""Tells registration what the screen displays, when that is no longer one still picture."""

import asyncio
import math
from collections.abc import Iterator

from ...client.protocol.envelope import Rect
from ...client.protocol.messages import Problem
from ...models.composing import Sheet, compose
from ...models.geometry.rects import area, around, overlap, whole
from ...models.geometry.screen import Size
from ...models.pipeline.layer import Layer
from ..engine import Engine
from .follower import Follower
from .pixels import ShownPixels
from .registration import RegistrationWorker

_TALL = 1.4  # No screen of unknown size is taken to hold a picture that is this much taller than wide.
_SURE_HEIGHT = 9 / 16  # Of its width: what any screen that is that wide shows of it.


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
            yield Problem(self.name, message, "Send its `image`, or set screen.source.")
        if any(map(self._is_unbounded, layers)):
            message = "the screen's size is unknown, so gaze is placed only on the top of a tall picture"
            yield Problem(self.name, message, "Set screen.size_px, or give the picture a `clip`.")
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
        changes = len(shown) > 1 or any(
            pixels and (pixels.is_updated or layer.placement.is_partial or self._is_unbounded(layer))
            for layer, pixels in shown
        )
        state = [(layer.placement, pixels, pixels and pixels.newest) for layer, pixels in shown] if changes else []
        if state == self._composed:
            return
        self._composed, screen_px = state, self._engine.setup.screen.size_px
        windows = [(layer.placement, self._window(layer), pixels) for layer, pixels in shown] if changes else []
        sheets = [
            Sheet(await pixels.snapshot() if pixels else None, placement.rect, window)
            for placement, window, pixels in windows
            if placement.rect and window and area(window)
        ]
        if known := [sheet.window for sheet in sheets if sheet.snapshot]:
            t_us = max(*(it.t_us for it, _, _ in windows), *(it.snapshot.t_us for it in sheets if it.snapshot))
            part = around(known)
            size_px: Size = screen_px or (math.ceil(part[0] + part[2]), math.ceil(part[1] + part[3]))
            snapshot = await asyncio.to_thread(compose, t_us, size_px, sheets)
            self._registration.follow(snapshot, None if screen_px and part == whole(screen_px) else part)
        elif changes and len(shown) == 1 and (pixels := shown[0][1]) and not shown[0][0].placement.rect:
            snapshot = await pixels.snapshot()
            self._registration.follow(snapshot, whole(snapshot.size_px), shown[0][0].showing.picture.id)
        else:
            self._registration.unfollow()

    def _is_unbounded(self, layer: Layer) -> bool:
        rect = layer.placement.rect
        is_bounded = self._engine.setup.screen.size_px or not layer.show or layer.show.clip or not layer.show.bounded
        return bool(rect and not is_bounded and rect[3] > _TALL * (max(rect[0], 0) + rect[2]))

    def _window(self, layer: Layer) -> Rect | None:
        window = layer.placement.window or layer.placement.rect
        if window and self._is_unbounded(layer):
            right = window[0] + window[2]
            return overlap(window, (0, 0, right, right * _SURE_HEIGHT))
        return window
