"""Film a screen whose content changes, register the frames to its snapshots, and judge the poses against the truth."""

import functools
import math
import random
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from gazed.client.protocol.envelope import Rect
from gazed.drivers.simulation.camera import SimulatedCamera
from gazed.drivers.simulation.display import Slide
from gazed.drivers.simulation.head import Head
from gazed.drivers.simulation.scenes import SCENES, Scene
from gazed.drivers.simulation.world import World
from gazed.models.geometry.lens import Lens
from gazed.models.images import Image
from gazed.models.registration import PoseTrack
from gazed.models.registration.screen import ScreenRegistrar
from gazed.models.snapshot import Snapshot

from .filming import FALSE_PX, Tally, error_px, uncalibrated
from .screen_content import SIZE, Content

FRAME_US, REFRESH_US = 40_000, 16_667
LATE_US = 80_000
_SAMPLE_US = 20_000
_SCREEN_PX = (1280, 1024)


@dataclass
class Film:
    """A screen that shows `content` at 60 Hz, and a camera whose exposures catch a quarter of the refresh before.

    Every `every`th refresh gives a snapshot, if it differs from the last. With `known`, snapshots hold only that rect.
    """

    content: Content
    seed: int = 0
    scene: Scene = SCENES["free_head"]
    delay_us: int = 120_000  # From a snapshot's time to that of a frame which shows the same.
    every: int = 2
    known: Rect | None = None
    away_us: tuple[int, int] = (0, 0)  # Between these times, the camera sees only the room.

    def __post_init__(self) -> None:
        world = World({}, seed=self.seed, scene=self.scene)
        self.lens, self.head = world.lens, Head(self.scene, world.screen, world.lens, self.seed)
        self._camera = SimulatedCamera(self.scene, world.screen, self.lens, self.head, self.seed)
        self._shown = functools.lru_cache(4)(lambda refresh: self.content(refresh * REFRESH_US))

    def homography(self, t_us: int) -> np.ndarray:
        """Return the true map from screen pixels to undistorted scene pixels."""
        return np.reshape(self.head.homography(t_us), (3, 3))

    def frame(self, t_us: int) -> Image:
        """Return the camera's BGR frame."""
        if self.is_away(t_us):
            return np.ascontiguousarray(np.tile(self._camera.frame(t_us, None)[:, :188], (1, 4, 1)))
        refresh = (t_us - self.delay_us) // REFRESH_US
        rgb = cv2.addWeighted(self._shown(refresh - 1), 0.25, self._shown(refresh), 0.75, 0)
        return self._camera.frame(t_us, Slide("screen", rgb, (0, 0, *_SCREEN_PX)))

    def is_away(self, t_us: int) -> bool:
        """Whether the camera is turned from the screen."""
        return self.away_us[0] <= t_us < self.away_us[1]

    def frames(self, end_us: int) -> Iterator[tuple[int, Image]]:
        """Yield each frame's time and pixels."""
        return ((t_us, self.frame(t_us)) for t_us in range(0, end_us, FRAME_US))

    def snapshots(self, start_us: int, end_us: int) -> Iterator[Snapshot]:
        """Yield a snapshot of each change."""
        last = None
        for refresh in range(start_us // REFRESH_US, end_us // REFRESH_US, self.every):
            rgb = self.content(refresh * REFRESH_US)
            if self.known:
                x, y, width, height = (int(side) // 2 for side in self.known)
                rgb, whole = np.zeros_like(rgb), rgb
                rgb[y : y + height, x : x + width] = whole[y : y + height, x : x + width]
            if last is None or cv2.norm(rgb, last, cv2.NORM_INF):
                yield Snapshot(refresh * REFRESH_US, _SCREEN_PX, rgb, _SCREEN_PX[0] // SIZE[0])
            last = rgb


@dataclass
class ScreenTally(Tally):
    """A tally of frames, with the gaze samples that were mapped, and each film's error in the delay."""

    samples: int = 0
    samples_mapped: int = 0
    samples_mapped_late: int = 0
    delay_errors_us: list[float] = field(default_factory=list)  # NaN where it was not settled.

    @property
    def samples_percent(self) -> float:
        """The share of the samples that were given a position."""
        return 100 * self.samples_mapped / self.samples


def judge_screen(
    film: Film,
    duration_us: int,
    *,
    lens: Lens | None = None,
    tally: ScreenTally | None = None,
    beside: Callable[[Image], object] | None = None,
    **options,
) -> ScreenTally:
    """Register from a cold start, and map 50 Hz gaze with poses that come at once, and `LATE_US` after their frames.

    Without `lens` the distortion is unknown. `beside` is given each frame, for a peer to be timed on.
    """
    lens, tally = lens or uncalibrated(film.lens), tally or ScreenTally()
    registrar, track, late_track = ScreenRegistrar(lens, **options), PoseTrack(lens), PoseTrack(lens)
    snapshots = film.snapshots(-max(film.delay_us, 0) - 100_000, duration_us)
    snapshot = next(snapshots, None)
    for t_us, frame in film.frames(duration_us):
        due = []
        while snapshot and snapshot.t_us <= t_us:
            due.append(snapshot)
            snapshot = next(snapshots, None)
        start = time.thread_time()
        for each in due:
            registrar.see(each, film.known)
        pose = registrar.process(frame, t_us)
        tally.cpu_ms.append((time.thread_time() - start) * 1e3)
        if beside:
            beside(frame)
        track.update(pose)
        late_track.update(pose)
        tally.frames += 1
        if pose.stimulus and (film.is_away(t_us) or (error := error_px(film, pose, lens)) > FALSE_PX):
            tally.false += 1
        elif pose.stimulus:
            tally.errors_px.append(error)
        if not film.is_away(t_us):
            tally.showing += 1
            for sample_us in range(t_us + _SAMPLE_US // 2, t_us + FRAME_US, _SAMPLE_US):
                tally.samples += 1
                tally.samples_mapped += track.locate(sample_us, *_gaze(film, sample_us)) is not None
                late_us = sample_us + LATE_US
                tally.samples_mapped_late += late_track.locate(late_us, *_gaze(film, late_us)) is not None
    delay = registrar.delay
    tally.delay_errors_us.append(abs(delay.latency_us - film.delay_us) if delay else math.nan)
    return tally


def _gaze(film: Film, t_us: int) -> tuple[float, float]:
    """Fixations of 300 ms, anywhere on the screen."""
    rng = random.Random(f"gaze {film.seed} {t_us // 300_000}")
    return film.head.project(t_us, *(rng.uniform(0.1, 0.9) * side for side in _SCREEN_PX))
