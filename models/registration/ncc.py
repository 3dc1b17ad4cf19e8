"""Normalised cross-correlation over scales, as the first paper registered its frames.

It finds a shift and a size, so it cannot follow a tilted head, perspective or distortion.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from .optics import Optics
from .reference import Reference
from .template import shrunk
from .view import Frame, Placement, shift

_SMALLEST_PX, _COARSE_PX = 60, 24
_SCALE_STEP = 1.08


def correlate(frame: Frame, reference: Reference, optics: Optics) -> tuple[float, Placement] | None:
    """Return the best score and place over all positions and over widths from 60 px to what fits the frame."""
    largest = min(frame.size_px[0], frame.size_px[1] * reference.aspect)
    widths = _SMALLEST_PX * _SCALE_STEP ** np.arange(math.log(largest / _SMALLEST_PX, _SCALE_STEP))
    coarse = _best(frame, reference, widths.tolist(), _COARSE_PX, None)
    if coarse is None:
        return None
    _, x, y, width, _ = coarse
    fine = _best(frame, reference, (width * np.linspace(0.93, 1.07, 15)).tolist(), 4 * _COARSE_PX, (x, y))
    score, x, y, width, height = fine or coarse
    (left, _), (right, _) = optics.undistort(x - width / 2, y), optics.undistort(x + width / 2, y)
    (_, top), (_, bottom) = optics.undistort(x, y - height / 2), optics.undistort(x, y + height / 2)
    return score, Placement(shift(*optics.undistort(x, y), (right - left) / 2, (bottom - top) / 2), optics)


def _best(
    frame: Frame, reference: Reference, widths: Sequence[float], least_px: int, near: tuple[float, float] | None
) -> tuple[float, float, float, float, float] | None:
    """Return the score, centre and size of the best match, using templates at least `least_px` wide if possible."""
    fx, fy = 1, 1
    found = []
    for width in widths:
        level = max(int(math.log2(width / least_px)), 0)
        pixels, scale = frame.level(level), 2**level
        size = round(width / scale), round(width / scale / reference.aspect * fy / fx)
        left = top = 0
        if near:
            left, top = (max(round(at / scale - 0.6 * side), 0) for at, side in zip(near, size, strict=True))
            pixels = pixels[top : top + round(1.2 * size[1]), left : left + round(1.2 * size[0])]
        if 4 <= size[1] <= pixels.shape[0] and size[0] <= pixels.shape[1]:
            _, score, _, (x, y) = cv2.minMaxLoc(
                cv2.matchTemplate(pixels, shrunk(reference, size), cv2.TM_CCOEFF_NORMED)
            )
            centre = (left + x + (size[0] - 1) / 2) * scale, (top + y + (size[1] - 1) / 2) * scale
            found.append((score, *centre, size[0] * scale, size[1] * scale))
    return max(found, default=None)
