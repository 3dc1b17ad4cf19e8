import cv2
import numpy as np
import pytest

from tests.models.changes.scenes import RED, Viewer, alert, jpeg, page, pasted, photograph, pointer, written

TOAST = (1100, 400, 300, 60)


def clock(second):
    return written(page(), f"12:{second // 60:02}:{second % 60:02}", (1200, 40))


def video(frame):
    """It drifts diagonally, and cuts every 20 frames."""
    scene, step = photograph(frame // 20, 500, 700), frame % 20
    return pasted(page(), (480, 300, 600, 400), scene[3 * step : 3 * step + 400, 4 * step : 4 * step + 600])


def assert_unnoticed(first, frames, every_s):
    viewer = Viewer(first)
    for pixels in frames:
        viewer.see(pixels, every_s)
        assert not viewer.detector.differs
    assert not viewer.wait(5).findings


def test_codec_noise_is_nothing():
    pixels = alert(pasted(page(), (600, 0, 400, 300), photograph(0, 300, 400)), TOAST)
    assert_unnoticed(jpeg(pixels, 80), (jpeg(pixels, quality) for quality in (40, 90, 55, 30, 75)), 0.03)


@pytest.mark.parametrize("width", [1, 2])
def test_a_caret_is_nothing(width):
    assert_unnoticed(page(), [pasted(page(), (1201, 301, width, 18), 0), page()] * 3, 0.53)


@pytest.mark.parametrize("every_s", [0.033, 0.2])
def test_a_pointer_is_nothing(every_s):
    path = np.cumsum([(900, 400), (3, 1), (7, 4), (21, -9), (90, 41), (151, 60), (-400, -33), (-15, 2), (-2, 0)], 0)
    assert_unnoticed(pointer(page(), *path[0]), (pointer(page(), *at) for at in path[1:]), every_s)


def test_a_clock_is_one_spot_and_hides_no_alert_beside_or_over_it():
    viewer = Viewer(clock(50)).play(map(clock, range(51, 72)), 1)
    assert len(viewer.appeared) == 1
    assert sum(bool(found.stirred) for found in viewer.findings) >= 18
    viewer.see(alert(clock(72), TOAST), 1)
    viewer.see(alert(alert(clock(72), TOAST), (1100, 10, 300, 80)), 0.5)
    assert viewer.appeared[1:] == [TOAST, (1100, 10, 300, 80)]


def test_a_place_can_have_events_again_once_it_has_been_calm():
    viewer = Viewer(clock(0)).play(map(clock, range(1, 5)), 1).play([clock(7)], 4).wait(1)
    assert len(viewer.appeared) == 2


@pytest.mark.parametrize(
    ("draw", "count", "every_s"),
    [
        (lambda step: pasted(page(), (1100, 300, 2 * step, 12), RED), 50, 0.1),
        (lambda step: written(page(), "the quick brown fox jumps over"[:step], (1050, 300)), 30, 0.25),
        (lambda step: cv2.ellipse(page().copy(), (1200, 300), (12, 12), 25 * step, 0, 270, (90, 90, 90), 3), 60, 0.033),
    ],
    ids=["progress bar", "typing", "spinner"],
)
def test_what_goes_on_is_one_spot(draw, count, every_s):
    assert len(Viewer(page()).play(map(draw, range(count)), every_s).wait(5).appeared) == 1


def test_a_blinking_alert_stays_one_spot_from_its_second_flash_until_it_stops():
    viewer = Viewer(page()).play([alert(page(), TOAST), page()] * 8, 0.5)
    assert (len(viewer.appeared), viewer.live) == (2, {2: TOAST})
    assert not viewer.wait(4).live


def test_a_video_is_one_spot_that_stirs_twice_a_second_and_hides_no_alert():
    viewer = Viewer(video(0)).play(map(video, range(1, 45))).wait(4).play(map(video, range(45, 60)))
    assert (viewer.appeared, viewer.scrolls) == ([(480, 300, 600, 400)], [])
    assert np.diff([found.t_us for found in viewer.findings if found.stirred]).min() >= 500_000
    viewer.play(alert(video(frame), TOAST) for frame in range(60, 64))
    assert viewer.appeared[1:] == [TOAST]
