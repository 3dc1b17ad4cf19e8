"""How a tracker's pixels relate to degrees, to the screen and to the scene camera."""

import math
from typing import Literal

import msgspec

from ..client.envelope import Rect

Size = tuple[int, int]  # width, height
Space = Literal["scene", "screen"]


class Screen(msgspec.Struct, frozen=True):
    size_px: Size
    size_mm: tuple[float, float]
    distance_mm: float

    @property
    def px_per_degree(self) -> float:
        """At the centre, as the mean of both axes."""
        px_per_mm = (self.size_px[0] / self.size_mm[0] + self.size_px[1] / self.size_mm[1]) / 2
        return px_per_mm * self.distance_mm * math.tan(math.radians(1))

    def fit(self, image_size_px: Size) -> Rect:
        """Return where an image lies when it is scaled to fit and centred."""
        scale = min(self.size_px[0] / image_size_px[0], self.size_px[1] / image_size_px[1])
        width, height = image_size_px[0] * scale, image_size_px[1] * scale
        return (self.size_px[0] - width) / 2, (self.size_px[1] - height) / 2, width, height


def image_to_screen(x: float, y: float, image_size_px: Size, rect: Rect) -> tuple[float, float]:
    # (0, 0) is the centre of the first pixel in both frames, so it is the pixels' outer edges that coincide.
    return (
        rect[0] + (x + 0.5) * rect[2] / image_size_px[0] - 0.5,
        rect[1] + (y + 0.5) * rect[3] / image_size_px[1] - 0.5,
    )


def screen_to_image(x: float, y: float, image_size_px: Size, rect: Rect) -> tuple[float, float]:
    return (
        (x + 0.5 - rect[0]) * image_size_px[0] / rect[2] - 0.5,
        (y + 0.5 - rect[1]) * image_size_px[1] / rect[3] - 0.5,
    )


def is_inside(x: float, y: float, size_px: Size) -> bool:
    return -0.5 <= x <= size_px[0] - 0.5 and -0.5 <= y <= size_px[1] - 0.5
