import json
import random
import resource
import shutil
import stat
from pathlib import Path

import pytest
from mcap.reader import make_reader

from gazed.analysis.playback import Job
from gazed.analysis.session import read_session
from gazed.client import GazedError, Region, RequestError
from gazed.client.testing import Daemon, private_daemon, wait_until
from gazed.daemon.config import Config
from gazed.drivers.recording import Header, Recording, RecordingWriter
from tests.support import first, gazed, png, problems, rows

VERSION_1 = Path(__file__).parent / "version_1.mcap"


def read_until_stopped(path):
    records = []
    try:
        for record in Recording(path).records(events=True):
            records.append(record)
    except GazedError:
        return records, True
    return records, False


def test_a_recording_is_private_labelled_plain_mcap_and_never_overwrites():
    with private_daemon() as daemon:
        paths = []
        for _ in range(3):
            paths.append(Path(daemon.client.record_start("../P 1", trial="menu")["path"]))
            with pytest.raises(RequestError, match="already recording"):
                daemon.client.record_start()
            daemon.client.mark("go")
            assert daemon.client.record_stop()["path"] == str(paths[-1])
        assert len(set(paths)) == 3 and {path.parent for path in paths} == {daemon.folder}
        assert stat.S_IMODE(paths[0].stat().st_mode) & 0o037 == 0
        session = read_session(Job(paths[0], Config()))
        assert (session.participant, session.trial, session.simulated) == ("../P 1", "menu", True)
        assert ([marker.label for marker in session.markers], session.remarks) == (["go"], [])
        with paths[0].open("rb") as file:
            assert "event/marker" in {channel.topic for channel in make_reader(file).get_summary().channels.values()}


def test_after_kill_9_all_but_the_last_second_exports(tmp_path):
    with private_daemon(settings={"recording.autostart": True}) as daemon:
        daemon.client.show("a", png())
        daemon.look_at((600, 500), ms=1500)
        path, last = daemon.client.status()["recording"], daemon.client.latest("gaze")
        daemon.process.kill()
        daemon.process.wait()
        result = gazed("export", path, "-o", tmp_path)
    assert result.returncode == 0 and "unfinished" in result.stderr
    assert int(rows(tmp_path / "gaze.csv")[-1]["t_us"]) > last.t_us - 1_000_000
    assert rows(tmp_path / "showings.csv")[0]["fixations"] == "1"


def test_a_cut_at_any_byte_leaves_a_sound_beginning(tmp_path):
    whole, path = VERSION_1.read_bytes(), tmp_path / "cut.mcap"
    records, lengths = read_until_stopped(VERSION_1)[0], []
    for size in sorted({*range(0, 400, 7), *range(0, len(whole), 211), *range(len(whole) - 20, len(whole))}):
        path.write_bytes(whole[:size])
        read, stopped = read_until_stopped(path)
        assert not stopped and read == records[: len(read)] and not Recording(path).finished
        lengths.append(len(read))
    assert lengths == sorted(lengths) and lengths[-1] == len(records) and len(set(lengths)) > 6


@pytest.mark.parametrize("kept", [1.0, 0.9], ids=["finished", "unfinished"])
def test_damage_is_never_read_as_data(tmp_path, kept):
    whole, path, rng = VERSION_1.read_bytes(), tmp_path / "damaged.mcap", random.Random(1)
    whole = whole[: round(len(whole) * kept)]
    path.write_bytes(whole)
    records = read_until_stopped(path)[0]
    for _ in range(150):
        damaged = bytearray(whole)
        damaged[rng.randrange(len(whole))] ^= 1 << rng.randrange(8)
        path.write_bytes(damaged)
        read, stopped = read_until_stopped(path)
        assert read == records[: len(read)]
        assert stopped or read == records or not Recording(path).finished


def test_export_keeps_what_came_before_damage_and_fails(tmp_path):
    damaged = bytearray(VERSION_1.read_bytes())
    middle = len(damaged) * 3 // 4
    damaged[middle : middle + 300] = bytes(300)
    (tmp_path / "damaged.mcap").write_bytes(damaged)
    result = gazed("export", tmp_path / "damaged.mcap", "-o", tmp_path)
    assert result.returncode == 1 and "damaged" in result.stderr and "Traceback" not in result.stderr
    assert rows(tmp_path / "gaze.csv")


def test_a_full_disk_is_announced_and_leaves_gaze_and_the_file_intact():
    with private_daemon() as daemon:
        gaze, status = daemon.client.subscribe("gaze"), daemon.client.subscribe("status")
        path = Path(daemon.client.record_start()["path"])
        wait_until(lambda: path.stat().st_size > 3000)
        resource.prlimit(
            daemon.process.pid, resource.RLIMIT_FSIZE, (path.stat().st_size + 2000, resource.RLIM_INFINITY)
        )
        assert first(status, lambda status: status.problems).recording is None
        assert "cut short" in problems(daemon)
        with pytest.raises(RequestError, match="cut short"):
            daemon.client.record_stop()
        t_us = daemon.client.time()["t_us"]
        first(gaze, lambda sample: sample.t_us > t_us)
        session = read_session(Job(path, Config()))
        assert gaze.lost == 0 and session.quality.samples > 5 and "unfinished" in session.remarks[0]


def test_format_version_1_opens_whole(tmp_path):
    assert gazed("export", VERSION_1, "-o", tmp_path).stderr == ""
    events = [json.loads(line) for line in (tmp_path / "events.jsonl").read_text().splitlines()]
    published = [(event["t_us"], event["image_x"]) for event in events if event["topic"] == "gaze"]
    exported = [
        (int(row["t_us"]), float(row["image_x"]) if row["image_x"] else None) for row in rows(tmp_path / "gaze.csv")
    ]
    assert exported == published and len(published) > 100
    session = read_session(Job(VERSION_1, Config()))
    assert [viewing.stimulus.stimulus for viewing in session.viewings] == ["one", "two"]
    assert session.viewings[0].stimulus.regions == (Region("corner", (0, 0, 40, 32)),)
    assert session.viewings[1].data.image.startswith(b"\x89PNG")
    assert (session.participant, [marker.label for marker in session.markers]) == ("p01", ["halfway"])


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    with (tmp_path / "future.mcap").open("wb") as file:
        RecordingWriter(file, Header(format_version=2), 0).finish()
    with pytest.raises(GazedError, match="version 2; upgrade"):
        Recording(tmp_path / "future.mcap")


def test_recorded_frames_register_against_pictures_supplied_later(tmp_path):
    with Daemon("demo") as daemon:
        first(daemon.client.subscribe("gaze"), lambda sample: sample.stimulus)
        daemon.client.record_start(frames=True)
        frames = daemon.client.status()["counts"]["pipeline.frames"]
        wait_until(lambda: daemon.client.status()["counts"]["pipeline.frames"] > frames + 25, 30)
        path = shutil.move(daemon.client.record_stop()["path"], tmp_path)
    (tmp_path / "pictures").mkdir()
    (tmp_path / "pictures/other.png").write_bytes(png())
    assert gazed("export", path, "-o", tmp_path / "live").returncode == 0
    assert gazed("export", path, "-o", tmp_path / "again", "--stimuli", tmp_path / "pictures").returncode == 0
    pairs = zip(rows(tmp_path / "live/gaze.csv"), rows(tmp_path / "again/gaze.csv"), strict=True)
    apart_px = [abs(float(a["image_x"]) - float(b["image_x"])) for a, b in pairs if a["stimulus"] and b["stimulus"]]
    assert len(apart_px) > 20 and sorted(apart_px)[len(apart_px) // 2] < 2
