import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from pytest import approx

from gazed.client.protocol.attention import Region, RegionStats
from gazed.client.protocol.errors import GazedError
from gazed.models.attention.regions import RegionIndex, RegionScales, check_regions, members
from tests.models.attention.viewing import MS, SIZE_PX, Viewing, saliency_of

LEFT, RIGHT = Region("left", (0, 0, 100, 100)), Region("right", (100, 0, 100, 100))
ELL = Region("ell", polygon=((0, 0), (100, 0), (100, 50), (50, 50), (50, 100), (0, 100)))


def test_a_visit_is_entered_dwelt_on_and_left():
    viewing = Viewing(LEFT).gaze(100, 300, 150).gaze(700, 50, 50).gaze(100, 300, 150)
    assert viewing.visits == [
        ("enter", "left", 140, 100, 40),
        ("dwell", "left", 600, 100, 500),
        ("leave", "left", 840, 100, 690),
    ]


def test_gaze_in_flight_enters_nothing():
    assert Viewing(RIGHT).gaze(100, 50, 50).gaze(30, 150, 50).gaze(100, 300, 50).visits == []


def test_a_wild_sample_or_a_blink_does_not_end_a_visit():
    viewing = Viewing(LEFT).gaze(100, 50, 50).gaze(20, 300, 50).gaze(50, 50, 50).blink(200).gaze(50, 50, 50)
    assert [visit[0] for visit in viewing.visits] == ["enter"]


def test_closed_eyes_a_look_away_and_a_silent_tracker_each_end_a_visit_at_its_last_sample():
    assert Viewing(LEFT).gaze(100, 50, 50).blink(500).visits[-1] == ("leave", "left", 400, 0, 90)
    assert Viewing(LEFT).gaze(100, 50, 50).away(500).visits[-1] == ("leave", "left", 200, 0, 90)
    silent = Viewing(LEFT).gaze(100, 50, 50)
    assert silent.showing.tick(silent.now_us + 100 * MS) == []
    assert [(m.phase, m.dwell_us) for m in silent.showing.tick(silent.now_us + 400 * MS)] == [("leave", 90 * MS)]


def test_noisy_gaze_on_a_shared_border_makes_one_visit():
    rng = random.Random(0)
    viewing = Viewing(LEFT, RIGHT).samples([(rng.gauss(99.5, 2), 50) for _ in range(1000)])
    assert [visit[0] for visit in viewing.visits] == ["enter", "dwell"]


def test_a_neighbour_is_left_before_the_next_is_entered():
    viewing = Viewing(RIGHT, LEFT).gaze(100, 50, 50).gaze(100, 150, 50)
    assert [visit[:2] for visit in viewing.visits] == [("enter", "left"), ("leave", "left"), ("enter", "right")]


def test_nested_regions_are_visited_together_and_left_when_the_showing_ends():
    viewing = Viewing(LEFT, Region("button", (40, 40, 20, 20))).gaze(100, 10, 10).gaze(100, 50, 50)
    assert [(region.visits, region.dwell_us) for region in viewing.finish().regions] == [(1, 190 * MS), (1, 90 * MS)]
    assert [visit[0] for visit in viewing.visits] == ["enter", "enter", "leave", "leave"]


def test_each_region_has_its_totals_and_its_predicted_and_actual_share():
    unvisited = Region("corner", (300, 100, 100, 100))
    viewing = Viewing(LEFT, RIGHT, unvisited, saliency=saliency_of([[8, 4, 1, 1], [1, 1, 0, 0]]))
    viewing.fixate(100, 50, 50).fixate(200, 150, 50).fixate(300, 50, 50).fixate(100, 250, 150)
    assert viewing.finish().regions == (
        RegionStats("left", 400 * MS, 2, 2, 400 * MS, 0, 0.5, 0.5),
        RegionStats("right", 200 * MS, 1, 1, 200 * MS, 110 * MS, 0.25, 0.25),
        RegionStats("corner", 0, 0, 0, 0, None, 0, 0),
    )


def test_a_moved_region_keeps_its_visit_a_removed_one_is_left_and_a_new_one_starts_from_nothing():
    viewing = Viewing(Region("gone", (0, 0, 90, 90)), LEFT).fixate(100, 50, 50)
    picture = replace(viewing.showing.picture, regions=(Region("left", (20, 20, 50, 50)), RIGHT))
    left = viewing.showing.set_picture(viewing.now_us, picture)
    assert [(event.phase, event.region) for event in left] == [("leave", "gone")]
    moved, new = viewing.gaze(100, 50, 50).fixate(100, 150, 50).finish().regions
    assert (moved.visits, moved.dwell_us, moved.actual_share) == (1, 200 * MS, 0.5)
    assert (new.visits, new.fixations, new.actual_share) == (1, 1, 1)


_POINTS = st.tuples(st.integers(0, 220), st.integers(0, 120))


@given(st.lists(st.tuples(st.integers(1, 60), st.none() | _POINTS), max_size=20))
def test_events_always_pair_up_and_add_up_to_the_statistics(looks):
    viewing = Viewing(LEFT, RIGHT, ELL)
    for samples, point in looks:
        viewing.gaze(10 * samples, *point) if point else viewing.blink(10 * samples)
    for region in viewing.finish().regions:
        events = [event for event in viewing.on("region") if event.region == region.name and event.phase != "dwell"]
        assert [event.phase for event in events] == ["enter", "leave"] * region.visits
        assert sum(event.dwell_us for event in events[1::2]) == region.dwell_us


@given(st.lists(st.tuples(*[st.integers(0, 20)] * 2, *[st.integers(1, 20)] * 2), max_size=30))
def test_a_rect_holds_exactly_its_pixels(rects):
    index = RegionIndex([Region(str(i), rect) for i, rect in enumerate(rects)])
    for x, y in np.ndindex(25, 25):
        holders = [i for i, (left, top, w, h) in enumerate(rects) if left <= x < left + w and top <= y < top + h]
        assert list(members(index.at(x, y))) == holders


def test_a_concave_polygon_leaves_out_its_notch():
    index = RegionIndex([ELL])
    assert [index.at(*point) for point in ((25, 75), (75, 25), (75, 75))] == [1, 1, 0]
    assert index.distance_px(0, 75, 60) == approx(10)


@pytest.mark.parametrize(
    ("region", "area_px"),
    [
        (Region("smaller than a cell", (13, 17, 5, 3)), 15),
        (Region("half off the picture", (350, -50, 100, 100)), 2500),
        (Region("off the picture", (500, 0, 10, 10)), 0),
        (Region("triangle", polygon=((10, 10), (210, 10), (10, 110))), 10_000),
        (ELL, 7500),
    ],
)
def test_a_region_holds_its_area_of_a_flat_map(region, area_px):
    flat = np.full((4, 8), 1 / 32, np.float32)
    assert RegionScales([region], SIZE_PX, flat.shape).weigh(flat) == approx([area_px / math.prod(SIZE_PX)], rel=0.01)


@pytest.mark.parametrize(
    ("regions", "cause"),
    [
        ([Region("a")], "either a rect or a polygon"),
        ([Region("a", LEFT.rect, ELL.polygon)], "either a rect or a polygon"),
        ([Region("", LEFT.rect)], "name needs"),
        ([Region("a", (0, 0, 0, 5))], "positive width"),
        ([Region("a", (0, math.nan, 5, 5))], "finite"),
        ([Region("a", polygon=((0, 0), (1, 1)))], "3 to 1000 vertices"),
        ([LEFT, LEFT], "2 regions are named 'left'"),
        ([Region(str(i), LEFT.rect) for i in range(1001)], "at most 1000 regions"),
        ([Region(str(i), polygon=((0, 0),) * 1000) for i in range(21)], "20000 vertices in all"),
    ],
)
def test_bad_regions_are_refused_with_the_cause(regions, cause):
    with pytest.raises(GazedError, match=cause):
        check_regions(regions)
