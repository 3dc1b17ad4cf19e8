"""The statistics of a sequence of fixations.

Everything here is a sum, so a fixation costs the same however many came before it, and one that turns out to belong
to the next picture is taken back by counting it with a weight of -1.
"""

import math
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...client.protocol.envelope import Point
from ..cells import transfer
from ..geometry.rects import whole
from ..geometry.screen import Size
from ..grid import Map
from .metrics import fixation_counts

FOVEA_DEG = 1.0  # The radius around a fixation that counts as looked at.
MAX_SACCADE_US = 150_000  # A longer pause between fixations held a blink or a look elsewhere.
KEPT_FIXATIONS = 1024  # To be taken back, or scored against a saliency map that comes late.
_GRID_CELLS = 128  # Along the picture's longer side.
_MIN_CELLS, _MAX_CELLS = 48, 2048  # A tall page has at least so many across, and at most so many down.


@dataclass(frozen=True, slots=True)
class CountedFixation:
    """A finished fixation on a picture, with what the statistics need of it."""

    start_us: int
    end_us: int
    x: float  # Image pixels.
    y: float
    px_per_degree: float
    steps: int = 0  # From sample to sample within it.
    squared_steps_deg2: float = 0.0
    corner: Point = (0, 0)  # Where the screen's corner was then, in image pixels. It moves as the picture scrolls.


@dataclass(slots=True)
class Moments:
    """The running mean and standard deviation of values that can be taken back."""

    count: int = 0
    total: float = 0
    squares: float = 0

    def add(self, value: float, weight: int) -> None:
        """Count a value with a weight of 1, or take it back with -1."""
        self.count += weight
        self.total = self.total + weight * value if self.count else 0
        self.squares = self.squares + weight * value * value if self.count else 0

    @property
    def mean(self) -> float | None:
        """The mean, or None without values."""
        return self.total / self.count if self.count else None

    @property
    def sd(self) -> float | None:
        """The sample standard deviation, or None with fewer than two values."""
        if self.count < 2:
            return None
        return math.sqrt(max(0.0, self.squares - self.total**2 / self.count) / (self.count - 1))


def cell_of(fixation: CountedFixation, size_px: Size, shape: tuple[int, ...]) -> tuple[int, int]:
    """Return the row and column under a fixation, in a grid that covers the picture."""
    row, column = int((fixation.y + 0.5) * shape[0] / size_px[1]), int((fixation.x + 0.5) * shape[1] / size_px[0])
    return min(max(row, 0), shape[0] - 1), min(max(column, 0), shape[1] - 1)


def fovea_of(fixation: CountedFixation, size_px: Size, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """Return the cells whose centres are within FOVEA_DEG of a fixation, and the cell under it."""
    across = ((np.arange(shape[1], dtype=np.float32) + 0.5) * (size_px[0] / shape[1]) - (fixation.x + 0.5)) ** 2
    down = ((np.arange(shape[0], dtype=np.float32) + 0.5) * (size_px[1] / shape[0]) - (fixation.y + 0.5)) ** 2
    near: NDArray[np.bool_] = across <= ((FOVEA_DEG * fixation.px_per_degree) ** 2 - down)[:, None]
    near[cell_of(fixation, size_px, shape)] = True
    return near


class Scanpath:
    """The totals of one showing's fixations: durations, saccades, coverage and precision.

    `counts` has the fixations in each cell of a grid over the picture, and `latest` the newest of them in order.
    """

    def __init__(self, start_us: int, size_px: Size) -> None:
        self._start_us = start_us
        self._size_px = size_px
        shape = _grid_shape(size_px)
        self.latest: deque[CountedFixation] = deque(maxlen=KEPT_FIXATIONS)
        self._first_us = start_us
        self.counts: Map = np.zeros(shape, np.float32)
        self._looks = np.zeros(shape, np.int32)  # How many fixations had each cell in the fovea.
        self._durations_us, self._saccades_deg, self._legs_deg = Moments(), Moments(), Moments()
        self._steps, self._squared_steps_deg2 = 0, 0.0

    @property
    def count(self) -> int:
        """The number of fixations, including those that `latest` no longer holds."""
        return self._durations_us.count

    def push(self, fixation: CountedFixation) -> None:
        """Count the next fixation."""
        if not self.count:
            self._first_us = fixation.start_us
        self._count(fixation, 1)
        self.latest.append(fixation)

    def pop(self) -> CountedFixation:
        """Take back the newest fixation, and return it."""
        fixation = self.latest.pop()
        self._count(fixation, -1)
        return fixation

    def resize(self, size_px: Size) -> None:
        """The picture has grown or shrunk. Its pixels keep their places."""
        ends = whole(self._size_px), whole(size_px), _grid_shape(size_px)
        growth = math.prod(self._size_px) / self.counts.size * math.prod(ends[2]) / math.prod(size_px)
        points = [(it.x, it.y) for it in self.latest]  # These are counted anew, since each transfer blurs a little.
        older = np.maximum(self.counts - fixation_counts(points, self._size_px, self.counts.shape), 0)
        self.counts = transfer(older, *ends) + fixation_counts(points, size_px, ends[2])
        self._looks = (transfer(self._looks.astype(np.float32), *ends) * growth).round().astype(np.int32)
        self._size_px = size_px

    def looked(self) -> NDArray[np.bool_]:
        """Return the cells that have been in the fovea."""
        return self._looks > 0

    def fields(self) -> dict[str, Any]:
        """Return the fields of a Stats message that describe fixations, saccades, coverage and precision."""
        mean_us, sd_us = self._durations_us.mean, self._durations_us.sd
        return {
            "fixations": self.count,
            "fixation_us": self._durations_us.total,
            "fixation_mean_us": None if mean_us is None else round(mean_us),
            "fixation_sd_us": None if sd_us is None else round(sd_us),
            "time_to_first_fixation_us": self._first_us - self._start_us if self.count else None,
            "saccades": self._saccades_deg.count,
            "saccade_mean_deg": self._saccades_deg.mean,
            "saccade_sd_deg": self._saccades_deg.sd,
            "scanpath_deg": float(self._legs_deg.total),
            "coverage": int(np.count_nonzero(self.looked())) / self._looks.size,
            "precision_rms_deg": math.sqrt(max(0.0, self._squared_steps_deg2) / self._steps) if self._steps else None,
        }

    def _count(self, fixation: CountedFixation, weight: int) -> None:
        self._durations_us.add(fixation.end_us - fixation.start_us, weight)
        self._steps += weight * fixation.steps
        self._squared_steps_deg2 += weight * fixation.squared_steps_deg2
        self.counts[cell_of(fixation, self._size_px, self.counts.shape)] += weight
        np.add(self._looks, weight, out=self._looks, where=fovea_of(fixation, self._size_px, self._looks.shape))
        if self.latest:
            previous = self.latest[-1]
            # The eye moves over the screen, so what the picture has scrolled meanwhile is no part of its way.
            dx, dy = (now - then for now, then in zip(fixation.corner, previous.corner, strict=True))
            leg_deg = math.hypot(fixation.x - previous.x - dx, fixation.y - previous.y - dy) / fixation.px_per_degree
            self._legs_deg.add(leg_deg, weight)
            if fixation.start_us - previous.end_us <= MAX_SACCADE_US and (dx == dy == 0 or leg_deg > FOVEA_DEG):
                self._saccades_deg.add(leg_deg, weight)


def _grid_shape(size_px: Size) -> tuple[int, int]:
    scale = max(_GRID_CELLS / max(size_px), min(_MIN_CELLS / min(size_px), _MAX_CELLS / max(size_px)))
    return max(1, round(size_px[1] * scale)), max(1, round(size_px[0] * scale))
