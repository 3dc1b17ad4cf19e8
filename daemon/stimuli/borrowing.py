"""Gives a picture without pixels, such as a web page, its saliency from the live screen's pixels."""

import asyncio
import math
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from ...client.protocol.envelope import Rect
from ...client.protocol.errors import GazedError
from ...client.protocol.messages import LIVE_DIGEST
from ...models.composing import Sheet, compose
from ...models.geometry.rects import in_image, on_screen, overlap, whole
from ...models.geometry.screen import Size
from ...models.images import Image
from ...models.pipeline.inputs import NO_PIXELS, Content
from ...models.pipeline.layer import Layer
from ...models.snapshot import Snapshot
from ...models.stitching import stitch
from ..engine import Engine
from .follower import Follower
from .library import Library
from .pixels import PREVIEW_PIXELS, Preview, ShownPixels
from .remapping import MIN_SIDE_PX
from .saliency import Computed, SaliencyWorker

if TYPE_CHECKING:
    from ...models.changes.detector import ChangeDetector

# The screen's pixels and a picture's place come by different ways, and either may be ahead during a scroll.
_LAG_US = 200_000  # By this much at most, as a rule.
_LONG_LAG_US = 1_000_000  # A page whose script is busy still scrolls, and tells of it only afterwards.


class _View(NamedTuple):
    """The part of a picture that the screen's pixels show."""

    part: Rect  # In the picture's whole pixels.
    on_screen: Rect
    content: Content


class _Drawn(NamedTuple):
    pixels: Snapshot  # Of the view.
    maps: Computed


@dataclass
class _Rest:
    """A time for which a picture has kept its view."""

    view: _View
    since_us: int
    used: Snapshot | None = None  # The screen's latest that has been looked at.
    used_us: int = -(2**62)
    held: Snapshot | None = None  # The next one. It is used once a scroll that it shows would have been told.
    detector: ChangeDetector | None = None
    drawn: list[_Drawn] = field(default_factory=list)  # Back to the latest that is older than a long lag.

    def due_us(self, screen: Snapshot, now_us: int) -> int | None:
        """Return when there is next something to do. If that is not later than now, it is to use `held`."""
        if now_us < self.since_us + _LAG_US:
            return self.since_us + _LAG_US
        self.held = self.held or (None if screen is self.used else screen)
        return max(self.held.t_us, self.used_us) + _LAG_US if self.held else None

    def differs(self, pixels: Snapshot) -> bool:
        """Whether the view's pixels are the first, or new by more than noise or a caret. Call it on a worker."""
        from ...models.changes.detector import ChangeDetector

        if self.detector is None or not self.drawn:
            self.detector = ChangeDetector(pixels)
            return True
        self.detector.see(pixels)
        return self.detector.differs

    def before_long_lag(self, now_us: int) -> _Drawn | None:
        """Return the map that was in force a long lag ago, if the picture had been at rest for as long by then."""
        old = [it for it in self.drawn if it.pixels.t_us <= now_us - _LONG_LAG_US]
        return old[-1] if old and now_us - self.since_us >= 2 * _LONG_LAG_US else None


class Borrower(Follower):
    """Has a map drawn of what is in view of each such picture, once that has come to rest and whenever it changes.

    With `is_shared`, it also pieces together a preview of the picture from what has been in view.
    """

    name = "saliency"

    def __init__(
        self,
        engine: Engine,
        pixels: ShownPixels,
        library: Library,
        saliency: SaliencyWorker,
        *,
        is_shared: bool,
        live: bool,
    ) -> None:
        super().__init__(engine, pixels)
        self._library, self._saliency = library, saliency
        self._is_shared, self._live = is_shared, live
        self._rests: dict[Layer, _Rest] = {}
        self._stitched: dict[Layer, tuple[Image, Size]] = {}  # With the picture's size at the time.

    async def _catch_up(self) -> None:
        dues_us = [await self._follow(layer) for layer in list(self._engine.layers)]
        self.due_us = min((due_us for due_us in dues_us if due_us is not None), default=None)
        self._rests = {layer: rest for layer, rest in self._rests.items() if self._is_blank(layer)}
        self._stitched = {layer: image for layer, image in self._stitched.items() if self._is_blank(layer)}

    async def _follow(self, layer: Layer) -> int | None:
        """Do what is due for one picture, and return when more is."""
        rest, view, screen = self._rests.get(layer), self._view(layer), self._pixels.screen
        now_us = self._engine.now_us()
        if rest and rest.view != view:
            del self._rests[layer]
            # The latest maps may be of a scroll that had not been told, and would stay on what has left the view.
            if (sure := rest.before_long_lag(now_us)) and sure is not rest.drawn[-1]:
                await self._lay(layer, rest.view.part, sure, now_us)
        if view is None or screen is None:
            return None
        rest = self._rests.setdefault(layer, _Rest(view, now_us))
        if (due_us := rest.due_us(screen, now_us)) is not None and due_us <= now_us and (held := rest.held):
            rest.used, rest.used_us, rest.held = held, now_us, None
            await self._draw(layer, rest, replace(held, t_us=max(held.t_us, rest.since_us)))
            return rest.due_us(self._pixels.screen or screen, now_us)
        return due_us

    async def _draw(self, layer: Layer, rest: _Rest, screen: Snapshot) -> None:
        pixels = await asyncio.to_thread(_cut, screen, rest.view.on_screen)
        if not await asyncio.to_thread(rest.differs, pixels):
            return
        try:
            maps = await self._saliency.draw(layer.showing.picture.id, pixels.rgb, rest.view.content)
        except GazedError:  # It is in `status`.
            if not self._live:
                raise
            return
        if self._view(layer) == rest.view:
            while len(rest.drawn) > 1 and rest.drawn[1].pixels.t_us <= pixels.t_us - _LONG_LAG_US:
                del rest.drawn[0]
            rest.drawn.append(_Drawn(pixels, maps))
            await self._lay(layer, rest.view.part, rest.drawn[-1], pixels.t_us)

    async def _lay(self, layer: Layer, part: Rect, drawn: _Drawn, t_us: int) -> None:
        id, size_px = layer.showing.picture.id, layer.showing.picture.size_px
        if not self._is_blank(layer) or overlap(part, whole(size_px)) != part:
            return
        saliency = msgspec.structs.replace(drawn.maps.of(id, t_us, part), digest=LIVE_DIGEST)
        self._engine.add_saliency(drawn.maps.predictor, saliency)
        if self._is_shared:
            before = self._stitched.get(layer)
            rgb = await asyncio.to_thread(stitch, before, size_px, drawn.pixels.rgb, part, PREVIEW_PIXELS)
            self._stitched[layer] = rgb, size_px
            if self._is_blank(layer):
                self._pixels.previews[id] = Preview.of(id, Snapshot(t_us, size_px, rgb, 1))

    def _is_blank(self, layer: Layer) -> bool:
        return layer in self._engine.layers and layer.showing.picture.digest == NO_PIXELS

    def _view(self, layer: Layer) -> _View | None:
        (_, size_px, rect, window), known = layer.placement, self._pixels.screen_part
        if not (known and rect and self._is_blank(layer)):
            return None
        x, y, width, height = in_image(overlap(window or rect, known), size_px, rect)
        part = overlap((round(x), round(y), round(width), round(height)), whole(size_px))
        place = on_screen(part, size_px, rect)
        if min(*part[2:], *place[2:]) < MIN_SIDE_PX:
            return None
        content = self._library.blank_content(layer.showing.picture.id)
        # Rounded, or a page that grows would seem to move.
        return _View(part, (round(place[0]), round(place[1]), round(place[2]), round(place[3])), content)


def _cut(screen: Snapshot, rect: Rect) -> Snapshot:
    size_px = math.ceil(rect[2]), math.ceil(rect[3])
    return compose(screen.t_us, size_px, [Sheet(screen, (-rect[0], -rect[1], *screen.size_px), whole(size_px))])
