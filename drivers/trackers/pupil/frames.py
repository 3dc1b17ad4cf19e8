"""Pupil Capture's scene frames, decoded on a thread of their own."""

import threading
from collections import Counter
from collections.abc import Callable
from typing import cast

import cv2
import msgspec
import numpy as np
import zmq

from ....models.images import Image
from .shapes import FrameHeader

_MAX_FRAME_BYTES = 64 * 2**20


class Frames(threading.Thread):
    """Receives scene frames, and passes on the newest with its time in Capture's seconds.

    Set `address` to follow Capture to another port, and `stopping` to end the thread.
    """

    def __init__(self, on_frame: Callable[[Image, float], None], counts: Counter[str], *, ipv6: bool) -> None:
        super().__init__(name="camera", daemon=True)
        self.address: str | None = None
        self.stopping = False
        self._on_frame = on_frame
        self._counts = counts
        self._ipv6 = ipv6

    def run(self) -> None:
        """Receive until `stopping` is set. A frame with another behind it is skipped."""
        connected = None
        with zmq.Context() as context, context.socket(zmq.SUB) as socket:
            socket.linger, socket.rcvhwm, socket.maxmsgsize, socket.ipv6 = 0, 4, _MAX_FRAME_BYTES, self._ipv6
            socket.subscribe("frame.world")
            while not self.stopping:
                if (address := self.address) and address != connected:
                    if connected:
                        socket.disconnect(connected)
                    socket.connect(connected := address)
                if socket.poll(50):
                    frames = socket.recv_multipart()
                    if socket.poll(0):
                        self._counts["frames_skipped"] += 1
                    else:
                        self._deliver(frames)

    def _deliver(self, frames: list[bytes]) -> None:
        try:
            header = msgspec.msgpack.decode(frames[1], type=FrameHeader)
            image = decode_frame(header, frames[2])
        except ValueError, IndexError, RecursionError, cv2.error:
            self._counts["corrupt_frames"] += 1
        else:
            self._on_frame(image, header.timestamp)


def decode_frame(header: FrameHeader, data: bytes) -> Image:
    """Return a frame as a BGR or grey image. Raises ValueError if the data does not fit the header."""
    values, shape = np.frombuffer(data, np.uint8), (header.height, header.width)
    if header.format == "bgr":
        return values.reshape(*shape, 3)
    if header.format in ("gray", "yuv"):  # Brightness is the first plane.
        return values[: header.height * header.width].reshape(shape)
    if (image := cv2.imdecode(values, cv2.IMREAD_COLOR)) is None:
        raise ValueError("not an image")
    return cast(Image, image)
