"""The live camera, on real streams whose frames show their own number."""

import asyncio
import socket
import threading
from contextlib import suppress

import cv2
import numpy as np
import pytest

from gazed.drivers.clock import now_us
from gazed.drivers.video.backlog import Backlog
from gazed.drivers.video.camera import Camera
from gazed.drivers.video.capture import open_capture

FRAME_US = 40_000


def numbered(number):
    bits = (number >> np.arange(10) & 1).astype(np.uint8) * 255
    return np.ascontiguousarray(np.broadcast_to(np.repeat(bits, 32)[None, :, None], (96, 320, 3)))


def number_of(frame):
    return int((frame[48, 16::32, 1] > 127) @ 2 ** np.arange(10))


def encoded(kind, count, folder):
    """Return the HTTP content type, and the stream's bytes frame by frame."""
    if kind == "mjpeg":
        jpegs = [cv2.imencode(".jpg", numbered(number))[1].tobytes() for number in range(count)]
        return b"multipart/x-mixed-replace; boundary=f", [part(jpeg) for jpeg in jpegs]
    path = folder / f"scene.{kind}"
    fourcc = cv2.VideoWriter.fourcc(*{"flv": "FLV1", "ts": "mp4v"}[kind])
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, fourcc, 1e6 / FRAME_US, (320, 96))
    for number in range(count):
        writer.write(numbered(number))
    writer.release()
    data, starts = path.read_bytes(), []
    if kind == "ts":  # A frame starts in a packet of the video's PID, 0x100, that has the payload start flag.
        starts = [at for at in range(0, len(data), 188) if data[at + 1 : at + 3] == b"\x41\x00"]
    else:  # After the header come tags: a type, which is 9 for video, a size, 7 more bytes, the data and 4 more.
        at = 13
        while at < len(data):
            starts += [at] * (data[at] == 9)
            at += 15 + int.from_bytes(data[at + 1 : at + 4], "big")
    return b"video/" + kind.encode(), [data[a:b] for a, b in zip([0, *starts[1:]], [*starts[1:], None], strict=True)]


def part(jpeg):
    return b"--f\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)


def watch(content_type, chunks, *, backlog=0, stall=range(0)):
    """Serve a frame every 40 ms to a Camera. Return how late it dates each frame that it gives, and its counts.

    The first `backlog` frames are from before the connection. Those in `stall` are held up until it ends.
    """
    dated_us, done = {}, threading.Event()

    def on_frame(frame, t_us):
        dated_us[number_of(frame)] = t_us

    with socket.create_server(("127.0.0.1", 0)) as server:
        camera = Camera(f"http://127.0.0.1:{server.getsockname()[1]}/scene", on_frame, size_px=None)
        asyncio.run(camera.start())
        with server.accept()[0] as viewer, suppress(OSError):
            viewer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            viewer.recv(4096)
            viewer.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: %b\r\n\r\n" % content_type)
            zero_us = now_us() - backlog * FRAME_US
            for number, chunk in enumerate(chunks):
                done.wait((zero_us + (stall.stop if number in stall else number) * FRAME_US - now_us()) / 1e6)
                viewer.sendall(chunk)
            counts = camera.counts.copy()
            asyncio.run(camera.stop())
    return {number: t_us - zero_us - number * FRAME_US for number, t_us in dict(dated_us).items()}, counts


@pytest.mark.parametrize("kind", ["flv", "ts", "mjpeg"])
def test_neither_an_opening_backlog_nor_the_rush_after_a_stall_is_dated_as_new(kind, tmp_path):
    late_us, counts = watch(*encoded(kind, 200, tmp_path), backlog=115, stall=range(165, 180))
    usual_us = np.median(list(late_us.values()))
    assert 0 <= usual_us < 3 * FRAME_US  # MPEG-TS ends a frame only when the next begins.
    assert max(abs(each - usual_us) for each in late_us.values()) < 2 * FRAME_US
    assert min(late_us) >= 115 and min(late_us) < 165 and max(late_us) > 190
    assert counts["stale"] >= 115 and not counts["reconnections"]


def test_corrupt_mjpeg_frames_are_counted_as_such_and_the_stream_goes_on(tmp_path):
    content_type, chunks = encoded("mjpeg", 40, tmp_path)
    for number in (15, 25, 26):
        chunks[number] = part(np.random.default_rng(number).bytes(3000))
    late_us, counts = watch(content_type, chunks)
    assert (counts["corrupt"], counts["reconnections"]) == (3, 0)
    assert max(late_us) > 30 and not {15, 25, 26} & set(late_us)


def dates(arrivals_us, stamps_us):
    backlog = Backlog()
    return [backlog.date(10**9 + int(t_us), stamp_us) for t_us, stamp_us in zip(arrivals_us, stamps_us, strict=True)]


def test_a_backlog_that_is_read_slowly_is_dropped_and_jitter_is_taken_out():
    captured_us = np.arange(400) * FRAME_US
    jitter_us = np.random.default_rng(0).exponential(8_000, 400)
    arrivals_us = np.maximum.accumulate(np.maximum(captured_us + jitter_us, 5_000_000 + captured_us / 2))
    dated_us = dates(arrivals_us, captured_us.tolist())
    assert not any(dated_us[:250]) and all(dated_us[280:])
    assert np.abs(np.array(dated_us[280:]) - 10**9 - captured_us[280:]).max() < 3_000


@pytest.mark.parametrize("stamp_step_us", [None, 0, 20_000, 66_000])
def test_frames_with_no_or_false_timestamps_are_dated_by_their_arrival(stamp_step_us):
    arrivals_us = np.arange(250) * FRAME_US
    dated_us = dates(arrivals_us, [stamp_step_us and number * stamp_step_us for number in range(250)])
    first = 210 if stamp_step_us else 10
    assert dated_us[first:] == (10**9 + arrivals_us[first:]).tolist()


@pytest.mark.parametrize("leap_us", [-60_000_000, -200_000, 200_000, 60_000_000])
def test_timestamps_may_leap(leap_us):
    arrivals_us = np.arange(100) * FRAME_US
    dated_us = dates(arrivals_us, (arrivals_us + leap_us * (arrivals_us > 2_000_000)).tolist())
    assert dated_us[75:] == (10**9 + arrivals_us[75:]).tolist()


def test_a_stream_without_timestamps_may_change_its_rate():
    arrivals_us = np.cumsum([200_000] * 100 + [33_000] * 100 + [200_000] * 100)
    dated_us = dates(arrivals_us, [None] * 300)
    assert all(dated_us[10:200]) and all(dated_us[205:])


class Device:
    """What OpenCV's cap_v4l.cpp does with these properties."""

    def __init__(self, _source):
        self.size_px, self.buffers, self._asked = (640, 480), 4, {}

    def isOpened(self):
        return True

    def getBackendName(self):
        return "V4L2"

    def set(self, property, value):
        if property == cv2.CAP_PROP_BUFFERSIZE:
            self.buffers = value
            return
        self._asked[property] = value
        if len(self._asked) == 2:
            self.size_px = self._asked.pop(cv2.CAP_PROP_FRAME_WIDTH), self._asked.pop(cv2.CAP_PROP_FRAME_HEIGHT)


def test_a_device_is_asked_for_the_size_and_a_short_queue(monkeypatch):
    assert cv2.videoio_registry.getBackendName(cv2.CAP_V4L2) == "V4L2"
    monkeypatch.setattr(cv2, "VideoCapture", Device)
    device = open_capture("/dev/video0", (752, 480))
    assert (device.size_px, device.buffers) == ((752, 480), 2)
    assert open_capture(0).size_px == (640, 480)
