"""Damage costs the chunk that it hits, and makes nothing else wrong."""

import io
import random
import shutil
from pathlib import Path

import pytest
from mcap.reader import make_reader
from msgspec.structs import replace

from gazed.client import Fixation, Gaze, Region, Stats
from gazed.client.protocol.messages import EVENTS, Stimulus
from gazed.client.testing import Daemon, private_daemon, wait_until
from gazed.drivers.recording.file import DamagedRecording, Recording, RecordingWriter
from gazed.drivers.recording.records import Spare
from gazed.models.geometry.screen import ScreenFacts
from gazed.models.pipeline import inputs
from gazed.models.pipeline.pipeline import Pipeline
from tests.support import HEAD_MOUNTED, VERSION_1, first, gazed, png, rows


def replay(path):
    """The messages that the file's inputs give, and what it says of damage."""
    messages, pipeline = [], Pipeline(inputs.Start(0, 0), inputs.Setup(0, 0, "screen", 1, ScreenFacts()), interim=False)
    try:
        for record in Recording(path).records():
            if isinstance(record, inputs.Input):
                messages += (message for message in pipeline.feed(record) if message.topic in EVENTS)
    except DamagedRecording as error:
        return messages, str(error)
    return messages, None


def of(kind, messages):
    return [message for message in messages if isinstance(message, kind)]


def chunks(path):
    """Each chunk's range of bytes, and the times of its samples."""
    whole = path.read_bytes()
    index = make_reader(io.BytesIO(whole)).get_summary().chunk_indexes
    found, before, cut = [], set(), path.with_name("cut.mcap")
    for chunk in index:
        cut.write_bytes(whole[: (end := chunk.chunk_start_offset + chunk.chunk_length)])
        times = {record.t_us for record in Recording(cut).records() if isinstance(record, inputs.Sample)}
        found.append((range(chunk.chunk_start_offset, end), times - before))
        before = times
    return found


def flipped(whole, position, path, bits=0xFF):
    path.write_bytes(whole[:position] + bytes([whole[position] ^ bits]) + whole[position + 1 :])
    return path


def without_spares(source, target):
    """The same recording as version 1 wrote it, in chunks of 100 ms."""

    class Writer(RecordingWriter):
        def _add(self, record):
            if not isinstance(record, Spare):
                super()._add(record)

    header, *records = Recording(source).records(events=True)
    header = replace(header, format_version=1, config=Recording(VERSION_1).header.config)  # With every default.
    with target.open("wb") as file:
        writer, flushed_us = Writer(file, header, records[0].t_us), records[0].t_us
        for record in records:
            if isinstance(record, inputs.Sample) and record.t_us > flushed_us + 100_000:
                writer.flush()
                flushed_us = record.t_us
            writer.write(record)
        writer.finish()
    return target


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("damage")
    with private_daemon() as daemon:
        client = daemon.client
        client.show("a", png(1, (40, 32)), regions=[Region("left", (0, 0, 20, 32))])
        client.record_start()
        for change in (
            lambda: None,
            lambda: client.correct((3.1, -7.3)),
            lambda: client.set_regions([Region("left", (0, 0, 10, 32))]),
            lambda: client.show("a", rect=(100, 100, 800, 640)),
            lambda: client.show("b", png(2, (60, 32))),
            lambda: client.show("b", png(3, (30, 32))),
            client.hide,
            lambda: (client.correct((0, 0)), client.show("a")),
        ):
            change()
            daemon.look_at((500, 400), ms=200)
            daemon.look_at((700, 600), ms=160)
        (folder / "new.mcap").write_bytes(Path(client.record_stop()["path"]).read_bytes())
    (folder / "released.mcap").write_bytes(VERSION_1.read_bytes())
    without_spares(folder / "new.mcap", folder / "bare.mcap")
    return folder


def regions_at(messages):
    """For each placed sample, the regions in force."""
    found, regions = {}, ()
    for message in messages:
        if isinstance(message, Stimulus):
            regions = message.regions
        elif isinstance(message, Gaze) and message.stimulus:
            found[message.t_us] = regions
    return found


@pytest.mark.parametrize("finished", [True, False])
@pytest.mark.parametrize("name", ["released", "bare", "new"])
def test_a_flipped_byte_costs_its_chunk_and_nothing_is_wrong(files, tmp_path, name, finished):
    source, rng = files / f"{name}.mcap", random.Random(1)
    layout = chunks(source)[: None if finished else -1]
    whole = source.read_bytes()[: None if finished else layout[-1][0].stop]
    sound = replay(source)[0]
    truth, regions = {gaze.t_us: gaze for gaze in of(Gaze, sound)}, regions_at(sound)
    times = set().union(*(times for _, times in layout))
    # In each chunk's unchecked fields, in its data, and in the file's own header and summary.
    positions = [rng.choice(part) for span, _ in layout for part in (span[:57], span[57:])]
    positions += [*range(0, 60, 6), *(layout[2][0][:57:4]), *rng.sample(range(len(whole))[-900:], 5), len(whole) - 1]
    for position in positions:
        messages, error = replay(flipped(whole, position, tmp_path / "damaged.mcap", rng.randrange(1, 256)))
        lost = times - {gaze.t_us for gaze in of(Gaze, messages)}
        assert lost in (set(), next((times for span, times in layout if position in span), None)), position
        assert error or not lost, position
        for gaze in of(Gaze, messages):
            true = truth[gaze.t_us]
            if gaze.stimulus is None and gaze.beside_x is None and error and name != "new":
                true = replace(true, stimulus=None, image_x=None, image_y=None, beside_x=None, beside_y=None)
                assert true == truth[gaze.t_us] or "not placed" in error, position
            if gaze != true:  # Nearly all are equal, and `approx` is slow.
                assert gaze == replace(true, x=pytest.approx(true.x), y=pytest.approx(true.y)), position
        assert all(found in (regions[t_us], ()) for t_us, found in regions_at(messages).items()), position
        for fixation in of(Fixation, messages):
            assert not any(fixation.start_us <= t_us <= fixation.end_us for t_us in lost), position


@pytest.mark.parametrize("finished", [True, False])
def test_a_showing_goes_on_across_a_hole_that_changed_nothing(files, tmp_path, finished):
    layout = chunks(files / "released.mcap")
    whole = VERSION_1.read_bytes()[: None if finished else layout[4][0].stop]
    messages, error = replay(flipped(whole, layout[2][0][100], tmp_path / "damaged.mcap"))
    assert error.endswith("is lost. The rest was read") or not finished
    kept = set().union(*(times for span, times in layout if span.stop <= len(whole))) - layout[2][1]
    assert of(Gaze, messages) == [gaze for gaze in of(Gaze, replay(VERSION_1)[0]) if gaze.t_us in kept]
    if finished:
        assert [(stats.stimulus, len(stats.regions)) for stats in of(Stats, messages)] == [("one", 1), ("two", 0)]


def test_damaged_pixels_cost_a_released_recording_no_later_gaze_on_that_picture(files, tmp_path):
    whole, (span, times) = VERSION_1.read_bytes(), chunks(files / "released.mcap")[5]
    messages, error = replay(flipped(whole, span[8000], tmp_path / "damaged.mcap"))
    assert of(Gaze, messages) == [gaze for gaze in of(Gaze, replay(VERSION_1)[0]) if gaze.t_us not in times] and error


def test_a_lost_header_costs_no_gaze_and_hides_no_simulation(tmp_path):
    path = flipped(VERSION_1.read_bytes(), 300, tmp_path / "damaged.mcap")
    messages, error = replay(path)
    assert messages == replay(VERSION_1)[0] and error.endswith("0.00 s (t_us 1217140283) is lost. The rest was read")
    assert Recording(path).header.simulated and "from its header" in error


def test_export_writes_all_the_rest_names_the_span_and_fails(files, tmp_path):
    span, times = chunks(files / "released.mcap")[3]
    result = gazed("export", flipped(VERSION_1.read_bytes(), span[200], tmp_path / "d.mcap"), "-o", tmp_path / "out")
    every = [gaze.t_us for gaze in of(Gaze, replay(VERSION_1)[0])]
    assert [int(row["t_us"]) for row in rows(tmp_path / "out/gaze.csv")] == [t for t in every if t not in times]
    assert result.returncode == 1 and "from 0.50 s (t_us 1217630962) to 0.76 s" in result.stderr
    assert (tmp_path / "out/events.jsonl").read_text().count('"topic":"gaze"') == len(every) - len(times)


def test_a_head_mounted_recording_outlives_its_first_chunk(tmp_path):
    with Daemon("demo") as daemon:
        first(daemon.client.subscribe("gaze"), lambda sample: sample.stimulus)
        daemon.client.record_start()
        frames = daemon.client.status()["counts"]["pipeline.frames"]
        wait_until(lambda: daemon.client.status()["counts"]["pipeline.frames"] > frames + 40, 30)
        (source := tmp_path / "new.mcap").write_bytes(Path(daemon.client.record_stop()["path"]).read_bytes())
    truth = {gaze.t_us: gaze for gaze in of(Gaze, replay(source)[0])}
    for path in (Path(shutil.copy(HEAD_MOUNTED, tmp_path)), source):
        setup = next(record for record in Recording(path).records() if isinstance(record, inputs.Setup))
        damaged = flipped(path.read_bytes(), chunks(path)[1][0][80], tmp_path / "damaged.mcap")
        mended = next(record for record in Recording(damaged).records() if isinstance(record, inputs.Setup))
        assert replace(mended, t_us=setup.t_us, arrival_us=setup.arrival_us) == setup
    pairs = [(gaze, truth[gaze.t_us]) for gaze in of(Gaze, replay(damaged)[0])]
    apart_px = [abs(a.image_x - b.image_x) for a, b in pairs if a.stimulus and a.stimulus == b.stimulus]
    assert len(apart_px) > 20 and sorted(apart_px)[len(apart_px) // 2] < 2
