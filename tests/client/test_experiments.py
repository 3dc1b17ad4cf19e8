"""The PsychoPy and pygame examples, on a real X display and against a real daemon."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageGrab

from gazed.client.testing import private_daemon, wait_until
from tests.conftest import program, unavailable
from tests.support import ROOT, first

# Notes each flip on the daemon's clock, and where the frame is red.
WATCHED_EXPERIMENT = """
import json, time
import numpy as np
from examples import psychopy_experiment as experiment

def flip(win, real=experiment.visual.Window.flip):
    rgb = np.asarray(win._getFrame(buffer="back")).astype(int)
    ys, xs = np.nonzero(rgb[..., 0] - rgb[..., 1] > 128)
    before_us, t_s, after_us = time.monotonic() * 1e6, real(win), time.monotonic() * 1e6
    rect = [xs.min(), ys.min(), np.ptp(xs) + 1, np.ptp(ys) + 1] if len(xs) else None
    print(json.dumps([before_us, after_us, rect], default=int))
    time.sleep(0.05)  # So the time at which gazed hears of a flip is not the flip's.
    return t_s

def main(run_trial=experiment.run_trial):
    def watched(*arguments):
        experiment.visual.Window.flip = flip
        run_trial(*arguments)
    experiment.run_trial, experiment.CROSS_S, experiment.PICTURE_S = watched, 0.1, 0.2
    experiment.main()

main()
"""


def test_psychopy_tells_where_each_picture_was_and_when_it_was_flipped(xvfb, tmp_path):
    python = ROOT / ".venv-psychopy/bin/python"
    if not python.exists():
        unavailable("needs PsychoPy: run `make psychopy`")
    for name, size_px in ("small", (300, 200)), ("wide", (1600, 400)):
        Image.new("RGB", size_px, "red").save(tmp_path / f"{name}.png")
    display = xvfb((800, 600))
    with private_daemon() as daemon, daemon.client.subscribe("stimulus", "marker") as subscription:
        result = subprocess.run(
            [python, "-c", WATCHED_EXPERIMENT, "p01", tmp_path / "small.png", tmp_path / "wide.png"],
            cwd=ROOT,
            env={**os.environ, "DISPLAY": display.name, "GAZED_CONTROL": daemon.address, "HOME": str(tmp_path)},
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stderr
        (recording,) = daemon.folder.glob("*p01*.mcap")
        assert str(recording) in result.stdout
        messages = list(subscription.pending())
    flips = [json.loads(line) for line in result.stdout.splitlines() if line.startswith("[")]
    markers = [message for message in messages if message.topic == "marker"]
    assert [(marker.label, marker.values["trial"]) for marker in markers] == [
        (label, trial) for trial in (1, 2) for label in ("trial start", "trial end")
    ]
    screens = {message.t_us: message for message in messages if message.topic == "stimulus"}
    assert [screens[marker.t_us].stimulus for marker in markers] == ["small", None, "wide", None]
    for marker, (before_us, after_us, rect) in zip(markers, flips[1:3] + flips[4:6], strict=True):
        assert before_us - 10_000 < marker.t_us < after_us + 10_000
        assert screens[marker.t_us].rect == (rect and pytest.approx(rect, abs=1))


def test_the_pygame_window_is_sharp_where_the_eye_is_wherever_the_window_goes(xvfb):
    display = xvfb((1280, 720))
    with private_daemon() as daemon, daemon.client.subscribe("stimulus") as shown:
        environment = {**os.environ, "DISPLAY": display.name, "GAZED_CONTROL": daemon.address}

        def is_sharp_only_at(x, y):
            daemon.client.request("point", at=(x, y))
            left, top, width, height = map(int, rect)
            grey = ImageGrab.grab((left, top, left + width, top + height), xdisplay=display.name).convert("L")
            ys, xs = np.nonzero(np.asarray(grey) < 20)  # Blurred text has no black.
            return len(xs) and abs(xs + left - x).max() <= 131 and abs(ys + top - y).max() <= 46

        with subprocess.Popen([sys.executable, ROOT / "examples/pygame_window.py"], env=environment) as window:
            try:
                before = first(shown, lambda message: message.stimulus)
                rect = before.rect
                wait_until(lambda: is_sharp_only_at(500, 280), 20, "sharp text")
                move = [program("xdotool"), "search", "--onlyvisible", "--class", ".", "windowmove", "30", "60"]
                subprocess.run(move, env=environment, check=True)
                after = first(shown, lambda message: message.rect == (30, 60, 800, 450))
                rect = after.rect
                assert after.showing == before.showing
                wait_until(lambda: is_sharp_only_at(400, 350), 20, "sharp text in the moved window")
            finally:
                window.terminate()  # SDL makes a QUIT event of it.
        assert window.returncode == 0
        assert first(shown, lambda message: message.stimulus is None)
