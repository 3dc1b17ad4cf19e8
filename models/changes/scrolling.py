"""Finds the pane whose content has scrolled, and what else has changed meanwhile.

It is written for scrolling up and down. For left and right, the images are transposed.
"""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..images import Image
from .boxes import Box, union
from .difference import FAINT, Difference
from .pixels import CELL, above, cells, edges, grey, unlike
from .shift import likely_shifts

_MISFIT = 16  # Grey levels by which a cell's mean may differ from that of the content that should have moved there.
_MIN_CELLS = 12  # That must have moved.
_MIN_FIT = 0.6
_BAR = 12  # Pixels across a scroll bar, at most.


@dataclass(frozen=True, slots=True)
class Motion:
    """Content that has moved along one axis, in snapshot pixels."""

    by: tuple[float, float]
    pane: Box  # It reaches across blank margins, up to whatever has stood still.
    core: Box  # Where content was seen to move from and to.
    fit: float  # The share of the changes in `core` that the move explains.
    rest: tuple[Box, ...]  # Changes in the pane that it does not explain.
    entered: Box  # The strip of the pane that has come into view.

    def apply(self, before: Image, after: Image) -> None:
        """Scroll `before` in place where there are other changes, so that it shows what those have covered."""
        x, y = round(self.by[0]), round(self.by[1])
        boxes = [box.pad(4).clip(self.pane).clip(self.pane.shift(x, y)) for box in self.rest]
        sources = [(box, box.shift(-x, -y).cut(before).copy()) for box in boxes if box.area]
        if sources:
            self.pane.cut(before)[:] = self.pane.cut(after)
        for box, source in sources:
            box.cut(before)[:] = source

    def is_bar(self, box: Box) -> bool:
        """Whether `box` could be part of the pane's scroll bar."""
        pane, thumb = (self.pane, box) if self.by[1] else (self.pane.transpose(), box.transpose())
        return thumb.width <= _BAR and min(abs(thumb.right - pane.right), abs(thumb.left - pane.left)) <= 2 * _BAR


def find_motion(before: Image, after: Image, changed: Box, scale: int, sideways_first: bool) -> Motion | None:
    """The move that explains most changes within `changed` from one RGB image to the next, if there is one."""
    old, new = grey(before), grey(after)
    for sideways in (sideways_first, not sideways_first):
        if not sideways:
            if motion := _find_upright(old, new, changed, scale):
                return motion
        elif motion := _find_upright(_transpose(old), _transpose(new), changed.transpose(), scale):
            pane, core, entered = motion.pane.transpose(), motion.core.transpose(), motion.entered.transpose()
            rest = tuple(box.transpose() for box in motion.rest)
            return replace(motion, by=motion.by[::-1], pane=pane, core=core, rest=rest, entered=entered)
    return None


def _transpose(brightness: Image) -> Image:
    return np.asarray(cv2.transpose(brightness), np.uint8)


def _find_upright(old: Image, new: Image, changed: Box, scale: int) -> Motion | None:
    shifts = likely_shifts(changed.cut(old), changed.cut(new))
    shifts = [by for shift in shifts if (by := round(shift * scale) / scale)]
    if not shifts:
        return None
    pair = _Pair(old, new)
    best = None
    for by in shifts:
        trial = _Trial(pair, by)
        if trial.fit >= _MIN_FIT and (best is None or trial.fit > best.fit + 0.02):
            best = trial
        if trial.fit > 0.97:
            break
    return best.motion() if best else None


class _Pair:
    """Two grey images, and what can be said of their cells without knowing the move."""

    def __init__(self, old: Image, new: Image) -> None:
        self.old, self.new, self.new_cells = old, new, cells(new)
        self.pixels = unlike(old, new, FAINT)
        self.changed = above(cells(unlike(old, new, 2 * FAINT)), 0)
        self.edges = above(cells(edges(new)), 0)
        self.still = self.edges & ~above(cells(self.pixels), 0)


class _Trial:
    """Tests a move of `by` pixels downwards, cell by cell."""

    def __init__(self, pair: _Pair, by: float) -> None:
        self._pair, self._by = pair, by
        self._reach = int(math.copysign(math.ceil(abs(by)), by))
        low, high, height = math.floor(by), math.ceil(by), len(pair.old)
        start, end = max(high, 0), height + min(low, 0)
        self._expected = pair.new.copy()
        sources = pair.old[start - low : end - low], pair.old[start - high : end - high]
        cv2.addWeighted(sources[0], 1 - (by - low), sources[1], by - low, 0, self._expected[start:end])
        self._misfit = unlike(cells(self._expected), pair.new_cells, _MISFIT)
        telling = pair.changed & pair.edges
        telling[: -(-start // CELL)] = telling[end // CELL :] = 0
        # Cells of any texture match by chance, but not all of their neighbours too.
        self._moved = telling & ~above(cv2.dilate(self._misfit, np.ones((3, 3), np.uint8)), 0)
        self._core = self._find_core(telling)
        moved = cv2.countNonZero(self._core.cut(self._moved)) if self._core.area else 0
        self.fit = moved / cv2.countNonZero(self._core.cut(telling)) if moved >= _MIN_CELLS else 0.0
        if moved < 0.1 * cv2.countNonZero(telling):
            self.fit = 0.0

    def _find_core(self, telling: Image) -> Box:
        """The box of the rows and columns of cells in which a fair share of the changed edges have moved."""
        rows, columns = (
            np.flatnonzero(_count(self._moved, axis) > np.maximum(0.4 * _count(telling, axis), 1)) for axis in (1, 0)
        )
        if not len(rows) or not len(columns):
            return Box(0, 0, 0, 0)
        return Box(int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1)

    def motion(self) -> Motion:
        """Work out the pane, and the changes in it that the move leaves over."""
        pair, whole = self._pair, Box.whole(self._pair.new)
        arrived = self._core.times(CELL).clip(whole)
        core = union([arrived, arrived.shift(0, -self._reach)]).clip(whole)
        pane = self._pane(core)
        if self._reach > 0:
            entered = pane._replace(bottom=min(pane.top + self._reach, pane.bottom))
        else:
            entered = pane._replace(top=max(pane.bottom + self._reach, pane.top))
        left_over = self._misfit & pair.changed
        rest = []
        if cv2.countNonZero(left_over):
            difference = Difference(whole, unlike(self._expected, pair.new, FAINT), left_over, noisy=True)
            boxes = (box.clip(pane) for box in difference.blobs([entered.pad(2)]))
            rest = [box for box in boxes if min(box.width, box.height) > CELL and not self._has_emerged(box, entered)]
        return Motion((0.0, self._by), pane, core, self.fit, tuple(rest), entered)

    def _pane(self, core: Box) -> Box:
        """Grow `core` over all changes up to what stands still or changes otherwise, and then over blank margins."""
        pair, whole = self._pair, Box.whole(self._pair.new)
        inner = Box(core.left // CELL, core.top // CELL, -(-core.right // CELL), -(-core.bottom // CELL))
        rows = slice(self._core.top, self._core.bottom)
        foreign = _count(pair.still[rows] | self._misfit[rows], 0) > 1
        left, right = _spread(foreign, inner.left, inner.right)
        top, bottom = _spread(
            _count(pair.still[:, left:right], 1) > _count(pair.changed[:, left:right], 1) + 1, inner.top, inner.bottom
        )
        limit = Box(left, top, right, bottom).times(CELL).clip(whole)
        box = Box.around(limit.cut(pair.pixels)).shift(limit.left, limit.top)
        if not box.area:
            return core
        left, right = _over_blank(pair.new[box.top : box.bottom].T, box.left, box.right)
        top, bottom = _over_blank(pair.new[:, box.left : box.right], box.top, box.bottom)
        return Box(left, top, right, bottom)

    def _has_emerged(self, box: Box, entered: Box) -> bool:
        """Whether `box` is content that has come out from under something fixed."""
        if box.height <= abs(self._reach) + 2 * CELL and box.gap(entered) <= 4 * CELL and box.width > 20 * box.height:
            return True
        source = box.shift(0, -self._reach).clip(Box.whole(self._pair.new))
        if not source.area or cv2.countNonZero(source.cut(self._pair.pixels)) > 0.35 * source.area:
            return False
        near = Box(*(side // CELL for side in source.pad(6 * CELL)))
        return cv2.countNonZero(near.cut(self._pair.still)) >= 3


def _count(mask: Image, axis: int) -> np.typing.NDArray[np.int32]:
    """How many are set in each column (axis 0) or row (axis 1)."""
    return np.asarray(cv2.reduce(mask, axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel() // 255, np.int32)


def _spread(stops: np.typing.NDArray[np.bool_], start: int, end: int) -> tuple[int, int]:
    """Widen the range from `start` to `end` up to the nearest stop on each side."""
    earlier, later = np.flatnonzero(stops[:start]), np.flatnonzero(stops[end:])
    return int(earlier[-1]) + 1 if len(earlier) else 0, end + int(later[0]) if len(later) else len(stops)


def _over_blank(lines: Image, start: int, end: int) -> tuple[int, int]:
    """Widen a range of `lines` over those that look like the first one outside it, if that continues the range."""
    stops = np.zeros(len(lines), bool)
    for outside, last in ((slice(0, start), start), (slice(end, None), end - 1)):
        unequal = np.abs(lines[outside, ::CELL].astype(np.int16) - lines[last, ::CELL]) > FAINT // 2
        stops[outside] = unequal.mean(axis=1) > 0.6
        beyond = lines[outside, ::CELL].astype(np.int16)
        if len(beyond):
            nearest = beyond[-1 if last == start else 0]
            stops[outside] |= (np.abs(beyond - nearest) > FAINT).sum(axis=1) > 1
    return _spread(stops, start, end)
