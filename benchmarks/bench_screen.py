"""The whole daemon watching a 1080p X display: its CPU, how soon a change is told, and gaze latency meanwhile."""

import multiprocessing
import shutil
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

import cv2
import numpy as np
import psutil
import xcffib
import xcffib.xproto

from gazed.client.testing import Daemon
from gazed.models.images import decode_image
from tests.x_server import Xvfb
from tools.data import DATA

from .bench_latency import compare
from .latency import bare_relay, fed_daemon, latencies_ms, zmq_receiver
from .table import Row

SIZE_PX = (1920, 1080)
SECONDS = 10
_HEADER_PX, _STEP_PX = 80, 13  # At 60 Hz, about 800 pixels a second.


def run() -> Iterator[Row]:
    with closing(Xvfb(shutil.which("Xvfb"), SIZE_PX)) as display, bare_relay() as (address, relay_sender):
        screenshot = sorted((DATA / "saliency/fiwi/images").iterdir())[-1]
        display.paint(cv2.resize(decode_image(screenshot.read_bytes()), SIZE_PX))
        with fed_daemon({"tracker.space": "screen", "screen.source": display.name}) as (daemon, sender):
            time.sleep(2)
            cpu, maps = watched(daemon)
            yield Row("CPU, still screen", cpu, "% of a core", at_most=3)
            yield Row("maps a second, still screen", maps, at_most=0)
            taken_ms = list(alerts_ms(daemon, display))
            yield Row("from painting an alert to its `change`, median", np.median(taken_ms), "ms")
            yield Row("the same, worst of 12", max(taken_ms), "ms", at_most=100)
            with scrolled(display.name):
                cpu, maps = watched(daemon)
                yield Row("CPU, screen scrolling at 60 Hz", cpu, "% of a core", at_most=25)
                yield Row("maps a second, scrolling", maps, at_least=3)
                paths = (sender, zmq_receiver(daemon.hello["events"])), (relay_sender, zmq_receiver(address))
                yield from compare("gaze latency, scrolling", *latencies_ms(*paths, seconds=2 * SECONDS), p50=1.3)


def watched(daemon: Daemon) -> tuple[float, float]:
    """Return the daemon's CPU in percent, and its saliency maps a second."""
    process = psutil.Process(daemon.process.pid)
    with daemon.client.subscribe("map.saliency") as maps:
        maps.receive()
        process.cpu_percent()
        time.sleep(SECONDS)
        return process.cpu_percent(), len(list(maps.pending())) / SECONDS


def alerts_ms(daemon: Daemon, display: Xvfb) -> Iterator[float]:
    alert = np.full((64, 280, 3), (200, 30, 30), np.uint8)
    cv2.putText(alert, "Disk full", (16, 44), cv2.FONT_HERSHEY_SIMPLEX, 1.2, (255, 255, 255), 2)
    with daemon.client.subscribe("change") as changes:
        for index in range(12):
            time.sleep(0.5)
            start_s = time.perf_counter()
            display.paint(alert, 60 + 460 * (index % 4), 100 + 320 * (index // 4))
            while changes.receive().phase != "appeared":
                pass
            yield (time.perf_counter() - start_s) * 1e3


@contextmanager
def scrolled(name: str) -> Iterator[None]:
    """Another process scrolls what is on the display, round and round under a fixed header."""
    process = multiprocessing.get_context("spawn").Process(target=_scroll, args=(name,), daemon=True)
    process.start()
    time.sleep(3)
    try:
        yield
    finally:
        process.kill()


def _scroll(name: str) -> None:
    connection = xcffib.connect(name)
    core, root, (width, height) = connection.core, connection.setup.roots[0].root, SIZE_PX
    context, page, pane = connection.generate_id(), connection.generate_id(), height - _HEADER_PX
    core.CreateGC(context, root, xcffib.xproto.GC.GraphicsExposures, [0])
    core.CreatePixmap(24, page, root, width, 2 * pane)
    for top in (0, pane):
        core.CopyArea(root, page, context, 0, _HEADER_PX, 0, top, width, pane)
    start_s = time.monotonic()
    for step in range(10**6):
        time.sleep(max(0.0, start_s + step / 60 - time.monotonic()))
        core.CopyArea(
            page, root, context, 0, step * _STEP_PX % pane, 0, _HEADER_PX, width, pane, is_checked=True
        ).check()
