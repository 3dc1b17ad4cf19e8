from dataclasses import replace

import cv2
import numpy as np

from gazed.drivers.simulation.lectures import lecture, partly_revealed, written_on
from gazed.drivers.simulation.scenes import SCENES
from gazed.drivers.simulation.world import World

WHITE = np.full((1024, 1280, 3), 255, np.uint8)


def film(rgb, scene, **changes):
    return World({"it": rgb}, seed=1, scene=replace(SCENES[scene], gain_swing=0, **changes)).frame(0)


def test_a_projector_shows_black_as_light_and_loses_faint_tints():
    black, tint, white = (film(WHITE // 255 * level, "projector")[200:240, 400:440].mean() for level in (0, 235, 255))
    assert 120 < black < 140
    assert 205 < white < 225
    assert tint == white


def test_moire_colours_a_white_screen_from_close_by_and_not_from_afar():
    def colour(**changes):
        middle = film(WHITE, "close_monitor", aim_share=0, **changes)[190:290, 300:450].astype(float)
        return (middle[..., 0] - middle[..., 2]).std()

    assert colour(distance_mm=90) > 15
    assert colour(distance_mm=90, moire=False) < 1
    assert colour(distance_mm=600) < 1


def test_banding_darkens_whole_rows():
    frame = film(WHITE, "close_monitor", aim_share=0, moire=False, glare_levels=0)
    rows = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY).mean(axis=1)
    assert round(rows.min() / rows.max(), 1) == 0.8


def test_a_lecture_has_near_twins():
    slides = lecture(1)
    assert np.array_equal(slides["high"][200:460], slides["low"][520:780])
    assert np.array_equal(partly_revealed(slides["build 3"], 0.48), slides["build 2"])
    assert 0.002 < (written_on(slides["high"], 1) != slides["high"]).any(axis=2).mean() < 0.02
