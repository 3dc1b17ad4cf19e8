"""A SOURCE together with a video of the screen."""

import dataclasses
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import cast

import cv2

from ...client.protocol.errors import GazedError
from ...drivers.readers.gaze_file import ClockReset, SceneFrame
from ...drivers.stimuli import StimulusData
from ...drivers.video.screen_video import read_snapshots
from ...models.geometry.screen import Size, has_same_shape
from ...models.images import Image
from ...models.pipeline.inputs import Sample
from ...models.snapshot import Snapshot
from .replay_file import Landmark, ReplayFile, ScreenFrame, Step
from .screen_check import is_too_small

_JUDGED_SAMPLES = 20_000
_UNREMARKED_US = 1_000_000  # Gaze and video seldom stop at the same moment.


class WithScreenVideo(ReplayFile):
    """Puts the video's frames among a file's steps. Its first frame was shown `offset_ms` after the file's start.

    Without `offset_ms` that is found from what the scene camera saw, or taken to be 0 for a remote tracker.
    """

    has_screen = True

    def __init__(self, file: ReplayFile, video: Path, offset_ms: float | None) -> None:
        self.path, self.geometry, self.header, self.start_us = file.path, file.geometry, file.header, file.start_us
        self.is_recording, self.has_frames = file.is_recording, file.has_frames
        self._file = file
        self._video = video
        self._notes: list[str] = []
        self._check_size(next(read_snapshots(video)).size_px)
        first = next((step for step in file.steps() if isinstance(step, Sample)), None)
        self._zero_us = first.t_us if first else file.start_us  # Messages may come long before it.
        self._offset_us: int | None = round((offset_ms or 0) * 1000)
        if offset_ms is None and file.has_frames:
            self._offset_us = self._find_offset_us()

    def steps(self) -> Iterator[Step]:
        """Yield the file's steps, and before each the frames that were due."""
        frames = self._frames()
        frame, ended_us, is_used = next(frames, None), None, self._offset_us is None
        for step in self._file.steps():
            if isinstance(step, ClockReset) and frame:
                self._notes.append(f"the file's clock starts again, so {self._video.name} is used only up to there")
                yield ScreenFrame(frame.t_us, frame.t_us, None)
                frame = None
            while frame and frame.t_us <= step.t_us:
                yield frame
                is_used |= frame.snapshot is not None
                ended_us, frame = None if frame.snapshot else frame.t_us, next(frames, None)
            if ended_us is not None and step.t_us > ended_us + _UNREMARKED_US:
                self._notes.append(
                    f"{self._video.name} ends before the gaze does; the screen is unknown from t_us {ended_us}"
                )
                ended_us = None
            yield step
        if not is_used:
            self._notes.append(f"{self._video.name} does not overlap the gaze in time; check screen.offset_ms")

    def landmarks(self) -> Iterator[Landmark]:
        """Yield the file's."""
        return self._file.landmarks()

    def progress(self) -> float:
        """Return how much of the gaze has been read."""
        return self._file.progress()

    def warnings(self) -> list[str]:
        """Return the file's, and those about the video."""
        return list(dict.fromkeys([*self._file.warnings(), *self._notes]))

    def is_intact(self, from_us: int, to_us: int) -> bool:
        """Whether the file is."""
        return self._file.is_intact(from_us, to_us)

    def image(self, digest: str) -> StimulusData | None:
        """Return a picture that the file holds."""
        return self._file.image(digest)

    def _check_size(self, video_px: Size) -> None:
        """Refuse a video that cannot be of the screen that gaze refers to."""
        geometry, size = self.geometry, "{} x {}".format(*video_px)
        if known_px := geometry.given_screen.size_px or geometry.screen.size_px:
            if not has_same_shape(video_px, known_px):
                screen = "{} x {}".format(*known_px)
                raise GazedError(f"{self._video} is {size}, which is not the shape of the screen of {screen}")
        elif geometry.space == "screen":
            samples = islice((step for step in self._file.steps() if isinstance(step, Sample)), _JUDGED_SAMPLES)
            if is_too_small(video_px, [(it.x, it.y) for it in samples if it.x is not None and it.y is not None]):
                raise GazedError(
                    f"much of the gaze in {self.path} lies beyond the {size} pixels of {self._video}. If that is "
                    "scaled, give the size of the screen with --set screen.size_px=[W,H]"
                )

    def _frames(self) -> Iterator[ScreenFrame]:
        """Yield the frames from the one that was on the screen at the file's start, and then the end."""
        if self._offset_us is None:
            return
        held, interval_us = None, 0
        for snapshot in read_snapshots(self._video):
            t_us = self._zero_us + self._offset_us + snapshot.t_us
            if held:
                interval_us = t_us - held.t_us
                yield from [self._frame(held)] if t_us > self.start_us else ()
            held = dataclasses.replace(snapshot, t_us=t_us)
        if held:
            end_us = max(held.t_us + interval_us, self.start_us)
            yield from [self._frame(held)] if end_us > self.start_us else ()
            yield ScreenFrame(end_us, end_us, None)

    def _frame(self, snapshot: Snapshot) -> ScreenFrame:
        t_us = max(snapshot.t_us, self.start_us)
        return ScreenFrame(t_us, t_us, dataclasses.replace(snapshot, t_us=t_us))

    def _find_offset_us(self) -> int | None:
        from ...models.registration.screen import find_offset

        lens = self.geometry.lens(self.geometry.frame_px)

        def scene() -> Iterator[tuple[int, Image]]:
            for step in self._file.steps():
                if isinstance(step, ClockReset):
                    return
                if isinstance(step, SceneFrame):
                    pixels = cast(Image, cv2.resize(step.pixels, lens.size_px, interpolation=cv2.INTER_AREA))
                    yield step.t_us - step.latency.latency_us - self._zero_us, pixels

        if offset := find_offset(scene, lambda: read_snapshots(self._video), lens):
            return offset.latency_us
        self._notes.append(
            f"the scene video does not show when {self._video.name} began, so gaze is not placed on the screen; "
            "if it is this screen's video, give that with --set screen.offset_ms=MS"
        )
        return None
