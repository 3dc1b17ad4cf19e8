"""Guess from the frame's quadrilaterals where a screen or a print is, and from thumbnails what it shows.

This costs a tenth of a search by features, and finds the plain, tiny and repetitive pictures that features miss.
"""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from .index import THUMBNAIL_MARGIN, ReferenceIndex
from .optics import Optics
from .reference import THUMBNAIL_SIZE, Reference
from .view import Floats, Frame, Placement, canvas, shift

_WIDTH_PX = 400  # Frames are halved until they are about this wide.
_THRESHOLDS = (18, 30, 45, 65, 90, 115, 145, 180, 220)  # The greys at which the frame is cut into light and dark.
_LEAST_AREA = 24 * 18  # Of an outline's bounding box, in the halved frame.
_MAX_OUTLINES = 8
WITHIN_BEZEL = 0.9  # The picture's share of an outline's width, if that outline is the monitor's casing.
_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)], np.float32)


def guesses(
    frame: Frame, optics: Optics, index: ReferenceIndex, likely: Sequence[Reference]
) -> Iterator[tuple[Reference, Placement]]:
    """Yield the best few guesses. A picture may fill an outline, or be fitted and centred in it."""
    aspects = {round(aspect, 2) for aspect in (*(each.aspect for each in likely), *index.common_aspects)}
    found = []
    for outline, own in outlines(frame, optics):
        for aspect in (own, *(each for each in sorted(aspects) if each and 0.03 < abs(math.log(each / own)) < 0.9)):
            for scale in (1, WITHIN_BEZEL):
                place = outline.adjusted(shift(0, 0, scale * min(aspect / own, 1), scale * min(own / aspect, 1)))
                view, _ = canvas(frame, place, THUMBNAIL_SIZE, THUMBNAIL_MARGIN)
                matches = index.resembling(view, aspect, tolerance=0.4 if aspect == own else 0.03)
                found += [(score, reference, place) for reference, score in matches.items() if score > 0.5]
    for _, reference, place in sorted(found, key=lambda each: -each[0])[:3]:
        yield reference, place


def outlines(frame: Frame, optics: Optics) -> Iterator[tuple[Placement, float]]:
    """Yield the frame's four-sided patches, largest first, each with its width over its height."""
    for corners in _quadrilaterals(frame):
        corners = np.column_stack(optics.undistort(*corners.T)).astype(np.float32)
        outline = Placement(np.asarray(cv2.getPerspectiveTransform(_CORNERS, corners), np.float64), optics)
        if outline.is_plausible:
            top, right, bottom, left = np.linalg.norm(np.roll(corners, -1, axis=0) - corners, axis=1).tolist()
            yield outline, (top + bottom) / (left + right)


def _quadrilaterals(frame: Frame) -> list[Floats]:
    """Return the corners, clockwise from the top left, of the largest patches of light or dark with four sides."""
    level = max(round(math.log2(frame.size_px[0] / _WIDTH_PX)), 0)
    pixels, found = frame.level(level), []
    for threshold in _THRESHOLDS:
        contours, _ = cv2.findContours((pixels > threshold).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        for contour in contours:
            _, _, width, height = cv2.boundingRect(contour)
            if not (_LEAST_AREA < width * height < 0.95 * pixels.size and 0.25 < width / height < 4):
                continue
            hull = cv2.convexHull(contour)  # The picture's own dark or light parts may notch its outline.
            corners = cv2.approxPolyDP(hull, 0.04 * (width + height), closed=True)
            if len(corners) == 4 and (area := cv2.contourArea(corners)) > 0.9 * cv2.contourArea(hull):
                found.append((area, _clockwise(corners[:, 0].astype(np.float32)) * 2**level))
    distinct: list[Floats] = []
    for area, corners in sorted(found, key=lambda each: -each[0]):
        if all(np.abs(corners - other).max() > 0.05 * math.sqrt(area) * 2**level for other in distinct):
            distinct.append(corners)
        if len(distinct) == _MAX_OUTLINES:
            break
    return distinct


def _clockwise(corners: Floats) -> Floats:
    x, y = (corners - corners.mean(axis=0)).T
    corners = corners[np.argsort(np.arctan2(y, x))]
    sides = np.roll(corners, -1, axis=0) - corners
    first = int(np.argmin(np.abs(np.arctan2(sides[:, 1], sides[:, 0]))))
    return np.asarray(np.roll(corners, -first, axis=0))
