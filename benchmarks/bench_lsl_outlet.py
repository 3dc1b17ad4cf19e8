"""The LSL outlet: how true its stamps are, and what it adds to gaze latency. Run it through tests/isolated.sh."""

import time
from collections.abc import Iterator

import numpy as np
import pylsl

from .bench_latency import REMOTE
from .latency import Sender, fed_daemon, latencies_ms, zmq_receiver
from .table import Row


def time_errors_ms(sender: Sender, inlet: pylsl.StreamInlet, rate_hz: int, seconds: float) -> np.ndarray:
    """The sender's clock is this machine's, which the daemon is not told. So each sample's true time is known."""
    sent_us, due_s = [], time.monotonic()
    for _ in range(round((seconds + 1) * rate_hz)):
        due_s += 1 / rate_hz
        time.sleep(max(0.0, due_s - time.monotonic()))
        sender.send(datagram := sender.datagram())
        sent_us.append(int(datagram.split()[2]))
    _, stamps_s = inlet.pull_chunk(timeout=2, max_samples=len(sent_us))
    if len(stamps_s) != len(sent_us):
        raise SystemExit(f"only {len(stamps_s)} of {len(sent_us)} samples reached the inlet")
    return abs(np.array(stamps_s) * 1e3 - np.array(sent_us) / 1e3)[rate_hz:]


def run() -> Iterator[Row]:
    with (
        fed_daemon({**REMOTE, "lsl.outlet": True, "station": "bench"}) as (daemon, sender),
        fed_daemon(REMOTE) as (twin, twins_sender),
    ):
        (stream,) = pylsl.resolve_bypred("name='gazed' and contains(source_id, '/bench/')", timeout=10)
        inlet = pylsl.StreamInlet(stream, processing_flags=pylsl.proc_clocksync)
        inlet.open_stream(10)
        inlet.time_correction(10)
        for it in daemon, twin:
            it.client.show("page", size_px=(1280, 1024))
        errors_ms = time_errors_ms(sender, inlet, rate_hz=1200, seconds=5)
        yield Row("stamp against the tracker's time at 1200 Hz, p50", np.median(errors_ms), "ms")
        yield Row("stamp against the tracker's time at 1200 Hz, worst", errors_ms.max(), "ms", at_most=1)
        paths = (sender, zmq_receiver(daemon.hello["events"])), (twins_sender, zmq_receiver(twin.hello["events"]))
        ours, theirs = latencies_ms(*paths, rate_hz=100, seconds=10)
        for name, rank, bound in ("p50", 50, 1.3), ("p99", 99, None):
            what, value = f"ZeroMQ with an inlet reading, {name}", np.percentile(ours, rank)
            yield Row(what, value, "ms", "a twin with no outlet", np.percentile(theirs, rank), at_most=bound)
