"""Where a tracker puts what it measures."""

import asyncio
import math
import threading
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, SupportsFloat

from ..client.protocol.envelope import PupilUnit
from ..models.geometry.lens import Lens
from ..models.geometry.screen import Size
from ..models.images import Image
from ..models.pipeline.inputs import Eye, Sample
from .clock import DeviceClock, is_on_clock, now_us
from .eyes import mean_pupil
from .part import FrameSink

MAX_WAITING_SAMPLES = 20_000  # Ten seconds at 2000 Hz.
_MAX_PX = 1e6
_JUDGED_US = 250_000  # After this long, a device's clock shows its unit,
_WRONG_RATE = 100  # and a wrong one runs a thousand times too fast or too slowly.

Number = SupportsFloat | None  # Such as numpy's, which cannot be published as they are.
EyeValues = tuple[Number, Number] | tuple[Number, Number, Number]  # x, y, and perhaps the pupil's size.


class GazeFacts(NamedTuple):
    """The `Capabilities` of these names, for a driver that learns them only from its device."""

    pupil_unit: PupilUnit | None = None
    gaze_area_px: Size | None = None
    lens: Callable[[Size], Lens | None] | None = None


class TrackerSink:
    """Takes a tracker's samples and frames to the daemon.

    Any thread may call it. Make it on the event loop, where a sample is published before the call returns.
    """

    def __init__(
        self,
        on_sample: Callable[[Sample], None],
        on_frame: FrameSink,
        on_screen: Callable[[Size], object],
        frame_px: Callable[[], Size],
        *,
        area_px: Callable[[], Size | None] = lambda: None,
        wants_colour: bool = True,
        on_facts: Callable[[GazeFacts], object] = lambda _: None,
        on_marker: Callable[[str, int], object] = lambda *_: None,
    ) -> None:
        self.wants_colour = wants_colour  # If not, nobody sees the frames, and grey ones will do.
        self.counts: Counter[str] = Counter()
        self.frame_px = frame_px  # Returns the size of the scene frame that a head-mounted tracker's gaze refers to.
        self.area_px = area_px  # Returns the size of that frame or of the screen, whichever gaze is on, if it is known.
        self.time_fault: str | None = None  # Why the times that `gaze` is given are not used.
        self._on_sample = on_sample
        self._on_frame = on_frame
        self._on_screen = on_screen
        self._on_facts = on_facts
        self._on_marker = on_marker
        self._loop = asyncio.get_running_loop()
        self._loop_thread = threading.get_ident()
        self._waiting: deque[Sample] = deque()
        self._clock = DeviceClock(self.counts)
        self._first: tuple[int, int] | None = None  # A device's time, and its arrival.
        self._sampled_us = now_us()

    @property
    def silent_us(self) -> int:
        """For how long no sample has come."""
        return now_us() - self._sampled_us

    def gaze(
        self,
        x: Number,
        y: Number,
        *,
        t_us: int | None = None,
        device_us: int | None = None,
        pupil: Number = None,
        confidence: Number = None,
        left: EyeValues | None = None,
        right: EyeValues | None = None,
    ) -> None:
        """Take a sample as an SDK gives it. None or NaN is a lost eye, or a value that was not measured.

        It is dated now, or `t_us` on the daemon's clock, or else by `device_us` on a clock of the tracker's own.
        """
        arrival_us, device_us = now_us(), None if device_us is None else int(device_us)
        if (dated_us := self._dated_us(arrival_us, t_us, device_us)) is None:
            return
        eyes = [None if eye is None else _eye(*eye) for eye in (left, right)]
        size = _size(pupil) or mean_pupil(*eyes)
        self.sample(Sample(dated_us, arrival_us, *_position(x, y), device_us, size, _share(confidence), *eyes))

    def sample(self, sample: Sample) -> None:
        """Take a sample that is dated and checked already."""
        self._sampled_us = sample.arrival_us
        if threading.get_ident() == self._loop_thread:
            self._on_sample(sample)
        elif len(self._waiting) < MAX_WAITING_SAMPLES:
            self._waiting.append(sample)
            self._on_loop(lambda: self._on_sample(self._waiting.popleft()))
        else:
            self.counts["dropped"] += 1

    def frame(self, pixels: Image, t_us: int) -> None:
        """Take a BGR or grey scene frame, with the time of its capture on the daemon's clock."""
        self._on_frame(pixels, t_us)

    def screen(self, size_px: Size) -> None:
        """Take the size of the screen that the tracker was calibrated on."""
        self._on_loop(lambda: self._on_screen(size_px))

    def facts(self, facts: GazeFacts) -> None:
        """Take what the device has said of its gaze. On the event loop, it is in force when the call returns."""
        if threading.get_ident() == self._loop_thread:
            self._on_facts(facts)
        else:
            self._on_loop(lambda: self._on_facts(facts))

    def marker(self, label: str, t_us: int) -> None:
        """Take a marker, with its time on the daemon's clock. It is not forwarded to the tracker."""
        self._on_loop(lambda: self._on_marker(label, t_us))

    def _dated_us(self, arrival_us: int, t_us: int | None, device_us: int | None) -> int | None:
        """Return a sample's time on the daemon's clock, or None if it is doubled or overtaken."""
        if device_us is not None and t_us is None:
            if self._first is None or device_us < self._first[0]:
                self._first = device_us, arrival_us
            device_span_us, span_us = device_us - self._first[0], arrival_us - self._first[1]
            is_wrong = span_us > _JUDGED_US and not 1 / _WRONG_RATE < device_span_us / span_us < _WRONG_RATE
            self.time_fault = "its `device_us` does not count microseconds" if is_wrong else None
            return arrival_us if is_wrong else self._clock.map(device_us, arrival_us)
        is_wrong = t_us is not None and not is_on_clock(t_us, arrival_us)
        self.time_fault = "its `t_us` is not on the daemon's clock" if is_wrong else None
        return arrival_us if t_us is None or is_wrong else int(t_us)

    def _on_loop(self, call: Callable[[], object]) -> None:
        with suppress(RuntimeError):  # An SDK's thread may outlast the loop.
            self._loop.call_soon_threadsafe(call)


def _eye(x: Number, y: Number, pupil: Number = None) -> Eye:
    return Eye(*_position(x, y), _size(pupil))


def _share(value: Number) -> float | None:
    return float(value) if value is not None and 0 <= float(value) <= 1 else None


def _size(value: Number) -> float | None:
    """SDKs give 0, -1 or NaN for a pupil that they did not find."""
    return float(value) if value is not None and 0 < float(value) < math.inf else None


def _position(x: Number, y: Number) -> tuple[float | None, float | None]:
    if x is None or y is None or not (abs(float(x)) <= _MAX_PX and abs(float(y)) <= _MAX_PX):
        return None, None
    return float(x), float(y)
