"""A scene frame, a picture's place in it, and the one seen through the other.

A picture's own coordinates run from -1 to 1 between its outer edges, on both axes, whatever its size in pixels.
"""

import functools
import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ..geometry.screen import Size
from .optics import Optics

Grey = NDArray[np.uint8]
Floats = NDArray[np.float32]
Matrix = NDArray[np.float64]
Box = tuple[int, int, int, int]  # left, top, right, bottom
_Slopes = tuple[float, float, float, float]  # A row-major 2 x 2: scene pixels to a unit of the picture.

NODE_PX = 8  # A warp is computed at every eighth pixel and interpolated between.
_FAR_PX = 1e5  # Points near the horizon are held here, so that their squares stay finite.
_CLOSE_FRAMES = 2.0  # In a close view the picture has at least this many times the frame's area,
_CLOSE_REACH = 1.1  # and the frame's centre is on it or just beside it.


class Frame:
    """A scene frame in grey with its capture time, and smaller copies of it that are made on demand."""

    def __init__(self, pixels: NDArray[np.uint8], t_us: int) -> None:
        self.t_us = t_us
        self.size_px: Size = pixels.shape[1], pixels.shape[0]
        self._levels = {0: pixels.copy() if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)}

    def level(self, level: int) -> Grey:
        """Return the frame halved `level` times. Its pixel (x, y) is the frame's (x, y) * 2**level."""
        if level not in self._levels:
            self._levels[level] = cv2.pyrDown(self.level(level - 1))
        return np.asarray(self._levels[level], np.uint8)

    def rectify(self, nodes_px: Floats, step_px: float) -> Grey:
        """Sample the frame between nodes, at a level that suits samples `step_px` apart.

        The result has NODE_PX square pixels centred on each node. The outer half of the outer ones is not valid.
        """
        level = min(max(math.floor(math.log2(step_px / 0.75)), 0), 6)
        dense = cv2.resize(nodes_px * 0.5**level, None, fx=NODE_PX, fy=NODE_PX)
        pixels = cv2.remap(self.level(level), dense, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(pixels, np.uint8)

    def contains(self, points_px: Floats, margin_px: float = 0) -> NDArray[np.bool_]:
        """Return which of (rows, columns, 2) points lie in the frame, at least `margin_px` from its edges."""
        width, height = self.size_px
        inside = cv2.inRange(points_px, (margin_px,) * 2, (width - 1 - margin_px, height - 1 - margin_px))
        return np.asarray(inside > 0)


@dataclass(frozen=True)
class Placement:
    """Where a picture lies in a frame: a homography, and the optics that then distort it."""

    matrix: Matrix  # From the picture's coordinates to undistorted scene pixels.
    optics: Optics

    def project(self, points: Floats) -> Floats:
        """Map (rows, columns, 2) points of the picture to the frame."""
        flat = np.asarray(cv2.perspectiveTransform(points, self.matrix), np.float32)
        if self.is_close:  # What is behind the camera would come out mirrored.
            flat[points @ self.matrix[2, :2] + self.matrix[2, 2] <= 0] = _FAR_PX
        if self.optics.bend or self.optics.lens.distorts:
            np.clip(flat, -_FAR_PX, _FAR_PX, out=flat)
            flat[..., 0], flat[..., 1] = self.optics.distort(flat[..., 0], flat[..., 1])
        return flat

    def unproject(self, points_px: Floats) -> Floats:
        """Map (rows, columns, 2) pixels of the frame to the picture's coordinates."""
        flat = cv2.merge(self.optics.undistort(points_px[..., 0], points_px[..., 1]))
        return np.asarray(cv2.perspectiveTransform(flat, cv2.invert(self.matrix)[1]), np.float32)

    def adjusted(self, within_picture: Matrix) -> Placement:
        """Return the placement after a 3 x 3 transform in the picture's coordinates."""
        return Placement(self.matrix @ within_picture, self.optics)

    def before(self, within_picture: Matrix) -> Placement:
        """Undo `adjusted`."""
        return self.adjusted(np.asarray(cv2.invert(within_picture)[1], np.float64))

    def carried(self, within_scene: Matrix) -> Placement:
        """Return the placement after a 3 x 3 transform in undistorted scene pixels, such as the camera's turn."""
        return Placement(within_scene @ self.matrix, self.optics)

    @property
    def centre(self) -> complex:
        """The picture's centre, as x + iy in undistorted scene pixels."""
        return complex(*self.matrix[:2, 2]) / float(self.matrix[2, 2])

    @functools.cached_property
    def is_plausible(self) -> bool:
        """Whether a camera could see a picture so: from the front, not edge-on, and large enough to verify."""
        a, b, d, e = self._slopes
        area = a * e - b * d
        return bool(100 < area < 1e8 and area > 0.4 * math.hypot(a, d) * math.hypot(b, e))

    @functools.cached_property
    def area_px(self) -> float:
        """The picture's area in the frame, if all of it had the scale of its centre, or in a close view the frame's."""
        a, b, d, e = self._slopes
        ratio = 1 if self.is_close else self.optics.lens.area_ratio(self.centre.real, self.centre.imag)
        return 4 * (a * e - b * d) * ratio

    @functools.cached_property
    def in_view(self) -> float:
        """The share of the picture that is inside the frame."""
        if not self.is_plausible:
            return 0.0
        probes = _FINE_PROBES if self.is_close else _PROBES
        width, height = self.optics.lens.size_px
        return 2 * cv2.countNonZero(cv2.inRange(self.project(probes), (0, 0), (width - 1, height - 1))) / probes.size

    @property
    def is_close(self) -> bool:
        """Whether the picture covers the frame's centre and is far larger than the frame.

        Its own centre then says little about what is seen, and its far parts may even lie behind the camera.
        """
        return self._close_slopes is not None

    @functools.cached_property
    def _close_slopes(self) -> _Slopes | None:
        (a, b, c), (d, e, f), (g, h, w) = self.matrix.tolist()
        (width, height), (u, v) = self.optics.lens.size_px, self.optics.lens.centre_px
        a, b, c, d, e, f = a - u * g, b - u * h, c - u * w, d - v * g, e - v * h, f - v * w
        if (area := a * e - b * d) <= 0:
            return None
        x, y = (b * f - c * e) / area, (c * d - a * f) / area
        depth = g * x + h * y + w
        if max(abs(x), abs(y)) > _CLOSE_REACH or depth <= 0 or 4 * area < _CLOSE_FRAMES * width * height * depth**2:
            return None
        horizon = (abs(g * e - h * d) * width + abs(h * a - g * b) * height) / (2 * area)  # 1 at the frame's corner.
        return (a / depth, b / depth, d / depth, e / depth) if horizon < 0.95 else None

    @functools.cached_property
    def _slopes(self) -> _Slopes:
        """Zeros if the horizon is in the way."""
        if self._close_slopes:
            return self._close_slopes
        (a, b, c), (d, e, f), (g, h, w) = self.matrix.tolist()
        if not abs(g) + abs(h) < 0.95 * w:
            return 0, 0, 0, 0
        return (a - g * c / w) / w, (b - h * c / w) / w, (d - g * f / w) / w, (e - h * f / w) / w

    def box(self, reach: float) -> Box:
        """Return the part of the frame around the picture enlarged `reach` times."""
        if self.is_close:
            return 0, 0, *self.optics.lens.size_px
        points = self.project(_PROBES).reshape(-1, 2)
        centre = points.mean(axis=0)
        ends = centre + reach * (np.array([points.min(axis=0), points.max(axis=0)]) - centre)
        left, top, right, bottom = ends.clip(0, self.optics.lens.size_px).astype(int).ravel().tolist()
        return left, top, right, bottom


def grid(xs: NDArray[np.floating], ys: NDArray[np.floating]) -> Floats:
    """Return the (len(ys), len(xs), 2) points that pair every x with every y."""
    points = np.empty((len(ys), len(xs), 2), np.float32)
    points[..., 0], points[..., 1] = xs, ys[:, None]
    return points


def shift(dx: float, dy: float, scale_x: float = 1, scale_y: float = 1) -> Matrix:
    """Return the 3 x 3 transform that scales about the origin and then moves by (dx, dy)."""
    return np.array([[scale_x, 0, dx], [0, scale_y, dy], [0, 0, 1]], np.float64)


def from_pixels(size_px: Size) -> Matrix:
    """Return the 3 x 3 transform from a picture's pixels to its own coordinates."""
    width, height = size_px
    return shift(1 / width - 1, 1 / height - 1, 2 / width, 2 / height)


def canvas(frame: Frame, placement: Placement, size: Size, margin: int) -> tuple[Grey, NDArray[np.bool_]]:
    """Return the picture's place at `size`, with `margin` more pixels all round, and which pixels are in the frame."""
    half = NODE_PX // 2
    xs, ys = ((np.arange(-margin, side + margin + NODE_PX, NODE_PX)) * (2 / side) - 1 for side in size)
    nodes = placement.project(grid(xs, ys))
    pixels = frame.rectify(nodes, math.sqrt(placement.area_px / (size[0] * size[1])))
    window = np.s_[half : half + size[1] + 2 * margin, half : half + size[0] + 2 * margin]
    return pixels[window], frame.contains(np.asarray(cv2.resize(nodes, None, fx=NODE_PX, fy=NODE_PX)[window]))


def contrast(grey: Grey | Floats) -> Floats:
    """Return the image band-passed, with its local contrast evened out.

    Any two photographs correlate highly as they are. After this, only the same one does.
    """
    pixels = grey.astype(np.float32)
    band = cv2.GaussianBlur(pixels, (3, 3), 0.7) - cv2.blur(pixels, (5, 5))
    return np.asarray(band / np.sqrt(np.abs(cv2.blur(band * band, (7, 7))) + 4), np.float32)


def unit(rows: Floats) -> Floats:
    """Scale each vector along the last axis to a length of 1. A zero vector stays zero."""
    return np.asarray(rows / (np.sqrt(np.vecdot(rows, rows))[..., None] + 1e-6), np.float32)


_PROBES = grid(np.linspace(-1, 1, 12), np.linspace(-1, 1, 12))
_FINE_PROBES = grid(np.linspace(-0.975, 0.975, 40), np.linspace(-0.975, 0.975, 40))
