"""Follows each change in a picture until it has been seen, or has gone unseen."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ..changes.findings import Findings, Spot
from ..geometry.rects import nearest
from .scanpath import FOVEA_DEG
from .view import View

Phase = Literal["appeared", "seen", "gone"]

SEEN_US = 100_000  # Gaze must stay at a change for this long, so a saccade across it does not count.
_AWAY_US = 30_000  # It begins anew after gaze has been elsewhere for longer than one stray sample,
_GAP_US = 110_000  # or after this long with no sample there.
_MAX_UNSEEN = 64


@dataclass(slots=True)
class Unseen:
    """A change that has appeared, and has not been looked at."""

    id: int
    spot: Spot
    start_us: int
    stay_us: tuple[int, int] | None = None  # The first and the latest sample of the gaze that is on it now.


class Changes:
    """Each method yields the phases that follow from it. `ids` numbers the changes."""

    def __init__(self, ids: Iterator[int]) -> None:
        self.unseen: dict[int, Unseen] = {}  # By the detector's key, oldest first.
        self._ids = ids

    def apply(self, findings: Findings, t_us: int) -> Iterator[tuple[Phase, Unseen]]:
        """Take what the detector has found at `t_us`."""
        for key in findings.gone:
            if key in self.unseen:
                yield "gone", self.unseen.pop(key)
        for spot in findings.moved:
            if spot.key in self.unseen:
                self.unseen[spot.key].spot = spot
        for spot in findings.appeared:
            if spot.key in self.unseen or len(self.unseen) == _MAX_UNSEEN:
                yield "gone", self.unseen.pop(spot.key if spot.key in self.unseen else next(iter(self.unseen)))
            change = self.unseen[spot.key] = Unseen(next(self._ids), spot, t_us)
            yield "appeared", change

    def look(self, t_us: int, x: float, y: float, px_per_degree: float, view: View) -> Iterator[tuple[Phase, Unseen]]:
        """Take a sample on the picture. It sees what is within the fovea, and in view."""
        for key, change in list(self.unseen.items()):
            spot, stay = change.spot, change.stay_us
            points = (nearest(part, x, y) for part in ((spot.rect,) if spot.parts is None else spot.parts))
            is_near = any(math.dist(it, (x, y)) <= FOVEA_DEG * px_per_degree and view.shows(*it) for it in points)
            if t_us < change.start_us or not is_near:
                change.stay_us = stay if stay and t_us - stay[1] <= _AWAY_US else None
                continue
            change.stay_us = stay[0] if stay and t_us - stay[1] <= _GAP_US else t_us, t_us
            if t_us - change.stay_us[0] >= SEEN_US:
                yield "seen", self.unseen.pop(key)

    def close(self) -> Iterator[tuple[Phase, Unseen]]:
        """The picture goes, and so do its changes."""
        unseen, self.unseen = self.unseen, {}
        return (("gone", change) for change in unseen.values())
