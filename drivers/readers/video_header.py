"""What a scene video's header says."""

from dataclasses import dataclass
from pathlib import Path

import cv2

from ...client.errors import GazedError
from ...models.geometry import Size


@dataclass(frozen=True)
class VideoHeader:
    size_px: Size
    rate_hz: float
    frames: int  # An estimate in some containers.


def read_video_header(path: Path) -> VideoHeader:
    # An absolute path cannot be taken for a URL.
    capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    try:
        size_px = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
        if not capture.isOpened() or min(size_px) <= 0:
            raise GazedError(f"cannot read {path} as a video; give the scene camera's file with --video")
        return VideoHeader(size_px, capture.get(cv2.CAP_PROP_FPS), int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))
    finally:
        capture.release()
