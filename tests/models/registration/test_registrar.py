"""On short simulated films. benchmarks/bench_registration.py measures long ones."""

import math
from concurrent.futures import Future
from dataclasses import replace

import cv2
import numpy as np
import pytest

from gazed.drivers.simulation.pictures import dashboard, demo_pictures
from gazed.drivers.simulation.scenes import SCENES
from gazed.drivers.simulation.world import World
from gazed.models.registration import Reference
from gazed.models.registration.optics import Optics
from gazed.models.registration.track import MAX_AGE_US, PoseTrack
from gazed.models.registration.view import Placement, from_pixels
from tools.measuring.filming import judge, registrar_for, uncalibrated
from tools.measuring.published_gaze import publish

TIMES_US = range(0, 2_400_000, 40_000)


@pytest.fixture(scope="module")
def pictures():
    return demo_pictures()


@pytest.fixture(scope="module")
def references(pictures):
    return {id: Reference.build(id, rgb) for id, rgb in pictures.items()}


@pytest.fixture(scope="module")
def pages():
    pages = {str(seed): dashboard(seed) for seed in range(6)}
    return pages, {id: Reference.build(id, rgb) for id, rgb in pages.items()}


def world_of(pictures, scene="free_head", **changes):
    return World(pictures, seed=5, scene=replace(SCENES[scene], **{"slide_us": 600_000, "gap_us": 200_000, **changes}))


@pytest.mark.parametrize(
    ("scene", "calibrated", "median_px"),
    [("chin_rest", False, 0.2), ("small", False, 0.2), ("near", True, 0.2), ("near", False, 2)],
)
def test_each_change_is_noticed_on_its_own_frame(pictures, references, scene, calibrated, median_px):
    world = world_of(pictures, scene)
    tally = judge(world, references, TIMES_US, lens=world.lens if calibrated else None)
    assert (tally.mapped_percent, tally.false) == (100, 0) and tally.median_px < median_px


def test_it_holds_through_turns_blur_glare_and_a_hand(pictures, references):
    tally = judge(world_of(pictures, "hard", slide_us=10**7), references, range(0, 5_000_000, 40_000))
    assert tally.mapped_percent >= 92 and tally.false == 0 and tally.median_px < 0.5


def test_an_unknown_picture_is_never_mapped_even_if_another_is_announced(pictures, references):
    world = world_of({"temple": pictures["temple"]})
    registrar = registrar_for(world.lens, (each for id, each in references.items() if id != "temple"))
    registrar.expect("dashboard")
    assert {registrar.process(world.frame(t_us), t_us).stimulus for t_us in TIMES_US[:15]} == {None}


@pytest.mark.parametrize("hint", [False, True])
def test_lookalike_pages_are_not_confused(pages, hint):
    tally = judge(world_of(pages[0]), pages[1], TIMES_US, hint=hint)
    assert tally.false == 0 and tally.mapped_percent >= (99 if hint else 50)


def test_twins_are_ambiguous_until_one_is_announced(pages):
    rgb = pages[0]["0"]
    world = world_of({"a": rgb})
    registrar = registrar_for(world.lens, (Reference.build(id, rgb) for id in "ab"))
    assert registrar.process(world.frame(0), 0).state == "ambiguous"
    registrar.expect("b")
    assert registrar.process(world.frame(40_000), 40_000).stimulus == "b"


def test_an_announced_page_keeps_its_lock_when_a_little_changes(pages):
    changed = cv2.rectangle(pages[0]["0"].copy(), (300, 200), (480, 260), (255, 200, 0), -1)
    assert judge(world_of({"0": changed}), pages[1], TIMES_US[:15], hint=True).mapped_percent == 100


def test_pictures_come_and_go_and_the_lock_returns_at_once_after_looking_away(pictures, references):
    world, times_us = world_of(pictures, slide_us=10**7), iter(TIMES_US)
    registrar, id = registrar_for(world.lens, ()), world.shown(0)

    def seen(frame=None):
        t_us = next(times_us)
        return registrar.process(world.frame(t_us) if frame is None else frame, t_us).stimulus

    assert seen() is None
    registrar.add(references[id])
    assert [seen(), seen(np.zeros((480, 752), np.uint8)), seen(np.zeros((480, 752), np.uint8)), seen()] == [
        id,
        None,
        None,
        id,
    ]
    registrar.remove(id)
    assert seen() is None


def test_a_search_never_holds_up_a_frame_and_backs_off(references):
    world, searches = World({}, seed=1, scene=SCENES["chin_rest"]), []

    def submit(*_):
        searches.append(Future())
        return searches[-1]

    registrar, frame = registrar_for(world.lens, references.values(), submit=submit), world.frame(0)
    for t_us in range(0, 1_000_000, 40_000):
        assert registrar.process(frame, t_us).state == "searching"
    assert len(searches) == 1
    for t_us in range(1_000_000, 21_000_000, 40_000):
        if not searches[-1].done():
            searches[-1].set_result(None)
        registrar.process(frame, t_us)
    assert 4 < len(searches) < 15


@pytest.mark.parametrize(("size_px", "step_us"), [((320, 240), 8_333), ((1920, 1080), 100_000)])
def test_grey_frames_of_any_size_and_rate_lock(pictures, references, size_px, step_us):
    world = world_of(pictures, "near")
    registrar = registrar_for(uncalibrated(world.lens).scaled(size_px), references.values())
    for t_us in range(0, 5 * step_us, step_us):
        frame = cv2.resize(cv2.cvtColor(world.frame(t_us), cv2.COLOR_BGR2GRAY), size_px, interpolation=cv2.INTER_AREA)
        assert registrar.process(frame, t_us).stimulus == world.shown(0)


def test_the_papers_correlation_works_on_a_chin_rest(pictures, references):
    tally = judge(world_of(pictures, "chin_rest"), references, TIMES_US[:30], hint=True, method="ncc")
    assert tally.mapped_percent >= 90 and tally.false == 0


def test_with_late_frames_and_show_no_sample_names_the_old_picture(pictures, references):
    result = publish(world_of(pictures, slide_us=2_000_000, gap_us=0), references, 6_000_000, show=True)
    assert result.changing.stale == result.steady.stale == 0
    assert result.steady.mapped_percent > 95 and np.median(result.steady.errors_deg) < 0.15


def test_a_pose_gives_degrees_and_expires(pictures, references):
    world = world_of(pictures, "chin_rest")
    pose, track = registrar_for(world.lens, references.values()).process(world.frame(0), 0), PoseTrack(world.lens)
    track.update(pose)
    true_px_per_degree = world.screen.px_per_degree * pose.image_size_px[0] / world.rect(0)[2]
    assert track.px_per_degree(pose) == pytest.approx(true_px_per_degree, rel=0.03)
    assert math.dist(track.locate(0, *track.corners(pose)[0])[1:], (-0.5, -0.5)) < 0.1
    assert track.locate(MAX_AGE_US + 1, 376, 240) is None


def test_a_stored_reference_comes_back_whole_or_not_at_all(references):
    stored = references["temple"].to_bytes()
    assert Reference.from_bytes("a", stored).to_bytes() == stored
    for damaged in (b"", stored[:-1], stored[:500] + b"?" + stored[501:]):
        with pytest.raises(ValueError, match="damaged"):
            Reference.from_bytes("a", damaged)


def test_a_strip_at_the_frames_edge_gives_no_position_unless_the_lens_is_calibrated(pictures, references):
    world = world_of({"temple": pictures["temple"]}, "near", turn_deg=90, turn_every_us=1_200_000, slide_us=10**8)
    frames = [(world.frame(t_us), t_us) for t_us in range(0, 4_000_000, 40_000)]
    to_pixels = np.linalg.inv(from_pixels(references["temple"].size_px))
    shares = [Placement(world.homography(t_us) @ to_pixels, Optics(world.lens)).in_view for _, t_us in frames]
    for lens, is_locked in ((world.lens, True), (uncalibrated(world.lens), False)):
        registrar = registrar_for(lens, [references["temple"]])
        locked = [registrar.process(*frame).state == "locked" for frame in frames]
        assert any(it and share < 0.25 for it, share in zip(locked, shares, strict=True)) == is_locked
