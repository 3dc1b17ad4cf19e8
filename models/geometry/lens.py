"""The scene camera's intrinsics."""

import functools
import math
from bisect import bisect_right
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from .screen import Size

HED_FRAME_PX = (752, 480)  # The scene frames of SMI's head-mounted HED.

Coordinate = TypeVar("Coordinate", float, NDArray[Any])  # One value, for speed, or many.

_WIDEST_RAD = math.radians(85)  # From the axis. At 90 degrees a pinhole camera's image is infinite.
_LEAST_SLOPE = 0.1  # Focal lengths in the frame to a radian. A model that is flatter is about to turn back.
_TABLE_ROWS = 4096
_TANGENTIAL_ROUNDS = 3  # Of the fixed-point iteration that undoes tangential distortion.


class Lens(msgspec.Struct, frozen=True):
    """OpenCV's pinhole model, or its fisheye model, for frames of `size_px`."""

    size_px: Size
    focal_px: tuple[float, float]
    centre_px: tuple[float, float]
    distortion: tuple[float, ...] = ()  # OpenCV's k1, k2, p1, p2, k3, k4, k5, k6; those left out are 0.
    fisheye: bool = False  # Whether it is the equidistant model, whose `distortion` is k1, k2, k3, k4.
    assumed: bool = False  # Whether it is the maker's usual lens, rather than a calibration of this camera.

    @classmethod
    def from_fov(cls, size_px: Size, fov_deg: tuple[float, float], distortion: tuple[float, ...] = ()) -> Lens:
        """Return a centred lens from its horizontal and vertical fields of view, taken without distortion."""
        fx, fy = (side / 2 / math.tan(math.radians(fov / 2)) for side, fov in zip(size_px, fov_deg, strict=True))
        return cls(size_px, (fx, fy), ((size_px[0] - 1) / 2, (size_px[1] - 1) / 2), distortion)

    @property
    def distorts(self) -> bool:
        """Whether the lens describes any distortion. If not, registration estimates that."""
        return self.fisheye or bool(self.distortion)

    @property
    def px_per_degree(self) -> float:
        """The frame's pixels to a degree at its centre, as the mean of both axes."""
        return (self.focal_px[0] + self.focal_px[1]) / 2 * math.tan(math.radians(1))

    @property
    def matrix(self) -> NDArray[np.float64]:
        """OpenCV's 3 x 3 camera matrix, which takes a direction to an undistorted pixel."""
        (fx, fy), (cx, cy) = self.focal_px, self.centre_px
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])

    def without_distortion(self) -> Lens:
        """Return a pinhole camera of the same focal length."""
        return Lens(self.size_px, self.focal_px, self.centre_px)

    def scaled(self, size_px: Size) -> Lens:
        """Return this lens for the same view resized to `size_px`."""
        if size_px == self.size_px:
            return self
        sx, sy = size_px[0] / self.size_px[0], size_px[1] / self.size_px[1]
        centre = (self.centre_px[0] + 0.5) * sx - 0.5, (self.centre_px[1] + 0.5) * sy - 0.5
        return replace(self, size_px=size_px, focal_px=(self.focal_px[0] * sx, self.focal_px[1] * sy), centre_px=centre)

    def distort(self, x: Coordinate, y: Coordinate) -> tuple[Coordinate, Coordinate]:
        """Return where the frame shows what a pinhole camera would show at pixel (x, y).

        Beyond the model's range (see `covers`) it goes on outwards, so that nothing folds back into the frame.
        """
        if not self.distorts:
            return x, y
        (fx, fy), (cx, cy) = self.focal_px, self.centre_px
        u, v, profile = (x - cx) / fx, (y - cy) / fy, _profile(self.distortion, self.fisheye)
        gain = profile.by_pinhole_radius.at((u * u + v * v) ** 0.5)
        du, dv = profile.tangential(u, v)
        return (u * gain + du) * fx + cx, (v * gain + dv) * fy + cy

    def undistort(self, x: Coordinate, y: Coordinate) -> tuple[Coordinate, Coordinate]:
        """Invert `distort`."""
        if not self.distorts:
            return x, y
        (fx, fy), (cx, cy) = self.focal_px, self.centre_px
        seen_u, seen_v, profile = (x - cx) / fx, (y - cy) / fy, _profile(self.distortion, self.fisheye)
        u, v = profile.unbent(seen_u, seen_v)
        for _ in range(_TANGENTIAL_ROUNDS if profile.p1 or profile.p2 else 0):
            du, dv = profile.tangential(u, v)
            u, v = profile.unbent(seen_u - du, seen_v - dv)
        return u * fx + cx, v * fy + cy

    def area_ratio(self, x: Coordinate, y: Coordinate) -> Coordinate | float:
        """Return the frame's pixels to one of a pinhole camera's at (x, y). Near a wide lens's edge it is under 0.1."""
        if not self.distorts:
            return 1.0
        (x0, y0), (x1, y1), (x2, y2) = self.distort(x, y), self.distort(x + 1, y), self.distort(x, y + 1)
        ratio: Coordinate = abs((x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0)) + 1e-6
        return ratio

    def covers(self, x: float, y: float) -> bool:
        """Whether the model knows the direction that this pixel of the frame looks in.

        Far from the centre a polynomial may turn back, and a fisheye looks too far aside for a pinhole camera.
        """
        if not self.distorts:
            return True
        (fx, fy), (cx, cy) = self.focal_px, self.centre_px
        limit = _profile(self.distortion, self.fisheye).by_seen_radius.last_radius
        return math.hypot((x - cx) / fx, (y - cy) / fy) < limit


class _Gains:
    """A table of gains by rising radius, interpolated, and level beyond its end."""

    def __init__(self, radii: NDArray[np.float64], gains: NDArray[np.float64]) -> None:
        self._arrays = radii, gains
        self._radii: list[float] = radii.tolist()  # NumPy is slow for one value, and gaze comes one at a time.
        self._gains: list[float] = gains.tolist()
        self.last_radius: float = self._radii[-1]

    def at(self, radius: Coordinate) -> Coordinate:
        if isinstance(radius, np.ndarray):
            return np.asarray(np.interp(radius, *self._arrays), radius.dtype)
        radii, gains = self._radii, self._gains
        if (i := bisect_right(radii, radius)) == len(radii):
            return gains[-1]
        return gains[i] + (gains[i - 1] - gains[i]) * (radii[i] - radius) / (radii[i] - radii[i - 1])


class _Profile:
    """A lens's distortion, in focal lengths from its centre, for as far out as a wider angle is seen further out.

    The radial part is a gain: the radius in the frame over the radius in a pinhole camera. One table of it serves
    both models and both directions, and is as exact in the corners of a wide lens as in its middle.
    """

    def __init__(self, distortion: tuple[float, ...], fisheye: bool) -> None:
        angles = np.linspace(0, _WIDEST_RAD, _TABLE_ROWS)
        radii, padded = np.tan(angles), (*distortion, *(0.0,) * 8)
        if fisheye:
            self.p1 = self.p2 = 0.0
            seen = angles * np.polyval((*padded[3::-1], 1), angles**2)
        else:
            k1, k2, self.p1, self.p2, k3, k4, k5, k6 = padded[:8]
            seen = radii * np.polyval((k3, k2, k1, 1), radii**2) / np.polyval((k6, k5, k4, 1), radii**2)
        rows = 1 + np.logical_and.accumulate(np.diff(seen) > _LEAST_SLOPE * angles[1]).sum()
        radii, seen = radii[:rows], seen[:rows]
        gains = np.concatenate([[1], seen[1:] / radii[1:]])
        self.by_pinhole_radius, self.by_seen_radius = _Gains(radii, gains), _Gains(seen, gains)
        self._last_r2 = self.by_pinhole_radius.last_radius**2

    def unbent(self, u: Coordinate, v: Coordinate) -> tuple[Coordinate, Coordinate]:
        """Undo the radial part."""
        gain = self.by_seen_radius.at((u * u + v * v) ** 0.5)
        return u / gain, v / gain

    def tangential(self, u: Coordinate, v: Coordinate) -> tuple[Coordinate | float, Coordinate | float]:
        """Return the shift from a lens that is not centred. It stops growing where the table ends."""
        if not (self.p1 or self.p2):
            return 0.0, 0.0
        r2, shared = u * u + v * v, 2 * (self.p1 * v + self.p2 * u)
        share = 2 * self._last_r2 / (r2 + self._last_r2 + abs(r2 - self._last_r2) + 1e-12)  # min(1, last_r2 / r2)
        return (u * shared + self.p2 * r2) * share, (v * shared + self.p1 * r2) * share


_profile: Callable[[tuple[float, ...], bool], _Profile] = functools.lru_cache(16)(_Profile)
