import pytest

from gazed.client.errors import GazedError
from gazed.drivers.readers import open_source
from tests.drivers.readers.files import samples, story, write_video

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
