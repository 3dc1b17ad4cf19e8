"""Puts the frames of a scene video among the samples of a tracker's file."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path

from ...client.protocol.errors import GazedError
from ...models.pipeline.inputs import Hide, Mark, Sample, Show
from ..readers.gaze_file import ClockReset, FrameTime, GazeFile, Item, SceneFrame
from .file import Video

Step = Sample | Show | Hide | Mark | ClockReset | SceneFrame

_LATE_US = 100_000  # A file names a frame no later than this after the frame's time.
_AHEAD_US = 20_000  # A file's video times are rounded, so a frame may lie this far past the time that names it.
_PAUSE_US = 50_000  # Video time that falls this much further behind the file's clock has paused.
_ANCHORS = 24  # Enough for one to be on time, and too few for the two clocks to drift apart.
_UNREMARKED_US = 1_000_000  # Gaze and video seldom stop at the same moment.


def with_frames(source: GazeFile, path: Path, latency_us: int) -> Iterator[Step]:
    """Yield the file's items and its video's frames, in the order in which they happened.

    A frame shows the scene `latency_us` before the time that the file gives it. Whatever is shown is hidden when the
    video ends. Raises GazedError if the file refers only to frames that the video does not have.
    """
    frames = _Frames(path, source, latency_us)
    hidden, latest_us = False, None
    for step in _in_capture_order(source, frames, latency_us + _LATE_US):
        end_us = frames.end_us
        if not hidden and end_us is not None and (isinstance(step, ClockReset) or step.t_us >= end_us):
            hidden = True
            if latest_us is not None:
                t_us = latest_us if isinstance(step, ClockReset) else max(end_us, latest_us)
                yield Hide(t_us, t_us, everywhere=True)
        latest_us = step.t_us
        if not (hidden and isinstance(step, Show | Hide)):
            yield step
    if frames.end_us is not None and latest_us is not None and abs(latest_us - frames.end_us) > _UNREMARKED_US:
        source.warnings.append(
            f"{path.name} ends before the gaze does; what follows t_us {frames.end_us} is on no picture"
        )


def _in_capture_order(source: GazeFile, frames: _Frames, hold_us: int) -> Iterator[Step]:
    """Hold items back for `hold_us`, since a frame is learnt of after samples that came later than its capture."""
    held: deque[Sample | Show | Hide | Mark] = deque()
    for item in source.items():
        if isinstance(item, ClockReset):
            yield from held
            held.clear()
            frames.reset_clock()
            yield item
            continue
        for frame in frames.due(item):
            # At the same time, a frame comes after the Show of its picture and before its samples.
            while held and (held[0].t_us, isinstance(held[0], Sample)) < (frame.t_us, True):
                yield held.popleft()
            yield frame
        if not isinstance(item, FrameTime):
            held.append(item)
        while held and held[0].t_us < item.t_us - hold_us:
            yield held.popleft()
    yield from held


class _Frames:
    """Gives a video's frames their times on a file's clock."""

    def __init__(self, path: Path, source: GazeFile, latency_us: int) -> None:
        self.end_us: int | None = None  # When the last frame has had its turn, once that is known.
        self._path, self._source, self._latency_us = path, source, latency_us
        self._video = Video(path)
        self._starts_us: deque[int] = deque(maxlen=_ANCHORS)  # When the video began, by each of the latest anchors.
        self._named_us: int | None = None  # The latest time in the video that the file has named.
        self._last_us: int | None = None  # The capture of the latest frame.
        self._fits = False  # Whether any frame has been delivered.

    def due(self, item: Item) -> Iterator[SceneFrame]:
        """Yield the frames that were captured by the time of this item, as far as the file has told."""
        video = self._video
        if not isinstance(item, FrameTime):
            if isinstance(item, Sample) and not self._source.ties_frames and not self._starts_us:
                self._starts_us.append(item.t_us)
        elif item.offset_us is not None:
            self._anchor(item.t_us, item.offset_us)
        elif not video.ended:
            yield from self._take(item.index, item.t_us)
        while self._starts_us and not video.ended:
            t_us = min(self._starts_us) + video.offset_us
            if t_us - self._latency_us > item.t_us:
                break
            if self._named_us is not None:
                if video.offset_us > self._named_us + _AHEAD_US:
                    break
                if t_us < item.t_us - _LATE_US:  # No gaze goes with it.
                    video.advance()
                    self._note_end(t_us)
                    continue
            yield from self._take(video.index, t_us)
        if video.ended and not self._fits:
            raise GazedError(
                f"{self._path} ends before the first frame that {self._source.path} refers to; "
                "give that recording's whole video with --video"
            )

    def reset_clock(self) -> None:
        """Take note that the file's clock starts again."""
        if not self._source.ties_frames and self._last_us is not None and self.end_us is None:
            self._video.ended, self.end_us = True, self._last_us  # Nothing says which frames belong to the new clock.
        self._starts_us.clear()
        self._last_us = None

    def _anchor(self, t_us: int, offset_us: int) -> None:
        """A row names the frame that was current, so it is late by up to a sample: the earliest start is the best."""
        if self._starts_us and t_us - offset_us > min(self._starts_us) + _PAUSE_US:
            self._starts_us.clear()
        self._starts_us.append(t_us - offset_us)
        self._named_us = offset_us

    def _take(self, index: int, t_us: int) -> Iterator[SceneFrame]:
        pixels, captured_us = self._video.take(index), t_us - self._latency_us
        if pixels is None:
            self._note_end(t_us - self._video.interval_us)
            return
        self._note_end(t_us)
        if self._last_us is None or captured_us >= self._last_us:
            self._last_us, self._fits = captured_us, True
            yield SceneFrame(captured_us, captured_us, pixels)

    def _note_end(self, frame_us: int) -> None:
        if self._video.ended:
            self.end_us = frame_us - self._latency_us + self._video.interval_us
