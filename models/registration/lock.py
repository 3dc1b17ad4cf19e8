"""A locked pose in plain floats, and how the scene moved between two of them."""

from typing import NamedTuple

import cv2
import numpy as np

from ...client.protocol.envelope import Point
from ..geometry.lens import Lens
from ..geometry.screen import Size
from .optics import Optics
from .pose import Pose

Homography = tuple[float, ...]  # Row-major 3 x 3.


class Lock(NamedTuple):
    """Where one frame shows a picture. Scene pixels are undistorted by `optics`."""

    t_us: int
    stimulus: str
    image_size_px: Size
    optics: Optics
    to_scene: Homography
    to_image: Homography

    @classmethod
    def of(cls, pose: Pose, lens: Lens) -> Lock | None:
        """Return the pose's lock, or None if it found no picture."""
        if pose.stimulus is None or pose.homography is None or pose.image_size_px is None:
            return None
        to_image = tuple(cv2.invert(np.array(pose.homography, float).reshape(3, 3))[1].ravel().tolist())
        return cls(pose.t_us, pose.stimulus, pose.image_size_px, Optics.of(pose, lens), pose.homography, to_image)

    def since(self, old: Lock) -> tuple[Homography, complex]:
        """Return the map from this scene to the old, and how far the picture's visible part has come.

        Both are in this lock's optics: another bend moves undistorted pixels though nothing has moved.
        """
        width, height = self.optics.lens.size_px
        x, y = apply(self.to_scene, self.image_size_px[0] / 2, self.image_size_px[1] / 2)
        x, y, reach = min(max(x, 0.2 * width), 0.8 * width), min(max(y, 0.2 * height), 0.8 * height), height / 8
        now = [(x + dx, y + dy) for dx in (-reach, reach) for dy in (-reach, reach)]
        then = [apply(old.to_scene, *apply(self.to_image, *point)) for point in now]
        if old.optics != self.optics:
            then = [self.optics.undistort(*old.optics.distort(*point)) for point in then]
        back = tuple(
            cv2.getPerspectiveTransform(np.array(now, np.float32), np.array(then, np.float32)).ravel().tolist()
        )
        return back, complex(x, y) - complex(*apply(back, x, y))


def apply(h: Homography, x: float, y: float) -> Point:
    """Return where a homography takes a point."""
    w = h[6] * x + h[7] * y + h[8] or 1e-12
    return (h[0] * x + h[1] * y + h[2]) / w, (h[3] * x + h[4] * y + h[5]) / w
