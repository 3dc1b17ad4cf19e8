import signal
import time

import msgpack
import pytest
import zmq
from msgspec.structs import replace

from gazed.client import Fixation, Gaze, RequestError, Status, Stimulus
from gazed.client.testing import Daemon, private_daemon, wait_until
from gazed.daemon.sources.timeline import Timeline
from gazed.drivers.readers.gaze_file import ClockReset
from gazed.models.pipeline.inputs import Mark, Sample
from tests.support import PLACES, SCREEN, VERSION_1, first, gazed, png, three_showings, write_gaze


def until_the_end(subscription):
    messages = []
    while not (isinstance(message := subscription.receive(20), Status) and message.replay.state == "ended"):
        messages.append(message)
    return [message for message in messages if not isinstance(message, Status)]


def raw_subscriber(daemon, topic=""):
    socket = zmq.Context.instance().socket(zmq.SUB)
    socket.linger, socket.rcvtimeo, socket.rcvhwm, socket.rcvbuf = 0, 20_000, 10, 4096
    socket.subscribe(topic)
    socket.connect(daemon.hello["events"])
    return socket


def test_at_full_speed_a_slow_reader_loses_nothing_and_hears_the_end(tmp_path):
    source = write_gaze(tmp_path / "gaze.csv", 12_000)
    with Daemon("replay", source, "--speed=max", "--wait") as daemon, raw_subscriber(daemon) as socket:
        times_us, state = [], None
        while state != "ended":
            topic, body = socket.recv_multipart()
            fields = msgpack.unpackb(body)
            if topic == b"gaze":
                times_us.append(fields["t_us"])
                time.sleep(0.1 * (len(times_us) % 2000 == 1))
            elif topic == b"status":
                assert fields["replayed"]
                state = fields["replay"]["state"]
        assert daemon.process.wait(20) == 0
    assert times_us == list(range(0, 12_000 * 20_000, 20_000))


def test_at_full_speed_a_stalled_reader_is_an_error(tmp_path):
    source = write_gaze(tmp_path / "gaze.csv", 30_000)
    with Daemon("replay", source, "--speed=max", "--wait") as daemon, raw_subscriber(daemon, "gaze"):
        assert daemon.process.wait(60) == 1
        assert "stalled" in daemon.log and "Traceback" not in daemon.log


def test_a_ui_under_test_cannot_change_a_recording():
    with private_daemon(VERSION_1) as daemon:
        messages = daemon.client.subscribe("stimulus", "status")
        assert daemon.client.show("mine", png())["applied"] is daemon.client.hide()["applied"] is False
        daemon.play()
        assert [message.stimulus for message in until_the_end(messages)] == ["one", "two", None]


def test_a_ui_does_change_what_a_plain_file_shows(tmp_path):
    with private_daemon(write_gaze(tmp_path / "gaze.csv", 100), settings=SCREEN) as daemon:
        messages = daemon.client.subscribe("gaze", "status")
        daemon.wait_for_subscribers("gaze")
        assert daemon.client.show("mine", png())["applied"]
        daemon.play()
        assert [message.stimulus for message in until_the_end(messages)] == ["mine"] * 100


def test_a_seek_starts_a_new_epoch_and_then_equals_the_full_replay():
    def fixations(messages):
        return [(m.id, m.start_us, m.end_us, m.image_x) for m in messages if isinstance(m, Fixation)]

    with private_daemon(VERSION_1) as daemon:
        messages = daemon.client.subscribe("stimulus", "fixation", "status")
        daemon.play()
        whole = until_the_end(messages)
        daemon.client.seek(2)
        shown = first(messages, lambda message: isinstance(message, Stimulus))
        assert (shown.stimulus, shown.showing) == ("two", 2) and shown.epoch != whole[0].epoch
        assert fixations(until_the_end(messages)) == fixations(m for m in whole if m.t_us >= shown.t_us) != []
        with pytest.raises(RequestError, match="no showing 9"):
            daemon.client.seek(9)


def test_a_source_has_a_time_line_and_is_sought_by_place_number_or_time(tmp_path):
    with private_daemon(three_showings(tmp_path)) as daemon:
        client = daemon.client

        def place():
            status = client.status()
            return status["stimulus"], status["replay"]["elapsed_us"], status["replay"]["progress"]

        wait_until(lambda: client.status()["replay"]["duration_us"] == 30_000_000)
        timeline = client.timeline()
        assert [tuple(it.values()) for it in timeline["showings"]] == [("a", 0, 1e7), ("b", 1e7, 2e7), ("c", 2e7, 3e7)]
        assert [tuple(it.values()) for it in timeline["markers"]] == [("to a", 0), ("to b", 1e7), ("to c", 2e7)]
        assert place() == (None, 0, 0)
        for argument, wanted in (("3", ("c", 2e7, 2 / 3)), ("0:07.5", ("a", 7.5e6, 0.25))):
            assert gazed("ctl", "seek", argument, f"--address={daemon.address}").returncode == 0
            assert place() == wanted
        client.seek(4)
        assert place() == ("b", 1e7, 1 / 3)
        assert client.seek(t_us=22_010_000)["t_us"] == 22_010_000
        client.mark("mine")
        forward = client.overview()
        assert [(it["label"], it["stored"]) for it in forward["markers"]][1:] == [("to b", True), ("mine", False)]
        client.request("seek", elapsed_us=10**12, wait=False)
        client.seek(elapsed_us=15_010_000)
        assert [it["stats"]["fixations"] for reply in (forward, client.overview()) for it in reply["showings"]] == [
            12,
            12,
        ]
        with pytest.raises(RequestError, match="no showing 2: the source has 3, numbered 3 to 5"):
            client.seek(2)
        with pytest.raises(RequestError, match="exactly one"):
            client.seek(3, nth=1)


def test_a_far_seek_passes_over_earlier_gaze_and_still_equals_the_full_replay(tmp_path):
    def told(messages):
        return [replace(message, seq=0, epoch=0) for message in messages if message.t_us > 75_000_000]

    rows = (f"{i * 20_000},{PLACES[i // 45 % 5][0] + i * 7 % 5},{300 + i * 3 % 7},p{i // 500 % 2}" for i in range(4000))
    (tmp_path / "gaze.csv").write_text("\n".join(["t_us,x,y,stimulus", *rows]))
    for seed in range(2):
        (tmp_path / f"p{seed}.png").write_bytes(png(seed))
    topics = "fixation", "saccade", "stats", "prediction", "status"
    with private_daemon(tmp_path / "gaze.csv", stimuli=tmp_path, settings=SCREEN) as live:
        live.client.record_start()
        messages = live.client.subscribe(*topics)
        live.play()
        whole = told(until_the_end(messages))
        with private_daemon(live.client.record_stop()["path"]) as daemon:
            wait_until(lambda: daemon.client.status()["replay"]["duration_us"])
            daemon.client.seek(t_us=75_000_000)
            assert daemon.client.status()["counts"]["pipeline.samples"] < 2000
            messages = daemon.client.subscribe(*topics)
            daemon.play()
            assert told(until_the_end(messages)) == whole != []


def test_the_time_line_carries_on_where_a_files_clock_starts_again():
    timeline = Timeline(100)
    timeline.take(
        [Stimulus(t_us=100, stimulus="a"), Sample(150, 150), ClockReset(5), Mark(15, 15, "m"), Sample(35, 35)]
    )
    assert [(it["elapsed_us"], it["until_us"]) for it in timeline.showings] == [(0, 50), (50, 80)]
    assert (timeline.markers, timeline.duration_us) == ([{"label": "m", "elapsed_us": 60}], 80)


def test_pause_holds_the_clock_and_speed_changes_its_pace(tmp_path):
    with Daemon("replay", write_gaze(tmp_path / "gaze.csv", 3000), "--stay") as daemon:
        wait_until(lambda: daemon.client.time()["t_us"] > 0)
        daemon.client.pause()
        t_us = daemon.client.time()["t_us"]
        time.sleep(0.1)
        assert (daemon.client.time()["t_us"], daemon.client.status()["replay"]["state"]) == (t_us, "paused")
        daemon.client.set_speed(200)
        daemon.play(timeout_s=20)  # A minute at the old speed.


def test_each_loop_is_an_epoch_in_which_time_rises(tmp_path):
    with Daemon("replay", write_gaze(tmp_path / "gaze.csv", 20), "--speed=10", "--loop", "--paused") as daemon:
        gaze, epochs = daemon.client.subscribe("gaze"), {}
        daemon.client.resume()
        while len(epochs) < 4:
            sample = gaze.receive(20)
            assert isinstance(sample, Gaze)
            epochs.setdefault(sample.epoch, []).append(sample.t_us)
        daemon.process.send_signal(signal.SIGINT)
        assert daemon.process.wait(20) == 0
    assert list(epochs.values())[:3] == [list(range(0, 400_000, 20_000))] * 3


def test_a_source_that_cannot_be_read_is_named(tmp_path):
    (tmp_path / "notes.csv").write_text("a,b\n1,2\n")
    result = gazed("replay", tmp_path / "notes.csv")
    assert result.returncode == 1 and "notes.csv" in result.stderr and "Traceback" not in result.stderr
