import asyncio
import socket

import pytest
from playwright.sync_api import expect

from gazed.client import GazedError, RequestError
from gazed.client.testing import Daemon, private_daemon, wait_until
from gazed.drivers.tracker_sink import TrackerSink
from gazed.drivers.trackers.smi import calibration
from gazed.drivers.trackers.smi.tracker import SmiSettings, SmiTracker
from gazed.models.geometry.validation import summarise
from tests.support import SCREEN, first, free_port, gazed, png, rows, simulator

REMOTE = {"tracker.space": "screen"}
expect.set_options(timeout=20_000)


def test_the_page_calibrates_the_simulator_and_the_result_is_recorded(page, tmp_path):
    with Daemon("demo", settings=REMOTE) as daemon:
        messages, path = daemon.client.subscribe("calibration"), daemon.client.record_start()["path"]
        daemon.client.correct((9, 9))
        page.goto(daemon.hello["web"] + "calibration")
        page.select_option("#points", "5")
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


def test_the_page_measures_a_head_mounted_trackers_offset_and_removes_it(page):
    with Daemon("demo") as daemon:
        daemon.client.correct((12, -9))  # 15 scene pixels.
        page.goto(daemon.hello["web"] + "calibration")
        expect(page.locator("#elsewhere")).to_be_visible()
        page.click("#validate")
        expect(page.locator("#results")).to_be_visible()
        expected_deg = 15 / daemon.client.status()["px_per_degree"]
        assert float(page.inner_text("#accuracy").rstrip("°")) == pytest.approx(expected_deg, abs=0.15)
        page.click("#correct")
        wait_until(lambda: max(map(abs, daemon.client.status()["correction_px"] or [0])) < 1.5)


def test_the_page_puts_back_the_pictures_that_its_targets_replaced(page):
    def shown():
        top = daemon.client.latest("stimulus")
        return [(picture.stimulus, picture.rect, picture.clip) for picture in (top, *top.under)]

    with private_daemon() as daemon:
        daemon.client.show("page", png(), rect=(0, -200, 800, 600), clip=(0, 50, 800, 300))
        daemon.client.show("dialog", size_px=(90, 60), rect=(9, 9, 90, 60), keep=True)
        before = shown()
        page.goto(daemon.hello["web"] + "calibration")
        page.wait_for_selector("#elsewhere", state="hidden")
        page.click("#validate")
        expect(page.locator("#target")).to_be_visible()
        page.keyboard.press("Escape")
        expect(page.locator("#stage")).to_be_hidden()
        assert shown() == before


def test_a_correction_keeps_the_raw_gaze():
    with private_daemon() as daemon:
        messages = daemon.client.subscribe("calibration")
        daemon.client.show("a", png())
        daemon.client.request("validate", points=1)
        target = messages.receive()
        with pytest.raises(RequestError, match="cancel"):
            daemon.client.request("validate")
        daemon.client.request("point", at=(target.screen_x - 30, target.screen_y + 40))
        results = first(messages).results
        assert results["accuracy_deg"] == pytest.approx(50 / daemon.client.status()["px_per_degree"])
        daemon.client.correct((results["offset_x"], results["offset_y"]))
        gaze = first(daemon.client.subscribe("gaze"))
        assert (gaze.x, gaze.y, gaze.raw_x) == (target.screen_x, target.screen_y, target.screen_x - 30)
        markers = daemon.client.subscribe("marker")
        for _ in range(2):
            daemon.client.record_start()
            daemon.client.record_stop()
        daemon.client.mark("end")
        repeated, end = markers.receive(), markers.receive()
        assert repeated.values.items() > results.items() and end.label == "end"
        with pytest.raises(RequestError, match="use its own program"):
            daemon.client.request("calibrate")


def test_the_page_tells_the_screens_size_and_withholds_degrees_without_its_distance(page):
    with (
        simulator("--space=screen") as addresses,
        Daemon("run", settings={**REMOTE, "tracker.address": addresses["tracker"]}) as daemon,
    ):
        with pytest.raises(RequestError, match=r"screen\.size_px"):
            daemon.client.request("validate")
        page.set_viewport_size({"width": 1600, "height": 900})  # Emulates a screen that the window fills.
        page.goto(daemon.hello["web"])
        expect(page.locator("#scene-note")).to_contain_text("size is unknown")
        page.click("#calibrate")
        expect(page.locator("#remote")).to_be_visible()
        page.click("#validate")
        expect(page.locator("#message")).to_contain_text("set screen.size_mm and screen.distance_mm")
        expect(page.locator("#accuracy")).to_contain_text(" px")
        status = daemon.client.status()
        assert (status["screen_size_px"], status["px_per_degree"]) == ([1600, 900], None)


def test_an_absent_tracker_times_out():
    with Daemon("run", settings={**REMOTE, **SCREEN, "tracker.address": f"udp://127.0.0.1:{free_port()}"}) as daemon:
        messages = daemon.client.subscribe("calibration")
        daemon.client.request("calibrate")
        assert "did not start" in first(messages, lambda message: message.state == "failed").message


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (["ET_PNT 1 5 5", "ET_CHG 1"], "point 1 was not accepted"),
        (["ET_CHG 1"], "where point 1 is"),
        (["ET_PNT 1 5 5", "ET_CHG 1", "ET_BRK"], "cancelled in iView X"),
    ],
)
def test_a_dialogue_that_goes_wrong_is_broken_off(monkeypatch, lines, words):
    async def dialogue(iview):
        sink = TrackerSink(print, print, print, print)
        tracker = SmiTracker(SmiSettings("udp://{}:{}".format(*iview.getsockname()), "127.0.0.1:0"), sink)
        await tracker.start()
        for line in lines:
            iview.sendto(f"{line}\n".encode(), tracker.link.local_address)
        try:
            await tracker.calibrate(5, (800, 600), lambda *_: None)
        finally:
            await tracker.stop()

    monkeypatch.setattr(calibration, "POINT_S", 0.01)
    with socket.socket(type=socket.SOCK_DGRAM) as iview:
        iview.bind(("127.0.0.1", 0))
        iview.settimeout(5)
        with pytest.raises(GazedError, match=words):
            asyncio.run(dialogue(iview))
        sent = [iview.recv(100).decode().strip() for _ in range(4)]
    assert sent == ["ET_CSZ 800 600", "ET_CPA 2 1", "ET_CAL 5", "ET_BRK"]


def test_accuracy_precision_and_loss_have_known_answers():
    trembling = [(30, 37), (30, 43)] * 4
    results = summarise([trembling, [(30, 40)] * 6 + [None] * 2, [None] * 8], px_per_degree=10)
    assert results == pytest.approx(
        {"targets": 3, "measured": 2, "accuracy_deg": 5, "worst_deg": 5, "precision_rms_deg": 0.3, "loss": 10 / 24}
        | {"offset_x": 30, "offset_y": 40, "residual_deg": 0}
    )
    assert summarise([[(100, 0)] * 8, [(-100, 0)] * 8], px_per_degree=10)["offset_x"] is None
