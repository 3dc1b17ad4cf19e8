"""A live source whose tracker and scene camera are simulated. Gaze still comes through the real SMI driver."""

import asyncio
import dataclasses
from collections.abc import Sequence

import cv2
import numpy as np
from msgspec.structs import astuple, replace

from ...client.protocol.errors import GazedError
from ...drivers.clock import now_us
from ...drivers.simulation.display import Slide
from ...drivers.simulation.filming import LATENCY_MS, Filming
from ...drivers.simulation.iview import IViewX
from ...drivers.simulation.operations import Operations
from ...drivers.simulation.pictures import DEMO_REGIONS, demo_pictures
from ...drivers.simulation.scenes import SCENES
from ...drivers.simulation.tracker import UdpTracker
from ...drivers.simulation.world import World
from ...drivers.stimuli import StimulusData
from ...models.geometry.screen import ScreenFacts, fitted
from ...models.images import Image, decode_image, encode_jpeg
from ...models.pipeline.inputs import Show
from ...models.pipeline.layer import Placement
from ...models.snapshot import Snapshot
from ..config.rig import plan_rig
from ..config.settings import Config
from ..stimuli.library import Entry
from ..worker import Worker
from .live import LiveSource
from .sink import LiveSink

_SCENE = dataclasses.replace(SCENES["free_head"], distance_mm=700, turn_deg=6)
_ANNOUNCE_S = 0.02
_NO_PIXELS = np.full((1, 1, 3), 200, np.uint8)  # Stands for a picture that gazed was not given.
# What an operator would have measured. A configuration file or `--set` may still change them.
DEMO_SETTINGS = ("camera.share=true", f"camera.latency_ms={LATENCY_MS}", f"camera.distortion=[{_SCENE.k1},0,0,0]")


class DemoRig:
    """A simulated viewer and iView X, and the configuration that reaches them."""

    def __init__(self, config: Config, seed: int) -> None:
        if config.tracker.driver != "smi" or config.camera.source is not None:
            raise GazedError("the demo has its own tracker and camera; use `gazed run` for others")
        self.pictures = demo_pictures()
        self.world = World(self.pictures, seed=seed, scene=_SCENE, animation=Operations())
        self.zero_us = now_us()  # The world's time 0, on the daemon's clock.
        iview = IViewX(self.world, space=config.tracker.space or "scene")
        self.simulator = UdpTracker(iview, self.zero_us, "127.0.0.1:0", None)
        tracker = replace(config.tracker, address=self.simulator.address, listen="127.0.0.1:0")
        self.config = replace(config, tracker=tracker)
        self.rig = plan_rig(self.config, simulated_screen=ScreenFacts(*astuple(self.world.screen)))


class DemoSource(LiveSource):
    """A slide show, until a client puts its own pictures on the screen.

    gazed has to recognise the still slides by itself. The dashboard that scrolls is announced, as its program would.
    """

    def __init__(self, demo: DemoRig, sink: LiveSink, seconds: float | None) -> None:
        super().__init__(demo.config, demo.rig, sink)
        self.simulated, self.description = True, "demo"
        self._demo = demo
        self._world = demo.world
        self._seconds = seconds
        self._taken_over = False
        self._client_id: str | None = None  # Once the client has forgotten this picture, the slide show goes on.
        self._told: Slide | None = None  # What gazed was last told of the slide show.
        self._is_dashboard_stale = True  # gazed lacks the pixels that it begins with.
        self._wanted: Sequence[tuple[Entry, Placement]] = ()  # What clients have put on the screen.
        self._decoded: dict[str, Image] = {}  # Their pixels, by digest.
        self._painter = Worker("painting")
        self._devices.append(demo.simulator)
        if demo.rig.has_frames:
            self._devices.append(Filming(demo.world, demo.zero_us, self._register))

    async def run(self) -> None:
        """Present the slides, for `seconds` or for ever."""
        async with asyncio.TaskGroup() as group:
            tasks = group.create_task(super().run()), group.create_task(self._present())
            await asyncio.wait(tasks, timeout=self._seconds)
            for task in tasks:
                task.cancel()

    def on_display(self, pictures: Sequence[tuple[Entry, Placement]]) -> None:
        """Put a client's pictures on the simulated screen."""
        ids = [entry.id for entry, _ in pictures]
        self._client_id = next((id for id in ids if not self._is_slide(id)), self._client_id or next(iter(ids), None))
        self._taken_over, self._wanted = True, pictures
        self._painter.submit(self._paint, pictures)

    def on_forget(self, id: str) -> None:
        """Go on with the slides, if this was the client's latest picture."""
        if id == self._client_id:
            self._client_id, self._taken_over, self._told = None, False, None
            if self._sink.shown_id:  # A slide that was kept under it.
                self._sink.hide(now_us())
            self._painter.submit(lambda: self._world.resume_slides(self._world_us()))

    def presents(self, id: str) -> bool:
        """Whether it belongs to the slide show."""
        return self._is_slide(id) and not self._taken_over

    def _world_us(self) -> int:
        return now_us() - self._demo.zero_us

    def _is_slide(self, id: str) -> bool:
        return id == Operations.id or id in self._demo.pictures

    def _paint(self, pictures: Sequence[tuple[Entry, Placement]]) -> None:
        if pictures is not self._wanted:  # Like a monitor, it skips what has been overtaken.
            return
        self._decoded = {it.digest: self._pixels(it) for it, _ in pictures}
        slide = None
        for entry, placement in reversed(pictures):
            rect = placement.rect or fitted(entry.size_px, self._world.screen.size_px)
            slide = Slide(entry.id, self._decoded[entry.digest], rect, placement.window, slide)
        self._world.display_slide(self._world_us(), slide)

    def _pixels(self, entry: Entry) -> Image:
        if entry.digest in self._decoded:
            return self._decoded[entry.digest]
        return Snapshot.of(0, decode_image(entry.read().image)).rgb if entry.digest else _NO_PIXELS

    async def _present(self) -> None:
        for id, rgb in self._demo.pictures.items():
            jpeg = await self._painter.call(encode_jpeg, rgb, 95)
            data = StimulusData(jpeg, "page" if id == "dashboard" else "photo")
            await self._sink.add_picture(id, data, DEMO_REGIONS.get(id, ()))
            await self._announce()
        while True:
            if (
                self._is_dashboard_stale
                and not (self._told and self._told.id == Operations.id)
                and not self._taken_over
            ):
                await self._add_dashboard()
            await asyncio.sleep(_ANNOUNCE_S)
            await self._announce()

    async def _add_dashboard(self) -> None:
        """Have its first pixels ready before its turn."""
        png = await self._painter.call(lambda: _png(Operations().at(0).rgb))
        await self._sink.add_picture(Operations.id, StimulusData(png, "page"), Operations.regions)
        self._is_dashboard_stale = False

    async def _announce(self) -> None:
        """Tell gazed of the dashboard. A remote tracker has no camera, so it has to be told of every slide."""
        t_us, told = now_us(), self._told
        slide = self._world.slide(t_us - self._demo.zero_us)
        if slide and slide.id != Operations.id and (self._rig.has_frames or not self._is_slide(slide.id)):
            slide = None
        if self._taken_over or slide is told:
            return
        if slide is None:
            self._sink.hide(t_us)
        elif told and told.id == slide.id:
            image = None if slide.rgb is told.rgb else await self._painter.call(_png, slide.rgb)
            self._is_dashboard_stale = True
            await self._sink.update(t_us, slide.id, slide.rect, image)
        else:
            await self._sink.show(Show(t_us, now_us(), slide.id, slide.rect, bounded=True))
            if slide.id == Operations.id:  # It may be joined in mid-turn, so its pixels are sent next.
                slide = dataclasses.replace(slide, rgb=_NO_PIXELS)
        self._told = slide


def _png(rgb: Image) -> bytes:
    return cv2.imencode(".png", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1].tobytes()
