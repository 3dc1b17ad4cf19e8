"""Find a picture with no idea where it is. This is the slow part, and may run on a thread of its own."""

import cmath
import math
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Literal

import cv2
import numpy as np

from . import matching, ncc, outlines
from .align import Fit
from .closeup import part_likeness
from .contradiction import FOREIGN, contradiction
from .follow import GUESSED, is_verified, locate, refine
from .index import ReferenceIndex
from .optics import Optics
from .reference import Reference
from .schedule import Area
from .template import shrunk
from .view import Frame, Placement, contrast

Method = Literal["features", "ncc"]

_CONVINCING = 0.92  # A fit that scores less is also tried a little way off, in case the picture repeats.
_REPETITIVE = 0.7  # A part of such a picture does not tell which part it is.


def search(
    method: Method,
    frame: Frame,
    areas: Sequence[Area],
    optics: Sequence[Optics],
    index: ReferenceIndex,
    likely: Sequence[Reference],
) -> Fit | None:
    """Return the first fit that nothing contradicts, or else one whose look-alike may do better."""
    doubtful = None
    for fit in candidates(method, frame, areas, optics, index, likely):
        if contradiction(fit) <= FOREIGN:
            return fit
        doubtful = doubtful or fit
    return doubtful


def candidates(
    method: Method,
    frame: Frame,
    areas: Sequence[Area],
    optics: Sequence[Optics],
    index: ReferenceIndex,
    likely: Sequence[Reference],
) -> Iterator[Fit]:
    """Yield verified fits, the cheapest to find first. Each of the `optics` that the camera may have is tried."""
    guesses = (_guesses(method, frame, areas, each, index, likely) for each in optics)
    for reference, guess in chain.from_iterable(guesses):
        fit = refine(frame, reference, guess, GUESSED)
        if fit and is_verified(fit, held=False):
            fit = _best_repeat(frame, fit)
            if _may_be_elsewhere(fit):
                continue
            yield fit


def _guesses(
    method: Method,
    frame: Frame,
    areas: Sequence[Area],
    optics: Optics,
    index: ReferenceIndex,
    likely: Sequence[Reference],
) -> Iterator[tuple[Reference, Placement]]:
    if method == "features":
        yield from outlines.guesses(frame, optics, index, likely)
    for area in areas:
        yield from (matching if method == "features" else ncc).guesses(frame, area, optics, index, likely)


def _may_be_elsewhere(fit: Fit) -> bool:
    """Whether the picture repeats so much that another place in it could explain the frame too."""
    if fit.placement.is_close:
        return fit.score < part_likeness(fit) + 0.15
    likeness = _self_likeness(fit)
    return fit.score < min(likeness + 0.1, 0.95) or (likeness > _REPETITIVE and fit.placement.in_view < 0.95)


def _self_likeness(fit: Fit) -> float:
    """Return the most that the picture correlates with itself in another place. A fit has to beat that."""
    pattern = contrast(shrunk(fit.template.reference, fit.template.size))
    height, width = pattern.shape
    padded = cv2.copyMakeBorder(pattern, 0, height // 2, width // 2, width // 2, cv2.BORDER_CONSTANT)
    scores = cv2.matchTemplate(padded, pattern, cv2.TM_CCORR)
    peaks = scores * (scores == cv2.dilate(scores, np.ones((5, 5))))
    peaks[0, width // 2] = 0
    return float(peaks.max() / (scores[0, width // 2] + 1e-6))


def _best_repeat(frame: Frame, fit: Fit) -> Fit:
    """A grid or a symmetric picture also fits a period away, or upside down. Prefer it whole and upright."""
    reference = fit.template.reference
    (a, _, c), (d, _, f), (g, _, w) = fit.placement.matrix.tolist()
    if quarters := round(cmath.phase(complex(a * w - g * c, d * w - g * f)) / (math.pi / 2)):
        turn = (-1j) ** quarters
        guess = fit.placement.adjusted(np.array([[turn.real, -turn.imag, 0], [turn.imag, turn.real, 0], [0, 0, 1]]))
        upright = refine(frame, reference, guess, GUESSED)
        if upright and is_verified(upright, held=False) and upright.score > fit.score - 0.03:
            fit = upright
    if fit.score < _CONVINCING:
        moved = locate(frame, reference, fit.placement, math.sqrt(fit.placement.area_px) / 1.5, held=False)
        if moved and moved.score > fit.score + 0.02:
            return moved
    return fit
