"""Which pairs of a picture's and a frame's features agree on a place, and the maps that they imply."""

import math
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from .features import Features
from .view import Floats, Matrix


def agreeing(own: Features, seen: Features) -> NDArray[np.bool_]:
    """Each pair implies a turn, a zoom and a shift. Mark those that agree with the best supported pair."""
    turns = seen.arms / own.arms
    expected = turns[:, None] * (own.points - own.points[:, None])
    error = np.abs(seen.points - seen.points[:, None] - expected)
    agree = (error <= 0.3 * np.abs(expected)) & (np.abs(turns - turns[:, None]) < 0.45 * np.abs(turns))
    return np.asarray(agree[agree.sum(axis=1).argmax()])


def transforms(
    own: Features, seen: Features, agree: NDArray[np.bool_], tolerance_px: float
) -> Iterator[tuple[int, Matrix]]:
    """Yield maps from the picture's pixels to the scene's, from the most general that the matches can bear.

    Each comes after the number of pairs that it explains closely, which is 0 for a rough one.
    """
    count = int(agree.sum())
    if count < 3:
        return
    source, target = xy(own.points), xy(seen.points)
    if count >= 8:
        matrix, inliers = cv2.findHomography(source, target, cv2.USAC_DEFAULT, tolerance_px, maxIters=1500)
        if matrix is not None and inliers.sum() >= 12:
            yield int(inliers.sum()), np.asarray(matrix, np.float64)
    # Perspective and distortion keep a simpler map from fitting as closely.
    tolerance_px = max(tolerance_px, 0.06 * math.hypot(*target[agree].std(axis=0)))
    estimate = cv2.estimateAffine2D if count >= 7 else cv2.estimateAffinePartial2D
    affine, inliers = estimate(source[agree], target[agree], ransacReprojThreshold=tolerance_px, maxIters=200)
    if affine is not None and inliers.sum() >= 3:
        yield 0, np.vstack([affine, (0, 0, 1)])


def xy(points: NDArray[np.complex64]) -> Floats:
    """Return points as rows of x and y, as OpenCV takes them."""
    return points.view(np.float32).reshape(-1, 2)
