"""Times gaze from a tracker's datagram to a subscriber, for gazed and for a peer in turn."""

import random
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import zmq

from gazed.client.testing import Daemon


def resting_gaze(t_us: int) -> tuple[float, float]:
    """Fractions of the screen. Gaze rests for a quarter of a second at a time, so that fixations come and go."""
    look = random.Random(t_us // 250_000)
    return look.uniform(0.42, 0.58), look.uniform(0.42, 0.58)


class Sender:
    """A tracker's socket."""

    def __init__(self, area_px: tuple[int, int] = (752, 480)) -> None:
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", 0))
        self.address = "udp://{}:{}".format(*self.socket.getsockname())
        self.target = ("127.0.0.1", 0)
        self._area_px = area_px

    def datagram(self) -> bytes:
        t_us = time.monotonic_ns() // 1000
        x, y = (round(side * share) for side, share in zip(self._area_px, resting_gaze(t_us), strict=True))
        return b"ET_SPL l %d %d %d 2464 2560\n" % (t_us, x, y)

    def send(self, datagram: bytes | None = None) -> None:
        self.socket.sendto(datagram or self.datagram(), self.target)


@contextmanager
def fed_daemon(settings: Mapping[str, Any] | None = None) -> Iterator[tuple[Daemon, Sender]]:
    """`gazed run`, and the sender that it takes for its tracker."""
    sender = Sender((1280, 1024) if (settings or {}).get("tracker.space") == "screen" else (752, 480))
    with sender.socket, Daemon("run", settings={"tracker.address": sender.address, **(settings or {})}) as daemon:
        sender.target = sender.socket.recvfrom(100)[1]
        yield daemon, sender


@contextmanager
def bare_relay(module: str = "benchmarks.relay") -> Iterator[tuple[str, Sender]]:
    """Start a module that prints its UDP port and its subscribers' address. Yields that address and a sender."""
    sender = Sender()
    with sender.socket, subprocess.Popen([sys.executable, "-m", module], stdout=subprocess.PIPE, text=True) as relay:
        try:
            port, address = relay.stdout.readline().split()
            sender.target = "127.0.0.1", int(port)
            yield address, sender
        finally:
            relay.kill()


def zmq_receiver(address: str, settle_s: float = 0.3) -> Callable[[], object]:
    subscriber = zmq.Context.instance().socket(zmq.SUB)
    subscriber.linger, subscriber.rcvtimeo = 0, 5000
    subscriber.subscribe(b"gaze")
    subscriber.connect(address)
    time.sleep(settle_s)  # A bare PUB cannot say when a subscription is live.
    return subscriber.recv_multipart


def latencies_ms(
    *paths: tuple[Sender, Callable[[], object]], rate_hz: float = 50, seconds: float = 15
) -> list[np.ndarray]:
    """Each path is a sender and a call that waits for one message. They take turns, so any load falls on all alike."""
    taken: list[list[float]] = [[] for _ in paths]
    due_s = time.monotonic()
    for _ in range(round((seconds + 1) * rate_hz)):
        for (sender, receive), times in zip(paths, taken, strict=True):
            due_s = max(due_s + 1 / rate_hz / len(paths), time.monotonic())
            time.sleep(max(0.0, due_s - time.monotonic()))
            datagram = sender.datagram()
            start_s = time.perf_counter()
            sender.send(datagram)
            receive()
            times.append((time.perf_counter() - start_s) * 1e3)
    return [np.array(times[round(rate_hz) :]) for times in taken]
