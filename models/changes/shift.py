"""How far content has moved up or down between two grey images. Transpose them for left and right."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ..images import Image

_STRIPS = 24  # At least so many, and less than twice as many, if there are the pixels.
_STEEP = 10  # Grey levels. Steeper slopes count no more, so that one border does not outweigh the text.
_MIN_OVERLAP = 12  # Rows.
_CANDIDATES = 4

Profiles = NDArray[np.float32]


def _profiles(brightness: Image) -> Profiles:
    """For each upright strip, a row of how its brightness changes downwards."""
    height, width = brightness.shape
    narrow: cv2.typing.MatLike = brightness
    for _ in range(max(width // _STRIPS, 1).bit_length() - 1):
        half = narrow.shape[1] // 2
        narrow = cv2.resize(narrow[:, : 2 * half], (half, height), interpolation=cv2.INTER_LINEAR)
    # Smoothing makes a move by a fraction of a pixel look like a blend of two whole ones.
    return np.asarray(
        cv2.Sobel(cv2.GaussianBlur(narrow.T.astype(np.float32), (5, 1), 1), -1, 1, 0, ksize=1), np.float32
    )


def _distinctive(profiles: Profiles) -> Profiles:
    """What sets each strip apart from the next: all lines of text are alike, but for their words."""
    apart = np.clip(profiles[1:] - 0.9 * profiles[:-1], -_STEEP, _STEEP)
    return np.asarray(cv2.GaussianBlur(apart, (5, 1), 1), np.float32)


def _likeness(old: Profiles, new: Profiles) -> NDArray[np.float64]:
    """How well the profiles agree at each shift from 1 - length to length - 1; 1 is perfectly."""
    length = old.shape[1]
    size = cv2.getOptimalDFTSize(2 * length)
    spectra = [cv2.dft(cv2.copyMakeBorder(p, 0, 0, 0, size - length, 0), flags=cv2.DFT_ROWS) for p in (new, old)]
    product = cv2.mulSpectrums(spectra[0], spectra[1], cv2.DFT_ROWS, conjB=True).sum(axis=0, keepdims=True)
    circular = cv2.idft(product, flags=cv2.DFT_ROWS | cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT)[0]
    old_energy, new_energy = (np.cumsum((p * p).sum(axis=0), dtype=np.float64) for p in (old, new))
    upwards = new_energy[:-1] + old_energy[-1] - old_energy[-2::-1]
    downwards = old_energy[::-1] + new_energy[-1] - np.r_[0, new_energy[:-1]]
    # The constant makes a match of little content count for less than one of much.
    floor = 0.01 * (old_energy[-1] + new_energy[-1]) + 1
    return np.asarray(2 * np.r_[circular[size - length + 1 :], circular[:length]] / (np.r_[upwards, downwards] + floor))


def _refine(old: Profiles, new: Profiles, whole: int) -> float:
    """Add the fraction of a pixel to `whole`, from the strips that move with it."""
    start, end = max(whole, 0) + 4, old.shape[1] + min(whole, 0) - 4
    less, same, more = (old[:, start - by : end - by] for by in (whole - 1, whole, whole + 1))
    rest, slope = new[:, start:end] - same, (more - less) / 2
    # What is fixed, or new, leaves more than a fraction of a pixel could explain.
    misfit, bound = cv2.blur(rest * rest, (9, 1)), cv2.blur(slope * slope, (9, 1))
    slope = slope * (misfit < 0.8 * bound)
    return whole + float(np.clip((rest * slope).sum() / ((slope * slope).sum() + 1e-6), -0.6, 0.6))


def likely_shifts(before: Image, after: Image) -> list[float]:
    """The moves downwards, in pixels, that could have made `after` of `before`. The likeliest is first."""
    length = len(before)
    if min(before.shape) <= _MIN_OVERLAP:
        return []
    old, new = _profiles(before), _profiles(after)
    moving = cv2.dilate((cv2.absdiff(old, new) > 0.7).astype(np.uint8), np.ones((1, 7), np.uint8)).astype(np.float32)
    old, new = old * moving, new * moving
    likeness = _likeness(_distinctive(old), _distinctive(new))
    likeness[:_MIN_OVERLAP] = likeness[-_MIN_OVERLAP:] = 0
    peaks = 1 + np.flatnonzero((likeness[1:-1] >= likeness[:-2]) & (likeness[1:-1] > likeness[2:]))
    best = peaks[np.argsort(-likeness[peaks], kind="stable")[:_CANDIDATES]]
    least = max(0.2, 0.7 * float(likeness.max()))
    return [_refine(old, new, int(peak) + 1 - length) for peak in best if likeness[peak] > least]
