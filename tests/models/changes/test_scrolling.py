from itertools import pairwise

import numpy as np
import pytest

from tests.models.changes.scenes import HEIGHT, WIDTH, Viewer, alert, jpeg, page, pasted, photograph

OFFSETS = np.cumsum([0, 1, 2, 5, 13, 26, 67, -9, 551, -333]).tolist()
STEPS = [old - new for old, new in pairwise(OFFSETS)]
LONG = page(0, 2400)


def window(top, content=LONG):
    """The content under a fixed header, with a scroll bar."""
    pixels = alert(content[top : top + HEIGHT], (0, 0, WIDTH, 70), (40, 50, 70), "Overview")
    return pasted(pixels, (WIDTH - 12, 80 + top // 4, 8, 150), 130)


@pytest.mark.parametrize("codec", [lambda pixels: pixels, lambda pixels: jpeg(pixels, 60)], ids=["exact", "jpeg"])
def test_every_step_of_a_scroll_under_a_header_is_exact_and_no_spot(codec):
    viewer = Viewer(codec(window(0))).play(codec(window(top)) for top in OFFSETS[1:]).wait(1)
    assert [scroll.by_px for scroll in viewer.scrolls] == [(0, step) for step in STEPS]
    assert all(scroll.rect == pytest.approx((0, 70, WIDTH, HEIGHT - 70), abs=16) for scroll in viewer.scrolls)
    assert not viewer.appeared


def test_steps_too_faint_to_notice_in_a_soft_photograph_are_not_lost():
    frames = [window(top, photograph(0, 1600, WIDTH)) for top in OFFSETS]
    viewer = Viewer(frames[0]).play(frames)
    assert (sum(scroll.by_px[1] for scroll in viewer.scrolls), viewer.appeared) == (sum(STEPS), [])


@pytest.mark.parametrize("sideways", [False, True])
def test_a_pane_scrolls_beside_still_parts(sideways):
    def frame(offset):
        part = LONG[:300, offset : offset + 400] if sideways else LONG[offset : offset + 300, :400]
        return pasted(pasted(page(1), (496, 196, 408, 308), 90), (500, 200, 400, 300), part)

    viewer = Viewer(frame(0)).play(map(frame, OFFSETS[1:8]))
    assert [scroll.by_px for scroll in viewer.scrolls] == [(step, 0) if sideways else (0, step) for step in STEPS[:7]]
    assert all(scroll.rect == pytest.approx((500, 200, 400, 300), abs=8) for scroll in viewer.scrolls)
    assert not viewer.appeared


def test_spots_scroll_along_and_out_unless_they_are_fixed():
    content, toast = alert(LONG, (200, 400, 300, 60)), (600, 600, 300, 60)
    viewer = Viewer(window(0)).play([window(0, content), alert(window(0, content), toast)], 2)
    viewer.play([alert(window(top, content), toast) for top in (40, 101, 160)])
    assert viewer.live == {1: (200, 240, 300, 60), 2: toast}
    viewer.see(alert(window(500, content), toast))
    assert viewer.live == {2: toast}
    viewer.see(window(500, content), 3)
    assert (viewer.live, len(viewer.appeared)) == ({}, 2)


def test_a_spot_that_has_scrolled_by_an_odd_amount_can_be_taken_away():
    content = alert(LONG, (200, 400, 300, 60))
    viewer = Viewer(window(0)).play([window(0, content), window(101, content), window(101)], 2)
    assert (viewer.live, len(viewer.appeared)) == ({}, 1)


@pytest.mark.parametrize("toast", [(400, 300, 300, 60), (400, 730, 300, 50)], ids=["middle", "where content enters"])
def test_an_alert_is_found_during_a_scroll(toast):
    viewer = Viewer(window(0)).play([window(61), window(122)])
    viewer.play(alert(window(top), toast) for top in (183, 244, 305))
    assert list(viewer.live.values()) == [pytest.approx(toast, abs=12)]
    assert (len(viewer.appeared), len(viewer.scrolls)) == (1, 5)


def test_a_dragged_window_is_one_event():
    frames = [alert(page(), (100 + 11 * step, 100 + 5 * step, 400, 300)) for step in range(50)]
    assert len(Viewer(frames[0]).play(frames).wait(5).appeared) == 1
