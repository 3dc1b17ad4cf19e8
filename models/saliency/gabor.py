"""Gabor filters, and the depth paper's bank of them: 12 orientations, one frequency, two phases."""

import math
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from ..cells import grid_shape, resample, shrink, size_of
from ..grid import Map
from ..images import Image

ORIENTATIONS_DEG = range(0, 180, 15)
PHASES_DEG = (0, 90)
_WAVELENGTH_PX = 6.0  # At four pixels a cell.


@lru_cache
def gabor_kernel(orientation_deg: float, phase_deg: float, wavelength_px: float) -> Map:
    """Return a kernel with no response to a constant, whose absolute values sum to 2."""
    sigma = 0.4 * wavelength_px
    side = 2 * round(2 * sigma) + 1
    kernel = cv2.getGaborKernel(
        (side, side), sigma, math.radians(orientation_deg), wavelength_px, 1, math.radians(phase_deg)
    )
    balanced = np.asarray(kernel, np.float32) - np.asarray(kernel, np.float32).mean()
    return np.asarray(2 * balanced / np.abs(balanced).sum())


def gabor_features(rgb: Image) -> NDArray[np.float32]:
    """Return 24 maps. Each response is centred and scaled to lie in -1 to 1; a cell holds its mean magnitude.

    Signed responses average to nothing over a cell, and no linear readout could use them.
    """
    shape = rows, columns = grid_shape(size_of(rgb))
    grey = cv2.cvtColor(shrink(rgb, (4 * rows, 4 * columns)), cv2.COLOR_RGB2GRAY).astype(np.float32)
    maps = []
    for orientation in ORIENTATIONS_DEG:
        for phase in PHASES_DEG:
            response = np.asarray(cv2.filter2D(grey, -1, gabor_kernel(orientation, phase, _WAVELENGTH_PX)), np.float32)
            magnitude = np.abs(response - response.mean())
            peak = magnitude.max()
            maps.append(resample(magnitude, shape) * (1 / peak if peak > 0.01 else 0))
    return np.array(maps, np.float32)
