import asyncio
import socket

import pytest

from gazed.client import GazedError, RequestError
from gazed.client.testing import Daemon, private_daemon
from gazed.drivers.tracker_sink import TrackerSink
from gazed.drivers.trackers.smi import calibration
from gazed.drivers.trackers.smi.tracker import SmiSettings, SmiTracker
from tests.support import SCREEN, first, free_port, png

REMOTE = {"tracker.space": "screen"}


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


def test_the_pointer_follows_the_targets_and_a_late_cancel_spares_the_next_run():
    with private_daemon() as daemon:
        client, messages = daemon.client, daemon.client.subscribe("calibration")
        earlier = client.request("validate")["start_us"]
        client.request("cancel")
        first(messages, lambda message: message.state == "cancelled")
        client.request("validate", points=1)
        client.request("cancel", start_us=earlier)
        end = first(messages, lambda message: message.state != "target")
        assert (end.state, end.verdict, end.results["accuracy_deg"]) == ("done", "good", 0)
        assert first(client.subscribe("status")).validation.verdict == "good"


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
