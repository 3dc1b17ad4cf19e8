"""Samples that come in chunks, and markers that lie far from the gaze."""

import time

import cv2
import numpy as np

from gazed.client.testing import Daemon, wait_until
from gazed.daemon.config.loading import load_config
from gazed.daemon.sources.opening import open_file
from gazed.models.pipeline.inputs import Mark, Sample
from tests.support import first

ASC = "MSG 1000 set-up\nMSG 98000 ready\nSTART 100000 LEFT SAMPLES\n{}END 101000\nMSG 9000000 stray\n"


def asc(folder):
    samples = "".join(f"{100_000 + ms}\t{300 + ms % 3}.0\t200.0\t900.0\t...\n" for ms in range(1000))
    (path := folder / "gaze.asc").write_text(ASC.format(samples))
    return path


def test_markers_far_from_the_gaze_are_moved_near_it_and_keep_their_own_times(tmp_path):
    file = open_file(asc(tmp_path), load_config(None))
    marks = [(it.t_us, it.values) for it in file.steps() if isinstance(it, Mark)]
    assert marks == [(90_000_000, {"dated_us": 1_000_000}), (98_000_000, None), (110_999_000, {"dated_us": 9 * 10**9})]
    assert file.start_us == 90_000_000


def test_a_screen_video_begins_with_the_first_sample_and_not_with_an_earlier_message(tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "screen.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (640, 480))
    video.write(np.zeros((480, 640, 3), np.uint8))
    video.release()
    steps = open_file(asc(tmp_path), load_config(None), screen_video=tmp_path / "screen.avi").steps()
    assert next(it.t_us for it in steps if not isinstance(it, Mark | Sample)) == 100_000_000


def test_a_fixation_that_comes_in_chunks_is_one(isolated):
    from tests.drivers.trackers.lsl.connectors import CONNECTORS, SCREEN_PX, Look

    tobii = CONNECTORS["tobii"]._replace(name="chunks")
    outlet = tobii.outlet()
    settings = {"tracker.driver": "lsl", "tracker.address": "lsl://chunks", "tracker.markers": []}
    with Daemon("run", settings={**settings, "screen.size_px": SCREEN_PX}) as daemon:
        fixations = daemon.client.subscribe("fixation")
        wait_until(outlet.have_consumers)
        start_s = time.monotonic()
        for chunk in range(3):
            time.sleep(max(start_s + 0.4 * (chunk + 1) - time.monotonic(), 0))
            for step in range(40):
                values = tobii.encode(Look(0, (500, 400), (500, 400)))
                outlet.push_sample(values, start_s + 0.4 * chunk + step / 100)
        ended = first(fixations, lambda it: it.phase == "end")
    assert ended.end_us - ended.start_us > 1_100_000
