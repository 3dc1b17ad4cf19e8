"""Learn the screen's surroundings anew while it is held, since the light changes and the room shifts behind it."""

import math

from .reel import LOOK_BACK_US, Chance, Reel
from .search import anchor
from .sighting import Sighting
from .surround import BEZELS, Keyframe

_EVERY_US = 600_000
_RECHECKED = 5  # A bezel that holds is compared with another at every so many candidates. Odd, so both sides come up.


class Keyframes:
    """Picks frames to learn from. Each is placed without the keyframe before it, so nothing drifts."""

    def __init__(self, first: Keyframe) -> None:
        self.latest = first
        self._candidate: tuple[Chance, Sighting] | None = None
        self._offered_us = -math.inf
        self._kept = 0  # How many candidates in a row have left the bezel as it was.

    def offer(self, now: Chance, found: Sighting, *, came_to_rest: bool) -> None:
        """Take a sharp frame as a candidate if one is due, or if its content has just stopped moving."""
        if not self._candidate and (came_to_rest or now.frame.t_us >= self._offered_us + _EVERY_US):
            self._candidate, self._offered_us = (now.aged(), found), now.frame.t_us

    def advance(self, t_us: int, reel: Reel) -> None:
        """Make the candidate the latest keyframe, once its snapshots have come and if they place it."""
        if not self._candidate:
            return
        chance, held = self._candidate
        if held.sheet.moment.overtaken and t_us < chance.frame.t_us + LOOK_BACK_US:
            return
        bezel = self.latest.bezel
        if anchored := anchor(chance, reel, held, self._bezels()):
            self.latest = anchored.keyframe(chance.frame)
        self._candidate, self._kept = None, self._kept + 1 if self.latest.bezel == bezel else 0

    def _bezels(self) -> tuple[float, ...]:
        """Return the bezel, with a thinner or a thicker one in turn: each time at first, and then now and again."""
        if self._kept >= 2 and self._kept % _RECHECKED:
            return (self.latest.bezel,)
        return BEZELS[max(BEZELS.index(self.latest.bezel) - self._kept % 2, 0) :][:2]
