"""A picture's plain border. Many pictures share it, and a projector or a crop often loses it, so it proves nothing."""

import functools

import numpy as np
from numpy.typing import NDArray

from .reference import Reference
from .view import Floats, Grey

_PLAIN = 12  # Greys within which a border stays.
_EDGE = 30  # The least step from it to the picture,
_ALONG = 0.8  # along this share of the side.
_WIDEST = 0.3  # Of the picture, on each side.
_BLUR_PX = 3


def inside_border(reference: Reference, points: Floats, reach: tuple[float, float]) -> NDArray[np.bool_]:
    """Return which of (..., 2) points of a picture lie further than `reach` inside its border, if it has one."""
    left, right, top, bottom = (
        width + reach[side // 2] if width else 0 for side, width in enumerate(_widths(reference))
    )
    x, y = points[..., 0], points[..., 1]
    return np.asarray((x > left - 1) & (x < 1 - right) & (y > top - 1) & (y < 1 - bottom))


@functools.lru_cache(256)
def _widths(reference: Reference) -> tuple[float, ...]:
    """Return those on the left, right, top and bottom, in half-widths and half-heights of the picture."""
    grey = reference.grey()
    return tuple(_width(side) for side in (grey.T, grey.T[::-1], grey, grey[::-1]))


def _width(grey: Grey) -> float:
    """Return that of the border along the first rows."""
    apart = np.abs(grey[: int(len(grey) * _WIDEST) + _BLUR_PX + 1].astype(np.int16) - int(np.median(grey[0])))
    is_plain = (apart > _PLAIN).mean(axis=1) < 0.02
    rows = int(is_plain.argmin())
    has_edge = 0 < rows < len(apart) - _BLUR_PX and (apart[rows + _BLUR_PX] > _EDGE).mean() > _ALONG
    return 2 * (rows + 1) / len(grey) if has_edge else 0.0
