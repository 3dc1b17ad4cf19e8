"""One saliency map for a whole picture, from the maps of the parts that have been on the screen."""

import math

import numpy as np

from ...client.protocol.envelope import Rect
from ..cells import MAP_CELLS, cover, transfer
from ..geometry.rects import area, whole
from ..geometry.screen import Size
from ..grid import Map

_MAX_CELLS = 2**17
_MAX_SIDE_CELLS = 4096


class Mosaic:
    """`map` has the newest saliency of each place, and 0 where there has been none. It is None until there is any.

    Every part that is laid gets the same mean, as each screenful gets the same attention while it is displayed.
    """

    def __init__(self, size_px: Size) -> None:
        self.map: Map | None = None
        self._size_px = size_px
        self._total = 0.0  # What `map` would sum to with a mean of 1 a pixel in each part.

    def lay(self, part: Map, rect: Rect) -> None:
        """Take the map of a part of the picture, or of all of it."""
        if rect == whole(self._size_px):
            self.map, self._total = part, area(rect)
            return
        shape = _shape(self._size_px, math.sqrt(area(rect) / part.size))
        mass = transfer(part, rect, whole(self._size_px), shape) * np.float32(area(rect))
        if (old := self.map) is not None:
            if old.shape != shape:
                old = transfer(old, whole(self._size_px), whole(self._size_px), shape)
            mass += old * np.float32(self._total) * (1 - cover(rect, self._size_px, shape))
        self._take(mass)

    def resize(self, size_px: Size) -> None:
        """The picture has grown or shrunk. Its pixels keep their places."""
        before_px, self._size_px = self._size_px, size_px
        if self.map is not None:
            shape = _shape(size_px, math.sqrt(math.prod(before_px) / self.map.size))
            self._take(transfer(self.map, whole(before_px), whole(size_px), shape) * np.float32(self._total))

    def _take(self, mass: Map) -> None:
        self._total = float(mass.sum(dtype=np.float64))
        self.map = mass / np.float32(self._total) if self._total > 0 else None


def featureless(size_px: Size, view: Rect) -> Map:
    """Return an even map of a picture, as fine as the saliency of the part in view would be."""
    shape = _shape(size_px, math.sqrt(area(view) / MAP_CELLS))
    return np.full(shape, 1 / math.prod(shape), np.float32)


def _shape(size_px: Size, cell_px: float) -> tuple[int, int]:
    cell_px = max(cell_px, math.sqrt(math.prod(size_px) / _MAX_CELLS), max(size_px) / _MAX_SIDE_CELLS)
    cell_px = 2 ** (round(2 * math.log2(cell_px)) / 2)  # In steps, so that parts of like sizes keep to one grid.
    return math.ceil(size_px[1] / cell_px), math.ceil(size_px[0] / cell_px)
