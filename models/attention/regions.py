"""The geometry of named regions: which of them hold a point, and how much of a map each one holds."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from operator import xor

import cv2
import numpy as np
from numpy.typing import NDArray

from ...client.protocol.attention import Region
from ...client.protocol.commands import MAX_PARTS
from ...client.protocol.envelope import Rect
from ...client.protocol.errors import GazedError
from ..geometry.screen import Size
from ..grid import Map

MAX_REGIONS = 1000
MAX_NAME_LENGTH = 128
MAX_VERTICES = 1000  # Of one polygon.
MAX_TOTAL_VERTICES = 20_000
MAX_COORDINATE_PX = 1_000_000
MAX_DWELL_MS = 86_400_000

_STRIPS_PER_IMAGE = 96  # A polygon is weighed as horizontal strips this fine,
_MIN_STRIPS = 8  # and a small one as this many.
_BLUR_PX = 6  # Changes are found on a coarser grid than the picture's.

Box = tuple[float, float, float, float]  # left, top, right, bottom
_NOWHERE = (math.inf,) * 4


def check_regions(regions: Sequence[Region]) -> None:
    """Raise GazedError unless these can be the regions of one picture."""
    if len(regions) > MAX_REGIONS:
        raise GazedError(f"a picture can have at most {MAX_REGIONS} regions, got {len(regions)}")
    if (vertices := sum(len(region.polygon or ()) for region in regions)) > MAX_TOTAL_VERTICES:
        raise GazedError(f"a picture's polygons can have at most {MAX_TOTAL_VERTICES} vertices in all, got {vertices}")
    for region in regions:
        if not 0 < len(region.name) <= MAX_NAME_LENGTH:
            raise GazedError(f"a region's name needs 1 to {MAX_NAME_LENGTH} characters, got {region.name[:40]!r}")
        if not 0 <= (region.dwell_ms or 0) <= MAX_DWELL_MS:
            raise GazedError(f"region {region.name!r} needs a `dwell_ms` from 0 to a day, got {region.dwell_ms}")
        if fault := _shape_fault(region):
            raise GazedError(f"region {region.name!r} {fault}")
    for name, count in Counter(region.name for region in regions).items():
        if count > 1:
            raise GazedError(f"{count} regions are named {name!r}; give each a name of its own")


def _shape_fault(region: Region) -> str | None:
    if (region.rect is None) == (region.polygon is None):
        return "needs either a rect or a polygon, and not both"
    if region.polygon is not None and not 3 <= len(region.polygon) <= MAX_VERTICES:
        return f"needs 3 to {MAX_VERTICES} vertices, got {len(region.polygon)}"
    if len(region.parts or ()) > MAX_PARTS:
        return f"can have at most {MAX_PARTS} parts"
    rects = (*(region.parts or ()), *([region.rect] if region.rect else ()))
    numbers = (number for group in (*rects, *(region.polygon or ())) for number in group)
    if not all(abs(number) <= MAX_COORDINATE_PX for number in numbers):  # NaN fails this too.
        return f"needs finite coordinates within {MAX_COORDINATE_PX} pixels of the origin"
    for rect in rects:
        if rect[2] <= 0 or rect[3] <= 0:
            return f"needs a positive width and height in its rect [x, y, width, height], got {list(rect)}"
    return None


def members(mask: int) -> Iterator[int]:
    """Yield the positions of the bits that are set, lowest first."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


class RegionIndex:
    """Finds the regions at a point. A set of regions is an integer whose bit i stands for region i.

    Each axis is cut at every bounding box's edges, and each interval knows the boxes that span it. So a look-up is two
    bisections and an AND however many regions there are, and only a polygon or a region in parts needs a closer look.
    """

    def __init__(self, regions: Sequence[Region]) -> None:
        self.regions = regions
        self._parts = [_boxes(region) for region in regions]
        self._boxes = [parts[0] if len(parts) == 1 else _around(parts) for parts in self._parts]
        self._outlines = {i: np.array(r.polygon, np.float32) for i, r in enumerate(regions) if _is_polygon(r)}
        self._irregular = sum(1 << i for i, parts in enumerate(self._parts) if len(parts) > 1 or i in self._outlines)
        self._xs, self._columns = _intervals([(box[0], box[2]) for box in self._boxes])
        self._ys, self._rows = _intervals([(box[1], box[3]) for box in self._boxes])

    def at(self, x: float, y: float) -> int:
        """Return the set of regions that hold a point in image pixels. `members` lists it."""
        found = self._columns[bisect_right(self._xs, x)] & self._rows[bisect_right(self._ys, y)]
        if doubtful := found & self._irregular:
            for i in members(doubtful):
                if self.distance_px(i, x, y) > 0:
                    found ^= 1 << i
        return found

    def touched_by(self, rect: Rect) -> list[int]:
        """Return the regions whose bounding boxes a rect reaches into by more than its own blur."""
        x, y, width, height = rect
        dx, dy = min(_BLUR_PX, width / 3), min(_BLUR_PX, height / 3)
        return [
            i
            for i, parts in enumerate(self._parts)
            if any(
                left < x + width - dx and x + dx < right and top < y + height - dy and y + dy < bottom
                for left, top, right, bottom in parts
            )
        ]

    def distance_px(self, i: int, x: float, y: float) -> float:
        """Return how far a point is from region i: 0 inside it."""
        if i in self._outlines:
            return max(0.0, -cv2.pointPolygonTest(self._outlines[i], (x, y), True))
        distances = (
            math.hypot(max(left - x, 0.0, x - right), max(top - y, 0.0, y - bottom))
            for left, top, right, bottom in self._parts[i]
        )
        return min(distances, default=math.inf)


def _is_polygon(region: Region) -> bool:
    return region.polygon is not None and region.parts is None


def _boxes(region: Region) -> list[Box]:
    """Return those in which a region can be looked at. A polygon has the one around it."""
    if _is_polygon(region):
        return [_around([(x, y, x, y) for x, y in region.polygon or ()])]
    rects = filter(None, [region.rect]) if region.parts is None else region.parts
    # Whole pixels: (0, 0) is the centre of the first.
    return [(x - 0.5, y - 0.5, x + width - 0.5, y + height - 0.5) for x, y, width, height in rects]


def _around(boxes: Sequence[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes or [_NOWHERE], strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _intervals(spans: list[tuple[float, float]]) -> tuple[list[float], list[int]]:
    """Return the sorted ends of the spans, and the set of spans that is open after each number of ends."""
    ends = sorted((end, 1 << i) for i, span in enumerate(spans) for end in span)
    return [end for end, _ in ends], list(accumulate((bit for _, bit in ends), xor, initial=0))


class RegionScales:
    """Sums maps of one shape within each region, at a cost that does not depend on the region's area.

    Every region is a union of boxes, and a box's mass is read from the map's summed-area table. Interpolating that
    table bilinearly is exact for parts of cells, so a region smaller than a cell still gets its due.
    """

    def __init__(self, regions: Sequence[Region], size_px: Size, shape: tuple[int, ...]) -> None:
        pieces = [_strips(np.array(r.polygon), size_px[1]) if _is_polygon(r) else _boxes(r) for r in regions]
        self._count = len(regions)
        self._owners = np.repeat(np.arange(self._count), [len(piece) for piece in pieces])
        left, top, right, bottom = np.concatenate([np.empty((0, 4)), *filter(len, pieces)]).T
        columns, column_weights = _taps(left, right, size_px[0], shape[1])
        rows, row_weights = _taps(top, bottom, size_px[1], shape[0])
        self._cells = (rows[:, :, None] * (shape[1] + 1) + columns[:, None, :]).reshape(-1, 16)
        self._weights = (row_weights[:, :, None] * column_weights[:, None, :]).reshape(-1, 16)

    def weigh(self, density: Map) -> list[float]:
        """Return the mass within each region, in their order, of a map that sums to 1."""
        table = cv2.integral(density, sdepth=cv2.CV_64F).ravel()
        of_boxes = np.einsum("ij,ij->i", table.take(self._cells), self._weights)
        masses: list[float] = np.bincount(self._owners, of_boxes, self._count).clip(0.0, 1.0).tolist()
        return masses


def _strips(outline: NDArray[np.float64], height_px: int) -> NDArray[np.float64]:
    """Return boxes that tile a polygon's part of the image, by the even-odd rule along each strip's middle."""
    top, bottom = np.clip([outline[:, 1].min(), outline[:, 1].max()], -0.5, height_px - 0.5)
    count = max(_MIN_STRIPS, math.ceil((bottom - top) / height_px * _STRIPS_PER_IMAGE))
    half = (bottom - top) / count / 2
    middles = top + half * np.arange(1, 2 * count, 2)
    (x0, y0), (x1, y1) = outline.T, np.roll(outline, 1, axis=0).T
    strip, edge = np.nonzero((y0 <= middles[:, None]) != (y1 <= middles[:, None]))
    y = middles[strip]
    x = x0[edge] + (y - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    x = x[np.lexsort((x, strip))]
    return np.column_stack([x[::2], y[::2] - half, x[1::2], y[::2] + half])


def _taps(
    low_px: NDArray[np.float64], high_px: NDArray[np.float64], length_px: int, cells: int
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Return four entries of a cumulative sum for each span, and the weights that combine them into its mass."""
    ends = ((np.column_stack([low_px, high_px]) + 0.5) * cells / length_px).clip(0, cells)
    before = np.minimum(ends.astype(np.intp), cells - 1)
    part = ends - before
    return np.hstack([before, before + 1]), np.hstack([1 - part, part]) * [-1, 1, -1, 1]
