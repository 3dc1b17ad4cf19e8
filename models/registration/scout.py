"""Look for further pictures: in parts of the room that are new, where the gaze rests, and ever more rarely elsewhere."""

import math
from collections.abc import Sequence
from concurrent.futures import Future
from typing import NamedTuple

import cv2
import numpy as np

from ...client.protocol.envelope import Point
from ..geometry.lens import Lens
from .align import Fit
from .index import ReferenceIndex
from .optics import Optics
from .places import bearing, same_place, turning
from .reference import Reference
from .registrar import Submit
from .schedule import Area
from .search import Method, candidates
from .view import Frame, Placement, grid

Cell = tuple[int, int]  # A direction in the room.

_COLUMNS, _ROWS = 12, 8  # The frame is rationed in so many parts.
_PLAN_EVERY_US = 100_000
_BLURRING_DEG_S = 25.0  # No search starts in a faster turn.
_IDLE_WAITS_S = (0, 2, 16, 64)  # Before a part is searched again, by how often that was in vain,
_URGENT_WAITS_S = (0, 0.2, 0.5, 1, 2, 4, 8)  # and if the gaze rests there or a picture was lost there.
_SEARCH_AREA = 800 * 600  # A larger part is searched at this size.
_OUTLINE = grid(np.linspace(-1, 1, 5), np.linspace(-1, 1, 5))


class Sighting(NamedTuple):
    """A picture that a search found, and where it should be by now."""

    picture: Reference
    place: Placement


class Scout:
    """Remembers which directions were searched in vain and when, and runs one search at a time."""

    def __init__(self, lens: Lens, method: Method, submit: Submit | None) -> None:
        self._lens, self._method, self._submit = lens, method, submit
        width, height = lens.size_px
        self._part_px = width / _COLUMNS, height / _ROWS
        self._parts = grid((np.arange(_COLUMNS) + 0.5) * self._part_px[0], (np.arange(_ROWS) + 0.5) * self._part_px[1])
        # As through a pinhole: a wide lens's corners would spread the parts over many cells.
        self._bearings = np.array([bearing(lens, complex(x, y)) for x, y in self._parts.reshape(-1, 2).tolist()])
        self._cell_deg = float(np.ptp(self._bearings.real)) / (_COLUMNS - 1)
        self._searched: dict[Cell, tuple[int, int]] = {}  # When last, and how often.
        self._heading_deg = 0j  # What the head's turns have added to every bearing.
        self._speed_deg_s = 0.0
        self._planned_us = -math.inf
        self._running: tuple[Future[list[Fit]], complex] | None = None  # With the heading at its frame.

    def turned(self, swing_deg: complex, elapsed_s: float) -> None:
        """Note how the scene moved since the last frame."""
        self._heading_deg += swing_deg
        self._speed_deg_s = abs(swing_deg) / elapsed_s

    def news(self) -> None:
        """Note that there is a new picture to look for, anywhere."""
        self._searched.clear()

    def vacated(self, place: Placement) -> None:
        """Note that a picture was given up here, in view or not, so that the place is searched when next seen."""
        if place.is_plausible:
            points = cv2.perspectiveTransform(_OUTLINE, place.matrix).reshape(-1, 2).tolist()
            for cell in self._cells(np.array([bearing(self._lens, complex(x, y)) for x, y in points])):
                self._searched.pop(cell, None)

    def is_ready(self, t_us: int) -> bool:
        """Whether it is time to ask `start` again."""
        return not self._running and t_us >= self._planned_us + _PLAN_EVERY_US and self._speed_deg_s < _BLURRING_DEG_S

    def start(
        self,
        frame: Frame,
        claimed: Sequence[Placement],
        urgent: Sequence[Point],
        optics: Optics,
        index: ReferenceIndex,
        likely: Sequence[Reference],
    ) -> None:
        """Search what is due, leaving out the `claimed` places. It is due sooner at the `urgent` pixels."""
        self._planned_us = frame.t_us
        if not (area := self._due(frame.t_us, urgent)):
            return
        job = self._method, frame, area, claimed, optics, index, likely
        if self._submit:
            result = self._submit(_survey, *job)
        else:
            (result := Future()).set_result(_survey(*job))
        self._running = result, self._heading_deg

    def sightings(self) -> list[Sighting]:
        """Return what a search has found since the last call."""
        if not (self._running and self._running[0].done()):
            return []
        (result, heading_deg), self._running = self._running, None
        turn = turning(self._lens, self._heading_deg - heading_deg)
        return [Sighting(fit.template.reference, fit.placement.carried(turn)) for fit in result.result()]

    def _cells(self, bearings_deg: np.ndarray) -> list[Cell]:
        at = np.rint((bearings_deg - self._heading_deg) / self._cell_deg)
        return list(zip(at.real.astype(int).tolist(), at.imag.astype(int).tolist(), strict=True))

    def _due(self, t_us: int, urgent: Sequence[Point]) -> Area | None:
        """Return the box around the parts that are due, with room for a picture that reaches into them."""
        cells, (part_x, part_y) = self._cells(self._bearings), self._part_px

        def is_due(part: int, waits_s: Sequence[float]) -> bool:
            last_us, count = self._searched.get(cells[part], (t_us, 0))
            return t_us - last_us >= waits_s[min(count, len(waits_s) - 1)] * 1e6

        pressing = (
            int(y / part_y) * _COLUMNS + int(x / part_x)
            for x, y in urgent
            if 0 <= x < self._lens.size_px[0] and 0 <= y < self._lens.size_px[1]
        )
        due = [part for part in range(len(cells)) if is_due(part, _IDLE_WAITS_S)]
        due += [part for part in pressing if is_due(part, _URGENT_WAITS_S)]
        if not due:
            return None
        for cell in {cells[part] for part in due}:
            self._searched[cell] = t_us, self._searched.get(cell, (0, 0))[1] + 1
        rows, columns = np.divmod(due, _COLUMNS)
        left, right = (int(np.clip(at, 0, _COLUMNS) * part_x) for at in (columns.min() - 2, columns.max() + 3))
        top, bottom = (int(np.clip(at, 0, _ROWS) * part_y) for at in (rows.min() - 2, rows.max() + 3))
        return Area((left, top, right, bottom), min(math.sqrt(_SEARCH_AREA / ((right - left) * (bottom - top))), 1))


def _survey(
    method: Method,
    frame: Frame,
    area: Area,
    claimed: Sequence[Placement],
    optics: Optics,
    index: ReferenceIndex,
    likely: Sequence[Reference],
) -> list[Fit]:
    """Return the pictures in an area, largest first. A search tries only its best guesses, so repeat it on the rest."""
    found: list[Fit] = []
    for _ in range(6):
        rest, count = _without(frame, [*claimed, *(fit.placement for fit in found)]), len(found)
        for fit in candidates(method, rest, [area], [optics], index, likely):
            if not any(
                fit.template.reference is other.template.reference and same_place(fit.placement, other.placement)
                for other in found
            ):
                found.append(fit)
        if len(found) == count:
            break
    return sorted(found, key=lambda fit: -fit.placement.area_px)


def _without(frame: Frame, places: Sequence[Placement]) -> Frame:
    """Return a copy of the frame with these places painted over."""
    pixels = frame.level(0).copy()
    for place in places:
        if place.in_view:
            hull = cv2.convexHull(place.project(_OUTLINE).reshape(-1, 2).clip(-1e4, 1e4).astype(np.int32))
            cv2.fillConvexPoly(pixels, hull, (128,))
    return Frame(pixels, frame.t_us)
