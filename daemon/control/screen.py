"""The commands about pixels on the screen: `screen`, which sends them, and `picture`, which asks for them."""

import asyncio

from msgspec.structs import replace

from ...client.protocol import commands
from ...client.protocol.errors import GazedError, RequestError
from ...client.protocol.replies import AppliedReply, PictureReply
from ...drivers.clock import check_time
from ...models.geometry.screen import has_same_shape
from ...models.images import decode_image, encode_jpeg, fit_within
from ...models.snapshot import Snapshot
from ..core import Core
from ..sources.source import Source
from ..stimuli.pixels import PREVIEW_PIXELS
from .dispatch import Handlers

_MIN_SIDE_PX, _MAX_SIDE_PX = 16, 16_384


class ScreenCommands:
    """The live screen's pixels go to a client only with `screen.share`."""

    def __init__(self, core: Core, source: Source) -> None:
        self._engine, self._library, self._following = core.engine, core.library, core.following
        self._lock = core.presenter.lock
        self._is_shared = core.config.screen.share
        self._source = source
        self._taken: commands.Screen | None = None  # The latest, without its times.
        self._expiry: asyncio.TimerHandle | None = None
        self.handlers: Handlers = {commands.Screen: self.screen, commands.Picture: self._picture}

    async def screen(self, screen: commands.Screen) -> AppliedReply:
        """Take the screen's size, or its pixels."""
        if screen.image is None and not screen.stop:
            assert screen.size_px
            return {"applied": self._source.report_screen(screen.size_px, "a page")}
        if self._source.has_screen:
            raise RequestError(
                "not_available", "gazed reads the screen's pixels itself; unset screen.source to send them"
            )
        t_us = check_time(screen.t_us, self._engine.now_us())
        async with self._lock:
            latest, timeless = self._following.pixels.screen, replace(screen, t_us=None, lasts_ms=None)
            if not (latest and timeless == self._taken):  # A repeat only makes the pixels last.
                await self._take(screen, min(max(t_us, latest.t_us) if latest else t_us, self._engine.now_us()))
            self._taken = timeless
            if self._expiry:
                self._expiry.cancel()
            if screen.lasts_ms:
                later = asyncio.get_running_loop().call_later
                self._expiry = later(screen.lasts_ms / 1000, self._following.screen.take, None)
        return {"applied": screen.stop or self._following.pixels.screen is not None}

    async def _take(self, screen: commands.Screen, t_us: int) -> None:
        snapshot = None if screen.stop else await asyncio.to_thread(_snapshot, screen, t_us)
        if snapshot and screen.rect:
            await self._following.screen.take_part(snapshot, screen.rect)
        else:
            self._following.screen.take(snapshot)

    async def _picture(self, picture: commands.Picture) -> PictureReply:
        layer = self._engine.seen(picture.id or None)
        if layer is None:
            raise RequestError("unknown_stimulus", f"{picture.id!r} is not shown" if picture.id else "nothing is shown")
        shown, pixels = layer.showing.picture, self._following.pixels
        repainted = pixels.previews.get(shown.id)
        if layer.is_of_screen and (layer.is_live or repainted or pixels.screen) and not self._is_shared:
            raise RequestError("not_allowed", "the screen's pixels are private; screen.share = true allows a preview")

        def preview() -> bytes:
            if repainted:
                return repainted.jpeg()
            if data := self._source.stored_picture(shown.digest) or self._library.read(shown.id, shown.digest):
                return encode_jpeg(fit_within(decode_image(data.image), PREVIEW_PIXELS))
            raise RequestError("not_found", f"the pixels of {shown.id!r} are not at hand")

        return {"stimulus": shown.id, "digest": shown.digest, "jpeg": await asyncio.to_thread(preview)}


def _snapshot(screen: commands.Screen, t_us: int) -> Snapshot:
    snapshot = Snapshot.of(t_us, decode_image(screen.image or b""))
    if screen.rect:
        x, y, width, height = screen.rect
        if max(x + width, y + height, width, height) > _MAX_SIDE_PX or min(width, height) < _MIN_SIDE_PX:
            raise GazedError(f"`rect` must have sides of {_MIN_SIDE_PX} pixels or more, and end within {_MAX_SIDE_PX}")
        if not has_same_shape(snapshot.size_px, (round(width), round(height))):
            raise GazedError("the `image` of {} x {} has another shape than `rect`".format(*snapshot.size_px))
        return snapshot
    size_px = screen.size_px or snapshot.size_px
    if not all(_MIN_SIDE_PX <= side <= _MAX_SIDE_PX for side in size_px):
        raise GazedError(
            "a screen's sides have {} to {} pixels, not {} x {}".format(_MIN_SIDE_PX, _MAX_SIDE_PX, *size_px)
        )
    if not has_same_shape(snapshot.size_px, size_px):
        raise GazedError("the `image` of {} x {} has another shape than `size_px`".format(*snapshot.size_px))
    return snapshot.resized(size_px)
