"""Guess from features which pictures a frame shows, and roughly where. Three matches make a guess: it is verified."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from . import closeup
from .features import Features, detect
from .index import ReferenceIndex
from .optics import Optics
from .pairs import agreeing, transforms
from .reference import Reference, all_features, resized
from .schedule import Area
from .view import Frame, Placement, from_pixels, shift

_FRAME_FEATURES = 2500  # The most that are detected in one area of a frame.
_SHORTLIST = 5  # The pictures whose features are matched in full, besides the likely ones.
_MAX_PAIRS = 160  # Agreement among pairs costs their number squared.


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
            if (matrix := closeup.place(all_features(reference), seen, tolerance_px=2 / area.zoom)) is not None:
                yield reference, Placement(matrix @ np.linalg.inv(from_pixels(reference.size_px)), optics)
        return
    shortlist = index.references if len(index.references) <= _SHORTLIST else _shortlist(seen, index)
    matches = [(each, *_match(each.features, seen)) for each in dict.fromkeys([*likely, *shortlist])]
    matches.sort(key=lambda match: -match[3].sum() * (2 if match[0] in likely else 1))
    fitted = [(match[0], list(transforms(*match[1:], tolerance_px=3 / area.zoom))) for match in matches[:4]]
    # Any two slides of text agree roughly, line for line. Only the right one agrees to the pixel beyond the template.
    fitted.sort(key=lambda fit: -max((count for count, _ in fit[1]), default=0) * (2 if fit[0] in likely else 1))
    for reference, maps in fitted:
        for _, matrix in maps:
            matrix = (
                shift(0, 0, *np.reciprocal(area.squeeze, dtype=float))
                @ matrix
                @ np.linalg.inv(from_pixels(reference.size_px))
            )
            yield reference, Placement(matrix * np.sign(matrix[2, 2]), optics)


def _frame_features(frame: Frame, area: Area, optics: Optics) -> Features:
    """Return them in undistorted scene pixels, squeezed as the area says."""
    (left, top, right, bottom), zoom, (across, down), close = area
    size = max(round((right - left) * zoom * across), 1), max(round((bottom - top) * zoom * down), 1)
    grey = resized(frame.level(0)[top:bottom, left:right], size)
    points, arms, codes = detect(closeup.evened(grey) if close else grey, _FRAME_FEATURES)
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
            support[owner] = np.sqrt(weights[pairs][agreeing(stored.take(pairs), seen.take(asked[pairs]))]).sum()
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
    return own, seen, agreeing(own, seen)
