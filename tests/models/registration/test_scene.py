"""Several pictures on short simulated films. benchmarks/bench_several_pictures.py measures long ones."""

import itertools
from concurrent.futures import Future
from dataclasses import replace

import cv2
import numpy as np
import pytest

from gazed.drivers.simulation.pictures import balloons, dashboard, demo_pictures, town
from gazed.drivers.simulation.scenes import SCENES
from gazed.drivers.simulation.world import World
from gazed.models.geometry.lens import Lens
from gazed.models.images import decode_image
from gazed.models.registration import Reference
from tools.measuring.filming import registrar_for, uncalibrated
from tools.measuring.wall import Exhibit, Wall, hung, judge_wall, scene_registrar_for

STILL = SCENES["chin_rest"]


def times_us(seconds):
    return range(0, round(seconds * 1e6), 40_000)


@pytest.fixture(scope="module")
def pictures():
    photographs = map(demo_pictures().get, ("temple", "flower"))
    pictures = dict(zip("abcde", [*photographs, town(1), balloons(2), dashboard(3)], strict=True))
    pictures["page"] = cv2.resize(pictures["e"], (800, 600))
    pictures["page"][200:500, 350:750] = cv2.resize(pictures["a"], (400, 300), interpolation=cv2.INTER_AREA)
    del pictures["e"]
    return pictures


@pytest.fixture(scope="module")
def references(pictures):
    return {id: Reference.build(id, rgb) for id, rgb in pictures.items()}


def named(poses):
    return {name: pose.stimulus for name, pose in poses.items()}


def in_step(searches):
    """A `submit` that notes each search, and runs it at once."""

    def submit(search, *arguments):
        searches.append(Future())
        searches[-1].set_result(search(*arguments))
        return searches[-1]

    return submit


def test_one_screen_is_registered_as_by_a_registrar(pictures, references):
    scene = replace(SCENES["free_head"], slide_us=400_000, gap_us=120_000)
    world = World({id: pictures[id] for id in "abc"}, seed=5, scene=scene)
    one, several = (make(world.lens, references.values()) for make in (registrar_for, scene_registrar_for))
    for t_us in times_us(1.6):
        frame = world.frame(t_us)
        assert several.process(frame, t_us, world.gaze(t_us)) == {"screen": one.process(frame, t_us)}


def test_pictures_at_several_depths_and_in_a_hand_keep_their_surfaces(pictures, references):
    exhibits = [*hung("abc", 1), Exhibit("d", 170, 140, width=180, behind=-600, waved=25)]
    tally = judge_wall(Wall(pictures, exhibits, 1), references, times_us(2.6))
    assert tally.right_percent == 100 and tally.false == 0 and max(tally.errors_px) < 1.5
    assert list(tally.poses[0]) == ["screen", "surface 2", "surface 3", "surface 4"]
    assert all(named(poses) == named(tally.poses[0]) for poses in tally.poses)


def test_two_monitors_change_their_slides_each_on_its_own_surface(pictures, references):
    exhibits = [Exhibit("ab", -200, 0, slide_us=520_000), Exhibit(["c", None, "d"], 200, 0, slide_us=360_000)]
    tally = judge_wall(Wall(pictures, exhibits, 2), references, times_us(1.6))
    assert tally.right_percent >= 97 and tally.false == 0
    shown = [{poses[name].stimulus for poses in tally.poses} - {None} for name in tally.poses[-1]]
    assert sorted(map(sorted, shown)) == [["a", "b"], ["c", "d"]]


def test_a_page_that_is_not_looked_at_is_not_carried_past_its_change_to_a_lookalike(pictures, references):
    pages = {str(seed): dashboard(seed) for seed in (2, 3, 4)}
    known = {"a": references["a"]} | {id: Reference.build(id, rgb) for id, rgb in pages.items()}
    exhibits = [Exhibit("a", -220, 0), Exhibit("234", 220, 0, width=376, slide_us=200_000)]
    wall = Wall(pictures | pages, exhibits, 12, STILL)
    registrar = scene_registrar_for(wall.lens, known.values())
    registrar.expect("a")
    for t_us in times_us(0.8):
        poses = registrar.process(wall.frame(t_us, None), t_us)
        assert t_us < 200_000 or named(poses) == {"screen": "a", "surface 2": exhibits[1].shown(t_us)}


def test_of_two_copies_one_is_tracked_steadily(pictures, references):
    tally = judge_wall(Wall(pictures, hung("aab", 3), 3, STILL), references, times_us(1))
    assert all(sorted(named(poses).values()) == ["a", "b"] for poses in tally.poses)
    for name in tally.poses[0]:
        assert np.ptp([poses[name].homography[2] for poses in tally.poses]) < 10


def test_a_part_of_a_page_is_no_second_surface(pictures, references):
    tally = judge_wall(Wall(pictures, [Exhibit(["page"], 0, 0, width=700)], 4, STILL), references, times_us(0.6))
    assert [named(poses) for poses in tally.poses[5:]] == [{"screen": "page"}] * 10


def test_a_surface_outlives_its_picture_by_three_seconds(pictures, references):
    exhibits = [Exhibit("a", -200, 0, width=360), Exhibit(["b", *[None] * 20], 200, 0, slide_us=400_000)]
    tally = judge_wall(Wall(pictures, exhibits, 5, STILL), references, range(0, 3_600_000, 100_000), expected={0: "a"})
    assert named(tally.poses[3]) == {"screen": "a", "surface 2": "b"}
    assert [poses["surface 2"].state for poses in tally.poses[4:] if len(poses) == 2] == ["absent"] * 30


def test_a_picture_that_appears_beside_the_screen_is_found_without_gaze(pictures, references):
    wall = Wall(pictures, [Exhibit("a", -200, 0), Exhibit([None, "b"], 200, 0, slide_us=600_000)], 6, STILL)
    registrar = scene_registrar_for(wall.lens, references.values())
    poses = [registrar.process(wall.frame(t_us, None), t_us) for t_us in times_us(0.9)]
    assert named(poses[-1]) == {"screen": "a", "surface 2": "b"}


def test_pictures_are_found_soon_after_a_turn_brings_them_into_view(pictures, references):
    exhibits = [Exhibit(id, x, 0) for id, x in zip("abc", (0, -1050, 1050), strict=True)]
    wall = Wall(pictures, exhibits, 7, replace(SCENES["free_head"], turn_deg=50, turn_every_us=1_200_000))
    registrar, missed, found = scene_registrar_for(uncalibrated(wall.lens), references.values()), [], set()
    for t_us in times_us(3.6):
        locked = set(named(registrar.process(wall.frame(t_us, None), t_us)).values())
        corners = {each.shown(0): wall.project(each, t_us, [(0, 0), (1, 1)]) for each in exhibits}
        in_view = {id for id, points in corners.items() if ((points > 0) & (points < wall.lens.size_px)).all()}
        missed.append(bool(in_view - locked))
        found |= in_view & locked
    assert found == set("abc")
    assert max((len(list(run)) for miss, run in itertools.groupby(missed) if miss), default=0) <= 10


def test_the_expected_picture_moves_to_the_screen_and_the_rest_stay_tracked(pictures, references):
    wall = Wall(pictures, [Exhibit("a", -200, 0, width=360), Exhibit("b", 200, 0)], 8, STILL)
    tally = judge_wall(wall, references, times_us(0.8), expected={0: "a", 200_000: "b"})
    assert named(tally.poses[4]) == {"screen": "a", "surface 2": "b"}
    assert named(tally.poses[5])["screen"] == "b"
    assert list(named(tally.poses[-1]).values()) == ["b", "a"] and tally.false == 0


@pytest.mark.parametrize("late", ["b", "page"])
def test_nothing_is_locked_in_the_expected_pictures_place_but_a_poster_is(pictures, references, late):
    exhibits = [Exhibit(["a", late], -200, 0, width=600), Exhibit("c", 350, 0)]
    tally = judge_wall(Wall(pictures, exhibits, 9, STILL), references, times_us(1.4), expected={0: "a", 200_000: late})
    assert [named(poses) for poses in tally.poses[5:25]] == [{"screen": None, "surface 2": "c"}] * 20
    assert [named(poses) for poses in tally.poses[25:]] == [{"screen": late, "surface 2": "c"}] * 10


@pytest.mark.parametrize(("known", "most"), [("a", 1), ("abcd", 2)])
def test_one_screen_is_seldom_searched_beside_and_never_if_nothing_else_is_known(pictures, references, known, most):
    wall, searches = Wall(pictures, [Exhibit("a", 0, 0)], 10, STILL), []
    registrar = scene_registrar_for(wall.lens, (references[id] for id in known), submit=in_step(searches))
    frame = wall.frame(0, None)
    for t_us in range(0, 20_000_000, 100_000):
        poses = registrar.process(frame, t_us, wall.looked_at(0)[1])
    assert named(poses) == {"screen": "a"} and len(searches) == most


def test_pictures_come_and_go_and_a_reset_ends_the_surfaces(pictures, references):
    wall, clock = Wall(pictures, hung("ab", 11), 11, STILL), itertools.count(0, 100_000)
    registrar, frame = scene_registrar_for(wall.lens, [references["a"]], submit=in_step([])), wall.frame(0, None)

    def after(frames):
        return [named(registrar.process(frame, next(clock), (np.nan, 1e9))) for _ in range(frames)][-1]

    assert after(3) == {"screen": "a"}
    registrar.add(references["b"])
    assert after(4) == {"screen": "a", "surface 2": "b"}
    registrar.remove("b")
    assert after(1) == {"screen": "a", "surface 2": None}
    registrar.remove("a")
    assert after(1) == {"screen": None, "surface 2": None}
    registrar.reset()
    assert after(1) == {"screen": None}


def test_both_real_boxes_are_tracked_from_the_first_frame(data):
    folder = data / "registration/etg_boxes"
    boxes = [Reference.build(path.stem, decode_image(path.read_bytes())) for path in sorted(folder.glob("pictures/*"))]
    registrar = scene_registrar_for(Lens.from_fov((1280, 960), (60, 46)), boxes)
    capture = cv2.VideoCapture(str(folder / "p3-recording.mp4"))
    for index in range(109):
        gaze = {"blue": (590, 440), "pink": (880, 440)}
        poses = registrar.process(capture.read()[1], index * 41_667, gaze["blue" if index < 48 else "pink"])
        assert sorted(named(poses).values()) == ["blue", "pink"]
        for pose in poses.values():
            x, y, w = np.linalg.solve(np.reshape(pose.homography, (3, 3)), (*gaze[pose.stimulus], 1))
            assert 0 < x / w < pose.image_size_px[0] and 0 < y / w < pose.image_size_px[1]
