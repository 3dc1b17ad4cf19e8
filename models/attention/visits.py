"""Turns gaze samples into visits to regions, without chatter at the borders."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from .regions import RegionIndex, members

Phase = Literal["enter", "dwell", "leave"]

CONFIRM_US = 40_000  # Gaze must be in or out for this long, so a saccade in flight or one wild sample is no event.
MARGIN_DEG = 0.3  # A visit holds until gaze is this far outside,
YIELD_US = 200_000  # or has been in a neighbour for this long without a break.
UNPLACED_US = 100_000  # It outlasts this much gaze that has no place on the picture,
LOST_US = 300_000  # and a blink or a silence this long.


@dataclass(slots=True)
class Visit:
    """One stay of gaze in a region, which is given by its number in the `RegionIndex`."""

    region: int
    start_us: int
    last_us: int  # Its latest sample.
    due_us: int  # When it has lasted for the dwell time.
    entered: bool = False  # Until then it is on trial, and nobody hears of it.
    dwelt: bool = False
    away_us: int | None = None  # When gaze went beyond the margin.


class Visits:
    """Follows gaze through regions, and calls `announce` with each phase of each visit.

    A visit reaches `dwell` after `dwell_us`, or its region's own time. Between neighbours, `leave` comes first.
    """

    def __init__(self, dwell_us: int, announce: Callable[[Phase, Visit], None]) -> None:
        self._dwell_us = dwell_us
        self._announce = announce
        self._index = RegionIndex(())
        self._visits: dict[int, Visit] = {}
        # While gaze stays in the same regions and nothing falls due, a sample only has to note its time. The visits
        # catch up at the next change, so a sample costs the same however many regions overlap.
        self._steady_in: int | None = None
        self._steady_until_us = 0
        self._last_us = 0
        self._stay = 0, 0  # The regions that gaze is in, and since when.

    def open(self) -> list[Visit]:
        """Return the visits that have been entered and not yet left."""
        self._catch_up()
        return [visit for visit in self._visits.values() if visit.entered]

    def place(self, t_us: int, x: float, y: float, margin_px: float) -> None:
        """Take a sample that has a position. A visit holds within `margin_px` of its region."""
        inside = self._index.at(x, y)
        if inside == self._steady_in and t_us < self._steady_until_us and t_us - self._last_us <= LOST_US:
            self._last_us = t_us
            return
        self.miss(t_us, LOST_US)
        if inside != self._stay[0] or not self._visits:
            self._stay = inside, t_us
        has_rival = any(i not in self._visits or not self._visits[i].entered for i in members(inside))
        held = leaving = False
        start_us = t_us
        for visit in list(self._visits.values()):
            if inside >> visit.region & 1:
                visit.last_us, visit.away_us = t_us, None
            elif not visit.entered:
                if t_us - visit.start_us >= CONFIRM_US or self._index.distance_px(visit.region, x, y) > margin_px:
                    self._end(visit)
            elif self._index.distance_px(visit.region, x, y) > margin_px:
                leaving |= not self._go_away(visit, t_us, CONFIRM_US)
            elif has_rival and t_us - self._stay[1] >= YIELD_US:
                self._end(visit)
                start_us = self._stay[1]
            else:  # A sample in a neighbour adds nothing to it, so it cannot bring about its dwell.
                visit.last_us, visit.away_us, held = visit.last_us if has_rival else t_us, None, True
        # On a border that two regions share, the one that has the gaze keeps it.
        if held:
            self._visits = {i: visit for i, visit in self._visits.items() if visit.entered}
        else:
            self._visits |= {i: self._begin(i, start_us, t_us) for i in members(inside) if i not in self._visits}
        self._promote(t_us, may_enter=not leaving)
        if not held and not leaving and all(visit.entered for visit in self._visits.values()):
            due_us = (visit.due_us for visit in self._visits.values() if not visit.dwelt)
            self._steady_in, self._steady_until_us, self._last_us = inside, min(due_us, default=2**63), t_us

    def miss(self, t_us: int, patience_us: int) -> None:
        """Take a sample without a position: end the visits that have had none for longer than `patience_us`."""
        self._catch_up()
        for visit in list(self._visits.values()):
            if t_us - visit.last_us > (patience_us if visit.entered else min(patience_us, UNPLACED_US)):
                self._end(visit)

    def reindex(self, index: RegionIndex, renumbered: dict[int, int]) -> None:
        """Switch to other regions. A visit goes on if its region has a new number, and ends if not."""
        self._catch_up()
        for visit in list(self._visits.values()):
            if visit.region not in renumbered:
                self._end(visit)
        for visit in self._visits.values():
            visit.region = renumbered[visit.region]
        self._index, self._visits = index, {visit.region: visit for visit in self._visits.values()}
        self._stay = sum(1 << renumbered[i] for i in members(self._stay[0]) if i in renumbered), self._stay[1]

    def close(self, end_us: int) -> None:
        """End every visit, no later than `end_us`."""
        for visit in self.open():
            visit.last_us = max(visit.start_us, min(visit.last_us, end_us))
            self._end(visit)
        self._visits.clear()

    def _begin(self, region: int, start_us: int, last_us: int) -> Visit:
        dwell_ms = self._index.regions[region].dwell_ms
        return Visit(
            region, start_us, last_us, start_us + (self._dwell_us if dwell_ms is None else round(dwell_ms * 1000))
        )

    def _catch_up(self) -> None:
        if self._steady_in is not None:
            self._steady_in = None
            for visit in self._visits.values():
                visit.last_us = self._last_us

    def _go_away(self, visit: Visit, t_us: int, patience_us: int) -> bool:
        if visit.away_us is None:
            visit.away_us = t_us
        if gone := t_us - visit.away_us >= patience_us:
            self._end(visit)
        return gone

    def _promote(self, t_us: int, *, may_enter: bool) -> None:
        for visit in self._visits.values():
            if visit.last_us != t_us:
                continue
            if not visit.entered and may_enter and t_us - visit.start_us >= CONFIRM_US:
                visit.entered = True
                self._announce("enter", visit)
            if visit.entered and not visit.dwelt and t_us >= visit.due_us:
                visit.dwelt = True
                self._announce("dwell", visit)

    def _end(self, visit: Visit) -> None:
        del self._visits[visit.region]
        if visit.entered:
            self._announce("leave", visit)
