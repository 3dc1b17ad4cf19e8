"""A Neon's gaze beside a bare relay of the vendor's SDK, and what its frames cost. The phone is a stand-in.

The frames show a photograph through a real Neon's lens, with a swaying head and sensor noise, in 8 Mbit/s of H.264.
"""

import itertools
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import av
import cv2
import numpy as np
import psutil

from gazed.client.testing import Daemon, wait_until
from gazed.drivers.trackers.neon.payloads import FrameAssembler
from gazed.drivers.trackers.neon.scene import new_decoder, pixels_of
from tests.drivers.trackers.neon.companion import Companion, encode, film, gaze_payload
from tools.data import DATA

from .latency import latencies_ms, zmq_receiver
from .station import photographs
from .table import Row, cpu_ms

FPS, GAZE_HZ = 30, 200


class Eyes:
    """A sender for `latencies_ms`, whose gaze rests for a quarter of a second at a time."""

    def __init__(self, phone: Companion) -> None:
        self._phone = phone

    def datagram(self) -> bytes:
        look = random.Random(time.monotonic_ns() // 250_000_000)
        return gaze_payload(look.uniform(600, 1000), look.uniform(450, 750), pupils_mm=(3, 4))

    def send(self, datagram: bytes) -> None:
        self._phone.send("gaze", [datagram], time.monotonic() - 0.03)


def run() -> Iterator[Row]:
    lens_file, picture = (DATA / "trackers/today/neon_calibration.bin").read_bytes(), photographs(1)[0]
    rng, turns_rad = np.random.default_rng(0), 0.04 * np.sin(np.arange(FPS) * 2 * np.pi / FPS)
    frames = (frame for frame, _ in film(cv2.imread(picture), lens_file, turns_rad))
    noisy = (cv2.add(frame, rng.integers(0, 6, frame.shape, np.uint8)) for frame in frames)
    sets, coded = encode(noisy, "superfast", b="8M")
    yield from decoding(sets, coded)
    with (
        Companion(lens_file, sets) as phone,
        bare_relay() as floor,
        Daemon("run", settings={"tracker.driver": "neon", "tracker.address": phone.address}) as daemon,
    ):
        daemon.client.show("photograph", picture.read_bytes())
        path = primed(phone, daemon.hello["events"])

        def compare(what: str, seconds: float) -> Row:
            ours, theirs = map(np.median, latencies_ms(path, floor, rate_hz=GAZE_HZ, seconds=seconds))
            return Row(f"{what}, p50", ours, "ms", "bare relay of the SDK", theirs, at_most=1.5)

        def progress() -> np.ndarray:
            frames = daemon.client.status()["counts"].get("pipeline.frames", 0)
            return np.array([time.monotonic(), sum(psutil.Process(daemon.process.pid).cpu_times()[:2]), frames])

        yield compare("gaze at 200 Hz", 3)
        with phone.streaming("world", coded, FPS):
            wait_until(lambda: (pose := daemon.client.latest("pose", 0)) and pose.state == "locked", 30, "a lock")
            before = progress()
            yield compare("the same with frames", 8)
            seconds, cpu_s, frames = progress() - before
        yield Row("frames of 1600 x 1200 registered, of 30 a second", frames / seconds, "fps", at_least=29.5)
        yield Row("the whole daemon's CPU time for each, gaze included", cpu_s / frames * 1e3, "ms", at_most=1e3 / FPS)


def decoding(sets: list[bytes], coded: list[list[bytes]]) -> Iterator[Row]:
    assembler = FrameAssembler(sets)
    packets = [
        av.Packet(frame.data)
        for ticks, payloads in enumerate(coded)
        for payload in payloads
        for frame in assembler.add(payload, ticks, is_last=payload is payloads[-1])
    ]

    def job(*, colour: bool) -> Callable[[], object]:
        decoder, turns = new_decoder(), itertools.cycle(packets)
        return lambda: pixels_of(decoder.decode(next(turns))[0], colour=colour)

    grey_ms, colour_ms = cpu_ms(job(colour=False), job(colour=True), repeats=2 * FPS)
    yield Row("CPU time to decode a frame", grey_ms, "ms", "in colour, as with camera.share", colour_ms)


def primed(phone: Companion, address: str) -> tuple[Eyes, Callable[[], object]]:
    """The phone's first report goes ahead alone, since gaze that overtook it would be dropped."""
    wait_until(lambda: phone.watching("gaze"), 30, "a viewer")
    phone.send("gaze", [])
    return Eyes(phone), zmq_receiver(address)


@contextmanager
def bare_relay() -> Iterator[tuple[Eyes, Callable[[], object]]]:
    with Companion(wrap_s=3600) as phone:
        command = [sys.executable, "-m", "benchmarks.neon_relay", f"rtsp://127.0.0.1:{phone.rtsp_port}/?camera=gaze"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as relay:
            try:
                yield primed(phone, relay.stdout.readline().strip())
            finally:
                relay.kill()
