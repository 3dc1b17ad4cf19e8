"""The operator's page in Chromium."""

import numpy as np
import pytest
from playwright.sync_api import expect

from gazed.client.testing import Daemon, private_daemon, wait_until
from tests.support import free_port, png, write_gaze

HTML = "<img src=x onerror=alert(1)>"
COLOURS = """(id) => {
  const canvas = document.getElementById(id);
  const pixels = canvas.width ? canvas.getContext("2d").getImageData(0, 0, 600, 300).data.buffer : 0;
  return new Set(new Uint32Array(pixels)).size;
}"""
expect.set_options(timeout=20_000)


def test_it_shows_the_demo_and_computes_only_the_chosen_map(page):
    with Daemon("demo") as daemon:
        page.goto(daemon.hello["web"])
        expect(page.locator("#simulated")).to_be_visible()
        expect(page.locator("#pose")).to_have_text("the picture is in view")
        for canvas in ("scene", "picture"):
            wait_until(lambda canvas=canvas: page.evaluate(COLOURS, canvas) > 2000, 20)
        for topic in ("map.unseen", "map.prediction"):
            page.select_option("#map", topic)
            wait_until(lambda topic=topic: [t for t in daemon.client.status()["subscribed"] if "." in t] == [topic])


def test_it_records_and_marks_and_labels_stay_text(page):
    with private_daemon() as daemon:
        page.goto(daemon.hello["web"])
        daemon.client.show(HTML, png(), regions=[{"name": HTML, "rect": [0, 0, 50, 50]}])
        expect(page.locator("#stimulus")).to_contain_text(HTML)
        page.fill("[name=participant]", HTML)
        page.click("#record-button")
        expect(page.locator("#is-recording")).to_be_visible()
        page.fill("[name=label]", HTML)
        page.press("[name=label]", "Enter")
        expect(page.locator("#markers")).to_contain_text(HTML)
        page.click("#record-button")
        expect(page.locator("#path")).to_contain_text(f"Saved {next(daemon.folder.glob('*.mcap'))}")
        assert page.locator("img").count() == 0


def test_faults_are_stated_with_advice_and_frames_stay_private(page):
    with Daemon("run", settings={"tracker.address": f"udp://127.0.0.1:{free_port()}"}) as daemon:
        page.goto(daemon.hello["web"])
        expect(page.locator("#problems")).to_contain_text("Start iView X")
    expect(page.locator("#problems")).to_contain_text("not connected")
    with Daemon("demo", settings={"camera.share": False}) as daemon:
        page.goto(daemon.hello["web"])
        expect(page.locator("#scene-note")).to_contain_text("camera.share")
        page.wait_for_timeout(500)
        assert page.evaluate(COLOURS, "scene") < 2000


def test_it_steers_a_replay(page, tmp_path):
    with private_daemon(write_gaze(tmp_path / "in.csv", 1500), speed=1) as daemon:
        page.goto(daemon.hello["web"])
        page.click("#play:has-text('Play')")
        expect(page.locator("#replay-state")).to_have_text("playing")
        page.select_option("#speed", label="max")
        expect(page.locator("#replay-state")).to_have_text("ended")
        page.fill("[name=showing]", "7")
        page.press("[name=showing]", "Enter")
        expect(page.locator("#problems")).to_contain_text("seek: ")


RED_SHARE = """() => {
  const { data } = scene.getContext("2d").getImageData(0, 0, scene.width, scene.height);
  return data.filter((value, at) => at % 4 === 0 && value > 200 && data[at + 1] < 60).length / (data.length / 4);
}"""


def test_it_follows_repaints_changes_and_the_picture_that_is_looked_at(page):
    with private_daemon(settings={"screen.size_px": [1280, 720]}) as daemon:
        page.goto(daemon.hello["web"])
        daemon.wait_for_subscribers("change")
        tall, regions = np.full((4000, 1280, 3), 255, np.uint8), [{"name": HTML, "rect": [100, 2100, 400, 200]}]
        daemon.client.show("page", tall, rect=(0, -2000, 1280, 4000), regions=regions)
        daemon.client.show("dialog", size_px=(200, 100), rect=(900, 500, 200, 100), keep=True)
        expect(page.locator("#picture-note")).to_contain_text("unknown")
        tall[2100:2300, 100:500] = 255, 0, 0
        daemon.client.update("page", tall)
        expect(page.locator("#changes")).to_have_text(f"unseen {HTML} · page")
        wait_until(lambda: 0.06 < page.evaluate(RED_SHARE) < 0.09, 20)
        daemon.look_at(HTML, ms=300)
        expect(page.locator("#changes .seen")).to_have_count(1)
        expect(page.locator("#stimulus")).to_have_text("page · showing 1 · 2 of 2 from the top")
        assert page.locator("#changes li").count() == 1 and page.locator("img").count() == 0


@pytest.mark.parametrize("share", [False, True])
def test_the_live_screen_appears_only_if_it_is_shared_live_and_replayed(page, share):
    def check():
        if share:
            wait_until(lambda: page.evaluate(RED_SHARE) > 0.7, 20)
        else:
            expect(page.locator("#picture-note")).to_contain_text("private")
            assert page.evaluate(RED_SHARE) == 0

    settings = {"screen.size_px": [640, 400], "screen.share": share}
    with private_daemon(settings=settings) as daemon:
        page.goto(daemon.hello["web"])
        daemon.client.record_start(frames=share)
        daemon.client.screen(np.zeros((400, 640), np.uint8))
        daemon.look_at((9, 9), ms=600)
        daemon.client.screen(np.full((400, 640, 3), (255, 0, 0), np.uint8))
        daemon.look_at((9, 9), ms=2000)
        check()
        with private_daemon(daemon.client.record_stop()["path"], speed=1, settings=settings) as replay:
            page.goto(replay.hello["web"])
            page.click("#play:has-text('Play')")
            check()
