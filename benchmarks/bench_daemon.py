"""The whole daemon: its start, its CPU time and memory, and how soon a new picture has its map."""

import compileall
import socket
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import psutil
import zmq

from gazed.client import Map
from gazed.client.testing import FREE_PORTS, private_daemon

from .bench_latency import stream
from .latency import Sender, fed_daemon
from .sift_peer import chin_rest_ms
from .station import filmed, photographs
from .table import Row

GAZED = str(Path(sys.executable).with_name("gazed"))
IMPORTS = 'python -c "import cv2, zmq"'


def wall_ms(*jobs: Callable[[], object], repeats: int = 9) -> list[float]:
    """Return each job's median time, taking turns. A job may return the time itself."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(repeats + 1):
        for job, taken in zip(jobs, times, strict=True):
            start_s = time.perf_counter()
            own_ms = job()
            taken.append(own_ms if isinstance(own_ms, float) else (time.perf_counter() - start_s) * 1e3)
    return [statistics.median(taken[1:]) for taken in times]


def command(*arguments: str) -> Callable[[], object]:
    return lambda: subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL)


def first_gaze_ms() -> float:
    """The tracker streams at 500 Hz and the subscriber retries each millisecond, so neither adds much."""
    with socket.socket() as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        tcp.bind(("127.0.0.1", 0))
        udp.bind(("127.0.0.1", 0))
        events, listen = "tcp://{}:{}".format(*tcp.getsockname()), udp.getsockname()
    sender = Sender()
    sender.target = listen
    settings = {**FREE_PORTS, "zmq.events": events, "tracker.address": sender.address}
    settings["tracker.listen"] = "{}:{}".format(*listen)
    with zmq.Context.instance().socket(zmq.SUB) as subscriber, sender.socket:
        subscriber.linger, subscriber.reconnect_ivl = 0, 1
        subscriber.subscribe("gaze")
        subscriber.connect(events)
        start_s = time.perf_counter()
        arguments = [f"--set={key}={value}" for key, value in settings.items()]
        with subprocess.Popen([GAZED, "run", *arguments], stderr=subprocess.DEVNULL) as process:
            while not subscriber.poll(2) and process.poll() is None:
                sender.send()
            taken_ms = (time.perf_counter() - start_s) * 1e3
            process.terminate()
    return taken_ms


def starts() -> Iterator[Row]:
    for folder in ("cli", "client", "daemon", "drivers", "models"):  # As an installation does.
        compileall.compile_dir(Path(__file__).parents[1] / folder, quiet=1)
    with private_daemon() as daemon:
        jobs = {
            "start until the first gaze message": (first_gaze_ms, 3),
            "gazed --help": (command(GAZED, "--help"), 1),
            "gazed status": (command(GAZED, "status", "--address", daemon.address), 1),
            "import gazed.client": (command(sys.executable, "-c", "import gazed.client"), 1),
        }
        peer = command(sys.executable, "-c", "import cv2, zmq")
        *ours_ms, peer_ms = wall_ms(*(job for job, _ in jobs.values()), peer)
    for (what, (_, bound)), taken_ms in zip(jobs.items(), ours_ms, strict=True):
        yield Row(what, taken_ms, "ms", IMPORTS, peer_ms, at_most=bound)


def shows() -> Iterator[Row]:
    sizes = (((64, 64), 9, None), ((1280, 1024), 15, 2), ((1280, 12_000), 3, None), ((7680, 4320), 3, None))
    with private_daemon() as daemon, daemon.client.subscribe("map.saliency") as maps:
        for size_px, repeats, bound in sizes:
            resized = (
                cv2.resize(cv2.imread(path), size_px, interpolation=cv2.INTER_CUBIC)
                for path in photographs(repeats + 1)
            )
            files = [
                cv2.imencode(".png", bgr, (cv2.IMWRITE_PNG_COMPRESSION, 1 if size_px[1] > 2000 else 6))[1].tobytes()
                for bgr in resized
            ]
            to_show, to_decode = iter(files), iter(files)

            def show(files: Iterator[bytes] = to_show) -> Map:
                daemon.client.show("new", next(files))
                return maps.receive(30)

            def decode(files: Iterator[bytes] = to_decode) -> object:
                return cv2.imdecode(np.frombuffer(next(files), np.uint8), cv2.IMREAD_COLOR)

            ours_ms, peer_ms = wall_ms(show, decode, repeats=repeats)
            what = "show of a new {} x {} PNG until its map".format(*size_px)
            yield Row(what, ours_ms, "ms", "decoding it", peer_ms, at_most=bound)


def decoding_ms(video: str, frames: int = 200) -> float:
    """The CPU time of a loop that does nothing but read the video at its own pace."""
    capture, start_s = cv2.VideoCapture(video), time.process_time()
    for _ in range(frames):
        capture.read()
        time.sleep(0.04)
    return (time.process_time() - start_s) / frames * 1e3


def running_cost(seconds: int = 27) -> Iterator[Row]:
    """Five slides, so five recognitions and five grey gaps. Gaze, statistics and maps are all subscribed to."""
    with filmed(seconds + 16, stimuli=100) as settings, fed_daemon(settings) as (daemon, sender):
        process, messages = psutil.Process(daemon.process.pid), daemon.client.subscribe()
        stream(sender, 50, 50 * 14)  # Until the folder has been prepared.
        streaming = threading.Thread(target=stream, args=(sender, 50, 50 * seconds))
        before, before_s = daemon.client.status()["counts"], sum(process.cpu_times()[:2])
        streaming.start()
        while streaming.is_alive():
            time.sleep(0.2)
            list(messages.pending())
        cpu_s, after = sum(process.cpu_times()[:2]) - before_s, daemon.client.status()["counts"]
        frames, locked = (after[name] - before[name] for name in ("pipeline.frames", "pipeline.locked"))
        resident_mb = process.memory_info().rss / 1e6
        ours_ms, camera_ms = cpu_s / frames * 1e3, decoding_ms(settings["camera.source"])
    sift_ms = chin_rest_ms()
    what = f"CPU per frame of the whole daemon ({locked / frames:.0%} of frames locked)"
    yield Row(what, ours_ms, "ms", "SIFT alone", sift_ms, times_less=20)
    what = "the same without decoding the camera's MJPEG, which SIFT is spared too"
    yield Row(what, ours_ms - camera_ms, "ms", "SIFT alone", sift_ms, times_less=20)
    yield Row("resident memory with 100 stimuli", resident_mb, "MB", at_most=250)


def run() -> Iterator[Row]:
    yield from starts()
    yield from shows()
    yield from running_cost()
