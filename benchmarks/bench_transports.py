"""Gaze latency through the WebSocket, MQTT and the Pupil endpoint, each beside a bare relay of its kind."""

import os
import queue
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import paho.mqtt.client as paho
import zmq
from playwright.sync_api import sync_playwright
from websockets.sync.client import connect

from .bench_latency import REMOTE, SECONDS, compare
from .latency import bare_relay, fed_daemon, latencies_ms, zmq_receiver
from .station import filmed, photographs
from .table import Row


def websocket(count: int) -> Iterator[Row]:
    with (
        fed_daemon(REMOTE) as (daemon, sender),
        bare_relay("benchmarks.web_relay") as (url, relay),
        ExitStack() as stack,
    ):
        daemon.client.show("photograph", photographs(1)[0].read_bytes())
        urls = daemon.hello["web"].replace("http", "ws") + "ws", url
        ours, theirs = ([stack.enter_context(connect(url, proxy=None)) for _ in range(count)] for url in urls)
        for page in ours:
            page.send('{"cmd": "subscribe", "topics": ["gaze"]}')
            page.recv()
        paths = (sender, lambda: [page.recv() for page in ours]), (relay, lambda: [page.recv() for page in theirs])
        what = "WebSocket" if count == 1 else f"WebSocket, until the last of {count} pages"
        yield from compare(what, *latencies_ms(*paths, seconds=SECONDS / 4), p50=2)


def with_the_page_open() -> Iterator[Row]:
    """Beside a twin whose page is not open, so that both share the machine with the browser."""
    with filmed(SECONDS + 15) as settings, sync_playwright() as playwright, ExitStack() as stack:
        twins = [stack.enter_context(fed_daemon({**settings, "camera.share": True})) for _ in range(2)]
        paths = [(sender, zmq_receiver(daemon.hello["events"])) for daemon, sender in twins]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(twins[0][0].hello["web"])
        twins[0][0].wait_for_subscribers("map.saliency")
        watched, twin = map(np.median, latencies_ms(*paths, seconds=SECONDS))
    yield Row("ZeroMQ with the operator's page open, p50", watched, "ms", "a twin without", twin, at_most=1.1)


def mqtt_receiver(port: int, topic: str) -> Callable[[], object]:
    messages, client = queue.SimpleQueue(), paho.Client(paho.CallbackAPIVersion.VERSION2)
    client.on_message = client.on_subscribe = lambda *_: messages.put(None)
    client.connect("127.0.0.1", port)
    client.subscribe(topic)
    client.loop_start()
    messages.get(timeout=5)
    return lambda: messages.get(timeout=5)


def mqtt() -> Iterator[Row]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    os.environ["BROKER_PORT"] = str(port)
    settings = {**REMOTE, "mqtt.url": f"mqtt://127.0.0.1:{port}", "mqtt.gaze_hz": 2000}
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        (config := Path(folder, "conf")).write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\n")
        broker = subprocess.Popen(["mosquitto", "-c", config], stderr=subprocess.DEVNULL)
        stack.callback(broker.kill)
        time.sleep(0.5)
        daemon, sender = stack.enter_context(fed_daemon(settings))
        topic, relay = stack.enter_context(bare_relay("benchmarks.mqtt_relay"))
        daemon.client.show("photograph", photographs(1)[0].read_bytes())
        daemon.wait_for_subscribers("gaze")
        paths = (sender, mqtt_receiver(port, "gazed/default/gaze")), (relay, mqtt_receiver(port, topic))
        yield from compare("MQTT", *latencies_ms(*paths, seconds=SECONDS / 4))


def pupil() -> Iterator[Row]:
    with fed_daemon({**REMOTE, "pupil.listen": "127.0.0.1:0"}) as (daemon, sender), bare_relay() as (address, relay):
        with zmq.Context.instance().socket(zmq.REQ) as remote:
            remote.connect(daemon.hello["pupil"])
            remote.send(b"SUB_PORT")
            bus = f"tcp://127.0.0.1:{remote.recv_string()}"
        daemon.client.show("photograph", photographs(1)[0].read_bytes())
        paths = (sender, zmq_receiver(bus)), (relay, zmq_receiver(address))
        yield from compare("Pupil endpoint", *latencies_ms(*paths, seconds=SECONDS / 4))


def run() -> Iterator[Row]:
    yield from websocket(1)
    yield from websocket(100)
    yield from with_the_page_open()
    yield from mqtt()
    yield from pupil()
