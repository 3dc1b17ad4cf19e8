"""What happens on, beside and to places that keep changing."""

import cv2
import numpy as np
import pytest

from tests.models.changes.scenes import HEIGHT, RED, WIDTH, Viewer, alert, page, pasted, photograph, written

BLANK = np.full((HEIGHT, WIDTH, 3), 245, np.uint8)
PLOT = (700, 100, 500, 200)
INSIDE, OVER, BELOW, FURTHER = (900, 120, 290, 50), PLOT, (900, 310, 290, 50), (900, 350, 290, 50)


def chart(values):
    points = np.int32([(702 + 10 * index, 110 + 180 * value) for index, value in enumerate(values)])
    return cv2.polylines(pasted(BLANK, PLOT, 255), [points], False, (0, 90, 200), 2)


def running_chart(step):
    return chart(np.random.default_rng(1).random(200)[step : step + 50])


def redrawn_chart(step):
    return chart(np.random.default_rng(step).random(50))


def film(step):
    return photograph(step // 20, 300, 600)[3 * (step % 20) :, 4 * (step % 20) :][:200, :500]


def video(step):
    return pasted(BLANK, PLOT, film(step))


@pytest.mark.parametrize("rect", [INSIDE, OVER, BELOW, FURTHER], ids=["inside", "over", "below", "further"])
@pytest.mark.parametrize("busy", [running_chart, redrawn_chart, video])
def test_an_alert_on_or_beside_a_busy_place_is_one_spot_until_it_goes(busy, rect):
    viewer = Viewer(busy(0)).play(map(busy, range(1, 25)), 0.1)
    count = len(viewer.appeared)
    viewer.see(alert(busy(25), rect), 0.1)
    shown_us = viewer.t_us
    assert viewer.appeared[count:] == ([rect] if rect in (BELOW, FURTHER) else [])
    viewer.play((alert(busy(step), rect) for step in range(26, 45)), 0.1)
    assert viewer.appeared[count:] == [rect]
    assert viewer.live[count + 1] == rect
    assert [found.t_us for found in viewer.findings if found.appeared][-1] == shown_us
    viewer.play(map(busy, range(45, 50)), 0.1)
    assert count + 1 not in viewer.live
    assert len(viewer.appeared) == count + 1


def test_bars_that_rise_and_fall_are_no_alerts():
    def bars(step):
        pixels = BLANK.copy()
        for index, height in enumerate(np.random.default_rng(step).integers(10, 200, 8)):
            pixels[300 - height : 300, 700 + 60 * index : 750 + 60 * index] = RED
        return pixels

    viewer = Viewer(bars(0)).play(map(bars, range(1, 20)), 0.1).play(map(bars, range(20, 40)), 0.5)
    assert len(viewer.appeared) == 1


@pytest.mark.parametrize("every_s", [0.1, 0.25, 1])
@pytest.mark.parametrize(("size", "step"), [(0.6, 1), (1.5, 1), (1.5, 37), (2.5, 1)])
def test_a_counter_is_one_spot_whatever_its_size_and_carries(size, step, every_s):
    frames = (
        cv2.putText(BLANK.copy(), f"{count * step % 1000} rpm", (720, 470), 0, size, (0, 0, 0), round(2 * size))
        for count in (range(87, 113) if step == 1 else range(26))
    )
    viewer = Viewer(next(frames)).play(frames, every_s)
    assert (len(viewer.appeared), list(viewer.live)) == (1, [1])


def test_a_slow_counter_outlasts_its_carries():
    frames = [cv2.putText(BLANK.copy(), str(count), (720, 470), 0, 1.5, (0, 0, 0), 3) for count in range(85, 125)]
    viewer = Viewer(frames[0]).play(frames[1:5], 2)
    live = set(viewer.live)
    assert set(viewer.play(frames[5:], 2).live) == live == {2}


def test_a_clock_at_the_rim_of_a_pane_is_no_scroll_bar():
    def frame(top, second):
        header = pasted(page(0, 3000)[top : top + HEIGHT], (0, 0, WIDTH, 60), (34, 51, 68))
        return written(header, str(second % 10), (900, 44), 0.4, (255, 255, 255))

    viewer = Viewer(frame(0, 0)).play((frame(0, second) for second in range(1, 4)), 1)
    viewer.play((frame(40 * step, 3 + step // 2) for step in range(1, 12)), 0.5)
    assert (len(viewer.play((frame(440, second) for second in range(9, 15)), 1).appeared), len(viewer.live)) == (1, 1)


def test_a_video_that_resumes_bit_by_bit_is_one_spot():
    viewer = Viewer(video(0)).play(map(video, range(1, 15))).wait(8)
    viewer.see(pasted(video(14), (800, 150, 60, 60), film(15)[50:110, 100:160]))
    viewer.play(map(video, range(16, 30)))
    assert (len(viewer.appeared), viewer.live) == (2, {2: PLOT})


def window(border, tile):
    pixels = pasted(pasted(page(), (0, 0, 712, 400), (18, 21, 26)), (356, 200, 356, 200), border)
    for x, y in ((24, 24), (380, 24), (24, 224)):
        pixels = alert(pixels, (x, y, 308, 152), (38, 48, 64), "Pump")
    return alert(pixels, (380, 224, 308, 152), tile, "Pump")


def test_a_tile_lights_up_alone_and_goes_back_in_two_steps():
    ground, normal, amber, urgent = (18, 21, 26), (38, 48, 64), (168, 101, 13), (255, 59, 48)
    viewer = Viewer(page()).play([window(ground, normal), window(ground, amber), window(urgent, amber)], 3).wait(3)
    assert viewer.appeared == [(0, 0, 712, 400), (380, 224, 308, 152), (356, 200, 356, 200)]
    viewer.play([window(urgent, normal), window(ground, normal)]).wait(1)
    assert (len(viewer.appeared), list(viewer.live)) == (3, [1])


def site(top, step):
    """A page with a video, under a fixed header with a clock."""
    content = pasted(page(0, 3000)[: top + HEIGHT], (1040, 120, 320, 180), film(step)[:180, :320])
    header = pasted(content[top:], (0, 0, WIDTH, 60), (34, 51, 68))
    return written(header, f"12:00:{step // 10:02}", (900, 36), colour=(255, 255, 255))


@pytest.mark.parametrize("by", [23, 40, 67])
def test_a_video_that_scrolls_under_a_header_is_gone(by):
    viewer = Viewer(site(0, 0)).play((site(0, step) for step in range(1, 28)), 0.1)
    viewer.play((site(min(by * step, 250), 27 + step) for step in range(1, 16)), 0.1)
    assert min(scroll.rect[1] for scroll in viewer.scrolls) >= 56
    assert [rect[1] < 40 and rect[3] < 24 for rect in viewer.live.values()] == [True]  # The clock.


@pytest.mark.parametrize(("tops", "pages"), [([300, 100], 0), ([400], 0), ([1500], 1)])
def test_a_jump_to_the_top_makes_no_news_of_a_clock_or_a_video(tops, pages):
    viewer = Viewer(site(tops[0], 0)).play((site(tops[0], step) for step in range(1, 39)), 0.1)
    viewer.play([site(tops[-1], 39), *(site(0, step) for step in range(40, 95))], 0.1)
    assert len(viewer.appeared) == 1 + pages
    assert 1 in viewer.live
