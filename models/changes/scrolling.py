"""Finds the pane whose content has scrolled, and what else has changed meanwhile.

It is written for scrolling up and down. For left and right, the images are transposed.
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from ..images import Image
from .boxes import Box, merge, union
from .difference import FAINT, Difference
from .motion import Motion
from .pixels import CELL, above, cells_with, edges, grey, in_cells, soft_cells, unlike
from .shift import likely_shifts

_MISFIT = 11  # Grey levels by which a soft cell may differ from the content that should have moved there.
_MIN_CELLS = 12  # That must have moved.
_MIN_FIT = 0.6
_MAX_SMOOTH = 70  # Pixels. After a longer jump, too much is alike by chance to trust small likenesses.


def find_motion(
    before: Image, after: Image, changes: Difference, extent: Box, scale: int, last: Motion | None, films: list[Box]
) -> Motion | None:
    """The move that explains the `changes` within `extent` from one RGB image to the next. The `last` one is a hint.

    What plays in `films` fits no move, and so does not show where the pane ends.
    """
    images = [grey(before), grey(after), changes.mask(Box.whole(after))]
    for sideways in (True, False) if last and last.by[0] else (False, True):
        hint = last if last and bool(last.by[0]) == sideways else None
        if sideways:
            turned = [np.asarray(cv2.transpose(image), np.uint8) for image in images]
            hint, playing = hint.transpose() if hint else None, [film.transpose() for film in films]
            if motion := _find_upright(turned, extent.transpose(), scale, hint, playing):
                return motion.transpose()
        elif motion := _find_upright(images, extent, scale, hint, films):
            return motion
    return None


def _find_upright(images: list[Image], extent: Box, scale: int, last: Motion | None, films: list[Box]) -> Motion | None:
    old, new, differing = images
    shifts = [by for shift in likely_shifts(extent.cut(old), extent.cut(new)) if (by := round(shift * scale) / scale)]
    if not shifts:
        return None
    pair = _Pair(old, new, differing, extent)
    best = None
    for by in shifts:
        trial = _Trial(pair, by)
        if trial.fit >= _MIN_FIT and (best is None or trial.fit > best.fit + 0.02):
            best = trial
        if trial.fit > 0.9:
            break
    return best.motion(last, films) if best else None


class _Pair:
    """Two grey images, and what can be said of their cells without knowing the move."""

    def __init__(self, old: Image, new: Image, differing: Image, extent: Box) -> None:
        self.old, self.new, self.differing, self.soft = old, new, differing, soft_cells(new)
        self.changed = cells_with(unlike(old, new, 2 * FAINT))
        detailed = cells_with(edges(new))
        self.still, self.telling = detailed & ~self.changed, np.zeros_like(detailed)
        if cv2.countNonZero(detailed & self.changed) < 0.15 * cv2.countNonZero(cells_with(differing)):
            self.changed, detailed = (
                cells_with(unlike(old, new, FAINT // 2)),
                cells_with(edges(new, 4)),
            )  # A soft photograph.
        in_cells(extent).cut(self.telling)[:] = in_cells(extent).cut(detailed & self.changed)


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
        self._misfit = unlike(soft_cells(self._expected), pair.soft, _MISFIT)
        self._untested = np.zeros_like(self._misfit)  # It has come from outside the image.
        self._untested[: -(-start // CELL)] = self._untested[end // CELL :] = 255
        telling = pair.telling & ~self._untested
        # Cells of any texture match by chance, but not their neighbours too.
        self._moved = telling & ~above(cv2.dilate(self._misfit, np.ones((3, 5), np.uint8)), 0)
        self._core = self._find_core(telling)
        moved = cv2.countNonZero(self._core.cut(self._moved)) if self._core.area else 0
        enough = moved >= max(_MIN_CELLS, 0.3 * cv2.countNonZero(telling))
        enough &= abs(by) <= _MAX_SMOOTH or self._core.height > 4  # One line of text is much like another.
        self.fit = moved / cv2.countNonZero(self._core.cut(telling)) if enough else 0.0

    def _find_core(self, telling: Image) -> Box:
        """The box of the rows and columns of cells in which a fair share of the changed edges have moved."""
        rows, columns = (
            np.flatnonzero(_count(self._moved, axis) > np.maximum(0.4 * _count(telling, axis), 1)) for axis in (1, 0)
        )
        if not len(rows) or not len(columns):
            return Box(0, 0, 0, 0)
        return Box(int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1)

    def motion(self, last: Motion | None, films: list[Box]) -> Motion:
        """Work out the pane, and what in it has not moved along. The `last` move may have been in the same pane."""
        pair, whole = self._pair, Box.whole(self._pair.new)
        arrived = self._core.times(CELL).clip(whole)
        core = union([arrived, arrived.shift(0, -self._reach)]).clip(whole)
        content = self._content(core, films)
        left, right = _over_blank(pair.new[content.top : content.bottom : CELL].T, content.left, content.right)
        top, bottom = _over_blank(pair.new[:, content.left : content.right : CELL], content.top, content.bottom)
        pane, fixed = self._between_bars(Box(left, top, right, bottom)), []
        core, content = core.clip(pane), content.clip(pane)
        if last and pane.share_in(last.pane) > 0.95 and pane.area > 0.5 * last.pane.area:
            pane, fixed = self._between_bars(union([pane, last.pane])), self._newly_fixed(pane, last.changed)
        # A blank margin may belong to a header of the page's colour, so the strip is counted from the content.
        if self._reach > 0:
            entered = pane._replace(bottom=content.top + self._reach)
        else:
            entered = pane._replace(top=content.bottom + self._reach)
        return Motion(
            (0.0, self._by), self._error(arrived), core, pane, self._rest(pane, entered), tuple(fixed), pair.changed
        )

    def _between_bars(self, pane: Box) -> Box:
        """Cut a fixed header and footer off `pane`. What changes in them, such as a clock, may have drawn it there."""
        inner = self._core.pad(-1).times(CELL)
        if inner.height < CELL:
            return pane
        pair, columns = self._pair, slice(pane.left, pane.right, 2 * CELL)
        old, new = (np.ascontiguousarray(image[:, columns]) for image in (pair.old, pair.new))
        rules = np.flatnonzero(_count(edges(old) & edges(new), 1) > 0.7 * new.shape[1])
        same = _count(unlike(old, new, FAINT), 1) < 0.1 * new.shape[1]
        tops = [row for row in rules if pane.top < row <= inner.top and same[pane.top : row].all()]
        bottoms = [row for row in rules if inner.bottom <= row < pane.bottom and same[row : pane.bottom].all()]
        return pane._replace(top=int(max(tops, default=pane.top)), bottom=int(min(bottoms, default=pane.bottom)))

    def _error(self, arrived: Box) -> float:
        """What the move leaves of the difference in `arrived`. Smoothing leaves out the aliasing."""
        new, old, expected = (
            cv2.GaussianBlur(arrived.cut(image)[:, :: 3 * CELL].astype(np.float32), (1, 9), 2)
            for image in (self._pair.new, self._pair.old, self._expected)
        )
        return cv2.norm(expected, new, cv2.NORM_L1) / max(cv2.norm(old, new, cv2.NORM_L1), 1)

    def _content(self, core: Box, films: list[Box]) -> Box:
        """Grow `core` over all changes up to what stands still or changes otherwise."""
        pair, inner = self._pair, in_cells(core)
        rows = slice(self._core.top, self._core.bottom)
        misfit = self._misfit.copy()
        for film in films:
            in_cells(union([film, film.shift(0, self._reach)])).pad(1).cut(misfit)[:] = 0
        left, right = _spread(_count(misfit[rows], 0) > _count(self._moved[rows], 0) + 1, inner.left, inner.right)
        still, changed = (_count(mask[:, left:right], 1) for mask in (pair.still & self._misfit, pair.changed))
        top, bottom = _spread(still > changed + 1, inner.top, inner.bottom)
        limit = Box(left, top, right, bottom).pad(1).times(CELL).clip(Box.whole(pair.new))
        box = Box.around(limit.cut(pair.differing)).shift(limit.left, limit.top)
        return box if box.area else core

    def _rest(self, pane: Box, entered: Box) -> tuple[Box, ...]:
        """The changes in `pane` that are neither moved content nor content that has come into view."""
        pair = self._pair
        left_over = self._misfit & pair.changed
        in_cells(entered.pad(2)).cut(left_over)[:] = 0
        if not cv2.countNonZero(in_cells(pane).cut(left_over)):
            return ()
        # What is as it was is fixed, and no misfit.
        cv2.copyTo(pair.new, ~unlike(pair.old, pair.new, 2 * FAINT), self._expected)
        left_over &= unlike(soft_cells(self._expected), pair.soft, _MISFIT + 3)
        difference = Difference(Box.whole(pair.new), unlike(self._expected, pair.new, FAINT), left_over, noisy=True)
        boxes = (box.clip(pane) for box in difference.blobs())
        return tuple(box for box in boxes if min(box.width, box.height) > CELL and not self._has_emerged(box))

    def _has_emerged(self, box: Box) -> bool:
        """Whether `box` is content that has come out from under something fixed."""
        pair = self._pair
        source = box.shift(0, -self._reach).clip(Box.whole(pair.new))
        if not source.area:
            return True
        if box.height > abs(self._reach) + 2 * CELL:
            return False
        covered = cv2.countNonZero(source.cut(pair.differing)) < 0.35 * source.area
        near = in_cells(source).pad(12 if covered else 2)
        return cv2.countNonZero(near.cut(pair.still & (self._misfit | self._untested))) >= 3

    def _newly_fixed(self, pane: Box, changed_before: Image) -> list[Box]:
        """What came with the last move, perhaps hidden among what came into view, and has not moved along."""
        pair, inner = self._pair, in_cells(pane).pad(-2)
        if abs(self._by) > _MAX_SMOOTH:
            return []
        standing = np.zeros_like(pair.still)
        coloured = unlike(pair.soft, np.full_like(pair.soft, np.median(pair.soft[::4, ::4])), 2 * FAINT)
        # It has not arrived where the move would have taken it.
        missed = np.roll(self._misfit, -round(self._by / CELL), axis=0)
        inner.cut(standing)[:] = inner.cut((pair.still | coloured) & ~pair.changed & changed_before & missed)
        standing = np.asarray(cv2.morphologyEx(standing, cv2.MORPH_OPEN, np.ones((1, 3), np.uint8)), np.uint8)
        if cv2.countNonZero(standing) < _MIN_CELLS:
            return []
        boxes = Difference(Box.whole(pair.new), ~pair.differing, standing, noisy=True).blobs()
        return [
            box
            for box in merge(boxes, 3 * CELL)
            if box.height > CELL
            and cv2.countNonZero(in_cells(box).pad(1).cut(pair.still)) >= _MIN_CELLS / 2
            and cv2.countNonZero(in_cells(box).cut(standing)) >= _MIN_CELLS
            and cv2.norm(box.cut(pair.old), box.cut(pair.new), cv2.NORM_L1) < 2.5 * box.area
        ]


def _count(mask: Image, axis: int) -> NDArray[np.int32]:
    """How many are set in each column (axis 0) or row (axis 1)."""
    return np.asarray(cv2.reduce(mask, axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel() // 255, np.int32)


def _spread(stops: NDArray[np.bool_], start: int, end: int) -> tuple[int, int]:
    """Widen the range from `start` to `end` up to the nearest stop on each side."""
    earlier, later = np.flatnonzero(stops[:start]), np.flatnonzero(stops[end:])
    return int(earlier[-1]) + 1 if len(earlier) else 0, end + int(later[0]) if len(later) else len(stops)


def _over_blank(lines: Image, start: int, end: int) -> tuple[int, int]:
    """Widen a range of `lines` over a margin: lines that are all alike, and of the colour of the range."""

    def margin(beyond: Image, last: Image) -> int:
        if not len(beyond) or np.mean(np.abs(beyond[0].astype(np.int16) - last) > FAINT // 3) > 0.8:
            return 0
        unequal = (np.abs(beyond.astype(np.int16) - beyond[0]) > FAINT // 2).sum(axis=1) > 1
        return int(unequal.argmax()) if unequal.any() else len(beyond)

    inset = min(2 * CELL, (end - start) // 2)  # The outermost lines may be a blend, or a codec's halo.
    return start - margin(lines[:start][::-1], lines[start + inset]), end + margin(lines[end:], lines[end - 1 - inset])
