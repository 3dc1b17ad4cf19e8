import numpy as np

from gazed.drivers.simulation.display import GREY, Slide
from gazed.drivers.simulation.operations import ALERTS, Operations
from gazed.drivers.simulation.world import World
from gazed.models.geometry.rects import holds, nearest

SCREEN_PX = 1280, 1024
PAGE = np.random.default_rng(0).integers(0, 256, (100, 32, 3), np.uint8).repeat(40, 0).repeat(40, 1)


def test_a_scrolled_page_is_painted_within_its_clip_and_under_its_header():
    page = Slide("page", PAGE, (0, -2000, 1280, 4000), (0, 0, 1000, 900))
    painted = Slide("header", np.zeros((8, 128, 3), np.uint8), (0, 0, 1280, 80), under=page).paint(SCREEN_PX, 1)
    assert not painted[:80].any() and np.array_equal(painted[80:900, :1000], PAGE[2080:2900, :1000])
    assert (painted[900:] == GREY).all() and (painted[80:, 1000:] == GREY).all()


def test_a_picture_beyond_the_screen_leaves_it_grey():
    world = World({}, seed=1)
    world.display(0, "page", PAGE, (0, 5000, 1280, 4000))
    assert (world.slide(0).paint(SCREEN_PX, 2) == GREY).all() and holds((0, 0, *SCREEN_PX), *world.screen_gaze(0))


def test_the_viewer_looks_at_what_is_visible_and_keeps_fixating_while_it_scrolls():
    world, clip = World({}, seed=1), (200, 300, 800, 500)
    for t_us in range(0, 5_000_000, 16_000):
        world.display_slide(t_us, Slide("page", PAGE, (0, -t_us / 2000, 1280, 4000), clip))
    fixations = world.fixations(0, 5_000_000)
    assert all(holds(clip, *fixation.screen_point) for fixation in fixations)
    assert 10 < len(fixations) < 25


def test_every_viewer_misses_the_first_alert_and_looks_at_the_second():
    for seed in range(10):
        world, nearest_deg = World({}, seed=seed, animation=Operations()), []
        for alert in ALERTS:
            top = world.rect(alert.start_us)[1]
            points = [(x, y - top) for *_, (x, y) in world.fixations(alert.start_us, alert.end_us)]
            nearest_px = min(np.hypot(*np.subtract(point, nearest(alert.rect, *point))) for point in points)
            nearest_deg.append(nearest_px / world.screen.px_per_degree)
        assert nearest_deg[0] > 2 and nearest_deg[1] == 0
