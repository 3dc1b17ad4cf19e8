"""NumPy arrays as pictures, and subscriptions while several pictures are shown."""

import asyncio
import io
import json
import threading

import numpy as np
import pytest
from PIL import Image

from gazed.client import AsyncClient, Client, GazedError
from gazed.client.arrays import Pixels, with_copies
from gazed.client.testing import wait_until
from gazed.models.images import decode_image
from gazed.models.saliency.depth import decode_depth
from tests.support import gazed, png

NOISE = np.random.default_rng(0).integers(0, 256, (700, 601, 4), np.uint8)  # More than one band.
VIEWS = {
    "rgba": NOISE,
    "rgb": NOISE[..., :3].copy(),
    "grey": NOISE[..., 0],
    "one channel": NOISE[..., :1],
    "from bgra": NOISE[..., 2::-1],
    "turned": NOISE.transpose(1, 0, 2)[::-2],
    "one pixel": NOISE[:1, :1, :3],
}


def previewed(client, id):
    return decode_image(client.request("picture", id=id)["jpeg"]).mean(axis=(0, 1))


@pytest.mark.parametrize("hurried", [False, True])
@pytest.mark.parametrize("name", VIEWS)
def test_every_pixel_arrives(name, hurried):
    file = Pixels(VIEWS[name]).png(hurried=hurried)
    assert np.array_equal(np.atleast_3d(Image.open(io.BytesIO(file))), np.atleast_3d(VIEWS[name]))
    assert decode_image(file).shape[:2] == VIEWS[name].shape[:2]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"image": np.zeros((9, 9, 3))}, r"not float64.*\* 255"),
        ({"image": np.zeros((9, 9), bool)}, "uint8, not bool$"),
        ({"image": np.zeros((3, 90, 90), np.uint8)}, "transpose"),
        ({"image": np.zeros((90, 90, 2), np.uint8)}, r"not \(90, 90, 2\)$"),
        ({"image": np.zeros((0, 9, 3), np.uint8)}, r"not \(0, 9, 3\)$"),
        ({"image": np.zeros(90, np.uint8)}, r"not \(90,\)$"),
        ({"image": Image.new("P", (9, 9))}, "bytes or a NumPy array"),
        ({"depth": np.zeros((9, 9), np.uint16)}, "float metres"),
    ],
)
def test_a_wrong_array_is_refused_with_its_cause(arguments, words):
    with pytest.raises(GazedError, match=words):
        with_copies(arguments)


def test_depth_is_in_metres():
    metres, file = np.linspace(1, 3, 48 * 64).reshape(64, 48).T, io.BytesIO()
    sent = with_copies({"depth": metres})["depth"]
    np.save(file, metres.astype(np.float32).copy())
    assert sent == file.getvalue() and decode_depth(sent)


def test_a_tall_page_fits_and_is_repainted_within_its_showing(daemon):
    page = np.full((20_000, 1920, 3), 255, np.uint8)
    shown = daemon.client.show("page", page, rect=(0, 0, 1920, 20_000))
    page[:, :, 1] = 0
    assert daemon.client.update("page", page)["showing"] == shown["showing"] and shown["size_px"] == [1920, 20_000]
    assert previewed(daemon.client, "page") == pytest.approx([255, 0, 255], abs=3)


def test_tasks_keep_their_order_and_their_pixels_and_compress_off_the_loop(daemon, monkeypatch):
    threads, compress = [], Pixels.png
    monkeypatch.setattr(Pixels, "png", lambda *a, **k: threads.append(threading.current_thread()) or compress(*a, **k))

    async def use():
        async with AsyncClient(daemon.address) as client:
            canvas = np.full((600, 800), 50, np.uint8)
            calls = [client.show("canvas", canvas), client.update("canvas", rect=(0, 0, 400, 300))]
            canvas[:] = 120
            calls.append(client.update("canvas", canvas))
            canvas[:] = 250
            await asyncio.gather(*calls)

    asyncio.run(use())
    assert previewed(daemon.client, "canvas") == pytest.approx(120, abs=2)
    assert len(threads) == 2 and threading.main_thread() not in threads


def test_the_screen_is_sent_and_stopped(daemon):
    daemon.client.hide()
    size_px = daemon.client.status()["screen_size_px"]
    assert daemon.client.screen(np.zeros((size_px[1] // 2, size_px[0] // 2), np.uint8), size_px=size_px)["applied"]
    shown = daemon.client.latest("stimulus")
    assert (shown.stimulus, list(shown.size_px)) == ("screen", size_px)
    daemon.client.screen(stop=True)
    assert daemon.client.status()["stimulus"] is None


def test_a_late_subscriber_gets_each_pictures_map_once_and_has_lost_none(daemon):
    with Client(daemon.address) as client:
        client.hide()
        early = client.subscribe("map.saliency")
        client.show("below", png())
        assert early.receive(20).stimulus == "below"
        for step in range(3):
            client.show("above", NOISE[step:99], rect=(0, 0, 600, 99), keep=True)
            assert early.receive(20).stimulus == "above"
        late = client.subscribe("map.saliency")
        client.subscribe("map.saliency")  # Everyone gets its resend.
        client.show("last", NOISE[:50], keep=True)
        assert [late.receive(20).stimulus for _ in range(3)] == ["below", "above", "last"]
        assert early.receive(20).stimulus == "last" and early.lost == late.lost == 0


def test_ctl_updates_from_a_file_and_hides_one_picture(daemon, tmp_path):
    def ctl(*arguments):
        return json.loads(gazed("ctl", *arguments, "--address", daemon.address).stdout)

    Image.new("RGB", (80, 60), "blue").save(tmp_path / "a=b.png")
    daemon.client.show("menu", png())
    ctl("show", "7", "size_px=80,60", "keep=true")
    ctl("update", "menu", str(tmp_path / "a=b.png"), "rect=0,-10,80,60", "clip=0,0,80,40")
    assert ctl("hide", "7")["applied"]
    shown = wait_until(lambda: daemon.client.latest("stimulus"))
    assert (shown.stimulus, shown.rect, shown.clip) == ("menu", (0, -10, 80, 60), (0, 0, 80, 40))
    assert previewed(daemon.client, "menu") == pytest.approx([0, 0, 255], abs=3)
