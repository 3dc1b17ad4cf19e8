"""Align a sheet to a frame, and judge whether that has placed the screen, rather than content that has scrolled."""

import functools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..align import Alignment, Prior, solve
from ..follow import Vicinity
from ..template import BLOCK, STEPS_PER_OCTAVE
from ..view import Floats, Frame, Placement, contrast
from .layout import Layout
from .reel import Moment, Still
from .sheet import Sheet, sheet
from .surround import BEZELS, Keyframe, painted

_MATCHED = 0.6  # A block that correlates less tells nothing of the screen's place.
_AGREED = 0.67  # The mean correlation that the witnesses of each axis need.
_WITNESSES = 2.5  # The fewest blocks' worth of them.
_BY_CHANCE = 0.04  # This share of moving blocks may look as if they had not moved.
_SLIGHT_PX = 0.7  # Content that may have slipped by no more scene pixels than this is a witness too.
_LIMIT_PX = 1.6  # Of the estimated error, in a frame 752 pixels wide.
_BLANK = 6.0  # Content with fewer textured blocks says nothing of which screen this is.
_FAIR = 0.9  # The score of an edge that is rightly expected not to show.
_DIM = 20  # A screen of about this grey or less tells little of the camera's gain.
_SLIDE_STEPS = 4  # How much coarser than the finest a pattern is slid.


@dataclass(frozen=True)
class Sighting:
    """A sheet as it was aligned to one frame."""

    sheet: Sheet
    alignment: Alignment
    step_px: float  # Scene pixels to one of the sheet's.

    @functools.cached_property
    def screen(self) -> Placement:
        """Where that puts the whole screen."""
        place = self.alignment.placement.before(self.sheet.layout.to_screen)
        return Placement(place.matrix / abs(place.matrix[2, 2]), place.optics)

    @functools.cached_property
    def error_px(self) -> float:
        """The estimated error at the worst place in view, going by the blocks that match and are not moving."""
        matched = self.alignment.correlations > _MATCHED
        return self.alignment.error_from(matched if self.is_resting else matched & ~self._of(self.sheet.moving))

    @functools.cached_property
    def score(self) -> float:
        """The mean correlation of the textured blocks that the sheet knows."""
        return float(np.vdot(self._texture, self.alignment.correlations) / (self._texture.sum() + 1e-6))

    @property
    def edge_score(self) -> float:
        """The same for the blocks on the still's edge."""
        weights = self._texture * ~self._of(self.sheet.content | self.sheet.surroundings)
        return float((np.vdot(weights, self.alignment.correlations) + _FAIR) / (weights.sum() + 1))

    @functools.cached_property
    def likeness(self) -> float | None:
        """The mean correlation of the content, less what chance could give it. None for a blank screen."""
        weights = self._texture * self._of(self.sheet.content)
        support = float(weights.sum())
        if support < _BLANK:
            return None
        return float(np.vdot(weights, self.alignment.correlations)) / support - 1.2 / math.sqrt(support)

    @functools.cached_property
    def agreement(self) -> float:
        """How well what cannot have scrolled matches, on the axis where it does so less. 0 if there is too little."""
        agreement = self._agreement_of(self._texture)
        if agreement > _AGREED or self.is_resting or self.sheet.moment.still.has_edge:
            return agreement
        # What lies below the known part of a screen may be more of the same page, and scroll with it.
        return max(agreement, self._agreement_of(self._texture * ~self._of(self.sheet.layout.below)))

    def _agreement_of(self, firm: Floats) -> float:
        sheet, correlations, needed = self.sheet, self.alignment.correlations, _WITNESSES
        if not self.is_resting:
            needed = max(needed, _BY_CHANCE * float(firm[self._of(sheet.moving)].sum()))
            firm = firm * ~self._of(sheet.moving)
        content = self._of(sheet.content)
        # A vertical edge matches at any height, so each block counts for the axis on which it would notice a shift.
        notices = np.square(sheet.pattern.response[self.alignment.window]).sum(axis=2).reshape(-1, 2)
        witnesses = firm.reshape(-1, 1) * notices / (notices.sum(axis=1, keepdims=True) + 1e-9)
        if sheet.moment.overtaken:
            rim = witnesses * ~content.reshape(-1, 1)
            witnesses = np.where((rim.sum(axis=0) >= 2 * needed) | sheet.moment.behind, rim, witnesses)
        support = witnesses.sum(axis=0)
        return float((correlations.ravel() @ witnesses / support).min()) if support.min() >= needed else 0.0

    @property
    def is_placed(self) -> bool:
        """Whether the screen's place is certain and precise, given that this is the screen."""
        return self.agreement > _AGREED and self.is_precise

    @property
    def is_precise(self) -> bool:
        """Whether the alignment has settled, with a small estimated error."""
        return self.alignment.settled and self.error_px < self._limit_px and self.screen.is_plausible

    @property
    def is_resting(self) -> bool:
        """Whether the content is as good as still."""
        return self.sheet.slip_px * self.step_px <= _SLIGHT_PX

    def keyframe(self, frame: Frame) -> Keyframe:
        """Return the frame that this is a sighting in, as a keyframe."""
        shown = self._of(self.sheet.content) & self.alignment.visible
        seen, expected = (
            self.alignment.raw[shown].sum() / BLOCK**2,
            self.sheet.pattern.levels[self.alignment.window][shown].sum(),
        )
        doubt = _DIM * (int(shown.sum()) + 1)
        bezel = self.sheet.keyframe.bezel if self.sheet.keyframe else BEZELS[-1]
        return Keyframe(frame, self.screen, float((seen + doubt) / (expected + doubt)), bezel)

    @property
    def _limit_px(self) -> float:
        return _LIMIT_PX * max(self.screen.optics.lens.size_px[0] / 752, self.step_px / 2, 1)

    @functools.cached_property
    def _texture(self) -> Floats:
        known = self.alignment.visible & (self.sheet.weights[self.alignment.window] > 0)
        return np.asarray(self.sheet.pattern.texture[self.alignment.window] * known, np.float32)

    def _of(self, blocks: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return blocks[self.alignment.window]


def sight(
    frame: Frame,
    moment: Moment,
    keyframe: Keyframe | None,
    guess: Placement,
    prior: Prior,
    *,
    rounds: int = 6,
    coarser: int = 0,
    blur_px: complex = 0j,
) -> Sighting | None:
    """Align from a guess of the screen's place that is within two of the sheet's pixels. `blur_px` is motion blur."""
    layout = Layout.of(moment.still, guess, coarser)
    start = guess.adjusted(layout.to_screen)
    if not start.is_plausible:
        return None
    smear = 0j
    if blur_px:
        x, y = np.linalg.solve(start.matrix[:2, :2] / start.matrix[2, 2], (blur_px.real, blur_px.imag))
        smear = complex(x * layout.size[0] / 2, y * layout.size[1] / 2)
        if abs(smear) > layout.size[0] / 2:
            return None
    laid, step_px = sheet(moment, layout, keyframe, smear), math.sqrt(start.area_px / math.prod(layout.size))
    found = solve(frame, laid.pattern, start, prior, rounds, 0.35, laid.slack(step_px))
    return Sighting(laid, found, step_px) if found else None


def closer(
    frame: Frame, moment: Moment, keyframe: Keyframe | None, guess: Placement, prior: Prior, blur_px: complex = 0j
) -> Placement | None:
    """Improve a guess that is within about 3% of the screen's width, so that `sight` can finish."""
    rough = sight(frame, moment, keyframe, guess, prior, coarser=STEPS_PER_OCTAVE, blur_px=blur_px)
    return rough.screen if rough and rough.score > 0.15 and rough.screen.is_plausible else None


def slid(
    frame: Frame, stills: list[Still], keyframe: Keyframe | None, guess: Placement, reach_px: float
) -> list[tuple[float, Still, Placement]]:
    """Return the score and the screen's place where each still of one part correlates most, best first."""
    layout = Layout.of(stills[0], guess, _SLIDE_STEPS)
    if not (start := guess.adjusted(layout.to_screen)).is_plausible:
        return []
    vicinity, found = Vicinity(frame, start, layout.size, reach_px), []
    for still in stills:
        score, place = vicinity.best(contrast(painted(still, layout, keyframe)))
        found.append((score, still, place.before(layout.to_screen)))
    return sorted(found, key=lambda each: -each[0])
