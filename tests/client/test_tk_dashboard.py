"""The tkinter example on a real X display, which the daemon reads."""

import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

from gazed.client.testing import private_daemon, wait_until
from tests.support import ROOT

pytest.importorskip("tkinter")

# Tk ends the process if its display goes first, so the window has a process of its own.
DRIVER = """
import sys, tkinter as tk
from examples.tk_dashboard import Dashboard, URGENT
from gazed.client import Client

def obey(*_):
    name = sys.stdin.readline().strip()
    if name:
        dashboard.tiles[name].set_alert("overheating")
    print(",".join(name for name, tile in dashboard.tiles.items() if tile["background"] == URGENT), flush=True)

root = tk.Tk()
root.geometry("+200+100")
dashboard = Dashboard(root, Client(sys.argv[1]), patience_s=0.5)
root.tk.createfilehandler(sys.stdin, tk.READABLE, obey)
root.mainloop()
"""


def test_an_unseen_alert_lights_up_until_it_is_seen(xvfb):
    display = xvfb((1280, 720))
    with (
        private_daemon(settings={"screen.source": display.name, "screen.size_px": [1280, 720]}) as daemon,
        subprocess.Popen(
            [sys.executable, "-c", DRIVER, daemon.address],
            cwd=ROOT,
            env={**os.environ, "DISPLAY": display.name},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as window,
        ExitStack() as stack,
    ):
        stack.callback(window.terminate)

        def lit(alert=""):
            print(alert, file=window.stdin, flush=True)
            return window.stdout.readline().strip()

        wait_until(lambda: daemon.client.status()["stimulus"], 20)
        wait_until(lambda: any(region.rect[0] > 400 for region in daemon.client.latest("stimulus").regions), 20)
        daemon.follow([(f"Pump {number}", 250) for number in (4, 3, 2, 1)])
        assert lit("Pump 4") == ""
        wait_until(lambda: lit() == "Pump 4")
        daemon.look_at("Pump 1", ms=300)
        assert lit() == "Pump 4"
        daemon.look_at("Pump 4", ms=250)  # Too short for a dwell, so only `change` can tell.
        wait_until(lambda: lit() == "")
        daemon.look_at("Pump 1", ms=1000)
        assert lit() == ""  # The border's going out is no new alert.
