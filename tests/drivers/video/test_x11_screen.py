"""The screen of real X servers."""

import mmap
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest

from gazed.client.protocol.errors import GazedError
from gazed.client.testing import wait_until
from gazed.drivers.clock import now_us
from gazed.drivers.video import x11_screen
from gazed.models.cells import halve
from tests.conftest import program
from tests.drivers.video.watching import watching

SIZE_PX = 640, 480


def noise(seed, size_px=SIZE_PX):
    return np.random.default_rng(seed).integers(0, 256, (size_px[1], size_px[0], 3), np.uint8)


def xrandr(display, *arguments):
    subprocess.run([program("xrandr"), "-d", display.name, *arguments], check=True, capture_output=True)


def split(display):
    xrandr(display, "--setmonitor", "DP-1", "400/100x480/120+0+0", "screen")
    xrandr(display, "--setmonitor", "HDMI-1", "240/60x300/75+400+20", "none")


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture
def only_when_told(monkeypatch):
    monkeypatch.setattr(x11_screen, "_CHECK_US", 30_000_000)


@pytest.mark.parametrize("lacking", [None, "MIT-SHM", "DAMAGE", "RANDR"])
def test_the_first_picture_comes_at_once_and_then_only_changes(xvfb, only_when_told, lacking):
    display = xvfb(SIZE_PX, *(["-extension", lacking] if lacking else []))
    display.paint(picture := noise(0))
    with watching(f"{display.name}.0") as screen:
        screen.shows(picture)
        grabs = screen.part.counts["grabs"]
        display.paint(picture)
        wait_until(lambda: screen.part.counts["grabs"] > grabs)
        time.sleep(0.1)  # So that no grab is under way.
        picture[479, 639, 2] ^= 1
        before_us = now_us()
        display.paint(picture[479:, 639:], 639, 479)
        screen.shows(picture)
        assert len(screen.snapshots) == 2 and not list(screen.part.problems()) and not screen.part.is_file
        assert lacking == "DAMAGE" or before_us < screen.snapshots[1].t_us < now_us()
        assert np.array_equal(screen.snapshots[0].rgb, noise(0))


def test_a_large_screen_is_halved_and_a_still_one_is_not_read(xvfb, only_when_told):
    display = xvfb((1920, 1080))
    display.paint(picture := noise(0, (1920, 1080)))
    with watching(display.name) as screen:
        screen.shows(halve(picture))
        time.sleep(0.3)
        assert (screen.snapshots[0].size_px, screen.snapshots[0].scale) == ((1920, 1080), 2)
        assert screen.part.counts["grabs"] <= 2


def test_a_flood_of_changes_is_thinned_and_its_last_is_kept(xvfb, only_when_told):
    display = xvfb(SIZE_PX)
    with watching(display.name) as screen:
        for seed in range(60):
            display.paint(noise(seed))
        screen.shows(noise(59))
        assert np.diff([snapshot.t_us for snapshot in screen.snapshots]).min() >= 33_000


def test_drawing_that_the_server_does_not_tell_of_is_found_and_then_followed(xvfb, tmp_path, monkeypatch):
    monkeypatch.setattr(x11_screen, "_CHECK_US", 100_000)
    display = xvfb(SIZE_PX, "-fbdir", tmp_path, "-nocursor")
    with (
        (tmp_path / "Xvfb_screen0").open("r+b") as file,
        mmap.mmap(file.fileno(), 0) as framebuffer,
        watching(display.name) as screen,
    ):
        wait_until(lambda: screen.part.counts["grabs"] > 2)
        for grey in (50, 100, 150):
            framebuffer[-640 * 480 * 4 :] = bytes([grey]) * (640 * 480 * 4)
            screen.shows(np.full((480, 640, 3), grey))
            monkeypatch.setattr(x11_screen, "_CHECK_US", 30_000_000)


def test_a_window_under_a_compositing_manager_is_followed(xvfb, only_when_told):
    import xcffib
    from xcffib import xproto

    display = xvfb(SIZE_PX)
    x = xcffib.connect(display.name)
    manager = x.core.InternAtom(False, 13, "_NET_WM_CM_S0").reply().atom
    with running(program("xcompmgr"), "-d", display.name), watching(display.name) as screen:
        wait_until(lambda: x.core.GetSelectionOwner(manager).reply().owner)
        window, root = x.generate_id(), x.setup.roots[0].root
        x.core.CreateWindow(24, window, root, 0, 0, *SIZE_PX, 0, xproto.WindowClass.InputOutput, 0, 0, [])
        x.core.MapWindow(window)
        for colour in (b"\xff\x00\x00", b"\x10\x20\x30"):
            x.core.ChangeWindowAttributes(window, xproto.CW.BackPixel, [int.from_bytes(colour)])
            x.core.ClearArea(False, window, 0, 0, 0, 0)
            x.flush()
            screen.shows(np.full((480, 640, 3), list(colour)))
    x.disconnect()


def test_a_change_of_resolution_is_followed_without_a_loss(xvfb, only_when_told):
    display = xvfb(SIZE_PX)
    xrandr(display, "--newmode", "small", "10", "320", "320", "320", "320", "200", "200", "200", "200")
    xrandr(display, "--addmode", "screen", "small")
    with watching(display.name) as screen:
        for mode, size_px in (("small", (320, 200)), ("640x480", SIZE_PX)):
            xrandr(display, "--output", "screen", "--mode", mode)
            display.paint(picture := noise(1, size_px))
            screen.shows(picture)
            assert screen.snapshots[-1].size_px == size_px and not screen.losses


def test_the_server_may_go_and_come_back(xvfb):
    number = 2000 + os.getpid() % 5000  # Not the first free one, which another test would take meanwhile.
    black = np.zeros((480, 640, 3))
    with watching(f":{number}") as screen:
        screen.reports("has no X server that answers")
        for visit in (1, 2):
            display = xvfb(SIZE_PX, name=f":{number}")
            wait_until(lambda visit=visit: len(screen.snapshots) == visit)
            screen.shows(black)
            assert not list(screen.part.problems())
            display.close()
            screen.reports("has no X server that answers")
        assert screen.losses == [1, 2]


def test_a_server_that_hangs_is_a_problem(xvfb, monkeypatch):
    monkeypatch.setattr(x11_screen, "_FROZEN_US", 1_200_000)
    display = xvfb(SIZE_PX)
    with watching(display.name) as screen:
        wait_until(lambda: screen.snapshots)
        display.process.send_signal(signal.SIGSTOP)
        try:
            screen.reports("has stopped answering")
        finally:
            display.process.send_signal(signal.SIGCONT)
        wait_until(lambda: not list(screen.part.problems()))


def test_no_permission_is_told_from_no_server(xvfb, tmp_path, monkeypatch):
    def add_cookie(file, display):
        subprocess.run([program("xauth"), "-f", file, "add", display, ".", "5a" * 16], check=True, capture_output=True)

    add_cookie(tmp_path / "server", ":0")  # The server takes every cookie in its file.
    display = xvfb(SIZE_PX, "-auth", tmp_path / "server")
    monkeypatch.setenv("XAUTHORITY", str(tmp_path / "client"))
    with watching(display.name) as screen:
        assert "XAUTHORITY" in screen.reports("no permission")
        add_cookie(tmp_path / "client", display.name)
        wait_until(lambda: screen.snapshots)
    with watching(f"{display.name}.3") as screen:
        screen.reports("is no screen of its X server")


@pytest.mark.parametrize("depth", [8, 16, 30])
def test_another_depth_is_refused(xvfb, depth):
    with (
        pytest.raises(GazedError, match=rf"screen\.source: .* colour depth of {depth}.*depth of 24"),
        watching(xvfb(SIZE_PX, depth=depth).name),
    ):
        pass


def test_one_of_several_monitors_must_be_named(xvfb, only_when_told):
    display = xvfb(SIZE_PX)
    split(display)
    display.paint(picture := noise(0))
    listed = rf'"{display.name}/DP-1" \(400 x 480\), "{display.name}/HDMI-1" \(240 x 300\)'
    with pytest.raises(GazedError, match=f"has 2 monitors.*{listed}"), watching(display.name):
        pass
    with watching(f"{display.name}/HDMI-2") as screen:
        assert "HDMI-1" in screen.reports("has no monitor HDMI-2")
    xrandr(display, "--setmonitor", "beyond", "240/60x300/75+640+0", "none")
    with watching(f"{display.name}/beyond") as screen:
        screen.reports("outside its screen")
    with watching(f"{display.name}/HDMI-1") as screen:
        screen.shows(picture[20:320, 400:])
        time.sleep(0.1)
        grabs = screen.part.counts["grabs"]
        display.paint(noise(1, (400, 480)))
        time.sleep(0.1)
        assert screen.part.counts["grabs"] == grabs
        display.paint(noise(2))
        screen.shows(noise(2)[20:320, 400:])


def test_a_mirror_is_no_second_monitor_but_one_that_is_plugged_in_is(xvfb):
    display = xvfb(SIZE_PX)
    xrandr(display, "--setmonitor", "mirror", "640/100x480/75+0+0", "none")
    with watching(display.name) as screen:
        wait_until(lambda: screen.snapshots)
        xrandr(display, "--setmonitor", "HDMI-1", "240/60x300/75+400+20", "none")
        screen.reports("HDMI-1")
        xrandr(display, "--delmonitor", "HDMI-1")
        wait_until(lambda: len(screen.snapshots) == 2)
        assert screen.losses == [1]


def test_wayland_is_refused_but_a_private_x_server_in_its_session_is_not(xvfb, tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("run")
    for name, value in {"XDG_RUNTIME_DIR": folder, "WAYLAND_DISPLAY": "test", "XDG_SESSION_TYPE": "wayland"}.items():
        monkeypatch.setenv(name, str(value))
    weston = "--backend=headless-backend.so", "--shell=kiosk-shell.so", "--socket=test", "--no-config"
    with running(program("weston"), *weston):
        wait_until((folder / "test").exists, what="weston")
        read, write = os.pipe()
        with running(program("Xwayland"), "-rootless", "-nolisten", "tcp", "-displayfd", str(write), pass_fds=[write]):
            os.close(write)
            with os.fdopen(read) as ready:
                name = f":{int(ready.readline())}"
            for source in (name, "wayland-0", "/run/user/1000/wayland-1"):
                with pytest.raises(GazedError, match=r"screen\.source: .*Wayland.*from a browser"), watching(source):
                    pass
    with watching(xvfb(SIZE_PX).name) as screen:
        wait_until(lambda: screen.snapshots)


def test_no_other_source_loads_the_x_library():
    code = (
        "import sys, gazed.daemon.wiring, gazed.drivers.video.screen as screen;"
        "screen.open_screen(0, print, size_px=None, on_lost=print); assert 'xcffib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
