"""The screen, and where a picture lies on it."""

import math
from typing import Literal

import msgspec

from ...client.protocol.envelope import Rect

Size = tuple[int, int]  # width, height
Space = Literal["scene", "screen"]


# For a screen that nobody has measured: a desktop monitor at arm's length, which spans 46 degrees at most.
_USUAL_PX_PER_DEGREE, _WIDEST_DEG = 41.6, 46.0
_SAME_SHAPE = 0.05  # The largest log ratio of a pixel's width and height that still counts as square.


class Screen(msgspec.Struct, frozen=True):
    """A screen whose resolution, physical size and distance from the eye are all known."""

    size_px: Size
    size_mm: tuple[float, float]
    distance_mm: float

    @property
    def px_per_degree(self) -> float:
        """The screen's pixels to a degree at its centre, as the mean of both axes."""
        px_per_mm = (self.size_px[0] / self.size_mm[0] + self.size_px[1] / self.size_mm[1]) / 2
        return px_per_mm * self.distance_mm * math.tan(math.radians(1))


class ScreenFacts(msgspec.Struct, frozen=True):
    """What somebody has said about the screen. The rest is None."""

    size_px: Size | None = None
    size_mm: tuple[float, float] | None = None
    distance_mm: float | None = None

    def over(self, other: ScreenFacts) -> ScreenFacts:
        """Return these facts, with the other's where these have none and it can be the same screen."""
        size_mm = other.size_mm
        if size_mm and self.size_px and other.size_px and _shape_gap(self.size_px, size_mm) > _SAME_SHAPE:
            size_mm = size_mm if _shape_gap(other.size_px, size_mm) > _SAME_SHAPE else None
        return ScreenFacts(
            self.size_px or other.size_px, self.size_mm or size_mm, self.distance_mm or other.distance_mm
        )

    @property
    def unknown(self) -> list[str]:
        """The settings that would give the missing facts."""
        return [f"screen.{name}" for name in self.__struct_fields__ if getattr(self, name) is None]

    @property
    def px_per_degree(self) -> float | None:
        """The screen's pixels to a degree at its centre, or None unless all three facts are known."""
        if self.size_px and self.size_mm and self.distance_mm:
            return Screen(self.size_px, self.size_mm, self.distance_mm).px_per_degree
        return None

    @property
    def rough_px_per_degree(self) -> float:
        """A guess at the pixels to a degree: good enough to detect and predict fixations, and never reported."""
        return max(_USUAL_PX_PER_DEGREE, self.size_px[0] / _WIDEST_DEG if self.size_px else 0)


def has_same_shape(size_px: Size, other_px: Size) -> bool:
    """Whether one can be the other, scaled. Video coders round a side up to a multiple of 16."""
    return _shape_gap(size_px, other_px) < 0.015


def _shape_gap(size_px: Size, size_mm: tuple[float, float]) -> float:
    """Return how far from square the pixels would be."""
    return abs(math.log(size_px[0] * size_mm[1] / (size_px[1] * size_mm[0])))


def fitted(image_size_px: Size, screen_size_px: Size) -> Rect:
    """Return where an image lies when it is scaled to fit the screen and centred."""
    scale = min(screen_size_px[0] / image_size_px[0], screen_size_px[1] / image_size_px[1])
    width, height = image_size_px[0] * scale, image_size_px[1] * scale
    return (screen_size_px[0] - width) / 2, (screen_size_px[1] - height) / 2, width, height


def image_to_screen(x: float, y: float, image_size_px: Size, rect: Rect) -> tuple[float, float]:
    """Return the screen pixel that shows an image's pixel, when the image fills `rect`: x, y, width, height."""
    # (0, 0) is the centre of the first pixel in both frames, so it is the pixels' outer edges that coincide.
    return (
        rect[0] + (x + 0.5) * rect[2] / image_size_px[0] - 0.5,
        rect[1] + (y + 0.5) * rect[3] / image_size_px[1] - 0.5,
    )


def screen_to_image(x: float, y: float, image_size_px: Size, rect: Rect) -> tuple[float, float]:
    """Return the image's pixel under a screen pixel, when the image fills `rect`. It may lie beyond the image."""
    return (
        (x + 0.5 - rect[0]) * image_size_px[0] / rect[2] - 0.5,
        (y + 0.5 - rect[1]) * image_size_px[1] / rect[3] - 0.5,
    )


def is_inside(x: float, y: float, size_px: Size) -> bool:
    """Whether a point is within the outer edges of an image whose first pixel has its centre at (0, 0)."""
    return -0.5 <= x <= size_px[0] - 0.5 and -0.5 <= y <= size_px[1] - 0.5
