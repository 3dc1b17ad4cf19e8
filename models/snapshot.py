"""The pixels of a screen or a repainted picture at one moment, at the size at which gazed works on them."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..client.protocol.envelope import Rect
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
    def of(cls, t_us: int, pixels: Image, to_rgb: int | None = None) -> Snapshot:
        """Shrink RGB pixels, or others that the OpenCV conversion `to_rgb` turns into RGB."""
        small, scale = pixels, scale_for(size_of(pixels))
        for _ in range(scale.bit_length() - 1):
            small = halve(small[: small.shape[0] & ~1, : small.shape[1] & ~1])
        rgb = small if to_rgb is None else np.asarray(cv2.cvtColor(small, to_rgb), np.uint8)
        return cls(t_us, size_of(pixels), rgb, scale)

    def resized(self, size_px: Size) -> Snapshot:
        """Return the snapshot that an original of another size would have given."""
        if size_px == self.size_px:
            return self
        scale = scale_for(size_px)
        rgb = cv2.resize(self.rgb, (size_px[0] // scale, size_px[1] // scale), interpolation=cv2.INTER_AREA)
        return Snapshot(self.t_us, size_px, np.asarray(rgb, np.uint8), scale)

    def part(self, rect: Rect) -> Image:
        """Return the pixels of a part of it, which is at least one."""
        left, top = min(int(rect[0] / self.scale), self.rgb.shape[1] - 1), int(rect[1] / self.scale)
        top = min(top, self.rgb.shape[0] - 1)
        return self.rgb[top : top + math.ceil(rect[3] / self.scale), left : left + math.ceil(rect[2] / self.scale)]


def scale_for(size_px: Size) -> int:
    """Return the `scale` of a snapshot of this size."""
    (width, height), scale = size_px, 1
    while width > _MAX_WIDTH_PX and width * height > _MAX_PIXELS:
        width, height, scale = width // 2, height // 2, scale * 2
    return scale
