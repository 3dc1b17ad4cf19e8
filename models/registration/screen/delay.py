"""The delay between two streams of the same content: the one at which their signatures are most alike."""

import numpy as np
from numpy.typing import ArrayLike

from ..latency import Latency
from ..view import Floats

_BIN_US = 4_000
_ALIKE = 0.4  # A view that correlates less with every still is of something else, or spoilt.
_RULED_OUT = 0.08  # A delay is wrong if it loses this much more correlation than the best, over all views,
_RELATIVE = 0.7  # and this share of what the best itself loses.
_REPEAT = 0.2  # A delay that is this close to the best, between that and a typical one, may be a repeat of it,
_APART_US = 200_000  # if they lie this far apart.
_MAX_DOUBT_US = 36_000
_LEAST_VIEWS = 5


class DelayEvidence:
    """Weighs each delay of up to `reach_us` either way. Evidence fades to `keep` of itself with each telling view."""

    def __init__(self, reach_us: int, keep: float = 1.0) -> None:
        self._delays_us = np.arange(-reach_us, reach_us + 1, _BIN_US)
        self._keep = keep
        self._losses, self._views = np.zeros(len(self._delays_us)), np.zeros(len(self._delays_us))

    def add(self, t_us: int, scores: Floats, times_us: ArrayLike, end_us: float = np.inf) -> bool:
        """Take a view's correlation with the stills that came at `times_us`. Return whether it was like any of them.

        What the screen showed before the first still, and after `end_us`, is unknown.
        """
        shown_us = t_us - self._delays_us
        indices = np.searchsorted(np.asarray(times_us), shown_us, side="right") - 1
        known, curve = (indices >= 0) & (shown_us <= end_us), scores[indices]
        if not known.any() or (best := curve[known].max()) < _ALIKE:
            return False
        losses = (best - curve) * known
        if losses.max() > 0.01:  # Content at rest tells nothing, and so makes nothing fade.
            self._losses = self._losses * self._keep + losses
            self._views = self._views * self._keep + known
        return True

    def settled(self) -> Latency | None:
        """Return the delay, if all those that are not ruled out lie close together."""
        tested = self._views >= max(self._views.max() / 3, _LEAST_VIEWS)
        if not tested.any():
            return None
        losses, views = self._losses[tested], self._views[tested]
        means = losses / views
        least, typical = means.min(), np.partition(means, len(means) // 2)[len(means) // 2]
        # A loop is sampled differently each time round, so its repeats match nearly as well, and not just as well.
        close_us = self._delays_us[tested][means <= least + _REPEAT * (typical - least)]
        if np.diff(close_us).max(initial=0) > _APART_US:
            return None
        possible = self._delays_us[tested][losses < _RULED_OUT + (1 + _RELATIVE) * least * views]
        first, last = int(possible[0]), int(possible[-1])
        doubt_us = (last - first) // 2 + _BIN_US
        # The best of those tested may lie beside a better one that was not.
        beside = np.abs(self._delays_us - (first + last) // 2) <= doubt_us + _BIN_US
        if doubt_us > _MAX_DOUBT_US or least > 0.15 or not tested[beside].all() or beside[0] or beside[-1]:
            return None
        # Snapshots tell when the screen changed only to within its own refresh.
        return Latency((first + last) // 2, max(doubt_us, 16_000))
