"""Running totals of a showing's samples, which can be read as they stood a moment ago."""

from bisect import bisect_right
from operator import itemgetter
from typing import NamedTuple

REWIND_US = 5_000_000  # Fixations and changes of picture are announced late, but by less than this.
_MAX_ENTRIES = 20_480  # Twice what 2000 Hz needs.


class Totals(NamedTuple):
    """The counts of a showing's samples from its start until `t_us`."""

    t_us: int
    samples: int
    lost: int
    on_picture: int
    steps: int  # Between successive samples that were both on the picture.
    squared_steps_deg2: float


class Ledger:
    """Keeps the totals after each recent sample, so that a showing or a fixation can be ended in the past."""

    def __init__(self, start_us: int) -> None:
        # Plain tuples in the order of Totals: this is written for every sample.
        self._entries = [(start_us, 0, 0, 0, 0, 0.0)]
        self._x: float | None = None
        self._y = 0.0

    def add(self, t_us: int, valid: bool, x: float | None, y: float | None, px_per_degree: float) -> None:
        """Count a sample. `x` and `y` are image pixels, or None off the picture; `valid` is false for a lost eye."""
        _, samples, lost, on_picture, steps, squares = self._entries[-1]
        if x is not None and y is not None:
            on_picture += 1
            if self._x is not None:
                steps += 1
                squares += ((x - self._x) ** 2 + (y - self._y) ** 2) / (px_per_degree * px_per_degree)
            self._x, self._y = x, y
        else:
            self._x = None
        self._entries.append((t_us, samples + 1, lost + (not valid), on_picture, steps, squares))
        if len(self._entries) > _MAX_ENTRIES:
            del self._entries[: _MAX_ENTRIES // 2]

    def at(self, t_us: int) -> Totals:
        """Return the totals up to and including `t_us`, or the oldest that are still known."""
        return Totals(*self._entries[max(bisect_right(self._entries, t_us, key=itemgetter(0)) - 1, 0)])
