import numpy as np
import pytest

from gazed.client.protocol.errors import GazedError
from gazed.drivers.readers import open_source
from gazed.drivers.trackers.pupil.lenses import pupil_lens
from gazed.models.pipeline.inputs import Eye, Sample
from tests.drivers.readers.files import samples, story, write_video
from tests.drivers.trackers.pupil.capture import matched, write_intrinsics

GAZE = """\
gaze_timestamp,world_index,confidence,norm_pos_x,norm_pos_y,base_data
-0.01,700,0.99,0.25,0.75,a b
0.04,701,0.9,0.0,0.0,a b
0.035,701,0.59,0.5,0.5,a b
"""
FRAMES = "# timestamps [seconds],pts\n-0.010000,0\n0.036000,3000\n0.070000,6000\n"


@pytest.fixture
def export(tmp_path):
    folder = tmp_path / "exports" / "000"
    folder.mkdir(parents=True)
    (folder / "gaze_positions.csv").write_text(GAZE)
    (folder / "world_timestamps.csv").write_text(FRAMES)
    write_video(folder / "world.mp4", (64, 48), 3)
    return folder


@pytest.mark.parametrize("given", [".", "gaze_positions.csv", "../.."])
def test_gaze_is_in_the_videos_pixels_with_y_down_and_frames_are_matched_by_time(export, given):
    source = open_source(export / given)
    items = list(source.items())
    assert samples(items) == [(-10_000, 15.5, 11.5), (35_000, None, None), (40_000, -0.5, 47.5)]
    assert story(items) == [
        *[("FrameTime", -10_000, 0), ("Sample", -10_000), ("Sample", 35_000)],
        *[("FrameTime", 36_000, 1), ("Sample", 40_000), ("FrameTime", 70_000, 2)],
    ]
    assert (source.space, source.area_px, source.ties_frames) == ("scene", (64, 48), True)
    assert source.video.samefile(export / "world.mp4")


def test_unix_times_keep_every_microsecond(export):
    (export / "gaze_positions.csv").write_text("gaze_timestamp,norm_pos_x,norm_pos_y\n9754690230.077095,0,0\n")
    assert samples(open_source(export).items())[0][0] == 9_754_690_230_077_095


def test_another_video_replaces_the_exports_own_and_a_misfit_is_reported(export, tmp_path):
    video = write_video(tmp_path / "other.mp4", (128, 96), 5)
    source = open_source(export, video)
    assert (source.video, samples(source.items())[0]) == (video, (-10_000, 31.5, 23.5))
    assert "lists 3 frames but the video has 5" in source.warnings[0]


def test_without_a_video_the_default_size_is_assumed_and_stated(export):
    (export / "world.mp4").unlink()
    source = open_source(export)
    assert samples(source.items())[0] == (-10_000, 319.5, 179.5)
    assert (source.video, source.ties_frames) == (None, False)
    assert "scaled to 1280 x 720" in source.warnings[0]


def test_without_frame_times_the_video_is_not_tied(export):
    (export / "world_timestamps.csv").unlink()
    source = open_source(export)
    assert not source.ties_frames
    assert "no world_timestamps.csv" in source.warnings[0]


def test_a_bad_frame_time_does_not_shift_the_later_frames(export):
    (export / "world_timestamps.csv").write_text(FRAMES.replace("0.036000", "?"))
    source = open_source(export)
    assert [told[1:] for told in story(source.items()) if told[0] == "FrameTime"] == [(-10_000, 0), (70_000, 2)]
    assert "world_timestamps.csv: bad rows skipped: 1 (line 3" in source.warnings[0]


def test_a_recording_with_two_exports_asks_which(export, tmp_path):
    (export.parent / "001").mkdir()
    (export.parent / "001" / "gaze_positions.csv").write_text(GAZE)
    with pytest.raises(GazedError, match="holds 2 Pupil Player exports"):
        open_source(tmp_path)


def test_a_damaged_video_is_named(export):
    (export / "world.mp4").write_text("not a video")
    with pytest.raises(GazedError, match=r"world\.mp4 as a video"):
        open_source(export)


def write_gaze(export, rows):
    """Each row is a time, the eyes and a confidence. Eye 0 looks left of the middle, and eye 1 as far right."""
    lines = ["gaze_timestamp,confidence,norm_pos_x,norm_pos_y,base_data"]
    for t_us, eyes, confidence in rows:
        x, base_data = {"0": 0.25, "1": 0.75}.get(eyes, 0.5), " ".join(f"{t_us / 1e6}-{eye}" for eye in eyes)
        lines.append(f"{t_us / 1e6},{confidence},{x},0.5,{base_data}")
    (export / "gaze_positions.csv").write_text("\n".join(lines) + "\n")


@pytest.mark.parametrize("order", [sorted, list])
@pytest.mark.parametrize(("good", "x"), [(0, 15.5), (1, 47.5)])
def test_a_poor_eye_does_not_interrupt_the_good_one(export, order, good, x):
    sent = [row for row in matched(120, 2, lambda eye, _: 0.95 if eye == good else 0.3) if row[0] < 1_900_000]
    write_gaze(export, order(sent))
    assert samples(open_source(export).items()) == [(t_us, x, 23.5) for t_us, _, value in sent if value > 0.6]


def test_eyes_in_turn_are_averaged_and_a_blink_is_lost(export):
    write_gaze(export, [(index * 5000 - 50_000, "01"[index % 2], int(index < 20)) for index in range(40)])
    xs = [x for _, x, _ in samples(open_source(export).items())]
    assert xs[1:20] == [31.5] * 19 and xs[20:] == [None] * 19


def measures(source):
    return [(i.x, i.confidence, i.pupil, i.left, i.right) for i in source.items() if isinstance(i, Sample)]


def test_a_sample_has_its_rows_confidence_and_the_monocular_positions_that_it_is_the_mean_of(export):
    write_gaze(export, [(0, "0", 0.9), (5000, "1", 0.8), (100_000, "01", 1), (200_000, "01", 0.1)])
    source, left, right = open_source(export), Eye(47.5, 23.5), Eye(15.5, 23.5)
    assert source.pupil_unit is None
    assert measures(source) == [
        (15.5, 0.9, None, None, right),
        (31.5, 0.8, None, left, right),
        (31.5, 1, None, None, None),
        (None, 0.1, None, None, None),
    ]


def test_a_lost_eye_with_the_same_time_does_not_stand_in_for_the_good_one(export):
    write_gaze(export, [(0, "0", 0.2), (0, "1", 0.9)])
    assert measures(open_source(export)) == [(47.5, 0.9, None, Eye(47.5, 23.5), None)]


def test_diameters_are_those_of_the_3d_detections_that_the_gaze_was_made_from(export):
    write_gaze(export, [(-100_000, "01", 1), (0, "1", 1), (100_000, "01", 1), (200_000, "0", 1), (300_000, "0", 0)])
    rows = "-0.1,0,\n-0.1,0,3\n-0.1,1,4\n-0.1,1,\n0.0,0,9\n0.0,1,5\n0.1,0,wide\n0.1,1,6\n0.21,0,9\n0.3,0,9\n"
    (export / "pupil_positions.csv").write_text("pupil_timestamp,eye_id,diameter_3d\n" + rows)
    source = open_source(export)
    assert measures(source) == [
        (31.5, 1, 3.5, Eye(pupil=4), Eye(pupil=3)),
        (47.5, 1, 5, Eye(47.5, 23.5, 5), None),
        (31.5, 1, 6, Eye(pupil=6), None),
        (15.5, 1, None, None, Eye(15.5, 23.5)),
        (None, 0, None, None, None),
    ]
    assert source.pupil_unit == "mm"
    assert source.warnings[0].startswith("pupil_positions.csv: cells of 'diameter_3d' read as unknown: 1 (line 8")


@pytest.mark.parametrize("text", ["", "other,columns\n1,2\n", "pupil_timestamp,eye_id,diameter_3d\n0.0,0,\n"])
def test_a_pupil_file_without_diameters_is_passed_over(export, text):
    (export / "pupil_positions.csv").write_text(text)
    write_gaze(export, [(0, "0", 1)])
    source = open_source(export)
    assert (len(measures(source)), source.pupil_unit, source.warnings) == (1, None, [])


def with_times(export, frames_ms, gaze_ms):
    """Return the export's story, each item as its initial, its time in milliseconds and any index."""
    write_video(export / "world.mp4", (64, 48), len(frames_ms))
    (export / "world_timestamps.csv").write_text(
        "# timestamps [seconds]\n" + "".join(f"{t / 1e3}\n" for t in frames_ms)
    )
    write_gaze(export, [(t_ms * 1000, "01", 1) for t_ms in gaze_ms])
    source = open_source(export)
    told = " ".join(
        f"{kind[0]}{t_us // 1000}{''.join(f'#{i}' for i in index)}" for kind, t_us, *index in story(source.items())
    )
    return told, " ".join(source.warnings)


@pytest.mark.parametrize("order", [sorted, list])
def test_frames_keep_their_gaze_after_the_clock_is_set_back(export, order):
    told, _ = with_times(export, [9000, 9030, 9060, 0, 30, 60], order([8995, 9035, 9065, 5, 35, 65]))
    assert told == "S8995 F9000#0 F9030#1 S9035 F9060#2 S9065 C0 F0#3 S5 F30#4 S35 F60#5 S65"


def test_gaze_may_begin_only_after_the_clock_was_set(export):
    assert with_times(export, [9000, 9030, 0, 30], [5, 35])[0] == "F9000#0 F9030#1 C0 F0#2 S5 F30#3 S35"


def test_times_that_the_clock_passed_twice_are_mapped_only_if_the_gaze_kept_its_order(export):
    frames_ms, gaze_ms = [0, 200, 550, 600, 300, 350, 700], [5, 205, 555, 605, 305, 355, 705]
    told, _ = with_times(export, frames_ms, gaze_ms)
    assert told.endswith("F600#3 S605 C300 F300#4 S305 F350#5 S355 F700#6 S705")
    told, warnings = with_times(export, frames_ms, sorted(gaze_ms))
    assert told == "F0#0 S5 F200#1 S205 S305 S355 S555 S605 F700#6 S705" and "4 frames are left out" in warnings


def test_the_lens_is_the_recordings_own_or_else_captures_default_for_the_mode(export, tmp_path):
    assert open_source(export).lens is None
    write_video(export / "world.mp4", (640, 480), 3)
    assert open_source(export).lens == pupil_lens((640, 480))
    smaller = write_video(tmp_path / "smaller.mp4", (320, 240), 3)
    assert open_source(export, smaller).lens == pupil_lens((640, 480)).scaled((320, 240))
    write_intrinsics(tmp_path / "world.intrinsics", {(640, 480): ("radial", 700)})
    assert [open_source(export, video).lens.focal_px for video in (None, smaller)] == [(700, 700), (350, 350)]


@pytest.mark.parametrize("modes", [{(640, 480): ("dummy", 1000)}, {(1280, 720): ("radial", 700)}])
def test_no_default_stands_in_for_a_file_that_does_not_fit(export, modes):
    write_video(export / "world.mp4", (640, 480), 3)
    write_intrinsics(export / "world.intrinsics", modes)
    source = open_source(export)
    assert source.lens is None and "the lens is unknown" in source.warnings[0]


def test_without_a_video_only_a_file_tells_the_lens_and_the_size(export, tmp_path):
    (export / "world.mp4").unlink()
    assert open_source(export).lens is None
    write_intrinsics(tmp_path / "world.intrinsics", {(1920, 1080): ("fisheye", 800)})
    source = open_source(export)
    assert (source.lens.fisheye, source.area_px, source.warnings) == (True, (1920, 1080), [])
    assert samples(source.items())[0] == (-10_000, 479.5, 269.5)


def test_the_undistorted_video_for_imotions_is_refused(export):
    (export / "iMotions_01_02").mkdir()
    with pytest.raises(GazedError, match="is undistorted"):
        open_source(export, write_video(export / "iMotions_01_02/scene.mp4", (64, 48), 3))


@pytest.mark.parametrize("time", ["timestamp", "world_timestamp"])
def test_an_export_from_before_2019_has_its_frames_pupils_and_annotations(tmp_path, time):
    rows = "".join(f"{t},7,0.9,0.5,0.25,{t}-0\n" for t in (10.0, 10.04))
    (tmp_path / "gaze_positions.csv").write_text(f"{time},index,confidence,norm_pos_x,norm_pos_y,base_data\n{rows}")
    (tmp_path / "pupil_positions.csv").write_text("timestamp,index,id,diameter_3d\n10.0,7,0,3.5\n")
    (tmp_path / "annotations.csv").write_text('index,timestamp,label,duration\n7,10.05,end,0.0\n7,10.01,"a, b",0.0\n')
    write_video(tmp_path / "world_viz.mp4", (64, 48), 2)
    np.save(tmp_path / "world_viz_timestamps.npy", [9.99, 10.02])
    source = open_source(tmp_path)
    items = list(source.items())
    assert story(items) == [
        ("FrameTime", 9_990_000, 0),
        ("Sample", 10_000_000),
        ("Mark", 10_010_000, "a, b"),
        ("FrameTime", 10_020_000, 1),
        ("Sample", 10_040_000),
        ("Mark", 10_050_000, "end"),
    ]
    assert (items[1].x, items[1].y, items[1].pupil, source.warnings) == (31.5, 35.5, 3.5, [])
