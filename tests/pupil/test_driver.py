import math
import shutil
import time
from collections import Counter

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazed.client.testing import Daemon, wait_until
from gazed.drivers.pupil.frames import decode_frame
from gazed.drivers.pupil.shapes import Frame, Gaze
from gazed.drivers.pupil.stream import Merger, PupilClock
from tests.pictures import sift_homography
from tests.pupil.capture import Capture
from tests.support import first, free_port, problems


def test_the_museum_painting_is_registered_live_and_capture_may_restart(data, tmp_path):
    folder = data / "registration/museum_painting"
    shutil.copy(folder / "referenceImage.jpg", tmp_path)
    video, reference = cv2.VideoCapture(str(folder / "worldCamera.mp4")), cv2.imread(tmp_path / "referenceImage.jpg")
    frames = [cv2.resize(video.read()[1], (1280, 720), interpolation=cv2.INTER_AREA) for _ in range(3)]
    # Where SIFT, independently, finds a target in the painting's upper left.
    target = reference.shape[1] * 0.3, reference.shape[0] * 0.2
    x, y = cv2.perspectiveTransform(np.array([[target]]), sift_homography(reference, frames[1]))[0, 0]

    port, jpegs = free_port(), [cv2.imencode(".jpg", frame)[1].tobytes() for frame in frames]
    settings = {"tracker.driver": "pupil", "tracker.address": f"tcp://127.0.0.1:{port}", "stimuli.folder": tmp_path}
    with Daemon("run", settings=settings) as daemon:
        for clock_s in (5000.0, -3.0):
            wait_until(lambda: "no answer" in problems(daemon))
            gaze = daemon.client.subscribe("gaze")
            with Capture(port, jpegs, (1280, 720), [(x + 0.5) / 1280, 1 - (y + 0.5) / 720], clock_s):
                placed = first(gaze, lambda sample: sample.stimulus)
                assert (placed.x, placed.y) == pytest.approx((x, y))
                assert math.dist((placed.image_x, placed.image_y), target) < 0.01 * max(reference.shape)
                assert 0 < time.monotonic() - daemon.client.latest("gaze").t_us / 1e6 < 0.3


def merged(samples):
    merger, out = Merger(counts := Counter()), []
    for t_us, eyes, x, confidence in samples:
        merger.add(t_us, Gaze(topic=f"gaze.2d.{eyes}.", norm_pos=(x, 0.5), confidence=confidence, timestamp=0))
        out += merger.release()
    return [(t_us, point and point[0]) for t_us, point in (*out, *merger.release(everything=True))], counts


def test_confidence_under_pupils_threshold_is_a_lost_eye():
    assert merged([(0, "01", 0.5, 0.6), (5000, "01", 0.5, 0.59)])[0] == [(0, 0.5), (5000, None)]


def test_one_good_eye_is_not_interrupted_by_the_other():
    samples = [(t_us, "01"[t_us // 5000 % 2], 0.5, 1 - t_us // 5000 % 2) for t_us in range(0, 100_000, 5000)]
    assert merged(samples)[0] == [(t_us, 0.5) for t_us in range(0, 100_000, 10_000)]


def test_two_eyes_in_turn_are_averaged():
    samples = [(index * 5000, "01"[index % 2], (0.25, 0.75)[index % 2], 1) for index in range(10)]
    assert {x for _, x in merged(samples)[0][1:]} == {0.5}


def test_once_disorder_has_been_seen_samples_are_put_in_order():
    out, counts = merged([((index ^ 1) * 5000, "01", 0.5, 1) for index in range(200)])
    assert [t_us for t_us, _ in out] == list(range(5000, 1_000_000, 5000)) and counts["out_of_order"] == 1


@given(st.lists(st.tuples(st.integers(0, 200_000), st.sampled_from(["0", "1", "01"]), st.floats(), st.floats())))
def test_times_rise_and_positions_are_finite_whatever_arrives(samples):
    out, _ = merged(samples)
    assert [t_us for t_us, _ in out] == sorted({t_us for t_us, _ in out})
    assert all(x is None or math.isfinite(x) for _, x in out)


def test_the_clock_keeps_captures_own_times_and_follows_when_it_is_set():
    clock = PupilClock(Counter())
    clock.synchronise(50_000_000, asked_us=1000, answered_us=1200)
    assert clock.map(50_020_000, arrival_us=40_000) == 21_100
    assert clock.map(0, arrival_us=50_000) == 50_000
    clock.synchronise(70_000, asked_us=100_000, answered_us=100_100)
    assert clock.map(80_000, arrival_us=130_000) == 110_100
    clock.synchronise(0, asked_us=9_000_000, answered_us=9_000_000)  # Restarted, and no gaze yet.
    assert clock.offset_us == 9_000_000


@pytest.mark.parametrize(("format", "planes"), [("gray", 1), ("yuv", 2), ("bgr", 3)])
def test_raw_frames_are_read(format, planes):
    assert decode_frame(Frame(32, 16, 0, format), bytes(32 * 16 * planes)).shape[:2] == (16, 32)
