"""The calibration page in Chromium. A reload, a second page and a restart all show what the daemon knows."""

import math
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from gazed.client import RequestError
from gazed.client.testing import Daemon, wait_until
from tests.support import SCREEN, first, free_port, gazed, png, rows, simulator, with_patch

REMOTE = {"tracker.space": "screen"}
POINTER = {"tracker.driver": "pointer"}
expect.set_options(timeout=20_000)


def paced(folder, settle_s, measure_s):
    """The environment in which a validation spends this long on each target."""
    code = f"from gazed.daemon.control import validator as v; v.SETTLE_S, v.MEASURE_S = {settle_s}, {measure_s}"
    return with_patch(folder, code)


def open_page(page, daemon):
    page.set_viewport_size({"width": 1600, "height": 900})  # Emulates a screen that the window fills.
    page.goto(daemon.hello["web"] + "calibration")
    expect(page.locator("#validate")).to_be_enabled()
    return page


def start(page, daemon):
    """Press Validate, and return with the first target."""
    with daemon.client.subscribe("calibration") as messages:
        page.click("#validate")
        first(messages)


@pytest.fixture
def other(page, chromium, tmp_path):
    """A page in another browser. A second tab would take the full screen from the first."""
    with chromium(tmp_path / "other") as browser:
        yield browser.pages[0]


def test_it_calibrates_the_simulator_and_the_result_is_recorded(page, tmp_path):
    with Daemon("demo", settings=REMOTE) as daemon:
        messages, path = daemon.client.subscribe("calibration"), daemon.client.record_start()["path"]
        daemon.client.correct((9, 9))
        open_page(page, daemon).select_option("#points", "5")
        page.click("#calibrate")
        expect(page.locator("#hint")).to_be_visible()
        assert page.evaluate("document.fullscreenElement !== null")
        page.keyboard.press("Space")
        expect(page.locator("#target")).to_have_attribute("style", "left: 95.0391%; top: 5.0293%;")
        expect(page.locator("#message")).to_contain_text("is calibrated")
        assert [message.point for message in messages.pending()] == [1, 2, 3, 4, 5, None]
        assert daemon.client.status()["correction_px"] is None

        expect(page.locator("#stage")).to_be_hidden()
        page.click("#calibrate")
        expect(page.locator("#hint")).to_be_visible()
        page.keyboard.press("Escape")
        expect(page.locator("#message")).to_have_text("Cancelled.")
        daemon.client.record_stop()
        gazed("export", path, "-o", tmp_path / "out")
    assert [(row["label"], row["values"]) for row in rows(tmp_path / "out/markers.csv")] == [
        ("calibration", '{"points":5}')
    ]


def test_it_measures_a_separate_head_mounted_simulators_offset_and_removes_it(page):
    with simulator("--camera=127.0.0.1:0", "--offset-px", 12, -9) as at:  # 15 scene pixels.
        settings = {"tracker.address": at["tracker"], "camera.source": at["camera"], "camera.latency_ms": 80}
        with Daemon("run", settings=settings) as daemon:
            expect(open_page(page, daemon).locator("#elsewhere")).to_be_visible()
            page.click("#validate")
            expect(page.locator("#backdrop")).to_be_visible()
            expect(page.locator("#stage")).to_be_hidden()
            expected_deg = 15 / daemon.client.status()["px_per_degree"]
            assert float(page.inner_text("#accuracy").rstrip("°")) == pytest.approx(expected_deg, abs=0.15)
            page.click("#correct")
            expect(page.locator("#no-offset")).to_contain_text("No other suits")
            expect(page.locator("#verdict")).to_have_text("good, by estimate")
            assert math.dist(daemon.client.status()["correction_px"], (-12, 9)) < 2


def test_a_separate_remote_simulator_is_good_and_its_loss_is_shown(page, tmp_path):
    with ExitStack() as tracker:
        settings = {**REMOTE, "tracker.address": tracker.enter_context(simulator("--space=screen"))["tracker"]}
        with Daemon("run", settings=settings, environment=paced(tmp_path, 0.5, 0.3)) as daemon:
            with pytest.raises(RequestError, match=r"screen\.size_px"):
                daemon.client.request("validate")
            open_page(page, daemon).click("#validate")
            expect(page.locator("#verdict")).to_have_text("good")
            expect(page.locator("#caveats")).to_contain_text("set screen.size_mm and screen.distance_mm")
            expect(page.locator("#accuracy")).to_contain_text(" px")
            status = daemon.client.status()
            assert (status["screen_size_px"], status["px_per_degree"]) == ([1600, 900], None)

            start(page, daemon)
            tracker.close()
            expect(page.locator("#stage")).to_be_hidden()
            for _ in range(2):
                expect(page.locator("#message")).to_contain_text("failed: the tracker sends no samples")
                expect(page.locator("#faults")).to_contain_text("Start iView X")
                expect(page.locator("#results")).to_be_hidden()
                page.reload()
            page.click("#validate")
            expect(page.locator("#stage-faults")).to_be_visible()


def test_every_page_shows_the_daemons_result_and_correction_until_it_restarts(page, other, tmp_path):
    def both_show(**texts):
        other.reload()
        for each in (page, other):
            for id, text in texts.items():
                expect(each.locator(f"#{id.replace('_', '-')}")).to_contain_text(text, use_inner_text=True)

    settings = {**POINTER, "web.listen": f"127.0.0.1:{free_port()}"}
    with Daemon("run", settings=settings, environment=paced(tmp_path, 0.1, 0.3)) as daemon:
        open_page(other, daemon)
        open_page(page, daemon).fill("#participant", "<b>p01")
        page.click("#validate")
        expect(page.locator("#verdict")).to_have_text("good")
        both_show(heading="<b>p01", verdict="Good", accuracy="0.00°", no_offset="gain less", in_force="No correction")
        expect(page.locator("#correct")).to_be_hidden()

        daemon.client.correct((1.8 * daemon.client.status()["px_per_degree"], 0))
        both_show(verdict="Usable", accuracy="1.80°", caveats="estimate", in_force="Without it, the error is 0.00°")
        other.click("#uncorrect")
        both_show(verdict="Good", accuracy="0.00°", in_force="No correction")

        daemon.client.correct((5, 5))
        start(page, daemon)
        daemon.process.kill()
        for each in (page, other):
            expect(each.locator("#stage")).to_be_hidden()
            expect(each.locator("#faults")).to_contain_text("not connected")
            expect(each.locator("#validate")).to_be_disabled()
    with Daemon("run", settings=settings):
        for each in (page, other):
            expect(each.locator("#validate")).to_be_enabled()
            expect(each.locator("#message")).to_have_text("There is no validation yet, and no correction.")
            for id in ("faults", "results", "correction"):
                expect(each.locator(f"#{id}")).to_be_hidden()


def test_a_run_is_safe_from_other_pages_and_leaves_nothing_behind(page, other, tmp_path):
    def shown():
        top = client.request("latest", topic="stimulus")["message"]
        return [(picture["stimulus"], picture["rect"], picture["clip"]) for picture in (top, *top["under"])]

    def begin(page):
        page.click("#validate")
        expect(page.locator("#target")).to_be_visible()
        return client.status()["run"]

    def check_cancelled(page):
        wait_until(lambda: client.status()["run"] is None, 20)
        expect(page.locator("#stage")).to_be_hidden()
        expect(page.locator("#message")).to_have_text("Cancelled.")
        assert shown() == before

    with Daemon("run", settings=POINTER, environment=paced(tmp_path, 100, 1)) as daemon:
        client = daemon.client
        client.show("page", png(), rect=(0, -200, 800, 600), clip=(0, 50, 800, 300))
        client.show("dialog", size_px=(90, 60), rect=(9, 9, 90, 60), keep=True)
        before = shown()

        open_page(page, daemon).evaluate("""() => addEventListener("fullscreenchange", () => {
          if (document.fullscreenElement) document.exitFullscreen();
        }, { once: true })""")  # As a browser takes Escape, at the earliest moment.
        page.click("#validate")
        check_cancelled(page)

        run = begin(page)
        other.set_viewport_size(page.viewport_size)
        other.goto(page.url)
        expect(other.locator("#message")).to_have_text("A validation is running: target 1 of 5.")
        expect(other.locator("#validate")).to_be_disabled()
        # As if it had been pressed just before the news came.
        other.evaluate("controls.disabled = false; participant.value = 'another'; validate.click()")
        expect(other.locator("#message")).to_contain_text("That did not work: a validation is running")
        other.reload()
        client.request("point", at=(1, 1))  # The operator's mouse.
        with client.subscribe("gaze") as gaze:
            sample = first(gaze)
        assert (sample.stimulus, sample.x, sample.y) == ("gazed calibration", run["screen_x"], run["screen_y"])
        assert (client.status()["run"], client.status()["participant"]) == (run, None)
        page.keyboard.press("Escape")
        check_cancelled(page)

        begin(page)
        page.reload()
        check_cancelled(page)

        begin(other)
        other.close()
        check_cancelled(page)
        with client.subscribe("gaze") as gaze:
            assert first(gaze).x == 1


def test_a_screen_of_another_size_is_refused_and_gaze_off_the_screen_is_loss(page, tmp_path):
    settings = {"tracker.driver": "push", **SCREEN}
    with Daemon("run", settings=settings, environment=paced(tmp_path, 0.02, 0.3)) as daemon:
        open_page(page, daemon).click("#validate")
        expect(page.locator("#message")).to_contain_text("but screen.size_px is 1280 x 1024")
        with daemon.client.subscribe("calibration") as messages:
            daemon.client.request("validate", points=1)
            messages.receive()
            end = wait_until(lambda: daemon.client.sample(1280, 500) and next(messages.pending(), None), 20)
        assert (end.state, end.verdict) == ("failed", "failed")
        expect(page.locator("#message")).to_contain_text("no gaze fell on the screen")
