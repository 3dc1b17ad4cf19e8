"""The viewer's head: slow sway and quick turns, as a function of time."""

import functools
import math
import random

from ...models.geometry.lens import Lens
from ...models.geometry.screen import Screen
from .display import History
from .scenes import Scene

Homography = tuple[float, ...]  # Row-major 3 x 3.

_TURN_US = 400_000


def minimum_jerk(phase: float) -> float:
    """Return how far a smooth movement has come, as both go from 0 to 1."""
    return phase**3 * (10 + phase * (6 * phase - 15))


class Head:
    """Where the screen appears in a head-mounted camera at any time, as the head sways and turns."""

    def __init__(self, scene: Scene, screen: Screen, lens: Lens, seed: int) -> None:
        self._scene, self._screen, self._lens, self._seed = scene, screen, lens, seed
        rng = random.Random(f"head {seed}")
        self._waves = [(math.tau * rng.uniform(0.8, 1.2) * hz, rng.uniform(0, math.tau)) for hz in (0.2, 0.7, 0.3, 1)]
        seat_mm = rng.uniform(-0.1, 0.1) * scene.distance_mm, rng.uniform(-0.05, 0.05) * scene.distance_mm
        x, y = (mm + scene.distance_mm * math.tan(math.radians(scene.tilt_deg) * rng.uniform(-1, 1)) for mm in seat_mm)
        self._facing = -math.atan2(x, scene.distance_mm), math.atan2(y, scene.distance_mm)
        aim_x, aim_y = (side * scene.aim_share * rng.uniform(-1, 1) for side in screen.size_mm)
        self._seat_mm = x + aim_x, y + aim_y
        self._rest = functools.lru_cache(8)(self._draw_rest)
        self._pauses = History[tuple[int, float]]()  # How far the turns' clock lags, and the time that it stops at.

    def keep_still(self, t_us: int, *, is_still: bool) -> None:
        """Begin no further turn from `t_us`, or go on with them. The head sways either way."""
        own_us = self._turns_us(t_us)
        index, within_us = divmod(own_us, self._scene.turn_every_us)
        turned_us = within_us - self._rest(index)[0]
        left_us = _TURN_US - turned_us if 0 < turned_us < _TURN_US else 0
        self._pauses.set(t_us, (t_us - own_us, own_us + left_us if is_still else math.inf))

    def homography(self, t_us: int, behind_mm: float = 0) -> Homography:
        """Map screen pixels, on a plane `behind_mm` behind the screen, to undistorted scene pixels."""
        yaw, pitch, roll = self._turn(t_us)
        a, b, c, d = [math.sin(rate * t_us * 1e-6 + phase) for rate, phase in self._waves]
        sway = math.radians(self._scene.sway_deg)
        # The camera is 100 mm ahead of the neck, so a turn also moves it.
        eye_x, eye_y = self._seat_mm[0] + 100 * yaw + 600 * sway * c, self._seat_mm[1] - 100 * pitch
        depth = self._scene.distance_mm + behind_mm + 900 * sway * a
        yaw += self._facing[0] + sway * (a + 0.25 * b)
        pitch += self._facing[1] + sway * (0.7 * c + 0.15 * d)
        roll += math.radians(self._scene.roll_deg) + 0.4 * sway * b

        (width, height), (width_mm, height_mm) = self._screen.size_px, self._screen.size_mm
        mm_x, mm_y = width_mm / width, height_mm / height
        origin = -(width - 1) / 2 * mm_x - eye_x, -(height - 1) / 2 * mm_y - eye_y, depth
        sy, cy, sp, cp = math.sin(yaw), math.cos(yaw), math.sin(pitch), math.cos(pitch)
        sr, cr = math.sin(roll), math.cos(roll)
        (fx, fy), (centre_x, centre_y) = self._lens.focal_px, self._lens.centre_px
        columns = []
        for x, y, z in ((mm_x, 0.0, 0.0), (0.0, mm_y, 0.0), origin):
            x, z = cy * x - sy * z, sy * x + cy * z
            y, z = cp * y + sp * z, cp * z - sp * y
            columns.append((fx * (cr * x + sr * y) + centre_x * z, fy * (cr * y - sr * x) + centre_y * z, z))
        (h0, h3, h6), (h1, h4, h7), (h2, h5, h8) = columns
        return h0, h1, h2, h3, h4, h5, h6, h7, h8

    def project(self, t_us: int, x: float, y: float) -> tuple[float, float]:
        """Return the scene pixel that shows a screen pixel."""
        h = self.homography(t_us)
        w = h[6] * x + h[7] * y + h[8]
        return self._lens.distort((h[0] * x + h[1] * y + h[2]) / w, (h[3] * x + h[4] * y + h[5]) / w)

    def _turns_us(self, t_us: int) -> int:
        _, (lag_us, stop_us) = self._pauses.at(t_us) or (0, (0, math.inf))
        return round(min(t_us - lag_us, stop_us))

    def _turn(self, t_us: int) -> tuple[float, float, float]:
        index, within_us = divmod(self._turns_us(t_us), self._scene.turn_every_us)
        start_us, yaw, pitch, roll = self._rest(index)
        if within_us >= start_us + _TURN_US:
            return yaw, pitch, roll
        _, yaw0, pitch0, roll0 = self._rest(index - 1)
        done = minimum_jerk(max(within_us - start_us, 0) / _TURN_US)
        return yaw0 + (yaw - yaw0) * done, pitch0 + (pitch - pitch0) * done, roll0 + (roll - roll0) * done

    def _draw_rest(self, index: int) -> tuple[float, float, float, float]:
        """Return when in its period turn number `index` starts, and the yaw, pitch and roll that it ends at."""
        rng = random.Random(f"turn {self._seed} {index}")
        reach = math.radians(self._scene.turn_deg) / 2
        start_us = rng.uniform(0, self._scene.turn_every_us - _TURN_US)
        yaw = (-1) ** (index % 2) * rng.uniform(0.1, 1) * reach
        return start_us, yaw, rng.uniform(-0.5, 0.5) * reach, rng.uniform(-0.3, 0.3) * reach
