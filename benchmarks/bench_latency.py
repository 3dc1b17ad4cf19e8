"""Gaze from the tracker's datagram to a subscriber, beside a bare relay that takes turns with it."""

import asyncio
import os
import threading
import time
from collections.abc import Iterator

import numpy as np

from gazed.client import AsyncClient
from gazed.client.testing import Daemon

from .latency import Sender, bare_relay, fed_daemon, latencies_ms, zmq_receiver
from .station import busy_client, filmed, photographs
from .table import Row

SECONDS = float(os.environ.get("GAZED_BENCH_SECONDS", 40))
REMOTE = {"tracker.space": "screen", "screen.size_px": [1280, 1024]}


def compare(what: str, ours: np.ndarray, theirs: np.ndarray, p50: float | None = None, p99: float | None = None):
    yield Row(f"{what}, p50", np.median(ours), "ms", "bare relay", np.median(theirs), at_most=p50)
    yield Row(f"{what}, p99", np.percentile(ours, 99), "ms", "bare relay", np.percentile(theirs, 99), at_most=p99)


def run() -> Iterator[Row]:
    with bare_relay() as (address, relay_sender):
        floor = relay_sender, zmq_receiver(address)
        with fed_daemon(REMOTE) as (daemon, sender):
            daemon.client.show("photograph", photographs(1)[0].read_bytes())
            path = sender, zmq_receiver(daemon.hello["events"])
            yield from compare("50 Hz, remote tracker", *latencies_ms(path, floor, seconds=SECONDS / 4), p50=1.5)
            yield from compare("2000 Hz", *latencies_ms(path, floor, rate_hz=2000, seconds=3))
            del path
            yield from clients(daemon, sender, floor)
            yield from crowd(daemon, sender, floor, address)
        with (
            filmed(SECONDS + 20) as settings,
            fed_daemon({**settings, "recording.autostart": True}) as (daemon, sender),
        ):
            path = sender, zmq_receiver(daemon.hello["events"])
            what = "50 Hz with frames, recording and recognised picture changes"
            yield from compare(what, *latencies_ms(path, floor, seconds=SECONDS / 2), p50=1.3, p99=2)
            with busy_client(daemon.address):
                what = "the same while a client sends a new picture every 2 s"
                yield from compare(what, *latencies_ms(path, floor, seconds=SECONDS / 2), p50=1.3, p99=2)
                yield Row(
                    "samples lost of 20,000 at 2000 Hz, under that load",
                    lost_at(daemon, sender, 2000, 20_000),
                    at_most=0,
                )


def clients(daemon: Daemon, sender: Sender, floor: tuple) -> Iterator[Row]:
    with daemon.client.subscribe("gaze") as gaze:
        ours, theirs = latencies_ms((sender, gaze.receive), floor, seconds=4)
    yield Row("through Client, p50", np.median(ours), "ms", "bare relay and subscriber", np.median(theirs))
    with asyncio.Runner() as runner:
        gaze = runner.run(AsyncClient(daemon.address).subscribe("gaze"))
        loop = runner.get_loop()
        ours, theirs = latencies_ms((sender, lambda: loop.run_until_complete(gaze.receive())), floor, seconds=4)
        gaze.close()
    yield Row("through AsyncClient, p50", np.median(ours), "ms", "bare relay and subscriber", np.median(theirs))

    streaming = threading.Thread(target=stream, args=(sender, 50, 550))
    streaming.start()
    daemon.client.latest("gaze")
    time.sleep(10)
    age_ms = -(daemon.client.latest("gaze").t_us - time.monotonic_ns() // 1000) / 1e3
    streaming.join()
    yield Row("age of Client.latest after a 10 s stall", age_ms, "ms", "sample period", 20, at_most=2)


def crowd(daemon: Daemon, sender: Sender, floor: tuple, relay_address: str) -> Iterator[Row]:
    def all_of(address: str):
        receivers = [zmq_receiver(address, settle_s=0.3 * (index == 99)) for index in range(100)]
        return lambda: [receive() for receive in receivers]

    ours, theirs = (sender, all_of(daemon.hello["events"])), all_of(relay_address)
    taken = latencies_ms(ours, (floor[0], lambda: (theirs(), floor[1]())), seconds=4)
    yield Row("until the last of 100 subscribers, p50", np.median(taken[0]), "ms", "bare relay", np.median(taken[1]))


def stream(sender: Sender, rate_hz: float, count: int) -> None:
    start_s = time.monotonic()
    for index in range(count):
        time.sleep(max(0.0, start_s + index / rate_hz - time.monotonic()))
        sender.send()


def lost_at(daemon: Daemon, sender: Sender, rate_hz: float, count: int) -> int:
    with daemon.client.subscribe("gaze") as gaze:
        streaming = threading.Thread(target=stream, args=(sender, rate_hz, count))
        streaming.start()
        received = 0
        while streaming.is_alive():
            time.sleep(0.05)
            received += sum(1 for _ in gaze.pending())
        time.sleep(0.5)
        return count - received - sum(1 for _ in gaze.pending())
