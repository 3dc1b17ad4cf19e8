"""Live, replay and export run one pipeline, so they agree on any input."""

import asyncio
import tempfile
from contextlib import suppress
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from gazed.analysis.export.folder import export_tables
from gazed.analysis.playback import Job
from gazed.client import Fixation, Gaze, GazedError, Region
from gazed.client.protocol import commands
from gazed.daemon.config.geometry import Geometry
from gazed.daemon.config.loading import load_config
from gazed.daemon.core import Core
from gazed.daemon.hub import Output
from gazed.daemon.lifecycle import running
from gazed.daemon.outputs.recorder import Recorder
from gazed.daemon.sources.opening import open_file
from gazed.daemon.sources.paced_replay import Play
from gazed.daemon.sources.sink import LiveSink
from gazed.daemon.sources.source import Source
from gazed.daemon.stimuli.registration import RegisteredFrame
from gazed.daemon.wiring import replay_service, wire
from gazed.models.pipeline.inputs import Sample, Tick
from gazed.models.registration.latency import ASSUMED, NO_LATENCY, Latency
from gazed.models.registration.pose import Pose
from tests.support import ON_SCREEN, png, rows

IMAGES = {id: png(seed) for seed, id in enumerate("abc")}
REGIONS = st.sampled_from([(), (Region("left", (0, 0, 160, 256)),), (Region("all", (0, 0, 320, 256)),)])
RECTS = st.sampled_from([(0, 0, 640, 512), (100, -900, 640, 2000), (200, 100, 300, 100), (-5000, 0, 320, 256)])
REPAINTS = [IMAGES["a"], png(5), png(6, (320, 600))]
STEPS = st.one_of(
    st.tuples(st.just("look"), st.floats(0, 700), st.floats(0, 450), st.integers(1, 40)),
    st.tuples(st.just("look"), st.floats(100, 400), st.floats(60, 300), st.integers(8, 40)),
    st.tuples(st.just("look"), st.none(), st.none(), st.integers(1, 12)),
    st.tuples(st.just("screen"), st.sampled_from(["a", "b", None]), st.floats(-3, 3)),
    st.tuples(st.just("wall"), st.lists(st.sampled_from(["a", "b", "c"]), unique=True)),
    st.tuples(st.just("silence"), st.integers(1, 4_000_000)),
    st.tuples(st.just("maps")),
    st.tuples(st.just("latency"), st.sampled_from([ASSUMED, Latency(20_000, 9_000)])),
    st.builds(commands.Show, st.sampled_from("ab"), regions=REGIONS),
    st.builds(commands.Regions, REGIONS, st.sampled_from("ab")),
    st.builds(commands.Correct, st.tuples(st.floats(-9, 9), st.floats(-9, 9))),
    st.builds(commands.Mark, st.text(max_size=5)),
    st.builds(commands.Participant, st.sampled_from(["p1", "p2"])),
    st.just(commands.Hide()),
    st.builds(commands.Hide, st.sampled_from("ab")),
    st.builds(commands.Show, st.sampled_from("ab"), rect=RECTS, clip=RECTS, keep=st.booleans()),
    st.builds(commands.Show, st.just("blank"), size_px=st.just((300, 900)), rect=RECTS, keep=st.booleans()),
    st.builds(commands.Update, st.sampled_from(["a", "b", "blank"]), rect=RECTS, clip=st.none() | RECTS),
    st.builds(commands.Update, st.sampled_from(["a", "b", "blank", "screen"]), st.sampled_from(REPAINTS)),
    st.just(commands.Screen(stop=True)),
)


class Heard(Output):
    def __init__(self, is_listening=lambda: True):
        super().__init__()
        self.messages, self._is_listening = [], is_listening

    def send(self, message):
        if message.topic != "status" and self._is_listening():
            self.messages.append(replace(message, seq=0, epoch=0))


class Scripted(Source):
    """A live source on a clock of the test's own. Maps arrive whenever their worker has them."""

    description, latency = "script", NO_LATENCY

    def __init__(self, config, space):
        super().__init__()
        self.t_us, self.on_screen, self.drift_px, self.left_px = 1_000_000, "a", 0.0, 100.0
        self.on_wall = ["c"]
        geometry = Geometry(config, space, area_px=(752, 480))
        self.core = Core(config, geometry, lambda: self.t_us, live=True, frames=False)
        self.sink = LiveSink(self.core)

    async def do(self, step, control):
        match step:
            case ("look", x, y, count):
                for index in range(count):
                    self.t_us += 20_000
                    self._film(index)
                    self.sink.feed(Sample(self.t_us - 900, self.t_us, x, y))
            case ("screen", id, drift_px):
                self.on_screen, self.drift_px = id, drift_px
            case ("wall", ids):
                self.on_wall = ids
            case ("latency", latency):
                self.latency = latency
            case ("silence", us):
                self.t_us += us
                self.sink.feed(Tick(self.t_us, self.t_us))
            case ("maps",):
                await self.core.saliency.settled()
                await self.core.following.settle()
            case commands.Update():
                with suppress(GazedError):  # Its picture may not be shown.
                    await control.execute(step)
            case command:
                await control.execute(command)

    def _film(self, index):
        if index % 2 == 0 and (lens := self.sink.setup.lens):
            self.left_px += self.drift_px
            pose = Pose(self.t_us - 80_000, "absent")
            if self.on_screen:
                pose = Pose(pose.t_us, "locked", self.on_screen, (320, 256), (1, 0, self.left_px, 0, 1, 50, 0, 0, 1), 1)
            wall = [(n, id, (0.5, 0, 170 * n + 200, 0, 0.5, 150, 0, 0, 1)) for n, id in enumerate(self.on_wall)]
            others = [
                (f"surface {n}", Pose(pose.t_us, "locked", id, (320, 256), at, 1))
                for n, id, at in wall
                if id != self.on_screen
            ]
            self.sink.take_frame(RegisteredFrame(None, lens, pose, None, tuple(others)), self.latency)


async def record(config, space, before, steps):
    source = Scripted(config, space)
    service = wire(source.core, source)
    control, (recorder,) = service.dispatcher, (part for part in service.parts if isinstance(part, Recorder))
    heard = Heard(lambda: recorder.path)
    source.core.hub.outputs[:] = heard, recorder
    async with running([*source.core.parts, recorder]):
        for step in (*(commands.Show(id, IMAGES[id]) for id in "cba"), *before):
            await source.do(step, control)
        path = await recorder.begin(None, None, None)
        for step in steps:
            await source.do(step, control)
        await recorder.end()
    assert not recorder.counts and not heard.counts  # The hub would hide a failure.
    return path, heard.messages


async def replay(path, config, speed):
    service, heard = replay_service(config, open_file(path, config), Play(speed)), Heard()
    service.core.hub.outputs[:] = [heard]
    async with running([*service.core.parts, service.source], main=service.source):
        await service.source.run()
    return heard.messages


@settings(max_examples=30)
@given(st.sampled_from(["scene", "screen"]), st.lists(STEPS, max_size=4), st.lists(STEPS, min_size=6, max_size=25))
def test_live_replay_and_export_agree(space, before, steps):
    with tempfile.TemporaryDirectory() as folder:
        config = load_config(None, [f"recording.folder={folder}", "regions.dwell_ms=200", *ON_SCREEN])
        path, live = asyncio.run(record(config, space, before, steps))
        for speed in ("max", 1000):
            assert asyncio.run(replay(path, load_config(), speed)) == live
        export_tables(Job(path, load_config()), Path(folder))
        gaze, fixations, showings = (rows(Path(folder, f"{name}.csv")) for name in ("gaze", "fixations", "showings"))

    def cells(messages, *names):
        return [["" if getattr(m, name) is None else str(getattr(m, name)) for name in names] for m in messages]

    names = "x", "y", "stimulus", "image_x", "image_y"
    published = [message for message in live if isinstance(message, Gaze)]
    assert [[row[name] for name in ("t_us", *names)] for row in gaze] == cells(published, "t_us", *names)
    ended = [message for message in live if isinstance(message, Fixation) and message.phase == "end"]
    whole = [[row[name] for name in ("start_us", "whole_end_us", "x", "y")] for row in fixations]
    assert whole == cells(ended, "start_us", "end_us", "x", "y")
    for row, cell in zip(fixations, cells(ended, *names[2:]), strict=True):
        assert [row[name] for name in names[2:]] in (cell, ["", "", ""])  # A late change of picture takes some back.
    for id in IMAGES:
        own_us = [int(row["end_us"]) - int(row["start_us"]) for row in fixations if row["stimulus"] == id]
        counted = [(int(row["fixations"]), int(row["fixation_us"])) for row in showings if row["stimulus"] == id]
        assert (len(own_us), sum(own_us)) == (sum(count for count, _ in counted), sum(us for _, us in counted))
