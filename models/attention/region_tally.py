"""What each region of one showing has received: visits, fixations and its share of a map."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from ...client.protocol.attention import Region, RegionStats
from ...client.protocol.envelope import Rect
from ..geometry.screen import Size
from ..grid import Map
from .ledger import REWIND_US
from .regions import RegionIndex, RegionScales, members
from .scanpath import KEPT_FIXATIONS, CountedFixation
from .visits import Phase, Visit, Visits

_KEPT_LAYOUTS = 32  # Of regions that move. A second of scrolling, which outlasts any fixation.


@dataclass(slots=True)
class _Tally:
    name: str
    fixations_before: int  # The picture's, when this region appeared.
    dwell_us: int = 0
    visits: int = 0
    fixations: int = 0
    fixation_us: int = 0
    first_fixation_us: int = 0
    looked_us: float = -math.inf  # The end of its latest visit.
    changed_us: float = -math.inf  # Its latest change,
    was_changed: bool = False  # and whether there was one before the present visit, since the one before.


class RegionTally:
    """Adds up the visits and fixations of each region in one showing, and calls `announce` as visits go on.

    That gets the phase, the region's name, the visit, and whether the region had changed since the visit before.
    A region is known by its name: one that moves keeps its totals, and one that is removed loses them.
    """

    def __init__(
        self, start_us: int, size_px: Size, dwell_us: int, announce: Callable[[Phase, str, Visit, bool], None]
    ) -> None:
        self.regions: Sequence[Region] = ()
        self.visits = Visits(dwell_us, self._visited)
        self._start_us = start_us
        self._size_px = size_px
        self._announce = announce
        self._index = RegionIndex(())
        self._tallies: list[_Tally] = []
        self._scales: dict[tuple[int, ...], RegionScales] = {}
        self._fixations = 0
        self._layouts: deque[tuple[int, RegionIndex, list[_Tally]]] = deque(maxlen=_KEPT_LAYOUTS)  # Newest first.
        # What may yet have to be taken back, when a change of picture is noticed late.
        self._recent_visits: deque[tuple[int, int, _Tally]] = deque()
        self._recent_hits: deque[list[_Tally]] = deque(maxlen=KEPT_FIXATIONS)

    def set(self, t_us: int, regions: Sequence[Region]) -> None:
        """Replace the regions from `t_us` on. A visit to one that is no longer there ends."""
        numbers = {region.name: i for i, region in enumerate(regions)}
        self._index = RegionIndex(regions)
        self.visits.reindex(self._index, {i: numbers[t.name] for i, t in enumerate(self._tallies) if t.name in numbers})
        known = {tally.name: tally for tally in self._tallies}
        self._tallies = [known.get(name) or _Tally(name, self._fixations) for name in numbers]
        self.regions, self._scales = regions, {}
        self._layouts.appendleft((t_us, self._index, self._tallies))

    def resize(self, size_px: Size) -> None:
        """The picture has grown or shrunk. Regions keep their places."""
        self._size_px, self._scales = size_px, {}

    def touched_by(self, rect: Rect) -> tuple[str, ...]:
        """Return the names of the regions that a change at this place touches."""
        return tuple(self._tallies[i].name for i in self._index.touched_by(rect))

    def note_change(self, names: Iterable[str], t_us: int) -> None:
        """The content of these regions has changed."""
        changed = set(names)
        for tally in self._tallies:
            if tally.name in changed:
                tally.changed_us = t_us

    def weigh(self, density: Map) -> list[float]:
        """Return each region's share of a map."""
        if not self.regions:
            return []
        if density.shape not in self._scales:
            self._scales[density.shape] = RegionScales(self.regions, self._size_px, density.shape)
        return self._scales[density.shape].weigh(density)

    def count(self, fixation: CountedFixation, weight: int) -> None:
        """Count a fixation in the regions as they lay at its middle, or with a weight of -1 take back the latest."""
        self._fixations += weight
        if weight > 0:
            middle_us = (fixation.start_us + fixation.end_us) // 2
            _, index, tallies = next((it for it in self._layouts if it[0] <= middle_us), self._layouts[-1])
            self._recent_hits.append([tallies[i] for i in members(index.at(fixation.x, fixation.y))])
        for tally in self._recent_hits[-1] if weight > 0 else self._recent_hits.pop():
            if not tally.fixations:
                tally.first_fixation_us = fixation.start_us
            tally.fixations += weight
            tally.fixation_us += weight * (fixation.end_us - fixation.start_us)

    def close(self, end_us: int) -> None:
        """End the open visits, and take back what was counted of any visit after `end_us`."""
        self.visits.close(end_us)
        for start_us, last_us, tally in self._recent_visits:
            tally.dwell_us -= max(0, last_us - max(start_us, end_us))
            tally.visits -= start_us > end_us

    def stats(self, saliency: Map | None) -> tuple[RegionStats, ...]:
        """Return each region's totals, with open visits included. Without `saliency` no share is predicted."""
        predicted = [None] * len(self._tallies) if saliency is None else self.weigh(saliency)
        ongoing = {visit.region: visit for visit in self.visits.open()}
        return tuple(
            RegionStats(
                tally.name,
                tally.dwell_us + (ongoing[i].last_us - ongoing[i].start_us if i in ongoing else 0),
                tally.visits,
                tally.fixations,
                tally.fixation_us,
                tally.first_fixation_us - self._start_us if tally.fixations else None,
                share,
                tally.fixations / rivals if (rivals := self._fixations - tally.fixations_before) > 0 else None,
                tally.changed_us > (ongoing[i].last_us if i in ongoing else tally.looked_us),
            )
            for i, (tally, share) in enumerate(zip(self._tallies, predicted, strict=True))
        )

    def _visited(self, phase: Phase, visit: Visit) -> None:
        tally = self._tallies[visit.region]
        if phase == "enter":
            tally.visits += 1
            tally.was_changed = tally.changed_us > tally.looked_us
        elif phase == "leave":
            tally.looked_us = visit.last_us
            tally.dwell_us += visit.last_us - visit.start_us
            self._recent_visits.append((visit.start_us, visit.last_us, tally))
            while self._recent_visits[0][1] < visit.last_us - REWIND_US:
                self._recent_visits.popleft()
        self._announce(phase, tally.name, visit, tally.was_changed)
