"""A live scene camera: a device, a stream URL or a video file, through OpenCV."""

import threading
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import cast
from urllib.parse import urlsplit

import cv2

from ..client.messages import Problem
from ..models.images import Image
from .clock import now_us
from .part import FrameSink, Part

_SILENCE_US = 600_000
_RETRY_S = 0.25
_STREAM_TIMEOUTS = (cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, 5000, cv2.CAP_PROP_READ_TIMEOUT_MSEC, 1000)
_NOISY_FRAMES = 25


class FreezeDetector:
    """A capture card may repeat its last frame for ever. A sensor's noise shows that it could not do so honestly."""

    def __init__(self) -> None:
        self._checksum = 0
        self._distinct = 0

    def is_repeat(self, frame: Image) -> bool:
        checksum = zlib.crc32(frame[::8].tobytes())
        if checksum != self._checksum:
            self._checksum = checksum
            self._distinct += 1
            return False
        if self._distinct < _NOISY_FRAMES:
            self._distinct = 0  # A rendered or heavily compressed scene can really stand still.
        return self._distinct > 0


class Camera(Part):
    """Reads on its own thread, and reopens the source until it works. A file plays once, at its own pace."""

    name = "camera"

    def __init__(self, source: str | int, on_frame: FrameSink, *, latency_us: int) -> None:
        super().__init__()
        self._source = source
        self._on_frame = on_frame
        self._latency_us = latency_us
        self.is_file = isinstance(source, str) and "://" not in source and Path(source).is_file()
        self._stopping = threading.Event()
        self._frame_us = now_us()
        self._fault: str | None = None

    async def start(self) -> None:
        self._frame_us = now_us()
        threading.Thread(target=self._work, name="camera", daemon=True).start()

    async def stop(self) -> None:
        self._stopping.set()  # Not joined: a read from a frozen device cannot be interrupted.

    def problems(self) -> Iterator[Problem]:
        if self._fault or now_us() - self._frame_us > _SILENCE_US:
            advice = "Check camera.source and the cable, that no other program has it, and the video group."
            yield Problem(self.name, f"{public_name(self._source)} {self._fault or 'sends no new frames'}", advice)

    def _work(self) -> None:
        while not self._stopping.is_set():
            capture = open_capture(self._source)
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
        freezes = FreezeDetector()
        while not self._stopping.is_set() and capture.grab():
            arrival_us = now_us()  # Before decoding, which takes milliseconds.
            if self.is_file:
                arrival_us = opened_us + round(capture.get(cv2.CAP_PROP_POS_MSEC) * 1e3)
                self._stopping.wait((arrival_us - now_us()) / 1e6)
            decoded, pixels = capture.retrieve()
            frame = cast(Image, pixels)
            if not decoded:
                self.counts["corrupt"] += 1
            elif self.is_file or not freezes.is_repeat(frame):
                self._frame_us = arrival_us
                self._on_frame(frame, arrival_us - self._latency_us)


def open_capture(source: str | int) -> cv2.VideoCapture:
    if isinstance(source, str) and "://" in source:
        # Frame threading would hold each frame back by one frame per thread.
        return cv2.VideoCapture(source, cv2.CAP_FFMPEG, (*_STREAM_TIMEOUTS, cv2.CAP_PROP_N_THREADS, 1))
    return cv2.VideoCapture(source)


def public_name(source: str | int) -> str:
    """A stream's URL may hold a password or a token."""
    if isinstance(source, int):
        return f"camera {source}"
    if "://" not in source:
        return source
    url = urlsplit(source)
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}"
