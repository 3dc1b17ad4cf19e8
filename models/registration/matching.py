"""Guess from features which pictures a frame shows, and roughly where. Three matches make a guess: it is verified."""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from .features import Features, detect
from .index import ReferenceIndex
from .optics import Optics
from .reference import Reference, all_features, resized
from .schedule import Area
from .view import Floats, Frame, Matrix, Placement, from_pixels, shift

_FRAME_FEATURES = 2500  # The most that are detected in one area of a frame.
_SHORTLIST = 5  # The pictures whose features are matched in full, besides the likely ones.
_MAX_PAIRS = 160  # Agreement among pairs costs their number squared.
_CLOSE_PAIRS = 300
_CLOSE_PLACES = 4  # The rough maps that are tried for a close view.
_ALIKE = 0.7  # The least cosine of two features that are paired by their place.


def guesses(
    frame: Frame, area: Area, optics: Optics, index: ReferenceIndex, likely: Sequence[Reference]
) -> Iterator[tuple[Reference, Placement]]:
    """Yield guesses for a part of the frame, best first."""
    if area.close and not likely:
        return
    seen = _frame_features(frame, area, optics)
    if len(seen.points) < 3:
        return
    if area.close:
        for reference in dict.fromkeys(likely):
            for matrix in _close_transforms(all_features(reference), seen, tolerance_px=2 / area.zoom):
                yield reference, Placement(matrix @ np.linalg.inv(from_pixels(reference.size_px)), optics)
        return
    shortlist = index.references if len(index.references) <= _SHORTLIST else _shortlist(seen, index)
    matches = [(each, *_match(each.features, seen)) for each in dict.fromkeys([*likely, *shortlist])]
    matches.sort(key=lambda match: -match[3].sum() * (2 if match[0] in likely else 1))
    fitted = [(match[0], list(_transforms(*match[1:], tolerance_px=3 / area.zoom))) for match in matches[:4]]
    # Any two slides of text agree roughly, line for line. Only the right one agrees to the pixel beyond the template.
    fitted.sort(key=lambda fit: -max((count for count, _ in fit[1]), default=0) * (2 if fit[0] in likely else 1))
    for reference, transforms in fitted:
        for _, matrix in transforms:
            matrix = (
                shift(0, 0, *np.reciprocal(area.squeeze, dtype=float))
                @ matrix
                @ np.linalg.inv(from_pixels(reference.size_px))
            )
            yield reference, Placement(matrix * np.sign(matrix[2, 2]), optics)


def _frame_features(frame: Frame, area: Area, optics: Optics) -> Features:
    """Return them in undistorted scene pixels, squeezed as the area says."""
    (left, top, right, bottom), zoom, (across, down), _ = area
    size = max(round((right - left) * zoom * across), 1), max(round((bottom - top) * zoom * down), 1)
    points, arms, codes = detect(resized(frame.level(0)[top:bottom, left:right], size), _FRAME_FEATURES)
    x, y = optics.undistort(
        left + (points.real + 0.5) * (right - left) / size[0] - 0.5,
        top + (points.imag + 0.5) * (bottom - top) / size[1] - 0.5,
    )
    # Undistortion spreads a wide lens's corners severalfold, and a feature's size has to agree with its spacing.
    arms = (arms / (zoom * np.sqrt(optics.lens.area_ratio(x, y)))).astype(np.complex64)
    return Features((x * across + 1j * y * down).astype(np.complex64), arms, codes)


def _shortlist(seen: Features, index: ReferenceIndex) -> list[Reference]:
    """Return the pictures with the most close features that agree on a place."""
    asked, owners, stored, cosines = index.nearest(seen)
    weights = np.exp(12 * (cosines - 1))
    # Repeated things in the room all match the same few features: count each of those once.
    order = np.argsort(-cosines, kind="stable")
    order = order[
        np.sort(np.unique((owners * 8192 + stored.points.astype(np.complex128))[order], return_index=True)[1])
    ]
    support = {}
    for owner in np.argsort(-np.bincount(owners[order], weights[order]), kind="stable")[:32].tolist():
        pairs = order[owners[order] == owner][:_MAX_PAIRS]
        if len(pairs) > 1:
            support[owner] = np.sqrt(weights[pairs][_agreeing(stored.take(pairs), seen.take(asked[pairs]))]).sum()
    return [index.references[owner] for owner in sorted(support, key=lambda owner: -support[owner])[:_SHORTLIST]]


def _match(own: Features, seen: Features) -> tuple[Features, Features, NDArray[np.bool_]]:
    """Pair features that are each other's nearest, and mark the largest group of pairs that agree."""
    if len(own.points) < 3:
        return own, own, np.zeros(len(own.points), np.bool_)
    cosines = own.unit_codes() @ seen.unit_codes().T
    nearest = cosines.argmax(axis=1)
    best = cosines.max(axis=1)
    mutual = np.flatnonzero(best >= cosines.max(axis=0)[nearest])
    pairs = mutual[np.argsort(-best[mutual], kind="stable")[:_MAX_PAIRS]]
    own, seen = own.take(pairs), seen.take(nearest[pairs])
    return own, seen, _agreeing(own, seen)


def _agreeing(own: Features, seen: Features) -> NDArray[np.bool_]:
    """Each pair implies a turn, a zoom and a shift. Mark those that agree with the best supported pair."""
    turns = seen.arms / own.arms
    expected = turns[:, None] * (own.points - own.points[:, None])
    error = np.abs(seen.points - seen.points[:, None] - expected)
    agree = (error <= 0.3 * np.abs(expected)) & (np.abs(turns - turns[:, None]) < 0.45 * np.abs(turns))
    return np.asarray(agree[agree.sum(axis=1).argmax()])


def _transforms(own: Features, seen: Features, agreeing: NDArray[np.bool_], tolerance_px: float) -> Iterator[tuple[int, Matrix]]:
    """Yield maps from the picture's pixels to the scene's, from the most general that the matches can bear.

    Each comes after the number of pairs that it explains closely, which is 0 for a rough one.
    """
    count = int(agreeing.sum())
    if count < 3:
        return
    source, target = _xy(own.points), _xy(seen.points)
    if count >= 8:
        matrix, inliers = cv2.findHomography(source, target, cv2.USAC_DEFAULT, tolerance_px, maxIters=1500)
        if matrix is not None and inliers.sum() >= 12:
            yield int(inliers.sum()), np.asarray(matrix, np.float64)
    # Perspective and distortion keep a simpler map from fitting as closely.
    tolerance_px = max(tolerance_px, 0.06 * math.hypot(*target[agreeing].std(axis=0)))
    estimate = cv2.estimateAffine2D if count >= 7 else cv2.estimateAffinePartial2D
    affine, inliers = estimate(source[agreeing], target[agreeing], ransacReprojThreshold=tolerance_px, maxIters=200)
    if affine is not None and inliers.sum() >= 3:
        yield 0, np.vstack([affine, (0, 0, 1)])


def _close_transforms(own: Features, seen: Features, tolerance_px: float) -> Iterator[Matrix]:
    """Yield maps from a picture's pixels to the scene's, for a view of a small part of it.

    Few of the picture's features are then in view, and in text each is like many others. So the most distinctive pairs
    propose a rough map, and then every feature is paired again with only those that the map puts near it.
    """
    if len(own.points) < 3:
        return
    cosines = seen.unit_codes() @ own.unit_codes().T
    rows, nearest = np.arange(len(cosines)), cosines.argmax(axis=1)
    best = cosines[rows, nearest]
    cosines[rows, nearest] = -1
    ratios = (1.02 - best) / (1.02 - cosines.max(axis=1))
    cosines[rows, nearest] = best
    pairs = np.argsort(ratios, kind="stable")
    pairs = pairs[np.sort(np.unique(own.points[nearest[pairs]], return_index=True)[1])][:_CLOSE_PAIRS]
    candidates = np.nonzero(cosines > _ALIKE)
    alike = own.take(candidates[1]), seen.take(candidates[0])
    found = []
    for _ in range(_CLOSE_PLACES):
        if len(pairs) < 3:
            break
        group = pairs[agreeing := _agreeing(own.take(nearest[pairs]), seen.take(pairs))]
        pairs = pairs[~agreeing]
        rough = _transforms(own.take(nearest[group]), seen.take(group), np.ones(len(group), np.bool_), tolerance_px)
        if first := next(rough, None):
            found.append(_grown(first[1], *alike, tolerance_px))
    found.sort(key=lambda each: -each[0])
    # A place with a good share of the best one's pairs is a repeat, and a part cannot tell which of them it is.
    yield from (matrix for _, matrix in found[:1])


def _grown(matrix: Matrix, own: Features, seen: Features, tolerance_px: float) -> tuple[int, Matrix]:
    """Refit a rough map to the pairs that it nearly explains, ever more strictly. Return their number too."""
    source, target, count = _xy(own.points), _xy(seen.points), 0
    for slack in (10, 6, 3) if len(source) else ():
        ends = (cv2.perspectiveTransform(_xy(each)[None], matrix) for each in (own.points, own.points + own.arms))
        at, tip = (each.view(np.complex64).ravel() for each in ends)
        near = (np.abs(at - seen.points) < slack * tolerance_px) & (np.abs(tip - at - seen.arms) < 0.4 * np.abs(seen.arms))
        if near.sum() < 8:
            break
        better, inliers = cv2.findHomography(source[near], target[near], cv2.USAC_DEFAULT, tolerance_px, maxIters=500)
        if better is None:
            break
        depth = better[2] @ (*source[near].mean(axis=0), 1)
        matrix, count = better * np.sign(depth), len(np.unique(seen.points[near][inliers.ravel() > 0]))
    return count, matrix


def _xy(points: NDArray[np.complex64]) -> Floats:
    return points.view(np.float32).reshape(-1, 2)
