from concurrent.futures import Future
from dataclasses import replace

import numpy as np
import pytest
from msgspec.structs import replace as changed

from gazed.drivers.simulation.scenes import SCENES
from gazed.models.registration.screen import ScreenRegistrar, find_offset
from gazed.models.snapshot import Snapshot
from tools.measuring.changing_screen import FRAME_US, Film, judge_screen
from tools.measuring.filming import error_px, uncalibrated
from tools.measuring.screen_content import blanked, playing, scrolling, text_page, windowed

PAGE = text_page(11)
SCROLL = scrolling(PAGE, 11)
SLIDES = [PAGE[top : top + 512] for top in range(0, 3000, 600)]
WINDOW = (200, 120, 900, 800)


def snapshot(t_us, rgb=SLIDES[0]):
    return Snapshot(t_us, (1280, 1024), rgb, 2)


def still_film(**options):
    return Film(lambda _: SLIDES[0], 11, **options)


@pytest.mark.parametrize(("delay_us", "mapped"), [(120_000, 95), (480_000, 95), (-300_000, 70)])
def test_a_scrolling_page_is_followed_and_tells_the_delay(delay_us, mapped):
    tally = judge_screen(Film(SCROLL, 11, delay_us=delay_us), 2_400_000)
    assert (tally.false, tally.samples_percent > mapped, tally.median_px < 0.25) == (0, True, True)
    assert tally.delay_errors_us[0] < FRAME_US / 2


@pytest.mark.parametrize("grey", [0, 255])
def test_a_blank_screen_is_held(grey):
    tally = judge_screen(Film(blanked(SCROLL, grey, 400_000, 10**7), 12), 2_800_000)
    assert tally.mapped_percent > 95
    assert max(tally.errors_px) < 1.5


@pytest.mark.parametrize(
    ("scene", "mapped"), [(SCENES["hard"], 85), (replace(SCENES["free_head"], bezel_px=16), 95)], ids=["hard", "thin"]
)
def test_cuts_are_held_through(scene, mapped):
    tally = judge_screen(Film(playing([[each] for each in SLIDES], 500_000), 13, scene), 2_000_000)
    assert (tally.false, tally.mapped_percent > mapped, tally.median_px < 0.4) == (0, True, True)


def test_the_screen_is_found_again_after_a_look_away():
    tally = judge_screen(Film(SCROLL, 14, away_us=(600_000, 900_000)), 1_600_000)
    assert (tally.false, tally.mapped_percent > 90) == (0, True)


@pytest.mark.parametrize(
    "film",
    [
        Film(scrolling(text_page(15, dark=True), 15, header=0), 15),
        Film(windowed(scrolling(PAGE, 16, header=0), np.full_like(SLIDES[0], 250), WINDOW), 16, known=WINDOW),
    ],
    ids=["dark", "window"],
)
def test_text_without_an_edge_is_never_placed_a_line_off(film):
    tally = judge_screen(film, 2_400_000)  # Its lines are 5 scene pixels apart.
    assert (tally.false, tally.mapped_percent > 40) == (0, True)
    assert max(tally.errors_px) < 2.5


def test_a_still_screen_needs_one_snapshot_and_settles_no_delay():
    film = still_film()
    registrar = ScreenRegistrar(film.lens)
    assert registrar.process(film.frame(0), 0).state == "searching"
    registrar.see(snapshot(0))
    for t_us in range(600_000_000, 600_200_000, FRAME_US):
        pose = registrar.process(film.frame(t_us), t_us)
        assert (pose.stimulus, pose.image_size_px, pose.of_screen) == ("screen", (1280, 1024), True)
        assert error_px(film, pose, film.lens) < 0.3
    assert registrar.delay is None
    registrar.reset()
    assert registrar.process(film.frame(0), 0).state == "locked"
    registrar.see(Snapshot.of(1, SLIDES[0]))
    assert registrar.process(film.frame(FRAME_US), FRAME_US).image_size_px == (640, 512)


def test_another_screen_is_not_taken_for_this_one():
    film = still_film()
    registrar = ScreenRegistrar(film.lens)
    registrar.see(snapshot(0, SLIDES[2]))
    assert {registrar.process(frame, t_us).state for t_us, frame in film.frames(160_000)} == {"searching"}


def test_a_screen_that_stops_showing_the_snapshots_is_let_go():
    film = Film(lambda t_us: SLIDES[0 if t_us < 100_000 else 2], 11)
    registrar = ScreenRegistrar(film.lens)
    registrar.see(snapshot(-(10**7)))
    states = [registrar.process(film.frame(t_us), t_us).state for t_us in range(0, 2_800_000, 120_000)]
    assert (states[0], states[-1]) == ("locked", "searching")


def test_a_search_on_an_executor_does_not_hold_up_frames():
    film, jobs = still_film(), []
    registrar = ScreenRegistrar(film.lens, submit=lambda *job: jobs.append((Future(), *job)) or jobs[-1][0])
    registrar.see(snapshot(-(10**7)))
    assert {registrar.process(frame, t_us).state for t_us, frame in film.frames(120_000)} == {"searching"}
    [(future, search, *arguments)] = jobs
    future.set_result(search(*arguments))
    assert error_px(film, registrar.process(film.frame(120_000), 120_000), film.lens) < 0.3


def test_an_assumed_lens_may_be_wrong():
    film = still_film(scene=replace(SCENES["near"], k1=0))
    lens = changed(film.lens, distortion=(-0.25,), assumed=True)
    registrar = ScreenRegistrar(lens)
    registrar.see(snapshot(-(10**7)))
    pose = [registrar.process(frame, t_us) for t_us, frame in film.frames(200_000)][-1]
    assert error_px(film, pose, lens.without_distortion() if pose.without_lens else lens) < 1


@pytest.mark.parametrize("known", [(0, 0, 0, 0), (5000, -5000, 10, 10), (-100, -100, 5000, 101), (3, 3, 4, 900)])
def test_a_rect_that_holds_next_to_nothing_gives_no_pose(known):
    film = still_film()
    registrar = ScreenRegistrar(film.lens)
    registrar.see(snapshot(0), known)
    assert registrar.process(film.frame(0), 0).state == "searching"


def offset_of(film, screen_us, scene_us=4_000_000):
    return find_offset(lambda: film.frames(scene_us), lambda: film.snapshots(0, screen_us), uncalibrated(film.lens))


def test_the_offset_of_two_videos_is_found_far_off():
    start_us = 57_000_000
    film = Film(lambda t_us: SLIDES[4] if t_us < start_us else SCROLL(t_us), 17, delay_us=-start_us - 310_000)
    snapshots = [snapshot(0, SLIDES[4]), *film.snapshots(start_us, start_us + 5_000_000)]
    offset = find_offset(lambda: film.frames(10**10), lambda: iter(snapshots), uncalibrated(film.lens))
    assert offset.latency_us == pytest.approx(film.delay_us, abs=offset.doubt_us)
    assert offset.doubt_us <= FRAME_US


def test_a_loop_settles_no_offset():
    assert offset_of(Film(lambda t_us: SCROLL(t_us % 1_010_000), 18), 6_000_000, 2_000_000) is None


def test_a_screen_that_never_changes_needs_no_offset():
    assert offset_of(still_film(), 1_000_000).latency_us == 0
    assert offset_of(still_film(), 0) is None
