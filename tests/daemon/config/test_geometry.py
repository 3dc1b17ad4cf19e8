"""No geometry is guessed, and what the user says always wins."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from gazed.analysis.playback import Job
from gazed.analysis.session import read_session
from gazed.client import Gaze, GazedError, RequestError
from gazed.client.testing import Daemon, private_daemon, wait_until
from gazed.daemon.config.loading import load_config
from gazed.daemon.sources.opening import open_file
from gazed.daemon.sources.screen_check import ScreenCheck
from gazed.drivers.simulation.world import World
from gazed.models.geometry.screen import Screen
from gazed.models.images import decode_image
from gazed.models.pipeline.inputs import Registered, Sample
from tests.service.devices import Camera, Tracker, sample_line
from tests.support import HEAD_MOUNTED, first, gazed, png, problems, write_gaze

IN_DEGREES = "scanpath_deg", "saccade_mean_deg", "precision_rms_deg", "coverage", "saliency_seen"


def read(path, *settings, video=None):
    """Return a source's session and its gaze."""
    messages = []
    session = read_session(Job(path, load_config(None, settings), video), tap=lambda m, *_: messages.append(m))
    return session, [message for message in messages if isinstance(message, Gaze)]


def on_picture(gaze):
    return np.array([(sample.image_x, sample.image_y) for sample in gaze], float)


@pytest.fixture
def remote():
    """Starts a daemon whose remote tracker looks at (960, 540)."""
    with Tracker() as tracker:
        tracker.lines = lambda _, device_us: [sample_line(device_us, 960, 540)]
        yield lambda **screen: Daemon(
            "run",
            settings={**tracker.settings, "tracker.space": "screen"} | {f"screen.{k}": v for k, v in screen.items()},
        )


def test_without_the_screen_a_picture_needs_its_rect_and_degrees_are_null(remote):
    with remote() as daemon:
        gaze, stats = daemon.client.subscribe("gaze"), daemon.client.subscribe("stats")
        with pytest.raises(RequestError, match=r"screen\.size_px"):
            daemon.client.show("a", png(size_px=(1920, 1080)))
        daemon.client.show("a", png(size_px=(1920, 1080)), rect=(0, 0, 1920, 1080))
        sample = first(gaze, lambda sample: sample.stimulus)
        daemon.client.hide()
        final, status = first(stats, lambda stats: stats.final), daemon.client.status()
    assert (sample.image_x, sample.image_y) == (960, 540)
    assert {getattr(final, name) for name in IN_DEGREES} == {None} and final.samples > 0
    assert (status["screen_size_px"], status["px_per_degree"], status["problems"]) == (None, None, [])


def test_a_page_can_tell_the_screens_size(remote):
    with remote(size_mm=[531, 299], distance_mm=650) as daemon:
        assert daemon.client.request("screen", size_px=(1920, 1080))["applied"]
        daemon.client.show("a", png(size_px=(1920, 1080)))
        sample = first(daemon.client.subscribe("gaze"), lambda sample: sample.stimulus)
        assert (sample.image_x, sample.image_y) == (960, 540)
        assert daemon.client.status()["px_per_degree"] == pytest.approx(41.0, abs=0.05)
        assert not daemon.client.request("screen", size_px=(1366, 768))["applied"]
        assert daemon.client.latest("stimulus").rect == (0, 0, 1920, 1080) and "1366 x 768" in problems(daemon)


def test_a_tracker_of_unknown_kind_is_not_given_a_heds_scale():
    with Tracker() as tracker, Daemon("run", settings=tracker.settings) as daemon:
        assert daemon.client.status()["px_per_degree"] is None


def test_the_tracker_can_tell_the_screens_size():
    with Tracker() as tracker, Daemon("run", settings={**tracker.settings, "tracker.space": "screen"}) as daemon:
        tracker.lines = lambda _, device_us: [sample_line(device_us), b"ET_CSZ 1680\t1050\n"]
        assert wait_until(lambda: daemon.client.status()["screen_size_px"]) == [1680, 1050]


def test_gaze_or_a_page_that_contradicts_the_given_screen_is_a_problem(remote):
    with remote(size_px=[800, 600]) as daemon:
        wait_until(lambda: "gaze lies beyond screen.size_px" in problems(daemon))
        assert not daemon.client.request("screen", size_px=(1920, 1080))["applied"]
        assert "1920 x 1080, but screen.size_px is 800 x 600" in problems(daemon)
        daemon.client.request("screen", size_px=(801, 600))
        assert "1920" not in problems(daemon) and daemon.client.status()["screen_size_px"] == [800, 600]


def test_glances_past_the_screens_edges_contradict_nothing():
    check, rng = ScreenCheck(), np.random.default_rng(0)
    for x, y in rng.normal((960, 540), (600, 350), (500, 2)):
        check.glimpse(Gaze(t_us=0, valid=True, x=x, y=y))
        assert not list(check.problems((1920, 1080)))


def test_a_report_on_files_that_do_not_know_their_screen_is_refused(data, tmp_path):
    lund = data / "events/lund2013"
    result = gazed(
        "report", *lund.glob("img/*.gz"), "--stimuli", lund / "stimuli", "--named", "-o", tmp_path / "r.html"
    )
    assert result.returncode == 1 and "screen.size_px" in result.stderr and not (tmp_path / "r.html").exists()


def test_a_report_without_the_scale_gives_no_degrees(tmp_path):
    (tmp_path / "a.png").write_bytes(png())
    np.save(tmp_path / "a.depth.npy", np.tile(np.repeat([2.0, 60.0], 50), (80, 1)))
    sources = write_gaze(tmp_path / "p1.csv", 100, "a"), write_gaze(tmp_path / "p2.csv", 100)
    options = "--stimuli", tmp_path, "--set=screen.size_px=[1280,1024]", "-o", tmp_path / "report.html"
    assert gazed("report", *sources, *options).stderr == ""
    page = (tmp_path / "report.html").read_text()
    assert "Figures in degrees are left out for 2 sources" in page
    assert not any(words in page for words in ("° wide", "°</td>", "pixels per degree", "Depth features around"))


def test_a_setting_wins_over_a_files_header_whatever_its_value(data, tmp_path):
    text = (data / "trackers/smi_red/redn60_Samples.txt").read_bytes()
    (path := tmp_path / "Samples.txt").write_bytes(text.replace(b"Distance [mm]:\t700", b"Distance [mm]:\t600"))
    own, given = (read(path, *settings)[0].setup for settings in ((), ["screen.distance_mm=700"]))
    assert own.screen.distance_mm != 700 == given.screen.distance_mm
    assert given.px_per_degree == pytest.approx(own.px_per_degree * 700 / own.screen.distance_mm)


def test_a_recordings_screen_can_be_mended_afterwards(tmp_path):
    with private_daemon() as daemon:
        daemon.client.record_start()
        daemon.client.show("a", png(size_px=(1920, 1080)))
        daemon.look_at((960, 540), 200)
        path = Path(shutil.move(daemon.client.record_stop()["path"], tmp_path))
    assert np.nanmean(on_picture(read(path)[1]), axis=0) == pytest.approx((1440, 582), abs=0.5)
    session, gaze = read(path, "screen.size_px=[1920,1080]", "screen.size_mm=[531,299]", "regions.dwell_ms=100")
    assert np.nanmean(on_picture(gaze), axis=0) == pytest.approx((960, 540))
    assert session.viewings[0].px_per_degree == pytest.approx(Screen((1920, 1080), (531, 299), 700).px_per_degree)
    assert session.setup.dwell_us == 100_000
    session, _ = read(path, "screen.size_px=[1920,1080]")  # The recorded millimetres are those of a 5:4 screen.
    assert session.viewings[0].stats.scanpath_deg is None and "screen is 1280 x 1024" in session.warnings[0]


def test_a_recordings_lens_can_be_mended_without_moving_its_gaze():
    wider = "camera.fov_deg=[90,68]", "camera.distortion=[-0.09,0,0,0]"  # It bends the frame as the recorded one does.
    (before, recorded), (after, mended) = read(HEAD_MOUNTED), read(HEAD_MOUNTED, *wider)
    assert np.nanmedian(abs(on_picture(mended) - on_picture(recorded))) < 0.5  # Of 320 pixels.
    assert after.viewings[0].px_per_degree / before.viewings[0].px_per_degree == pytest.approx(0.6, abs=0.03)


def test_a_recordings_gaze_area_can_be_mended():
    session, gaze = read(HEAD_MOUNTED, "camera.gaze_area_px=[760,480]")
    moved_px = np.nanmedian(on_picture(gaze) - on_picture(read(HEAD_MOUNTED)[1]), axis=0)
    # Gaze near the centre is 4 scene pixels further left in the picture, of which each is about one of the picture's.
    assert session.setup.lens.size_px == (760, 480) and moved_px == pytest.approx((-4, 0), abs=1)


def test_a_recordings_latency_can_be_mended():
    def pose_times_us(*settings):
        steps = open_file(HEAD_MOUNTED, load_config(None, settings)).steps()
        return np.array([step.pose.t_us for step in steps if isinstance(step, Registered)])

    assert set(pose_times_us() - pose_times_us("camera.latency_ms=80")) == {50_000}  # It was recorded with 30.
    assert set(pose_times_us() - pose_times_us("camera.latency_ms=30")) == {0}


def test_with_a_video_the_gaze_area_is_used_and_an_unknown_lens_gives_no_degrees(tmp_path):
    (tmp_path / "a.png").write_bytes(png())
    world, times_us = World({"a": decode_image(png())}, seed=1), range(0, 1_000_000, 40_000)
    video = cv2.VideoWriter(str(tmp_path / "scene.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 25, (1128, 720))
    for t_us in times_us:
        video.write(cv2.resize(world.frame(t_us), (1128, 720)))
    video.release()
    lines = ("{},{},{}\n".format(t_us, *(world.gaze(t_us) or ("", ""))) for t_us in times_us)
    (tmp_path / "gaze.csv").write_text("t_us,x,y\n" + "".join(lines))
    source = tmp_path / "gaze.csv", f"stimuli.folder={tmp_path}"
    session, gaze = read(*source, "camera.gaze_area_px=[752,480]", video=tmp_path / "scene.avi")
    truth = [world.image_gaze(t_us) or (np.nan, np.nan) for t_us in times_us]
    assert np.nanmedian(abs(on_picture(gaze) - truth)) < 2 and session.viewings[0].stats.scanpath_deg is not None
    (viewing,) = read(*source, video=tmp_path / "scene.avi")[0].viewings
    assert {getattr(viewing.stats, name) for name in IN_DEGREES} == {None}


def test_live_frames_that_are_not_a_heds_are_not_used_until_the_gaze_area_is_given():
    with Tracker() as tracker, Camera() as camera:
        with Daemon("run", settings={**tracker.settings, **camera.settings}) as daemon:
            wait_until(lambda: "frames are 320 x 240" in problems(daemon))
            assert "pipeline.frames" not in daemon.client.status()["counts"]
        with Daemon(
            "run", settings={**tracker.settings, **camera.settings, "camera.gaze_area_px": [752, 480]}
        ) as daemon:
            wait_until(lambda: daemon.client.status()["counts"].get("pipeline.frames"))
            assert daemon.client.status()["frame_size_px"] == [752, 480]


def test_a_bad_calibration_file_stops_the_start(tmp_path):
    with pytest.raises(GazedError, match=r"camera\.calibration"):
        read(write_gaze(tmp_path / "gaze.csv", 5), f"camera.calibration={tmp_path / 'gaze.csv'}")


def test_gaze_in_fractions_of_the_screen_is_noticed():
    check = ScreenCheck()
    for step in range(10):
        check.glimpse(Sample(0, 0, 0.5, step / 10))
    assert ["fractions" in problem.advice for problem in check.problems(None)] == [True]
    check.glimpse(Sample(0, 0, 500, 400))
    assert not list(check.problems(None))
