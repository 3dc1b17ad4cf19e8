"""Where gazed.js takes a page to be on the screen, against where a real X display shows it."""

import subprocess
from contextlib import ExitStack, closing

import numpy as np
import pytest
from PIL import ImageGrab

from gazed.client.testing import wait_until
from tests.client.sites import served, taken, until
from tests.conftest import program
from tests.firefox import Firefox

SPOT = """<body style="margin: 0; height: 3000px"><div id="spot" data-gaze-region="spot"
  style="position: absolute; left: 100px; top: 900px; width: 40px; height: 30px; background: #f0f"></div>"""
SCREEN_PX = 2200, 1500


def move_mouse(display, x, y):
    command = [program("xdotool"), "mousemove", str(int(x)), str(int(y))]
    subprocess.run(command, env={"DISPLAY": display.name}, check=True)


def spot_on(display):
    """Return the middle of the spot, once it is drawn."""

    def found():
        rows, columns = np.nonzero((np.asarray(ImageGrab.grab(xdisplay=display.name)) == (255, 0, 255)).all(axis=2))
        return len(rows) and (columns.mean(), rows.mean())

    return wait_until(found, 20, "the spot")


@pytest.mark.parametrize("ratio", [1, 1.5, 2])
@pytest.mark.parametrize("browser", ["chromium", "firefox"])
def test_gaze_lands_on_the_page_and_not_from_its_toolbar(request, xvfb, daemon, site, tmp_path, browser, ratio):
    display = xvfb(SCREEN_PX)
    with ExitStack() as stack:
        if browser == "firefox":
            firefox = Firefox(program("firefox-esr"), tmp_path / "profile", display=display.name, ratio=ratio)
            page = stack.enter_context(closing(firefox))
        else:
            flags = f"--force-device-scale-factor={ratio}", "--window-size=900,600", "--window-position=60,40"
            launch = request.getfixturevalue("chromium")
            page = stack.enter_context(launch(tmp_path / "profile", *flags, display=display.name)).pages[0]
        site.open(page, daemon, SPOT)
        page.evaluate("scrollTo(0, 800); gazed.showPage('page')")
        assert page.evaluate("devicePixelRatio") == ratio
        x, y = spot_on(display)
        page.evaluate("gazed.update('page')")
        daemon.look_at((x, y), 100)
        assert taken(page, "enter") == ["enter spot"]
        gaze = page.evaluate("gaze")
        assert (gaze["pageX"], gaze["pageY"]) == pytest.approx((120, 915), abs=1.5)
        assert (gaze["image_x"], gaze["image_y"]) == pytest.approx((119.5, 914.5), abs=1.5)
        daemon.look_at((x, y - 130 * ratio), 60)
        taken(page)
        assert page.evaluate("[gaze.stimulus, gaze.pageY, gaze.clientY < 0]") == [None, None, True]


@pytest.mark.parametrize("where", ["frame", "foreign frame", "beside a panel"])
def test_an_unknown_viewport_gives_no_position_until_the_mouse_moves(chromium, xvfb, daemon, site, tmp_path, where):
    display, url = xvfb((1280, 1024), "-noreset"), site.add(daemon, SPOT)
    move_mouse(display, 1270, 1020)
    flags = ["--window-size=1200,900", "--window-position=0,0"]
    if where == "beside a panel":
        flags.append("--auto-open-devtools-for-tabs")
    with chromium(tmp_path / "profile", *flags, display=display.name) as browser, ExitStack() as stack:
        page = browser.pages[0]
        if where == "beside a panel":
            page.goto(url)
            until(page, "innerWidth < 1000 || innerHeight < 600")
        else:
            (tmp_path / "outer").mkdir()
            outer = stack.enter_context(served(tmp_path / "outer")) if where == "foreign frame" else site
            page.goto(outer.add(daemon, f"<iframe src={url} style='margin: 200px' width=500 height=400></iframe>", ""))
            page = page.frames[1]
        until(page, "window.gazed?.status")
        page.evaluate("scrollTo(0, 800); gazed.showPage('page')")
        x, y = spot_on(display)
        daemon.look_at((x, y), 100)
        assert taken(page, "enter") == [] and page.evaluate("[gaze.stimulus, gaze.clientX]") == [None, None]
        for step in (60, 70):
            move_mouse(display, x + step, y + 50)
        until(page, "gaze.clientX > 185")
        daemon.look_at(page.locator("#spot"), 100)
        assert taken(page, "enter") == ["enter spot"]
        assert page.evaluate("[gaze.screen_x, gaze.screen_y]") == pytest.approx([x, y], abs=1.5)


def test_an_emulated_viewport_is_the_screen(daemon, site):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flag = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        page = playwright.chromium.launch(executable_path=program("chromium"), args=[flag]).new_page()
        site.open(page, daemon, SPOT)
        page.evaluate("scrollTo(0, 220); gazed.showPage('page')")
        box = page.locator("#spot").bounding_box()
        daemon.follow([((box["x"] + 20, box["y"] + 15), 100), (None, 400), (page.locator("#spot"), 100)])
        assert taken(page, "enter") == ["enter spot"] * 2
