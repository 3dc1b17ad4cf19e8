"""The scene camera's picture for the operator, while a page subscribes to it."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import ClassVar, NamedTuple

from ....client.protocol.envelope import Message, Point
from ....client.protocol.messages import ScenePose
from ....drivers.recording.file import StoredFrame
from ....models.images import encode_frame, fit_within
from ...hub import Hub, Output
from ...stimuli.registration import RegisteredFrame
from .backlog import SCENE

PERIOD_S = 0.1
_STALE_US = 2_000_000  # No frame has come for this long, so the last one says nothing of the present.
_PIXELS = 752 * 480


class Scene(Message, kw_only=True):
    """A scene frame, with the outline of the picture in it. Only the WebSocket has this topic."""

    topic: ClassVar[str] = SCENE

    size_px: tuple[int, int]  # Of the frame that gaze and corners refer to. The JPEG may be smaller.
    corners: tuple[Point, ...] | None
    jpeg: bytes
    others: tuple[ScenePose, ...] = ()  # As in `pose`.


class _Frame(NamedTuple):
    t_us: int
    offered_us: int
    size_px: tuple[int, int]
    jpeg: Callable[[], bytes]  # Call it on a worker.


class Preview:
    """Sends the newest frame to `output`, ten times a second at most.

    It keeps that frame, so that a paused replay has one after a seek, and for a page that comes late.
    """

    def __init__(self, hub: Hub, output: Output) -> None:
        self._hub = hub
        self._output = output
        self._frame: _Frame | None = None
        self._sent: tuple[_Frame, int] | None = None  # With its epoch.

    def offer(self, frame: RegisteredFrame) -> None:
        """Keep a camera's or a video's frame."""
        self._frame = _Frame(frame.pose.t_us, self._hub.now_us(), frame.lens.size_px, partial(_jpeg, frame))

    def offer_stored(self, frame: StoredFrame, size_px: tuple[int, int]) -> None:
        """Keep a recording's frame."""
        self._frame = _Frame(frame.t_us, self._hub.now_us(), size_px, lambda: frame.jpeg)

    def repeat(self) -> None:
        """Send the present frame again, for a new subscriber."""
        self._sent = None

    async def run(self) -> None:
        """Compress and send frames until cancelled."""
        hub, seq = self._hub, 0
        while True:
            await asyncio.sleep(PERIOD_S)
            frame, pose, epoch = self._frame, hub.newest.get(ScenePose.topic), hub.epoch
            if not frame or hub.muted or self._sent == (frame, epoch) or not self._output.wants(SCENE):
                continue
            if 0 <= hub.now_us() - frame.offered_us <= _STALE_US:
                self._sent, seq = (frame, epoch), seq + 1
                corners, others = (pose.corners, pose.others) if isinstance(pose, ScenePose) else (None, ())
                jpeg, t_us, size_px = await asyncio.to_thread(frame.jpeg), frame.t_us, frame.size_px
                self._output.send(
                    Scene(t_us=t_us, seq=seq, epoch=epoch, size_px=size_px, corners=corners, jpeg=jpeg, others=others)
                )


def _jpeg(frame: RegisteredFrame) -> bytes:
    return encode_frame(fit_within(frame.pixels, _PIXELS), 70)
