"""A live screen from a capture device, a stream URL or a video file, through OpenCV."""

import threading
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import cast

import cv2

from ...client.protocol.errors import GazedError
from ...models.geometry.screen import Size
from ...models.images import Image
from ...models.snapshot import Snapshot
from ..clock import now_us
from .capture import grab, is_file, is_stream, open_capture, public_name
from .screen_reader import ScreenFault, ScreenReader
from .screen_video import read_snapshots

_LARGEST_PX = 10_000, 10_000  # V4L2 takes the nearest mode that the device has.
_SILENCE_S = 2.0  # Of a source that sends frames whether or not they differ.
_STEADY_REPEATS = 10  # So many equal frames in a row show that a stream is such a source.
_PATIENCE_MS = 600_000  # Any other may be showing a still screen, which only a new connection tells from a dead one.


class CapturedScreen(ScreenReader):
    """Frames are dated by their arrival, so the source's latency is still in them. A file plays once, at its own pace.

    Unlike a camera's, a frame that repeats is no fault, and one that follows a pause is not stale.
    """

    def __init__(
        self,
        source: str | int,
        on_snapshot: Callable[[Snapshot], None],
        on_lost: Callable[[], None],
        *,
        size_px: Size | None,
    ) -> None:
        super().__init__(f"device {source}" if isinstance(source, int) else public_name(source), on_snapshot, on_lost)
        self._source, self._size_px = source, size_px
        self._advice = (
            "Check screen.source, and that the stream is being sent."
            if is_stream(source)
            else "Check screen.source and, for a device, the cable, that no other program has it, and the video group."
        )

    @property
    def is_file(self) -> bool:
        """Whether the source is a video file, which plays once."""
        return is_file(self._source)

    def _read(self) -> None:
        if self.is_file:
            self._play(Path(str(self._source)))
            return
        capture = open_capture(self._source, self._size_px or _LARGEST_PX, read_timeout_ms=_PATIENCE_MS)
        if not capture.isOpened():
            is_path = isinstance(self._source, str) and not is_stream(self._source)
            is_missing = is_path and not Path(str(self._source)).exists()
            raise ScreenFault("cannot be opened" + ": there is no such file" * is_missing, self._advice)
        frames = _Frames(capture, self.counts)
        try:
            self._follow(frames)
        finally:
            frames.unwanted.set()

    def _follow(self, frames: _Frames) -> None:
        steady, repeats = not is_stream(self._source), 0
        while not self._stopping.is_set():
            if not frames.ready.acquire(timeout=_SILENCE_S):
                if steady:
                    raise ScreenFault("sends no frames", self._advice)
            elif frames.newest:
                repeats = 0 if self._deliver(Snapshot.of(*frames.newest.popleft(), cv2.COLOR_BGR2RGB)) else repeats + 1
                steady = steady or repeats >= _STEADY_REPEATS
            elif frames.ended:
                raise ScreenFault("has stopped sending", self._advice)

    def _play(self, path: Path) -> None:
        try:
            snapshots = read_snapshots(path)
        except GazedError:
            raise ScreenFault("cannot be read as a video", "Check screen.source.", retry_s=2) from None
        opened_us = now_us()
        for snapshot in snapshots:
            t_us = opened_us + snapshot.t_us
            if self._stopping.wait((t_us - now_us()) / 1e6):
                return
            self._deliver(replace(snapshot, t_us=t_us))
        raise ScreenFault("has ended", "The file in screen.source plays once. Restart to see it again.", retry_s=None)


class _Frames:
    """Reads one connection on a thread, which can be left behind in a read that does not return."""

    def __init__(self, capture: cv2.VideoCapture, counts: Counter[str]) -> None:
        self.newest: deque[tuple[int, Image]] = deque(maxlen=2)  # With their arrival times.
        self.ready = threading.Semaphore(0)  # Released for each frame, and at the end.
        self.ended = False
        self.unwanted = threading.Event()
        threading.Thread(target=self._work, args=(capture, counts), name="screen frames", daemon=True).start()

    def _work(self, capture: cv2.VideoCapture, counts: Counter[str]) -> None:
        try:
            while grab(capture, self.unwanted, counts, read_timeout_ms=_PATIENCE_MS):
                arrival_us = now_us()
                decoded, pixels = capture.retrieve()
                if decoded:
                    self.newest.append((arrival_us, cast(Image, pixels)))
                    self.ready.release()
                else:
                    counts["corrupt"] += 1
        finally:
            capture.release()
            self.ended = True
            self.ready.release()
