"""A causal fixation detector."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

MAX_DELAY_US = 300_000
_MAX_GAP_US = 75_000
_MIN_DURATION_US = 40_000


class Boundary(NamedTuple):
    phase: Literal["start", "end"]
    start_us: int  # The fixation's first sample.
    end_us: int  # Its last so far.


class Detector:
    def __init__(self) -> None:
        self._last: tuple[int, float, float] | None = None
        self._start_us = 0
        self._announced = False

    def update(
        self, t_us: int, x_deg: float | None, y_deg: float | None, head_slack_deg_s: float = 0.0
    ) -> Sequence[Boundary]:
        found = list(self.flush()) if self._last and t_us - self._last[0] > _MAX_GAP_US else []
        if x_deg is None or y_deg is None:
            return found
        if self._last:
            elapsed_us = t_us - self._last[0]
            if elapsed_us < 10_000:
                return found
            if math.dist((x_deg, y_deg), self._last[1:]) > 0.3 + (20 + head_slack_deg_s) * elapsed_us / 1e6:
                found += self.flush()
        if self._last is None:
            self._start_us = t_us
        self._last = t_us, x_deg, y_deg
        if not self._announced and t_us - self._start_us >= _MIN_DURATION_US:
            self._announced = True
            found.append(Boundary("start", self._start_us, t_us))
        return found

    def flush(self) -> Sequence[Boundary]:
        found = [Boundary("end", self._start_us, self._last[0])] if self._announced and self._last else []
        self._last, self._announced = None, False
        return found
