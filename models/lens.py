"""The scene camera's intrinsics."""

import math

import msgspec

from .geometry import Size


class Lens(msgspec.Struct, frozen=True):
    """OpenCV's pinhole model, for frames of `size_px`."""

    size_px: Size
    focal_px: tuple[float, float]
    centre_px: tuple[float, float]
    distortion: tuple[float, ...] = ()  # k1, k2, p1, p2, k3, ... in OpenCV's order

    @classmethod
    def from_fov(cls, size_px: Size, fov_deg: tuple[float, float], distortion: tuple[float, ...] = ()) -> "Lens":
        fx, fy = (side / 2 / math.tan(math.radians(fov / 2)) for side, fov in zip(size_px, fov_deg, strict=True))
        return cls(size_px, (fx, fy), ((size_px[0] - 1) / 2, (size_px[1] - 1) / 2), distortion)

    @property
    def px_per_degree(self) -> float:
        """At the centre, as the mean of both axes."""
        return (self.focal_px[0] + self.focal_px[1]) / 2 * math.tan(math.radians(1))
