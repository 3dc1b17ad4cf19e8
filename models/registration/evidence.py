"""What a fit's blocks say of whether the frame shows this picture, or only one with parts in common."""

import functools
from typing import NamedTuple

import numpy as np

from .align import Fit
from .contradiction import Lighting

# Confidences: below the first no picture is locked. A large one needs the second unless it is announced or held,
# and the third to be taken without asking whether another picture explains the frame better.
LEAST, SURE, FLAWLESS = 0.5, 0.82, 0.96
MATCHED = 0.7  # The correlation of a block that shows what the picture has there.
_UNLIKE = 0.45  # Below this, a block shows something else.
_FAINTEST = 0.12  # Detail counts if it has this share of the energy that matched blocks typically have.
# A slide may be partly revealed, and light tints wash out. What is absent weighs this much beside what is foreign.
_ABSENT = 0.25
_UNEVEN = 0.2  # Only what is darker or lighter by more than this is taken for a presenter or a hand.


class Evidence(NamedTuple):
    """Numbers of blocks, apart from the picture's border."""

    matched: float  # The picture's detail that the frame shows,
    absent: float  # and that it does not, or that is hidden.
    foreign: float  # The frame's detail that is not the picture's.
    block_px: float  # The area of a block in the frame.

    @property
    def confidence(self) -> float:
        """The share of all that detail on which the picture and the frame agree."""
        return self.matched / (self.matched + self.foreign + _ABSENT * self.absent + 1e-6)

    @property
    def matched_px(self) -> float:
        """How much of the frame the picture explains."""
        return self.matched * self.block_px

    @property
    def worth_px(self) -> float:
        """That, less some of what it wrongly expects. The best of rivals has most."""
        return (self.matched - _ABSENT / 2 * self.absent) * self.block_px


@functools.lru_cache(16)
def weigh(fit: Fit) -> Evidence:
    """Return the evidence for a fit."""
    template, counted = fit.template, fit.visible & fit.template.telling[fit.window]
    texture, is_matched = template.texture[fit.window] * counted, fit.correlations > MATCHED
    block_px = fit.placement.area_px / template.texture.size
    if not (sure := is_matched & (texture > 0.5)).any():
        return Evidence(0, float(texture.sum()), 0, block_px)
    foreign = counted & (fit.correlations < _UNLIKE) & (fit.detail > _FAINTEST * np.median(fit.detail[sure]))
    if np.count_nonzero(foreign) > 0.02 * np.count_nonzero(sure):
        foreign &= ~Lighting(fit, _UNEVEN).covered
    absent = texture * (fit.correlations < _UNLIKE) * ~foreign
    return Evidence(float(texture[is_matched].sum()), float(absent.sum()), float(foreign.sum()), block_px)
