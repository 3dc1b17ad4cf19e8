"""Rects of whole or part pixels: x, y, width, height. The first pixel's centre is at (x, y)."""

from collections.abc import Iterable

from ...client.protocol.envelope import Point, Rect
from .screen import Size


def whole(size_px: Size) -> Rect:
    """Return the rect of a whole picture or screen."""
    return 0, 0, *size_px


def area(rect: Rect) -> float:
    """Return how many pixels it holds."""
    return rect[2] * rect[3]


def holds(rect: Rect, x: float, y: float) -> bool:
    """Whether a point is within its outer edges. An empty rect holds none."""
    return -0.5 <= x - rect[0] < rect[2] - 0.5 and -0.5 <= y - rect[1] < rect[3] - 0.5


def nearest(rect: Rect, x: float, y: float) -> Point:
    """Return the point of the rect that is nearest to this one."""
    return max(rect[0], min(x, rect[0] + rect[2] - 1)), max(rect[1], min(y, rect[1] + rect[3] - 1))


def overlap(one: Rect, other: Rect) -> Rect:
    """Return what the two have in common, which may be empty."""
    left, top = max(one[0], other[0]), max(one[1], other[1])
    right, bottom = min(one[0] + one[2], other[0] + other[2]), min(one[1] + one[3], other[1] + other[3])
    return left, top, max(right - left, 0), max(bottom - top, 0)


def around(rects: Iterable[Rect]) -> Rect:
    """Return the smallest rect that holds one or more."""
    lefts, tops, rights, bottoms = zip(*((x, y, x + width, y + height) for x, y, width, height in rects), strict=True)
    return min(lefts), min(tops), max(rights) - min(lefts), max(bottoms) - min(tops)


def in_image(part: Rect, size_px: Size, rect: Rect) -> Rect:
    """Return a part of the screen in the pixels of an image that fills `rect` on it."""
    across, down = size_px[0] / rect[2], size_px[1] / rect[3]
    return (part[0] - rect[0]) * across, (part[1] - rect[1]) * down, part[2] * across, part[3] * down


def on_screen(part: Rect, size_px: Size, rect: Rect) -> Rect:
    """Return a part of an image that fills `rect` in the screen's pixels. It undoes `in_image`."""
    across, down = rect[2] / size_px[0], rect[3] / size_px[1]
    return rect[0] + part[0] * across, rect[1] + part[1] * down, part[2] * across, part[3] * down
