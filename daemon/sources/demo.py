"""A live source whose tracker and scene camera are simulated. Gaze still comes through the real SMI driver."""

import asyncio
import dataclasses

from msgspec.structs import astuple, replace

from ...client.protocol.envelope import Point, Rect
from ...client.protocol.errors import GazedError
from ...drivers.clock import now_us
from ...drivers.simulation.filming import LATENCY_MS, Filming
from ...drivers.simulation.iview import IViewX
from ...drivers.simulation.pictures import DEMO_REGIONS, demo_pictures
from ...drivers.simulation.scenes import SCENES
from ...drivers.simulation.tracker import UdpTracker
from ...drivers.simulation.world import World
from ...drivers.stimuli import StimulusData
from ...models.geometry.screen import ScreenFacts
from ...models.images import decode_image, encode_jpeg
from ...models.pipeline.inputs import Show
from ..config.rig import plan_rig
from ..config.settings import Config
from ..stimuli.library import Entry
from ..worker import Worker
from .live import LiveSource
from .sink import LiveSink

_SCENE = dataclasses.replace(SCENES["free_head"], distance_mm=700, turn_deg=6)
# What an operator would have measured. A configuration file or `--set` may still change them.
DEMO_SETTINGS = ("camera.share=true", f"camera.latency_ms={LATENCY_MS}", f"camera.distortion=[{_SCENE.k1},0,0,0]")


class DemoRig:
    """A simulated viewer and iView X, and the configuration that reaches them."""

    def __init__(self, config: Config, seed: int) -> None:
        if config.tracker.driver != "smi" or config.camera.source is not None:
            raise GazedError("the demo has its own tracker and camera; use `gazed run` for others")
        self.pictures = demo_pictures()
        self.world = World(self.pictures, seed=seed, scene=_SCENE)
        self.zero_us = now_us()  # The world's time 0, on the daemon's clock.
        iview = IViewX(self.world, space=config.tracker.space or "scene")
        self.simulator = UdpTracker(iview, self.zero_us, "127.0.0.1:0", None)
        tracker = replace(config.tracker, address=self.simulator.address, listen="127.0.0.1:0")
        self.config = replace(config, tracker=tracker)
        self.rig = plan_rig(self.config, simulated_screen=ScreenFacts(*astuple(self.world.screen)))


class DemoSource(LiveSource):
    """A slide show, which gazed has to recognise by itself, until a client puts its own picture on the screen."""

    def __init__(self, demo: DemoRig, sink: LiveSink, seconds: float | None) -> None:
        super().__init__(demo.config, demo.rig, sink)
        self.simulated, self.description = True, "demo"
        self._demo = demo
        self._world = demo.world
        self._seconds = seconds
        self._taken_over = False
        self._client_id: str | None = None  # Once the client has forgotten this picture, the slide show goes on.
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

    def on_display(self, entry: Entry | None, rect: Rect | None) -> None:
        """Put a client's picture on the simulated screen."""

        def paint() -> None:
            rgb = decode_image(entry.read().image) if entry else None
            self._world.display(self._world_us(), entry.id if entry else None, rgb, rect)

        self._taken_over, self._client_id = True, entry.id if entry else self._client_id
        self._painter.submit(paint)

    def on_forget(self, id: str) -> None:
        """Go on with the slides, if this was the client's latest picture."""
        if id == self._client_id:
            self._client_id, self._taken_over = None, False
            self._painter.submit(lambda: self._world.resume_slides(self._world_us()))

    def on_target(self, screen_point: Point | None) -> None:
        """Have the simulated viewer look at it."""
        self._world.look_at(self._world_us(), screen_point)

    def _world_us(self) -> int:
        return now_us() - self._demo.zero_us

    async def _present(self) -> None:
        for id, rgb in self._demo.pictures.items():
            jpeg = await self._painter.call(encode_jpeg, rgb, 95)
            data = StimulusData(jpeg, "page" if id == "dashboard" else "photo")
            await self._sink.add_picture(id, data, DEMO_REGIONS.get(id, ()))
            await self._announce()
        while not self._rig.has_frames:
            await asyncio.sleep(0.02)
            await self._announce()

    async def _announce(self) -> None:
        """A remote tracker has no camera to see the slide show with, so it has to be told."""
        id = self._world.shown(self._world_us())
        if self._rig.has_frames or self._taken_over or id == self._sink.shown_id:
            return
        if id is None:
            self._sink.hide(now_us())
        else:
            await self._sink.show(Show(now_us(), now_us(), id))
