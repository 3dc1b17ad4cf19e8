"""Gaze from an LSL outlet to a subscriber, beside a bare relay. Run it through tests/isolated.sh."""

import random
import subprocess
import sys
import time
from collections.abc import Iterator

from gazed.client.testing import Daemon, wait_until
from tests.drivers.trackers.lsl.connectors import CONNECTORS, SCREEN_PX, Look

from .bench_latency import compare, lost_at
from .latency import latencies_ms, zmq_receiver
from .table import Row


class Tobii:
    """Stands in for a `Sender`, with an outlet in the Tobii Pro app's layout."""

    def __init__(self, name: str) -> None:
        self.outlet = CONNECTORS["tobii"]._replace(name=name).outlet()

    def datagram(self) -> list[float]:
        look = random.Random(time.monotonic_ns() // 250_000_000)
        point = tuple(side * look.uniform(0.42, 0.58) for side in SCREEN_PX)
        return CONNECTORS["tobii"].encode(Look(0, point, point))

    def send(self, values: list[float] | None = None) -> None:
        self.outlet.push_sample(values or self.datagram())


def run() -> Iterator[Row]:
    ours, theirs = Tobii("ours"), Tobii("theirs")
    settings = {"tracker.driver": "lsl", "tracker.address": "lsl://ours", "screen.size_px": SCREEN_PX}
    command = [sys.executable, "-m", "benchmarks.lsl_relay", "theirs"]
    with Daemon("run", settings=settings) as daemon, subprocess.Popen(command, stdout=subprocess.PIPE) as relay:
        try:
            wait_until(ours.outlet.have_consumers)
            floor = theirs, zmq_receiver(relay.stdout.readline().decode().strip())
            path = ours, zmq_receiver(daemon.hello["events"])
            yield from compare("LSL at 60 Hz", *latencies_ms(path, floor, rate_hz=60, seconds=8), p50=1.5)
            yield from compare("LSL at 1200 Hz", *latencies_ms(path, floor, rate_hz=1200, seconds=2))
        finally:
            relay.kill()
        del path
        yield Row("samples lost of 6,000 at 1200 Hz", lost_at(daemon, ours, 1200, 6000), at_most=0)
        del ours
        wait_until(lambda: any("has gone" in it["message"] for it in daemon.client.status()["problems"]))
        yield Row("from a restarted outlet until its gaze is published", recovery_s(daemon), "s", at_most=2)


def recovery_s(daemon: Daemon) -> float:
    with daemon.client.subscribe("gaze") as gaze:
        start_s, tobii = time.monotonic(), Tobii("ours")
        wait_until(lambda: tobii.send() or list(gaze.pending()))
        return time.monotonic() - start_s
