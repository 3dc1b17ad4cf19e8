"""The scene camera's picture for the operator, while a page subscribes to it."""

import asyncio
from itertools import count
from typing import ClassVar

from ....client.protocol.envelope import Message, Point
from ....client.protocol.messages import ScenePose
from ....models.images import encode_frame, fit_within
from ...hub import Hub, Output
from ...stimuli.registration import RegisteredFrame
from .backlog import SCENE

PERIOD_S = 0.1
_PIXELS = 752 * 480


class Scene(Message, kw_only=True):
    """A scene frame, with the outline of the picture in it. Only the WebSocket has this topic."""

    topic: ClassVar[str] = SCENE

    size_px: tuple[int, int]  # Of the frame that gaze and corners refer to. The JPEG may be smaller.
    corners: tuple[Point, ...] | None
    jpeg: bytes
    others: tuple[ScenePose, ...] = ()  # As in `pose`.


class Preview:
    """Sends the newest frame to `output`, ten times a second at most."""

    def __init__(self, hub: Hub, output: Output) -> None:
        self._hub = hub
        self._output = output
        self._frame: RegisteredFrame | None = None
        self._offered = asyncio.Event()

    def offer(self, frame: RegisteredFrame) -> None:
        """Keep a frame, if a page subscribes."""
        if self._output.wants(SCENE):
            self._frame = frame
            self._offered.set()

    async def run(self) -> None:
        """Compress and send frames until cancelled."""
        for seq in count(1):
            await self._offered.wait()
            self._offered.clear()
            frame, pose, epoch = self._frame, self._hub.newest.get(ScenePose.topic), self._hub.epoch
            assert frame
            corners, others = (pose.corners, pose.others) if isinstance(pose, ScenePose) else (None, ())
            jpeg, t_us, size_px = await asyncio.to_thread(_jpeg, frame), frame.pose.t_us, frame.lens.size_px
            self._output.send(
                Scene(t_us=t_us, seq=seq, epoch=epoch, size_px=size_px, corners=corners, jpeg=jpeg, others=others)
            )
            await asyncio.sleep(PERIOD_S)


def _jpeg(frame: RegisteredFrame) -> bytes:
    return encode_frame(fit_within(frame.pixels, _PIXELS), 70)
