"""The scene camera's intrinsics."""

import math
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from .geometry import Size

Coordinate = TypeVar("Coordinate", float, NDArray[Any])  # One value, for speed, or many.


class Lens(msgspec.Struct, frozen=True):
    """OpenCV's pinhole model, for frames of `size_px`."""

    size_px: Size
    focal_px: tuple[float, float]
    centre_px: tuple[float, float]
    distortion: tuple[float, ...] = ()  # OpenCV's k1, k2, p1, p2, k3, k4, k5, k6; those left out are 0.

    @classmethod
    def from_fov(cls, size_px: Size, fov_deg: tuple[float, float], distortion: tuple[float, ...] = ()) -> "Lens":
        fx, fy = (side / 2 / math.tan(math.radians(fov / 2)) for side, fov in zip(size_px, fov_deg, strict=True))
        return cls(size_px, (fx, fy), ((size_px[0] - 1) / 2, (size_px[1] - 1) / 2), distortion)

    @property
    def px_per_degree(self) -> float:
        """At the centre, as the mean of both axes."""
        return (self.focal_px[0] + self.focal_px[1]) / 2 * math.tan(math.radians(1))

    @property
    def matrix(self) -> NDArray[np.float64]:
        (fx, fy), (cx, cy) = self.focal_px, self.centre_px
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])

    def scaled(self, size_px: Size) -> "Lens":
        """Return this lens for the same view resized to `size_px`."""
        sx, sy = size_px[0] / self.size_px[0], size_px[1] / self.size_px[1]
        centre = (self.centre_px[0] + 0.5) * sx - 0.5, (self.centre_px[1] + 0.5) * sy - 0.5
        return Lens(size_px, (self.focal_px[0] * sx, self.focal_px[1] * sy), centre, self.distortion)

    def distort(self, x: Coordinate, y: Coordinate) -> tuple[Coordinate, Coordinate]:
        """Return where the frame shows what a pinhole camera would show at pixel (x, y)."""
        if not self.distortion:
            return x, y
        (fx, fy), (cx, cy) = self.focal_px, self.centre_px
        u, v, _ = self._bend((x - cx) / fx, (y - cy) / fy)
        return u * fx + cx, v * fy + cy

    def undistort(self, x: Coordinate, y: Coordinate) -> tuple[Coordinate, Coordinate]:
        """Invert `distort` by Newton's method, for pixels within the frame."""
        if not self.distortion:
            return x, y
        (fx, fy), (cx, cy) = self.focal_px, self.centre_px
        u = goal_u = (x - cx) / fx
        v = goal_v = (y - cy) / fy
        for _ in range(4):
            bent_u, bent_v, gain = self._bend(u, v)
            error_u, error_v, r2 = bent_u - goal_u, bent_v - goal_v, u * u + v * v
            slope = 2e4 * (self._gain(r2 + 1e-4) - gain)
            # Where the model folds back on itself the radial derivative vanishes; this keeps the step finite.
            along = slope * (u * error_u + v * error_v) / (abs(gain + slope * r2) + 1e-3)
            u, v = u - (error_u - along * u) / gain, v - (error_v - along * v) / gain
        return u * fx + cx, v * fy + cy

    def _bend(self, u: Coordinate, v: Coordinate) -> tuple[Coordinate, Coordinate, Coordinate]:
        r2 = u * u + v * v
        gain = self._gain(r2)
        p1, p2 = (*self.distortion, 0.0, 0.0, 0.0)[2:4]
        if not (p1 or p2):
            return u * gain, v * gain, gain
        shared = gain + 2 * (p1 * v + p2 * u)
        return u * shared + p2 * r2, v * shared + p1 * r2, gain

    def _gain(self, r2: Coordinate) -> Coordinate:
        if len(self.distortion) == 1:
            simple: Coordinate = 1 + self.distortion[0] * r2
            return simple
        k1, k2, _, _, k3, k4, k5, k6 = (self.distortion + (0.0,) * 6)[:8]
        gain: Coordinate = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
        if k4 or k5 or k6:
            gain = gain / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
        return gain
