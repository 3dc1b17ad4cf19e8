"""From a gaze stream's values to samples."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from ....models.geometry.screen import Size
from ....models.pipeline.inputs import Eye, Sample
from ...eyes import mean_position, mean_pupil
from ...origins import ORIGINS
from ..pupil.merger import Measures, Merger, usable_point
from ..pupil.samples import to_sample
from ..pupil.shapes import LEFT_EYE, RIGHT_EYE
from .layouts import PUPIL_CAPTURE, SIDES, Layout

_JUDGED_STEPS = 64
_MIN_PERIOD_US = 400  # Shorter steps are those within a burst that was stamped as it arrived.
_PAUSE_US = 1_000_000  # A longer gap is an outage, not missed samples.
_MAX_STEADY_PERIODS = 4  # Frequent steps that are longer lie between bursts.
_ROLES = ("x", "y", "valid", "pupil", "pupil_height")


class Decoder:
    """Reads one stream. It counts the samples that it leaves out, and those that the stream did."""

    def __init__(self, layout: Layout, counts: Counter[str]) -> None:
        self._format, self._channels, self._counts = layout.format, layout.channels, counts
        sides = [tuple(layout.channels.get(side + role) for role in _ROLES) for side in SIDES]
        self._sides = [side if any(index is not None for index in side) else None for side in sides]
        self._device_ms = layout.channels.get("device_ms")
        self._area_px: Size | None = None
        self._transform = (1.0, 0.0, 1.0, 0.0)  # The scale and offset of x, and of y.
        self._previous: list[float] = []
        self._given_us = self._t_us = -(2**63)
        self._paced_us: list[int] = []

    def take(self, values: Sequence[float], t_us: int, arrival_us: int, area_px: Size | None) -> Sequence[Sample]:
        """Return the samples that are due now. `area_px` is that of the screen or frame, if the layout needs it."""
        device_us = None
        if self._device_ms is not None and math.isfinite(device_ms := values[self._device_ms]):
            # The time alone does not tell: as a float32 it is too coarse after some hours.
            previous, self._previous = self._previous, [values[index] for index in self._channels.values()]
            if previous == self._previous:
                self._counts["repeated"] += 1
                return ()
            device_us = round(device_ms * 1000) if abs(device_ms) < 1e15 else None
        if t_us < self._given_us:
            self._counts["out_of_order"] += 1
            return ()
        self._given_us, self._t_us = t_us, max(t_us, self._t_us + 1)
        self._count_missed(t_us if device_us is None else device_us)
        if area_px and area_px != self._area_px:
            self._fit(area_px)
        both, left, right = [self._eye(values, *side) if side else None for side in self._sides]
        x, y = (both.x, both.y) if both and "x" in self._channels else mean_position(left, right)
        pupil = (both.pupil if both else None) or mean_pupil(left, right)
        return (Sample(self._t_us, arrival_us, x, y, device_us, pupil, None, left, right),)

    def release(self, silent_us: int, arrival_us: int) -> Sequence[Sample]:
        """Return the samples that were held back, now that none has come for so long."""
        return ()

    def _fit(self, area_px: Size) -> None:
        self._area_px, (width, height) = area_px, area_px
        across, down, sign = ORIGINS[self._format.origin]
        if self._format.is_fraction:  # 0 and 1 are the outer edges, and (0, 0) is the centre of the first pixel.
            self._transform = width, across * width - 0.5, sign * height, down * height - 0.5
        else:
            self._transform = 1, across * (width - 1), sign, down * (height - 1)

    def _eye(self, values: Sequence[float], *channels: int | None) -> Eye:
        x, y, valid, pupil, pupil_height = channels
        if valid is not None and not values[valid] > 0:
            return Eye()
        size = None if pupil is None else _size(values[pupil])
        if size and pupil_height is not None:
            size = (size + (_size(values[pupil_height]) or size)) / 2
        if x is None or y is None:
            return Eye(pupil=size)
        own_x, own_y, limit = values[x], values[y], self._format.limit
        if not (abs(own_x) < limit and abs(own_y) < limit) or (own_x == own_y and own_x in self._format.lost):
            return Eye()
        scale_x, offset_x, scale_y, offset_y = self._transform
        return Eye(float(own_x * scale_x + offset_x), float(own_y * scale_y + offset_y), size)

    def _count_missed(self, t_us: int) -> None:
        times_us = self._paced_us
        times_us.append(t_us)
        if len(times_us) <= _JUDGED_STEPS:
            return
        steps_us = [after - before for before, after in pairwise(times_us)]
        del times_us[:-1]
        if missed := _missed(steps_us):
            self._counts["missed"] += missed


class _PupilDecoder(Decoder):
    """Capture's relay sends each eye's gaze as it comes, so the eyes are merged as by the Pupil driver."""

    def __init__(self, layout: Layout, counts: Counter[str]) -> None:
        super().__init__(layout, counts)
        self._merger = Merger(counts)

    def take(self, values: Sequence[float], t_us: int, arrival_us: int, area_px: Size | None) -> Sequence[Sample]:
        named = {role: float(values[index]) for role, index in self._channels.items()}
        eyes = {str(RIGHT_EYE): "right", str(LEFT_EYE): "left"}
        detected = "".join(id for id, eye in eyes.items() if not math.isnan(named.get(f"{eye}_detected", math.nan)))
        confidence = named.get("confidence")
        point = usable_point((named["x"], named["y"]), 1 if confidence is None else confidence)
        sizes = {id: size for id, eye in eyes.items() if point and (size := _size(named.get(f"{eye}_pupil", 0)))}
        share = confidence if confidence is not None and 0 <= confidence <= 1 else None
        self._merger.add(t_us, detected, point, Measures(share, sizes))
        self._area_px = area_px
        return self.release(0, arrival_us)

    def release(self, silent_us: int, arrival_us: int) -> Sequence[Sample]:
        if self._area_px is None:
            return ()
        return [to_sample(it, self._area_px, arrival_us, None) for it in self._merger.release_merged(silent_us)]


def decoder_for(layout: Layout, counts: Counter[str]) -> Decoder:
    """Return a decoder for one stream of this layout."""
    return (_PupilDecoder if layout.format is PUPIL_CAPTURE else Decoder)(layout, counts)


def _missed(steps_us: Sequence[int]) -> int:
    """Return how many samples these steps skip, or 0 if the stream is not steady enough to tell."""
    most = 0.75 * len(steps_us)

    def in_periods(period_us: float) -> list[float]:
        return [it / period_us for it in steps_us if 0 <= it < _PAUSE_US] if period_us >= _MIN_PERIOD_US else []

    # Under heavy loss only the short steps show the period, and the others must be close to its multiples.
    short_us = statistics.quantiles(steps_us, n=5)[0]
    steps = in_periods(statistics.median(it for it in steps_us if it <= short_us + abs(short_us) / 2))
    whole = [round(it) for it in steps if abs(it - round(it)) < 0.25 and 1 <= round(it) <= _MAX_STEADY_PERIODS]
    # Times in whole milliseconds give steps of 1, 2 and 2 at 600 Hz, with nothing lost.
    if len(whole) <= most or whole.count(1) < 0.4 * len(steps_us):
        steps = in_periods(statistics.median(steps_us))  # Rougher times still show a rare loss.
        if sum(round(step) == 1 for step in steps) <= most:
            return 0
    return max(0, sum(map(round, steps)) - len(steps))  # A late sample's long step and short step cancel.


def _size(value: float) -> float | None:
    return float(value) if 0 < value < math.inf else None
