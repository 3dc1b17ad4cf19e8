from concurrent.futures import Future
from itertools import pairwise

import numpy as np

from gazed.models.registration.screen import ScreenRegistrar
from tools.measuring.changing_screen import Film
from tools.measuring.screen_content import scrolling, text_page

SCROLL = scrolling(text_page(11), 11)


def searches(film, end_us, spoil=lambda t_us, frame: frame):
    """Return each search's time and whether it may match features, and the last frame's state."""
    started, snapshots = [], list(film.snapshots(-300_000, end_us))

    def submit(search, chances, frames, reel, hint, areas, optics):
        started.append((frames[-1].t_us, bool(areas)))
        future = Future()
        future.set_result(search(chances, frames, reel, hint, areas, optics))
        return future

    registrar = ScreenRegistrar(film.lens, submit=submit)
    for t_us, frame in film.frames(end_us):
        while snapshots and snapshots[0].t_us <= t_us:
            registrar.see(snapshots.pop(0))
        pose = registrar.process(spoil(t_us, frame), t_us)
    return started, pose.state


def covered(start_us, end_us):
    return lambda t_us, frame: np.full_like(frame, 90) if start_us <= t_us < end_us else frame


def test_features_wait_for_the_snapshots_of_a_changing_screen():
    started, _ = searches(Film(SCROLL, 11), 1_000_000, covered(0, 1_000_000))
    assert {features for t_us, features in started if t_us < 560_000} == {False}
    assert started[-1][1]


def test_a_brief_loss_is_searched_sparingly_and_without_features():
    started, state = searches(Film(SCROLL, 11), 1_600_000, covered(600_000, 1_400_000))
    lost = [each for each in started if each[0] >= 600_000]
    assert ({features for _, features in lost}, state) == ({False}, "locked")
    assert min(later - earlier for (earlier, _), (later, _) in pairwise(lost)) >= 240_000
