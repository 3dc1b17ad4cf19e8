"""The camera, registration, saliency and the disk."""

import time
from pathlib import Path

import pytest

from gazed.client.testing import Daemon, wait_until
from gazed.drivers.recording.file import Recording
from tests.service.devices import Camera
from tests.support import first, png, recovers, reports, with_patch

# Each of these does what the file `fault` says, while that names it.
FAULTY = """
    import os, pathlib, time
    from gazed.models.registration.scene import SceneRegistrar
    from gazed.models.saliency import Model

    def spoil(owner, name):
        real, fault = getattr(owner, name), pathlib.Path(__file__).with_name("fault")

        def spoilt(*arguments):
            while fault.read_text() == f"{name} stalls":
                time.sleep(0.01)
            if fault.read_text() == f"{name} raises":
                raise RuntimeError("planted")
            return real(*arguments)

        setattr(owner, name, spoilt)

    spoil(SceneRegistrar, "process"), spoil(Model, "maps"), spoil(os, "fsync")
"""


@pytest.fixture
def camera():
    with Camera() as camera:
        yield camera


@pytest.fixture
def fault(tmp_path):
    (tmp_path / "fault").touch()
    return (tmp_path / "fault").write_text


@pytest.fixture
def daemon(tracker, camera, fault, tmp_path):
    settings = tracker.settings | camera.settings | {"camera.gaze_area_px": camera.size_px}
    with Daemon("run", settings=settings, environment=with_patch(tmp_path, FAULTY)) as daemon:
        wait_until(lambda: count(daemon, "pipeline.frames") > 30)
        yield daemon


def count(daemon, name):
    return daemon.client.status()["counts"].get(name, 0)


def test_a_camera_may_go_freeze_garble_and_change_size(daemon, camera):
    for state in ("repeating", "silent", "unplugged"):
        camera.state = state
        reports(daemon, "camera: http://127.0.0.1")
        assert daemon.client.latest("gaze", 0)
        camera.state = "well"
        recovers(daemon)
    camera.state, camera.size_px, frames = "corrupt", (640, 360), count(daemon, "pipeline.frames")
    wait_until(lambda: count(daemon, "pipeline.frames") > frames + 10, 2)  # Within a stream, FFmpeg scales them back.
    camera.state = "unplugged"
    reports(daemon, "camera")
    camera.state = "well"
    frames = count(daemon, "pipeline.frames")
    wait_until(lambda: count(daemon, "pipeline.frames") > frames + 5, 2)
    assert daemon.client.status()["frame_size_px"] == [320, 240]  # What gaze refers to has not changed.
    assert "s3cret" not in daemon.log


def test_gaze_stays_fresh_while_workers_stall_or_raise(daemon, fault):
    for how, words, counted in (
        ("stalls", "slower than the camera", "skipped"),
        ("raises", "failed on a frame", "failed"),
    ):
        fault(f"process {how}")
        reports(daemon, words)
        assert daemon.client.latest("gaze", 0) and count(daemon, f"registration.{counted}")
        fault("")
        recovers(daemon)
    for how, words, counted in (("stalls", "map is late", "skipped"), ("raises", "no map for", "failed")):
        fault(f"maps {how}")
        daemon.client.show(f"{how} 1", png(len(words)))
        daemon.client.show(f"{how} 2", png(len(words) + 100))
        reports(daemon, words)
        assert daemon.client.latest("gaze", 0) and count(daemon, f"saliency.{counted}")
        fault("")
        recovers(daemon)
        assert daemon.client.latest("map.saliency").stimulus == f"{how} 2"


def test_a_slow_disk_is_announced_and_loses_nothing(daemon, fault):
    path, gaze = daemon.client.record_start()["path"], daemon.client.subscribe("gaze")
    fault("fsync stalls")
    wait_until(lambda: any("disk is slow" in p["message"] for p in daemon.client.status()["problems"]))
    published_us = first(gaze, lambda sample: sample.t_us / 1e6 > time.monotonic() - 0.1).t_us
    fault("")
    recovers(daemon)
    daemon.client.record_stop()
    assert published_us in {getattr(record, "t_us", None) for record in Recording(Path(path)).records()}


@pytest.mark.parametrize("stalled", ["process", "maps", "fsync"])
def test_sigterm_ends_it_within_two_seconds_whatever_is_stalled(daemon, camera, fault, stalled):
    path = daemon.client.record_start()["path"]
    unread = daemon.client.subscribe()
    fault(f"{stalled} stalls")
    camera.state = "silent" if stalled == "maps" else "well"
    daemon.client.show("a", png())
    time.sleep(1)
    daemon.process.terminate()
    assert daemon.process.wait(2) == 0 and unread.receive()
    recording = Recording(Path(path))
    assert list(recording.records()) and (recording.finished or stalled == "fsync")
