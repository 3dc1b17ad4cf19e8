"""A video file, read in order."""

from pathlib import Path
from typing import cast

import cv2

from ...client.protocol.errors import GazedError
from ...models.images import Image

VIDEO_SUFFIXES = (".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm", ".wmv")


class Video:
    """Steps forward through a video's frames, as seeking is inexact. `index` and `offset_us` are the current one's."""

    def __init__(self, path: Path, *, advice: str = "give the scene camera's file with --video") -> None:
        self._capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)  # So that it is not taken for a URL.
        self.index = -1
        self.ended = False
        self.advance()
        first = self.frame()
        if first is None:
            raise GazedError(f"cannot read {path} as a video; {advice}")
        self.size_px = first.shape[1], first.shape[0]
        self.rate_hz = self._capture.get(cv2.CAP_PROP_FPS)
        self.frames = int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT))  # An estimate in some containers.
        self._first_ms = self._capture.get(cv2.CAP_PROP_POS_MSEC)

    @property
    def offset_us(self) -> int:
        """Since the first frame, by the file's own timestamps: the frame rate may vary."""
        return round((self._capture.get(cv2.CAP_PROP_POS_MSEC) - self._first_ms) * 1e3)

    @property
    def interval_us(self) -> int:
        """The mean time from one frame to the next, or 0 if the file does not say."""
        return round(1e6 / self.rate_hz) if self.rate_hz > 0 else 0

    def advance(self) -> None:
        """Move to the next frame, or set `ended`."""
        self.ended = not self._capture.grab()
        self.index += 1

    def frame(self) -> Image | None:
        """Return the current frame as BGR, or None if it is damaged or the video has ended."""
        decoded, frame = (False, None) if self.ended else self._capture.retrieve()
        return cast(Image, frame) if decoded else None

    def take(self, index: int) -> Image | None:
        """Return that frame and move past it; None if it is behind us or beyond the end."""
        while self.index < index and not self.ended:
            self.advance()
        if self.index != index:
            return None
        frame = self.frame()
        self.advance()
        return frame
