"""The screen from real video files and streams, whose frames show their own number."""

import socket
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

from gazed.client.protocol.errors import GazedError
from gazed.client.testing import wait_until
from gazed.drivers.clock import now_us
from gazed.drivers.video import screen_capture
from gazed.drivers.video.screen_names import is_wayland, x_display
from gazed.drivers.video.screen_video import read_snapshots
from tests.drivers.video.test_camera import Device, number_of, numbered, part
from tests.drivers.video.watching import watching


def write_video(path, frames):
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"FFV1"), 25, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(frame)
    writer.release()
    return path


def test_a_screen_video_gives_every_frame_as_rgb(tmp_path):
    blue = np.full((1080, 1920, 3), (200, 0, 0), np.uint8)
    snapshots = list(read_snapshots(write_video(tmp_path / "screen.mkv", [blue] * 3)))
    assert [snapshot.t_us for snapshot in snapshots] == [0, 40_000, 80_000]
    assert snapshots[2].size_px == (1920, 1080) and snapshots[2].rgb[539, 959].tolist() == [0, 0, 200]


def test_a_screen_video_keeps_its_own_uneven_times():
    steps_us = np.diff([each.t_us for each in read_snapshots(Path(__file__).with_name("dropped_frames.mp4"))])
    assert steps_us.min() > 0 and steps_us.max() > 1.9 * np.median(steps_us)


def test_what_is_no_video_is_refused_in_the_right_name(tmp_path):
    (path := tmp_path / "screen.mp4").write_text("no video")
    with pytest.raises(GazedError, match="--screen-video"):
        read_snapshots(path)
    with watching(str(path)) as screen:
        screen.reports("cannot be read as a video")


def test_a_file_plays_once_at_its_own_pace_without_its_repeats(tmp_path):
    path = write_video(tmp_path / "screen.mkv", [numbered(number) for number in (1, 2, 2, 2, 3, 3)])
    before_us = now_us()
    with watching(str(path)) as screen:
        screen.reports("has ended")
        first_us = screen.snapshots[0].t_us
        shown = [(number_of(each.rgb), each.t_us - first_us) for each in screen.snapshots]
        assert shown == [(1, 0), (2, 40_000), (3, 160_000)] and before_us < first_us < now_us() - 200_000
        wait_until(lambda: screen.losses == [3])
        assert screen.part.is_file


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(screen_capture, "_SILENCE_S", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(20)
        yield server


def url(server):
    return f"http://user:s3cret@127.0.0.1:{server.getsockname()[1]}/screen?key=s3cret"


def accept(server):
    viewer = server.accept()[0]
    viewer.recv(4096)
    viewer.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=f\r\n\r\n")
    return viewer


def send(viewer, number):
    viewer.sendall(part(cv2.imencode(".jpg", numbered(number))[1].tobytes()))


def test_a_stream_may_send_nothing_while_the_screen_is_still(server):
    with watching(url(server)) as screen:
        with accept(server) as viewer:
            for number in range(60):
                send(viewer, number)
            screen.shows(numbered(59), tolerance=20)
            server.settimeout(1.3)  # Longer than a camera is given.
            with pytest.raises(TimeoutError):
                server.accept()
            sent_us = now_us()
            send(viewer, 100)
            screen.shows(numbered(100), tolerance=20)
            assert screen.snapshots[-1].t_us > sent_us and not screen.losses and not list(screen.part.problems())
        assert "s3cret" not in screen.reports("has stopped sending")
        server.settimeout(20)
        count = len(screen.snapshots)
        with accept(server) as viewer:
            for _ in range(60):
                send(viewer, 100)
            wait_until(lambda: len(screen.snapshots) == count + 1)
        assert screen.losses[0] == count


def test_a_stream_that_repeats_a_still_screen_is_lost_when_it_falls_silent(server):
    with watching(url(server)) as screen, accept(server) as viewer:
        for number in range(60):
            send(viewer, number)
        screen.shows(numbered(59), tolerance=20)
        count = len(screen.snapshots)
        for _ in range(30):
            send(viewer, 59)
            time.sleep(0.02)
        screen.reports("sends no frames")
        accept(server).close()
        assert screen.losses == [count] == [len(screen.snapshots)]


def test_a_missing_device_is_a_problem(tmp_path):
    with watching(str(tmp_path / "video9")) as screen:
        screen.reports("video9 cannot be opened")
        assert not screen.losses and not screen.part.is_file


class Grabber(Device):
    """Takes the nearest mode, as V4L2 does."""

    def grab(self):
        return True

    def retrieve(self):
        width, height = min([(640, 480), (1280, 720), (1920, 1080)], key=lambda mode: abs(mode[0] - self.size_px[0]))
        return True, np.zeros((height, width, 3), np.uint8)

    def release(self):
        pass


@pytest.mark.parametrize(("size_px", "given_px"), [(None, (1920, 1080)), ((1280, 720), (1280, 720))])
def test_a_device_gives_the_size_asked_for_or_its_largest(monkeypatch, size_px, given_px):
    monkeypatch.setattr(cv2, "VideoCapture", Grabber)
    with watching(0, size_px) as screen:
        wait_until(lambda: screen.snapshots)
        assert screen.snapshots[0].size_px == given_px


def test_a_display_is_told_from_other_sources_by_its_name():
    assert x_display(":0") == (":0", "", 0, None) and x_display("unix:10.1/DP-1.2") == ("unix:10.1", "", 10, "DP-1.2")
    assert x_display("[::1]:2") == ("[::1]:2", "::1", 2, None)
    for source in (0, "/dev/video0", "udp://lab:1", "rtsp://lab:554/wayland-0", "at 10:30.mp4", "wayland-0.mp4"):
        assert not x_display(source) and not is_wayland(source)
