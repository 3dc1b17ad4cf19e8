"""Fit a placement to a frame by Gauss-Newton on the pixels (inverse compositional: Baker and Matthews, 2004).

Every block has its own gain and offset, and is weighted by how well the picture explains it. That is what copes with
exposure, glare and a hand in the way, and the same sums say whether the picture is there at all.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from .optics import Optics
from .template import BLOCK, MARGIN, PLANE, Pattern, Template, blocks, centred, smooth
from .view import Floats, Frame, Matrix, Placement

Window = tuple[slice, slice]

_NOISE = 0.5**2 * BLOCK**2  # The least energy that a block's residual is believed to have.
_MISFIT = 0.01  # Likewise, as a share of the block's own energy.
_FREEDOM = 6.0  # Independent values in a smoothed block's residual.
_CROP = BLOCK - MARGIN
_IDENTITY = np.eye(3)
# With an assumed lens, the bend is drawn to 0. Only a large picture outweighs that.
_ASSUMED_LENS = np.array([0] * 8 + [1 / 0.05**2])


@dataclass(frozen=True)
class Prior:
    """Standard deviations of the fit from its starting point, in half-widths of the picture."""

    shape: float
    perspective: float
    bend: float

    def precision(self) -> Matrix:
        """Return the inverse variance of each of the nine parameters: a homography's eight, then the lens's bend."""
        shape, perspective = self.shape, self.perspective
        deviations: Matrix = np.array([shape, shape, 1, shape, shape, 1, perspective, perspective, self.bend])
        return 1 / np.square(deviations)


class Slack(NamedTuple):
    """How far each block of a pattern is to be believed."""

    weights: Floats  # (rows, columns), from 0 to 1.
    # (rows, columns, groups): the blocks of a group may all be shifted alike, with this standard deviation in pixels.
    slips: Floats


@dataclass(frozen=True, eq=False)
class Alignment:
    """Where a pattern was placed in a frame, and how well the two agree there, block by block."""

    placement: Placement
    score: float  # The mean correlation of the textured blocks in view.
    support: float  # How many such blocks there are.
    error_px: float  # Estimated, for the worst block in view.
    settled: bool
    window: Window  # The rows and columns of the template's blocks that `seen` has.
    visible: NDArray[np.bool_]
    seen: Floats  # The frame's blocks, without their means; zero where out of view.
    raw: Floats  # The same with their means.
    correlations: Floats
    detail: Floats  # The energy of each of the frame's blocks, apart from smooth light.
    design: Matrix  # What each block says of the parameters, in two rows.
    precision: Matrix  # What was known of them before.
    corners: Floats  # How they move the outermost blocks.

    def error_from(self, chosen: NDArray[np.bool_]) -> float:
        """Return what `error_px` would be with only the chosen blocks of the window."""
        design = self.design[np.repeat(chosen.ravel(), 2)]
        return _error_px(_covariance(design, self.precision), self.corners, self.placement)


@dataclass(frozen=True, eq=False)
class Fit(Alignment):
    """The alignment of a picture's template."""

    template: Template


def align(frame: Frame, template: Template, start: Placement, prior: Prior, rounds: int, enough: float) -> Fit | None:
    """Return what `solve` makes of a picture's template."""
    found = solve(frame, template, start, prior, rounds, enough)
    return Fit(**vars(found), template=template) if found else None


def solve(
    frame: Frame,
    template: Pattern,
    start: Placement,
    prior: Prior,
    rounds: int,
    enough: float,
    slack: Slack | None = None,
) -> Alignment | None:
    """Improve a placement in up to `rounds` steps, until one is under `enough` template pixels.

    Returns None if the picture is out of view, or if a step leads to a placement that no camera could see.
    """
    step_px = math.sqrt(start.area_px / (template.size[0] * template.size[1]))
    placement, precision, moved = start, prior.precision(), np.zeros(9)
    anchor = _ASSUMED_LENS * start.optics.lens.assumed
    nodes_px = start.project(template.nodes)
    visible = frame.contains(nodes_px[1:-1, 1:-1], step_px * BLOCK / 2)
    rows, columns = np.flatnonzero(visible.any(axis=1)), np.flatnonzero(visible.any(axis=0))
    if len(rows) * len(columns) < 4:
        return None
    window = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    around = np.s_[rows[0] : rows[-1] + 3, columns[0] : columns[-1] + 3]
    nodes, nodes_px, visible = template.nodes[around], nodes_px[around], visible[window]
    jacobian, corners = _jacobians(template, window, start, nodes[1:-1, 1:-1], nodes_px[1:-1, 1:-1])
    if slack:
        per_px = template.response[window] * np.divide(2, template.size, dtype=np.float32)
        slips = (per_px * slack.slips[window][..., group, None, None] for group in range(slack.slips.shape[2]))
        jacobian = np.concatenate([jacobian, *slips], axis=-1) * slack.weights[window][..., None, None]
    known = np.ones(jacobian.shape[-1])
    known[:9] = precision + anchor

    for remaining in reversed(range(rounds)):
        seen = centred(raw := blocks(smooth(frame.rectify(nodes_px, step_px)[_CROP:-_CROP, _CROP:-_CROP])))
        seen[~visible] = 0
        parts = (template.basis[window] @ seen[..., None])[..., 0]
        energy, match = np.vecdot(seen, seen), np.maximum(parts[..., 0], 0)
        trust = np.sqrt(_FREEDOM / (energy * (1 + _MISFIT) - match * match + _NOISE))
        design = (jacobian * (match * trust)[..., None, None]).reshape(-1, len(known)).astype(np.float64)
        covariance = _covariance(design, known)
        pull = precision * moved + anchor * placement.optics.bend
        if slack:
            trust *= slack.weights[window]
        slope = design.T @ (parts[..., 1:] * trust[..., None]).ravel()
        slope[:9] += pull
        step = -covariance[:9] @ slope
        moved += step
        placement = _stepped(placement, step)
        if not placement.is_plausible:
            return None
        settled = float(np.abs(corners @ step).max()) * template.size[0] / 2 < enough
        if settled or not remaining:
            break
        nodes_px = placement.project(nodes)

    ramps = seen @ PLANE[1:].T
    detail = np.maximum(energy - np.vecdot(ramps, ramps), 0) + _NOISE / 4
    correlations = (parts[..., 0] - np.vecdot(ramps, template.ramps[window])) / np.sqrt(
        detail * template.detail[window]
    )
    texture = template.texture[window] * visible
    support = float(texture.sum())
    score = float(np.vdot(texture, correlations)) / (support + 1e-6)
    error_px = _error_px(covariance, corners, placement)
    by_block = window, visible, seen, raw, correlations, detail
    return Alignment(placement, score, support, error_px, settled, *by_block, design, known, corners)


def _covariance(design: Matrix, precision: Matrix) -> Matrix:
    return np.asarray(cv2.invert(design.T @ design + np.diag(precision))[1], np.float64)


def _error_px(covariance: Matrix, corners: Floats, placement: Placement) -> float:
    return math.sqrt(np.vecdot(corners @ covariance[:9, :9], corners).max() * placement.area_px) / 2


def _jacobians(
    template: Pattern, window: Window, placement: Placement, centres: Floats, centres_px: Floats
) -> tuple[Floats, Floats]:
    """Return how the nine parameters change each block, and how they move the four outermost ones.

    The ninth is the bend. A calibrated lens is taken at its word.
    """
    moves = np.zeros((*centres.shape, 9), np.float32)
    moves[..., :8] = template.moves[window]
    if not placement.optics.is_calibrated:
        bent = Placement(placement.matrix, Optics(placement.optics.lens, placement.optics.bend + 0.01))
        moves[..., 8] = (centres - bent.unproject(centres_px)) * 100
    return template.response[window] @ moves, moves[[0, 0, -1, -1], [0, -1, 0, -1]].reshape(8, 9)


def _stepped(placement: Placement, step: Matrix) -> Placement:
    change = step.copy()
    change[8] = 0
    matrix = placement.matrix @ (_IDENTITY + change.reshape(3, 3))
    return Placement(matrix / abs(matrix[2, 2]), placement.optics.bent(float(step[8])))
