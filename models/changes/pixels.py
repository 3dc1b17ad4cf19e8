"""Small measures of pixels, each a few OpenCV calls."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ..cells import halve
from ..images import Image
from .boxes import Box, union

CELL = 4  # Snapshot pixels across and down a cell. Codec noise and aliasing mostly cancel in a cell's mean.
EDGE = 24  # Grey levels between neighbours that make an edge.


def grey(rgb: Image) -> Image:
    """The brightness of `rgb`."""
    return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8)


def above(values: cv2.typing.MatLike, level: float) -> Image:
    """255 where a value is above `level`, and else 0, channel by channel. It overwrites `values`."""
    return np.asarray(cv2.threshold(values, level, 255, cv2.THRESH_BINARY, values)[1], np.uint8)


def unlike(one: Image, other: Image, level: float) -> Image:
    """A mask of the pixels that differ by more than `level` in any channel."""
    mask = above(cv2.absdiff(one, other), level)
    return mask if mask.ndim == 2 else above(grey(mask), 0)


def _halved(pixels: Image) -> Image:
    """Half the size, after filling up the cells at the right and bottom with the last pixels."""
    height, width = pixels.shape[:2]
    if height % CELL or width % CELL:
        filled = cv2.copyMakeBorder(pixels, 0, -height % CELL, 0, -width % CELL, cv2.BORDER_REPLICATE)
        return halve(np.asarray(filled, np.uint8))
    return halve(pixels)


def cells(pixels: Image) -> Image:
    """The mean of each cell."""
    return halve(_halved(pixels))


def soft_cells(pixels: Image) -> Image:
    """Means of overlapping cells, in which it hardly matters along which rows the pixels were halved."""
    return np.asarray(cv2.pyrDown(_halved(pixels)), np.uint8)


def cells_with(mask: Image) -> Image:
    """A mask of the cells in which any pixel of `mask` is set."""
    return above(cells(mask), 0)


def in_cells(box: Box) -> Box:
    """The cells that `box` touches."""
    return Box(box.left // CELL, box.top // CELL, -(-box.right // CELL), -(-box.bottom // CELL))


def distance(one: Image, other: Image) -> float:
    """The mean difference of two images of one size, in levels."""
    return cv2.norm(one, other, cv2.NORM_L1) / one.size


def edges(brightness: Image, level: int = EDGE) -> Image:
    """A mask of the pixels that differ from the one above by more than `level`."""
    mask = np.zeros_like(brightness)
    if len(mask) > 1:
        mask[1:] = unlike(brightness[1:], brightness[:-1], level)
    return mask


def sample(rgb: Image, box: Box) -> Image:
    """Some 10,000 evenly spread pixels of `box` at most, as an image."""
    part = box.cut(rgb)
    size = (min(part.shape[1], 100), min(part.shape[0], 100))
    return np.asarray(cv2.resize(part, size, interpolation=cv2.INTER_NEAREST), np.uint8)


def is_drawn(rgb: Image, box: Box, share: float = 0.55) -> bool:
    """Whether `box` and its surroundings are mostly two flat shades, as interfaces are and photographs are not."""
    counts = np.bincount(grey(sample(rgb, box.pad(12))).ravel(), minlength=256)
    shades = np.convolve(counts, np.ones(3), "same")
    first = int(shades.argmax())
    most = shades[first]
    shades[max(first - 6, 0) : first + 7] = 0
    return bool(most + shades.max() > share * counts.sum())


def has_lost_its_fill(before: Image, after: Image, box: Box) -> bool:
    """Whether `box` had a colour of its own, and now has none of that, but the colours around it."""
    outer = box.pad(4).clip(Box.whole(after))

    def shares(rgb: Image, of: Image) -> tuple[float, float]:
        """How much within `box`, and how much around it, has the main colour that it has in `of`."""
        colour = _main_colour(of, box)
        same = np.asarray(cv2.inRange(outer.cut(rgb), colour - 10, colour + 10), np.uint8)
        inside = cv2.countNonZero(box.within(outer).cut(same))
        return inside / box.area, (cv2.countNonZero(same) - inside) / max(outer.area - box.area, 1)

    inside, around = shares(before, before)
    if inside < 0.5 or around > 0.4 or shares(after, before)[0] > 0.15:
        return False
    inside, around = shares(after, after)
    return around > 0.4 or (inside < 0.3 and outer != box)


def panel_around(rgb: Image, box: Box) -> Box:
    """The flat panel on which the text in `box` stands, or `box` itself if that has no end nearby."""
    near = box.pad(120).clip(Box.whole(rgb))
    colour = _main_colour(rgb, box)
    same = cv2.inRange(near.cut(rgb), colour - 12, colour + 12)
    for x, y, width, height in map(
        cv2.boundingRect, cv2.findContours(same, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    ):
        panel = Box(x, y, x + width, y + height).shift(near.left, near.top)
        if box.share_in(panel) > 0.7 and panel.area < 0.5 * near.area:
            return union([panel, box])
    return box


def _main_colour(rgb: Image, box: Box) -> NDArray[np.float64]:
    return np.asarray(np.median(sample(rgb, box).reshape(-1, 3), axis=0), np.float64)


def is_strokes(before: Image, after: Image, box: Box) -> bool:
    """Whether the change in `box` is one of thin lines on a flat ground, as from one number to another."""
    changed = unlike(sample(before, box), sample(after, box), EDGE)
    return cv2.countNonZero(changed) < 0.7 * changed.size and is_drawn(after, box) and not _is_frame(changed)


def _is_frame(mask: Image) -> bool:
    return bool(mask[[0, -1]].all() and mask[:, [0, -1]].all())


def is_blank(rgb: Image, box: Box) -> bool:
    """Whether `box` and its rim are of one colour."""
    return box != Box.whole(rgb) and float(cv2.meanStdDev(box.pad(2).cut(rgb))[1].max()) < 2.5
