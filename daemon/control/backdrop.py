"""Puts the targets' own picture on the screen for one run, and afterwards the pictures that it replaced."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from ...client.protocol import commands
from ...client.protocol.errors import GazedError
from ...client.protocol.messages import LIVE_DIGEST, Stimulus
from ...models.geometry.backdrop import BACKDROP, backdrop
from ...models.geometry.rects import whole
from ...models.geometry.screen import Size
from ...models.images import encode_png
from ..core import Core
from ..sources.source import Source
from .dispatch import Handlers


class Backdrop:
    """Acts as a client would, through `display`: the handlers of `show` and `forget`."""

    def __init__(self, core: Core, source: Source, display: Handlers) -> None:
        self._engine, self._hub = core.engine, core.hub
        self._source = source
        self._show, self._forget = display[commands.Show], display[commands.Forget]

    @asynccontextmanager
    async def shown(self, screen_px: Size) -> AsyncIterator[None]:
        """Fill the screen with it, however the body ends."""
        space = self._engine.setup.space
        image = await asyncio.to_thread(lambda: encode_png(backdrop(space, screen_px)))
        replaced = self._restoring_shows()
        await self._show(commands.Show(BACKDROP, image, whole(screen_px)))
        try:
            yield
        finally:
            is_alone = [layer.showing.picture.id for layer in self._engine.layers] == [BACKDROP]
            with suppress(GazedError):  # A client may have had either forgotten meanwhile.
                await self._forget(commands.Forget(BACKDROP))
            for show in replaced if is_alone else ():  # What a client has shown since is newer.
                with suppress(GazedError):
                    await self._show(show)

    def _restoring_shows(self) -> list[commands.Show]:
        """Return what would put the clients' pictures back, from the bottom up."""
        top = self._hub.newest.get(Stimulus.topic)
        pictures = (top, *top.under) if isinstance(top, Stimulus) else ()
        return [
            commands.Show(id, rect=it.rect, clip=it.clip, size_px=None if it.digest else it.size_px, keep=level > 0)
            for level, it in enumerate(reversed(pictures))
            if (id := it.stimulus) and it.announced and it.digest != LIVE_DIGEST and not self._source.presents(id)
        ]
