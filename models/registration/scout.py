"""Search for further pictures beside those that are tracked, when `Coverage` says so."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ...client.protocol.envelope import Point
from ..geometry.lens import Lens
from .align import Fit
from .coverage import Coverage
from .index import ReferenceIndex
from .optics import Optics
from .places import painted_over, same_place, turning
from .reference import Reference
from .registrar import Job, Submit
from .schedule import Area
from .search import Method, candidates
from .view import Frame, Placement

_PLAN_EVERY_US = 150_000
_BLURRING_DEG_S = 25.0  # No search starts in a faster turn.
_PASSES = 6  # The most times that a search goes over one area.


class Sighting(NamedTuple):
    """A picture that a search found, and where it should be by now."""

    picture: Reference
    place: Placement


class Scout:
    """Runs one search at a time, and brings what it finds up to date."""

    def __init__(self, lens: Lens, method: Method, submit: Submit | None) -> None:
        self._lens, self._method, self._submit = lens, method, submit
        self.coverage = Coverage(lens)
        self._speed_deg_s = 0.0
        self._planned_us = -math.inf
        self._running: Job | None = None
        self._found: list[Fit] = []
        self._searched_deg = 0j  # The heading at the frame that was searched.

    def turned(self, swing_deg: complex, elapsed_s: float) -> None:
        """Note how the scene moved since the last frame."""
        self.coverage.heading_deg += swing_deg
        self._speed_deg_s = abs(swing_deg) / elapsed_s

    def is_ready(self, t_us: int) -> bool:
        """Whether it is time to ask `start` again."""
        return not self._running and t_us >= self._planned_us + _PLAN_EVERY_US and self._speed_deg_s < _BLURRING_DEG_S

    def start(
        self,
        frame: Frame,
        claimed: Sequence[Placement],
        suspicious: Sequence[Point],
        optics: Optics,
        index: ReferenceIndex,
        likely: Sequence[Reference],
    ) -> None:
        """Search what is due, leaving out the `claimed` places. It is due sooner at the `suspicious` pixels."""
        self._planned_us = frame.t_us
        if not (areas := self.coverage.areas(frame, claimed, suspicious)):
            return
        job = self._method, frame, areas, claimed, optics, index, likely
        self._searched_deg = self.coverage.heading_deg
        if self._submit:
            self._running = self._submit(_survey, *job)
        else:
            self._found = _survey(*job)

    def sightings(self) -> list[Sighting]:
        """Return what a search has found since the last call."""
        if self._running and self._running.done():
            done, self._running = self._running, None
            self._found = done.result()
        if not self._found:
            return []
        found, self._found = self._found, []
        turn = turning(self._lens, self.coverage.heading_deg - self._searched_deg)
        return [Sighting(fit.template.reference, fit.placement.carried(turn)) for fit in found]


def _survey(
    method: Method,
    frame: Frame,
    areas: Sequence[Area],
    claimed: Sequence[Placement],
    optics: Optics,
    index: ReferenceIndex,
    likely: Sequence[Reference],
) -> list[Fit]:
    """Return the pictures in the areas, largest first. A search tries few guesses, so it is repeated."""
    found: list[Fit] = []
    for _ in range(_PASSES):
        rest = Frame(painted_over(frame.level(0), [*claimed, *(fit.placement for fit in found)], 128), frame.t_us)
        count = len(found)
        for fit in candidates(method, rest, areas, [optics], index, likely):
            if not any(
                fit.template.reference is other.template.reference and same_place(fit.placement, other.placement)
                for other in found
            ):
                found.append(fit)
        if len(found) == count or len(claimed) + len({fit.template.reference for fit in found}) >= len(
            index.references
        ):
            break
    return sorted(found, key=lambda fit: -fit.placement.area_px)
