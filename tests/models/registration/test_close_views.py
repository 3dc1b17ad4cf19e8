import numpy as np
import pytest

from gazed.drivers.simulation.lectures import text_page
from gazed.drivers.simulation.pictures import demo_pictures
from gazed.models.geometry.lens import Lens
from gazed.models.registration import Reference
from gazed.models.registration.closeup import evened
from gazed.models.registration.optics import Optics
from gazed.models.registration.view import Placement, shift
from tools.measuring.close_views import close_view, judge_views
from tools.measuring.filming import registrar_for

OPTICS = Optics(Lens.from_fov((752, 480), (62, 44)))


def test_a_part_of_a_page_or_a_photograph_is_placed_through_moire():
    tally = judge_views([text_page(1), text_page(2), demo_pictures()["temple"]], 1, (0.3, 0.4))
    assert tally.mapped_percent == 100
    assert tally.median_px < 1


def test_a_part_that_the_picture_has_twice_is_not_placed():
    twice = np.tile(text_page(1)[60:572, 260:900], (2, 2, 1))
    tally = judge_views([twice], 1, (0.25, 0.3))
    assert (tally.false, tally.mapped_percent) == (0, 0)


def test_a_part_of_another_page_is_not_taken_for_the_announced_one():
    world = close_view(text_page(3), 1, (0.3, 0.4))
    registrar = registrar_for(world.lens, [Reference.build("other", text_page(4))])
    registrar.expect("other")
    assert registrar.process(world.frame(0), 0).stimulus is None


def test_a_small_share_in_view_is_measured():
    assert Placement(shift(376, 240, 376 * 8, 240 * 8), OPTICS).in_view == pytest.approx(1 / 64, abs=0.01)


def test_a_close_picture_may_reach_behind_the_camera():
    tilt = np.array([[1500, 0, 0], [0, 1500, 0], [1.2, 0, 1]])
    placement = Placement(shift(*OPTICS.lens.centre_px) @ tilt, OPTICS)
    assert placement.area_px == pytest.approx(3000**2)
    assert placement.in_view == pytest.approx(0.05, abs=0.02)


def test_bands_are_taken_out_and_print_is_kept():
    page = text_page(1)[60:360, 260:660, 1] // 2 + 60
    banded = (page * (0.85 + 0.15 * np.sin(np.arange(300) / 10))[:, None]).astype(np.uint8)
    assert np.corrcoef(banded.ravel(), page.ravel())[0, 1] < 0.85
    assert np.corrcoef(evened(banded).ravel(), page.ravel())[0, 1] > 0.95
