"""How the camera turned between two frames, and what changed besides. Used while there is no picture to track."""

import functools
import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from .optics import Optics
from .view import Box, Floats, Frame, Grey, Matrix

_WIDTH_PX = 190  # Frames are halved until they are about this wide.
_CHANGED_LEVELS = 14  # Of 255 greys: a pixel that differs by more has changed.
_ENOUGH_POINTS = 5  # The fewest corners that must agree on a turn.


class Motion(NamedTuple):
    """The camera's turn from one frame to the next, and the part of the later frame that changed besides."""

    matrix: Matrix  # Between undistorted scene pixels.
    angle_deg: float
    changed: Box | None


def egomotion(before: Frame, after: Frame, optics: Optics, ignored: Box | None = None) -> Motion:
    """Estimate the camera's rotation from the optical flow of the room's corners. With too few, assume none.

    `changed` is None if nothing else changed, or if the turn is too large to tell. `ignored` is a part of `before`
    that may move by itself.
    """
    level = max(round(math.log2(after.size_px[0] / _WIDTH_PX)), 0)
    old, new = before.level(level), after.level(level)
    camera, rotation = optics.lens.matrix, np.eye(3)
    room = np.ones_like(old)
    if ignored:
        left, top, right, bottom = (side >> level for side in ignored)
        room[top : bottom + 1, left : right + 1] = 0
    if len((followed := _followed(old, new, room))[0]) >= _ENOUGH_POINTS:
        start, end = (_rays(points * 2**level, optics, camera) for points in followed)
        rotation = _rotation(start, end, tolerance=0.3 * 2**level / camera[0, 0])
    matrix = camera @ rotation @ np.linalg.inv(camera)
    angle_deg = math.degrees(math.acos(min(max((np.trace(rotation) - 1) / 2, -1), 1)))
    return Motion(matrix, angle_deg, _changed(old, new, matrix, 2**level) if angle_deg < 1.5 else None)


def _followed(old: Grey, new: Grey, room: Grey) -> tuple[Floats, Floats]:
    """Return the corners that flow leads there and back again. Those of a picture that has just gone do not."""
    corners = cv2.goodFeaturesToTrack(old, 40, 0.003, 14, mask=room)  # Far apart, or the screen would have them all.
    if corners is None:
        return np.empty((0, 2), np.float32), np.empty((0, 2), np.float32)
    stop = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03
    flow = functools.partial(cv2.calcOpticalFlowPyrLK, nextPts=None, winSize=(9, 9), maxLevel=3, criteria=stop)
    moved, found, _ = flow(old, new, corners)
    back, returned, _ = flow(new, old, moved)
    kept = (found * returned > 0) & (np.abs(back - corners).max(axis=-1) < 0.5 + 0.1 * np.abs(moved - corners).max(-1))
    return np.asarray(corners[kept], np.float32), np.asarray(moved[kept], np.float32)


def _rays(points_px: Floats, optics: Optics, camera: Matrix) -> Matrix:
    x, y = optics.undistort(points_px[:, 0], points_px[:, 1])
    rays = np.linalg.solve(camera, np.array([x, y, np.ones_like(x)])).T
    return np.asarray(rays / np.linalg.norm(rays, axis=1, keepdims=True))


def _rotation(old: Matrix, new: Matrix, tolerance: float) -> Matrix:
    """Kabsch's method, reweighted to ignore the points that moved by themselves. No turn unless many agree."""
    errors = new - old - np.median(new - old, axis=0)
    for _ in range(3):
        weights = 1 / (np.vecdot(errors, errors) + tolerance**2) ** 2
        u, _, vt = np.linalg.svd(new.T * weights @ old)
        rotation = u * (1, 1, np.linalg.det(u @ vt)) @ vt
        errors = new - old @ rotation.T
    # A wrong field of view leaves errors in proportion to the turn.
    agreeing = np.vecdot(errors, errors) < 9 * tolerance**2 + 0.04 * np.vecdot(new - old, new - old)
    return np.asarray(rotation) if agreeing.sum() >= max(_ENOUGH_POINTS, len(old) / 3) else np.eye(3)


def _changed(old: Grey, new: Grey, matrix: Matrix, scale: int) -> Box | None:
    x, y, width, height = cv2.boundingRect(changes(old, new, matrix, scale).view(np.uint8))
    return (x * scale, y * scale, (x + width) * scale, (y + height) * scale) if width else None


def changes(old: Grey, new: Grey, matrix: Matrix, scale: int) -> NDArray[np.bool_]:
    """Mark what a turn does not explain in two frames shrunk `scale` times, allowing it a pixel of error."""
    small = np.diag([1 / scale, 1 / scale, 1]) @ matrix @ np.diag([scale, scale, 1])
    expected = cv2.warpPerspective(old, small, new.shape[::-1], new.copy(), borderMode=cv2.BORDER_TRANSPARENT)
    near = np.ones((3, 3), np.uint8)
    excess = cv2.max(cv2.subtract(new, cv2.dilate(expected, near)), cv2.subtract(cv2.erode(expected, near), new))
    return np.asarray(cv2.blur(cv2.threshold(excess, _CHANGED_LEVELS, 255, cv2.THRESH_BINARY)[1], (7, 7)) > 64)
