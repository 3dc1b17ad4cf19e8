"""Small measures of pixels, each a few OpenCV calls."""

import cv2
import numpy as np

from ..images import Image
from .boxes import Box

CELL = 4  # Snapshot pixels across and down a cell. Codec noise and aliasing mostly cancel in a cell's mean.
EDGE = 24  # Grey levels between neighbours that make an edge.


def grey(rgb: Image) -> Image:
    """The brightness of `rgb`."""
    return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8)


def above(values: cv2.typing.MatLike, level: float) -> Image:
    """255 where a value is above `level`, and else 0, channel by channel."""
    return np.asarray(cv2.threshold(values, level, 255, cv2.THRESH_BINARY)[1], np.uint8)


def unlike(one: Image, other: Image, level: float) -> Image:
    """A mask of the pixels that differ by more than `level` in any channel."""
    mask = above(cv2.absdiff(one, other), level)
    return mask if mask.ndim == 2 else above(grey(mask), 0)


def cells(pixels: Image) -> Image:
    """The mean of each cell. Those at the right and bottom are filled up with the last pixels."""
    height, width = pixels.shape[:2]
    filled: cv2.typing.MatLike = pixels
    if height % CELL or width % CELL:
        filled = cv2.copyMakeBorder(pixels, 0, -height % CELL, 0, -width % CELL, cv2.BORDER_REPLICATE)
    for _ in range(2):  # Halving has a fast path, and quartering has none.
        filled = cv2.resize(filled, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return np.asarray(filled, np.uint8)


def distance(one: Image, other: Image) -> float:
    """The mean difference of two images of one size, in levels."""
    return cv2.norm(one, other, cv2.NORM_L1) / one.size


def edges(brightness: Image) -> Image:
    """A mask of the pixels that differ clearly from the one above."""
    mask = np.zeros_like(brightness)
    if len(mask) > 1:
        mask[1:] = unlike(brightness[1:], brightness[:-1], EDGE)
    return mask


def sample(rgb: Image, box: Box) -> Image:
    """Some 10,000 evenly spread pixels of `box` at most, as an image."""
    part = box.cut(rgb)
    size = (min(part.shape[1], 100), min(part.shape[0], 100))
    return np.asarray(cv2.resize(part, size, interpolation=cv2.INTER_NEAREST), np.uint8)


def is_drawn(rgb: Image, box: Box) -> bool:
    """Whether `box` and its surroundings are mostly two flat shades, as interfaces are and photographs are not."""
    counts = np.bincount(grey(sample(rgb, box.pad(12))).ravel(), minlength=256)
    shades = np.convolve(counts, np.ones(3), "same")
    first = int(shades.argmax())
    most = shades[first]
    shades[max(first - 6, 0) : first + 7] = 0
    return bool(most + shades.max() > 0.55 * counts.sum())


def stands_out(rgb: Image, box: Box) -> bool:
    """Whether the main colour of `box` is hardly found around it."""
    outer = box.pad(4).clip(Box.whole(rgb))
    if outer == box:
        return True
    colour = np.median(sample(rgb, box).reshape(-1, 3), axis=0)
    same = np.asarray(cv2.inRange(outer.cut(rgb), colour - 10, colour + 10), np.uint8)
    return cv2.countNonZero(same) - cv2.countNonZero(box.within(outer).cut(same)) < 0.4 * (outer.area - box.area)


def is_blank(rgb: Image, box: Box) -> bool:
    """Whether `box` and its rim are of one colour."""
    return box != Box.whole(rgb) and float(cv2.meanStdDev(box.pad(2).cut(rgb))[1].max()) < 2.5
