"""The daemon's clock, and a device's times mapped onto it."""

import statistics
import time
from collections import Counter, deque

from ..client.protocol.errors import GazedError

_MAX_AGE_US = 600_000_000  # Of a time that a client or a driver gives.
_MAX_LEAD_US = 1_000_000  # Such a time may be that of a flip that is about to happen.
_BUCKET_US = 250_000
_BUCKETS = 6
_SLEW = 1e-3  # Ten times the drift of a poor crystal, and too slow to distort an interval.
_STEP_US = 5_000  # A larger rise of the offset is no drift, and is taken at once.
_AHEAD_US = 100_000  # A sample cannot arrive this much sooner than its predecessors predict.
_SUSPECTS = 2  # So many misfits in a row are strays; one more, and it is the clock that changed.


def now_us() -> int:
    """The monotonic clock: it is never stepped, and all processes on this machine share it."""
    return time.monotonic_ns() // 1000


def is_on_clock(given_us: int, present_us: int) -> bool:
    """Whether a time is near enough to the present to have been read from the same clock."""
    return -_MAX_AGE_US <= given_us - present_us <= _MAX_LEAD_US


def check_time(given_us: int | None, present_us: int) -> int:
    """Return a client's `t_us`, or the present if it gave none. Raises GazedError if it must be on another clock."""
    if given_us is None:
        return present_us
    if not is_on_clock(given_us, present_us):
        raise GazedError(
            f"`t_us` is {given_us}, but the clock of `time` is at {present_us}. "
            f"It may lie {_MAX_AGE_US // 10**6} s before that, or {_MAX_LEAD_US // 10**6} s after"
        )
    return given_us


class DeviceClock:
    """Maps a device's timestamps to rising times on the daemon's clock.

    Transport only ever delays a sample, so the offset between the clocks is the lower envelope of arrival minus
    device time. Fitting it to the last second or two follows drift, and leaves the transport's jitter out.
    """

    def __init__(self, counts: Counter[str], *, counts_gaps: bool = True) -> None:
        self._counts = counts
        self._counts_gaps = counts_gaps  # As `missed`. A device that numbers its samples knows better.
        self._minima_us: deque[int] = deque(maxlen=_BUCKETS)
        self._bucket_end_us = 0
        self._offset_us = 0.0
        self._device_us: int | None = None
        self._t_us = 0
        self._suspects = 0
        self._steps_us: deque[int] = deque(maxlen=31)
        self._period_us = 0.0

    @property
    def unusable(self) -> bool:
        """Whether the device's times keep making no sense, so that arrival times stand in for them."""
        return self._suspects > 2 * _SUSPECTS

    def map(self, device_us: int, arrival_us: int) -> int | None:
        """Return the sample's time, or None for one that is doubled, overtaken or garbled."""
        lag_us = arrival_us - device_us
        if self._device_us is None:
            self._restart(lag_us, arrival_us)
        elif device_us > self._device_us and lag_us > self._offset_us - _AHEAD_US:
            self._suspects = 0
            self._follow(lag_us, arrival_us, device_us - self._device_us)
        else:
            self._suspects += 1
            if self._suspects <= _SUSPECTS:
                self._counts["out_of_order"] += 1
                return None
            if self._suspects == _SUSPECTS + 1:
                self._counts["clock_restarts"] += 1
            self._restart(lag_us, arrival_us)
        self._device_us = device_us
        self._t_us = max(self._t_us + 1, device_us + round(self._offset_us))
        return self._t_us

    def _restart(self, lag_us: int, arrival_us: int) -> None:
        self._minima_us.clear()
        self._minima_us.append(lag_us)
        self._bucket_end_us = arrival_us + _BUCKET_US
        self._offset_us = lag_us

    def _follow(self, lag_us: int, arrival_us: int, step_us: int) -> None:
        self._steps_us.append(step_us)
        minima_us = self._minima_us
        if arrival_us >= self._bucket_end_us:
            # A backlog arrives within one bucket, so it cannot push the older minima out.
            minima_us.append(lag_us)
            self._bucket_end_us = arrival_us + _BUCKET_US
            self._period_us = statistics.median(self._steps_us)
        elif lag_us < minima_us[-1]:
            minima_us[-1] = lag_us
        rise_us = min(minima_us) - self._offset_us
        self._offset_us += rise_us if rise_us > _STEP_US else min(rise_us, step_us * _SLEW)
        if self._counts_gaps and 0 < 1.6 * self._period_us < step_us < 1_000_000:
            self._counts["missed"] += round(step_us / self._period_us) - 1
