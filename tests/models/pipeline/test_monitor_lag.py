from gazed.client import Stimulus
from gazed.models.pipeline import inputs
from gazed.models.registration.pose import Pose
from tests.models.pipeline.test_pipeline import Rig


def test_a_picture_that_is_recognised_does_not_displace_one_that_is_shown():
    def film_slide(t_ms):
        pose = Pose(t_ms * 1000, "locked", "slide", (640, 400), (0.5, 0, 20, 0, 0.5, 50, 0, 0, 1), 1.0)
        rig.feed(inputs.Registered, t_ms, pose)

    rig = Rig("scene")
    rig.feed(inputs.Picture, 0, "page", "page", (640, 400))
    rig.feed(inputs.Show, 0, "page", bounded=True)
    rig.feed(inputs.Picture, 40, "slide", "slide", (640, 400))
    film_slide(40)
    assert [it.stimulus for it in rig.of(Stimulus)] == ["page"]
    film_slide(600)
    assert [it.stimulus for it in rig.of(Stimulus)] == ["page"]
    rig.feed(inputs.Hide, 620)
    film_slide(640)
    assert [it.stimulus for it in rig.of(Stimulus)] == ["page", None, "slide"]
