"""How well a map explains fixations.

`cells` is a grid of fixation counts with the map's shape, so that cost does not grow with the number of fixations.
Chance is every cell of the map, not a random draw, so every result is repeatable. Without fixations a measure is None.
"""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..cells import Shape, cell_indices, to_distribution
from ..geometry.screen import Size
from ..grid import Map

Counts = NDArray[np.floating] | NDArray[np.integer]

KL_BINS = 10  # Equal parts of the map's range, for `histogram_kl`.
_RANK_BINS = 256
_PROBABILITY_FLOOR = 2.2204e-16  # The MIT benchmark's.


def fixation_counts(points_xy: ArrayLike, image_size: Size, shape: Shape) -> Map:
    """Count (n, 2) image points in each cell. Points off the image are left out."""
    counts = np.bincount(cell_indices(points_xy, image_size, shape), minlength=shape[0] * shape[1])
    return counts.reshape(shape).astype(np.float32)


def fixation_density(counts: Counts, image_size: Size, sigma_px: float) -> Map:
    """Return the human saliency map: a Gaussian at each fixation. Uniform if there are none."""
    rows, columns = counts.shape
    # Past the grid's own size a wider Gaussian changes little and costs a lot.
    sigma_x, sigma_y = (n * min(sigma_px / side, 1.0) for n, side in zip((columns, rows), image_size, strict=True))
    blurred = cv2.GaussianBlur(
        counts.astype(np.float32), (0, 0), sigmaX=sigma_x, sigmaY=sigma_y, borderType=cv2.BORDER_CONSTANT
    )
    return to_distribution(np.asarray(blurred, np.float32))


class Pooled(NamedTuple):
    """Sums over fixations that were each scored on a map of its own, from which the measures follow."""

    z_scores: float
    ranks: NDArray[np.float64]  # Fixations, by the share of their map that is at least as high.
    human: NDArray[np.float64]  # Fixations, by the part of their map's range,
    chance: NDArray[np.float64]  # and as many as chance would put there.

    def plus(self, other: Pooled) -> Pooled:
        """Return the sums over the fixations of both."""
        return Pooled(
            self.z_scores + other.z_scores,
            self.ranks + other.ranks,
            self.human + other.human,
            self.chance + other.chance,
        )

    def measures(self) -> dict[str, float | None]:
        """Return `nss`, `auc` and `kl`, as a Scorer defines them. There must be a fixation."""
        count, reached = float(self.ranks.sum()), np.flatnonzero(self.ranks)
        return {
            "nss": self.z_scores / count,
            "auc": _area_under(self.ranks[reached].cumsum(), (reached + 0.5) / _RANK_BINS),
            "kl": _divergence(self.human, self.chance / count),
        }


class Scorer:
    """One map, prepared once for scoring many sets of fixations."""

    def __init__(self, saliency: Map) -> None:
        self._values = saliency.astype(np.float64).ravel()
        self._mean = float(self._values.mean())
        self._range = float(np.ptp(self._values))
        self._has_ratios = self._mean > 0 and self._values.min() >= 0

    def nss(self, cells: Counts) -> float | None:
        """Normalised scanpath saliency: the mean z-score at fixations. 0 for a flat map."""
        return _mean_at(self._z_scores, cells)

    def score_s(self, cells: Counts) -> float | None:
        """The map's mean at fixations over its mean everywhere, less 1: the cue-combination paper's equation 6.

        None for a signed map, whose mean may be as near 0 as it likes.
        """
        at_fixations = _mean_at(self._values, cells)
        return None if at_fixations is None or not self._has_ratios else at_fixations / self._mean - 1

    def auc_judd(self, cells: Counts) -> float | None:
        """The area under the ROC curve with a threshold at each fixated value, against the cells not fixated."""
        counts = cells.ravel()
        fixated = np.flatnonzero(counts > 0)
        others = counts.size - fixated.size
        if not fixated.size or not others:
            return None
        reached, level = np.unique(self._cells_at_or_above[fixated], return_inverse=True)
        hits = np.bincount(level, counts[fixated]).cumsum()
        false_alarms = reached - np.bincount(level).cumsum()
        return _area_under(hits, false_alarms / others)

    def shuffled_auc(self, cells: Counts, elsewhere: Counts) -> float | None:
        """The chance that a fixation outranks one of `elsewhere`, the fixations on other images. Ties count half."""
        rank = self._cells_at_or_above
        tied = np.bincount(rank, elsewhere.ravel())
        total = tied.sum()
        return _mean_at((1 - (tied.cumsum() - tied / 2) / total)[rank], cells) if total else None

    def histogram_kl(self, cells: Counts) -> float | None:
        """How far the histogram of the map's values at fixations diverges from that of all its cells, in nats.

        This is the depth paper's equation 4; higher is better. A bin without fixations adds nothing. A bin with one
        holds that cell, so its share by chance is never zero.
        """
        bins, chance = self._histogram
        return _divergence(np.bincount(bins, cells.ravel(), KL_BINS), chance)

    def pooled(self, cells: Counts) -> Pooled:
        """Return the sums by which these fixations are scored together with those on other maps."""
        counts, (bins, chance) = cells.ravel(), self._histogram
        ranks = (self._cells_at_or_above - 1) * _RANK_BINS // counts.size
        return Pooled(
            float(self._z_scores @ counts),
            np.bincount(ranks, counts, _RANK_BINS).astype(np.float64),
            np.bincount(bins, counts, KL_BINS).astype(np.float64),
            chance * float(counts.sum()),
        )

    def information_gain(self, cells: Counts, baseline: Map) -> float | None:
        """Bits per fixation over `baseline`. Both maps must sum to 1."""
        ratio = (self._values + _PROBABILITY_FLOOR) / (baseline.ravel() + _PROBABILITY_FLOOR)
        return _mean_at(np.log2(ratio), cells)

    def cc(self, density: Map) -> float:
        """Pearson's correlation with a fixation density. 0 if either map is flat."""
        return float(np.mean(self._z_scores * Scorer(density)._z_scores))

    def sim(self, density: Map) -> float:
        """The mass that the map shares with a fixation density."""
        return float(np.minimum(to_distribution(self._values), to_distribution(density).ravel()).sum())

    @cached_property
    def _z_scores(self) -> NDArray[np.float64]:
        return (self._values - self._mean) / self._values.std() if self._range else np.zeros_like(self._values)

    @cached_property
    def _cells_at_or_above(self) -> NDArray[np.intp]:
        _, level, sizes = np.unique(-self._values, return_inverse=True, return_counts=True)
        return sizes.cumsum()[level]

    @cached_property
    def _histogram(self) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        unit = (self._values - self._values.min()) / (self._range or 1)
        bins = np.minimum((unit * KL_BINS).astype(np.intp), KL_BINS - 1)
        return bins, np.bincount(bins, minlength=KL_BINS) / bins.size


def nss(saliency: Map, cells: Counts) -> float | None:
    """Return the map's mean z-score at the fixations. To score one map many times, keep a `Scorer`."""
    return Scorer(saliency).nss(cells)


def auc_judd(saliency: Map, cells: Counts) -> float | None:
    """Return the area under the ROC curve of fixated cells against the rest, as `Scorer.auc_judd` does."""
    return Scorer(saliency).auc_judd(cells)


def histogram_kl(saliency: Map, cells: Counts) -> float | None:
    """Return how far the map's values at fixations diverge from chance, as `Scorer.histogram_kl` does."""
    return Scorer(saliency).histogram_kl(cells)


def score_s(saliency: Map, cells: Counts) -> float | None:
    """Return the map's mean at fixations over its mean everywhere, less 1, as `Scorer.score_s` does."""
    return Scorer(saliency).score_s(cells)


def _area_under(hits: Counts, false_alarm_rate: Counts) -> float:
    hit_rate = np.concatenate([[0], hits / hits[-1], [1]])
    return float(np.trapezoid(hit_rate, np.concatenate([[0], false_alarm_rate, [1]])))


def _divergence(human: Counts, chance: Counts) -> float | None:
    seen = human > 0
    share = human[seen] / human.sum()
    return float(share @ np.log(share / chance[seen])) if share.size else None


def _mean_at(values: NDArray[np.float64], cells: Counts) -> float | None:
    total = float(cells.sum())
    return float(values @ cells.ravel()) / total if total else None
