"""Puts markers into Control's own data, whose records each repeat one value, `USER`, until it is changed."""

import re
from collections import Counter, deque

from .wire import setting

MAX_WAITING = 100
_MAX_LENGTH = 255
_BLANK = "0"  # As other clients clear it.
_PATIENCE_US = 1_000_000  # Another client may replace a value before any record has it.
_UNSAFE = re.compile(r"""[^ -~]|["<>&,]""")  # For its XML, or for the CSV that it exports.


class Markers:
    """Keeps each marker until a record has carried it, so that none overwrites another or lasts for good."""

    def __init__(self, counts: Counter[str]) -> None:
        self._counts = counts
        self._waiting: deque[str] = deque()
        self._value = _BLANK  # The last that was sent.
        self._sent_us: int | None = None  # While no record has had it.

    def add(self, label: str, now_us: int) -> list[str]:
        """Take a marker. Like the other methods, it returns the commands to send now."""
        if len(self._waiting) < MAX_WAITING:
            self._waiting.append(_UNSAFE.sub("_", label[:_MAX_LENGTH]))
        else:
            self._counts["markers_dropped"] += 1
        return self.advance(None, now_us)

    def advance(self, carried: str | None, now_us: int) -> list[str]:
        """Take a record's `USER`, or None as time passes."""
        if self._sent_us is not None and carried != self._value and now_us - self._sent_us < _PATIENCE_US:
            return []
        self._sent_us = None
        if self._waiting and (self._waiting[0] != self._value or self._value == _BLANK):
            self._value = self._waiting.popleft()
        elif self._value != _BLANK:  # Also between two of the same, which would otherwise look like one.
            self._value = _BLANK
        else:
            return []
        self._sent_us = now_us
        return [setting("USER_DATA", VALUE=self._value)]

    def abandon(self) -> list[str]:
        """Drop what waits, and clear the value, which would outlast the connection."""
        if self._waiting:
            self._counts["markers_dropped"] += len(self._waiting)
        self._waiting.clear()
        self._sent_us = None
        return self.advance(None, 0)
