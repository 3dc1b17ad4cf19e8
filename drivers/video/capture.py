"""Opening and reading a device, a stream URL or a video file through OpenCV, for a camera or a screen."""

import threading
from collections import Counter
from pathlib import Path
from urllib.parse import urlsplit

import cv2

from ...models.geometry.screen import Size
from ..clock import now_us

_READ_TIMEOUT_MS = 1000
_OPEN_TIMEOUT_MS = 5000
_MAX_CORRUPT = 50  # In a row. OpenCV reports the end of a stream just as it does a corrupt frame.
_DEVICE_BUFFERS = 2  # One fills while the other is read. OpenCV's four would queue up old frames.


def open_capture(
    source: str | int, size_px: Size | None = None, *, read_timeout_ms: int = _READ_TIMEOUT_MS
) -> cv2.VideoCapture:
    """Open a source so that it holds few frames back. Only a V4L2 device can be asked for `size_px`."""
    if is_stream(source):
        timeouts = cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, _OPEN_TIMEOUT_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC, read_timeout_ms
        # Frame threading would hold each frame back by one frame per thread.
        return cv2.VideoCapture(source, cv2.CAP_FFMPEG, (*timeouts, cv2.CAP_PROP_N_THREADS, 1))
    capture = cv2.VideoCapture(source)
    if capture.isOpened() and capture.getBackendName() == "V4L2":
        capture.set(cv2.CAP_PROP_BUFFERSIZE, _DEVICE_BUFFERS)
        if size_px:  # OpenCV has set 640 x 480. It asks the driver anew once it has both sides.
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, size_px[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size_px[1])
    return capture


def grab(
    capture: cv2.VideoCapture,
    stopping: threading.Event,
    counts: Counter[str],
    *,
    read_timeout_ms: int = _READ_TIMEOUT_MS,
) -> bool:
    """Wait for the next sound frame, and return whether one came. Failures that one follows count as `corrupt`."""
    for failures in range(_MAX_CORRUPT):
        asked_us = now_us()
        if stopping.is_set():
            break
        if capture.grab():
            if failures:
                counts["corrupt"] += failures
            return True
        if now_us() - asked_us >= read_timeout_ms * 1000:
            break
    return False


def is_file(source: str | int) -> bool:
    """Whether a source is a regular file, and so no device."""
    return isinstance(source, str) and not is_stream(source) and Path(source).is_file()


def is_stream(source: str | int) -> bool:
    """Whether a source is a URL."""
    return isinstance(source, str) and "://" in source


def public_name(source: str | int) -> str:
    """Return a source's name for messages, without the password, path or query that a stream's URL may have."""
    if isinstance(source, int):
        return f"camera {source}"
    if "://" not in source:
        return source
    url = urlsplit(source)
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}"
