"""`look_at` on pictures that are scrolled, clipped, covered or live."""

import numpy as np
import pytest

from gazed.client import GazedError, Region
from gazed.client.testing import private_daemon

REGIONS = [
    Region("top", (100, 0, 200, 100)),
    Region("half", (100, 2000, 200, 200)),
    Region("covered", (650, 2350, 100, 100)),
    Region("peeping", (700, 2300, 300, 100)),
    Region("hook", polygon=((0, 1500), (500, 1500), (500, 2600), (400, 2600), (400, 1600), (0, 1600))),
    Region("foot", (0, 3900, 100, 100)),
]


@pytest.fixture(scope="module")
def daemon():
    with private_daemon(settings={"screen.size_px": [1280, 1024]}) as daemon:
        client = daemon.client
        client.screen(np.zeros((1024, 1280), np.uint8))
        client.set_regions([Region("bar", (0, 0, 1280, 400))], "screen")
        client.show("page", size_px=(1280, 4000), rect=(0, 100, 1280, 4000), regions=REGIONS, keep=True)
        client.update("page", rect=(0, -2000, 1280, 4000), clip=(0, 100, 1280, 5000))
        ok = [Region("OK", (0, 0, 50, 50))]
        client.show("dialog", size_px=(150, 150), rect=(600, 250, 300, 300), regions=ok, keep=True)
        yield daemon


@pytest.mark.parametrize(
    ("name", "stimulus", "point"),
    [
        ("OK", "dialog", (25, 25)),
        ("half", "page", (200, 2150)),
        ("peeping", "page", (950, 2350)),
        ("hook", "page", (450, 2350)),
        ("bar", "screen", (300, 50)),
    ],
)
def test_gaze_lands_on_the_visible_part(daemon, name, stimulus, point):
    with daemon.client.subscribe("gaze") as samples:
        daemon.look_at(name, ms=100)
        gaze = samples.receive()
        while not gaze.valid:
            gaze = samples.receive()
    assert gaze.stimulus == stimulus and (gaze.image_x, gaze.image_y) == pytest.approx(point, abs=1)


@pytest.mark.parametrize("name", ["top", "covered", "foot"])
def test_what_cannot_be_seen_is_refused(daemon, name):
    with pytest.raises(GazedError, match=f"'{name}' of 'page' is not visible"):
        daemon.look_at(name, ms=100)
