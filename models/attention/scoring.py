"""Scores each fixation of a showing against the saliency map of its moment."""

from collections import deque
from typing import Any

from .agreement import Agreement
from .metrics import Pooled
from .scanpath import KEPT_FIXATIONS, CountedFixation, Moments

# A map stays this long after newer ones have come: longer than a fixation can be taken back, at five maps a second.
_KEPT_MAPS = 32


class Scoring:
    """A fixation's map is the newest that covers it and is no later than its middle, or else the first that covers it.

    Maps take a while, so one that comes may take over fixations that were counted already.
    """

    def __init__(self) -> None:
        self._maps: deque[Agreement] = deque()  # Oldest first.
        self._counted: deque[tuple[CountedFixation, Agreement | None]] = deque(maxlen=KEPT_FIXATIONS)
        self._waiting = 0  # Those of `_counted` with no map, at most.
        self._past: Pooled | None = None  # Of the fixations on maps that have been dropped,
        self._past_s = Moments()  # and their s.

    def add(self, new: Agreement) -> None:
        """Take the next map."""
        self._maps.append(new)
        for index in reversed(range(len(self._counted))):
            fixation, old = self._counted[index]
            is_later = _middle_us(fixation) >= new.saliency.t_us
            if not is_later and not self._waiting:
                break
            if new.covers(fixation) and (old is None or is_later):
                self._tally(fixation, old, -1)
                self._tally(fixation, new, 1)
                self._counted[index] = fixation, new
        if len(self._maps) > _KEPT_MAPS:
            self._drop(self._maps.popleft())

    def push(self, fixation: CountedFixation) -> None:
        """Count the next fixation."""
        covering = [it for it in self._maps if it.covers(fixation)]
        earlier = [it for it in covering if it.saliency.t_us <= _middle_us(fixation)]
        agreement = earlier[-1] if earlier else next(iter(covering), None)
        self._counted.append((fixation, agreement))
        self._tally(fixation, agreement, 1)

    def pop(self) -> None:
        """Take back the newest fixation."""
        if self._counted:
            self._tally(*self._counted.pop(), -1)

    def fields(self) -> dict[str, Any]:
        """Return the saliency and depth fields of a Stats message."""
        used = [it for it in self._maps if it.fixations]
        fields: dict[str, Any] = {"model": self._maps[-1].saliency.model} if self._maps else {}
        if self._counted and (latest := self._counted[-1])[1]:
            fields["depth_m"] = latest[1].depth_at(latest[0])
        if len(used) == 1 and self._past is None:
            return fields | used[0].fields()
        pooled, s = self._past, Moments(self._past_s.count, self._past_s.total)
        for agreement in used:
            pooled = _pool(agreement, pooled, s)
        return fields | (pooled.measures() | {"score_s": s.mean} if pooled else {})

    def _tally(self, fixation: CountedFixation, agreement: Agreement | None, weight: int) -> None:
        if agreement:
            agreement.count(fixation, weight)
        else:
            self._waiting += weight

    def _drop(self, agreement: Agreement) -> None:
        if agreement.fixations:
            self._past = _pool(agreement, self._past, self._past_s)
            kept = (pair for pair in self._counted if pair[1] is not agreement)
            self._counted = deque(kept, maxlen=KEPT_FIXATIONS)


def _middle_us(fixation: CountedFixation) -> int:
    return (fixation.start_us + fixation.end_us) // 2


def _pool(agreement: Agreement, pooled: Pooled | None, s: Moments) -> Pooled:
    """Return `pooled` with a map's fixations, and add their s."""
    if (mean := agreement.score_s()) is not None:
        s.add(mean, agreement.fixations)
    return agreement.pooled().plus(pooled) if pooled else agreement.pooled()
