"""Pictures that scroll and change on the demo's simulated screen."""

import re
import subprocess

import numpy as np
import pytest

from gazed.client import Client
from gazed.client.testing import Daemon, wait_until
from gazed.drivers.simulation.operations import ALERTS
from tests.support import FREE_PORTS, GAZED, ROOT, first, png


def next_samples(daemon, id, count=50):
    """Samples from the first that is on the picture `id`, once the viewer has had a second to notice it.

    Only those with a place on the screen count. A busy machine starves the camera, and then that is rightly unknown.
    """
    gaze, start_us, samples = daemon.client.subscribe("gaze"), daemon.client.time()["t_us"] + 1_200_000, []
    first(gaze, lambda sample: sample.t_us > start_us and sample.stimulus == id)
    while len(samples) < count:
        samples += wait_until(lambda: [it for it in gaze.pending() if it.valid and it.screen_x is not None], 20)
    return samples


@pytest.mark.parametrize("space", ["scene", "screen"])
def test_one_of_the_dashboards_alerts_leads_the_unseen_map_and_goes_unseen_and_the_other_is_seen(space):
    command, told = [*GAZED, "demo", *FREE_PORTS, f"--set=tracker.space={space}", "--seconds=21"], []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = next(line for line in process.stdout if "--address" in line).split()[-1]
            with Client(address) as client:
                changes, maps = client.subscribe("change"), client.subscribe("map.unseen")
                for line in process.stdout:
                    told += [line.strip()] if "alert" in line or "Showing" in line else []
                    if "cold store alert has" in line:
                        alert = first(changes, lambda change: ALERTS[0].name in change.regions)
                        unseen = first(maps, lambda map, alert=alert: map.t_us > alert.t_us + 300_000)
                    if "'dashboard'" in line:
                        break
        finally:
            process.terminate()
    recognised = ", recognised in the scene" * (space == "scene")
    assert [re.sub(r"(,? and the viewer| after|:).*", "", line) for line in told] == [
        f"Showing 'temple'{recognised}",
        "Showing 'operations', a dashboard that scrolls and changes",
        "The cold store alert has appeared",
        "The cold store alert went UNSEEN",
        "The delivery alert has appeared",
        "The delivery alert was seen",
        f"Showing 'dashboard'{recognised}",
    ]
    assert alert.rect == pytest.approx(ALERTS[0].rect, abs=8)
    peak = np.unravel_index(unseen.array.argmax(), unseen.shape)
    y, x = (np.add(peak, 0.5) / unseen.shape * (2400, 1280)).tolist()
    assert 760 < x < 1248 and 816 < y < 900


@pytest.mark.parametrize("space", ["scene", "screen"])
def test_the_manuals_example_gives_gaze_on_the_scrolled_page(space):
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/screens.md").read_text(), re.DOTALL)[1]
    if space == "scene":  # A camera cannot find a blank page.
        code = code.replace("with Client", "page[:] = blocks\nwith Client")
    blocks = np.random.default_rng(0).integers(0, 256, (100, 32, 1), np.uint8).repeat(40, 0).repeat(40, 1)
    with Daemon("demo", settings={"tracker.space": space}) as daemon:
        changes = daemon.client.subscribe("change")
        exec(code.replace("Client()", f"Client({daemon.address!r})"), {"blocks": blocks})
        assert first(changes).rect == pytest.approx((900, 2100, 300, 60), abs=4)
        samples = next_samples(daemon, "page")
    mapped = [sample for sample in samples if sample.stimulus == "page"]
    assert len(mapped) > 0.8 * len(samples)
    assert [sample.image_y - sample.screen_y for sample in mapped] == pytest.approx([1920] * len(mapped))
    assert all(2000 <= it.image_y < 2944 for it in mapped)


def test_a_kept_picture_is_looked_at_until_it_is_hidden_and_the_slides_return_once_all_are_forgotten():
    with Daemon("demo") as daemon:
        client = daemon.client
        client.show("desk", png(1), rect=(0, 0, 1280, 1024))
        client.show("dialog", png(2), rect=(100, 100, 1080, 824), keep=True)
        assert np.mean([sample.stimulus == "dialog" for sample in next_samples(daemon, "dialog")]) > 0.5
        client.hide("dialog")
        ids = [sample.stimulus for sample in next_samples(daemon, "desk")]
        assert ids.count("desk") > 0.8 * len(ids) and "dialog" not in ids
        client.forget("dialog")
        client.forget("desk")
        first(client.subscribe("gaze"), lambda sample: sample.stimulus not in (None, "desk"))
