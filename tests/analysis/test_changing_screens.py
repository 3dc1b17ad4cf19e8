"""Exports, reports, training and mending, on one recording of every kind of changing picture."""

import csv
import gzip
import io
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gazed.analysis.export.bids import Run, export_bids
from gazed.analysis.export.folder import export_tables
from gazed.analysis.playback import Job
from gazed.analysis.report.writing import Options, read_study, write_report
from gazed.analysis.session import read_session
from gazed.analysis.training.recorded import recorded_examples
from gazed.client.testing import Daemon
from gazed.daemon.config.loading import load_config
from gazed.daemon.config.settings import Config
from tests.drivers.recording.test_mending import chunks, flipped
from tests.support import PUSH, first, png, rows

SCREEN = (0, 0, 1280, 1024)


def board(*boxes):
    picture = Image.new("RGB", SCREEN[2:], "white")
    for x, y in ((40, 40), *boxes):
        picture.paste((200, 30, 30), (x, y, x + 240, y + 120))
    picture.save(file := io.BytesIO(), "png")
    return file.getvalue()


def record(client):
    def look(x, y):
        for _ in range(15):
            client.sample(x, y)
            time.sleep(0.02)

    def repaint(id, *boxes):
        client.update(id, board(*boxes))
        first(changes, lambda change: change.phase == "appeared")

    changes = client.subscribe("change")
    client.record_start("p01", frames=True)
    client.show("still", png(1), rect=SCREEN)
    look(300, 300)
    client.show("page", png(2, (1280, 4000)), rect=(0, 80, 1280, 4000), clip=(0, 80, 1280, 944))
    look(600, 580)
    before_us = client.time()["t_us"]
    client.update("page", rect=(0, -1920, 1280, 4000))
    client.sample(600, 580, before_us)  # Taken before the scroll, and delivered after it.
    look(600, 580)
    look(200, 30)  # On the header.
    client.show(
        "popup",
        size_px=(300, 200),
        rect=(800, 600, 300, 200),
        keep=True,
        regions=[{"name": "ok", "rect": [50, 50, 100, 100]}],
    )
    look(900, 700)
    look(200, 300)
    client.hide("popup")
    look(900, 700)
    client.show("board", board(), rect=SCREEN, regions=[{"name": "alerts", "rect": [880, 780, 300, 200]}])
    look(150, 100)
    repaint("board", (500, 400))
    look(600, 450)
    repaint("board", (500, 400), (900, 800))
    look(150, 100)
    client.request("screen", image=board((100, 700)))
    client.hide()
    look(200, 750)
    look(700, 200)
    return client.record_stop()["path"]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    with Daemon("run", settings={**PUSH, "screen.share": True}) as daemon:
        return Path(shutil.copy(record(daemon.client), tmp_path_factory.mktemp("changing")))


@pytest.fixture(scope="module")
def tables(recording):
    export_tables(Job(recording, Config()), folder := recording.with_name("tables"))
    return folder


def test_each_row_has_the_picture_and_the_rect_that_placed_it(tables):
    placed = [row for row in rows(tables / "gaze.csv") if row["stimulus"]]
    assert {row["stimulus"] for row in placed} == {"still", "page", "popup", "board", "screen"}
    for row in placed:
        assert row["shown"] == row["stimulus"]
        if row["stimulus"] != "still":
            assert float(row["y"]) - float(row["rect_y"]) == pytest.approx(float(row["image_y"]))


def test_fixations_add_up_to_their_showings(tables):
    fixations = [row for row in rows(tables / "fixations.csv") if row["stimulus"]]
    places = [(row["stimulus"], round(float(row["image_y"]))) for row in fixations[1:6]]
    assert places == [("page", 500), ("page", 2500), ("popup", 100), ("page", 2220), ("page", 2620)]
    for showing in rows(tables / "showings.csv"):
        own = [int(row["end_us"]) - int(row["start_us"]) for row in fixations if row["stimulus"] == showing["stimulus"]]
        assert (len(own), sum(own)) == (int(showing["fixations"]), int(showing["fixation_us"]))


def test_a_showing_that_is_announced_late_takes_its_fixations(tmp_path):
    with Daemon("run", settings=PUSH) as daemon:
        client = daemon.client
        client.record_start()
        client.show("old", png(), rect=SCREEN)
        flip_us = client.time()["t_us"]
        for x in [200] * 12 + [900] * 12:
            time.sleep(0.02)
            client.sample(x, 300)
        client.show("new", size_px=SCREEN[2:], rect=SCREEN, t_us=flip_us)
        client.sample(900, 300)
        export_tables(Job(Path(client.record_stop()["path"]), Config()), tmp_path)
    assert [row["fixations"] for row in rows(tmp_path / "showings.csv")] == ["0", "2"]
    found = [(row["stimulus"], float(row["image_x"])) for row in rows(tmp_path / "fixations.csv")]
    assert found == [("new", 200), ("new", 900)]


def test_each_change_has_a_row_with_its_outcome(tables):
    seen, missed = rows(tables / "changes.csv")
    assert (seen["outcome"], seen["regions"], seen["participant"]) == ("seen", "[]", "p01")
    assert (missed["outcome"], missed["regions"], missed["stimulus"]) == ("gone", '["alerts"]', "board")
    assert [float(seen[name]) for name in ("image_x", "image_y", "width_px")] == pytest.approx([500, 400, 240], abs=16)
    assert int(seen["end_us"]) - int(seen["start_us"]) >= 100_000
    assert {row["region"]: row["changed"] for row in rows(tables / "regions.csv")} == {"ok": "0", "alerts": "1"}


def test_bids_says_which_showing_a_sample_is_on_and_has_only_still_pictures(recording, tmp_path):
    samples, _ = export_bids(Job(recording, Config()), tmp_path, Run())
    trials = list(csv.DictReader(next(tmp_path.rglob("*_events.tsv")).read_text().splitlines(), delimiter="\t"))
    assert [(row["trial_type"], row["stim_file"] != "n/a") for row in trials] == [
        ("still", True), ("page", True), ("popup", False), ("board", False), ("screen", False),
    ]  # fmt: skip
    lines = [line.split("\t") for line in gzip.decompress(samples.read_bytes()).decode().splitlines()]
    assert {line[4] for line in lines if line[-1] == trials[2]["showing"]} == {"100"}


@pytest.mark.parametrize("share", [False, True])
def test_a_report_draws_only_on_pixels_that_stood_still(recording, tmp_path, share):
    config = load_config(None, [f"screen.share={str(share).lower()}"])
    jobs = [Job(path, config) for path in (recording, Path(shutil.copy(recording, tmp_path)))]
    found = {
        it.id: (it.kind, len(it.looks), bool(it.data), bool(it.glimpse), bool(it.comparable))
        for it in read_study(jobs, Options()).pictures
    }
    assert found == {
        "still": ("still", 2, True, False, True),
        "page": ("still", 2, True, False, False),
        "popup": ("blank", 2, False, False, False),
        "board": ("repainted", 2, False, True, False),
        "screen": ("live", 2, False, share, False),
    }
    write_report(jobs[:1], tmp_path / "report.html", Options())
    page = (tmp_path / "report.html").read_text()
    assert page.count("<b>One moment</b>") == 1 + share
    assert "This picture changed while it was shown" in page
    assert "<bdi>board</bdi></th><td>2</td><td>1</td><td>1</td><td>50%" in page


def test_training_leaves_out_what_no_image_stands_for(recording, caplog):
    session = read_session(Job(recording, Config()))
    assert [len(viewing.fixations) for viewing in session.viewings] == [it.stats.fixations for it in session.viewings]
    (example,) = recorded_examples([session])
    assert example.size_px == (320, 256)
    assert "4 of the showings are left out" in caplog.text
    mosaic = next(viewing.mosaic.map for viewing in session.viewings if viewing.stats.stimulus == "page")
    assert np.sum(mosaic[len(mosaic) * 4 // 5 :]) == 0


@pytest.mark.parametrize("length", [1, 2])
def test_damage_never_puts_gaze_in_the_wrong_place(recording, tmp_path, length):
    def places(path):
        found = {}
        read_session(
            Job(path, Config()), tap=lambda m, *_: m.topic == "gaze" and found.update({m.t_us: (m.stimulus, m.image_y)})
        )
        return found

    truth, layout, damaged = places(recording), chunks(recording), tmp_path / "damaged.mcap"
    for index in range(2, len(layout) - length):
        shutil.copy(recording, damaged)
        for span, _ in layout[index : index + length]:
            flipped(damaged.read_bytes(), span[70], damaged)
        read = places(damaged)
        differing = [place for t_us, place in read.items() if place != truth[t_us]]
        assert set(differing) <= {(None, None)}, index
        assert length > 1 or len(differing) <= 1, index  # The sample from before the scroll may have no place.


def test_a_change_that_was_open_at_a_hole_has_no_outcome(recording, tables, tmp_path):
    seen, missed = rows(tables / "changes.csv")
    span = next(span for span, times in chunks(recording) if times and min(times) > int(missed["start_us"]) + 30_000)
    export_tables(Job(flipped(recording.read_bytes(), span[70], tmp_path / "damaged.mcap"), Config()), tmp_path)
    outcomes = [row["outcome"] for row in rows(tmp_path / "changes.csv")]
    assert outcomes in ([seen["outcome"], ""], [seen["outcome"]])  # The second, if its finding was lost as well.


def test_a_page_that_grows_further_for_some_keeps_one_heat_map(tmp_path):
    with Daemon("run", settings=PUSH) as daemon:
        client = daemon.client
        client.record_start()
        for name, height in (("p1", 2000), ("p2", 3000)):
            client.participant(name)
            client.show("feed", png(size_px=(1280, 1200)), rect=(0, 0, 1280, 1200))
            client.update("feed", png(size_px=(1280, height)), rect=(0, 1024 - height, 1280, height))
            for _ in range(12):
                time.sleep(0.02)
                client.sample(600, 924)
            client.hide()
        jobs = [Job(Path(client.record_stop()["path"]), Config())]
        (feed,) = read_study(jobs, Options()).pictures
        write_report(jobs, tmp_path / "report.html", Options())
    assert (feed.size_px, feed.points_xy[:, 1].tolist()) == ((1280, 3000), [1900, 2900])
