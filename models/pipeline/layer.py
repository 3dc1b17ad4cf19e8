"""A picture while it is on a surface, and the place of gaze on it."""

import math
from collections import deque
from typing import ClassVar, NamedTuple

from ...client.protocol.attention import Stats
from ...client.protocol.envelope import Message, Point, Rect
from ...client.protocol.messages import LIVE_DIGEST, Position, Stimulus
from ..attention.showing import Showing
from ..geometry.rects import area, holds, overlap, whole
from ..geometry.screen import Size, fitted, image_to_screen, is_inside, screen_to_image
from .inputs import NO_PIXELS, Show

_ANY_SCREEN = (10**9, 10**9)  # One of unknown size still has a top and a left edge.
_TALL_PX, _TALL = 1600, 1.2  # A picture this high, and this much higher than wide, is not taken to fit any screen.
_SURE_HEIGHT_PX, _SURE_HEIGHT = 720, 9 / 16  # Any screen shows this much of it, and this much of its width.
_LEAST_WHOLE = 0.75
_KEPT_PLACEMENTS = 64  # Half a second of scrolling at 120 Hz, for samples that arrive late.


class Placement(NamedTuple):
    """Where a picture of `size_px` lies from `t_us` on. The rects are in screen pixels."""

    t_us: int
    size_px: Size
    rect: Rect | None = None  # If that is known.
    window: Rect | None = None  # The part of `rect` that is not cut off, unless that is all of it.

    @classmethod
    def of(cls, t_us: int, size_px: Size, show: Show | None, screen_px: Size | None) -> Placement:
        """Return the place that a `show` gives a picture on this screen."""
        rect = show and (show.rect or (screen_px and fitted(size_px, screen_px)))
        if not show or not rect:
            return cls(t_us, size_px)
        window = overlap(rect, whole(screen_px or _ANY_SCREEN)) if show.bounded else rect
        if lacks_bottom(show, screen_px):
            right = rect[0] + rect[2]
            window = overlap(window, (0, 0, right, max(_SURE_HEIGHT_PX, _SURE_HEIGHT * right)))
        window = overlap(window, show.clip) if show.clip else window
        return cls(t_us, size_px, rect, None if math.dist(window, rect) < 1e-6 else window)

    @property
    def is_partial(self) -> bool:
        """Whether so much is cut off, as from a tall page, that the picture cannot be treated as a whole."""
        return bool(self.rect and self.window and area(self.window) < _LEAST_WHOLE * area(self.rect))

    @property
    def magnification(self) -> float:
        """Screen pixels to one of the picture's."""
        return math.sqrt(self.rect[2] * self.rect[3] / math.prod(self.size_px)) if self.rect else 1.0

    @property
    def corner(self) -> Point:
        """The screen's first pixel, in the picture's."""
        return screen_to_image(0, 0, self.size_px, self.rect) if self.rect else (0, 0)


def lacks_bottom(show: Show | None, screen_px: Size | None) -> bool:
    """Whether a tall picture runs off a screen whose height nobody has told. Only its top counts as visible then."""
    if not show or not show.bounded or not show.rect or show.clip or screen_px:
        return False
    return show.rect[3] > max(_TALL_PX, _TALL * (show.rect[0] + show.rect[2]))


class Layer:
    """One showing, and where its picture lies. `show` is what a client or a file has said of that, if anything."""

    def __init__(self, showing: Showing) -> None:
        self.showing = showing
        self.show: Show | None = None
        self.is_shown = True
        self.placement = Placement(showing.start_us, showing.picture.size_px)
        self._earlier: deque[Placement] = deque(maxlen=_KEPT_PLACEMENTS)  # Newest first.

    @property
    def is_live(self) -> bool:
        """Whether the picture is the live screen."""
        return self.showing.picture.digest == LIVE_DIGEST

    @property
    def is_of_screen(self) -> bool:
        """Whether any pixels that gazed has of the picture are the live screen's, and so private."""
        return self.showing.picture.digest in (LIVE_DIGEST, NO_PIXELS)

    def move(self, placement: Placement) -> None:
        """Give the picture another place. Samples from before its time still get the earlier one."""
        if placement[1:] != self.placement[1:]:
            if self.placement.rect:
                self._earlier.appendleft(self.placement)
            self.placement = placement._replace(t_us=max(placement.t_us, self.placement.t_us))

    def hit_screen(self, t_us: int, x: float, y: float) -> Hit | None:
        """Return where a point of the screen lies on the picture, if the picture's place is known."""
        placement = self.placement
        if t_us < placement.t_us and self._earlier:
            placement = next((it for it in self._earlier if it.t_us <= t_us), self._earlier[-1])
        _, size_px, rect, window = placement
        if rect is None:
            return None
        return self, screen_to_image(x, y, size_px, rect), placement, window is not None and not holds(window, x, y)

    def hit_image(self, x: float, y: float) -> Hit:
        """Return the hit for a point in the picture's own pixels."""
        _, size_px, rect, window = placement = self.placement
        return (
            self,
            (x, y),
            placement,
            bool(rect and window and not holds(window, *image_to_screen(x, y, size_px, rect))),
        )

    def stimulus(self, t_us: int) -> Stimulus:
        """Return the message that says what is displayed."""
        picture = self.showing.picture
        return Stimulus(
            t_us=t_us,
            stimulus=picture.id,
            showing=self.showing.number,
            announced=self.show is not None,
            digest=picture.digest or None,
            size_px=picture.size_px,
            rect=self.placement.rect,
            regions=picture.regions,
            clip=self.show.clip if self.show else None,
        )


# A point in the picture's pixels, which may lie beyond its edge; where the picture lay; and whether that part of it
# was cut off. A plain tuple, since one is made for every sample.
Hit = tuple[Layer, Point, Placement, bool]


def is_on(hit: Hit) -> bool:
    """Whether the point is on a visible part of the picture."""
    return not hit[3] and is_inside(*hit[1], hit[2].size_px)


def place(position: Position, hit: Hit) -> None:
    """Fill in where a hit lies. A part of the picture that is cut off cannot be looked at, so it gives no position."""
    layer, point, (_, size_px, rect, _), is_cut_off = hit
    if not is_inside(*point, size_px):
        position.beside_x, position.beside_y = point
    elif not is_cut_off:
        position.stimulus = layer.showing.picture.id
        position.image_x, position.image_y = point
    if rect and position.screen_x is None:
        position.screen_x, position.screen_y = image_to_screen(*point, size_px, rect)


class FinishedShowing(Message, kw_only=True):
    """Follows a showing's final statistics, for exports and reports. It is not published, and changes no more."""

    topic: ClassVar[str] = "finished showing"
    showing: Showing
    stimulus: Stimulus
    stats: Stats
