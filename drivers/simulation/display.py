"""What the simulated screen shows at each moment: a slide show, until a client takes over."""

import bisect
import functools
import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from ...client.protocol.envelope import Rect
from ...models.geometry.rects import area, in_image, overlap, whole
from ...models.geometry.screen import Screen, Size, fitted
from ...models.images import Image
from .scenes import Scene

GREY = 128
_INTEREST_CELLS = 40
_NOTICE_US = 700_000  # While the screen keeps changing, the viewer takes it in anew this often.


class History[T]:
    """The last few values of a setting. One thread may write while others read."""

    def __init__(self) -> None:
        self._changes: tuple[tuple[int, T], ...] = ()

    def set(self, t_us: int, value: T) -> None:
        """Put a value in force from `t_us`, in place of any that were set for then or later."""
        self._changes = (*[change for change in self._changes if change[0] < t_us][-31:], (t_us, value))

    def at(self, t_us: int) -> tuple[int, T] | None:
        """Return the value in force and when it was set."""
        for change in reversed(self._changes):
            if change[0] <= t_us:
                return change
        return None


@dataclass(frozen=True, eq=False)
class Slide:
    """A picture, and the rectangle of the screen that it fills. It is cut off beyond `clip`, and lies over `under`."""

    id: str
    rgb: Image
    rect: Rect
    clip: Rect | None = None
    under: Slide | None = None

    @property
    def size_px(self) -> Size:
        """The picture's own width and height."""
        return self.rgb.shape[1], self.rgb.shape[0]

    def paint(self, screen_size_px: Size, shrink: int) -> Image:
        """Return the whole screen, `shrink` times smaller."""
        size = screen_size_px[0] // shrink, screen_size_px[1] // shrink
        canvas = self.under.paint(screen_size_px, shrink) if self.under else np.full((*size[::-1], 3), GREY, np.uint8)
        if area(window := self._window(screen_size_px)):
            rgb, rect = self._part(window)
            x, y, width, height = (side / shrink for side in rect)
            small = min(rgb.shape[1], max(1, round(width * 1.5))), min(rgb.shape[0], max(1, round(height * 1.5)))
            sx, sy = width / small[0], height / small[1]
            place = np.array([[sx, 0, x + (sx - 1) / 2], [0, sy, y + (sy - 1) / 2]])
            shrunk = cv2.resize(rgb, small, interpolation=cv2.INTER_AREA)
            if not self.under and not self.clip:
                return np.asarray(cv2.warpAffine(shrunk, place, size, borderValue=(GREY,) * 3), np.uint8)
            painted = cv2.warpAffine(shrunk, place, size, borderMode=cv2.BORDER_REPLICATE)
            x, y, width, height = (side / shrink for side in window)
            shown = np.s_[round(y) : round(y + height), round(x) : round(x + width)]
            canvas[shown] = painted[shown]
        return canvas

    def interesting_point(self, screen_size_px: Size, pick: float, dx: float, dy: float) -> tuple[float, float]:
        """Turn three uniform numbers into a screen point, more often one of high contrast in what is visible."""
        (x, y, width, height), shares = _interest(self, screen_size_px)
        row, column = divmod(bisect.bisect_left(shares, pick), _INTEREST_CELLS)
        return x + (column + dx) / _INTEREST_CELLS * width - 0.5, y + (row + dy) / _INTEREST_CELLS * height - 0.5

    def _window(self, screen_size_px: Size) -> Rect:
        """Return the part of the screen in which the picture is visible."""
        return overlap(overlap(self.rect, self.clip or self.rect), whole(screen_size_px))

    def _part(self, window: Rect) -> tuple[Image, Rect]:
        """Return the whole pixels that reach into a window, and their rect on the screen."""
        x, y, width, height = in_image(window, self.size_px, self.rect)
        left, top = int(x), int(y)
        rgb = self.rgb[top : math.ceil(y + height), left : math.ceil(x + width)]
        across, down = self.rect[2] / self.size_px[0], self.rect[3] / self.size_px[1]
        return rgb, (
            self.rect[0] + left * across,
            self.rect[1] + top * down,
            rgb.shape[1] * across,
            rgb.shape[0] * down,
        )


@functools.lru_cache(2)
def _interest(slide: Slide, screen_size_px: Size) -> tuple[Rect, NDArray[np.float64]]:
    """Return the part of the screen that is worth a look, and the cumulative share of fixations over its cells."""
    if slide.under or not area(window := slide._window(screen_size_px)):
        rgb, window = slide.paint(screen_size_px, 4), whole(screen_size_px)
    else:
        rgb, _ = slide._part(window)
    sampled = cv2.resize(rgb, (_INTEREST_CELLS * 4,) * 2, interpolation=cv2.INTER_NEAREST)
    cells = cv2.resize(sampled, (_INTEREST_CELLS,) * 2, interpolation=cv2.INTER_AREA).astype(np.float32)
    contrast = np.square(cells - cv2.blur(cells, (9, 9))).sum(axis=2) + 1
    central = np.hanning(_INTEREST_CELLS)
    total = np.cumsum(contrast * np.outer(central, central))
    return window, np.asarray(total / total[-1], np.float64)


class Animation(Protocol):
    """A slide that moves. Its times count from its own start."""

    duration_us: int

    def at(self, t_us: int) -> Slide:
        """Return what it displays."""

    def noticed(self, t_us: int) -> tuple[int, Slide]:
        """Return since when the viewer has attended to one part of it, and that part."""


class SlideShow:
    """Shows the pictures in turn, for ever, with grey between them. An animation comes after the first."""

    def __init__(
        self, pictures: Mapping[str, Image], screen: Screen, scene: Scene, animation: Animation | None = None
    ) -> None:
        self._slides: list[Slide | Animation] = [
            Slide(id, rgb, fitted((rgb.shape[1], rgb.shape[0]), screen.size_px)) for id, rgb in pictures.items()
        ]
        self._slides[1:1] = [animation] if animation else []
        turns_us = ((scene.slide_us if isinstance(it, Slide) else it.duration_us) + scene.gap_us for it in self._slides)
        self._starts_us = [0, *itertools.accumulate(turns_us)]
        self._gap_us = scene.gap_us
        # A tuple while a client has taken over.
        self._client, self._noticed = History[tuple[Slide | None] | None](), History[tuple[Slide | None] | None]()
        self._notice_us = 0

    def take_over(self, t_us: int, slide: Slide | None) -> None:
        """Show a client's slide from `t_us`, or grey for None, in place of the pictures."""
        before = self.at(t_us)
        self._client.set(t_us, (slide,))
        if not (slide and before and slide.id == before.id):
            self._notice_us = t_us
        elif self._notice_us <= t_us:  # A new look at each repaint would leave no fixations.
            self._notice_us = max(self._notice_us + _NOTICE_US, t_us)
        self._noticed.set(self._notice_us, (slide,))

    def hand_back(self, t_us: int) -> None:
        """Go back to showing the pictures in turn from `t_us`."""
        self._client.set(t_us, None)
        self._noticed.set(t_us, None)

    def at(self, t_us: int) -> Slide | None:
        """Return what is on the screen, or None for grey."""
        if taken := (self._client.at(t_us) or (0, None))[1]:
            return taken[0]
        start_us, slide = self._turn(t_us)
        return slide if slide is None or isinstance(slide, Slide) else slide.at(t_us - start_us)

    def noticed(self, t_us: int) -> tuple[int, Slide | None]:
        """Return when the viewer last took in the screen, and what there was to look at."""
        changed_us, taken = self._noticed.at(t_us) or (0, None)
        if taken:
            return changed_us, taken[0]
        start_us, slide = self._turn(t_us)
        if slide is not None and not isinstance(slide, Slide):
            since_us, slide = slide.noticed(t_us - start_us)
            start_us += since_us
        return max(start_us, changed_us), slide

    def _turn(self, t_us: int) -> tuple[int, Slide | Animation | None]:
        """Return the slide whose turn it is, or None for grey, and when that began."""
        if not self._slides:
            return 0, None
        within_us = max(t_us, 0) % self._starts_us[-1]
        index, round_us = bisect.bisect_right(self._starts_us, within_us) - 1, max(t_us, 0) - within_us
        if within_us < (end_us := self._starts_us[index + 1] - self._gap_us):
            return round_us + self._starts_us[index], self._slides[index]
        return round_us + end_us, None
