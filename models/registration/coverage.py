"""Where a search for further pictures is worth its cost. Most rooms have none, so what was seen once can wait."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from ...client.protocol.envelope import Point
from ..geometry.lens import Lens
from .egomotion import changes
from .places import OUTLINE, bearing, painted_over, turning
from .schedule import Area
from .view import Frame, Placement, grid

Cell = tuple[int, int]  # A direction in the room.
Parts = NDArray[np.bool_]  # A choice among the frame's parts, by row and column.

_COLUMNS, _ROWS = 12, 8  # The frame is rationed in so many parts.
_ENOUGH_NEW = 6  # Parts. Fewer come into view as the head sways.
_RETRY_S = (0.15, 0.3, 1, 2, 4, 8, 16)  # Before a suspicious part is searched again, by how often that was in vain.
_EVERYWHERE_S = (0, 30, 60, 120)  # The same for the whole frame.
_FRAMES_PER_S = 0.1  # The allowance for searches on suspicion, in whole frames' worth of pixels.
_SAVED_FRAMES = 2.0  # The most of it that can build up.
_SEARCH_AREA = 800 * 600  # A larger part is searched at this size.
_CHANGE_WIDTH_PX = 94  # Frames are halved until they are about this wide, to see what changed.


class Coverage:
    """Remembers which directions of the room were searched, and when. All times are the frames' own."""

    def __init__(self, lens: Lens) -> None:
        self._lens = lens
        self._part_px = lens.size_px[0] / _COLUMNS, lens.size_px[1] / _ROWS
        centres = grid((np.arange(_COLUMNS) + 0.5) * self._part_px[0], (np.arange(_ROWS) + 0.5) * self._part_px[1])
        # As through a pinhole: a wide lens's corners would spread the parts over many cells.
        self._bearings = np.array([[bearing(lens, complex(x, y)) for x, y in row] for row in centres.tolist()])
        self._cell_deg = float(np.ptp(self._bearings.real)) / (_COLUMNS - 1)
        self.heading_deg = 0j  # What the head's turns have added to every bearing.
        self._seen: set[Cell] = set()
        self._retries: dict[Cell, tuple[float, int]] = {}  # When the next may be, and how many there were.
        self._suspects: set[Cell] = set()
        self._everywhere_us, self._everywhere_count = -math.inf, 0
        self._wanted = False
        self._allowance = _SAVED_FRAMES
        self._before: tuple[Frame, complex, Sequence[Placement]] | None = None  # With its heading and claims.

    def news(self) -> None:
        """Note that there is a new picture to look for, anywhere."""
        self._wanted = True

    def found(self) -> None:
        """Note that a search paid off. Where there are several pictures, there may be more."""
        self._allowance, self._everywhere_count = _SAVED_FRAMES, 1
        self._retries.clear()

    def vacated(self, place: Placement) -> None:
        """Note that a picture was given up here, in view or not, so that the place is searched when next seen."""
        if place.is_plausible:
            x, y = cv2.perspectiveTransform(OUTLINE, place.matrix).reshape(-1, 2).T
            cells = self._cells(np.array([bearing(self._lens, point) for point in (x + 1j * y).tolist()]))
            self._suspects.update(cells)
            for cell in cells:
                self._retries.pop(cell, None)

    def areas(self, frame: Frame, claimed: Sequence[Placement], suspicious: Sequence[Point]) -> list[Area]:
        """Return what to search now: all of the frame, or what is new in it, or what is suspicious or has changed."""
        t_us = frame.t_us
        if self._before:
            earned = (t_us - self._before[0].t_us) * 1e-6 * _FRAMES_PER_S
            self._allowance = min(self._allowance + earned, _SAVED_FRAMES)
        self._suspects.update(self._cells(self._bearings[self._changed(frame, claimed)]))
        self._before = frame, self.heading_deg, claimed

        waited_s = (t_us - self._everywhere_us) * 1e-6
        if waited_s >= _nth(_EVERYWHERE_S, self._everywhere_count) or (self._wanted and self._spend(1)):
            self._everywhere_us, self._everywhere_count, self._wanted = t_us, self._everywhere_count + 1, False
            return [self._searching(np.ones((_ROWS, _COLUMNS), np.bool_))]

        cells = self._cells(self._bearings)
        new = np.reshape([cell not in self._seen for cell in cells], (_ROWS, _COLUMNS))
        new[[0, -1]] = new[:, [0, -1]] = False  # A picture at the very edge is mostly out of view.
        if new.sum() >= _ENOUGH_NEW:
            sides = new & (new.sum(axis=0) > _ROWS // 2)  # Apart, or the box around an L would be the whole frame.
            return [self._searching(_around(sides if sides.any() else new))]

        pointed = [self._part(point) for point in suspicious]
        for part in [*pointed, *(part for part, cell in enumerate(cells) if cell in self._suspects)]:
            if part is not None and t_us >= self._retries.get(cells[part], (t_us, 0))[0]:
                return self._retry(t_us, part, cells)
        return []

    def _retry(self, t_us: int, part: int, cells: list[Cell]) -> list[Area]:
        """Return the area around a suspicious part and the suspects that touch it, if the allowance permits."""
        chosen = np.array([cell in self._suspects for cell in cells])
        chosen[part] = True
        _, patches = cv2.connectedComponents(chosen.reshape(_ROWS, _COLUMNS).view(np.uint8))
        box = _around(patches == patches.flat[part], 2 if chosen.sum() < 4 else 1)
        if not self._spend(float(box.mean())):
            return []
        for cell in set(self._cells(self._bearings[_around(patches == patches.flat[part], 1)])):
            count = self._retries.get(cell, (0, 0))[1]
            self._retries[cell] = t_us + _nth(_RETRY_S, count) * 1e6, count + 1
        return [self._searching(box)]

    def _spend(self, frames: float) -> bool:
        affordable = self._allowance >= frames
        self._allowance -= frames * affordable
        return affordable

    def _searching(self, box: Parts) -> Area:
        """Note that a box of parts is searched, and return it as an area."""
        self._suspects.difference_update(self._cells(self._bearings[box]))
        inner = self._bearings[1:-1, 1:-1][box[1:-1, 1:-1]]
        nudges = np.array([[1 + 1j], [1 - 1j], [-1 + 1j], [-1 - 1j]]) * self._cell_deg / 3  # Parts straddle cells.
        self._seen.update(self._cells(inner + nudges))
        x, y, columns, rows = cv2.boundingRect(box.view(np.uint8))
        left, top, right, bottom = np.rint(np.multiply((x, y, x + columns, y + rows), self._part_px * 2)).astype(int)
        zoom = min(math.sqrt(_SEARCH_AREA / ((right - left) * (bottom - top))), 1)
        return Area((int(left), int(top), int(right), int(bottom)), zoom)

    def _changed(self, frame: Frame, claimed: Sequence[Placement]) -> Parts:
        """Return the parts that look different since the last call, apart from the claimed places."""
        if not self._before or abs(swing_deg := self.heading_deg - self._before[1]) > 2:
            return np.zeros((_ROWS, _COLUMNS), np.bool_)
        before, _, claimed_before = self._before
        level = max(round(math.log2(frame.size_px[0] / _CHANGE_WIDTH_PX)), 0)
        changed = changes(before.level(level), frame.level(level), turning(self._lens, swing_deg), 2**level)
        if not changed.any():
            return np.zeros((_ROWS, _COLUMNS), np.bool_)
        rest = painted_over(changed * np.uint8(255), [*claimed, *claimed_before], 0, scale=2**level, reach=1.3)
        return np.asarray(cv2.resize(rest, (_COLUMNS, _ROWS), interpolation=cv2.INTER_AREA) > 80)

    def _part(self, point: Point) -> int | None:
        column, row = (at / side for at, side in zip(point, self._part_px, strict=True))
        return int(row) * _COLUMNS + int(column) if 0 <= column < _COLUMNS and 0 <= row < _ROWS else None

    def _cells(self, bearings_deg: NDArray[np.complex128]) -> list[Cell]:
        at = np.rint((bearings_deg.ravel() - self.heading_deg) / self._cell_deg)
        return list(zip(at.real.astype(int).tolist(), at.imag.astype(int).tolist(), strict=True))


def _nth(waits_s: Sequence[float], count: int) -> float:
    return waits_s[min(count, len(waits_s) - 1)]


def _around(parts: Parts, margin: int = 1) -> Parts:
    """Return the box around some parts, with room for a picture that reaches into them."""
    x, y, columns, rows = cv2.boundingRect(parts.view(np.uint8))
    box = np.zeros_like(parts)
    box[max(y - margin, 0) : y + rows + margin, max(x - margin, 0) : x + columns + margin] = True
    return box
