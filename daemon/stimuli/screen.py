"""Takes the live screen's snapshots, whether they come from a display, a file or a client."""

import asyncio
import math
from collections.abc import Callable, Iterator

from ...client.protocol.envelope import Rect
from ...client.protocol.messages import LIVE_DIGEST, Problem
from ...drivers.part import Part
from ...models.composing import Sheet, compose
from ...models.geometry.rects import overlap, whole
from ...models.geometry.screen import Size, has_same_shape
from ...models.pipeline.inputs import SCREEN, LiveScreen
from ...models.pipeline.layer import lacks_bottom
from ...models.snapshot import Snapshot
from ..config.settings import Config
from ..engine import Engine
from .pixels import Pixels, Preview, ShownPixels
from .registration import RegistrationWorker
from .remapping import MIN_SIDE_PX


class ScreenFeed(Part):
    """Makes the screen the picture whenever no other is shown, and has it found in a head-mounted tracker's frames.

    `on_change` is called after each snapshot. The pixels reach a preview only with `screen.share`.
    """

    name = "screen"

    def __init__(
        self,
        config: Config,
        engine: Engine,
        pixels: ShownPixels,
        registration: RegistrationWorker | None,
        on_change: Callable[[], None],
    ) -> None:
        super().__init__()
        self._config, self._engine, self._pixels, self._registration = config, engine, pixels, registration
        self._on_change = on_change
        self._latest: Snapshot | None = None  # As it came,
        self._rect: Rect | None = None  # and the part of the screen that it is of, unless that is all.
        self._misfit: tuple[Size, Size] | None = None  # Its size and the screen's, while their shapes differ.

    def problems(self) -> Iterator[Problem]:
        """Yield what is wrong with the size of the screen that gaze refers to."""
        if self._misfit:
            message = "its pixels are {} x {}, but the screen is {} x {}, so they are not used"
            yield Problem(self.name, message.format(*self._misfit[0], *self._misfit[1]), "Correct screen.size_px.")
        if any(lacks_bottom(layer.show, self._engine.setup.screen.size_px) for layer in self._engine.layers):
            message = "its size is unknown, so gaze is placed only on the top of a tall picture"
            yield Problem(self.name, message, "Set screen.size_px, or give the picture a `clip`.")

    def take(self, snapshot: Snapshot | None, *, settles: bool = True) -> None:
        """Take the next snapshot, or None when they have ended. If it `settles` the screen's size, it may set that."""
        engine, geometry = self._engine, self._engine.geometry
        self._latest, self._rect, self._misfit = snapshot, None, None
        if snapshot:
            if settles and geometry.take_screen_pixels(snapshot.size_px):
                engine.set_up()
            size_px = engine.setup.screen.size_px or snapshot.size_px
            self._misfit = None if has_same_shape(snapshot.size_px, size_px) else (snapshot.size_px, size_px)
            snapshot = None if self._misfit else snapshot.resized(size_px)
        self._use(snapshot, None)

    async def take_part(self, snapshot: Snapshot, rect: Rect) -> None:
        """Take the next snapshot, which is only of this part of the screen, and so says nothing of its size."""
        screen_px = self._engine.setup.screen.size_px
        placed = await asyncio.to_thread(_placed, snapshot, rect, screen_px)
        self._latest, self._rect, self._misfit = snapshot, rect, None
        if screen_px == self._engine.setup.screen.size_px:
            self._use(*placed)
        else:
            self.refit()

    def _use(self, snapshot: Snapshot | None, part: Rect | None) -> None:
        engine, now_us = self._engine, self._engine.now_us()
        self._pixels.screen = snapshot
        self._pixels.screen_part = (part or whole(snapshot.size_px)) if snapshot else None
        if engine.live_size_px != (live_px := snapshot.size_px if snapshot else None):
            self._pixels.by_id.pop(SCREEN, None)
            self._pixels.previews.pop(SCREEN, None)
            t_us = min(snapshot.t_us, now_us) if snapshot else now_us
            engine.feed(LiveScreen(t_us, now_us, live_px))
        if snapshot:
            if self._registration:
                self._registration.follow(snapshot, part)
            if self._config.screen.share:
                self._pixels.previews[SCREEN] = Preview.of(SCREEN, snapshot)
        self._on_change()

    def refit(self) -> None:
        """The screen's size has changed, so take the latest snapshot again."""
        if self._latest and self._rect:
            self._use(*_placed(self._latest, self._rect, self._engine.setup.screen.size_px))
        elif self._latest:
            self.take(self._latest)

    def offer_pixels(self) -> None:
        """Keep the picture `screen` supplied with pixels while it is shown."""
        layer, snapshot, shown = self._engine.layer(SCREEN), self._pixels.screen, self._pixels.by_id
        if layer and layer.is_live and snapshot:
            if SCREEN not in shown:
                content = self._config.saliency.content or "page"
                shown[SCREEN] = Pixels(LIVE_DIGEST, content, snapshot.t_us, lambda: snapshot, None)
            shown[SCREEN].newest = snapshot


def _placed(snapshot: Snapshot, rect: Rect, screen_px: Size | None) -> tuple[Snapshot | None, Rect | None]:
    """Return a screen with this snapshot in `rect`, if any of that is on it, and the part that is, unless it is all."""
    size_px = screen_px or (math.ceil(rect[0] + rect[2]), math.ceil(rect[1] + rect[3]))
    if min((part := overlap(rect, whole(size_px)))[2:]) < MIN_SIDE_PX:
        return None, None
    screen = compose(snapshot.t_us, size_px, [Sheet(snapshot, rect, part)])
    return screen, None if part == (screen_px and whole(screen_px)) else part
