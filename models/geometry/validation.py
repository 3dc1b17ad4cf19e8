"""How well gaze agrees with targets that the viewer was asked to look at."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np

from ...client.protocol.envelope import Point

MIN_SAMPLES = 5  # A target with fewer has not been measured.
MAX_RESIDUAL_DEG = 3.0  # No offset is proposed that would leave a mean error of this much.


class Measure(NamedTuple):
    """The accuracy and precision of gaze at one target."""

    offset_px: Point  # From the median gaze to the target.
    precision_rms_px: float | None


def measure(errors_px: Sequence[Point | None]) -> Measure | None:
    """Measure gaze at one target, or return None if fewer than `MIN_SAMPLES` have a position.

    `errors_px` has the vector from each sample to the target, in the tracker's pixels, or None where that is unknown.
    """
    errors = np.array([error or (math.nan, math.nan) for error in errors_px], float).reshape(-1, 2)
    if np.isfinite(errors[:, 0]).sum() < MIN_SAMPLES:
        return None
    x, y = np.nanmedian(errors, axis=0).tolist()  # The samples beside a blink are wild.
    steps = np.square(np.diff(errors, axis=0)).sum(axis=1)
    return Measure((x, y), math.sqrt(np.nanmean(steps)) if np.isfinite(steps).any() else None)


@dataclass(frozen=True)
class Findings:
    """What a validation measured, from which the error under any correction follows."""

    targets: int
    offsets_px: tuple[Point, ...]  # For each measured target, the correction that would put gaze exactly on it.
    best_px: Point  # The one that suits them all best.
    made_under_px: Point  # The one that was in force.
    precision_rms_px: float | None
    loss: float
    px_per_degree: float
    scale_is_rough: bool

    @classmethod
    def of(
        cls,
        targets: Sequence[Sequence[Point | None]],
        px_per_degree: float,
        *,
        scale_is_rough: bool = False,
        correction_px: Point = (0, 0),
    ) -> Self | None:
        """Take each target's errors, as for `measure`. Returns None if no target could be measured."""
        measures = [found for errors in targets if (found := measure(errors))]
        if not measures:
            return None
        samples = [error for errors in targets for error in errors]
        precisions = [found.precision_rms_px for found in measures if found.precision_rms_px is not None]
        offsets = np.add([found.offset_px for found in measures], correction_px)
        x, y = np.median(offsets, axis=0).tolist()
        return cls(
            targets=len(targets),
            offsets_px=tuple(map(tuple, offsets.tolist())),
            best_px=(x, y),
            made_under_px=correction_px,
            precision_rms_px=fmean(precisions) if precisions else None,
            loss=samples.count(None) / len(samples),
            px_per_degree=px_per_degree,
            scale_is_rough=scale_is_rough,
        )

    @property
    def is_enough(self) -> bool:
        """Whether more than half of the targets were measured."""
        return len(self.offsets_px) > self.targets / 2

    @property
    def is_coherent(self) -> bool:
        """Whether gaze went from target to target. If not, the viewer did not follow, or the calibration is lost."""
        return self.accuracy_px(self.best_px) < MAX_RESIDUAL_DEG * self.px_per_degree

    def accuracy_px(self, correction_px: Point) -> float:
        """Return the mean error over the targets, under a correction."""
        return fmean(math.dist(offset, correction_px) for offset in self.offsets_px)

    def worst_px(self, correction_px: Point) -> float:
        """Return the largest."""
        return max(math.dist(offset, correction_px) for offset in self.offsets_px)

    def results(self) -> dict[str, float | None]:
        """Return the figures as measured. With a rough scale, degrees are None, and `accuracy_px` stands in."""

        def degrees(length_px: float | None) -> float | None:
            return None if length_px is None or self.scale_is_rough else length_px / self.px_per_degree

        accuracy_px = self.accuracy_px(self.made_under_px)
        offset_x, offset_y = self.best_px if self.is_enough and self.is_coherent else (None, None)
        return {
            "targets": self.targets,
            "measured": len(self.offsets_px),
            "accuracy_deg": degrees(accuracy_px),
            "worst_deg": degrees(self.worst_px(self.made_under_px)),
            "precision_rms_deg": degrees(self.precision_rms_px),
            "loss": self.loss,
            "offset_x": offset_x,
            "offset_y": offset_y,
            "residual_deg": degrees(self.accuracy_px(self.best_px) if self.is_enough else None),
            **({"accuracy_px": accuracy_px} if self.scale_is_rough else {}),
        }
