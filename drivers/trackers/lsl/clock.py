"""A live stream's timestamps, on the daemon's clock. LSL's local clock is that same one."""

from collections import Counter

from ...clock import DeviceClock, is_on_clock

_MAX_STAMP_S = 1e12
_LEAD_US = 50_000  # The correction's own error can put a stamp this far after its arrival.
_FRESH_US = 2_000_000  # A stream earns trust with a sample that is no older,
BACKLOG_S = 30  # and keeps it through a backlog as long as its inlet holds.
_LATE_US = 1_000_000  # A stamp that lies further behind the last one is on a new clock.
_SLEW = 1e-3  # Each correction has its own error, so a new one is approached too slowly to distort an interval,
_STEP_US = 10_000  # unless it differs by more than such an error.


class GazeClock:
    """Keeps a stream's own times while they agree with their arrival, and otherwise goes by the earliest arrivals."""

    def __init__(self) -> None:
        self.is_foreign = False  # Whether the latest stamp was on some other clock.
        self._offset_us: float | None = None
        self._trusted_us: int | None = None  # The latest time, if it was the stream's own.
        self._arrival_us = 0
        self._fallback = DeviceClock(Counter())
        self._fallback_us = 0  # The latest time that it gave. No later sample is dated before it.

    def map(self, stamp_s: float, correction_s: float | None, arrival_us: int) -> int:
        """Return a sample's time. `correction_s` is LSL's, if its source has answered."""
        stamp_us = round(stamp_s * 1e6) if abs(stamp_s) < _MAX_STAMP_S else 0
        if correction_s is not None:
            t_us, trusted_us = stamp_us + self._offset(correction_s * 1e6, arrival_us), self._trusted_us
            oldest_us = arrival_us - _FRESH_US
            if trusted_us is not None:
                oldest_us = min(oldest_us, max(trusted_us - _LATE_US, arrival_us - BACKLOG_S * 10**6))
            if oldest_us <= t_us <= arrival_us + _LEAD_US:
                self.is_foreign, self._trusted_us = False, t_us
                return max(min(t_us, arrival_us), self._fallback_us)
        self.is_foreign, self._trusted_us = True, None
        self._fallback_us = max(self._fallback.map(stamp_us, arrival_us) or arrival_us, self._fallback_us)
        return self._fallback_us

    def _offset(self, wanted_us: float, arrival_us: int) -> int:
        if self._offset_us is None or abs(wanted_us - self._offset_us) > _STEP_US:
            self._offset_us = wanted_us
        elif wanted_us != self._offset_us:
            most_us = (arrival_us - self._arrival_us) * _SLEW
            self._offset_us += max(-most_us, min(most_us, wanted_us - self._offset_us))
        self._arrival_us = arrival_us
        return round(self._offset_us)


def marker_time_us(stamp_s: float, correction_s: float | None, arrival_us: int) -> int:
    """Return a marker's own time, within the bounds that `mark` has, or else its arrival."""
    if correction_s is None or not abs(stamp_s) < _MAX_STAMP_S:
        return arrival_us
    t_us = round((stamp_s + correction_s) * 1e6)
    return t_us if is_on_clock(t_us, arrival_us) else arrival_us
