import json

import pytest

from gazed.client.protocol.errors import GazedError
from gazed.drivers.readers import open_source
from gazed.models.pipeline.inputs import Sample
from tests.drivers.readers.files import samples, story, write_video

START_US = 1_685_088_813_175_076
LENS = {"camera_matrix": [[890, 0, 810], [0, 890, 605], [0, 0, 1]], "distortion_coefficients": [[-0.13, 0.1, 0, 0]]}


def ns(ms):
    return (START_US + ms * 1000) * 1000 + 15


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "2023-05-26_10-13-30-b2345e8e"
    folder.mkdir()
    files = {
        "gaze.csv": "section id,recording id,timestamp [ns],gaze x [px],gaze y [px],worn,fixation id,blink id\n"
        + "".join(
            f"s,r,{ns(i * 5)},800.5,600.25,{end}\n" for i, end in enumerate(("1.0,1,", "0.0,,", "1.0,,1", "1.0,,"))
        ),
        "world_timestamps.csv": f"section id,recording id,timestamp [ns]\ns,r,{ns(-30)}\ns,r,{ns(5)}\n",
        "events.csv": f"recording id,timestamp [ns],name,type\nr,{ns(12)},door.png,cloud\nother,{ns(1)},no,cloud\n"
        f"r,{ns(-900)},recording.begin,recording\n",
        "3d_eye_states.csv": "timestamp [ns],pupil diameter left [mm],pupil diameter right [mm]\n"
        f"{ns(0)},3.0,4.0\n{ns(5)},9.0,9.0\n{ns(15)},,5.0\n",
        "scene_camera.json": json.dumps(LENS),
        "info.json": json.dumps({"wearer_name": "P4", "duration": 1}),
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    write_video(folder / "f04c7b44_0.0-0.07.mp4", (160, 120), 2)
    return folder


def test_a_recording_comes_with_all_that_is_beside_it(folder):
    (folder.parent / "out").mkdir()
    (folder.parent / "out" / "gaze.csv").write_text("t_us,x,y,image_x,image_y\n0,1,2,,\n")
    for path in (folder, folder / "gaze.csv", folder.parent):
        source = open_source(path)
        items = list(source.items())
        assert [(kind, (t_us - START_US) / 1000, *rest) for kind, t_us, *rest in story(items)] == [
            ("Mark", -900, "recording.begin"),
            ("FrameTime", -30, 0),
            ("Sample", 0),
            ("FrameTime", 5, 1),
            ("Sample", 5),
            ("Sample", 10),
            ("Mark", 12, "door.png"),
            ("Sample", 15),
        ]
        assert [x for _, x, _ in samples(items)] == [800.5, None, None, 800.5]
        assert [item.pupil for item in items if isinstance(item, Sample)] == [3.5, None, None, 5]
        assert (source.space, source.area_px, source.lens.focal_px) == ("scene", (1600, 1200), (890, 890))
        assert (source.video.parent, source.participant, source.warnings) == (folder, "P4", [])


def test_gazeds_own_export_is_not_taken_for_one(tmp_path):
    (tmp_path / "gaze.csv").write_text("t_us,x,y,image_x,image_y\n0,1,2,,\n")
    with pytest.raises(GazedError, match=r"a gaze file, such as .*gaze\.csv"):
        open_source(tmp_path)


def test_a_video_is_used_only_if_it_can_be_the_scene_cameras(folder):
    next(folder.glob("*.mp4")).rename(folder / "renamed.mp4")
    assert open_source(folder).video == folder / "renamed.mp4"
    write_video(folder / "renamed.mp4", (160, 90), 2)
    source = open_source(folder)
    assert source.video is None and "--video" in source.warnings[0]
    with pytest.raises(GazedError, match=r"is 160 x 90, but the scene camera .* gives 1600 x 1200"):
        open_source(folder, folder / "renamed.mp4")


def test_without_its_lens_file_the_videos_shape_tells_the_camera(folder):
    (folder / "scene_camera.json").unlink()
    source = open_source(folder)
    assert source.area_px == (1600, 1200) and source.lens.assumed
