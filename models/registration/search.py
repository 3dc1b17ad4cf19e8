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
from .evidence import FLAWLESS, SURE, weigh
from .follow import GUESSED, is_loose, is_verified, locate, refine
from .index import ReferenceIndex
from .optics import Optics
from .reference import Reference
from .schedule import Area
from .template import shrunk
from .view import Frame, Placement, contrast

Method = Literal["features", "ncc"]

_CONVINCING = 0.92  # A fit that scores less is also tried a little way off, in case the picture repeats.
_AS_MUCH = 0.85  # Of the frame that the best rival explains.
_MOSTLY = 0.6  # Of a picture.
_RULED = 0.6  # A picture that is this like itself elsewhere has lines or a grid.
_REPETITIVE = 0.7  # A part of such a picture does not tell which part it is.


def search(
    method: Method,
    frame: Frame,
    areas: Sequence[Area],
    optics: Sequence[Optics],
    index: ReferenceIndex,
    likely: Sequence[Reference],
    expected: Reference | None,
) -> Fit | None:
    """Return the first fit that nothing contradicts, or else one whose look-alike may do better.

    If a picture is `expected`, another is returned only for want of it, to tell where the screen is.
    """
    doubtful = None
    for fit in candidates(method, frame, areas, optics, index, likely, expected):
        if expected in (None, fit.template.reference) and (fit.template.is_fine or contradiction(fit) <= FOREIGN):
            return fit
        doubtful = fit if doubtful is None or fit.template.reference is expected else doubtful
    return doubtful


def candidates(
    method: Method,
    frame: Frame,
    areas: Sequence[Area],
    optics: Sequence[Optics],
    index: ReferenceIndex,
    likely: Sequence[Reference],
    expected: Reference | None = None,
) -> Iterator[Fit]:
    """Yield verified fits, the cheapest to find first. Each of the `optics` that the camera may have is tried.

    Slides share titles and paragraphs, so of the large pictures that fit only in part, just the best is yielded.
    """
    partial: dict[Reference, Fit] = {}
    for guesses, is_thorough in chain.from_iterable(_rounds(method, frame, areas, it, index, likely) for it in optics):
        for reference, guess in guesses:
            if (known := partial.get(reference)) and weigh(known).confidence >= SURE and is_verified(known, held=False):
                continue
            fit = refine(frame, reference, guess, GUESSED)
            if fit and is_verified(fit, held=False):
                if _may_be_elsewhere(fit := _best_repeat(frame, fit)):
                    continue
                if not fit.template.is_fine or weigh(fit).confidence >= FLAWLESS:
                    yield fit
                    continue
            elif not (fit and is_loose(fit)):  # A loose one cannot be taken, but rules out those that explain less.
                continue
            partial[reference] = max(fit, partial.get(reference, fit), key=lambda it: weigh(it).worth_px)
        if partial and is_thorough:
            yield from [best] if is_verified(best := _best_of(partial, expected), held=False) else ()
            partial.clear()


def _rounds(
    method: Method,
    frame: Frame,
    areas: Sequence[Area],
    optics: Optics,
    index: ReferenceIndex,
    likely: Sequence[Reference],
) -> Iterator[tuple[Iterator[tuple[Reference, Placement]], bool]]:
    """Yield each way's guesses, and whether it puts the rivals for a place forward too."""
    if method == "features":
        yield outlines.guesses(frame, optics, index, likely), False
    for area in areas:
        yield (matching if method == "features" else ncc).guesses(frame, area, optics, index, likely), True


def _best_of(fits: dict[Reference, Fit], expected: Reference | None) -> Fit:
    """The expected picture wins if it explains about as much, as a half-revealed slide does beside its twin."""
    best = max(fits.values(), key=lambda fit: weigh(fit).worth_px)
    if expected in fits and weigh(fits[expected]).matched_px >= _AS_MUCH * weigh(best).matched_px:
        return fits[expected]
    return best


def _may_be_elsewhere(fit: Fit) -> bool:
    """Whether the picture repeats so much that another place in it could explain the frame too."""
    if fit.placement.is_close:
        return fit.score < part_likeness(fit) + 0.15
    likeness = _self_likeness(fit)
    if fit.template.is_fine and likeness > _RULED:  # One line of small print off, much of a page still matches.
        is_whole = fit.placement.in_view >= 0.95
        return fit.score < (min(likeness + 0.1, 0.95) if is_whole else max(part_likeness(fit) + 0.15, _CONVINCING))
    if fit.template.is_fine and fit.placement.in_view > _MOSTLY and weigh(fit).absent > weigh(fit).foreign:
        return False  # Its score is low for what is not revealed, not for a misfit.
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
    if fit.score < _CONVINCING and not (fit.template.is_fine and weigh(fit).confidence >= SURE):
        moved = locate(frame, reference, fit.placement, math.sqrt(fit.placement.area_px) / 1.5, held=False)
        if moved and moved.score > fit.score + 0.02:
            return moved
    return fit
