"""The present pixels of the shown pictures."""

import asyncio
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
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
    """The pixels of a repainted picture or the live screen, for the operator's page and for recordings."""

    id: str
    t_us: int
    size_px: Size  # Of the picture. The JPEG may be smaller.
    jpeg: Callable[[], bytes]  # Call it on a worker.

    @classmethod
    def of(cls, id: str, snapshot: Snapshot) -> "Preview":
        """Return one that is compressed only if somebody asks for it."""
        jpeg = cache(lambda: encode_jpeg(fit_within(snapshot.rgb, PREVIEW_PIXELS)))
        return cls(id, snapshot.t_us, snapshot.size_px, jpeg)


@dataclass(eq=False)
class Pixels:
    """One shown picture's. A still one is never decoded for this, unless a part of it is needed."""

    digest: str
    content: Content
    first: Callable[[], Snapshot]  # As it was shown. Call it on a worker.
    mapped: Rect | None  # The part whose saliency was asked for last. None once that is out of date.
    newest: Snapshot | None = None  # After a repaint.
    is_updated: bool = False  # It has been repainted, moved or clipped.

    @classmethod
    def of(cls, entry: Entry, t_us: int, mapped: Rect | None) -> "Pixels":
        """Return those of a picture that is shown at `t_us`."""
        held = copy(entry)  # The library lets go of a filed picture's data once it has been repainted.
        return cls(entry.digest, entry.content, cache(partial(_decoded, held, t_us)), mapped)

    async def snapshot(self) -> Snapshot:
        """Return the present pixels."""
        return self.newest or await asyncio.to_thread(self.first)


class ShownPixels:
    """Holds each shown picture's pixels by its id, and the previews that may be passed on."""

    def __init__(self) -> None:
        self.by_id: dict[str, Pixels] = {}
        self.screen: Snapshot | None = None  # The live screen's, whether or not it is the shown picture.
        self.previews = LRUCache[str, Preview](MAX_SHOWN)


def _decoded(entry: Entry, t_us: int) -> Snapshot:
    return Snapshot.of(t_us, decode_image(entry.read().image))
