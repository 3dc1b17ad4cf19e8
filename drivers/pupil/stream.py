"""Pupil's gaze as one rising stream on the daemon's clock, with no I/O."""

import heapq
from collections import Counter
from collections.abc import Iterator

from ...client.envelope import Point
from .shapes import MIN_CONFIDENCE, Gaze

MAX_HOLD_US = 50_000
_PAIR_US = 30_000  # Two eyes' samples this close describe one look.
_PLAUSIBLE_LAG_US = range(-20_000, 2_000_000)
_SILENCE_US = 500_000
_FORGETTING = 0.999  # With each sample, of the disorder that was seen.


class PupilClock:
    """The offset from Capture's clock to ours. Asking Capture for its time gives bounds that the offset must keep."""

    def __init__(self, counts: Counter[str]) -> None:
        self.offset_us: int | None = None
        self._counts = counts
        self._sample = 0, -(2**62)  # The latest one's device and arrival times.

    def synchronise(self, device_us: int, asked_us: int, answered_us: int) -> None:
        offset_us = (asked_us + answered_us) // 2 - device_us if self.offset_us is None else self.offset_us
        offset_us = min(max(offset_us, asked_us - device_us), answered_us - device_us)
        sampled_us, arrival_us = self._sample
        if asked_us - arrival_us > _SILENCE_US or arrival_us - sampled_us - offset_us in _PLAUSIBLE_LAG_US:
            self.offset_us = offset_us

    def map(self, device_us: int, arrival_us: int) -> int:
        self._sample = device_us, arrival_us
        if self.offset_us is None or arrival_us - device_us - self.offset_us not in _PLAUSIBLE_LAG_US:
            self._counts["clock_restarts"] += 1  # A script has set Capture's clock.
            self.offset_us = arrival_us - device_us
        return min(device_us + self.offset_us, arrival_us)


class Merger:
    """Samples are held back only once some have come out of order, and for no longer than that disorder."""

    def __init__(self, counts: Counter[str]) -> None:
        self.hold_us = 0.0
        self._counts = counts
        self._held: list[tuple[int, int, str, Point | None]] = []
        self._numbered = 0
        self._newest_us = self._released_us = -(2**62)
        self._found: dict[str, tuple[int, Point]] = {}  # By eyes: "0", "1" or "01".

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

    def add(self, t_us: int, gaze: Gaze) -> None:
        usable = gaze.confidence >= MIN_CONFIDENCE and all(abs(side) < 100 for side in gaze.norm_pos)
        late_us = self._newest_us - t_us
        self.hold_us = max(self.hold_us * _FORGETTING, 1.5 * late_us if late_us < MAX_HOLD_US else 0)
        self.hold_us = min(self.hold_us, MAX_HOLD_US) if self.hold_us > 100 else 0
        self._newest_us = max(self._newest_us, t_us)
        self._numbered += 1
        eyes = gaze.topic.rstrip(".").rpartition(".")[2][:2]
        heapq.heappush(self._held, (t_us, self._numbered, eyes, gaze.norm_pos if usable else None))

    def release(self, *, everything: bool = False) -> Iterator[tuple[int, Point | None]]:
        while self._held and (everything or self._held[0][0] <= self._newest_us - self.hold_us):
            t_us, _, eyes, point = heapq.heappop(self._held)
            others = {other: found for other, found in self._found.items() if other != eyes}
            self._found = {other: found for other, found in others.items() if t_us - found[0] < _PAIR_US}
            partner = self._found.get({"0": "1", "1": "0"}.get(eyes, ""))
            if point:
                self._found[eyes] = t_us, point
            elif self._found:
                continue  # One eye is lost, and the other still speaks.
            if t_us <= self._released_us:
                self._counts["out_of_order"] += 1
                continue
            self._released_us = t_us
            # Each eye has its own error, so their turns would read as a tremor.
            if point and partner:
                point = (point[0] + partner[1][0]) / 2, (point[1] + partner[1][1]) / 2
            yield t_us, point
