"""The centre-surround features of Itti, Koch and Niebur, which both papers start from.

Seven features (intensity, four orientations, red-green and blue-yellow) are each compared at six pairs of scales.
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from ..cells import grid_shape, magnitude, resample, shrink, size_of
from ..grid import Map
from ..images import Image
from .gabor import gabor_kernel

Maps = NDArray[np.float32]  # (..., rows, columns)

INTENSITY, ORIENTATION, COLOUR = slice(0, 1), slice(1, 5), slice(5, 7)
CUES = (INTENSITY, ORIENTATION, COLOUR)

# Pyramid levels of centre and surround. Level 0 has four pixels a cell, about level 2 of the original model.
_SCALES = tuple((centre, centre + step) for centre in range(3) for step in (3, 4))
_NOISE = 1e-4  # Rounding leaves this much of a flat image, and normalisation would blow it up.


def centre_surround(rgb: Image) -> Maps:
    """Return (7 features, 6 scales, rows, columns) contrasts."""
    shape = rows, columns = grid_shape(size_of(rgb))
    red, green, blue = (plane * np.float32(1 / 255) for plane in cv2.split(shrink(rgb, (4 * rows, 4 * columns))))
    intensity = (red + green + blue) / 3
    # Hue apart from intensity, except in the dark, where it cannot be seen.
    per_intensity = (intensity > intensity.max() / 10) / np.maximum(intensity, 1e-3)
    intensities = _pyramid(intensity)
    pyramids = [
        intensities,
        *([_oriented(level, degrees) for level in intensities] for degrees in (0, 45, 90, 135)),
        _pyramid((red - green) * per_intensity),
        _pyramid((blue - (red + green) / 2) * per_intensity),
    ]
    contrasts = np.array(
        [
            [resample(np.abs(levels[c] - resample(levels[s], levels[c].shape)), shape) for c, s in _SCALES]
            for levels in pyramids
        ]
    )
    contrasts[contrasts < _NOISE] = 0
    return contrasts


def peak_to_peak(maps: Maps) -> Maps:
    """Scale each map to span 0 to 1. A flat one becomes 0."""
    low, high = maps.min(axis=(-2, -1), keepdims=True), maps.max(axis=(-2, -1), keepdims=True)
    return np.asarray((maps - low) / np.maximum(high - low, 1e-12))


def peak_weight(maps: Maps) -> Maps:
    """Itti's (M - m)^2: how far each map's highest peak stands above the mean of its other local maxima."""
    unit = peak_to_peak(maps).reshape(-1, *maps.shape[-2:])
    highest_near = np.array([cv2.dilate(plane, np.ones((3, 3), np.uint8)) for plane in unit])
    peaks = (unit == highest_near) & (unit > 0.1)  # Lower ones are ripples in the background.
    others = ((unit * peaks).sum(axis=(1, 2)) - 1) / np.maximum(peaks.sum(axis=(1, 2)) - 1, 1)
    return np.asarray((1 - np.maximum(others, 0)) ** 2, np.float32).reshape(*maps.shape[:-2], 1, 1)


def itti_features(rgb: Image) -> Maps:
    """Return the intensity, orientation and colour conspicuity maps, each from 0 to 1."""
    contrasts = centre_surround(rgb)
    features = (peak_to_peak(contrasts) * peak_weight(contrasts)).sum(axis=1)
    features[ORIENTATION] = peak_to_peak(features[ORIENTATION]) * peak_weight(features[ORIENTATION])
    return peak_to_peak(np.stack([features[cue].sum(axis=0) for cue in CUES]))


def _pyramid(plane: Map) -> list[Map]:
    """Not pyrDown, whose levels each sit half a pixel up and left of where enlarging them assumes."""
    levels = [plane]
    for _ in range(_SCALES[-1][1]):
        smooth = cv2.GaussianBlur(levels[-1], (3, 3), 0, borderType=cv2.BORDER_REFLECT)
        half = (math.ceil(smooth.shape[1] / 2), math.ceil(smooth.shape[0] / 2))
        levels.append(np.asarray(cv2.resize(smooth, half, interpolation=cv2.INTER_LINEAR), np.float32))
    return levels


def _oriented(plane: Map, degrees: float) -> Map:
    even, odd = (
        np.asarray(cv2.filter2D(plane, -1, gabor_kernel(degrees, phase, 4.0)), np.float32) for phase in (0, 90)
    )
    return magnitude(even, odd)
