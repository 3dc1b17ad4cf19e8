"""How one viewer's fixations relate to one map of the picture's saliency and depth."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..geometry.rects import holds, whole
from ..geometry.screen import Size
from ..pipeline.inputs import Saliency
from .metrics import Pooled, Scorer
from .scanpath import CountedFixation, Moments, cell_of, fovea_of


class Agreement:
    """Scores fixations against a saliency map, and tallies the depth under them. `rect` is what the map covers.

    Fixations are counted on the maps' own grids, so scoring costs the same however many there are.
    """

    def __init__(self, saliency: Saliency, size_px: Size) -> None:
        self.saliency = saliency
        self.rect = saliency.rect or whole(size_px)
        self.map = saliency.map.unpack()
        self.fixations = 0
        self._size_px = math.ceil(self.rect[2]), math.ceil(self.rect[3])
        self._raw = self.map if saliency.raw is None else saliency.raw.unpack()
        self._counts = {grid.shape: np.zeros(grid.shape) for grid in (self.map, self._raw)}
        self._depth_m = None if saliency.depth_m is None else saliency.depth_m.unpack()
        self._edges = None if saliency.depth_edges is None else saliency.depth_edges.unpack() > 0
        self._depths_m, self._near_edge = Moments(), Moments()

    def covers(self, fixation: CountedFixation) -> bool:
        """Whether the map has a value for this fixation."""
        return self.saliency.rect is None or holds(self.rect, fixation.x, fixation.y)

    def count(self, fixation: CountedFixation, weight: int) -> None:
        """Count a fixation with a weight of 1, or take it back with -1."""
        self.fixations += weight
        if self.saliency.rect:
            fixation = replace(fixation, x=fixation.x - self.rect[0], y=fixation.y - self.rect[1])
        for shape, counts in self._counts.items():
            counts[cell_of(fixation, self._size_px, shape)] += weight
        if (depth_m := self.depth_at(fixation)) is not None:
            self._depths_m.add(depth_m, weight)
        if self._edges is not None:
            self._near_edge.add(bool(self._edges[fovea_of(fixation, self._size_px, self._edges.shape)].any()), weight)

    def fields(self) -> dict[str, Any]:
        """Return the fields of a Stats message for the fixations that have been counted."""
        counts = self._counts[self.map.shape]
        return {
            "nss": self._scorer.nss(counts),
            "auc": self._scorer.auc_judd(counts),
            "kl": self._scorer.histogram_kl(counts),
            "score_s": self.score_s(),
            "depth_mean_m": self._depths_m.mean,
            "near_depth_edge": self._near_edge.mean,
        }

    def score_s(self) -> float | None:
        """Return the second paper's s, which is a mean over the fixations."""
        return self._raw_scorer.score_s(self._counts[self._raw.shape])

    def pooled(self) -> Pooled:
        """Return the sums for the other scores, to be added to those of other maps."""
        return self._scorer.pooled(self._counts[self.map.shape])

    def depth_at(self, fixation: CountedFixation) -> float | None:
        """Return the depth under a fixation, in metres, if it is known."""
        if self._depth_m is None:
            return None
        depth_m = float(self._depth_m[cell_of(fixation, self._size_px, self._depth_m.shape)])
        return depth_m if math.isfinite(depth_m) else None

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.map)

    @cached_property
    def _raw_scorer(self) -> Scorer:
        return self._scorer if self._raw is self.map else Scorer(self._raw)
