"""Pieces a picture together from the parts of it that have been on the screen."""

import math

import cv2
import numpy as np

from ..client.protocol.envelope import Rect
from .composing import UNKNOWN_GREY
from .geometry.rects import whole
from .geometry.screen import Size
from .images import Image

_MAX_SIDE_PX = 32_000  # Within what JPEG and browsers take.


def stitch(before: tuple[Image, Size] | None, size_px: Size, rgb: Image, part: Rect, max_pixels: int) -> Image:
    """Return a picture of `size_px`, shrunk to `max_pixels` at most, that has `rgb` in `part`.

    Elsewhere it has what this function returned `before`, for a picture of the size given with that, or else grey.
    """
    shrink = max(math.sqrt(math.prod(size_px) / max_pixels), max(size_px) / _MAX_SIDE_PX, 1)
    scale = 2 ** -math.ceil(math.log2(shrink))  # In steps, so that a picture that grows is not blurred each time.
    canvas = np.full((_scaled(size_px[1], scale), _scaled(size_px[0], scale), 3), UNKNOWN_GREY, np.uint8)
    if before:
        _paste(canvas, before[0], whole(before[1]), scale)
    _paste(canvas, rgb, part, scale)
    return canvas


def _paste(canvas: Image, rgb: Image, rect: Rect, scale: float) -> None:
    left, top = round(rect[0] * scale), round(rect[1] * scale)
    width, height = _scaled(rect[2], scale), _scaled(rect[3], scale)
    target = canvas[top : top + height, left : left + width]
    target[:] = cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA)[: target.shape[0], : target.shape[1]]


def _scaled(length_px: float, scale: float) -> int:
    return max(round(length_px * scale), 1)
