"""Close, hand-held views of a part of a monitor, each from another place, and whether they are placed after `show`."""

import random
from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np

from gazed.drivers.simulation.scenes import SCENES
from gazed.drivers.simulation.world import World
from gazed.models.images import Image
from gazed.models.registration import Reference
from gazed.models.registration.optics import Optics
from gazed.models.registration.pose import Pose

from .filming import Tally, registrar_for

_WHOLE_WIDTH_MM = 313  # From this distance the screen's width just fills the frame.
_FALSE_SHARE = 0.015  # Of the frame's width: about a degree.
_TIMES_US = range(0, 240_000, 40_000)


def close_view(rgb: Image, seed: int, shares: tuple[float, float]) -> World:
    """Return a world in which the picture fills a monitor, and between `shares` of its width are in view.

    Half of the views are roughly upright, and the others have any roll. A third are from a camera with more pixels.
    """
    rng = random.Random(f"close view {seed}")
    share = rng.uniform(*shares)
    scene = replace(
        SCENES["close_monitor"],
        distance_mm=_WHOLE_WIDTH_MM * share,
        roll_deg=rng.uniform(-1, 1) * rng.choice((10, 180)),
        aim_share=max(0.55 - share / 2, 0.1),
        camera_px=rng.choice(((752, 480), (752, 480), (1280, 816))),
        defocus_px=rng.uniform(0.3, 1.5),
        banding=rng.uniform(0, 0.3),
        glare_levels=rng.uniform(0, 60),
    )
    screen_px = 1280, round(1280 * rgb.shape[0] / rgb.shape[1])
    return World({"picture": rgb}, seed=seed, scene=scene, screen_px=screen_px)


def errors_px(world: World, pose: Pose) -> np.ndarray:
    """Return how far from the truth a pose puts the picture, at points all over the part of the frame that shows it."""
    in_frame = np.dstack(np.meshgrid(*(np.linspace(0.02, 0.98, 16) * side for side in world.lens.size_px)))
    in_picture = cv2.perspectiveTransform(in_frame, np.linalg.inv(world.homography(pose.t_us)))
    found = Optics.of(pose, world.lens).distort(
        *cv2.perspectiveTransform(in_picture, np.reshape(pose.homography, (3, 3))).T
    )
    shown = ((in_picture >= 0) & (in_picture < pose.image_size_px)).all(axis=-1)
    return np.hypot(*(found - in_frame.T)).T[shown]


def judge_views(pictures: Iterable[Image], first_seed: int, shares: tuple[float, float]) -> Tally:
    """Announce each picture, film a quarter of a second of one close view of it, and judge the last frame.

    A view is false if any point of it is about a degree off.
    """
    tally = Tally()
    for seed, rgb in enumerate(pictures, first_seed):
        world = close_view(rgb, seed, shares)
        registrar = registrar_for(world.lens, [Reference.build("picture", rgb)])
        registrar.expect("picture")
        pose = [registrar.process(world.frame(t_us), t_us) for t_us in _TIMES_US][-1]
        tally.frames = tally.showing = tally.frames + 1
        if pose.stimulus is None:
            continue
        if (errors := errors_px(world, pose)).max() <= _FALSE_SHARE * world.lens.size_px[0]:
            tally.errors_px.append(float(errors.mean()))
        else:
            tally.false += 1
    return tally
