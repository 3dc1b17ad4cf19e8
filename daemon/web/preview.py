"""The scene camera's picture for the operator, while a page subscribes to it."""

import asyncio
from collections.abc import Callable
from typing import ClassVar

import cv2

from ...client.envelope import Message, Point
from ...client.messages import ScenePose
from ...models.images import fit_within
from ..hub import Hub
from ..vision import Seen
from .backlog import SCENE

PERIOD_S = 0.1
_PIXELS = 752 * 480


class Scene(Message, kw_only=True):
    topic: ClassVar[str] = SCENE

    size_px: tuple[int, int]  # Of the frame that gaze and corners refer to. The JPEG may be smaller.
    corners: tuple[Point, ...] | None
    jpeg: bytes


class Preview:
    def __init__(self, hub: Hub, send: Callable[[Message], None]) -> None:
        self._hub = hub
        self._send = send
        self._seen: Seen | None = None

    def offer(self, seen: Seen) -> None:
        self._seen = seen

    async def run(self, is_wanted: Callable[[], bool]) -> None:
        seq = 0
        while True:
            await asyncio.sleep(PERIOD_S)
            seen, self._seen, pose = self._seen, None, self._hub.newest.get(ScenePose.topic)
            if seen and is_wanted():
                seq, t_us, epoch = seq + 1, seen.pose.t_us, self._hub.epoch
                corners = pose.corners if isinstance(pose, ScenePose) else None
                jpeg = await asyncio.to_thread(_jpeg, seen)
                self._send(
                    Scene(t_us=t_us, seq=seq, epoch=epoch, size_px=seen.lens.size_px, corners=corners, jpeg=jpeg)
                )


def _jpeg(seen: Seen) -> bytes:
    return cv2.imencode(".jpg", fit_within(seen.frame, _PIXELS), (cv2.IMWRITE_JPEG_QUALITY, 70))[1].tobytes()
