"""A recording of the screen, read as snapshots."""

from collections.abc import Iterator
from pathlib import Path

import cv2

from ...models.snapshot import Snapshot
from .file import Video


def read_snapshots(path: Path) -> Iterator[Snapshot]:
    """Return every frame, at rising times since the first by the file's own timestamps: the frame rate may vary.

    A file that is no video raises GazedError at once.
    """
    return _snapshots(Video(path, advice="give a recording of the screen with --screen-video"))


def _snapshots(video: Video) -> Iterator[Snapshot]:
    t_us = -1
    while not video.ended:
        if (frame := video.frame()) is not None:
            # A bare H.264 file has no timestamps, and those of joined files start again.
            t_us = video.offset_us if video.offset_us > t_us else t_us + max(video.interval_us, 1)
            yield Snapshot.of(t_us, frame, cv2.COLOR_BGR2RGB)
        video.advance()
