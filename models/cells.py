"""The coarse grid that maps live on, and resampling to it."""

import math
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..client.protocol.envelope import Rect
from .geometry.screen import Size
from .grid import Map
from .images import Image

Shape = tuple[int, int]  # rows, columns

MAP_CELLS = 64 * 48  # Of a saliency map. On a picture 33 degrees wide, a cell is about half a degree.


def grid_shape(image_size: Size, cells: int = MAP_CELLS) -> Shape:
    """Return about `cells` nearly square cells. A long strip gets up to twice as many, to keep some detail across."""
    side = math.sqrt(cells)
    elongation = max(image_size) / min(image_size)
    short = max(side / math.sqrt(elongation), side / 2)
    long = min(short * elongation, 4 * side)
    across, along = round(max(long / elongation, side / 4)), round(long)
    return (across, along) if image_size[0] >= image_size[1] else (along, across)


def size_of(image: Image) -> Size:
    """Return an image's width and height, which is the reverse of its array's order."""
    return image.shape[1], image.shape[0]


def shrink(image: Image, shape: Shape) -> Image:
    """Resize at a cost that does not grow with the source: sample it a few times per pixel, then average."""
    rows, columns = shape
    ratio = max(image.shape[0] / rows, image.shape[1] / columns)
    halvings = 0 if ratio <= 2.5 else 1 if ratio <= 5 or rows * columns > 100_000 else 2
    small = np.asarray(cv2.resize(image, (columns << halvings, rows << halvings)), np.uint8)
    for _ in range(halvings):
        small = halve(small)
    return small


def halve(image: Image) -> Image:
    """Return the image at half its width and height, by averaging. OpenCV has a fast path for this ratio."""
    half = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2), interpolation=cv2.INTER_AREA)
    return np.asarray(half, np.uint8)


def resample(plane: Map, shape: Shape) -> Map:
    """Average when shrinking and interpolate when growing, with the outer edges aligned."""
    while plane.shape[0] >= 4 * shape[0] and plane.shape[1] >= 4 * shape[1]:
        plane = resample(plane, (plane.shape[0] // 2, plane.shape[1] // 2))
    if plane.shape[:2] == shape:
        return plane
    method = cv2.INTER_AREA if plane.shape[0] > shape[0] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(plane, shape[::-1], interpolation=method), np.float32)


def transfer(plane: Map, source: Rect, target: Rect, shape: tuple[int, ...]) -> Map:
    """Pour the mass of a plane that covers `source` into a grid that covers `target`. What falls outside is lost."""
    down = _shares(source[1], source[3], plane.shape[0], target[1], target[3], shape[0])
    across = _shares(source[0], source[2], plane.shape[1], target[0], target[2], shape[1])
    return np.asarray(down @ plane @ across.T)


def cover(part: Rect, size_px: Size, shape: tuple[int, ...]) -> Map:
    """Return the share of each cell that lies in `part`, for a grid that covers a picture."""
    down = _shares(0, size_px[1], shape[0], part[1], part[3], 1)
    return down.T * _shares(0, size_px[0], shape[1], part[0], part[2], 1)


def _shares(start: float, length: float, count: int, to_start: float, to_length: float, to_count: int) -> Map:
    """Return (to_count, count): the share of each cell of one line that lies in each cell of another."""
    edges = (np.linspace(to_start, to_start + to_length, to_count + 1) - start) * (count / length)
    return np.diff((edges[:, None] - np.arange(count)).clip(0, 1).astype(np.float32), axis=0)


def blur(plane: Map, sigma_cells: float) -> Map:
    """Return the plane under a Gaussian blur, mirrored at its borders."""
    return np.asarray(cv2.GaussianBlur(plane, (0, 0), sigma_cells, borderType=cv2.BORDER_REFLECT), np.float32)


def magnitude(first: Map, second: Map) -> Map:
    """Return each cell's hypotenuse of two planes.

    The last digit of `cv2.magnitude` depends on where the arrays lie in memory, and a map must repeat exactly.
    """
    return np.sqrt(first * first + second * second)


def centres(count: int, extent: float = 1.0) -> NDArray[np.float32]:
    """Return the centres of `count` cells that span 0 to `extent`."""
    return (np.arange(count, dtype=np.float32) + 0.5) * np.float32(extent / count)


@lru_cache(maxsize=64)
def position_planes(shape: Shape) -> NDArray[np.float32]:
    """Return (5, rows, columns): x and y from -1 to 1, their squares, and a bump in the middle."""
    x, y = np.meshgrid(centres(shape[1], 2) - 1, centres(shape[0], 2) - 1)
    return np.stack([x, y, x * x, y * y, np.exp(-8 * (x * x + y * y))])


def cell_indices(points_xy: ArrayLike, image_size: Size, shape: Shape) -> NDArray[np.intp]:
    """Return the row-major cell of each of (n, 2) image points, leaving out those off the image."""
    unit = (np.asarray(points_xy, float).reshape(-1, 2) + 0.5) / image_size
    unit = unit[((unit >= 0) & (unit <= 1)).all(axis=1)]
    column, row = np.minimum((unit * shape[::-1]).astype(np.intp), (shape[1] - 1, shape[0] - 1)).T
    return np.asarray(row * shape[1] + column)


def to_distribution(plane: NDArray[np.floating]) -> Map:
    """Scale to sum to 1, after a shift if there are negative values. A plane with no mass becomes uniform."""
    shifted = plane - min(float(plane.min()), 0.0)
    total = float(shifted.sum(dtype=np.float64))
    return (shifted / total if total > 0 else np.full(plane.shape, 1 / plane.size)).astype(np.float32)


def softmax(logits: Map) -> Map:
    """Turn log-probabilities, which may be off by a constant, into a map that sums to 1."""
    # The floor keeps every cell possible, and keeps denormal numbers, which are slow, out of later arithmetic.
    odds = np.exp(np.maximum(logits - logits.max(), -20))
    return np.asarray(odds / odds.sum(), np.float32)
