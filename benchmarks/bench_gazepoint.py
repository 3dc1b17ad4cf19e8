"""Gaze from a Gazepoint's record to a subscriber, beside a bare relay that takes turns with it."""

import subprocess
import sys
import time
from collections.abc import Iterator

from gazed.client.testing import Daemon, wait_until
from tests.drivers.trackers.gazepoint.control import Control

from .bench_latency import compare
from .latency import latencies_ms, resting_gaze, zmq_receiver
from .station import photographs
from .table import Row


class Sender(Control):
    """A Gazepoint Control that sends a record when it is told to."""

    def datagram(self) -> bytes:
        self.gaze = resting_gaze(time.monotonic_ns() // 1000)
        return self.record()


def run() -> Iterator[Row]:
    with Sender(streams=False) as ours, Sender(streams=False) as theirs:
        command = [sys.executable, "-m", "benchmarks.tcp_relay", str(theirs.port)]
        with (
            Daemon("run", settings={"tracker.driver": "gazepoint", "tracker.address": ours.address}) as daemon,
            subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as relay,
        ):
            try:
                floor = theirs, zmq_receiver(relay.stdout.readline().strip())
                wait_until(lambda: "DATA" in ours.enabled & theirs.enabled and daemon.client.status()["screen_size_px"])
                daemon.client.show("photograph", photographs(1)[0].read_bytes())
                path = ours, zmq_receiver(daemon.hello["events"])
                for rate_hz in (60, 150):
                    taken = latencies_ms(path, floor, rate_hz=rate_hz, seconds=10)
                    yield from compare(f"Gazepoint at {rate_hz} Hz", *taken, p50=1.5)
            finally:
                relay.kill()
