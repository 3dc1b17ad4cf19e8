import asyncio
import math
import socket
import struct
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import pyxdf
from hypothesis import given
from hypothesis import strategies as st

from gazed.client import GazedError
from gazed.client.testing import Daemon, wait_until
from gazed.drivers.recording.file import Recording
from gazed.drivers.tracker_sink import TrackerSink
from gazed.drivers.trackers.neon.tracker import NeonSettings, NeonTracker
from gazed.models.pipeline.inputs import Eye, Setup
from tests.drivers.trackers.neon.companion import Companion, calibration, encode, film, gaze_payload
from tests.support import first, free_port, problems


@pytest.fixture(scope="module")
def payloads(isolated):
    from gazed.drivers.trackers.neon import payloads

    return payloads


@pytest.fixture(scope="module")
def video():
    """Four frames that grow brighter, of which the first is a key frame of many packets."""
    blocks = np.random.default_rng(0).integers(0, 40, (30, 40, 3), np.uint8)
    return encode(cv2.resize(blocks + 50 * number, (1600, 1200)) for number in range(4))


@contextmanager
def following(address, transport="udp", on_frame=lambda: None):
    """The driver on a thread of its own, and what it has given."""
    got = SimpleNamespace(samples=[], frames=[], lenses=[], tracker=None)

    def take_frame(pixels, t_us):
        got.frames.append((pixels, t_us, threading.current_thread()))
        on_frame()

    def take_facts(facts):
        got.lenses.append(facts.lens(facts.gaze_area_px))

    async def follow():
        sink = TrackerSink(got.samples.append, take_frame, print, print, on_facts=take_facts, wants_colour=False)
        tracker = NeonTracker(NeonSettings(address, transport), sink)
        await tracker.start()
        got.loop, got.task, got.counts = asyncio.get_running_loop(), asyncio.create_task(tracker.run()), sink.counts
        got.tracker = tracker
        await asyncio.wait([got.task])
        await tracker.stop()

    got.thread = threading.Thread(target=lambda: asyncio.run(follow()))
    got.thread.start()
    got.problems = lambda: "; ".join(map(str, got.tracker.problems()))
    wait_until(lambda: got.tracker, 60)
    try:
        yield got
    finally:
        got.loop.call_soon_threadsafe(got.task.cancel)
        got.thread.join()
    assert got.task.cancelled()


def test_gaze_lands_on_a_picture_filmed_through_a_real_lens(isolated, data, tmp_path):
    lens_file = (data / "trackers/today/neon_calibration.bin").read_bytes()
    picture = cv2.imread(data / "registration/museum_painting/referenceImage.jpg")
    picture = cv2.resize(picture, (1200, 900), interpolation=cv2.INTER_AREA)
    [(frame, project)] = film(picture, lens_file, [0.15])
    sets, coded = encode([frame] * 3)
    with Companion(lens_file, sets) as phone, phone.streaming("world", coded, 15):
        settings = {"tracker.driver": "neon", "tracker.address": phone.address, "tracker.forward_markers": True}
        with Daemon("run", settings=settings | {"recording.autostart": True}) as daemon:
            daemon.client.show("painting", picture[..., ::-1].copy())
            with daemon.client.subscribe("pose") as poses:  # The first is the search's, which tracking then refines.
                for _ in range(3):
                    first(poses, lambda pose: pose.state == "locked")
            for target in ((600, 450), (30, 30), (1170, 40), (1160, 870)):
                payload = gaze_payload(*project(*target), pupils_mm=(3, 4))
                with daemon.client.subscribe("gaze") as gaze, phone.streaming("gaze", [[payload]], 200):
                    x = struct.unpack_from("!f", payload)[0]
                    placed = first(gaze, lambda sample, x=x: sample.x == x and sample.stimulus)
                error_px = math.dist(project(placed.image_x, placed.image_y), project(*target))  # The camera's pixels.
                assert error_px < 1 and placed.pupil == 3.5
            status = daemon.client.status()
            assert status["px_per_degree"] == pytest.approx(15.49, abs=0.01) and status["pupil_unit"] == "mm"

            flip_us = time.monotonic_ns() // 1000 - 500_000
            daemon.client.mark("flip é", t_us=flip_us)
            [event] = wait_until(lambda: phone.events)
            assert event["name"] == "flip é"
            assert event["timestamp"] / 1e9 - phone.ahead_s == pytest.approx(flip_us / 1e6, abs=0.02)
            path = Path(daemon.client.record_stop()["path"])

            phone.is_plugged, phone.lens_file = False, bytes(803)
            wait_until(lambda: "offers no gaze" in problems(daemon))
            phone.is_plugged = True
            wait_until(lambda: "no calibration of its lens" in problems(daemon))
            assert daemon.client.status()["px_per_degree"] is None
            assert "Traceback" not in daemon.log
            lens = [record for record in Recording(path).records() if isinstance(record, Setup)][-1].lens
    assert (*lens.focal_px, *lens.centre_px) == pytest.approx((887.699, 887.426, 814.698, 607.904), abs=1e-3)
    published = -0.130038, 0.108958, -0.000141, -0.000233, 0.001996, 0.172306, 0.049091, 0.029359
    assert lens.distortion == pytest.approx(published, abs=1e-6) and not lens.assumed


def test_real_gaze_arrives_unchanged(isolated, data):
    path = data / "trackers/today/neon_lsl.xdf"
    [stream], _ = pyxdf.load_xdf(path, select_streams=[{"name": "ccs-neon-001_Neon Gaze"}])
    rows = stream["time_series"][:, [0, 1, 2, 9]].tolist()
    with Companion(wrap_s=0.5) as phone, following(phone.address, "tcp") as got:
        wait_until(lambda: phone.watching("gaze"))
        sent_s = []
        for number, (x, y, *pupils_mm) in enumerate(rows):
            if number % 500 == 0:
                wait_until(lambda number=number: len(got.samples) == number)
            sent_s.append(time.monotonic() - 0.05)
            phone.send("gaze", [gaze_payload(x, y, pupils_mm=pupils_mm)], sent_s[-1])
        wait_until(lambda: len(got.samples) == 10_548)
    assert [[each.x, each.y, each.left.pupil, each.right.pupil] for each in got.samples] == rows
    assert rows[0][:2] == pytest.approx((715.022, 183.383), abs=1e-3) and not +got.counts
    assert np.array([each.device_us for each in got.samples]) / 1e6 - phone.ahead_s == pytest.approx(sent_s, abs=2e-5)
    times_us = np.array([each.t_us for each in got.samples])
    assert (np.diff(times_us) > 0).all() and times_us / 1e6 == pytest.approx(sent_s, abs=0.02)


def test_faults_are_said_and_mend_themselves(isolated, video):
    port, (sets, coded) = free_port(), video

    def says(words):
        wait_until(lambda: words in got.problems(), what=words)

    def recovers():
        got.samples.clear(), got.frames.clear()
        wait_until(lambda: got.samples and got.frames and not got.problems())

    @contextmanager
    def working(lens_file):
        with (
            Companion(lens_file, sets, port) as phone,
            phone.streaming("gaze", [[gaze_payload(1, 2)]], 100),
            phone.streaming("world", coded, 15),
        ):
            recovers()
            yield phone

    with following(f"http://localhost:{port}") as got:
        says(f"no answer from a Neon at http://localhost:{port}: the connection was refused")
        with working(calibration(880)) as phone:
            phone.reachable.clear()
            says("it took too long")
            phone.reachable.set()
            wait_until(lambda: got.counts["reconnections"])
            recovers()
        says("no answer")
        says("camera: no scene video comes while")
        got.loop.call_soon_threadsafe(got.tracker.mark_at, "while away", time.monotonic_ns() // 1000)
        with working(calibration(900)) as phone:
            assert wait_until(lambda: phone.events)[0]["name"] == "while away"
    assert (got.lenses[0].focal_px, got.lenses[-1].focal_px) == ((880, 880), (900, 900))
    assert got.counts["reconnections"] >= 2


def test_gaze_flows_while_the_lens_is_broken_off_or_slow(isolated):
    asked, released = [], threading.Event()

    class Slow(Companion):
        def _reply(self, connection, line, headers, body):
            if body is self.lens_file:
                asked.append(connection)
                if len(asked) == 1:
                    line = "no HTTP"
                else:
                    released.wait(30)
            super()._reply(connection, line, headers, body)

    with (
        Slow(calibration(880)) as phone,
        phone.streaming("gaze", [[gaze_payload(1, 2)]], 100),
        following(phone.address) as got,
    ):
        wait_until(lambda: got.samples and len(got.lenses) == 2)
        assert got.lenses == [None, None] and "no calibration of its lens" in got.problems()
        released.set()
        assert wait_until(lambda: got.lenses[-1]).focal_px == (880, 880)
        assert "lens" not in got.problems() and not got.counts["reconnections"]


def test_what_is_lost_or_odd_is_counted_and_the_rest_goes_on(isolated, video):
    (sets, coded), decoding = video, threading.Event()
    decoding.set()
    with Companion(None, sets) as phone, following(phone.address, on_frame=lambda: decoding.wait(30)) as got:
        [viewer] = wait_until(lambda: phone.watching("world") and phone.watching("gaze"))
        with phone.streaming("gaze", [[bytes(10)]], 50):
            wait_until(lambda: "packets of 10 bytes" in got.problems())
        with socket.socket(type=socket.SOCK_DGRAM) as stranger:
            stranger.bind(("127.0.0.2", 0))
            stranger.sendto(bytes(21), ("127.0.0.1", viewer.ports[0]))
        phone.udp.sendto(b"?", ("127.0.0.1", viewer.ports[0]))
        phone.send("gaze", [gaze_payload(1, 2, False, (3, 4)), None, None, gaze_payload(math.nan, 2, True, (3, 0))])
        wait_until(lambda: len(got.samples) == 2)
        assert [(each.x, each.left, each.pupil) for each in got.samples] == [
            (None, None, None),
            (None, Eye(pupil=3), 3),
        ]
        assert (got.counts["missed"], got.counts["foreign"]) == (2, 1)

        # A frame with a hole spoils those up to the next key frame. A whole one comes without waiting for the next.
        phone.send("world", coded[1])
        for payloads in ([*coded[0][:2], None, *coded[0][3:]], coded[1], coded[2]):
            phone.send("world", payloads)
        wait_until(lambda: got.counts["frame_packets_missed"] == 1)
        phone.send("world", coded[0], at_s := time.monotonic() - 0.2)
        [(pixels, t_us, thread)] = wait_until(lambda: got.frames)
        assert pixels.shape == (1200, 1600) and thread is not got.thread
        assert t_us / 1e6 == pytest.approx(at_s, abs=0.02)

        decoding.clear()  # Gaze goes on, and frames do not pile up.
        with phone.streaming("world", coded, 100):
            wait_until(lambda: got.counts["frames_skipped"])
        phone.send("gaze", [gaze_payload(5, 6)])
        wait_until(lambda: got.samples[-1].x == 5)
        decoding.set()
        sets, [payloads] = encode([np.zeros((1080, 1088, 3), np.uint8)])
        with phone.streaming("world", [[*sets, *payloads]], 10):
            wait_until(lambda: "1088 x 1080, which is not a Neon's size" in got.problems())


def test_each_layout_gives_what_it_holds(payloads):
    def read(*more):
        return payloads.read_gaze(gaze_payload(10, 20) + struct.pack(f"!{len(more)}f", *more))

    state = 3, *[0] * 6, 4, *[0] * 6
    assert read() == (10, 20, None, None)
    assert read(30, 40) == (20, 30, (10, 20, None), (30, 40, None))
    assert read(1, 2, 5, 6) == (10, 20, (1, 2, None), (5, 6, None))
    assert read(*state) == read(*state, *[9] * 6) == (10, 20, (None, None, 3), (None, None, 4))
    assert read(*state, *[9] * 6, 1, 2, 5, 6) == (10, 20, (1, 2, 3), (5, 6, 4))


@given(st.sampled_from([0, 8, 9, 10, 17, 25, 65, 89, 105, 106]).flatmap(lambda n: st.binary(min_size=n, max_size=n)))
def test_any_gaze_packet_is_read_or_refused(payloads, payload):
    reading = payloads.read_gaze(payload)
    assert (reading is not None) == (len(payload) in (9, 17, 25, 65, 89, 105))
    assert reading is None or (reading.x is not None) == (payload[8] == 255)


_HEADS = st.sampled_from([b"", b"\x65\x88", b"\x41\x9a", b"\x67", b"\x7c\x85\x88", b"\x7c\x05", b"\x7c\x45", b"\xff"])


@given(st.lists(st.tuples(_HEADS, st.binary(max_size=8), st.integers(0, 2), st.booleans())))
def test_any_video_packets_give_frames_that_start_with_a_key_frame(payloads, packets):
    assembler = payloads.FrameAssembler([b""])
    frames = [frame for head, rest, ticks, last in packets for frame in assembler.add(head + rest, ticks, is_last=last)]
    assert all(frame.data.startswith(b"\0\0\0\1") for frame in frames) and all(frame.is_key for frame in frames[:1])


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:8080", "http://127.0.0.1", "http://[::1]:8080"])
def test_a_wrong_address_is_named(address):
    with pytest.raises(GazedError, match=r"tracker\.address"):
        NeonSettings(address)


def test_without_the_extra_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.delitem(sys.modules, "gazed.drivers.trackers.neon.phone", raising=False)
    monkeypatch.setitem(sys.modules, "pupil_labs.realtime_api", None)
    with pytest.raises(GazedError, match=r"pip install '\.\[neon\]'"):
        NeonTracker(NeonSettings("http://127.0.0.1:1"), SimpleNamespace(counts={}))


def test_a_slow_start_is_no_outage_to_recover_from(isolated, monkeypatch):
    async def build():
        return NeonTracker(NeonSettings(f"http://127.0.0.1:{free_port()}"), TrackerSink(print, print, print, print))

    tracker, now_ns = asyncio.run(build()), time.monotonic_ns
    monkeypatch.setattr(time, "monotonic_ns", lambda: now_ns() + 5 * 10**9)
    assert tracker.sink.silent_us > 4_000_000 and not list(tracker.problems())
