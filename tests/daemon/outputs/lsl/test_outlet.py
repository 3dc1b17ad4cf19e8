"""The two streams of a real daemon, read by real inlets."""

import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from gazed.client import GazedError, Region
from gazed.client.testing import Daemon, private_daemon, wait_until
from gazed.daemon.config.settings import Config
from gazed.daemon.outputs.lsl.outlet import LslOutlet
from gazed.drivers.recording.file import Header, RecordingWriter
from gazed.models.geometry.screen import ScreenFacts
from gazed.models.pipeline import inputs
from tests.support import PLACES, PUSH

STALLED_INLET = """
import os, signal, sys, pylsl
inlet = pylsl.StreamInlet(pylsl.resolve_byprop("source_id", sys.argv[1], timeout=20)[0])
inlet.open_stream(20)
os.kill(os.getpid(), signal.SIGSTOP)
"""


@pytest.fixture
def station(isolated):
    """Tests that run side by side see each other's streams."""
    return f"station-{time.monotonic_ns()}"


class Inlet:
    def __init__(self, name, station):
        import pylsl

        (found,) = pylsl.resolve_bypred(f"name='{name}' and contains(source_id, '{station}')", timeout=20)
        self._inlet = pylsl.StreamInlet(found, max_buflen=3600)
        self.info = self._inlet.info(20)
        self._inlet.open_stream(20)
        self.samples, self.stamps_s = [], []

    def read_until(self, condition):
        def pull():
            samples, stamps_s = self._inlet.pull_chunk(max_samples=40_000 if self.info.type() == "Gaze" else 1000)
            self.samples += samples
            self.stamps_s += stamps_s
            return condition()

        wait_until(pull, 30, "samples")

    def channel(self, label):
        return np.array(self.samples)[:, self.info.get_channel_labels().index(label)]

    def events(self, *topics):
        events = ({**json.loads(text), "stamp_s": it} for (text,), it in zip(self.samples, self.stamps_s, strict=True))
        return [event for event in events if event["topic"] in topics]


def test_without_liblsl_the_error_says_so(monkeypatch, tmp_path):
    (tmp_path / "pylsl.py").write_text("raise RuntimeError('no liblsl')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "pylsl", raising=False)
    with pytest.raises(GazedError, match=r"lsl\.outlet needs pylsl \(no liblsl\)"):
        LslOutlet("booth", None, None, None)


def test_it_is_off_by_default_and_names_its_extra(monkeypatch):
    assert not Config().lsl.outlet
    monkeypatch.setitem(sys.modules, "pylsl", None)
    with pytest.raises(GazedError, match=r"pip install '\.\[lsl\]'"):
        LslOutlet("default", None, None, None)


def test_live_gaze_and_events_are_stamped_with_when_they_happened(station):
    import pylsl

    settings = {**PUSH, "station": station, "lsl.outlet": True, "tracker.pupil_unit": "mm", "regions.dwell_ms": 200}
    with Daemon("run", settings=settings) as daemon:
        gazed, gaze, markers = daemon.client, Inlet("gazed", station), Inlet("gazed markers", station)
        daemon.wait_for_subscribers("gaze", "marker")
        assert pylsl.local_clock() <= gazed.time()["t_us"] / 1e6 <= pylsl.local_clock()
        gazed.record_start("p01", trial="café")
        time.sleep(1.2)  # What follows is dated back over this time.
        start_us = gazed.time()["t_us"] - 1_100_000
        regions = [Region("left", (0, 0, 200, 400))]
        gazed.show("menu", size_px=(400, 400), rect=(100, 100, 800, 800), regions=regions, t_us=start_us)
        places = [(300, 300)] * 40 + [(700, 500)] * 30 + [(None, None)] * 15 + [(1100, 500)] * 20
        times_us = start_us + 10_000 * np.arange(1, len(places) + 1)
        for (x, y), t_us in zip(places, times_us, strict=True):
            gazed.sample(x, y, t_us, pupil=3.5)
        gazed.mark("answer", {"key": "f"}, t_us=start_us + 900_000)
        gazed.mark("late news", t_us=start_us + 300_000)
        gaze.read_until(lambda: len(gaze.samples) >= len(places))
        daemon.process.terminate()  # What ends with the daemon still goes out.
        markers.read_until(lambda: len(markers.events("trial")) == 2)
        assert daemon.process.wait(10) == 0

    assert [(it.info.type(), it.info.nominal_srate()) for it in (gaze, markers)] == [("Gaze", 0), ("Markers", 0)]
    assert dict(zip(gaze.info.get_channel_labels(), gaze.info.get_channel_units(), strict=True))["pupil"] == "mm"
    assert gaze.stamps_s == list(times_us / 1e6)
    looks = np.column_stack([gaze.channel(label) for label in ("x", "image_x", "showing", "pupil", "left_x")])
    nan = np.nan
    expected = [[300, 100, 1, 3.5, nan], [700, 300, 1, 3.5, nan], [nan] * 5, [1100, nan, nan, 3.5, nan]]
    np.testing.assert_allclose(looks[[0, 40, 70, 85]], expected, atol=0.5)

    def timed(topic, key="phase"):
        return [(event.get(key), round(event["stamp_s"] * 1e3 - start_us / 1e3)) for event in markers.events(topic)]

    assert timed("fixation")[:3] == [("start", 10), ("end", 400), ("start", 410)]
    assert timed("region") == [("enter", 10), ("dwell", 210), ("leave", 400)]
    assert (timed("saccade")[0], timed("blink")) == ((None, 400), [(None, 710)])
    assert timed("marker", "label") == [("answer", 900), ("late news", 300)]
    assert timed("showing")[0] == ("start", 0)
    story = [(event["phase"], event.get("name") or event["stimulus"]) for event in markers.events("trial", "showing")]
    assert story == [("start", "café"), ("start", "menu"), ("end", "menu"), ("end", "café")]


def test_a_replay_keeps_its_intervals_and_a_frozen_inlet_holds_up_nothing(station, tmp_path):
    import pylsl

    count, path = 30_000, tmp_path / "two trials.mcap"
    with path.open("wb") as file:
        writer = RecordingWriter(file, Header(), 0)
        for index in range(count):
            t_us = index * 500
            if index % (count // 2) == 0:
                if index:
                    writer.write(inputs.Stop(t_us, t_us))
                writer.write(inputs.Start(t_us, t_us))
                writer.write(inputs.Setup(t_us, t_us, "screen", 40.0, ScreenFacts((1280, 1024), (376, 301), 700)))
                writer.write(inputs.Trial(t_us, t_us, "second" if index else "first"))
            writer.write(inputs.Sample(t_us, t_us, *PLACES[index // 800 % 5]))
        writer.finish()
    with private_daemon(path, settings={"station": station, "lsl.outlet": True}) as daemon:
        gaze, markers = Inlet("gazed", station), Inlet("gazed markers", station)
        assert gaze.info.source_id().endswith("/replayed")
        with subprocess.Popen([sys.executable, "-c", STALLED_INLET, gaze.info.source_id()]) as frozen:
            try:
                assert os.WSTOPSIG(os.waitpid(frozen.pid, os.WUNTRACED)[1]) == signal.SIGSTOP
                before_s = pylsl.local_clock()
                daemon.play()
                gaze.read_until(lambda: len(gaze.samples) >= count)
                assert before_s <= gaze.stamps_s[0] <= pylsl.local_clock()
                daemon.client.pause()
                daemon.client.seek(elapsed_us=10_000_000)
                markers.read_until(lambda: len(markers.events("trial")) >= 5)
                daemon.process.terminate()
                assert daemon.process.wait(5) == 0
            finally:
                frozen.kill()
    assert list(gaze.channel("t_us")) == list(range(0, count * 500, 500))
    np.testing.assert_allclose(np.diff(gaze.stamps_s), 0.0005, atol=1e-6)
    trials = markers.events("trial")[:5]
    assert [(it["name"], it["phase"]) for it in trials] == [
        ("first", "start"), ("first", "end"), ("second", "start"), ("second", "end"), ("second", "start"),
    ]  # fmt: skip
    assert trials[2]["stamp_s"] == gaze.stamps_s[count // 2]
    assert trials[4]["stamp_s"] >= gaze.stamps_s[-1]
