"""Several pictures on one surface, and several surfaces in view."""

import pytest

from gazed.client import Fixation, Stats, Stimulus
from gazed.models.pipeline import inputs
from gazed.models.registration.pose import Pose
from tests.models.pipeline.test_pipeline import Rig, place


def look(rig, from_ms, x, y):
    return [rig.gaze(t_ms, x, y) for t_ms in range(from_ms, from_ms + 400, 20)][-1]


def finals(rig):
    return {stats.stimulus: stats for stats in rig.of(Stats) if stats.final}


@pytest.fixture
def layered():
    """A dialog on a page."""
    rig = Rig("screen")
    rig.show(0, "page", (0, 0, 1280, 800))
    rig.feed(inputs.Picture, 100, "dialog", "dialog", (200, 100))
    rig.feed(inputs.Show, 100, "dialog", (400, 300, 200, 100), keep=True)
    return rig


def test_the_top_picture_gets_the_gaze_each_has_its_showing_and_hide_ends_both(layered):
    assert [(shown.stimulus, shown.showing) for shown in layered.of(Stimulus)] == [("page", 1), ("dialog", 2)]
    assert place(look(layered, 100, 450, 320)) == ("dialog", 50, 20)
    assert place(look(layered, 500, 900.5, 600.5)) == ("page", 450, 300)
    assert place(look(layered, 900, 100.5, 100.5)) == ("page", 50, 50)
    assert not finals(layered)
    layered.feed(inputs.Hide, 1300)
    ended = {id: (stats.showing, stats.duration_us, stats.fixations) for id, stats in finals(layered).items()}
    assert ended == {"page": (1, 1_300_000, 2), "dialog": (2, 1_200_000, 1)}
    assert [it.stimulus for it in layered.of(Fixation) if it.phase == "start"] == ["dialog", "page", "page"]
    assert layered.of(Stimulus)[-1].stimulus is None and layered.gaze(1320, 450, 320).stimulus is None


def test_showing_the_lower_picture_alone_continues_it_and_ends_the_other(layered):
    layered.feed(inputs.Show, 200, "page", (0, 0, 1280, 800))
    assert list(finals(layered)) == ["dialog"] and layered.of(Stimulus)[-1].showing == 1
    assert layered.gaze(220, 450, 320).stimulus == "page"


def test_a_restart_keeps_both_pictures_in_their_order(layered):
    fresh = Rig("screen")
    for input in layered.pipeline.restated(poses=True):
        fresh.messages += fresh.pipeline.feed(input)
    assert [fresh.gaze(200, 450, 320).stimulus, fresh.gaze(220, 900, 600).stimulus] == ["dialog", "page"]


def test_each_surface_in_view_has_its_own_pose_and_showing():
    def see(t_ms, surface, id, left_px):
        pose = Pose(t_ms * 1000, "absent")
        if id:
            rig.feed(inputs.Picture, t_ms, id, id, (640, 400))
            pose = Pose(t_ms * 1000, "locked", id, (640, 400), (0.5, 0, left_px, 0, 0.5, 50, 0, 0, 1), 1.0)
        rig.feed(inputs.Registered, t_ms, pose, surface=surface, more=surface == inputs.SCREEN)

    rig, places = Rig("scene"), []
    for t_ms in range(0, 1600, 40):
        see(t_ms, inputs.SCREEN, "menu", 20)
        see(t_ms, "wall", "poster" if t_ms < 1200 else None, 400)
        places.append(place(rig.gaze(t_ms, 500 if 400 <= t_ms < 800 else 120, 150)))
    on_menu, on_poster = ((id, pytest.approx(200), pytest.approx(200)) for id in ("menu", "poster"))
    assert places == [on_menu] * 10 + [on_poster] * 10 + [on_menu] * 20
    assert list(finals(rig)) == ["poster"]
    rig.feed(inputs.Stop, 1600)
    ended = {id: (stats.showing, stats.duration_us, stats.fixations) for id, stats in finals(rig).items()}
    assert ended == {"menu": (1, 1_600_000, 2), "poster": (2, 1_200_000, 1)}
