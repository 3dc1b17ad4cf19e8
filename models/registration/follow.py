"""From a guess of a picture's place to a verified fit: slide, then align from coarse to fine."""

import math

import cv2
import numpy as np

from ..geometry.screen import Size
from .align import Fit, Prior, align
from .evidence import LEAST, MATCHED, SURE, weigh
from .reference import Reference, size_with_area
from .template import STEPS_PER_OCTAVE, Template, outline, step_for, template
from .view import Floats, Frame, Placement, canvas, contrast, shift

TRACKED = Prior(shape=0.03, perspective=0.01, bend=0.01)  # For a guess that comes from an earlier fit,
GUESSED = Prior(shape=0.1, perspective=0.05, bend=0.1)  # and for one from a search.
DOUBTED = Prior(shape=0.03, perspective=0.01, bend=1e-4)  # A poor fit would bend the lens more with each frame.

_MAX_AREA = 16_000  # Template pixels in view. More would cost time and gain little.
_CLOSE_AREA = 48_000  # The same in a close view, where bands and moire outweigh what is left of coarse print,
_FINE_AREA = 64_000  # and in a fine template, which tells one line of text from another.
_MIN_AREA = 900  # Template pixels in view. A coarse level with many fewer is skipped.
_SLIDE_AREA = 1_200  # Pixels of the pattern that `slide` correlates.
_CLEAR = 0.85  # A fit that scores less may be blurred.
_CLOSE_ERROR_PX = 3.0  # In a close view that is only a pixel or two of the monitor's.
_FINE_MATCHED = 50  # The fewest blocks of a fine template that must match,
_FINE_SHARE = 0.38  # and their least share. The rest may not have been revealed yet.
_FINE_ERROR = 0.012  # Of the picture's size. Sparse text says little of where the blank corners are.
_SMEARED_STEPS = 2  # How much coarser a blurred template is.
EXPOSURES_S = (0.005, 0.01, 0.018, 0.032)
_LEAST_SMEAR = 0.04  # In half-widths of the picture. Less does no harm.


def finest_step(reference: Reference, placement: Placement) -> int:
    """Return the template resolution to finish on: about the picture's in the frame, within a bound on the cost."""
    kept_area = reference.kept_size[0] * reference.kept_size[1]
    most = _CLOSE_AREA if placement.is_close else _MAX_AREA
    area = min(placement.area_px, most / max(placement.in_view, 0.02), max(kept_area, 4 * _MIN_AREA))
    return step_for(area)


def fine_step(reference: Reference, placement: Placement) -> int | None:
    """Return the resolution for a close look at a picture that is large in the frame. None if it is not."""
    area = min(placement.area_px / 3, _FINE_AREA / max(placement.in_view, 0.02), math.prod(reference.kept_size))
    step = step_for(area)
    return step if step > finest_step(reference, placement) and not placement.is_close else None


def is_large(fit: Fit) -> bool:
    """Whether the frame shows the picture in enough detail for a fine template."""
    return fit.template.is_fine or fine_step(fit.template.reference, fit.placement) is not None


def examine(frame: Frame, reference: Reference, guess: Placement, prior: Prior, *, near: bool) -> Fit | None:
    """Fit a fine template, if the picture is large enough for one. The guess is `near`, or within about 1%."""
    if not guess.in_view or (step := fine_step(reference, guess)) is None:
        return None
    if not near:
        fit = align(frame, template(reference, step - 2), guess, prior, 8, enough=0.25)
        if fit is None or fit.score < 0.15:
            return None
        guess = fit.placement
    return align(frame, template(reference, step, 0j, True), guess, prior, 12, enough=0.8)


def is_verified(fit: Fit, *, held: bool) -> bool:
    """Whether the picture is there, and placed precisely. One that is `held` from the last frame needs less proof."""
    if fit.template.is_fine:
        evidence, limit_px = weigh(fit), _FINE_ERROR * math.sqrt(fit.placement.area_px)
        enough = max(_FINE_MATCHED, _FINE_SHARE * (evidence.matched + evidence.absent + evidence.foreign))
        is_there = evidence.matched >= enough and evidence.confidence >= LEAST
        return fit.settled and is_there and fit.error_from(fit.correlations > MATCHED) < limit_px
    chance = 1.2 / math.sqrt(fit.support + 1e-6)  # What a wrong picture can reach by being aligned.
    limit_px = _CLOSE_ERROR_PX if fit.placement.is_close else 2.5 if fit.score > _CLEAR else 1.5
    limit_px *= max(fit.placement.optics.lens.size_px[0] / 752, 1)
    return fit.settled and fit.score > (0.3 if held else 0.42) + chance and fit.error_px < limit_px


def nudge(frame: Frame, reference: Reference, guess: Placement) -> Fit | None:
    """Fit from a guess that is within a pixel or two."""
    if not guess.in_view:
        return None
    return align(frame, template(reference, finest_step(reference, guess)), guess, TRACKED, 3, enough=0.4)


def refine(frame: Frame, reference: Reference, guess: Placement, prior: Prior) -> Fit | None:
    """Fit from a guess that is within about 5% of the picture's width. A large one is fitted finely, if it can be."""
    if not guess.in_view:
        return None
    coarse = _coarse_to_finest(frame, reference, guess, prior)
    if fine_step(reference, guess) is None:
        return coarse
    # Coarse levels reach further, but a border, a presenter or a missing paragraph can pull them off a good guess.
    first = examine(frame, reference, coarse.placement, prior, near=True) if coarse and coarse.score > 0.3 else None
    is_clear = first and first.score > _CLEAR and is_verified(first, held=False)
    second = None if is_clear else examine(frame, reference, guess, prior, near=False)
    # Blur takes the fine detail away. But a fine fit that matches and is only loose is no reason to trust a coarse one.
    fine = [it for it in (first, second) if it and (is_verified(it, held=False) or is_loose(it))]
    return max(fine, key=lambda it: (is_verified(it, held=False), weigh(it).worth_px), default=coarse)


def is_loose(fit: Fit) -> bool:
    """Whether a fit that is not verified shows the picture all the same, and only its place is in doubt."""
    return fit.template.is_fine and weigh(fit).matched >= _FINE_MATCHED and weigh(fit).confidence >= SURE


def _coarse_to_finest(frame: Frame, reference: Reference, guess: Placement, prior: Prior) -> Fit | None:
    finest = finest_step(reference, guess)
    for step in () if guess.is_close else (finest - 2 * STEPS_PER_OCTAVE, finest - STEPS_PER_OCTAVE):
        if 4 ** (step / STEPS_PER_OCTAVE) * guess.in_view >= _MIN_AREA * 0.7:
            fit = align(frame, template(reference, step), guess, prior, 6, enough=0.25)
            if fit is None or fit.score < 0.15:
                return None
            guess = fit.placement
    return align(frame, template(reference, finest), guess, prior, 8, enough=0.25)


def locate(frame: Frame, reference: Reference, guess: Placement, reach_px: float, *, held: bool) -> Fit | None:
    """Return a verified fit from a guess that may be shifted by up to `reach_px`."""
    nearer = slide(frame, reference, guess, reach_px)
    fit = nearer and refine(frame, reference, nearer, TRACKED if held else GUESSED)
    return fit if fit and is_verified(fit, held=held) else None


def exchange(frame: Frame, fit: Fit, lookalike: Reference) -> Fit | None:
    """Fit another picture in the same place."""
    if smear := fit.template.smear:
        step = finest_step(lookalike, fit.placement) - _SMEARED_STEPS
        return align(frame, Template(lookalike, step, smear), fit.placement, TRACKED, 6, enough=0.25)
    return refine(frame, lookalike, fit.placement, TRACKED)


def sharpened(frame: Frame, fit: Fit, velocity: complex) -> Fit:
    """Return a better fit if motion blur is what spoils this one."""
    smeared = unsmear(frame, fit.template.reference, fit.placement, velocity) if fit.score < _CLEAR else None
    # A coarser template scores a little higher anyway.
    return smeared if smeared and smeared.score > fit.score + 0.06 and is_verified(smeared, held=True) else fit


def unsmear(frame: Frame, reference: Reference, guess: Placement, velocity: complex) -> Fit | None:
    """Fit a picture that is blurred by moving at `velocity` pixels a second. The exposure is unknown: try a few."""
    if not guess.in_view:
        return None
    speed = complex(*np.linalg.solve(guess.matrix[:2, :2] / guess.matrix[2, 2], (velocity.real, velocity.imag)))
    step = finest_step(reference, guess) - _SMEARED_STEPS
    smears = (speed * exposure_s for exposure_s in EXPOSURES_S if _LEAST_SMEAR < abs(speed) * exposure_s < 0.6)
    fits = (align(frame, Template(reference, step, smear), guess, TRACKED, 6, enough=0.25) for smear in smears)
    return max(filter(None, fits), key=lambda fit: fit.score, default=None)


def slide(frame: Frame, reference: Reference, guess: Placement, reach_px: float) -> Placement | None:
    """Move a guess, by up to `reach_px`, to where the picture correlates best. None if it does nowhere."""
    if not guess.is_plausible:
        return None
    octaves = round(math.log2(max(guess.area_px / (frame.size_px[0] * frame.size_px[1]), 1)))
    size = size_with_area(reference.size_px, _SLIDE_AREA * 2 ** min(octaves, 4))
    score, nearer = Vicinity(frame, guess, size, reach_px).best(outline(reference, size))
    return nearer if score > 0.15 * max(guess.in_view, 0.3) else None


class Vicinity:
    """The frame's local contrast within `reach_px` of a guess, in which to look for patterns of `size`."""

    def __init__(self, frame: Frame, guess: Placement, size: Size, reach_px: float) -> None:
        self._guess, self._size = guess, size
        self._margin = min(math.ceil(reach_px / math.sqrt(guess.area_px / (size[0] * size[1]))), 128)
        pixels, inside = canvas(frame, guess, size, self._margin)
        self._contrast = (contrast(pixels) * inside)[1:-1, 1:-1]

    def best(self, pattern: Floats) -> tuple[float, Placement]:
        """Return the share of a pattern of contrast that is found at its best place, and that place."""
        pattern = pattern[1:-1, 1:-1]
        scores = cv2.matchTemplate(self._contrast, pattern, cv2.TM_CCORR)
        _, best, _, (x, y) = cv2.minMaxLoc(scores)
        dx, dy = x - self._margin + _vertex(scores[y], x), y - self._margin + _vertex(scores[:, x], y)
        place = self._guess.adjusted(shift(2 * dx / self._size[0], 2 * dy / self._size[1]))
        return best / (float(np.vdot(pattern, pattern)) + 1e-6), place


def _vertex(values: cv2.typing.MatLike, peak: int) -> float:
    """Return the offset of the parabola through a peak and its neighbours."""
    if not 0 < peak < len(values) - 1:
        return 0.0
    before, at, after = values[peak - 1 : peak + 2].tolist()
    return float((after - before) / (2 * (2 * at - before - after) + 1e-9))
