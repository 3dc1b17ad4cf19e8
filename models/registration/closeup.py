"""Guess from features where a close view of a monitor is, in a picture of which it shows only a small part.

Few of the picture's features are then in view, in text each is like many others, and moire and banding add false ones.
"""

import cv2
import numpy as np

from .align import Fit
from .features import Features
from .pairs import agreeing, transforms, xy
from .template import BLOCK, MARGIN, shrunk
from .view import Grey, Matrix, contrast

_PAIRS = 300  # The most distinctive ones, which propose rough maps.
_PLACES = 4  # The rough maps that are tried.
_ALIKE = 0.7  # The least cosine of two features that are paired by their place.
_DARK = 8  # Added to the greys, so that the noise of black has a small logarithm.
_MAX_GAIN = 4


def evened(grey: Grey) -> Grey:
    """Return a view without the bands that a rolling shutter makes of a flickering screen, and at full contrast.

    A band changes a whole row by one factor, whereas most of the picture's edges cross only a part of it.
    """
    light = np.log(grey.astype(np.float32) + _DARK)
    bands = np.cumsum(np.median(np.diff(light, axis=0, prepend=light[:1]), axis=1))[:, None]
    even = np.exp(light - bands + cv2.GaussianBlur(bands, (1, 0), 0, sigmaY=len(grey) / 6))
    low, high = np.percentile(even, (0.2, 99.8))
    return np.asarray(((even - low) * min(235 / (high - low + 1), _MAX_GAIN) + 10).clip(0, 255), np.uint8)


def place(own: Features, seen: Features, tolerance_px: float) -> Matrix | None:
    """Return the best map from a picture's pixels to the scene's, if its features suggest any.

    The most distinctive pairs propose a rough map. Then each feature is paired again with those that it puts nearby.
    """
    if len(own.points) < 3:
        return None
    cosines = seen.unit_codes() @ own.unit_codes().T
    in_seen, in_own = np.nonzero(cosines > _ALIKE)
    alike = own.take(in_own), seen.take(in_seen)
    nearest, best = cosines.argmax(axis=1), cosines.max(axis=1)
    cosines[np.arange(len(cosines)), nearest] = -1
    pairs = np.argsort((1.02 - best) / (1.02 - cosines.max(axis=1)), kind="stable")
    pairs = pairs[np.sort(np.unique(own.points[nearest[pairs]], return_index=True)[1])][:_PAIRS]
    found = []
    for _ in range(_PLACES):
        if len(pairs) < 3:
            break
        agree = agreeing(own.take(nearest[pairs]), seen.take(pairs))
        group, pairs = pairs[agree], pairs[~agree]
        if rough := next(transforms(own.take(nearest[group]), seen.take(group), agree[agree], tolerance_px), None):
            found.append(_grown(rough[1], *alike, tolerance_px))
    return max(found, key=lambda each: each[0])[1] if found else None


def part_likeness(fit: Fit) -> float:
    """Return the most that the part of the picture in view correlates with another part. A fit has to beat that."""
    pattern = contrast(shrunk(fit.template.reference, fit.template.size))
    rows, columns = (slice(MARGIN + BLOCK * side.start, MARGIN + BLOCK * side.stop) for side in fit.window)
    mask = np.kron(fit.visible, np.ones((BLOCK, BLOCK), np.float32))
    part = pattern[rows, columns] * mask
    dy, dx = (side // 2 for side in part.shape)
    padded = np.pad(pattern, ((dy, dy), (dx, dx)))
    scores = cv2.matchTemplate(padded, part, cv2.TM_CCORR)
    peaks = scores * (scores == cv2.dilate(scores, np.ones((5, 5))))
    peaks[rows.start + dy, columns.start + dx] = 0
    return float(peaks.max() / (np.vdot(part, part) + 1e-6))


def _grown(matrix: Matrix, own: Features, seen: Features, tolerance_px: float) -> tuple[int, Matrix]:
    """Refit a rough map to the pairs that it nearly explains, ever more strictly. Return their number too."""
    source, target, count = xy(own.points), xy(seen.points), 0
    for slack in (10, 6, 3) if len(source) else ():
        ends = (cv2.perspectiveTransform(xy(each)[None], matrix) for each in (own.points, own.points + own.arms))
        at, tip = (each.view(np.complex64).ravel() for each in ends)
        near = (np.abs(at - seen.points) < slack * tolerance_px) & (
            np.abs(tip - at - seen.arms) < 0.4 * np.abs(seen.arms)
        )
        if near.sum() < 8:
            break
        better, inliers = cv2.findHomography(source[near], target[near], cv2.USAC_DEFAULT, tolerance_px, maxIters=500)
        if better is None:
            break
        depth = better[2] @ (*source[near].mean(axis=0), 1)
        matrix, count = better * np.sign(depth), len(np.unique(seen.points[near][inliers.ravel() > 0]))
    return count, matrix
