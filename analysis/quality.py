"""How good a source's gaze data is, measured as it streams past."""

import math
from collections.abc import Iterable
from dataclasses import astuple, dataclass

from ..client.protocol.messages import Gaze
from ..models.attention.ledger import Ledger

GAP_US = 500_000  # Longer than a blink.


@dataclass
class Quality:
    """Sums, so that those of several sources add up. A measure is None where there is nothing to measure."""

    duration_us: int = 0
    samples: int = 0
    valid: int = 0
    shown: int = 0  # Valid samples while a picture was displayed,
    mapped: int = 0  # those of them with a known place on or beside it,
    on_picture: int = 0  # and those on it.
    intervals: int = 0  # Between samples, where the tracker did not pause.
    intervals_us: int = 0
    gaps: int = 0  # Stretches of more than GAP_US without a valid sample.
    gaps_us: int = 0
    steps: int = 0  # From sample to sample within fixations.
    squared_steps_deg2: float = 0.0

    @classmethod
    def total(cls, parts: Iterable[Quality]) -> Quality:
        """Return the quality of several sources together."""
        return cls(*map(sum, zip(*map(astuple, parts), strict=True)))

    @property
    def rate_hz(self) -> float | None:
        """Samples a second, while the tracker did not pause."""
        return _ratio(1e6 * self.intervals, self.intervals_us)

    @property
    def loss(self) -> float | None:
        """The share of samples with no eye."""
        return _ratio(self.samples - self.valid, self.samples)

    @property
    def precision_rms_deg(self) -> float | None:
        """The root mean square of the steps from sample to sample within fixations."""
        return math.sqrt(max(self.squared_steps_deg2, 0) / self.steps) if self.steps else None

    @property
    def mapped_share(self) -> float | None:
        """Of the valid samples while a picture was displayed, those with a known place."""
        return _ratio(self.mapped, self.shown)

    @property
    def on_picture_share(self) -> float | None:
        """Of those with a known place, the ones on the picture."""
        return _ratio(self.on_picture, self.mapped)


class QualityMeter:
    """Times count from the source's start, and never fall."""

    def __init__(self) -> None:
        self.gaps_us: list[tuple[int, int]] = []  # The gaps, from the valid sample before each to the one after.
        self._quality = Quality()
        self._ledger = Ledger(0)
        self._first = self._ledger.at(0)
        self._sample_us: int | None = None
        self._valid_us = 0

    def sample(self, t_us: int, gaze: Gaze, px_per_degree: float | None, *, shown: bool) -> None:
        """Take a sample. Without the scale it adds nothing to the precision."""
        quality = self._quality
        self._ledger.add(t_us, gaze.valid, gaze.x if px_per_degree else None, gaze.y, px_per_degree or 1)
        quality.samples += 1
        if self._sample_us is None:
            self._valid_us = t_us
        elif t_us - self._sample_us <= GAP_US:
            quality.intervals += 1
            quality.intervals_us += t_us - self._sample_us
        self._sample_us = t_us
        if gaze.valid:
            self._end_gap(t_us)
            quality.valid += 1
            if shown:
                quality.shown += 1
                quality.on_picture += gaze.image_x is not None
                quality.mapped += gaze.image_x is not None or gaze.beside_x is not None

    def fixation_started(self, start_us: int) -> None:
        """Note where a fixation's steps begin."""
        self._first = self._ledger.at(start_us)  # Now, because the ledger forgets and a fixation may be long.

    def fixation_ended(self, end_us: int) -> None:
        """Add that fixation's steps to the precision."""
        last = self._ledger.at(end_us)
        self._quality.steps += last.steps - self._first.steps
        self._quality.squared_steps_deg2 += last.squared_steps_deg2 - self._first.squared_steps_deg2

    def finish(self) -> Quality:
        """Return the sums, once the last sample has been given."""
        self._quality.duration_us = self._sample_us or 0
        self._end_gap(self._quality.duration_us)
        return self._quality

    def _end_gap(self, t_us: int) -> None:
        if t_us - self._valid_us > GAP_US:
            self.gaps_us.append((self._valid_us, t_us))
            self._quality.gaps += 1
            self._quality.gaps_us += t_us - self._valid_us
        self._valid_us = t_us


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
