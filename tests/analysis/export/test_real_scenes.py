"""Exports of real scene videos."""

import math
import statistics

from gazed.analysis.export.folder import export_tables
from gazed.analysis.playback import Job
from gazed.analysis.session import read_session
from gazed.daemon.config.loading import load_config
from tests.support import png, rows


def exported(folder, gaze, video, out):
    export_tables(Job(folder / gaze, load_config(None, [f"stimuli.folder={folder / 'pictures'}"]), folder / video), out)
    return rows(out / "gaze.csv")


def test_gaze_is_on_the_right_one_of_two_boxes(data, tmp_path):
    gaze = exported(data / "registration/etg_boxes", "blue_then_pink.csv", "p3-recording.mp4", tmp_path)
    assert statistics.mean(row["stimulus"] == ("blue" if float(row["x"]) < 700 else "pink") for row in gaze) >= 0.97
    assert sorted(row["stimulus"] for row in rows(tmp_path / "showings.csv")) == ["blue", "pink"]


def test_every_picture_ends_with_the_video_and_one_that_is_named_wrongly_is_remarked_on(data, tmp_path):
    folder = data / "registration/etg_boxes"
    (tmp_path / "pictures").mkdir()
    (tmp_path / "pictures/other.png").write_bytes(png())
    for path in (folder / "pictures").iterdir():
        (tmp_path / "pictures" / path.name).symlink_to(path)
    config = load_config(None, [f"stimuli.folder={tmp_path / 'pictures'}"])
    for name, remarked in (("pink", False), ("other", True)):
        lines = (f"{t_us},590,440,{name}" for t_us in range(0, 7_000_000, 20_000))
        (path := tmp_path / f"{name}.csv").write_text("\n".join(["t_us,x,y,stimulus", *lines]))
        session = read_session(Job(path, config, folder / "p3-recording.mp4"))
        assert any("does not show the picture" in warning for warning in session.warnings) == remarked
        assert len(session.viewings) > 1 and max(it.stats.t_us for it in session.viewings) < 4_600_000


def test_gaze_on_a_magazine_agrees_with_the_vendors(data, tmp_path):
    folder = data / "registration/neon_magazine"
    pairs = zip(exported(folder, "gaze.csv", "scene.mp4", tmp_path), rows(folder / "gaze.csv"), strict=True)
    errors_px = [
        math.hypot(*(float(ours[f"image_{a}"]) - float(theirs[f"vendor_{a}"]) for a in "xy"))
        if ours["image_x"]
        else None
        for ours, theirs in pairs
        if theirs["vendor_x"]
    ]
    mapped_px = [error for error in errors_px if error is not None]
    assert len(mapped_px) / len(errors_px) > 0.905 and statistics.median(mapped_px) < 2.15
