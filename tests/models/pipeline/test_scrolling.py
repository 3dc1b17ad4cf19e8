"""Pictures that scroll, are repainted, grow and are stacked, and the live screen."""

import numpy as np
import pytest

from gazed.client import Fixation, Prediction, Region, RegionEvent, Saccade, ScenePose, Stats, Stimulus
from gazed.models import load_model
from gazed.models.grid import Grid
from gazed.models.pipeline import inputs
from gazed.models.registration.pose import Pose
from tests.models.pipeline.test_pipeline import HALF_SIZE, Rig, place

PAGE_PX = (1280, 4000)
PREDICTOR = inputs.Predictor(0, 0, load_model("fast").prediction_weights)


class Viewer(Rig):
    """A rig with a clock of its own, which each look moves on."""

    def __init__(self, space="screen", **options):
        super().__init__(space, **options)
        self.t_ms = 0

    def do(self, kind, *fields, **more):
        self.feed(kind, self.t_ms, *fields, **more)
        return self

    def put(self, id, size_px, rect, regions=(), **more):
        self.do(inputs.Picture, id, id, size_px, regions)
        return self.do(inputs.Show, id, rect, bounded=True, **more)

    def scroll(self, y):
        return self.do(inputs.Update, "page", (0, -y, *PAGE_PX))

    def look(self, x, y, ms=400):
        for _ in range(ms // 20):
            self.t_ms += 20
            gaze = self.gaze(self.t_ms, x, y)
        return gaze

    def map_part(self, rect, peak=None, id="page", t_ms=None):
        cells = np.ones((48, 64), np.float32)
        if peak:
            cells[peak[1] - 2 : peak[1] + 3, peak[0] - 2 : peak[0] + 3] = 50
        self.do(inputs.Predictor, PREDICTOR.weights)
        t_ms = self.t_ms if t_ms is None else t_ms
        self.feed(inputs.Saliency, t_ms, id, "", "test", Grid.pack(cells / cells.sum()), PREDICTOR.key, rect=rect)
        return self

    def map(self, topic, id="page"):
        return self.pipeline.screen.layer(id).showing.map(topic)

    def finish(self):
        self.do(inputs.Stop)
        return {stats.stimulus: stats for stats in self.of(Stats) if stats.final}

    def fixations(self):
        return [(it.stimulus, it.image_x, it.image_y) for it in self.of(Fixation) if it.phase == "end"]


def peak_px(density, size_px):
    row, column = np.unravel_index(density.argmax(), density.shape)
    return (column + 0.5) * size_px[0] / density.shape[1], (row + 0.5) * size_px[1] / density.shape[0]


def rows_px(density, height_px):
    """From where to where a map has any mass."""
    rows = np.flatnonzero(density.any(axis=1))
    return rows[0] * height_px / len(density), (rows[-1] + 1) * height_px / len(density)


@pytest.fixture
def viewer():
    return Viewer().put("page", PAGE_PX, (0, 0, *PAGE_PX), (Region("top", (0, 0, 1280, 1000)),))


def test_repaints_leave_one_showing_one_fixation_and_one_visit(viewer):
    for index in range(30):
        viewer.do(inputs.Update, "page", digest=f"paint {index}").look(600, 500, 100)
    stats = viewer.finish()["page"]
    assert {it.showing for it in viewer.of(Stimulus) if it.stimulus} == {1}
    assert [it.phase for it in viewer.of(RegionEvent)] == ["enter", "dwell", "leave"]
    assert stats.fixations == 1 and stats.fixation_us > 2_900_000


def test_a_scroll_under_a_resting_eye_makes_two_fixations_and_no_saccade(viewer):
    viewer.look(600, 500)
    viewer.scroll(2000).look(600, 500)
    viewer.look(600, 500, 20)
    stats = viewer.finish()["page"]
    assert viewer.fixations() == [("page", 600, 500), ("page", 600, 2500)]
    assert (stats.fixations, stats.saccades, stats.scanpath_deg, viewer.of(Saccade)) == (2, 0, 0, [])


def test_a_slow_scroll_never_smears_a_fixation_and_a_nudge_does_not_end_one(viewer):
    viewer.look(600, 500)
    viewer.scroll(10).look(600, 500)
    assert not viewer.fixations()
    for y in range(12, 400, 2):
        viewer.scroll(y).look(600, 500, 20)
    viewer.finish()
    steps = np.diff([y for _, _, y in viewer.fixations()])
    assert len(steps) > 4 and steps.min() > 0 and steps.max() < 2 * 41.6


def test_an_eye_that_follows_slowly_scrolling_content_stays_on_it(viewer):
    for y in range(100):
        viewer.scroll(y).look(600, 500 - y, 20)
    viewer.finish()
    assert {(x, round(y)) for _, x, y in viewer.fixations()} == {(600, 500)}


def test_a_sample_that_arrives_after_a_scroll_gets_the_place_of_its_own_time(viewer):
    viewer.feed(inputs.Update, 100, "page", (0, -2000, *PAGE_PX))
    assert [viewer.gaze(t_ms, 600, 500).image_y for t_ms in (90, 110)] == [500, 2500]


@pytest.mark.parametrize("y", [-30, 50, 1100])
def test_gaze_beyond_the_screen_or_the_clip_is_on_no_picture(viewer, y):
    viewer.do(inputs.Update, "page", (0, -200, *PAGE_PX), (0, 100, 1280, 5000))
    gaze = viewer.look(600, y)
    assert (*place(gaze), gaze.beside_y, gaze.screen_y) == (None, None, None, None, y)
    stats = viewer.finish()["page"]
    assert (stats.fixations, stats.on_picture, viewer.of(RegionEvent)) == (0, 0, [])


def test_a_version_1_show_is_not_cut_to_a_screen_that_may_have_been_guessed():
    rig = Rig("screen")
    rig.show(0, "a", (0, 0, 1920, 1200))
    assert rig.gaze(20, 1800, 1100).stimulus == "a"


def test_a_kept_header_takes_the_gaze_from_the_region_under_it_until_it_is_hidden(viewer):
    viewer.put("header", (1280, 100), (0, 0, 1280, 100), keep=True)
    shown = viewer.of(Stimulus)[-1]
    assert (shown.stimulus, [(it.stimulus, it.showing) for it in shown.under]) == ("header", [("page", 1)])
    assert viewer.look(600, 50).stimulus == "header" and not viewer.of(RegionEvent)
    assert viewer.do(inputs.Hide, "header").look(600, 50).stimulus == "page"
    assert (viewer.of(Stimulus)[-1].showing, viewer.of(RegionEvent)[0].region) == (1, "top")


def test_a_tall_page_has_one_heat_map_and_saliency_only_where_it_has_been_in_view(viewer):
    viewer.map_part((0, 0, 1280, 1024)).look(300, 500)
    viewer.scroll(2000).map_part((0, 2000, 1280, 1024), (48, 24)).look(900, 500)
    viewer.look(100, 100)
    saliency, heat = viewer.map("map.saliency"), viewer.map("map.fixations")
    thirds = [part.sum() for part in np.split(saliency, np.array([1050, 1950, 3050]) * len(saliency) // 4000)]
    assert thirds == pytest.approx([0.5, 0, 0.5, 0], abs=0.01)
    assert peak_px(saliency, PAGE_PX) == pytest.approx((970, 2520), abs=60)
    assert peak_px(heat[: len(heat) // 2], (1280, 2000)) == pytest.approx((300, 500), abs=20)
    assert peak_px(heat[len(heat) // 2 :], (1280, 2000)) == pytest.approx((900, 500), abs=20)


def test_only_what_is_visible_is_predicted(viewer):
    viewer.map_part((0, 0, 1280, 1024), (32, 24))
    viewer.scroll(2000).map_part((0, 2000, 1280, 1024), (32, 3))
    viewer.put("header", (1280, 200), (0, 0, 1280, 200), keep=True).look(600, 500)
    (prediction,) = viewer.of(Prediction)
    density = viewer.map("map.prediction")
    top, bottom = rows_px(density, 4000)
    assert 2200 <= top < 2240 and 2990 < bottom <= 3024 and density.sum() == pytest.approx(1)
    assert all(2200 < target.image_y < 3024 for target in prediction.targets) and prediction.regions == {"top": 0}


def test_each_fixation_is_scored_against_the_map_of_its_moment_even_if_that_comes_late():
    viewer, rect = Viewer().put("page", (1280, 960), (0, 0, 1280, 960)), (0, 0, 1280, 960)
    left, right = (210, 490), (1090, 490)
    viewer.map_part(rect, (10, 24)).look(*left)
    viewer.look(*right)
    viewer.look(*left)
    viewer.map_part(rect, (54, 24), t_ms=410).map_part(rect, (10, 24), t_ms=810)
    for _ in range(40):  # More maps than are kept.
        viewer.map_part(rect, (10, 24)).look(*left, 20)
    still = Viewer().put("page", (1280, 960), rect).map_part(rect, (10, 24))
    still.look(*left)
    stats, alone = viewer.finish()["page"], still.finish()["page"]
    assert stats.fixations == 3 and stats.auc > 0.99
    assert (stats.nss, stats.kl, stats.score_s) == pytest.approx((alone.nss, alone.kl, alone.score_s))


def test_a_page_that_grows_keeps_its_scale_and_its_fixations_places(viewer):
    viewer.map_part((0, 0, 1280, 1024), (15, 24)).look(300, 500)
    for height in range(4100, 8001, 100):
        viewer.do(inputs.Update, "page", size_px=(1280, height), digest=str(height))
    assert place(viewer.look(900, 900)) == pytest.approx(("page", 900, 900))
    assert viewer.of(Stimulus)[-1].rect == pytest.approx((0, 0, 1280, 8000))
    assert peak_px(viewer.map("map.fixations"), (1280, 8000)) == pytest.approx((300, 500), abs=20)
    assert peak_px(viewer.map("map.saliency"), (1280, 8000)) == pytest.approx((310, 520), abs=60)


def test_a_late_show_takes_the_gaze_since_its_time_from_the_showing_before(viewer):
    for x in (200, 600, 1000, 400):
        viewer.look(x, 500)
    viewer.do(inputs.Picture, "next", "next", (1280, 1024), (Region("right", (800, 0, 480, 1024)),))
    viewer.messages += viewer.pipeline.feed(inputs.Show(410_000, viewer.t_ms * 1000, "next", bounded=True))
    viewer.look(400, 500, 100)
    before, after = viewer.finish().values()
    assert (before.duration_us, before.samples, before.fixations) == (410_000, 20, 1)
    assert (after.start_us, after.samples, after.fixations, after.on_picture) == (410_000, 65, 3, 1)
    assert (after.regions[0].visits, after.regions[0].fixations) == (1, 1)


def test_the_live_screen_is_the_picture_whenever_no_other_is_and_keeps_its_regions():
    viewer = Viewer().do(inputs.LiveScreen, (1280, 1024)).do(inputs.SetRegions, "screen", (Region("r", (0, 0, 9, 9)),))
    assert place(viewer.look(600, 500)) == ("screen", 600, 500)
    assert viewer.put("a", (64, 64), (0, 0, 64, 64)).look(600, 500).stimulus is None
    assert viewer.do(inputs.Hide).look(600, 500).stimulus == "screen"
    assert viewer.put("a", (64, 64), (0, 0, 64, 64), keep=True).look(600, 500).stimulus == "screen"
    viewer.do(inputs.Hide).do(inputs.Hide)
    assert viewer.of(Stimulus)[-1].regions[0].name == "r"
    viewer.do(inputs.LiveScreen)
    shown = [(it.stimulus, it.showing) for it in viewer.of(Stimulus)]
    assert shown == [("screen", 1)] * 2 + [("a", 2), ("screen", 3), ("a", 4), ("screen", 3), (None, None)]


def test_a_frame_of_an_earlier_picture_does_not_displace_a_scrolled_page():
    viewer = Viewer("scene").put("page", PAGE_PX, (0, -1000, *PAGE_PX))
    viewer.see(40, "earlier")
    assert [it.stimulus for it in viewer.of(Stimulus)] == ["page"]


def test_a_pose_of_the_screen_places_head_mounted_gaze_on_a_scrolled_page():
    viewer = Viewer("scene").put("page", PAGE_PX, (0, 0, *PAGE_PX)).scroll(2000)
    viewer.do(inputs.Registered, Pose(0, "locked", "screen", (1280, 1024), HALF_SIZE, 1.0, of_screen=True))
    gaze = viewer.look(200, 150, 20)
    assert (gaze.stimulus, gaze.image_x, gaze.image_y, gaze.screen_y) == pytest.approx(("page", 200, 2200, 200))
    assert viewer.look(200, 580, 20).stimulus is None
    (pose,) = viewer.of(ScenePose)
    assert pose.stimulus == "page" and pose.corners[2] == pytest.approx((739.75, 561.75))
