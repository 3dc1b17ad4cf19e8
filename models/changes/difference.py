"""Where two images differ by more than a codec's noise."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ..images import Image
from .boxes import Box, merge
from .pixels import CELL, above, cells, grey, in_cells, unlike

FAINT = 12  # Levels. A pixel that differs by less has not changed.
_SHARP, _SHARP_IN_NOISE = 32, 48  # A pixel's brightness that differs by more has, whatever its neighbours do.
_BROAD, _BROAD_IN_NOISE = 12, 18  # The same for any channel of a cell's mean.
_NOISY_CELLS = 40  # So many cells that differ faintly, away from any change, show a codec at work.
_JOIN = np.ones((3, 5), np.uint8)  # In cells: it bridges the spaces between words and lines.
_CELL = np.ones((CELL, CELL), np.uint8)
_MAX_BLOBS = 48


@dataclass(frozen=True, slots=True)
class Difference:
    """The changes within `box`, outside of which there are none."""

    box: Box
    pixels: Image  # A mask of the pixels that differ at all.
    cells: Image  # A mask of the cells in which that is more than noise.
    noisy: bool = False

    @classmethod
    def between(cls, before: Image, after: Image) -> Difference | None:
        """Compare two RGB images of one size. None if they are all but equal."""
        faint = above(cv2.absdiff(before, after), FAINT)
        found = Box.around(faint.reshape(len(faint), -1))
        if not found.area:
            return None
        box = in_cells(Box(found.left // 3, found.top, -(-found.right // 3), found.bottom))
        box = box.pad(1).times(CELL).clip(Box.whole(after))
        old, new = box.cut(before), box.cut(after)
        pixels = above(grey(box.cut(faint)), 0)
        sharp = grey(np.asarray(cv2.absdiff(old, new, box.cut(faint)), np.uint8))
        sharpest = np.asarray(cv2.dilate(sharp, _CELL, anchor=(0, 0))[::CELL, ::CELL], np.uint8)
        old_cells, new_cells = cells(old), cells(new)
        changed = above(sharpest.copy(), _SHARP) | unlike(old_cells, new_cells, _BROAD)
        noisy = cv2.countNonZero(cells(pixels) & ~above(cv2.dilate(changed, _JOIN), 0)) > _NOISY_CELLS
        if noisy:
            changed = above(sharpest.copy(), _SHARP_IN_NOISE) | unlike(old_cells, new_cells, _BROAD_IN_NOISE)
        return cls(box, pixels, changed, noisy)

    def _cells_of(self, box: Box) -> Box:
        return in_cells(box.within(self.box))

    def mask(self, whole: Box) -> Image:
        """The changed pixels, less the noise, as a mask of the `whole` image."""
        mask = np.zeros((whole.height, whole.width), np.uint8)
        spread = Box.whole(self.pixels).cut(self.cells.repeat(CELL, 1).repeat(CELL, 0)) if self.noisy else 255
        np.bitwise_and(self.pixels, spread, out=self.box.cut(mask))
        return mask

    def extent(self, box: Box) -> Box:
        """The box around the changes within `box`, to the nearest cell. It is empty if there are none."""
        part = self._cells_of(box).clip(Box.whole(self.cells))
        if not part.area:
            return Box(0, 0, 0, 0)
        found = Box.around(part.cut(self.cells)).shift(part.left, part.top)
        return found.times(CELL).shift(self.box.left, self.box.top).clip(box).clip(self.box)

    def blobs(self, without: Sequence[Box] = ()) -> list[Box]:
        """A tight box around each group of neighbouring changes, leaving out those within any of `without`."""
        mask = self.cells.copy()
        for box in without:
            self._cells_of(box).cut(mask)[:] = 0
        if not cv2.countNonZero(mask):
            return []
        joined = cv2.dilate(mask, _JOIN)
        while len(outlines := cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]) > _MAX_BLOBS:
            joined = cv2.dilate(joined, _JOIN, iterations=2)
        groups = (Box(x, y, x + width, y + height) for x, y, width, height in map(cv2.boundingRect, outlines))
        tight = (self._tighten(Box.around(group.cut(mask)).shift(group.left, group.top)) for group in groups)
        return merge((box for box in tight if box.area), 0)

    def _tighten(self, group: Box) -> Box:
        rough = group.times(CELL).pad(0 if self.noisy else 2).clip(Box.whole(self.pixels))
        return Box.around(rough.cut(self.pixels)).shift(rough.left + self.box.left, rough.top + self.box.top)


def is_ringing(box: Box, before: Image, after: Image) -> bool:
    """Whether the change in `box` is slight beside the contrast there, and patchy, as a codec's errors at edges are."""
    old, new = box.cut(before), box.cut(after)
    if not 2 < box.area < 20_000:
        return box.area <= 2
    peak = cv2.norm(old, new, cv2.NORM_INF)
    if peak > 110:
        return False
    around = box.pad(4).cut(after)
    contrast = max(high - low for low, high, *_ in map(cv2.minMaxLoc, cv2.split(around)))
    if min(box.width, box.height) >= 6 and cv2.countNonZero(unlike(old, new, FAINT)) > 0.7 * box.area:
        return False
    return cv2.norm(grey(old), grey(new), cv2.NORM_INF) < 0.3 * contrast and peak < 0.5 * contrast
