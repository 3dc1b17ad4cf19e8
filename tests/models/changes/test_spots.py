import numpy as np
import pytest

from tests.models.changes.scenes import GREEN, HEIGHT, RED, WIDTH, Viewer, alert, page, pasted, photograph, written

TOAST = (1100, 100, 300, 60)


@pytest.mark.parametrize("rect", [TOAST, (1200, 40, 12, 12), (300, 200, 500, 300)])
@pytest.mark.parametrize("beneath", [page(), photograph(0, HEIGHT, WIDTH)], ids=["page", "photograph"])
def test_a_thing_appears_at_once_goes_minutes_later_and_comes_again(beneath, rect):
    viewer = Viewer(beneath)
    for key in (1, 2, 3):
        found = viewer.see(pasted(beneath, rect, RED), 2)
        assert (found.t_us, viewer.live) == (viewer.t_us, {key: rect})
        assert viewer.detector.differs
        found = viewer.see(beneath, 300)
        assert (found.gone, found.appeared) == ((key,), ())
    assert viewer.wait(10).detector.due_us is None


def test_a_change_of_colour_alone_is_a_spot():
    lamp = (1200, 40, 16, 16)
    assert Viewer(pasted(page(), lamp, GREEN)).play([pasted(page(), lamp, RED)]).appeared == [lamp]


@pytest.mark.parametrize("size", [0.5, 1.0])
@pytest.mark.parametrize("digits", ["01", "12", "38", "56", "89"])
def test_a_changed_digit_is_a_spot(digits, size):
    old, new = (written(page(), f"4{digit}", (1200, 300), size) for digit in digits)
    viewer = Viewer(old).play([new]).wait(0.06)
    [(x, y, width, height)] = viewer.appeared
    assert 1205 < x < x + width < 1245
    assert 270 < y < y + height < 306
    assert viewer.findings[0].t_us == 33_333


def test_words_are_one_spot_and_things_far_apart_are_two():
    viewer = Viewer(page()).play([written(alert(page(), TOAST), "the pump has stopped", (1100, 700))])
    assert viewer.appeared == [TOAST, pytest.approx((1100, 686, 180, 20), abs=25)]


def test_a_replaced_alert_is_gone_and_its_successor_can_be_taken_away():
    viewer = Viewer(page()).play([alert(page(), TOAST), alert(page(), TOAST, GREEN, "All well")], 2)
    assert viewer.live == {2: TOAST}
    assert not viewer.play([page()], 2).wait(5).live
    assert len(viewer.appeared) == 2


def test_a_new_page_is_one_spot_and_ends_those_under_it():
    viewer = Viewer(page()).play([alert(page(), (300, 300, 200, 50)), page(1)], 2)
    assert viewer.live == {2: pytest.approx((40, 16, 960, 780), abs=16)}
    assert viewer.play([page(2), page(3), page(4)], 1.5).live.keys() == {5}


def test_a_lone_thing_that_jumps_is_another_spot_and_no_scroll():
    blank, below = np.full_like(page(), 250), (1100, 600, 300, 60)
    viewer = Viewer(blank).play([alert(blank, TOAST), alert(blank, below)], 2)
    assert (viewer.live, viewer.scrolls) == ({2: below}, [])


def fading(share):
    return (page() * (1 - share) + alert(page(), TOAST) * share).astype(np.uint8)


def sliding(share):
    return alert(page(), (WIDTH - round(340 * share), 100, 300, 60))


def growing(share):
    return pasted(page(), (1100, 100, round(300 * share), round(60 * share)), RED)


@pytest.mark.parametrize("animation", [fading, sliding, growing])
def test_an_animated_arrival_is_one_spot_and_its_departure_none(animation):
    frames = [animation(share) for share in np.linspace(0, 1, 8)]
    viewer = Viewer(page()).play(frames).wait(2)
    assert viewer.live == {1: TOAST}
    viewer.play(frames[::-1]).wait(0.5)
    assert (len(viewer.appeared), viewer.live, viewer.scrolls) == (1, {}, [])


def test_a_small_picture_of_blocks_is_followed():
    blocks = np.random.default_rng(0).integers(0, 256, (2, 16, 20, 3), np.uint8).repeat(16, 1).repeat(16, 2)
    patched = pasted(blocks[0], (64, 32, 48, 48), blocks[1, :48, :48])
    viewer = Viewer(blocks[0]).play([patched, blocks[0], blocks[1]], 60)
    assert viewer.appeared == [(64, 32, 48, 48), (0, 0, 320, 256)]
    assert viewer.live.keys() == {2}


def test_new_area_is_no_event_and_lost_area_takes_its_spots():
    tall = page(0, 20_000, 800)
    viewer = Viewer(tall[:19_000])
    assert viewer.see(tall) is None
    viewer.see(alert(tall, (400, 19_500, 200, 50)), 1)
    assert viewer.live == {1: (400, 19_500, 200, 50)}
    assert viewer.see(tall[:1000], 1).gone == (1,)


def test_spots_are_capped_in_rate_and_number():
    pixels = np.full((600, 900, 3), 250, np.uint8)
    viewer = Viewer(pixels)
    for row in range(10):
        for column in range(14):
            pixels = pasted(pixels, (20 + 60 * column, 20 + 58 * row, 10, 10), RED)
        viewer.see(pixels, 2)
    assert len(viewer.appeared) == 12 + 9 * 8
    assert list(viewer.live) == list(range(21, 85))


@pytest.mark.parametrize("seed", range(12))
def test_any_sequence_gives_consistent_and_repeatable_findings(seed):
    def run():
        random = np.random.default_rng(seed)
        source = (page(0, 1500, 700), photograph(0, 1500, 700))[seed % 2]
        top, size, pixels = 500, (256, 320), source[500:756, :320]
        viewer = Viewer(pixels)
        for _ in range(60):
            if (action := random.integers(8)) == 0:
                size = random.choice([1, 3, 17, 101, 256, 333], 2)
            if action <= 3:
                top = np.clip(top + random.integers(-40, 41), 0, 1100)
                pixels = source[top : top + size[0], : size[1]]
            else:
                rect = (*random.integers(0, size[::-1]), *random.choice([2, 12, 20, 60, 200], 2))
                pixels = pasted(pixels, rect, random.integers(0, 256, 3 if action % 2 else 1))
            viewer.see(pixels, random.choice([0, 0.03, 0.03, 0.3, 4]))
            for x, y, width, height in viewer.live.values():
                assert 0 <= x < x + width <= size[1]
                assert 0 <= y < y + height <= size[0]
        assert viewer.wait(10).detector.due_us is None
        return viewer.findings

    assert run() == run()
