"""A real daemon with pictures that are updated, a live screen, and a video of one."""

import time

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from gazed.client import RequestError
from gazed.client.testing import Daemon, wait_until
from gazed.drivers.recording.file import Recording
from gazed.drivers.recording.records import StoredPixels
from gazed.models.images import decode_image, encode_png
from tests.support import first, gazed, problems, rows, write_gaze

POINTER = {"tracker.driver": "pointer"}
HELD = "--paused", "--stay", "--speed=max"
ALERT = (900, 100, 240, 64)


def page(size_px=(1280, 1024), *, alert=None):
    """Lines of words, and a red box at `alert`."""
    rgb, random = np.full((size_px[1], size_px[0], 3), 250, np.uint8), np.random.default_rng(1)
    for y in range(40, size_px[1], 36):
        words = " ".join("".join(random.choice(list("abcdefghiklmnoprstu"), random.integers(2, 9))) for _ in range(8))
        cv2.putText(rgb, words, (40, y), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (30, 30, 30), 2)
    if alert:
        rgb[alert[1] : alert[1] + alert[3], alert[0] : alert[0] + alert[2]] = 220, 40, 40
    return rgb


@pytest.fixture
def daemon():
    with Daemon("run", settings=POINTER) as daemon:
        yield daemon


def test_a_repaint_gives_a_change_and_a_new_map_in_the_same_showing_and_the_same_pixels_give_neither(daemon):
    client = daemon.client
    with client.subscribe("change") as changes, client.subscribe("map.saliency") as maps:
        showing = client.show("page", encode_png(page()))["showing"]
        before = first(maps)
        for _ in range(2):
            assert client.update("page", encode_png(page(alert=ALERT)))["showing"] == showing
        appeared, after = first(changes), first(maps)
        assert (appeared.phase, appeared.showing, after.showing) == ("appeared", showing, showing)
        assert appeared.rect == pytest.approx(ALERT, abs=8)
        assert after.array[5:8, 45:55].sum() > 2 * before.array[5:8, 45:55].sum()
        daemon.look_at((1000, 130), 600)
        assert (first(changes).phase, list(maps.pending())) == ("seen", [])
    assert decode_image(client.request("picture")["jpeg"])[65, 500, 1] < 80


def test_a_tall_pages_saliency_comes_a_screenful_at_a_time(daemon):
    def mapped_px(message):
        rows = np.flatnonzero(message.array.any(axis=1))
        return np.array([rows[0], len(rows), rows[-1] + 1]) * 6000 / message.shape[0]

    with daemon.client.subscribe("map.saliency") as maps:
        daemon.client.show("page", encode_png(page((1280, 6000))), rect=(0, 0, 1280, 6000))
        assert mapped_px(first(maps)) == pytest.approx([0, 1024, 1024], abs=50)
        daemon.client.update("page", rect=(0, -3000, 1280, 6000))
        assert mapped_px(first(maps)) == pytest.approx([0, 2048, 4024], abs=80)


def test_a_showing_gets_a_map_even_if_it_is_repainted_at_once_and_imperceptibly(daemon):
    with daemon.client.subscribe("map.saliency") as maps:
        for level in range(5):
            rgb = page((320, 256 + level))
            showing = daemon.client.show("page", rgb)["showing"]
            rgb[0, 0] -= 1
            daemon.client.update("page", rgb)
            assert first(maps, lambda it, showing=showing: it.showing == showing).shape


def test_a_picture_with_depth_keeps_it_however_little_is_in_view(daemon):
    with daemon.client.subscribe("stats") as stats, daemon.client.subscribe("map.saliency") as maps:
        daemon.client.show("room", page(), rect=(-640, -512, 2560, 2048), depth=np.full((256, 320), 2.0))
        first(maps)
        daemon.client.update("room", rect=(-600, -512, 2560, 2048))
        daemon.follow([((300, 300), 400), ((900, 300), 400)])
        assert first(stats).depth_m == pytest.approx(2)


def test_a_filed_picture_is_its_file_again_after_a_showing_in_which_it_was_repainted(tmp_path):
    (tmp_path / "menu.png").write_bytes(encode_png(page()))
    with Daemon("run", settings={**POINTER, "stimuli.folder": tmp_path}) as daemon:
        daemon.client.show("menu")
        assert daemon.client.update("menu", page((640, 512)))["size_px"] == [640, 512]
        daemon.client.hide()
        assert daemon.client.show("menu")["size_px"] == [1280, 1024]


def test_each_of_two_pictures_has_its_maps_and_a_late_subscriber_gets_both(daemon):
    client = daemon.client
    client.show("page", encode_png(page()))
    client.show("header", encode_png(page((1280, 80))), rect=(0, 0, 1280, 80), keep=True)
    with client.subscribe("map.saliency") as maps:
        seen = set()
        wait_until(lambda: seen.update(it.stimulus for it in maps.pending()) or seen == {"page", "header"})
    with client.subscribe("map.saliency") as maps:
        seen = set()
        wait_until(lambda: seen.update(it.stimulus for it in maps.pending()) or seen == {"page", "header"})


def test_a_picture_without_pixels_has_regions_and_statistics_and_may_get_pixels_later(daemon):
    client, regions = daemon.client, [{"name": "left", "rect": [0, 0, 640, 1024]}]
    with client.subscribe("stats") as stats, client.subscribe("map.saliency") as maps:
        client.show("app", size_px=(1280, 1024), regions=regions)
        assert client.latest("stimulus").digest is None
        daemon.follow([((300, 300), 400), ((900, 300), 400)])
        so_far = first(stats)
        assert (so_far.regions[0].fixations, so_far.nss) == (1, None)
        with pytest.raises(RequestError, match="not at hand"):
            client.request("picture")
        client.update("app", encode_png(page()))
        assert first(maps).showing == so_far.showing


def test_show_update_and_hide_take_the_time_at_which_they_happened(daemon):
    client, start_us = daemon.client, daemon.client.time()["t_us"]
    time.sleep(0.05)
    with client.subscribe("stats") as stats:
        assert client.show("a", size_px=(9, 9), t_us=start_us)["t_us"] == start_us
        client.update("a", rect=(1, 1, 9, 9), t_us=start_us + 10_000)
        assert wait_until(lambda: (it := client.latest("stimulus")).rect[0] == 1 and it).t_us == start_us + 10_000
        client.hide(t_us=start_us + 30_000)
        final = first(stats)
    assert (final.start_us, final.duration_us) == (start_us, 30_000)


def test_what_cannot_be_done_is_refused_with_its_cause_and_changes_nothing(daemon):
    client = daemon.client
    client.show("0", encode_png(page()))
    for index in range(1, 16):
        client.show(str(index), size_px=(9, 9), keep=True)
    before = client.latest("stimulus")
    for words, cmd, arguments in (
        ("is not shown", "update", {"id": "other", "rect": [0, 0, 9, 9]}),
        ("is not shown", "update", {"id": "screen", "regions": []}),
        ("not a PNG", "update", {"id": "0", "image": b"text"}),
        ("damaged", "update", {"id": "0", "image": encode_png(page())[:2000], "rect": [1, 1, 9, 9]}),
        ("only one of them", "update", {"id": "0", "image": encode_png(page()), "size_px": [9, 9]}),
        ("5 s at most", "hide", {"t_us": client.time()["t_us"] - 6_000_000}),
        ("100 ms ahead", "hide", {"t_us": client.time()["t_us"] + 990_000}),
        ("at most 16", "show", {"id": "more", "size_px": [9, 9], "keep": True}),
        ("`clip` is wrong", "update", {"id": "0", "clip": [0, 0, -1, 9]}),
        ("needs `size_px`, `image` or `stop`", "screen", {}),
    ):
        with pytest.raises(RequestError, match=words):
            client.request(cmd, **arguments)
    assert client.latest("stimulus") == before


def test_a_client_can_send_the_screen_whose_size_settles_the_screens_and_whose_pixels_stay_private():
    with Daemon("run", settings={"tracker.driver": "push"}) as daemon, daemon.client.subscribe("change") as changes:
        client = daemon.client
        client.request("screen", image=encode_png(page((1600, 900))))
        status = client.status()
        assert (status["stimulus"], status["screen_size_px"]) == ("screen", [1600, 900])
        client.update("screen", encode_png(page((1600, 900), alert=ALERT)))
        assert first(changes).rect == pytest.approx(ALERT, abs=8)
        with pytest.raises(RequestError, match=r"screen\.share"):
            client.request("picture")
        with pytest.raises(RequestError, match="id of the live screen"):
            client.show("screen", size_px=(9, 9))
        client.request("screen", stop=True)
        assert (first(changes).phase, client.status()["stimulus"]) == ("gone", None)


def test_the_screens_pixels_are_scaled_to_a_given_size_and_not_used_if_their_shape_is_another():
    with Daemon("run", settings={"tracker.driver": "push", "screen.size_px": [1920, 1080]}) as daemon:
        assert daemon.client.update("screen", encode_png(page((1280, 720))))["size_px"] == [1920, 1080]
        assert not daemon.client.update("screen", encode_png(page()))["applied"]
        assert daemon.client.status()["stimulus"] is None and "1280 x 1024, but the screen is" in problems(daemon)


@pytest.mark.parametrize("share", [False, True])
def test_an_x_display_is_watched_and_replays_exactly_with_or_without_its_pixels(xvfb, share):
    display, topics = xvfb((1280, 1024)), ("change", "fixation", "region", "stats", "prediction")
    display.paint(page())

    def until_final(subscription):
        heard = []
        wait_until(lambda: heard.extend(subscription.pending()) or sum(getattr(it, "final", 0) for it in heard) > 1)
        return heard

    with Daemon("run", settings={**POINTER, "screen.source": display.name, "screen.share": share}) as daemon:
        client = daemon.client
        wait_until(lambda: client.status()["stimulus"] == "screen")
        client.set_regions([{"name": "alerts", "rect": ALERT}])
        with client.subscribe(*topics) as live, client.subscribe("change") as changes:
            path = client.record_start(frames=share)["path"]
            daemon.look_at((300, 600), 400)
            display.paint(page(alert=ALERT))
            assert first(changes).regions == ("alerts",)
            daemon.follow([((300, 300), 400), ((1000, 130), 400)])
            client.record_stop()
            heard = until_final(live)
        kept = [it for it in Recording(daemon.folder / path).records() if isinstance(it, StoredPixels)]
        assert bool(kept) == share
        with Daemon("replay", path, *HELD) as replay, replay.client.subscribe(*topics) as again:
            replay.play()
            replayed = []
            wait_until(lambda: replayed.extend(again.pending()) or any(getattr(it, "final", 0) for it in replayed))
    heard = heard[next(index for index, it in enumerate(heard) if getattr(it, "final", 0)) + 1 :]
    assert [it.phase for it in replayed if it.topic == "change"] == ["appeared", "seen"]
    assert [replace(it, seq=0, epoch=0) for it in replayed] == [replace(it, seq=0, epoch=0) for it in heard]


@pytest.mark.parametrize(
    ("size_px", "setting", "words"),
    [
        ((640, 512), "screen.offset_ms=0", "screen.size_px=[W,H]"),
        ((1280, 1024), "screen.size_px=[1920,1080]", "not the shape of the screen of 1920 x 1080"),
        ((1280, 1024), "screen.offset_ms=100000", "does not overlap the gaze"),
    ],
)
def test_a_video_that_does_not_fit_the_gaze_says_why(tmp_path, size_px, setting, words):
    video = cv2.VideoWriter(str(tmp_path / "screen.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, size_px)
    video.write(page(size_px))
    video.release()
    source = write_gaze(tmp_path / "gaze.csv", 100), "--screen-video", tmp_path / "screen.avi"
    assert words in gazed("export", *source, "--set", setting, "-o", tmp_path / "tables").stderr


@pytest.mark.parametrize(("offset_ms", "appeared_us"), [(None, 1_000_000), (-500, 500_000), (400, 1_400_000)])
def test_a_remote_trackers_file_takes_a_video_of_the_screen(tmp_path, offset_ms, appeared_us):
    video = cv2.VideoWriter(str(tmp_path / "screen.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (1280, 1024))
    for frame in [page()] * 10 + [page(alert=(800, 290, 240, 64))] * 20:
        video.write(frame[..., ::-1].copy())
    video.release()
    gaze, offset = write_gaze(tmp_path / "gaze.csv", 250), [f"--set=screen.offset_ms={offset_ms}"] * bool(offset_ms)
    arguments = gaze, "--screen-video", tmp_path / "screen.avi", *offset
    with Daemon("replay", *arguments, *HELD) as replay, replay.client.subscribe("change") as changes:
        replay.play()
        heard = []
        wait_until(lambda: heard.extend(changes.pending()) or len(heard) > 1)
    assert [(it.phase, it.start_us) for it in heard] == [("appeared", appeared_us), ("seen", appeared_us)]
    result = gazed("export", *arguments, "-o", tmp_path / "tables")
    assert result.returncode == 0 and "ends before the gaze does" in result.stderr
    samples = rows(tmp_path / "tables/gaze.csv")
    assert [samples[index]["stimulus"] for index in (50, 249)] == ["screen", ""]
