"""Simulated gaze that a client steers: with the mouse, or by a script."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from ...client.protocol.commands import Command, Look, PointAt, Scanpath
from ...client.protocol.envelope import Point
from ...models.attention.visits import LOST_US
from ...models.geometry.screen import ScreenFacts, Size
from ...models.pipeline.inputs import Sample
from ..clock import now_us
from ..tracker import Capabilities, Settings, Target, Tracker
from ..tracker_sink import TrackerSink

PERIOD_US = 20_000
_MAX_CATCH_UP_US = 2_000_000
_CLOSED = Look(None, (LOST_US + PERIOD_US) / 1000)  # Long enough to end the last fixation and visit.


def pointer_screen(size_px: Size | None) -> ScreenFacts:
    """Return the screen that simulated gaze is on: a 19-inch monitor at 70 cm, or `size_px` of its pixels."""
    width, height = size_px or (1280, 1024)
    return ScreenFacts((width, height), (376 * width / 1280, 301 * height / 1024), 700)


class Pointer(Tracker):
    """Samples the point at 50 Hz, in screen pixels. Until there is one, the eye is lost.

    The eye goes to a validation's targets by itself. A client may steer it from there, unless the targets fill the
    screen: a mouse that moves then is the operator's.
    """

    capabilities = Capabilities(screen=pointer_screen, simulated=True)

    def __init__(self, settings: Settings, sink: TrackerSink) -> None:
        super().__init__(settings, sink)
        self.at: Point | None = None
        self._target: Target | None = None
        self._script: deque[Point | asyncio.Future[None] | None] = deque()

    def commands(self) -> Mapping[type[Command], Callable[[Any], Awaitable[None]]]:
        """Return `point` and `scanpath`."""
        return {PointAt: self._point, Scanpath: self._follow}

    def on_target(self, target: Target | None) -> None:
        """Look at it, and afterwards where the eye was steered last."""
        self._target = target

    async def _point(self, point: PointAt) -> None:
        self._steer(point.at)

    def _steer(self, at: Point | None) -> None:
        self.at = at
        if self._target and not self._target.on_backdrop:
            self._target = None

    async def _follow(self, scanpath: Scanpath) -> None:
        """Give each look its exact number of samples, however busy the machine is, and then shut the eye."""
        for look in (*scanpath.looks, _CLOSED):
            self._script.extend([look.at] * max(1, round(look.ms * 1000 / PERIOD_US)))
        done = asyncio.get_running_loop().create_future()
        self._script.append(done)
        await asyncio.shield(done)

    async def run(self) -> None:
        """Give a sample in each period."""
        t_us = now_us()
        while True:
            t_us = max(t_us + PERIOD_US, now_us() - _MAX_CATCH_UP_US)
            await asyncio.sleep((t_us - now_us()) / 1e6)
            if self._script:
                step = self._script.popleft()
                if isinstance(step, asyncio.Future):
                    step.set_result(None)
                else:
                    self._steer(step)
            arrival_us = max(t_us, now_us())
            at = self._target.at if self._target else self.at
            self.sink.sample(Sample(t_us, arrival_us, *at) if at else Sample(t_us, arrival_us))
