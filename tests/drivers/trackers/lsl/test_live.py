"""The driver on real outlets."""

import asyncio
import sys
import time
from contextlib import asynccontextmanager
from itertools import batched
from types import SimpleNamespace

import numpy as np
import pytest
import pyxdf

from gazed.client import GazedError
from gazed.client.testing import Daemon, wait_until
from gazed.daemon.lifecycle import running
from gazed.drivers.tracker_sink import TrackerSink
from gazed.drivers.trackers.lsl.choice import LslSettings
from gazed.drivers.trackers.lsl.tracker import LslTracker
from tests.drivers.trackers.lsl.connectors import CONNECTORS, HOME_MADE, MARKERS, Look, capture
from tests.support import FREE_PORTS, first, gazed, problems

# Every stream on the network is seen, so those of other tests are told apart by name.
pytestmark = pytest.mark.usefixtures("isolated")


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


@asynccontextmanager
async def following(connector):
    samples = []
    sink = TrackerSink(samples.append, print, print, print, area_px=lambda: connector.area_px)
    tracker = LslTracker(LslSettings(f"lsl://{connector.name}", markers=(), space=connector.space), sink)
    async with running([tracker]):
        yield tracker, samples


def test_real_captures_come_through_in_each_connectors_layout(data):
    tobii, eyelink = capture(data, "tobii_spectrum_600hz.tsv"), capture(data, "eyelink_1000hz.tsv")

    async def through(name, looks):
        connector = CONNECTORS[name]._replace(name=f"capture {name}")
        outlet, sent = connector.outlet(), 0
        async with following(connector) as (tracker, samples):
            await until(outlet.have_consumers)
            for batch in batched(looks, 1000, strict=False):
                for index, look in enumerate(batch):
                    for _ in range(1 + (name == "eyelink" and index % 10 == 0)):
                        outlet.push_sample(connector.encode(look))
                sent += len(batch)
                await until(lambda sent=sent: len(samples) >= sent)
        np.testing.assert_allclose([(it.x, it.y) for it in samples], [look.mean for look in looks], atol=0.01)
        return samples, tracker.counts

    async def main():
        others = (through(name, tobii[:200]) for name in CONNECTORS if name not in ("tobii", "eyelink", "pupil"))
        return await asyncio.gather(through("tobii", tobii), through("eyelink", eyelink), *others)

    (samples, _), (eyelink_samples, counts), *_ = asyncio.run(main())
    assert len(samples) == 12_959
    assert (sum(it.left.x is None for it in samples), sum(it.right.x is None for it in samples)) == (2, 33)
    assert (len(eyelink_samples), counts["repeated"], counts["missed"]) == (20_916, 2092, 0)


def test_a_real_neon_recording_sets_up_a_daemons_scene(data):
    path = data / "trackers/today/neon_lsl.xdf"
    (recorded,), _ = pyxdf.load_xdf(path, [{"name": "ccs-neon-001_Neon Gaze"}], synchronize_clocks=False)
    described = recorded["info"]["desc"][0]["channels"][0]["channel"]
    channels = [(it["label"][0], it["unit"][0], it["eye"][0]) for it in described]
    outlet, rows = CONNECTORS["neon"]._replace(name="worn", channels=channels).outlet(), recorded["time_series"][:400]
    settings = {"tracker.driver": "lsl", "tracker.address": "lsl://worn", "tracker.space": "scene"}
    with Daemon("run", settings=settings | {"tracker.markers": []}) as daemon, daemon.client.subscribe("gaze") as gaze:
        wait_until(outlet.have_consumers, 30)
        for row in rows:
            outlet.push_sample(row)
        received = []
        wait_until(lambda: received.extend(gaze.pending()) or len(received) >= len(rows), 30)
        status = daemon.client.status()
    np.testing.assert_allclose([(it.x, it.y) for it in received], rows[:, :2], atol=0.01)
    assert (list(status["frame_size_px"]), status["pupil_unit"]) == ([1600, 1200], "mm")
    assert status["px_per_degree"] == pytest.approx(15.6, abs=0.2)  # A focal length of 892 pixels.


def test_a_trigger_line_gives_a_marker_at_each_change_to_a_code():
    outlet, labels = MARKERS._replace(name="trigger line", rate_hz=100, format="int32").outlet(), []

    async def main():
        sink = TrackerSink(print, print, print, print)
        sink.marker = lambda label, _: labels.append(label)
        async with running([LslTracker(LslSettings("lsl://none", markers=("trigger line",)), sink)]):
            await until(outlet.have_consumers)
            for code in (0, 5, 5, 0, 5, 7):
                outlet.push_sample([code])
            await until(lambda: "7" in labels)

    asyncio.run(main())
    assert labels == ["5", "5", "7"]


def test_a_silent_stream_is_asked_twice_a_second_and_an_ended_one_at_once(monkeypatch):
    async def main():
        tracker, asked_ms = LslTracker(LslSettings(), TrackerSink(print, print, print, print)), []
        inlet = SimpleNamespace(stream=MARKERS.stream(), is_alive=lambda: t_ms < 2200)
        tracker._followed = inlet, SimpleNamespace(heard_us=0)
        monkeypatch.setattr("gazed.drivers.trackers.lsl.tracker.now_us", lambda: t_ms * 1000)
        for t_ms in range(0, 2300, 100):
            asked_ms += [t_ms] * len(tracker._to_ask())
        return asked_ms

    assert asyncio.run(main()) == [1000, 1500, 2000, 2200]


def test_a_missing_extra_names_the_pip_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pylsl", None)
    monkeypatch.delitem(sys.modules, "gazed.drivers.trackers.lsl.network", raising=False)
    monkeypatch.delattr("gazed.drivers.trackers.lsl.network", raising=False)

    async def main():
        LslTracker(LslSettings(), TrackerSink(print, print, print, print))

    with pytest.raises(GazedError, match=r"pip install '\.\[lsl\]'"):
        asyncio.run(main())


def test_pupils_relay_an_outage_another_layout_and_another_clock():
    look = Look(0, (100, 200), (100, 200))
    pupil, neon = (CONNECTORS[name]._replace(name="restarted") for name in ("pupil", "neon"))

    async def main():
        outlet = pupil.outlet()
        async with following(pupil) as (tracker, samples):
            await until(outlet.have_consumers)
            outlet.push_sample(pupil.encode(look))
            await until(lambda: samples)
            del outlet
            await until(lambda: any("has gone" in problem.message for problem in tracker.problems()))
            tracker.sink.area_px = lambda: neon.area_px
            outlet = neon.outlet()
            await until(outlet.have_consumers)
            sent_us = time.monotonic_ns() // 1000
            outlet.push_sample(neon.encode(look), time.time())
            await until(lambda: len(samples) == 2)
            assert sent_us <= samples[1].t_us <= samples[1].arrival_us
            await until(lambda: any("using arrival times" in problem.message for problem in tracker.problems()))
            assert tracker.counts["reconnections"] == 1
        assert [(it.x, it.y) for it in samples] == [pytest.approx((100, 200))] * 2

    asyncio.run(main())


def test_a_daemon_learns_the_screen_loses_nothing_at_1200_hz_and_takes_markers(data):
    looks, tobii = capture(data, "tobii_spectrum_600hz.tsv")[:1200], CONNECTORS["titta"]._replace(name="paced")
    outlet, markers = tobii.outlet(), MARKERS._replace(name="paced markers").outlet()
    settings = {"tracker.driver": "lsl", "tracker.address": "lsl://paced", "tracker.markers": ["paced markers"]}
    with Daemon("run", settings=settings) as daemon:
        wait_until(lambda: "set screen.size_px" in problems(daemon), 30)
        daemon.client.request("screen", size_px=[1920, 1080])
        wait_until(lambda: "screen.size_px" not in problems(daemon) and markers.have_consumers(), 30)
        with daemon.client.subscribe("gaze") as gaze, daemon.client.subscribe("marker") as marked:
            outlet.push_sample(tobii.encode(looks[0]))
            first(gaze)
            start_s, received = time.monotonic(), []
            for index, look in enumerate(looks):
                time.sleep(max(0, start_s + index / 1200 - time.monotonic()))
                outlet.push_sample(tobii.encode(look), start_s + index / 1200)
                received += gaze.pending() if index % 100 == 0 else []
            wait_until(lambda: received.extend(gaze.pending()) or len(received) >= len(looks), 30)
            markers.push_sample(["go"], start_s + 0.5)
            marker = first(marked)
        status = daemon.client.status()
    np.testing.assert_allclose([(it.x, it.y) for it in received], [look.mean for look in looks], atol=0.01)
    # The correction's error depends on the machine's load, and is far below the marker's age.
    assert (marker.label, marker.t_us) == ("go", pytest.approx((start_s + 0.5) * 1e6, abs=50_000))
    assert np.median(np.diff([it.t_us for it in received])) == pytest.approx(833, abs=2)
    assert (status["pupil_unit"], status["space"]) == ("mm", "screen")


def test_doctor_lists_the_streams_and_keeps_a_neon_off_the_screen(tmp_path):
    outlets = [it._replace(name=f"seen {it.name}").outlet() for it in (CONNECTORS["neon"], HOME_MADE, MARKERS)]
    settings = "driver=lsl", "address=lsl://seen phone_Neon Gaze", 'markers=["seen experiment"]'
    options = [f"--set=tracker.{setting}" for setting in settings]
    said = gazed("doctor", *FREE_PORTS, f"--set=recording.folder={tmp_path}", *options).stdout
    assert 'has gaze on a scene camera\'s frames; set tracker.space = "scene"' in said
    assert "gazed doctor" not in said
    assert 'Neon Companion. Set tracker.address = "lsl://seen phone_Neon Gaze", tracker.space = "scene"' in said
    assert 'with no labels. If it is gaze: tracker.address = "lsl://seen mine", tracker.channels' in said
    assert "of type 'Markers': becomes markers" in said
    assert not outlets[0].have_consumers()
