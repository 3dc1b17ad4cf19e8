"""Gathers what has happened into findings, and bounds how much that can be."""

from ...client.protocol.envelope import Rect
from .boxes import Box, merge, union
from .findings import Findings, Scroll, Spot

_BURST, _SPOT_EVERY_US = 12, 250_000  # So many spots at once, and then four a second.
_STIR_EVERY_US = 500_000
_MAX_STIRRED = 32


class Report:
    """Names the spots, and remembers what has been said of them."""

    def __init__(self, t_us: int, scale: int) -> None:
        self.scale = scale
        self.scrolls: list[Scroll] = []
        self._told: dict[int, Rect] = {}
        self._last_key = 0
        self._spent_until_us = t_us
        self._stirred: list[Box] = []
        self._stir_at_us = t_us
        self._earliest_us: int | None = None

    @property
    def due_us(self) -> int | None:
        """When what has stirred may be told."""
        return self._stir_at_us if self._stirred else None

    def new_key(self, t_us: int, shown_us: int) -> int | None:
        """A key for a spot that was first shown at `shown_us`, or None if there have been too many of late."""
        if self._spent_until_us - t_us > (_BURST - 1) * _SPOT_EVERY_US:
            return None
        self._spent_until_us = max(self._spent_until_us, t_us) + _SPOT_EVERY_US
        self._earliest_us = shown_us if self._earliest_us is None else min(shown_us, self._earliest_us)
        self._last_key += 1
        return self._last_key

    def rescale(self, scale: int) -> None:
        """Take boxes at another scale from now on."""
        if scale != self.scale:
            self.scale, self._stirred = scale, []

    def stir(self, box: Box) -> None:
        """Note new content that is no event."""
        self._stirred = merge([*self._stirred, box], 0)
        if len(self._stirred) > _MAX_STIRRED:
            self._stirred = [union(self._stirred)]

    def findings(self, t_us: int, spots: dict[int, Box], restless: set[int]) -> Findings | None:
        """Say how `spots` differ from those last told. The `restless` ones grow only along with other news."""
        stirred: tuple[Rect, ...] = ()
        if self._stirred and t_us >= self._stir_at_us:
            stirred = tuple(box.rect(self.scale) for box in self._stirred)
            self._stirred, self._stir_at_us = [], t_us + _STIR_EVERY_US
        rects = {key: box.rect(self.scale) for key, box in spots.items()}
        if not stirred and not self.scrolls:
            grown = (key for key in restless if key in self._told and _holds(rects[key], self._told[key]))
            rects |= {key: self._told[key] for key in grown}
        found = Findings(
            t_us if self._earliest_us is None else self._earliest_us,
            scrolls=tuple(self.scrolls),
            gone=tuple(key for key in self._told if key not in rects),
            moved=tuple(Spot(key, rect) for key, rect in rects.items() if self._told.get(key, rect) != rect),
            appeared=tuple(Spot(key, rect) for key, rect in rects.items() if key not in self._told),
            stirred=stirred,
        )
        self._told, self.scrolls, self._earliest_us = rects, [], None
        return None if found == Findings(found.t_us) else found


def _holds(outer: Rect, inner: Rect) -> bool:
    return all(outer[i] <= inner[i] and inner[i] + inner[i + 2] <= outer[i] + outer[i + 2] for i in (0, 1))
