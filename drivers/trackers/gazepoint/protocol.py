"""What to ask of Gazepoint Control, and what its answers and records mean. It does no I/O."""

from collections import Counter
from contextlib import suppress

from ....models.geometry.screen import Size
from ....models.pipeline.inputs import Sample
from ...clock import DeviceClock
from ...eyes import mean_pupil
from . import records
from .records import Fields
from .wire import Element, question, setting

_WANTED = "COUNTER TIME TIME_TICK POG_BEST POG_LEFT POG_RIGHT PUPILMM EYE_LEFT EYE_RIGHT USER_DATA DATA"
_NEEDED = "ENABLE_SEND_POG_BEST", "ENABLE_SEND_DATA"  # The rest may be refused.
_TICK_RATES_HZ = range(10**3, 10**11)
_MAX_DEVICE_US = 2**62

ASK_SCREEN = question("SCREEN_SIZE")
# It is answered in order, so the screen and the clock are known before the first record.
GREETING = (
    ASK_SCREEN,
    question("TIME_TICK_FREQUENCY"),
    *(setting(f"ENABLE_SEND_{name}", STATE=1) for name in _WANTED.split()),
)


class Protocol:
    """Give answers to `note`, and records to `sample`. It outlasts a connection, so as to count what an outage cost."""

    def __init__(self, counts: Counter[str]) -> None:
        self.clock = DeviceClock(counts, counts_gaps=False)
        self.screen_px: Size | None = None  # As the server says.
        self.refused: set[str] = set()  # The settings without which there is no gaze.
        self._counts = counts
        self._tick_hz: int | None = None
        self._number: int | None = None  # Of the latest record.

    def note(self, answer: Element) -> None:
        """Take an `ACK` or a `NACK`."""
        with suppress(KeyError, ValueError):  # Then it stays unknown.
            match answer.tag, answer.id:
                case "ACK", "SCREEN_SIZE":
                    self.screen_px = records.screen_size(answer.fields)
                case "ACK", "TIME_TICK_FREQUENCY":
                    tick_hz = int(answer.fields["FREQ"])
                    self._tick_hz = tick_hz if tick_hz in _TICK_RATES_HZ else None
                case "ACK", id:
                    self.refused.discard(id)
                case "NACK", id if id in _NEEDED:
                    self.refused.add(id)

    def sample(self, fields: Fields, arrival_us: int, screen_px: Size) -> Sample | None:
        """Return a record's sample on a screen of this size, or count why there is none."""
        try:
            self._count_missed(fields)
            x, y = records.best_gaze(fields, screen_px)
            left, right = records.eye(fields, "L", screen_px), records.eye(fields, "R", screen_px)
            device_us = self._device_us(fields)
        except KeyError, ValueError, OverflowError:
            self._counts["garbled"] += 1
            return None
        t_us = arrival_us if device_us is None else self.clock.map(device_us, arrival_us)
        if t_us is None:
            return None
        return Sample(t_us, arrival_us, x, y, device_us, mean_pupil(left, right), None, left, right)

    def _count_missed(self, fields: Fields) -> None:
        if "CNT" not in fields:
            return
        number = int(fields["CNT"])
        if self._number is not None and 1 < number - self._number < 2**31:  # It falls when Control restarts.
            self._counts["missed"] += number - self._number - 1
        self._number = number

    def _device_us(self, fields: Fields) -> int | None:
        """Prefer the ticks: `TIME` has steps of a millisecond after two hours, and a calibration may reset it."""
        if self._tick_hz and "TIME_TICK" in fields:
            device_us = int(fields["TIME_TICK"]) * 10**6 // self._tick_hz
        elif "TIME" in fields:
            device_us = round(float(fields["TIME"]) * 1e6)
        else:
            return None
        if abs(device_us) > _MAX_DEVICE_US:
            raise ValueError("TIME")
        return device_us
