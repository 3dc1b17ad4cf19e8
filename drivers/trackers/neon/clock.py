"""The phone's clock and its streams' clocks, as seen from the daemon's. No I/O."""

from collections import Counter, deque

_ECHOES = 32  # So few seconds' worth that drift stays well under a millisecond.
_PLAUSIBLE_LAG_US = range(-100_000, 2_000_000)  # From a capture to its arrival.


class PhoneClock:
    """The offset from the phone's wall clock to ours, from time echoes.

    Each echo bounds the offset from both sides. The recent bounds together are tighter than any one, so that neither
    slow echoes nor the phone's whole milliseconds matter.
    """

    def __init__(self, counts: Counter[str]) -> None:
        self.offset_us = 0  # Ours less the phone's.
        self._counts = counts
        self._bounds_us: deque[tuple[int, int]] = deque(maxlen=_ECHOES)

    def echo(self, asked_us: int, phone_ms: int, answered_us: int) -> None:
        """Take the time that the phone read between two moments of ours."""
        low_us, high_us = asked_us - (phone_ms + 1) * 1000, answered_us - phone_ms * 1000
        agreeing = deque([(low_us, high_us)], _ECHOES)
        for earlier in reversed(list(self._bounds_us)[1 - _ECHOES :]):
            if (gap_us := max(earlier[0] - high_us, low_us - earlier[1])) > 0:  # It has drifted since, or was set.
                self._counts["clock_restarts"] += gap_us > 5000
                break
            low_us, high_us = max(low_us, earlier[0]), min(high_us, earlier[1])
            agreeing.appendleft(earlier)
        self._bounds_us, self.offset_us = agreeing, (low_us + high_us) // 2


class StreamClock:
    """Dates the 32-bit ticks of an RTP stream by its latest sender report.

    The report is put on our clock when it comes, so setting the phone's clock does not move the ticks that follow.
    """

    def __init__(self, phone: PhoneClock, rate_hz: int) -> None:
        self._phone = phone
        self._rate_hz = rate_hz
        self._report: tuple[int, int, int] | None = None

    def report(self, ticks: int, phone_us: int) -> None:
        """Take the phone's time at a tick."""
        self._report = ticks, phone_us, self._phone.offset_us

    def date(self, ticks: int, arrival_us: int) -> tuple[int, int] | None:
        """Return a tick's time on our clock and on the phone's, or None if that is unknown or cannot be true."""
        if self._report is None:
            return None
        reported_ticks, reported_us, offset_us = self._report
        since = (ticks - reported_ticks + 2**31) % 2**32 - 2**31  # The ticks wrap, and may precede the report.
        phone_us = reported_us + round(since * 1e6 / self._rate_hz)
        t_us = phone_us + offset_us
        return (min(t_us, arrival_us), phone_us) if arrival_us - t_us in _PLAUSIBLE_LAG_US else None
