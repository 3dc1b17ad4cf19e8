import os
import socket
import time
import tty
from collections import Counter

import numpy as np
import pytest

from gazed.client.testing import Daemon, wait_until
from gazed.drivers.clock import DeviceClock
from tests.service.devices import Camera, sample_line
from tests.support import first, recovers, reports, with_patch

REMOTE = {"tracker.space": "screen"}


def test_every_fault_is_named_and_passes_and_time_never_falls(tracker):
    def with_times(time_us):
        return lambda number, device_us: [sample_line(time_us(device_us))]

    faults = [
        ("no answer", {"answers": False}),
        (
            "answers but sends no samples (commands go to " + tracker.settings["tracker.address"],
            {"lines": lambda *_: []},
        ),
        ("not in the format", {"lines": lambda *_: [b"ET_SPL 1 2\n"]}),
        ("timestamps do not advance", {"lines": with_times(lambda _: 0)}),
        ("timestamps do not advance", {"lines": with_times(lambda _: 77_000_000)}),
        ("timestamps do not advance", {"lines": with_times(lambda device_us: 99_000_000 - device_us)}),
    ]
    tracker.answers = False
    with Daemon("run", settings=REMOTE | tracker.settings) as daemon:
        gaze = daemon.client.subscribe("gaze")
        for words, changes in faults:
            vars(tracker).update(changes)
            reports(daemon, words)
            tracker.restart()
            recovers(daemon)
        tracker.zero_s -= 3600
        time.sleep(0.2)
        assert abs(daemon.client.latest("gaze").t_us / 1e6 - time.monotonic()) < 0.3
        samples = list(gaze.pending())
    assert len({sample.epoch for sample in samples}) == 1 and np.diff([sample.t_us for sample in samples]).min() > 0


def test_transport_loss_is_counted_apart_from_blinks(tracker):
    with Daemon("run", settings=REMOTE | tracker.settings) as daemon:
        wait_until(lambda: daemon.client.status()["counts"].get("pipeline.samples", 0) > 60)
        gaze, turns = daemon.client.subscribe("gaze"), iter(range(10**6))

        def lines(_, device_us):
            line = sample_line(device_us)
            mishaps = {
                10: [],
                20: [line, line],
                30: [],
                31: [line, sample_line(device_us - 10_000)],
                40: [b"\xff\x00ET_", line[:14]],
                **{turn: [sample_line(device_us, 0, 0)] for turn in range(50, 55)},
                70: [sample_line(device_us, 999, 999)],
            }
            return mishaps.get(next(turns), [line])

        tracker.lines = lines
        with socket.socket(type=socket.SOCK_DGRAM) as stranger:
            stranger.bind(("127.0.0.2", 0))
            stranger.sendto(sample_line(1, 5, 5), tracker.target)
        first(gaze, lambda sample: sample.x == 999)
        counts = daemon.client.status()["counts"]
    expected = {"tracker.missed": 3, "tracker.out_of_order": 2, "tracker.garbled": 2, "tracker.foreign": 1}
    assert counts.items() >= (expected | {"pipeline.eye_lost": 5}).items()


def test_a_serial_cable_may_be_unplugged(tmp_path):
    with Daemon("run", settings={**REMOTE, "tracker.address": f"serial://{tmp_path}/port"}) as daemon:
        for _ in range(2):
            reports(daemon, "cannot use the serial port")
            master, port = os.openpty()
            tty.setraw(port)
            (tmp_path / "port").symlink_to(os.ttyname(port))

            def streams(master=master):
                os.write(master, sample_line(time.monotonic_ns() // 1000))
                return daemon.client.latest("gaze", 0) and not daemon.client.status()["problems"]

            wait_until(streams, 2)
            (tmp_path / "port").unlink()
            os.close(master)
            os.close(port)


def test_a_clock_that_runs_100_ppm_fast_for_an_hour_stays_within_a_sample():
    clock, true_us = DeviceClock(Counter()), np.arange(180_000) * 20_000
    delays_us = np.random.default_rng(0).exponential(2000, true_us.size).astype(int)
    devices_us, arrivals_us = (true_us * 1.0001).astype(int).tolist(), (true_us + delays_us).tolist()
    mapped_us = np.array(list(map(clock.map, devices_us, arrivals_us, strict=True)))
    assert np.abs(mapped_us - true_us)[50:].max() < 2000


def test_gaze_frames_and_markers_agree_through_drift_and_a_stepped_wall_clock(tracker, tmp_path):
    patch = f"""
        import os, time
        real_ns = time.time_ns
        time.time_ns = lambda: real_ns() - 3600 * 10**9 * os.path.exists("{tmp_path}/step")
        time.time = lambda: time.time_ns() / 1e9
    """
    sent_us = {}

    def lines(number, device_us):
        sent_us[number] = device_us + (tracker.zero_s - 1) * 1e6
        return [sample_line(round(device_us * 1.0001), number + 1)]

    tracker.lines = lines
    settings = {**tracker.settings, "camera.gaze_area_px": [320, 240]}
    with (
        Camera() as camera,
        Daemon("run", settings=settings | camera.settings, environment=with_patch(tmp_path, patch)) as daemon,
    ):
        recovers(daemon, 10)
        offset_us = daemon.client.time()["utc_offset_us"]
        (tmp_path / "step").touch()
        assert daemon.client.time()["utc_offset_us"] - offset_us == pytest.approx(-3600e6, abs=1e5)
        messages, before_us = daemon.client.subscribe("gaze", "pose"), time.monotonic() * 1e6
        assert before_us <= daemon.client.mark("now")["t_us"] <= time.monotonic() * 1e6
        gaze = first(messages, lambda message: message.topic == "gaze")
        assert gaze.t_us == pytest.approx(sent_us[gaze.x - 1], abs=10_000)
        pose = first(messages, lambda message: message.topic == "pose" and message.t_us > before_us)
        assert pose.t_us <= time.monotonic() * 1e6


def test_markers_are_forwarded_as_one_command(tracker):
    with Daemon("run", settings={**tracker.settings, "tracker.forward_markers": True}) as daemon:
        daemon.client.mark('a"\nET_CLR')
        wait_until(lambda: b'ET_REM "a\'?ET_CLR"\n' in tracker.commands)
