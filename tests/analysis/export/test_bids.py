import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazed.analysis.export.bids import Run, export_bids, label
from gazed.analysis.playback import Job
from gazed.client import GazedError
from gazed.daemon.config.loading import load_config
from gazed.daemon.config.settings import Config
from tests.analysis.export.test_tables import with_pictures
from tests.support import ON_SCREEN, VERSION_1, gazed, write_gaze


def validate(root):
    command = [Path(sys.executable).with_name("bids-validator-deno"), "--max-rows=-1", root]
    environment = {**os.environ, "DENO_NO_UPDATE_CHECK": "1"}
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert result.returncode == 0, result.stdout + result.stderr


def read(path):
    sidecar = json.loads(Path(str(path).replace(".tsv.gz", ".json")).read_text())
    return pd.read_csv(path, sep="\t", names=sidecar["Columns"]), sidecar


def test_remote_and_head_mounted_sources_make_one_valid_data_set(data, tmp_path):
    root, config = tmp_path / "study", with_pictures(tmp_path, "=a b")
    export_bids(Job(write_gaze(tmp_path / "p 1.csv", 100, "=a b"), config), root, Run())
    remote, _ = export_bids(
        Job(data / "trackers/smi_red/redn60_Samples.txt", Config()), root, Run("p_1", "free viewing")
    )
    head_mounted, _ = export_bids(Job(data / "trackers/smi_hed/hed50_constructed_Samples.txt", Config()), root, Run())
    result = gazed("export", VERSION_1, "-o", root, "--format=bids", "--participant=Zoë", "--eye=left")
    assert result.returncode == 0, result.stderr
    validate(root)
    assert len(pd.read_csv(root / "participants.tsv", sep="\t")) == len(list(root.glob("sub-*"))) == 4
    assert read(head_mounted)[1]["SampleCoordinateSystem"] == "eye-in-head"
    samples, sidecar = read(remote)
    assert sidecar["pupil_size"]["Units"] == "mm" and 2 < samples.pupil_size.median() < 8
    events, _ = read(remote.with_name(remote.name.replace("physio", "physioevents")))
    assert {"fixation", "saccade", "blink"} <= set(events.trial_type)
    # What the validator lets through.
    for path in root.rglob("*_physio.tsv.gz"):
        samples, sidecar = read(path)
        assert "_recording-eye1_" in path.name and samples.timestamp.is_monotonic_increasing
        assert sidecar["x_coordinate"]["Units"] == sidecar["y_coordinate"]["Units"] == "pixel"
        assert sidecar["SamplingFrequency"] == pytest.approx(1 / np.median(np.diff(samples.timestamp)), rel=0.02)
    screens = {
        path.parent: json.loads(path.read_text())["StimulusPresentation"] for path in root.rglob("*_events.json")
    }
    assert screens.pop(head_mounted.parent) == {"ScreenOrigin": ["top", "left"]}
    assert all(0.1 < side_m < 1 for screen in screens.values() for side_m in screen["ScreenSize"])


def test_a_screen_that_nobody_has_described_is_not_made_up(tmp_path):
    job = Job(write_gaze(tmp_path / "p1.csv", 50), load_config(None, ["screen.size_px=[1280, 1024]"]))
    with pytest.raises(GazedError, match=r"Set screen\.size_mm, screen\.distance_mm"):
        export_bids(job, tmp_path / "study", Run())
    assert not list((tmp_path / "study").glob("*"))


def test_samples_fixations_and_trials_share_one_clock_across_a_reset(tmp_path):
    once = write_gaze(tmp_path / "once.csv", 500, "menu").read_text().splitlines()
    (tmp_path / "twice.csv").write_text("\n".join([*once, *once[1:]]))
    path, _ = export_bids(Job(tmp_path / "twice.csv", with_pictures(tmp_path, "menu")), tmp_path / "study", Run("1"))
    (samples, _), (events, _) = read(path), read(path.with_name(path.name.replace("physio", "physioevents")))
    assert len(samples) == 1000 and samples.timestamp.is_monotonic_increasing and len(events) == 98
    assert events.trial_type.value_counts().to_dict() == {"fixation": 50, "saccade": 48}  # None spans the reset.
    events = events[events.trial_type == "fixation"]
    at_onset = samples.iloc[np.searchsorted(samples.timestamp, events.onset + events.duration / 2)]
    assert list(at_onset.x_coordinate) == list(events.x_coordinate)
    trials = pd.read_csv(next(path.parent.glob("*_events.tsv")), sep="\t")
    assert list(trials.onset) == pytest.approx([0, 10], abs=0.03)
    assert (tmp_path / "study/stimuli" / trials.stim_file[0]).read_bytes() == (
        tmp_path / "pictures/menu.png"
    ).read_bytes()


def test_an_existing_data_set_is_added_to_and_no_source_counts_twice(tmp_path):
    root = tmp_path / "study"
    root.mkdir()
    theirs = {"dataset_description.json": '{"Name": "Ours"}', "participants.tsv": "participant_id\tage\nsub-x\t30"}
    for name, text in theirs.items():
        (root / name).write_text(text)
    one, two = (Job(write_gaze(tmp_path / f"{count}.csv", count), load_config(None, ON_SCREEN)) for count in (50, 60))
    paths = [export_bids(job, root, Run("p1", session="a"))[0] for job in (one, two)]
    assert [path.name.split("_")[3] for path in paths] == ["run-1", "run-2"]
    assert gzip.decompress(paths[0].read_bytes()).startswith(b"0\t300\t300\tn/a\tn/a\tn/a\tn/a\n0.02\t")
    with pytest.raises(GazedError, match="--overwrite"):
        export_bids(one, root, Run("p1", session="a"))
    assert export_bids(one, root, Run("p1", session="a"), overwrite=True)[0] == paths[0]
    assert export_bids(one, root, Run("P1", session="a"))[0].name.lower() != paths[0].name
    assert (root / "dataset_description.json").read_text() == theirs["dataset_description.json"]
    assert (root / "participants.tsv").read_text().startswith(theirs["participants.tsv"] + "\nsub-p1\tn/a\n")
    with pytest.raises(GazedError, match="neither empty nor"):
        export_bids(one, tmp_path, Run())


@given(st.sets(st.text("aA1-_ é./", min_size=1, max_size=3)))
def test_labels_are_valid_and_never_collide(texts):
    taken = set()
    for text in sorted(texts):
        taken.add(label(text, frozenset(taken)))
    assert len({text.lower() for text in taken}) == len(texts) and all(t.isalnum() and t.isascii() for t in taken)
