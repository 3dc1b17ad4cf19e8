"""A picture without pixels, such as a web page, takes its saliency from the live screen or from a part of it."""

import time
from pathlib import Path

import cv2
import numpy as np
import pytest

from gazed.analysis.playback import Job
from gazed.analysis.report.writing import Options, write_report
from gazed.analysis.session import read_session
from gazed.client import RequestError
from gazed.client.testing import Daemon, wait_until
from gazed.daemon.config.loading import load_config
from gazed.drivers.recording.file import Recording
from gazed.drivers.recording.records import StoredPixels
from gazed.models.images import decode_image
from tests.support import first, gazed, peak_px, rows

SETTINGS = {"tracker.driver": "push", "screen.size_px": [1280, 1024]}
VIEWPORT = 100, 120, 1000, 800
PAGE_PX = 1000, 4000
SPOTS = (300, 250), (700, 2550)  # One in the first screenful, and one in that from 2000 down.


def screenful(scroll_px, spots=SPOTS):
    rgb = np.full((VIEWPORT[3], VIEWPORT[2], 3), 245, np.uint8)
    for x, y in spots:
        cv2.circle(rgb, (x, y - scroll_px), 20, (220, 30, 30), cv2.FILLED)
    return rgb


def screen(scroll_px, spots=SPOTS):
    """The viewport, under a toolbar that would draw the eye."""
    rgb = np.full((1024, 1280, 3), 245, np.uint8)
    rgb[20:90, 400:800] = 20, 20, 220
    rgb[120:920, 100:1100] = screenful(scroll_px, spots)
    return rgb


def place(scroll_px, height_px=PAGE_PX[1]):
    return {"size_px": (1000, height_px), "rect": (100, 120 - scroll_px, 1000, height_px), "clip": VIEWPORT}


def has_spots(message, spots, height_px=PAGE_PX[1]):
    """Whether the peak of each spot's half of the page is on it."""
    peaks = (peak_px(message, (1000, height_px), (y // 2000 * 2000, y // 2000 * 2000 + 2000)) for _, y in spots)
    return all(peak == pytest.approx(spot, abs=60) for peak, spot in zip(peaks, spots, strict=True))


def test_the_map_ends_up_right_whichever_of_pixels_and_place_is_late_and_the_pixels_stay_private():
    with Daemon("run", settings=SETTINGS) as daemon:
        client, maps = daemon.client, daemon.client.subscribe("map.saliency")
        path = client.record_start()["path"]
        client.show("page", **place(0))
        client.screen(screen(0))
        assert has_spots(message := first(maps), SPOTS[:1]) and message.stimulus == "page"
        assert not message.array[len(message.array) // 4 :].any()
        with pytest.raises(RequestError, match=r"screen\.share"):
            client.request("picture")

        changes, flicker = client.subscribe("change"), screen(0)
        flicker[500:520, 600] = 0  # A caret.
        client.screen(flicker)
        time.sleep(2)  # Long enough at rest for the map to be trusted.
        assert not list(maps.pending())

        client.screen(screen(2000))  # The page's script is busy, and tells of its scroll late.
        first(maps, lambda it: has_spots(it, [(700, 550)]))
        client.update("page", **place(2000))
        first(maps, lambda it: has_spots(it, SPOTS))

        client.update("page", **place(0))  # Now the pixels are late, and bring something new.
        first(maps, lambda it: has_spots(it, [(700, 550)]))
        client.screen(screen(0, [(500, 600)]))
        first(maps, lambda it: has_spots(it, [(500, 600), SPOTS[1]]))

        client.update("page", **place(0, 6000))  # A page that grows keeps its map.
        client.screen(screen(0, [(200, 300)]))
        first(maps, lambda it: has_spots(it, [(200, 300), SPOTS[1]], 6000))
        assert not list(changes.pending())
        client.record_stop()
        assert not [it for it in Recording(Path(path)).records() if isinstance(it, StoredPixels)]


def test_a_shared_part_does_not_pass_for_the_screen_and_lasts_only_as_long_as_was_said():
    with Daemon("run", settings={"tracker.driver": "push"}) as daemon:
        client, maps = daemon.client, daemon.client.subscribe("map.saliency")
        client.screen(screenful(0)[::2, ::2], rect=VIEWPORT)
        assert (client.status()["stimulus"], client.status()["screen_size_px"]) == ("screen", None)
        assert peak_px(first(maps), (1100, 920)) == pytest.approx((400, 370), abs=60)
        client.screen(size_px=(1920, 1080))
        assert client.latest("stimulus").size_px == (1920, 1080)
        message = first(maps)
        assert peak_px(message, (1920, 1080)) == pytest.approx((400, 370), abs=60)
        assert not message.array[:, message.shape[1] * 2 // 3 :].any()

        client.show("page", **place(0))
        by_default = first(maps, lambda it: it.stimulus == "page")
        client.show("page", **place(0), content="photo")
        as_photo = first(maps)
        client.show("page", **place(0), content="page")
        assert has_spots(by_default, SPOTS[:1]) and not np.allclose(as_photo.array, by_default.array)
        assert np.allclose(first(maps).array, by_default.array)
        client.hide()

        for words, arguments in (
            ("another shape than `rect`", {"image": screenful(0), "rect": (0, 0, 800, 800)}),
            ("only one of them", {"image": screenful(0), "rect": VIEWPORT, "size_px": (1920, 1080)}),
            ("end within 16384", {"image": screenful(0), "rect": (20_000, 0, 1000, 800)}),
            ("need an `image`", {"size_px": (1920, 1080), "rect": VIEWPORT}),
        ):
            with pytest.raises(RequestError, match=words):
                client.screen(**arguments)
        assert not client.screen(screenful(0), rect=(-1000, 0, 1000, 800))["applied"]
        assert client.screen(screenful(0), rect=VIEWPORT, lasts_ms=100)["applied"]
        wait_until(lambda: client.status()["stimulus"] is None)


def test_with_screen_share_what_came_into_view_is_previewed_recorded_and_reported(tmp_path):
    def is_red(jpeg, x, y):
        rgb = decode_image(jpeg)
        return rgb[y * len(rgb) // PAGE_PX[1], x * rgb.shape[1] // PAGE_PX[0], 1] < 80

    def previews(x, y):
        try:
            return is_red(client.request("picture")["jpeg"], x, y)
        except RequestError:
            return False

    with Daemon("run", settings={**SETTINGS, "screen.share": True, "recording.folder": tmp_path}) as daemon:
        client = daemon.client
        client.show("page", **place(0))
        paths = []
        for frames in (True, False):
            paths.append(Path(client.record_start(frames=frames)["path"]))
            with client.subscribe("map.saliency") as maps:
                for count, scroll_px in enumerate((0, 2000), start=1):
                    client.update("page", **place(scroll_px))
                    client.screen(screenful(scroll_px), rect=VIEWPORT)
                    client.sample(400, 370)
                    first(maps, lambda it, count=count: has_spots(it, SPOTS[:count]))
            wait_until(lambda: all(previews(*spot) for spot in SPOTS))
            client.record_stop()

    for path, share, has_pixels in ((paths[0], "true", True), (paths[0], "false", False), (paths[1], "true", False)):
        job = Job(path, load_config(None, [f"screen.share={share}"]))
        (viewing,) = read_session(job).viewings
        assert viewing.mosaic and bool(viewing.glimpse) == has_pixels
        if has_pixels:
            assert all(is_red(viewing.glimpse.image, *spot) for spot in SPOTS)
            write_report([job], report := tmp_path / "report.html", Options())
            assert "<b>What came into view</b>" in report.read_text() and "<b>Prediction</b>" in report.read_text()


def test_a_recorded_page_takes_its_saliency_from_a_video_of_the_screen(tmp_path):
    with Daemon("run", settings={**SETTINGS, "recording.folder": tmp_path}) as daemon:
        daemon.client.show("page", **place(0))
        path = daemon.client.record_start()["path"]
        for _ in range(50):
            daemon.client.sample(400, 370)
            time.sleep(0.02)
        daemon.client.record_stop()
    video = cv2.VideoWriter(str(tmp_path / "screen.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (1280, 1024))
    for _ in range(20):
        video.write(screen(0)[..., ::-1].copy())
    video.release()
    result = gazed("export", path, "--screen-video", tmp_path / "screen.avi", "-o", tmp_path / "tables")
    assert result.returncode == 0, result.stderr
    (showing,) = [row for row in rows(tmp_path / "tables/showings.csv") if row["stimulus"] == "page"]
    assert float(showing["nss"]) > 2
