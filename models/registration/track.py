"""Map gaze between and after frames, with the newest pose extrapolated. Plain floats: this runs for every sample."""

import math
from collections import deque

from ...client.protocol.envelope import Point, Rect
from ..geometry.lens import Lens
from .headmotion import HeadMotion
from .lock import Homography, Lock, apply
from .optics import Optics
from .pose import Pose

MAX_AGE_US = 300_000  # Of the newest pose, counted from its frame's capture.
MAX_DOUBT_DEG = 1.0  # Of an extrapolation beyond the next frame's capture, and from the doubt in the latency.
UNKNOWN_SPEED_DEG = 30.0  # A second: the doubt in the head's speed without a pose.

_BASELINE_US = 30_000  # Velocity is measured over at least this long, whatever the frame rate.
_SLOWEST_INTERVAL_US = 100_000  # The time between frames is taken to be no longer than this.


class PoseTrack:
    """Maps gaze from the scene camera's pixels to a picture's, at the sample's own time rather than the last frame's.

    Give it poses in order, and every valid sample in order. The same calls always give the same answers.
    """

    def __init__(self, lens: Lens) -> None:
        self._lens = lens
        self._px_per_degree = lens.px_per_degree
        self._head = HeadMotion(self._px_per_degree)
        self._locks: deque[Lock] = deque(maxlen=8)  # Consecutive, and of one picture.
        self._optics = Optics(lens)
        self._back: Homography | None = None  # From the scene of the newest lock to that of an earlier one.
        self._baseline_us = 1
        self._interval_us = _SLOWEST_INTERVAL_US
        self._error_px = 0.0
        self._void_us = -math.inf

    def update(self, pose: Pose) -> None:
        """Take the next frame's pose. After one without a picture, `locate` gives nothing until another locks."""
        last = self._locks[-1] if self._locks else None
        if last and not (pose.stimulus == last.stimulus and 0 < pose.t_us - last.t_us <= MAX_AGE_US):
            self._locks.clear()
        self._back = None
        lock = Lock.of(pose, self._lens)
        if lock is None:
            self._locks.clear()
            return
        self._optics, self._error_px = lock.optics, pose.error_px
        velocity = None
        if self._locks:
            self._interval_us = min(pose.t_us - self._locks[-1].t_us, _SLOWEST_INTERVAL_US)
            old = next(
                (each for each in reversed(self._locks) if pose.t_us - each.t_us >= _BASELINE_US), self._locks[0]
            )
            self._baseline_us = pose.t_us - old.t_us
            self._back, step = lock.since(old)
            velocity = step / (self._baseline_us * 1e-6)
        self._head.frame(pose.t_us, self._baseline_us, velocity)
        self._locks.append(lock)

    def set_latency(self, change_us: int, doubt_us: int) -> None:
        """Poses are from now on dated `change_us` earlier than before, and may be misdated by `doubt_us` either way.

        While the head moves so fast that this doubt matters, `locate` gives no position.
        """
        for _ in range(len(self._locks)):
            lock = self._locks.popleft()
            self._locks.append(lock._replace(t_us=lock.t_us - change_us))
        self._head.set_latency(change_us, doubt_us)

    def void(self, t_us: int) -> None:
        """Give no position until a frame captured at or after `t_us` locks."""
        self._void_us = t_us

    def locate(self, t_us: int, x: float, y: float) -> tuple[str, float, float] | None:
        """Return the picture and the position in its pixels, which may lie beyond its edges, or None if unknown."""
        width, height = self._lens.size_px
        if not (
            -0.25 * width < x < 1.25 * width and -0.25 * height < y < 1.25 * height and self._optics.lens.covers(x, y)
        ):
            return None  # No lens model holds so far outside the frame.
        x, y = self._optics.undistort(x, y)
        self._head.gaze(t_us, x, y)
        lock = self._fresh(t_us)
        if lock is None or lock.t_us < self._void_us:
            return None
        if self._head.slip_px > MAX_DOUBT_DEG * self._px_per_degree:
            return None
        age_us = t_us - lock.t_us
        offset, doubt_px = self._head.correction(t_us)
        if age_us > self._interval_us * 1.1 and doubt_px + self._error_px > MAX_DOUBT_DEG * self._px_per_degree:
            return None
        if age_us < -self._interval_us:  # Gaze comes later than the frames, as Pupil's does with one good eye.
            lock = min(self._locks, key=lambda each: abs(t_us - each.t_us))
            age_us, offset = t_us - lock.t_us, 0j
            if lock.t_us < self._void_us:
                return None
        dx, dy = self._drift(x, y, age_us)
        x, y = x - dx - offset.real, y - dy - offset.imag
        h = lock.to_image
        w = h[6] * x + h[7] * y + h[8]
        if w <= 0:  # Beyond the horizon of the picture's plane.
            return None
        return lock.stimulus, (h[0] * x + h[1] * y + h[2]) / w, (h[3] * x + h[4] * y + h[5]) / w

    def head_step(self, t0_us: int, t1_us: int, x: float, y: float) -> tuple[float, float, float]:
        """Return how far a point of the world near (x, y) moved in the scene, and the doubt in its speed, in px/s."""
        if self._fresh(t1_us) is None:
            return 0.0, 0.0, UNKNOWN_SPEED_DEG * self._px_per_degree
        rate, doubt = self._head.rate()
        # Distortion is left out here: it changes a step by a few percent, which is within the doubt.
        dx, dy = self._drift(x, y, t1_us - t0_us)
        extra = rate * ((t1_us - t0_us) * 1e-6)
        return dx + extra.real, dy + extra.imag, doubt

    def corners(self, pose: Pose, part: Rect | None = None) -> tuple[Point, ...] | None:
        """Return the outer corners of the picture or a part of it in the frame, clockwise from the top left.

        None without a lock.
        """
        if pose.homography is None or pose.image_size_px is None:
            return None
        x, y, width, height = part or (0, 0, *pose.image_size_px)
        left, top, right, bottom = x - 0.5, y - 0.5, x + width - 0.5, y + height - 0.5
        optics = Optics.of(pose, self._lens)
        corners = (left, top), (right, top), (right, bottom), (left, bottom)
        return tuple(optics.distort(*apply(pose.homography, x, y)) for x, y in corners)

    def px_per_degree(self, pose: Pose) -> float | None:
        """Return the picture's pixels to a degree at its centre, or None without a lock."""
        if pose.homography is None or pose.image_size_px is None:
            return None
        (a, b, c, d, e, f, g, h, i), (width, height) = pose.homography, pose.image_size_px
        (fx, fy), (cx, cy) = self._lens.focal_px, self._lens.centre_px
        x, y = apply(pose.homography, width / 2, height / 2)
        distance = abs(g * width / 2 + h * height / 2 + i) * math.hypot((x - cx) / fx, (y - cy) / fy, 1)
        determinant = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
        steradians_per_px = abs(determinant) / (fx * fy * distance**3)
        return math.radians(1) / math.sqrt(steradians_per_px)

    def _fresh(self, t_us: int) -> Lock | None:
        return self._locks[-1] if self._locks and abs(t_us - self._locks[-1].t_us) <= MAX_AGE_US else None

    def _drift(self, x: float, y: float, duration_us: int) -> Point:
        """Return how far the scene near (x, y) moves in a time, at its velocity between the last frames."""
        if self._back is None:
            return 0.0, 0.0
        old_x, old_y = apply(self._back, x, y)
        share = duration_us / self._baseline_us
        return (x - old_x) * share, (y - old_y) * share
