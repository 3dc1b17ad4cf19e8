"""The present pixels of the shown pictures."""

import asyncio
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

from cachetools import LRUCache

from ...client.protocol.envelope import Rect
from ...models.geometry.screen import Size
from ...models.images import decode_image, encode_jpeg, fit_within
from ...models.pipeline.inputs import Content
from ...models.snapshot import Snapshot
from .library import Entry

MAX_SHOWN = 16  # Pictures at once.
PREVIEW_PIXELS = 1600 * 1200


class Preview(NamedTuple):
    """The pixels of a repainted picture, or those from the live screen, for the operator's page and for recordings."""

    id: str
    t_us: int
    size_px: Size  # Of the picture. The JPEG may be smaller.
    jpeg: Callable[[], bytes]  # Call it on a worker.

    @classmethod
    def of(cls, id: str, snapshot: Snapshot) -> Preview:
        """Return one that is compressed only if somebody asks for it."""
        jpeg = cache(lambda: encode_jpeg(fit_within(snapshot.rgb, PREVIEW_PIXELS)))
        return cls(id, snapshot.t_us, snapshot.size_px, jpeg)


@dataclass(eq=False)
class Pixels:
    """One shown picture's. A still one is never decoded for this, unless a part of it is needed."""

    digest: str
    content: Content
    shown_us: int
    decode: Callable[[], Snapshot]  # Gives the pixels with which it was shown.
    mapped: Rect | None  # The part whose saliency was asked for last. None once that is out of date.
    newest: Snapshot | None = None  # After a repaint.
    is_updated: bool = False  # It has been repainted, moved or clipped.
    has_depth: bool = False  # Then it is mapped as a whole, with its depth.

    @classmethod
    def of(cls, entry: Entry, t_us: int, mapped: Rect | None) -> Pixels:
        """Return those of a picture that is shown at `t_us`."""
        held = copy(entry)  # The library lets go of a filed picture's data once it has been repainted.
        return cls(entry.digest, entry.content, t_us, cache(partial(_decoded, held)), mapped, has_depth=entry.has_depth)

    def redated(self, t_us: int) -> Pixels:
        """Return these pixels as if they had been shown at `t_us`."""
        if self.newest is None:
            return replace(self, shown_us=t_us)
        newest = replace(self.newest, t_us=t_us)
        return replace(self, shown_us=t_us, decode=lambda: newest, newest=newest)

    def first(self) -> Snapshot:
        """Return the pixels as they were shown. Call it on a worker."""
        return replace(self.decode(), t_us=self.shown_us)

    async def snapshot(self) -> Snapshot:
        """Return the present pixels."""
        return self.newest or await asyncio.to_thread(self.first)


class ShownPixels:
    """Holds each shown picture's pixels by its id, and the previews that may be passed on."""

    def __init__(self) -> None:
        self.by_id: dict[str, Pixels] = {}
        self.screen: Snapshot | None = None  # The live screen's, whether or not it is the shown picture.
        self.screen_part: Rect | None = None  # What of that is known: all of it, or a shared tab.
        self.previews = LRUCache[str, Preview](MAX_SHOWN)


def _decoded(entry: Entry) -> Snapshot:
    return Snapshot.of(0, decode_image(entry.read().image))
