"""What becomes of a change, and of what had been seen before it."""

import pytest

from gazed.client import Change, Region, RegionEvent, Stats
from gazed.models.changes.findings import Findings, Scroll, Spot
from gazed.models.pipeline import inputs
from tests.models.pipeline.test_scrolling import PAGE_PX, Viewer, peak_px

SCREEN = (0, 0, 1280, 1024)
ALERT = Spot(1, (900, 100, 200, 60))
REGIONS = Region("alerts", (880, 80, 400, 200)), Region("beside", (0, 80, 902, 200))


def find(viewer, id="screen", **found):
    return viewer.do(inputs.Changed, id, Findings(viewer.t_ms * 1000, **found))


def phases(viewer):
    return [(it.phase, it.id) for it in viewer.of(Change)]


def unseen_at(viewer, x, y):
    """Relative to the mean."""
    density = viewer.map("map.unseen", "screen")
    return density[y * density.shape[0] // 1024, x * density.shape[1] // 1280] * density.size


@pytest.fixture
def viewer():
    viewer = Viewer().do(inputs.LiveScreen, SCREEN[2:]).do(inputs.SetRegions, "screen", REGIONS)
    return viewer.map_part(SCREEN, (10, 40), "screen")


def test_a_change_is_seen_by_a_look_and_not_by_a_saccade_across_it(viewer):
    find(viewer, appeared=(ALERT,)).look(1000, 130, 60)
    viewer.look(300, 700, 60)
    viewer.look(1000, 130, 20)
    viewer.look(300, 700, 320)
    assert phases(viewer) == [("appeared", 1)]
    viewer.look(1000, 180)
    find(viewer, gone=(1,)).finish()
    appeared, seen = viewer.of(Change)
    assert (appeared.stimulus, appeared.showing, appeared.rect) == ("screen", 1, ALERT.rect)
    assert (seen.phase, seen.id, seen.start_us, seen.t_us, seen.regions) == ("seen", 1, 0, 580_000, ("alerts",))


def test_a_change_that_is_not_looked_at_is_gone_with_its_pixels_or_its_showing(viewer):
    find(viewer, appeared=(ALERT, Spot(2, (0, 0, 50, 50)))).look(600, 700)
    find(viewer, gone=(1,)).finish()
    assert phases(viewer) == [("appeared", 1), ("appeared", 2), ("gone", 1), ("gone", 2)]


def test_a_change_that_has_scrolled_is_seen_where_it_is_now(viewer):
    find(find(viewer, appeared=(ALERT,)), moved=(Spot(1, (900, 600, 200, 60)),)).look(1000, 130)
    assert len(phases(viewer)) == 1
    viewer.look(1000, 630)
    assert viewer.of(Change)[-1].rect == (900, 600, 200, 60)


def test_a_change_below_the_fold_is_seen_only_once_it_is_in_view():
    viewer = Viewer().put("page", PAGE_PX, (0, 0, *PAGE_PX))
    find(viewer, "page", appeared=(Spot(1, (500, 1030, 200, 60)),)).look(600, 1020)
    assert phases(viewer) == [("appeared", 1)]
    viewer.scroll(30).look(600, 1020)
    assert phases(viewer)[-1] == ("seen", 1)


def test_something_new_leads_the_unseen_map_even_where_gaze_has_been_until_it_is_seen(viewer):
    for x, y in ((1000, 130), (600, 700)) * 3:
        viewer.look(x, y)
    assert unseen_at(viewer, 1000, 130) < 0.01
    density = find(viewer, appeared=(ALERT,)).map("map.unseen", "screen")
    x, y = peak_px(density, SCREEN[2:])
    assert 900 < x < 1100 and 100 < y < 160 and density[4:8, 45:55].sum() > 0.66 and density.sum() == pytest.approx(1)
    viewer.look(1000, 130)
    viewer.look(600, 700)
    assert unseen_at(viewer, 1000, 130) < 0.1


def test_the_newest_change_leads_whatever_its_size(viewer):
    for key, rect in enumerate([(200, 820, 14, 14), ALERT.rect, (600, 500, 20, 20)]):
        density = find(viewer, appeared=(Spot(key, rect),)).map("map.unseen", "screen")
        x, y = peak_px(density, SCREEN[2:])
        assert -10 < x - rect[0] < rect[2] + 10 and -10 < y - rect[1] < rect[3] + 10


def test_what_was_seen_scrolls_with_the_content_and_comes_back_with_it(viewer):
    for x, y in ((600, 600), (600, 40), (1200, 1000)):
        viewer.look(x, y)
    pane = (0, 100, 1280, 924)

    def scroll(steps, by_px):
        for _ in range(steps):
            find(viewer, scrolls=(Scroll(pane, (0, by_px)),))
        return [unseen_at(viewer, 600, y) < 0.1 for y in (40, 300, 600)]

    assert scroll(100, -3) == [True, True, False]
    assert scroll(10, -90) == [True, False, False]
    assert scroll(12, 100) == [True, False, True]


def test_what_an_eye_rests_on_as_a_scroll_begins_has_been_seen(viewer):
    viewer.look(600, 600)
    find(viewer, scrolls=(Scroll(SCREEN, (0, -300)),))
    assert unseen_at(viewer, 600, 300) < 0.1 < unseen_at(viewer, 600, 600)


def test_a_region_is_changed_until_it_is_next_visited(viewer):
    def changed():
        return [region.name for region in viewer.of(Stats)[-1].regions if region.changed]

    viewer.look(1000, 200)
    viewer.look(600, 700)
    assert not changed()
    find(viewer, stirred=(ALERT.rect,)).look(200, 700)
    assert changed() == ["alerts"] and not viewer.of(Change)
    viewer.look(1000, 200)
    viewer.look(600, 700)
    assert not changed()
    assert [it.changed for it in viewer.of(RegionEvent) if it.phase == "enter"] == [False, True]
