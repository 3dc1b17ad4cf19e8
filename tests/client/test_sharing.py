"""`shareScreen` and the page at /share, in real browsers."""

import os
import signal
from contextlib import closing, suppress

import numpy as np
import pytest

from gazed.client import TimedOut
from gazed.client.testing import private_daemon, wait_until
from tests.client.sites import until
from tests.conftest import program
from tests.firefox import Firefox
from tests.support import first, free_port, peak_px, serve_page, shares

PAGE = """<!doctype html><body style="margin: 0; height: 4000px; background: #f5f5f5">
<style>div { position: absolute; padding: 20px; margin: -20px; border-radius: 50%; background: #d22 }</style>
<div style="left: 200px; top: 150px"></div><div style="left: 550px; top: 2200px"></div>
<div style="left: 100px; top: 3100px"></div>"""
OWN_TAB = "--auto-accept-this-tab-capture"
ENTIRE_SCREEN = "--auto-select-desktop-capture-source=Entire screen"
# The page misses every frame while `isMissing`, as it can miss the first on a busy machine.
MISSING = """() => {
  [window.isMissing, window.missed] = [true, 0];
  const Real = MediaStreamTrackProcessor;
  const transform = (frame, out) => (isMissing ? (missed++, frame.close()) : out.enqueue(frame));
  window.MediaStreamTrackProcessor = class {
    constructor(init) { this.readable = new Real(init).readable.pipeThrough(new TransformStream({ transform })); }
  };
  onclick = () => { window.sharing = gazed.shareScreen().then(({ surface }) => surface, (error) => error.message); };
}"""
BOX = np.full((80, 200, 3), (220, 40, 40), np.uint8)


def sees_a_box(daemon, display, y):
    with daemon.client.subscribe("change") as changes:
        with suppress(TimedOut):  # The browser slides a notice in as it starts to share, which is a scroll.
            while changes.receive(0.7):
                pass
        display.paint(BOX, 1000, y)
        change = first(changes, lambda it: it.rect[0] + it.rect[2] > 1100)  # The browser's window is left of that.
    assert change.rect == pytest.approx((1000, y, 200, 80), abs=16)


def wait_for_picture(daemon, id, timeout_s=20):
    wait_until(lambda: daemon.client.status()["stimulus"] == id, timeout_s, f"the picture {id}")


@pytest.mark.parametrize("ratio", [1, 2])
def test_a_shared_tab_gives_the_page_its_saliency_wherever_it_is_scrolled_and_resized(chromium, tmp_path, ratio):
    def has_peak(x, y):
        size_px = daemon.client.latest("stimulus").size_px
        near = pytest.approx((x, y), abs=50)
        first(maps, lambda it: it.stimulus == "page" and peak_px(it, size_px, (y - 400, y + 400)) == near)

    flags = OWN_TAB, f"--force-device-scale-factor={ratio}", "--window-size=900,700", "--window-position=150,60"
    with chromium(tmp_path / "profile", *flags) as browser, private_daemon() as daemon:
        page, maps = browser.pages[0], daemon.client.subscribe("map.saliency")
        serve_page(page, daemon, PAGE)
        page.evaluate("gazed.showPage('page')")
        assert shares(page) == "tab"
        has_peak(200, 150)
        page.evaluate("scrollTo(0, 2000)")
        has_peak(550, 2200)
        window = (cdp := browser.new_cdp_session(page)).send("Browser.getWindowForTarget")["windowId"]
        cdp.send("Browser.setWindowBounds", {"windowId": window, "bounds": {"width": 1100, "height": 520}})
        page.evaluate("scrollTo(0, 3000)")
        has_peak(100, 3100)
        assert daemon.client.status()["screen_size_px"] == [2560, 1600]

        page.evaluate("gazed.hide()")
        wait_for_picture(daemon, "screen")
        page.evaluate("sharing.then((stop) => stop())")
        wait_for_picture(daemon, None)
        assert page.evaluate("sharing.then((stop) => stop.ended)") is None


def test_a_still_tab_is_asked_for_frames_until_one_comes_or_it_is_given_up(chromium, daemon, tmp_path):
    with chromium(tmp_path / "profile", OWN_TAB) as browser:
        page = browser.pages[0]
        for then, outcome in [
            ("isMissing = false", "tab"),
            ("void (performance.now = () => 1e9)", "the browser gave no frame"),
        ]:
            serve_page(page, daemon, PAGE)
            page.evaluate("gazed.showPage('page')")
            page.evaluate(MISSING)
            page.mouse.click(5, 5)
            until(page, "missed >= 8")
            page.evaluate(then)
            assert page.evaluate("sharing") == outcome


def test_what_cannot_be_shared_is_refused_and_a_shared_tab_is_hidden_behind_another(chromium, xvfb, tmp_path):
    flags = OWN_TAB, "--auto-select-tab-capture-source-by-title=Other", "--window-size=900,600"
    with chromium(tmp_path / "profile", *flags, display=xvfb().name) as browser, private_daemon() as daemon:
        browser.pages[0].evaluate("document.title = 'Other'")
        page = browser.new_page()
        serve_page(page, daemon, PAGE)
        assert "cannot tell where that tab is" in shares(page)
        assert 'must be "tab" or "screen"' in shares(page, surface="window")
        serve_page(page, daemon, f"""<meta http-equiv="Content-Security-Policy" content="worker-src 'self'">{PAGE}""")
        assert "must allow worker-src blob:" in shares(page)
        assert daemon.client.status()["stimulus"] is None

        serve_page(page, daemon, PAGE)
        page.evaluate("document.hasFocus = () => false; gazed.showPage('page')")  # Playwright feigns the focus.
        assert shares(page) == "tab"
        browser.pages[0].bring_to_front()
        wait_for_picture(daemon, None)
        page.bring_to_front()
        wait_for_picture(daemon, "page")


def test_the_share_page_tells_the_truth_through_restarts_and_its_pixels_end_with_it(chromium, xvfb, tmp_path):
    def says(state, fault=""):
        page.get_by_role("status").get_by_text(state, exact=True).wait_for()
        page.locator("#fault").filter(has_text=fault).wait_for(state="visible" if fault else "hidden")

    display, listen = xvfb((1280, 720)), {"web.listen": f"127.0.0.1:{free_port()}"}
    flags = ENTIRE_SCREEN, "--window-size=700,500", "--window-position=0,0"
    with chromium(tmp_path / "profile", *flags, display=display.name) as browser:
        page = browser.pages[0]
        with private_daemon(settings={**listen, "screen.size_px": [1280, 1024]}) as daemon:
            page.goto(f"{daemon.hello['web']}share")
            page.click("#share")
            says("Sharing, but gazed cannot use it.", "1280 x 720, but the screen is 1280 x 1024")
        says("Paused until gazed is back.", "cannot be reached")
        with private_daemon(settings={**listen, "screen.source": display.name}):
            says("Not sharing.", "unset screen.source")
        with private_daemon(settings=listen) as daemon:
            page.click("#share")
            says("Sharing the screen.")
            sees_a_box(daemon, display, 300)
            page.click("#stop")
            says("Not sharing.")
            wait_for_picture(daemon, None)

            page.click("#share")
            wait_for_picture(daemon, "screen")
            processes = browser.browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
            for process in processes:
                if process["type"] == "renderer":
                    os.kill(process["id"], signal.SIGKILL)
            wait_for_picture(daemon, None)


def test_firefox_shares_the_entire_screen(xvfb, tmp_path):
    display = xvfb((1280, 720))
    with (
        private_daemon() as daemon,
        closing(Firefox(program("firefox-esr"), tmp_path / "profile", display=display.name)) as page,
    ):
        page.goto(f"{daemon.hello['web']}share")
        wait_until(lambda: page.evaluate("!document.getElementById('share').disabled"))
        page.click("#share")
        wait_for_picture(daemon, "screen")
        assert daemon.client.status()["screen_size_px"] == [1280, 720]
        sees_a_box(daemon, display, 300)
        assert not page.errors
