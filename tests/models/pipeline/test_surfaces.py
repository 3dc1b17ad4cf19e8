"""What a client that knows of one picture hears while several are in view."""

from gazed.client import Fixation, ScenePose, Stats, Stimulus
from gazed.models.pipeline import inputs
from gazed.models.registration.pose import Pose
from tests.models.pipeline.test_pipeline import Rig

PLACES = {"menu": (0.5, 20), "poster": (0.5, 400), "card": (0.1, 100)}  # Scale and left edge.


def film(rig, from_ms, x, y=150, **pictures):
    for t_ms in range(from_ms, from_ms + 400, 20):
        for count, (surface, id) in enumerate(pictures.items(), start=1):
            scale, left = PLACES[id]
            rig.feed(inputs.Picture, t_ms, id, id, (640, 400))
            pose = Pose(t_ms * 1000, "locked", id, (640, 400), (scale, 0, left, 0, scale, 50, 0, 0, 1), 1.0)
            rig.feed(inputs.Registered, t_ms, pose, surface=surface, more=count < len(pictures))
        gaze = rig.gaze(t_ms, x, y)
    return gaze


def test_stimulus_and_pose_follow_the_fixations():
    rig = Rig("scene")
    for from_ms, x in ((0, 120), (400, 500), (800, 700), (1200, 120)):
        film(rig, from_ms, x, screen="menu", wall="poster")
    told = [(it.stimulus, *(other.stimulus for other in it.others)) for it in rig.of(Stimulus)]
    assert told == [("menu",), ("menu", "poster"), ("poster", "menu"), ("menu", "poster")]
    assert len(rig.of(ScenePose)) == 80
    for message in rig.of(Stimulus | Fixation | ScenePose):
        if isinstance(message, Stimulus):
            current = message.stimulus
        assert message.stimulus == current


def test_a_showing_goes_on_from_one_surface_to_another_and_through_show():
    rig = Rig("scene")
    film(rig, 0, 500, screen="menu", wall="poster")
    film(rig, 400, 500, screen="menu", door="poster")
    assert len(rig.pipeline.surfaces.by_name) == 2
    rig.feed(inputs.Show, 800, "poster", bounded=True)
    assert film(rig, 800, 500, screen="poster").stimulus == "poster"
    rig.feed(inputs.Stop, 1200)
    ended = [(it.stimulus, it.duration_us) for it in rig.of(Stats) if it.final]
    assert ended == [("menu", 800_000), ("poster", 1_200_000)]


def test_the_smaller_of_two_that_overlap_gets_the_gaze_also_after_a_restart():
    rig, fresh = Rig("scene"), Rig("scene")
    assert film(rig, 0, 120, 70, screen="menu", hand="card").stimulus == "card"
    for input in rig.pipeline.restated(poses=True):
        fresh.messages += fresh.pipeline.feed(input)
    assert {it.stimulus for it in fresh.of(Stimulus)[-1].in_view} == {"menu", "card"}
    assert fresh.gaze(400, 120, 70).stimulus == "card"
