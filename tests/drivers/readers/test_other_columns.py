"""Columns that only some exports have."""

import pytest

from gazed.drivers.readers import open_source
from gazed.models.pipeline.inputs import Mark, Sample


def test_an_older_gazepoints_pupils_in_metres_are_millimetres(tmp_path):
    rows = (f"{step / 60:.5f},0.5,0.5,1,0.004,1,0.005,1,20,1\n" for step in range(60))
    header = "TIME,BPOGX,BPOGY,BPOGV,LPUPILD,LPUPILV,RPUPILD,RPUPILV,LPD,LPV\n"
    (path := tmp_path / "all_gaze.csv").write_text(header + "".join(rows))
    source = open_source(path, screen_px=(1920, 1080))
    sample = next(item for item in source.items() if isinstance(item, Sample))
    assert (source.pupil_unit, sample.pupil) == ("mm", pytest.approx(4.5))


def test_pupil_clouds_events_go_by_the_recording_and_not_by_the_participant(tmp_path):
    rows = (f"anna,r1,{10**18 + step * 5_000_000},{500 + step},400,1.0\n" for step in range(200))
    header = "participant,recording id,timestamp [ns],gaze x [px],gaze y [px],worn\n"
    (tmp_path / "gaze.csv").write_text(header + "".join(rows))
    (tmp_path / "events.csv").write_text(f"recording id,timestamp [ns],name\nr1,{10**18},go\nr2,{10**18},other\n")
    assert [item.label for item in open_source(tmp_path / "gaze.csv").items() if isinstance(item, Mark)] == ["go"]
