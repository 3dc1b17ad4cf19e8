"""The pixels of a screen or a repainted picture at one moment, at the size at which gazed works on them."""

from dataclasses import dataclass

import cv2
import numpy as np

from .cells import halve, size_of
from .geometry.screen import Size
from .images import Image

# Larger pixels are halved: 1920 x 1080 becomes 960 x 540, in which a changed digit still shows.
_MAX_WIDTH_PX, _MAX_PIXELS = 1100, 1_000_000


@dataclass(frozen=True, slots=True, eq=False)
class Snapshot:
    """What was displayed from `t_us` until the next snapshot. Nobody changes `rgb`, so threads may share it."""

    t_us: int
    size_px: Size  # Of the original, whose pixels all rects and positions refer to.
    rgb: Image
    scale: int  # Original pixels to one of `rgb`, across and down. An odd last row or column is dropped.

    @classmethod
    def of(cls, t_us: int, pixels: Image, to_rgb: int | None = None) -> "Snapshot":
        """Shrink RGB pixels, or others that the OpenCV conversion `to_rgb` turns into RGB."""
        small, scale = pixels, 1
        while small.shape[1] > _MAX_WIDTH_PX and small.shape[0] * small.shape[1] > _MAX_PIXELS:
            small, scale = halve(small[: small.shape[0] & ~1, : small.shape[1] & ~1]), scale * 2
        rgb = small if to_rgb is None else np.asarray(cv2.cvtColor(small, to_rgb), np.uint8)
        return cls(t_us, size_of(pixels), rgb, scale)
