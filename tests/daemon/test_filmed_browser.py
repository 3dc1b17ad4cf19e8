"""A real browser on a real X display, which the daemon reads and the simulated head-mounted camera films."""

import asyncio
import math
import os
import random
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from gazed.client.testing import Daemon, wait_until
from gazed.daemon.config.loading import load_config
from gazed.drivers.clock import now_us
from gazed.drivers.simulation.head import Head
from gazed.drivers.simulation.iview import FRAME_US
from gazed.drivers.simulation.world import World
from tests.conftest import program
from tests.daemon.glasses import Glasses
from tests.daemon.test_agreement import replay
from tests.support import first, gazed, problems, serve_page, shares, simulator

SCREEN_PX = 1280, 800
CORNERS = (-0.5, -0.5), (1279.5, -0.5), (1279.5, 799.5), (-0.5, 799.5)
DELAY_US = 200_000
ALERT = 820, 110, 400, 90
TOPICS = "gaze", "fixation", "change", "stimulus", "pose"
STYLE = """
body { margin: 0; padding: 90px 60px; font: 22px/1.5 sans-serif; background: #fafafa }
header { position: fixed; inset: 0 0 auto; padding: 0 60px; font-size: 34px; line-height: 72px; color: white;
  background: #1b2a47 }
figure { display: flex; align-items: end; gap: 14px; height: 170px }
#alert { position: fixed; left: 820px; top: 110px; width: 400px; height: 90px; color: white; background: #d92d20 }
"""
# Flicks down at up to 1,400 pixels a second, with short rests.
SCROLL = """async flicks => {
  for (const by of flicks) {
    const from = scrollY, start = performance.now();
    for (let phase = 0; phase < 1; ) {
      await new Promise(done => setTimeout(done, 50));
      phase = Math.min((performance.now() - start) / 800, 1);
      scrollTo(0, from + by * (1 - Math.cos(Math.PI * phase)) / 2);
    }
    await new Promise(done => setTimeout(done, 300));
  }
  return scrollY;
}"""

MARK_FIGURES = """() => {
  document.querySelectorAll("figure").forEach((figure, number) => (figure.dataset.gazeRegion = `figure ${number}`));
  addEventListener("gazeenter", ({ target }) => (window.entered = target.dataset.gazeRegion));
  return gazed.showPage("page");
}"""
# Returns a point in it on the screen, whose bottom the page reaches, and on the page.
BRING_FIGURE = """number => {
  const figure = document.querySelectorAll("figure")[number];
  figure.scrollIntoView({ block: "center" });
  const y = figure.getBoundingClientRect().top + 85;
  return [[400, y + screen.height - innerHeight], [400, y + scrollY]];
}"""


def article():
    rng, sections = random.Random(1), []
    words = "the harvest of apples and pears was stored early because a wet autumn had filled every barn".split()  # noqa: SIM905
    for number in range(14):
        colour = f"hsl({rng.randrange(360)} 60% 40%)"
        bars = (f'<div style="width:60px;height:{rng.randrange(15, 100)}%;background:{colour}"></div>' for _ in "x" * 9)
        text = " ".join(rng.choices(words, k=rng.randrange(30, 80)))
        sections.append(f"<h2>Week {number + 1}</h2><p>{text}</p><figure>{''.join(bars)}</figure>")
    alert = '<div id="alert" hidden>Cold store 2 is too warm</div>'
    return f"<!doctype html><style>{STYLE}</style><header>Orchard news</header>{''.join(sections)}{alert}"


@contextmanager
def kiosk(display, profile):
    from playwright.sync_api import sync_playwright

    flags = ["--kiosk", "--window-position=0,0", "--window-size={},{}".format(*SCREEN_PX), "--disable-gpu"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--auto-accept-this-tab-capture"]
    options = {"headless": False, "no_viewport": True, "env": {**os.environ, "DISPLAY": display.name}}
    executable = program("chromium")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch_persistent_context(
            profile, executable_path=executable, args=flags, **options
        ) as browser,
    ):
        yield browser.pages[0]


def test_a_browser_that_scrolls_and_raises_an_alert_is_followed_and_replays_without_its_pixels(xvfb, tmp_path):
    display, world = xvfb(SCREEN_PX), World({}, seed=1, screen_px=SCREEN_PX)
    with kiosk(display, tmp_path / "profile") as page:
        page.set_content(article())
        with Glasses(world, display.name, DELAY_US) as glasses:
            settings = {"tracker.driver": "pupil", "tracker.address": glasses.address, "camera.fov_deg": [62, 44]}
            settings |= {"screen.source": display.name, "recording.folder": tmp_path}
            with Daemon("run", settings=settings) as daemon:
                client = daemon.client
                first(client.subscribe("gaze"), lambda sample: sample.stimulus == "screen")
                heard, changes = client.subscribe(*TOPICS), client.subscribe("change")
                client.record_start("p1")
                start_us = client.time()["t_us"]
                assert page.evaluate(SCROLL, [700, 450, -300, 600, 520]) == 1970
                status = client.status()
                raised_us = client.time()["t_us"]
                page.evaluate("document.getElementById('alert').hidden = false")
                alert = first(changes)
                page.evaluate("document.getElementById('alert').hidden = true")
                outcome = first(changes, lambda change: change.id == alert.id)
                end_us = client.time()["t_us"]
                path = Path(client.record_stop()["path"])
                live = [message for message in heard.pending() if start_us < message.t_us < end_us - 300_000]

    # Scrolling is no change, so the alert is the first.
    assert (alert.phase, alert.stimulus) == ("appeared", "screen") and alert.start_us > raised_us
    assert alert.rect == pytest.approx(ALERT, abs=4) and outcome.phase in ("seen", "gone")

    head = Head(world.scene, world.screen, world.lens, 1)

    def error_px(t_us, on_screen, in_scene):
        return math.dist(head.project(t_us - glasses.zero_us, *on_screen), in_scene)

    samples = [it for it in live if it.topic == "gaze" and it.valid]
    errors_px = [error_px(it.t_us, (it.image_x, it.image_y), (it.x, it.y)) for it in samples if it.stimulus == "screen"]
    poses = [it for it in live if it.topic == "pose"]
    corner_errors_px = [
        error_px(it.t_us, *pair) for it in poses if it.corners for pair in zip(CORNERS, it.corners, strict=True)
    ]
    # A busy machine drops frames, and gaze is rightly withheld once the newest is old. So judge those apart.
    filmed = [it for it in samples if any(0 <= it.t_us - pose.t_us < 2 * FRAME_US for pose in poses)]
    assert len(filmed) > 100 and sum(it.stimulus == "screen" for it in filmed) >= 0.95 * len(filmed)
    assert len(errors_px) >= 0.75 * len(samples)
    assert np.median(errors_px) < 0.075 * world.lens.px_per_degree  # Live gaze is ahead of the newest frame.
    assert len(corner_errors_px) >= 0.98 * 4 * len(poses) and np.median(corner_errors_px) < 0.5
    # The daemon reads the display a little after it is drawn on, which can only shorten the delay.
    assert DELAY_US - 60_000 <= status["screen_delay_us"] <= DELAY_US + 20_000

    assert b"JFIF" not in path.read_bytes()
    replayed = asyncio.run(replay(path, load_config(), "max"))
    for topic in TOPICS:
        assert [replace(it, seq=0, epoch=0) for it in live if it.topic == topic] == [
            it for it in replayed if it.topic == topic and start_us < it.t_us < end_us - 300_000
        ]
    assert [it for it in replayed if it.topic == "change"][:2] == [
        replace(it, seq=0, epoch=0) for it in (alert, outcome)
    ]


@pytest.mark.parametrize("pixels", ["tab", "screen.source"])
def test_head_mounted_gaze_enters_the_elements_of_a_page_that_has_the_screens_pixels(xvfb, tmp_path, pixels):
    display, world = xvfb(SCREEN_PX), World({}, seed=1, screen_px=SCREEN_PX)
    with kiosk(display, tmp_path / "profile") as page, Glasses(world, display.name, DELAY_US) as glasses:
        settings = {"tracker.driver": "pupil", "tracker.address": glasses.address, "camera.fov_deg": [62, 44]}
        with Daemon("run", settings=settings | ({} if pixels == "tab" else {pixels: display.name})) as daemon:
            serve_page(page, daemon, article())
            page.evaluate(MARK_FIGURES)
            if pixels == "tab":
                wait_until(lambda: any("shareScreen()" in it["advice"] for it in daemon.client.status()["problems"]))
                assert shares(page) == "tab"
            gaze = daemon.client.subscribe("gaze")
            for number in (0, 6):
                on_screen, on_page = page.evaluate(BRING_FIGURE, number)
                world.look_at(now_us() - glasses.zero_us, on_screen)
                page.wait_for_function(f"window.entered === 'figure {number}'")
                first(
                    gaze, lambda it, at=on_page: it.stimulus == "page" and math.dist((it.image_x, it.image_y), at) < 15
                )


def test_status_has_a_problem_while_the_shown_picture_is_not_on_the_filmed_screen(xvfb):
    display, rgb = xvfb((640, 512)), np.random.default_rng(1).integers(0, 256, (16, 20, 3), np.uint8)
    rgb = rgb.repeat(32, 0).repeat(32, 1)
    with simulator("--camera=127.0.0.1:0", f"--screen={display.name}") as rig:
        settings = {"tracker.address": rig["tracker"], "camera.source": rig["camera"], "camera.latency_ms": 80}
        with Daemon("run", settings=settings) as daemon:
            daemon.client.show("blocks", rgb)
            wait_until(lambda: "the shown picture is not found" in problems(daemon), 20)
            display.paint(rgb)
            first(daemon.client.subscribe("gaze"), lambda sample: sample.stimulus == "blocks")
            assert "not found" not in problems(daemon)


def test_the_simulator_refuses_what_is_no_x_display():
    result = gazed("simulate", "--listen=127.0.0.1:0", "--send-to=sender", "--screen=film.mp4")
    assert result.returncode == 1 and "--screen: 'film.mp4' is not the name of an X display" in result.stderr
