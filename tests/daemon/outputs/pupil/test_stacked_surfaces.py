"""Surfaces for pictures that are scrolled or stacked."""

import numpy as np
import pytest

from gazed.client.protocol.messages import Gaze, ScenePose, Stimulus
from gazed.daemon.outputs.pupil.translation import Translator
from gazed.models.geometry.lens import Lens
from gazed.models.geometry.screen import ScreenFacts
from gazed.models.pipeline.inputs import Setup

PAGE = Stimulus(t_us=0, stimulus="page", showing=1, size_px=(1000, 4000), rect=(0, -2000, 1000, 4000))
POPUP = Stimulus(t_us=0, stimulus="popup", showing=2, size_px=(200, 100), rect=(600, 300, 200, 100), under=(PAGE,))


def surfaces(translator, lens, **place):
    setup = Setup(0, 0, "scene" if lens else "screen", 40, ScreenFacts((1000, 500)), lens)
    sent = translator.translate(Gaze(t_us=1, valid=True, x=1, y=1, **place), setup)
    return {shape.name: shape for shape in sent if shape.topic.startswith("surfaces.")}


def test_gaze_is_on_one_picture_beside_others_and_never_on_what_is_covered():
    (translator := Translator()).note(POPUP)
    sent = surfaces(translator, None, stimulus="page", image_x=499.5, image_y=2199.5, screen_x=499.5, screen_y=199.5)
    (page,), (popup,) = sent["page"].gaze_on_surfaces, sent["popup"].gaze_on_surfaces
    assert (page.on_surf, popup.on_surf) == (True, False)
    assert (*page.norm_pos, *popup.norm_pos) == pytest.approx((0.5, 0.45, -0.5, 2))
    covered = surfaces(translator, None, stimulus="popup", image_x=50, image_y=50, screen_x=650, screen_y=350)
    assert list(covered) == ["popup"]


@pytest.mark.parametrize(("top", "part"), [(PAGE, (0, 0, 1000, 500)), (POPUP, POPUP.rect)])
def test_a_pose_of_the_screen_gives_the_whole_pages_transforms(top, part):
    x, y, width, height = np.divide(part, 2)  # The scene shows the screen at half its size.
    corners = (x, y), (x + width, y), (x + width, y + height), (x, y + height)
    (translator := Translator()).note(top)
    translator.note(ScenePose(t_us=0, state="locked", stimulus=top.stimulus, corners=corners), part)
    page = surfaces(
        translator, Lens.from_fov((752, 480), (60, 46), (0, 0, 0, 0, 0)), stimulus="page", image_x=1, image_y=2001
    )["page"]
    mapped = np.array(page.surf_to_dist_img_trans) @ (0.5, 0.45, 1)
    assert mapped[:2] / mapped[2] == pytest.approx((250, 100), abs=0.05)
