"""The phone's gaze stream, which is published from the packet's own callback."""

from ...tracker_sink import TrackerSink
from .clock import PhoneClock
from .payloads import read_gaze
from .stream import Stream

_MAX_NUDGE_US = 50_000  # A better offset may date a sample before its predecessor, but not by more.


class GazeStream(Stream):
    """Gives samples to the sink, with rising times."""

    def __init__(self, phone: PhoneClock, sink: TrackerSink) -> None:
        super().__init__(phone, sink.counts)
        self._sink = sink
        self._t_us = 0

    def take(self, payload: bytes, ticks: int, *, is_last: bool, follows_loss: bool) -> None:
        """Publish a packet, unless it cannot be read or dated."""
        if (reading := read_gaze(payload)) is None:
            self.counts["garbled"] += 1
            self.fault = f"its packets of {len(payload)} bytes have a layout that gazed does not know"
        elif times_us := self.date(ticks):
            t_us, phone_us = times_us
            if t_us < self._t_us - _MAX_NUDGE_US:
                self.counts["out_of_order"] += 1
                return
            self._t_us, self.fault = max(t_us, self._t_us + 1), None
            x, y, left, right = reading
            self._sink.gaze(x, y, t_us=self._t_us, device_us=phone_us, left=left, right=right)
