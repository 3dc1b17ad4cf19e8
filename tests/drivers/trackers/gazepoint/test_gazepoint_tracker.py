"""The Gazepoint driver against a stand-in for Gazepoint Control."""

import asyncio
import itertools
from contextlib import asynccontextmanager

import pytest
from playwright.sync_api import expect

from gazed.client import RequestError
from gazed.client.protocol.errors import GazedError
from gazed.client.testing import Daemon, wait_until
from gazed.drivers.tracker_sink import TrackerSink
from gazed.drivers.trackers.gazepoint import tracker as driver
from gazed.drivers.trackers.gazepoint.tracker import GazepointSettings, GazepointTracker
from tests.drivers.trackers.gazepoint.control import TICK_HZ, Control, line
from tests.support import first, free_port, problems, rows

expect.set_options(timeout=20_000)


@asynccontextmanager
async def following(address):
    """A running driver, and its samples."""
    samples = []
    tracker = GazepointTracker(GazepointSettings(address), TrackerSink(samples.append, print, print, print))
    task = asyncio.create_task(tracker.run())
    try:
        yield tracker, samples
    finally:
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()


async def until(condition):
    await asyncio.to_thread(wait_until, condition, 20)


async def says(tracker, words):
    await until(lambda: any(words in problem.message for problem in tracker.problems()))


async def streams(tracker, samples):
    samples.clear()
    await until(lambda: samples and not list(tracker.problems()))


def test_an_export_played_over_the_wire_gives_its_counts(data):
    records = []
    for row in rows(data / "trackers/today/gazepoint_blinks.csv"):
        fields = {name: value for name, value in row.items() if name.isalnum()}
        records.append(line("REC", TIME_TICK=row["TIMETICK(f=10000000)"], **fields))

    async def main():
        # With no clock: nineteen seconds that arrive at once would be taken for a clock that jumps.
        with Control(streams=False, refuses={"TIME_TICK_FREQUENCY"}) as control:
            async with following(control.address) as (tracker, samples):
                await until(lambda: tracker._protocol.screen_px)
                await asyncio.to_thread(control.send, b"".join(records))
                await until(lambda: len(samples) == 1165)
                return samples, tracker.counts

    samples, counts = asyncio.run(main())
    runs = [len(list(run)) for is_lost, run in itertools.groupby(samples, lambda each: each.x is None) if is_lost]
    seen = [((sample.x + 0.5) / 1600, (sample.y + 0.5) / 900) for sample in samples if sample.x is not None]
    assert (len(runs), sum(runs)) == (5, 30) and not counts
    assert sum(not (0 <= x <= 1 and 0 <= y <= 1) for x, y in seen) == 191
    assert (min(seen)[0], max(seen)[0]) == pytest.approx((-1.58734, 1.49599))
    assert (samples[0].left.pupil, samples[0].right.pupil) == (3.62259, 3.66263)
    assert sum(sample.pupil is None for sample in samples) == 28


def test_it_says_what_is_wrong_and_recovers_from_each_fault():
    async def main():
        port = free_port()
        async with following(f"tcp://127.0.0.1:{port}") as (tracker, samples):
            await says(tracker, "Connection refused")
            with pytest.raises(GazedError, match="is not connected"):
                await tracker.calibrate(5, (1600, 900), print)
            tracker.mark("unheard")
            with Control(port, refuses={"ENABLE_SEND_DATA", "SCREEN_SIZE", "ENABLE_SEND_PUPILMM"}) as control:
                await says(tracker, "refuses ENABLE_SEND_DATA")
                control.refuses.remove("ENABLE_SEND_DATA")
                await says(tracker, "does not say its screen's size")
                assert not samples
                control.refuses.remove("SCREEN_SIZE")
                await streams(tracker, samples)
                assert (samples[0].x, samples[0].y, samples[0].pupil) == (399.5, 674.5, pytest.approx(4.69))
                ticks_ahead_us = 10**18 // TICK_HZ  # Of the stand-in's seconds.
                assert samples[0].device_us - samples[0].arrival_us == pytest.approx(ticks_ahead_us, rel=1e-3)

                control.streams = False
                await says(tracker, "no samples come")
                control.is_frozen = control.streams = True
                await says(tracker, "no answer")
                control.count += 7
                control.is_frozen = False
                await streams(tracker, samples)
                assert (tracker.counts["missed"], tracker.counts["markers_dropped"]) == (7, 1)

                control.streams = False
                tracker.mark("left behind")
                await until(lambda: ("USER_DATA", "left behind") in control.commands)
                control.cut(b'<REC CNT="1" BPOGX="0.')
                await until(lambda: control.commands.count(("USER_DATA", "0")))
                control.streams = True
                await streams(tracker, samples)
                assert not tracker.counts["garbled"]

    asyncio.run(main())


def test_a_calibration_shows_its_points_and_names_why_it_fails(monkeypatch):
    async def main():
        with Control() as control:
            async with following(control.address) as (tracker, samples):
                await streams(tracker, samples)
                for points in (2, 5, 9, 13):
                    await tracker.calibrate(points, (1600, 900), (shown := {}).__setitem__)
                    assert list(shown.values()) == [(x * 1600 - 0.5, y * 900 - 0.5) for x, y in control.points]
                    assert list(shown) == list(range(1, points + 1)) and len(set(control.points)) == points

                control.point_s, control.refuses = 1000, {"CALIBRATE_ADDPOINT", "CALIBRATE_START"}
                with pytest.raises(GazedError, match="refused CALIBRATE_ADDPOINT"):
                    await tracker.calibrate(5, (1600, 900), print)
                await until(lambda: control.commands[-1] == ("SCREEN_SIZE",))
                control.refuses.clear()
                with pytest.raises(GazedError, match="connection to Gazepoint Control was lost"):
                    await tracker.calibrate(5, (1600, 900), lambda *_: control.cut())
                await streams(tracker, samples)
                monkeypatch.setattr(driver, "STEP_S", 0.01)
                with pytest.raises(GazedError, match="stopped at target 1"):
                    await tracker.calibrate(5, (1600, 900), print)
                await until(lambda: not control.turn)
                monkeypatch.setattr(driver, "START_S", 0.01)
                control.is_frozen = True
                with pytest.raises(GazedError, match="did not start"):
                    await tracker.calibrate(5, (1600, 900), print)

    asyncio.run(main())


@pytest.mark.parametrize("address", ["udp://127.0.0.1:4242", "tcp://127.0.0.1", "127.0.0.1:4242"])
def test_a_wrong_address_is_refused_by_name(address):
    with pytest.raises(GazedError, match=r"tracker\.address"):
        GazepointSettings(address)


def test_the_users_screen_size_scales_gaze_and_only_another_shape_is_a_problem():
    with Control() as control:
        settings = {"tracker.driver": "gazepoint", "tracker.address": control.address, "screen.size_px": [2000, 1125]}
        with Daemon("run", settings=settings) as daemon:
            gaze = first(daemon.client.subscribe("gaze"))
            assert (gaze.x, gaze.y) == (499.5, 843.25)
            wait_until(lambda: not problems(daemon))
            control.screen = {"X": 0, "Y": 0, "WIDTH": 1280, "HEIGHT": 1024}
            wait_until(lambda: "the tracker has a screen of 1280 x 1024" in problems(daemon))


def test_a_daemon_takes_its_screen_sends_markers_and_calibrates_on_the_page(page):
    with Control() as control:
        settings = {"tracker.driver": "gazepoint", "tracker.address": control.address, "tracker.forward_markers": True}
        with Daemon("run", settings=settings) as daemon:
            client = daemon.client
            gaze = first(client.subscribe("gaze"))
            assert (gaze.x, gaze.y, gaze.pupil) == (399.5, 674.5, 3.5)
            assert (client.status()["screen_size_px"], client.status()["pupil_unit"]) == ([1600, 900], "mm")
            for label in ("one", "two", "two"):
                client.mark(label)
            wait_until(lambda: control.commands.count(("USER_DATA", "two")) == 2 and control.user == "0")
            assert [label for label, _ in itertools.groupby(control.carried) if label != "0"] == ["one", "two", "two"]

            page.set_viewport_size({"width": 1600, "height": 900})
            page.goto(daemon.hello["web"] + "calibration")
            client.correct((9, 9))
            control.point_s = 1000
            page.click("#calibrate")
            expect(page.locator("#target")).to_be_visible()
            expect(page.locator("#target")).to_have_attribute("style", "left: 50%; top: 50%;")
            expect(page.locator("#hint")).to_be_hidden()
            with pytest.raises(RequestError, match="by itself"):
                client.request("accept")
            page.keyboard.press("Escape")
            expect(page.locator("#message")).to_have_text("Cancelled.")
            wait_until(lambda: not control.turn)
            assert client.status()["correction_px"] == [9, 9]

            control.point_s, control.unseen = 0.02, {3}
            expect(page.locator("#stage")).to_be_hidden()
            page.click("#calibrate")
            expect(page.locator("#message")).to_contain_text("failed: no eye was found at target 3")
            assert client.status()["correction_px"] is None

            control.unseen = set()
            expect(page.locator("#stage")).to_be_hidden()
            page.click("#calibrate")
            expect(page.locator("#message")).to_contain_text("is calibrated")
            assert ("CALIBRATE_SHOW", "1") not in control.commands
