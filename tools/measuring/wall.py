"""A simulated wall of pictures at several depths, filmed by a head-mounted camera, and how well it is registered."""

import functools
import math
import random
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from gazed.client.protocol.envelope import Point
from gazed.drivers.simulation.camera import SimulatedCamera
from gazed.drivers.simulation.head import Head
from gazed.drivers.simulation.scenes import SCENES, Scene
from gazed.drivers.simulation.world import World
from gazed.models.geometry.lens import Lens
from gazed.models.images import Image
from gazed.models.registration import Reference, SceneRegistrar
from gazed.models.registration.optics import Optics
from gazed.models.registration.pose import Pose

from .filming import FALSE_PX, uncalibrated

DWELL_US = 600_000  # How long the viewer looks at one picture.
_TEXTURE_PX = 256


@dataclass(frozen=True)
class Exhibit:
    """A place that shows its slides in turn, for ever. Lengths are in mm, from the middle of the wall."""

    slides: Sequence[str | None]  # None is grey.
    x: float
    y: float
    width: float = 300
    behind: float = 0
    slide_us: int = 1_000_000
    waved: float = 0  # How far a hand moves it about.

    def shown(self, t_us: int) -> str | None:
        """Return the id of the picture here."""
        return self.slides[t_us // self.slide_us % len(self.slides)]


def hung(ids: Sequence[str], seed: int, spacing: float = 370) -> list[Exhibit]:
    """Return these pictures in rows of up to four, at depths that differ by up to half a metre."""
    rng, columns = random.Random(f"wall {seed}"), 4 if len(ids) > 4 else min(len(ids), 2)
    rows = math.ceil(len(ids) / columns)
    exhibits = []
    for number, id in enumerate(ids):
        row, column = divmod(number, columns)
        behind = rng.uniform(-250, 250)
        spread = spacing * (1 + behind / 1500)  # So that none hides another.
        x, y = (column - (columns - 1) / 2) * spread, (row - (rows - 1) / 2) * spread * 0.85
        exhibits.append(Exhibit([id], x, y, 280, behind))
    return exhibits


class Wall(SimulatedCamera):
    """The simulator's room, head and camera, with exhibits in place of its monitor. Later ones hide earlier ones."""

    def __init__(
        self, pictures: Mapping[str, Image], exhibits: Sequence[Exhibit], seed: int, scene: Scene = SCENES["free_head"]
    ) -> None:
        world = World({}, seed=seed, scene=scene)
        super().__init__(scene, world.screen, world.lens, Head(scene, world.screen, world.lens, seed), seed)
        self.lens, self.exhibits, self._pictures = world.lens, exhibits, pictures
        self._texture = functools.cache(self._draw_texture)

    def project(self, exhibit: Exhibit, t_us: int, shares: np.ndarray) -> np.ndarray:
        """Return the frame's pixels for (n, 2) points of an exhibit, which run from 0 to 1 between its edges."""
        flat = cv2.perspectiveTransform(np.array([shares], float), self._homography(exhibit, t_us))[0]
        return np.transpose(self.lens.distort(*flat.T))

    def looked_at(self, t_us: int) -> tuple[Exhibit, Point] | None:
        """Return an exhibit that is mostly in view, another every DWELL_US, and the gaze on it in the frame."""
        rng = random.Random(f"look {self._seed} {t_us // DWELL_US}")
        share = rng.uniform(0.2, 0.8), rng.uniform(0.2, 0.8)
        for exhibit in rng.sample(list(self.exhibits), len(self.exhibits)):
            points = self.project(exhibit, t_us, np.array([share, (0.2, 0.2), (0.8, 0.8)]))
            if ((points > 0) & (points < self.lens.size_px)).all():
                return exhibit, tuple(points[0].tolist())
        return None

    def error_px(self, exhibit: Exhibit, pose: Pose, lens: Lens) -> float:
        """Return a pose's mean distance from the truth in the frame, over a grid on the exhibit's part in view."""
        shares = np.dstack(np.meshgrid(*[np.linspace(0, 1, 5)] * 2)).reshape(-1, 2)
        flat = cv2.perspectiveTransform(shares[None] * pose.image_size_px - 0.5, np.reshape(pose.homography, (3, 3)))
        true = self.project(exhibit, pose.t_us, shares)
        distances = np.hypot(*(Optics.of(pose, lens).distort(*flat[0].T) - true.T))
        in_view = ((true >= 0) & (true < lens.size_px)).all(axis=1)
        return float(distances[in_view].mean() if in_view.any() else distances.mean())

    def _homography(self, exhibit: Exhibit, t_us: int) -> np.ndarray:
        rows, columns = self._pictures[exhibit.shown(t_us) or next(filter(None, exhibit.slides))].shape[:2]
        px_per_mm, t_s = self._screen.size_px[0] / self._screen.size_mm[0], t_us * 1e-6
        size = np.array([1, rows / columns]) * exhibit.width * px_per_mm
        centre = np.array([exhibit.x, exhibit.y]) + exhibit.waved * np.sin([3.1 * t_s, 4.3 * t_s])
        left, top = centre * px_per_mm + np.divide(self._screen.size_px, 2) - size / 2
        place = np.array([[size[0], 0, left], [0, size[1], top], [0, 0, 1]])
        return np.reshape(self._head.homography(t_us, exhibit.behind), (3, 3)) @ place

    def _film_monitor(self, frame, t_us: int, slide) -> None:
        for exhibit in self.exhibits:
            outline = self.project(exhibit, t_us, np.array([(-0.1, -0.1), (1.1, -0.1), (1.1, 1.1), (-0.1, 1.1)]))
            (left, top), (right, bottom) = np.clip([outline.min(0), outline.max(0)], 0, self.lens.size_px).astype(int)
            if left == right or top == bottom:
                continue
            window = np.s_[top:bottom, left:right]
            shares = cv2.perspectiveTransform(self._rays[window], np.linalg.inv(self._homography(exhibit, t_us)))
            texture = self._texture(exhibit.shown(t_us), exhibit.width / (self._scene.distance_mm + exhibit.behind))
            seen = cv2.remap(texture, shares * _TEXTURE_PX + 15.5, None, cv2.INTER_LINEAR)
            frame[window] = frame[window] * (1 - seen[..., 3:] / 255) + seen[..., :3]

    def _draw_texture(self, id: str | None, width_rad: float) -> np.ndarray:
        """Return a picture with a clear border as premultiplied BGRA, blurred as the lens would."""
        rgb = self._pictures[id] if id else np.full((8, 8, 3), 128, np.uint8)
        square = cv2.resize(rgb, (_TEXTURE_PX, _TEXTURE_PX), interpolation=cv2.INTER_AREA)
        bgra = cv2.cvtColor(cv2.convertScaleAbs(square, alpha=0.8, beta=18), cv2.COLOR_RGB2BGRA)
        sigma = 0.6 * _TEXTURE_PX / (width_rad * self.lens.focal_px[0])
        return cv2.GaussianBlur(np.pad(bgra, ((16, 16), (16, 16), (0, 0))), (0, 0), sigma)


@dataclass
class WallTally:
    """Counts of gaze samples, one a frame, and of all locked poses, whether looked at or not."""

    samples: int = 0  # On a known picture.
    right: int = 0
    false: int = 0  # Poses of a picture that is not there, or over FALSE_PX off.
    errors_px: list[float] = field(default_factory=list)
    cpu_ms: list[float] = field(default_factory=list)
    poses: list[dict[str, Pose]] = field(default_factory=list)

    @property
    def right_percent(self) -> float:
        """The share of the samples whose picture was locked in its place."""
        return 100 * self.right / self.samples


def scene_registrar_for(lens: Lens, references: Iterable[Reference], **options) -> SceneRegistrar:
    """Return a `SceneRegistrar` with these options that knows these pictures."""
    registrar = SceneRegistrar(lens, **options)
    for reference in references:
        registrar.add(reference)
    return registrar


def judge_wall(
    wall: Wall,
    references: Mapping[str, Reference],
    times_us: Iterable[int],
    *,
    expected: Mapping[int, str] | None = None,
    tally: WallTally | None = None,
    **options,
) -> WallTally:
    """Register from a cold start, with the distortion unknown. `expected` has the pictures to announce, by time."""
    lens, tally = uncalibrated(wall.lens), tally or WallTally()
    registrar = scene_registrar_for(lens, references.values(), **options)
    for t_us in times_us:
        frame, (target, gaze) = wall.frame(t_us, None), wall.looked_at(t_us) or (None, None)
        if expected and t_us in expected:
            registrar.expect(expected[t_us])
        start_s = time.thread_time()
        poses = registrar.process(frame, t_us, gaze)
        tally.cpu_ms.append((time.thread_time() - start_s) * 1e3)
        tally.poses.append(poses)
        tally.samples += bool(target and target.shown(t_us) in references)
        for pose in (pose for pose in poses.values() if pose.stimulus):
            errors = [(wall.error_px(e, pose, lens), e) for e in wall.exhibits if e.shown(t_us) == pose.stimulus]
            error, exhibit = min(errors, key=lambda each: each[0], default=(math.inf, None))
            if error > FALSE_PX:
                tally.false += 1
            else:
                tally.errors_px.append(error)
                tally.right += exhibit is target
    return tally
