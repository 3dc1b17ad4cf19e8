"""Geometry among several pictures in one frame: who covers whom, and in which direction each lies."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from ...client.protocol.envelope import Point
from ..geometry.lens import Lens
from .view import Floats, Grey, Matrix, Placement, grid

OUTLINE = grid(np.linspace(-1, 1, 5), np.linspace(-1, 1, 5))  # Points all over a picture, to its edges.
_CORNERS = np.array([[(-1, -1), (1, -1), (1, 1), (-1, 1)]], np.float32)
_SAME_PLACE = 0.5  # Of the smaller picture. Prints on a table may overlap by less.


def same_place(a: Placement, b: Placement) -> bool:
    """Whether most of the smaller picture lies within the larger."""
    if not (a.is_plausible and b.is_plausible) or abs(a.centre - b.centre) > max(_reach_px(a), _reach_px(b)):
        return False
    first, second = _corners(a), _corners(b)
    shared, _ = cv2.intersectConvexConvex(first, second)
    return bool(shared > _SAME_PLACE * min(cv2.contourArea(first), cv2.contourArea(second)))


def apart(a: Placement | None, b: Placement | None) -> bool:
    """Whether both places are known, and are not the same."""
    return bool(a and b and not same_place(a, b))


def remoteness(place: Placement, point: Point) -> float:
    """Return how far a pixel of the frame is from a picture's centre, on a scale where its edges are at 1."""
    x, y, w = (cv2.invert(place.matrix)[1] @ (*place.optics.undistort(*point), 1)).tolist()
    return float(max(abs(x), abs(y)) / w) if w > 0 else math.inf


def bearing(lens: Lens, point: complex) -> complex:
    """Return the direction of an undistorted scene pixel, as degrees right + i degrees down."""
    x, y = (point.real - lens.centre_px[0]) / lens.focal_px[0], (point.imag - lens.centre_px[1]) / lens.focal_px[1]
    return complex(math.degrees(math.atan(x)), math.degrees(math.atan2(y, math.hypot(x, 1))))


def turning(lens: Lens, swing_deg: complex) -> Matrix:
    """Return the map between undistorted scene pixels under a turn that adds about `swing_deg` to every bearing."""
    rotation, _ = cv2.Rodrigues(np.radians([-swing_deg.imag, swing_deg.real, 0]))
    camera = lens.matrix
    return np.asarray(camera @ rotation @ cv2.invert(camera)[1], np.float64)


def painted_over(pixels: Grey, places: Iterable[Placement], grey: int, scale: int = 1, reach: float = 1) -> Grey:
    """Return a copy of a frame, shrunk `scale` times, with these places filled. Each is enlarged `reach` times."""
    pixels = pixels.copy()
    for place in places:
        if place.in_view:
            points = place.project(OUTLINE * np.float32(reach)).reshape(-1, 2).clip(-1e4, 1e4) / scale
            cv2.fillConvexPoly(pixels, cv2.convexHull(np.rint(points).astype(np.int32)), (grey,))
    return pixels


def _reach_px(place: Placement) -> float:
    """Return no less than the distance from a picture's centre to its furthest corner."""
    (a, b, c), (d, e, f), (g, h, w) = place.matrix.tolist()
    centre = complex(c, f) / w
    return float((abs(complex(a, d) - g * centre) + abs(complex(b, e) - h * centre)) / (w - abs(g) - abs(h)))


def _corners(place: Placement) -> Floats:
    return np.asarray(cv2.perspectiveTransform(_CORNERS, place.matrix)[0], np.float32)
