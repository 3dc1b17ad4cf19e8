"""A lens, with the distortion that registration measured where no calibration describes it."""

import math
from dataclasses import dataclass, field

from ..lens import Coordinate, Lens

MIN_BEND, MAX_BEND = -0.7, 0.1


@dataclass(slots=True)
class Optics:
    """`bend` is the coefficient of Fitzgibbon's division model, with the frame's corners at radius 1.

    That model needs no focal length, inverts in closed form, and still fits wide lenses. Barrel is negative.
    """

    lens: Lens
    bend: float = 0.0
    _per_px2: float = field(init=False)

    def __post_init__(self) -> None:
        self._per_px2 = self.bend * 4 / math.hypot(*self.lens.size_px) ** 2

    def distort(self, x: Coordinate, y: Coordinate) -> tuple[Coordinate, Coordinate]:
        if not self.bend:
            return self.lens.distort(x, y)
        cx, cy = self.lens.centre_px
        x, y = x - cx, y - cy
        gain = 2 / (1 + abs(1 - 4 * self._per_px2 * (x * x + y * y)) ** 0.5)
        return x * gain + cx, y * gain + cy

    def undistort(self, x: Coordinate, y: Coordinate) -> tuple[Coordinate, Coordinate]:
        if not self.bend:
            return self.lens.undistort(x, y)
        cx, cy = self.lens.centre_px
        x, y = x - cx, y - cy
        shrink = abs(1 + self._per_px2 * (x * x + y * y)) + 1e-9
        return x / shrink + cx, y / shrink + cy
