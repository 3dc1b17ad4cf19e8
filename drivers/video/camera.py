"""A live scene camera: a device, a stream URL or a video file, through OpenCV."""

import threading
import zlib
from collections.abc import Iterator
from typing import cast

import cv2

from ...client.protocol.messages import Problem
from ...models.geometry.screen import Size
from ...models.images import Image
from ..clock import now_us
from ..part import FrameSink, Part
from .backlog import Backlog
from .capture import grab, is_file, is_stream, open_capture, public_name

_SILENCE_US = 600_000
_RETRY_S = 0.25
_MJPEG = cv2.VideoWriter.fourcc(*"MJPG")
_NOISY_FRAMES = 25


class FreezeDetector:
    """Notices a capture card that repeats its last frame: a camera with sensor noise never gives two alike."""

    def __init__(self) -> None:
        self._checksum = 0
        self._distinct = 0

    def is_repeat(self, frame: Image) -> bool:
        """Take the next frame, and return whether it is a frozen copy of the one before."""
        checksum = zlib.crc32(frame[::8].tobytes())
        if checksum != self._checksum:
            self._checksum = checksum
            self._distinct += 1
            return False
        if self._distinct < _NOISY_FRAMES:
            self._distinct = 0  # A rendered or heavily compressed scene can really stand still.
        return self._distinct > 0


class Camera(Part):
    """Reads on its own thread, and reopens the source until it works. A file plays once, at its own pace.

    Frames are dated by their arrival, less any time that they spent in a backlog: the camera's latency is still in
    them. A device is asked for `size_px`, and may give another size.
    """

    name = "camera"

    def __init__(self, source: str | int, on_frame: FrameSink, *, size_px: Size | None) -> None:
        super().__init__()
        self._source = source
        self._on_frame = on_frame
        self._size_px = size_px
        self.is_file = is_file(source)
        self._stopping = threading.Event()
        self._frame_us = now_us()
        self._fault: str | None = None

    async def start(self) -> None:
        """Begin to open and read the source on a thread. A failure shows in `problems`."""
        self._frame_us = now_us()
        threading.Thread(target=self._work, name="camera", daemon=True).start()

    async def stop(self) -> None:
        """Tell the thread to end, without waiting for it."""
        self._stopping.set()  # Not joined: a read from a frozen device cannot be interrupted.

    def problems(self) -> Iterator[Problem]:
        """Yield a problem while the source cannot be opened, has ended or sends no new frames."""
        if self._fault or now_us() - self._frame_us > _SILENCE_US:
            advice = "Check camera.source and the cable, that no other program has it, and the video group."
            yield Problem(self.name, f"{public_name(self._source)} {self._fault or 'sends no new frames'}", advice)

    def _work(self) -> None:
        while not self._stopping.is_set():
            capture = open_capture(self._source, self._size_px)
            if not capture.isOpened():
                self._fault = "cannot be opened"
            else:
                self._fault = None
                self._read(capture)
                capture.release()
                if self.is_file:
                    self._fault = "has ended"
                    return
                self.counts["reconnections"] += 1
            self._stopping.wait(_RETRY_S)

    def _read(self, capture: cv2.VideoCapture) -> None:
        opened_us = now_us()
        freezes, backlog = FreezeDetector(), Backlog()
        # An MJPEG stream has no timestamps: FFmpeg makes some up, for 25 frames a second.
        stamped = not (is_stream(self._source) and capture.get(cv2.CAP_PROP_FOURCC) == _MJPEG)
        while grab(capture, self._stopping, self.counts):
            arrival_us = now_us()  # Before the conversion to BGR, which takes milliseconds.
            stamp_us = round(capture.get(cv2.CAP_PROP_POS_MSEC) * 1e3)
            if self.is_file:
                t_us: int | None = opened_us + stamp_us
                self._stopping.wait((opened_us + stamp_us - now_us()) / 1e6)
            else:
                t_us = backlog.date(arrival_us, stamp_us if stamped else None)
            if t_us is None:
                self.counts["stale"] += 1
                continue
            decoded, pixels = capture.retrieve()
            frame = cast(Image, pixels)
            if not decoded:
                self.counts["corrupt"] += 1
            elif self.is_file or not freezes.is_repeat(frame):
                self._frame_us = t_us
                self._on_frame(frame, t_us)
