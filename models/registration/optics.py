"""A lens, with the distortion that registration measured where no calibration describes it."""

import math
from dataclasses import dataclass, field

from ..geometry.lens import Coordinate, Lens
from .pose import Pose

_MIN_BEND, _MAX_BEND = -0.7, 0.1  # From a strong barrel to a slight pincushion.
_MAX_UNBEND = 0.45  # Takes back a wide lens's barrel, where the camera turns out not to have that lens.


@dataclass(slots=True)
class Optics:
    """A lens and the further radial distortion, `bend`, that registration measured through it.

    `bend` is the coefficient of Fitzgibbon's division model, with the frame's corners at radius 1. That model needs no
    focal length, inverts in closed form, and still fits wide lenses. Barrel is negative. It is added to the distortion
    of a lens that is only assumed, and is 0 with a calibrated one.
    """

    lens: Lens
    bend: float = 0.0
    _per_px2: float = field(init=False)

    def __post_init__(self) -> None:
        self._per_px2 = self.bend * 4 / math.hypot(*self.lens.size_px) ** 2

    @property
    def is_calibrated(self) -> bool:
        """Whether the lens is taken at its word, so that no bend is measured."""
        return self.lens.distorts and not self.lens.assumed

    def bent(self, change: float) -> Optics:
        """Return these optics with more or less bend, within what a lens can have."""
        most = _MAX_UNBEND if self.lens.distorts else _MAX_BEND
        return Optics(self.lens, min(max(self.bend + change, _MIN_BEND), most))

    def alternatives(self, lens: Lens) -> list[Optics]:
        """Return these optics, and then the others that a camera may have: an assumed `lens` may be there or not."""
        lenses = (lens, lens.without_distortion()) if lens.assumed else ()
        return [self, *(Optics(each) for each in lenses if each != self.lens)]

    @classmethod
    def of(cls, pose: Pose, lens: Lens) -> Optics:
        """Return the optics that a pose was found with."""
        return cls(lens.without_distortion() if pose.without_lens else lens, pose.bend)

    def distort(self, x: Coordinate, y: Coordinate) -> tuple[Coordinate, Coordinate]:
        """Return where the frame shows what a pinhole camera would show at pixel (x, y)."""
        x, y = self.lens.distort(x, y)
        if not self.bend:
            return x, y
        cx, cy = self.lens.centre_px
        x, y = x - cx, y - cy
        gain = 2 / (1 + abs(1 - 4 * self._per_px2 * (x * x + y * y)) ** 0.5)
        return x * gain + cx, y * gain + cy

    def undistort(self, x: Coordinate, y: Coordinate) -> tuple[Coordinate, Coordinate]:
        """Invert `distort`."""
        if self.bend:
            cx, cy = self.lens.centre_px
            x, y = x - cx, y - cy
            shrink = abs(1 + self._per_px2 * (x * x + y * y)) + 1e-9
            x, y = x / shrink + cx, y / shrink + cy
        return self.lens.undistort(x, y)
