"""The operator's page in Chromium."""

import re
import signal

import numpy as np
import pytest
from playwright.sync_api import expect

from gazed.client.testing import Daemon, private_daemon, wait_until
from tests.support import SCREEN, free_port, three_showings, with_patch, write_gaze

HTML = "<img src=x onerror=alert(1)>"
LAPTOP = {"width": 1366, "height": 650}
TOLD = "path", "seated", "markers", "changes", "unseen", "stimulus", "fixations", "duration", "time", "problems"
COLOURS = """(id) => {
  const canvas = document.getElementById(id);
  const pixels = canvas.width ? canvas.getContext("2d").getImageData(0, 0, 600, 300).data.buffer : 0;
  return new Set(new Uint32Array(pixels)).size;
}"""
expect.set_options(timeout=20_000)


def test_it_shows_the_demo_computes_only_the_chosen_map_and_replays_frames_if_they_are_shared(page):
    with Daemon("demo") as daemon:
        page.goto(daemon.hello["web"])
        daemon.client.record_start(frames=True)
        expect(page.locator("#simulated")).to_be_visible()
        expect(page.locator("#pose")).to_have_text("the picture is in view")
        for canvas in ("scene", "picture"):
            wait_until(lambda canvas=canvas: page.evaluate(COLOURS, canvas) > 2000, 20)
        for topic in ("map.unseen", "map.prediction"):
            page.select_option("#map", topic)
            wait_until(lambda topic=topic: [t for t in daemon.client.status()["subscribed"] if "." in t] == [topic])
        t_us, path = daemon.client.latest("pose").t_us, daemon.client.record_stop()["path"]
        daemon.process.terminate()
        for share in (True, False):
            with private_daemon(path, settings={"camera.share": share}) as replay:
                replay.client.seek(t_us=t_us + 500_000)
                page.goto(replay.hello["web"])
                expect(page.locator("#pose")).not_to_be_empty()
                expect(page.locator("#scene-note")).to_have_text(re.compile("^$" if share else "camera.share"))
                assert (page.evaluate(COLOURS, "scene") > 2000) == share


def texts(page):
    return {id: page.text_content(f"#{id}") for id in TOLD}


def agrees(page, **wanted):
    """This page, a second one and then a reload all say the same, and that includes what is wanted."""
    for id, text in wanted.items():
        expect(page.locator(f"#{id}")).to_contain_text(text)
    with page.context.new_page() as second:
        second.goto(page.url)
        wait_until(lambda: texts(second) == texts(page), 20, "a second page to agree")
        told = texts(second)
    page.reload()
    wait_until(lambda: texts(page) == told, 20, "a reloaded page to agree")


def fits(page):
    return page.evaluate("document.documentElement.scrollHeight <= innerHeight")


def test_recordings_markers_and_changes_are_the_daemons_and_labels_stay_text(page):
    page.set_viewport_size(LAPTOP)
    with private_daemon(settings=SCREEN) as daemon:
        client = daemon.client
        page.goto(daemon.hello["web"])
        page.fill("[name=label]", "early")
        page.dblclick("text='Mark'")
        expect(page.locator("#markers")).to_have_text(re.compile(r"^[\d:]+ not recorded early$"))
        page.fill("[name=participant]", HTML)
        page.dblclick("#record-button", delay=100)
        expect(page.locator("#is-recording")).to_be_visible()
        page.evaluate("document.forms.record.requestSubmit()")  # As Enter does, were the fields not disabled.
        expect(page.locator("#problems")).to_contain_text("record_start: already recording")
        expect(page.locator("[name=trial]")).to_be_disabled()
        assert fits(page)
        page.fill("[name=label]", HTML)
        page.press("[name=label]", "Enter")
        expect(page.locator("#markers li").first).to_have_text(re.compile(rf"^[\d:]+ {re.escape(HTML)}$"))
        client.show(HTML, size_px=(1280, 1024), regions=[{"name": HTML, "rect": [0, 0, 200, 200]}])
        daemon.follow([((600, 600), 400), ((900, 600), 400)])
        client.request("update", id=HTML, changes=[{"rect": [9, 9, 50, 50]}])
        path = client.status()["recording"]
        agrees(page, path=f"Recording to {path}", changes=f"unseen {HTML}", fixations="2", stimulus=HTML)
        client.record_stop()
        agrees(page, path=f"Saved {path}", changes="gone", fixations="0")
        expect(page.locator("[name=participant]")).to_have_value("")
        page.press("[name=trial]", "Enter")
        page.dblclick("#stop-button", delay=100)
        expect(page.locator("#path")).to_contain_text("Saved")
        assert len(list(daemon.folder.glob("*.mcap"))) == 2 and not client.status()["recording"]
        assert page.locator("img").count() == 0 and page.text_content("#problems") == ""


FULL_DISK = """
    import os
    from gazed.daemon.outputs.open_recording import OpenRecording
    write = OpenRecording.write
    def failing(self, batch, last):
        if any(getattr(record, "label", "") == "lost" for record in batch):
            self.file.close()
            raise OSError(28, os.strerror(28))
        return write(self, batch, last=last)
    OpenRecording.write = failing
"""


def test_a_token_a_hang_a_restart_and_a_full_disk_are_all_told(page, tmp_path):
    token, token_file = "a-token-of-sufficient-length", tmp_path / "token"
    token_file.write_text(token)
    token_file.chmod(0o600)
    settings = {"tracker.driver": "pointer", "web.listen": f"127.0.0.1:{free_port()}", "web.token_file": token_file}
    with Daemon("run", settings=settings) as daemon:
        page.goto(daemon.hello["web"])
        expect(page.locator("#problems")).to_contain_text("#token=")
        page.evaluate("(token) => { location.hash = `token=${token}` }", token)
        page.click("#record-button")
        daemon.client.mark("before")
        expect(page.locator("#path")).to_contain_text("Recording to")
        expect(page.locator("#rate")).to_contain_text("Hz")
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            expect(page.locator("#problems")).to_contain_text("not connected")
            assert [page.text_content(id) for id in ("#rate", "#path", "#markers")] == ["\N{EN DASH}", "", ""]
            assert page.locator("form button:enabled").count() == 0
            page.evaluate("document.forms.record.requestSubmit()")
        finally:
            daemon.process.kill()
    with Daemon("run", settings=settings, environment=with_patch(tmp_path, FULL_DISK)) as daemon:
        expect(page.locator("#path")).to_have_text("Not recording")
        assert not daemon.client.status()["recording"] and page.text_content("#markers") == ""
        daemon.client.record_start()
        daemon.client.mark("lost")
        agrees(page, problems="cut short", path="Not recording", markers="not recorded lost")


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


def test_a_replay_is_steered_on_its_time_line_and_a_seek_shows_that_moment(page, tmp_path):
    page.set_viewport_size(LAPTOP)
    with private_daemon(three_showings(tmp_path)) as daemon:
        page.goto(daemon.hello["web"])
        expect(page.locator("#time")).to_have_text("0:00.0 / 0:30.0")
        page.click("#play:has-text('Play')")
        expect(page.locator("#picture-note")).to_have_text("The replay has ended.")
        daemon.client.pause()
        box = page.locator("#position").bounding_box()
        page.mouse.move(box["x"] + box["width"] - 3, box["y"] + 9)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] * 15.05 / 30, box["y"] + 9, steps=3)
        page.mouse.up()
        agrees(page, time="0:15.0 /", stimulus="b · showing 4", here="b (2 of 3)", fixations="12")
        expect(page.locator("#markers li")).to_have_text(["0:10.0 to b", "0:00.0 to a"])
        for key, time in (("PageDown", "0:20.0"), ("ArrowRight", "0:21.0"), ("Shift+ArrowLeft", "0:11.0")):
            page.press("#position", key)
            expect(page.locator("#time")).to_contain_text(f"{time} /")
        expect(page.locator("#fixations")).to_have_text("2")
        page.press("#position", "Home")
        expect(page.locator("#markers li")).to_have_text(["0:00.0 to a"])
        page.select_option("#speed", label="2\N{MULTIPLICATION SIGN}")
        wait_until(lambda: daemon.client.status()["replay"]["speed"] == 2)
        assert fits(page)


def test_a_replay_that_exits_has_ended(page, tmp_path):
    with Daemon("replay", write_gaze(tmp_path / "in.csv", 10), "--paused") as daemon:
        page.goto(daemon.hello["web"])
        page.click("#play:enabled")
        expect(page.locator("#replay-state")).to_have_text("ended, and gazed has exited")
        assert page.text_content("#problems") == ""


HAS_OUTLINE = """() => {
  const { data } = picture.getContext("2d").getImageData(0, 0, picture.width, picture.height);
  return data.some((value, at) => at % 4 === 1 && value > 180 && data[at - 1] < 120);
}"""
RED_SHARE = """() => {
  const { data } = scene.getContext("2d").getImageData(0, 0, scene.width, scene.height);
  const drawn = data.filter((value, at) => at % 4 === 3 && value).length;
  return data.filter((value, at) => at % 4 === 0 && value > 200 && data[at + 1] < 60).length / drawn;
}"""


def test_it_follows_repaints_changes_and_the_picture_that_is_looked_at(page):
    with private_daemon(settings={"screen.size_px": [1280, 720]}) as daemon:
        page.goto(daemon.hello["web"])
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
        daemon.client.show("web", size_px=(1280, 720))
        for parts, is_drawn in (([[0, 0, 300, 300]], True), ([], False), (None, True)):
            daemon.client.set_regions([{"name": "pane", "rect": [0, 0, 900, 600], "parts": parts}])
            wait_until(lambda is_drawn=is_drawn: page.evaluate(HAS_OUTLINE) == is_drawn, 20)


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
