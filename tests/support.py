"""What the tests of the daemon and its commands share."""

import csv
import json
import socket
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from gazed.client import Stimulus
from gazed.client.testing import FREE_PORTS as FREE_SETTINGS
from gazed.client.testing import wait_until
from gazed.drivers.recording.file import Header, RecordingWriter
from gazed.models.geometry.screen import ScreenFacts
from gazed.models.pipeline import inputs

ROOT = Path(__file__).parents[1]
# Written by the first release: a remote and a head-mounted recording, and its config.toml.
VERSION_1 = ROOT / "tests/released/version_1.mcap"
HEAD_MOUNTED = ROOT / "tests/released/version_1_head_mounted.mcap"
VERSION_1_CONFIG = ROOT / "tests/released/version_1.toml"
ACME = ROOT / "tests/drivers/acme"  # Another maker's package, which adds a tracker.
GAZED = (sys.executable, "-m", "gazed.cli")
FREE_PORTS = [f"--set={key}={value}" for key, value in FREE_SETTINGS.items()]
SCREEN = {"screen.size_px": [1280, 1024], "screen.size_mm": [376, 301], "screen.distance_mm": 700}
PUSH = {"tracker.driver": "push", **SCREEN}
ON_SCREEN = [f"{key}={value}" for key, value in SCREEN.items()]  # The screen, as `load_config` takes it.
PLACES = (300, 300), (900, 320), (640, 512), (350, 760), (950, 700)


def gazed(*arguments, **options):
    """Run a command to its end."""
    return subprocess.run([*GAZED, *map(str, arguments)], capture_output=True, text=True, timeout=100, **options)


@contextmanager
def simulator(*arguments):
    """Run `gazed simulate`, on a free port unless told otherwise. Yields its `tracker` and `camera` addresses."""
    command = [
        *GAZED,
        "simulate",
        "--listen=127.0.0.1:0",
        "--send-to=sender",
        "--print-addresses",
        *map(str, arguments),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())
        finally:
            process.terminate()


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(socket.AF_INET, kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def png(seed=0, size_px=(320, 256)):
    """The file of a picture of coloured blocks."""
    blocks = np.random.default_rng(seed).integers(0, 256, (16, 20, 3), np.uint8)
    return cv2.imencode(".png", cv2.resize(blocks, size_px, interpolation=cv2.INTER_NEAREST))[1].tobytes()


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def first(subscription, condition=lambda _: True, timeout_s=20):
    """The next message that meets the condition."""
    return wait_until(lambda: next(filter(condition, subscription.pending()), None), timeout_s, "a message")


def problems(daemon):
    """What `status` says is wrong, as one text."""
    return "; ".join(f"{problem['part']}: {problem['message']}" for problem in daemon.client.status()["problems"])


def write_gaze(path, samples, stimulus=None):
    """A plain CSV at 50 Hz, whose gaze rests for 400 ms in each of five places in turn."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["t_us", "x", "y", *(["stimulus"] if stimulus else [])])
        for index in range(samples):
            writer.writerow([index * 20_000, *PLACES[index // 20 % 5], *([stimulus] if stimulus else [])])
    return path


def three_showings(folder):
    """A recording of `a`, `b` and `c` for 10 s each, with a marker at each start. Its showings count from 3."""
    path, start_us = folder / "three.mcap", 7_000_000
    with path.open("wb") as file:
        writer = RecordingWriter(file, Header(), start_us)
        writer.write(inputs.Start(start_us, start_us, first_showing=3))
        writer.write(inputs.Setup(start_us, start_us, "screen", 40.0, ScreenFacts((1280, 1024), (376, 301), 700)))
        for index in range(1501):
            t_us = start_us + index * 20_000
            if index in (0, 500, 1000):
                id = "abc"[index // 500]
                writer.write(inputs.Picture(t_us, t_us, id, inputs.NO_PIXELS, (1280, 1024)))
                writer.write(inputs.Show(t_us, t_us, id))
                writer.write(Stimulus(t_us=t_us, stimulus=id, showing=3 + index // 500))
                writer.write(inputs.Mark(t_us, t_us, f"to {id}"))
            writer.write(inputs.Sample(t_us, t_us, *PLACES[index // 20 % 5]))
        writer.finish()
    return path


def reports(daemon, words):
    """A fault is to be in `status` within a second."""
    wait_until(lambda: words in problems(daemon), 1, f"{words!r} in status")


def recovers(daemon, timeout_s=2):
    """Its end is to leave no problem, and fresh gaze, within two seconds."""
    wait_until(lambda: not problems(daemon) and daemon.client.latest("gaze", 0), timeout_s, "recovery")


def with_patch(folder, code):
    """The environment in which a daemon runs this code first."""
    (folder / "sitecustomize.py").write_text(textwrap.dedent(code))
    return {"PYTHONPATH": str(folder)}


def with_trackers(folder, **targets):
    """The environment in which these entry points of `gazed.trackers` are installed."""
    (metadata := folder / "trackers-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: trackers\nVersion: 1\n")
    lines = (f"{name} = {target}" for name, target in targets.items())
    (metadata / "entry_points.txt").write_text("\n".join(["[gazed.trackers]", *lines]))
    return {"PYTHONPATH": f"{folder}:{ACME}"}


def with_quick_validations(folder):
    """The environment in which a validation spends a third of a second on each target."""
    code = "from gazed.daemon.control import validator as c; c.SETTLE_S, c.MEASURE_S = 0.02, 0.3"
    return with_patch(folder, code)


def peak_px(message, size_px, within_y=(0, 10**9)):
    """Where a map of a picture of this size is highest, between these two heights. None if it is empty there."""
    rows, columns = message.shape
    ys = (np.arange(rows) + 0.5) * size_px[1] / rows
    part = message.array * ((within_y[0] <= ys) & (ys < within_y[1]))[:, None]
    row, column = np.unravel_index(part.argmax(), part.shape)
    return ((column + 0.5) * size_px[0] / columns, ys[row]) if part.any() else None


def serve_page(page, daemon, html):
    """Open this text as a page on loopback, with `window.gazed` connected to the daemon."""
    page.goto(f"{daemon.hello['web']}nothing")  # Unlike gazed's pages, its "no such page" has no CSP.
    page.set_content(html)
    page.evaluate("async () => { window.gazed = new (await import('/gazed.js')).Gazed(); }")


def shares(page, **options):
    """Call `shareScreen` on a click. Returns the surface that is shared, or why none is."""
    page.evaluate("(options) => { onclick = () => { window.sharing = gazed.shareScreen(options); }; }", options)
    page.mouse.click(5, 5)
    return page.evaluate("sharing.then(({ surface }) => surface, (error) => error.message)")
