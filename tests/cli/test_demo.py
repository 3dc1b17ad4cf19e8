import json
import signal
import subprocess
import sys

import pytest

from examples.adaptive_menu import screenshot
from gazed.client.testing import Daemon
from tests.support import FREE_PORTS, GAZED, ROOT, first, gazed, png

EXAMPLES = ROOT / "examples"


@pytest.fixture(scope="module")
def demo():
    with Daemon("demo") as daemon:
        yield daemon


def test_the_demo_tells_what_it_sees_and_stops_cleanly_on_ctrl_c():
    with subprocess.Popen([*GAZED, "demo", *FREE_PORTS], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        lines = []
        while not any(b"looking at" in line for line in lines):
            lines.append(process.stdout.readline())
            assert lines[-1], process.stderr.read()
        process.send_signal(signal.SIGINT)
        rest, errors = process.communicate()
    assert b"simulated" in lines[0] and any(b"recognised" in line for line in lines)
    assert process.returncode == 0 and rest.endswith(b"Stopped.\n") and b"Traceback" not in errors


def test_the_plain_subscriber_prints_fixations(demo):
    command = [sys.executable, EXAMPLES / "subscriber.py", demo.hello["events"]]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        stimulus, x, y = process.stdout.readline().split()
        process.kill()
    assert stimulus in ("temple", "operations", "dashboard", "flower", "balloons", "town") and min(int(x), int(y)) >= 0


def test_watch_and_status_print_json_lines(demo):
    lines = gazed("watch", "gaze", "-n", 3, "--address", demo.address).stdout.splitlines()
    assert [json.loads(line)["topic"] for line in lines] == ["gaze"] * 3
    assert json.loads(gazed("status", "--address", demo.address).stdout)["simulated"] is True
    mistyped = gazed("watch", "gazes", "--address", demo.address)
    assert mistyped.returncode == 1 and "fixation" in mistyped.stderr and "Traceback" not in mistyped.stderr


def test_a_picture_shown_with_ctl_appears_on_the_simulated_screen(demo, tmp_path):
    (tmp_path / "menu.png").write_bytes(screenshot())
    reply = gazed("ctl", "show", "menu", tmp_path / "menu.png", "content=page", "--address", demo.address)
    assert json.loads(reply.stdout)["size_px"] == [1280, 1024]
    sample = first(demo.client.subscribe("gaze"), lambda sample: sample.stimulus)
    assert sample.stimulus == "menu" and sample.screen_x == pytest.approx(sample.image_x)


def test_the_demo_can_be_a_remote_tracker():
    with Daemon("demo", settings={"tracker.space": "screen"}) as daemon:
        gaze = daemon.client.subscribe("gaze")
        assert first(gaze, lambda sample: sample.stimulus).screen_x is not None
        daemon.client.show("mine", png())
        first(gaze, lambda sample: sample.stimulus == "mine")
