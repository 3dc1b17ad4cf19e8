"""Finds LSL streams and pulls their samples. All of it blocks, so it is for threads."""

import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any
from xml.etree.ElementTree import ParseError, fromstring

import pylsl
from pylsl.util import LostError
from pylsl.util import TimeoutError as NoAnswer

from ...clock import now_us
from .clock import BACKLOG_S
from .streams import Stream, read_stream

_FORGET_S = 5.0  # A stream that has not answered for so long has gone.
_ANSWER_S = 1.0
_RETRY_S = 1.0  # Before a stream that gave no description is asked again.
_PULL_S = 0.05
_CORRECT_US = 500_000
_MAX_RATE_HZ = 4000  # For the backlog, since declared rates are often wrong.


class Finder:
    """Keeps asking the network for streams."""

    def __init__(self) -> None:
        self._resolver = pylsl.ContinuousResolver(forget_after=_FORGET_S)
        self._found: dict[str, tuple[Stream, pylsl.StreamInfo]] = {}
        self._failed_s: dict[str, float] = {}

    def look(self, doubted: Collection[str] = ()) -> dict[Stream, pylsl.StreamInfo]:
        """Return the streams that have described themselves. Those whose uids are `doubted` must do so again."""
        infos = {info.uid(): info for info in self._resolver.results()}
        self._found = {uid: found for uid, found in self._found.items() if uid in infos and uid not in doubted}
        self._failed_s = {uid: at_s for uid, at_s in self._failed_s.items() if time.monotonic() - at_s < _RETRY_S}
        for uid in infos.keys() - self._found.keys() - self._failed_s.keys():
            try:
                described = pylsl.StreamInlet(infos[uid], max_buflen=1, recover=False).info(_ANSWER_S)
                self._found[uid] = read_stream(fromstring(described.as_xml()))._replace(uid=uid), infos[uid]
            except LostError, NoAnswer, ParseError, ValueError:
                self._failed_s[uid] = time.monotonic()
        return dict(self._found.values())


class Inlet(threading.Thread):
    """Pulls one stream, until that is lost or `stopping` is set.

    `take` gets a sample's values, its stamp, the stamp's correction if there is one, and its arrival.
    """

    def __init__(
        self,
        stream: Stream,
        info: pylsl.StreamInfo,
        take: Callable[[Any, float, float | None, int], None],
        idle: Callable[[], None] = lambda: None,
    ) -> None:
        super().__init__(name=f"lsl {stream.name}", daemon=True)
        self.stream = stream
        self.stopping = False
        self._info, self._take, self._idle = info, take, idle
        self.start()

    def run(self) -> None:
        """LSL's own recovery hides an outage and cannot follow a changed layout, so a lost stream ends this."""
        rate_hz = self._info.nominal_srate() or 100  # The buffer is in seconds, or in hundreds of samples.
        buffer = max(1, round(BACKLOG_S * _MAX_RATE_HZ / max(rate_hz, 1)))
        # As an array, text comes as bytes, which need not be UTF-8.
        inlet = pylsl.StreamInlet(self._info, buffer, max_chunklen=1, recover=False, as_numpy=self.stream.is_text)
        with suppress(LostError, NoAnswer):
            inlet.open_stream(_ANSWER_S)
            correction_s, corrected_us = _correction_s(inlet, _ANSWER_S), now_us()
            while not self.stopping:
                values, stamp_s = inlet.pull_sample(_PULL_S)
                arrival_us = now_us()
                if values is None:
                    self._idle()
                else:
                    self._take(values, stamp_s, correction_s, arrival_us)
                if arrival_us - corrected_us > _CORRECT_US:
                    correction_s, corrected_us = _correction_s(inlet, 0.0), arrival_us


def _correction_s(inlet: pylsl.StreamInlet, timeout_s: float) -> float | None:
    try:
        return float(inlet.time_correction(timeout_s))
    except NoAnswer:
        return None
