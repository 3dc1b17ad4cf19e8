"""A head-mounted tracker before pages that scroll and change, on a clock of the test's own."""

import asyncio

import cv2
import numpy as np
import pytest

from gazed.client.protocol.commands import Show, Update
from gazed.daemon.config.geometry import Geometry
from gazed.daemon.config.loading import load_config
from gazed.daemon.core import Core
from gazed.daemon.lifecycle import running
from gazed.daemon.sources.sink import ReplaySink
from gazed.daemon.sources.source import Source
from gazed.daemon.wiring import wire
from gazed.drivers.simulation.display import Slide
from gazed.drivers.simulation.head import minimum_jerk
from gazed.drivers.simulation.operations import Operations
from gazed.drivers.simulation.pictures import dashboard
from gazed.drivers.simulation.world import World
from gazed.models.pipeline.inputs import Sample
from gazed.models.registration.latency import NO_LATENCY
from tests.daemon.test_agreement import Heard
from tests.support import gazed, rows
from tools.measuring.screen_content import SIZE, scrolling, text_page

FRAME_US = 40_000
PAGE = Operations().at(0).rgb
PX_PER_DEGREE = World({}, seed=1).screen.px_per_degree


def encoded(rgb):
    return cv2.imencode(".png", rgb[..., ::-1])[1].tobytes()


async def film(settings, step, duration_us):
    """Return the messages, and each valid sample with the picture's pixel that was truly looked at.

    `step` gives for each frame's time what the screen displays, and the commands that a client sends.
    """
    config, world, heard, truths, t_us = load_config(None, settings), World({}, seed=1), Heard(), {}, 0
    core = Core(config, Geometry(config, "scene", area_px=(752, 480)), lambda: t_us, live=False, frames=True)
    sink, control = ReplaySink(core), wire(core, Source()).dispatcher
    core.hub.outputs[:] = [heard]
    async with running(core.parts):
        for t_us in range(0, duration_us, FRAME_US):
            slide, commands = step(t_us)
            world.display_slide(t_us, slide)
            for command in commands:
                await control.execute(command)
            await sink.settle()
            await sink.register(world.frame(t_us), t_us, NO_LATENCY)
            if point := world.gaze(t_us + 1000):
                truths[t_us + 1000] = world.image_gaze(t_us + 1000)
                sink.feed(Sample(t_us + 1000, t_us + 1000, *point))
    return heard.messages, [(it, truths[it.t_us]) for it in heard.messages if it.topic == "gaze"]


def assert_mapped(pairs):
    """Nearly all are on the page, and off by little more than the tracker's own noise of 0.06 degrees."""
    errors_deg = [
        np.hypot(it.image_x - x, it.image_y - y) / PX_PER_DEGREE for it, (x, y) in pairs if it.stimulus == "page"
    ]
    assert len(pairs) > 20 and len(errors_deg) >= 0.95 * len(pairs)
    assert np.median(errors_deg) < 0.1 and max(errors_deg) < 0.5


def scrolled(t_us):
    return 0, -round(1100 * minimum_jerk(min(max(t_us - 400_000, 0) / 1_200_000, 1))), 1280, 2400


@pytest.mark.parametrize(
    ("settings", "clip"),
    [(["screen.size_px=[1280,1024]"], None), ([], (0, 0, 1280, 1024)), ([], None)],
    ids=["screen size", "clip", "neither"],
)
def test_gaze_stays_on_a_tall_page_that_scrolls(settings, clip):
    def step(t_us):
        rect = scrolled(t_us)
        command = Update("page", rect=rect) if t_us else Show("page", encoded(PAGE), rect=rect, clip=clip)
        return Slide("page", PAGE, rect), [command]

    messages, pairs = asyncio.run(film(settings, step, 2_400_000))
    sure_px = 1024 if settings or clip else 720  # Of a screen of unknown size, only the top is vouched for.
    assert_mapped([(it, (x, y)) for it, (x, y) in pairs if y + scrolled(it.t_us)[1] < sure_px - 20])
    assert max(it.image_y or 0 for it, _ in pairs) > 1200
    assert {it.showing for it in messages if it.topic == "stimulus"} == {1}


def test_gaze_on_a_kept_header_is_not_on_the_page_that_scrolls_under_it():
    def step(t_us):
        rect, bar = scrolled(t_us), (0, 0, 1280, 480)
        shows = (
            [Show("page", encoded(PAGE), rect=rect), Show("header", encoded(header), rect=bar, keep=True)]
            if not t_us
            else []
        )
        return Slide("header", header, bar, under=Slide("page", PAGE, rect)), shows or [Update("page", rect=rect)]

    header = dashboard(0)[:480]
    _, pairs = asyncio.run(film(["screen.size_px=[1280,1024]"], step, 4_000_000))
    assert_mapped([(it, (x, y - scrolled(it.t_us)[1])) for it, (x, y) in pairs if y > 495])
    on_header = [it.stimulus for it, (_, y) in pairs if y < 465]
    assert "page" not in on_header and on_header.count("header") >= max(0.95 * len(on_header), 10)


def test_a_picture_that_is_repainted_needs_no_rect_and_no_settings():
    def step(t_us):
        version, within_us = divmod(t_us, 400_000)
        rgb = versions[version]
        commands = [] if within_us else [(Update if version else Show)("page", encoded(rgb))]
        return Slide("page", rgb, (0, 32, 1280, 960)), commands

    versions = [dashboard(0), dashboard(1), dashboard(2), PAGE[:960], PAGE[900:1860], dashboard(3)]
    messages, pairs = asyncio.run(film([], step, 2_400_000))
    assert_mapped(pairs)
    assert {it.showing for it in messages if it.topic == "stimulus"} == {1}
    assert any(it.topic == "change" and it.phase == "appeared" for it in messages)


def write_video(path, frames, size_px):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 1e6 / FRAME_US, size_px)
    for frame in frames:
        writer.write(frame)
    writer.release()
    return path


def export(folder, *, lead_us, offset_us, screen_seed=1):
    """Film a wall for `lead_us`, and then a scrolling page for 4 s. The screen's video begins `offset_us` later.

    Return the command's result, and the rows of gaze on the page with the truth.
    """
    world, end_us, truths = World({}, seed=1), lead_us + 4_000_000, {}
    filmed, recorded = (scrolling(text_page(seed), seed) for seed in (1, screen_seed))
    wall, lines = np.full((480, 752, 3), 150, np.uint8), ["t_us,x,y"]

    def frames():
        for t_us in range(0, end_us, FRAME_US):
            world.display(t_us, "screen", filmed(max(t_us - lead_us, 0)))
            point = world.gaze(t_us) if t_us >= lead_us else None
            lines.append("{},{},{}".format(t_us, *(point or ("", ""))))
            truths.update({t_us: world.image_gaze(t_us)} if point else {})
            yield world.frame(t_us) if t_us >= lead_us else wall

    scene = write_video(folder / "scene.mp4", frames(), (752, 480))
    (folder / "gaze.csv").write_text("\n".join(lines))
    shown = (recorded(max(t_us - lead_us, 0))[..., ::-1] for t_us in range(offset_us, end_us, FRAME_US))
    videos = "--video", scene, "--screen-video", write_video(folder / "screen.mp4", shown, SIZE)
    result = gazed("export", folder / "gaze.csv", *videos, "--set=camera.latency_ms=0", "-o", folder / "out")
    assert result.returncode == 0, result.stderr
    return result, [(row, truths[t]) for row in rows(folder / "out/gaze.csv") if (t := int(row["t_us"])) in truths]


@pytest.mark.parametrize(("lead_us", "offset_us"), [(0, -31_000_000), (21_000_000, 20_000_000)], ids=["early", "late"])
def test_export_finds_when_the_screens_video_began(tmp_path, lead_us, offset_us):
    _, pairs = export(tmp_path, lead_us=lead_us, offset_us=offset_us)
    mapped = [(row, truth) for row, truth in pairs if row["stimulus"] == "screen"]
    errors_px = [np.hypot(float(row["image_x"]) - x, float(row["image_y"]) - y) for row, (x, y) in mapped]
    assert len(mapped) >= 0.9 * len(pairs) > 50
    assert np.median(errors_px) < 0.1 * PX_PER_DEGREE / 2  # The video has half the screen's pixels.
    (showing,) = rows(tmp_path / "out/showings.csv")
    assert int(showing["start_us"]) == pytest.approx(max(offset_us, 0), abs=FRAME_US)
    assert int(showing["start_us"]) + int(showing["duration_us"]) == pytest.approx(
        lead_us + 4_000_000, abs=2 * FRAME_US
    )


def test_export_withholds_gaze_from_the_video_of_another_screen(tmp_path):
    result, pairs = export(tmp_path, lead_us=0, offset_us=0, screen_seed=2)
    assert "does not show when screen.mp4 began" in result.stderr and "screen.offset_ms" in result.stderr
    assert len(pairs) > 50 and not any(row["stimulus"] or row["image_x"] for row, _ in pairs)
