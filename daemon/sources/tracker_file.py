"""Another tracker's file, with its video, opened for replay."""

from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec.structs import replace

from ...client.protocol.messages import Stimulus
from ...drivers.readers.gaze_file import FrameTime, GazeFile
from ...drivers.readers.markers import with_near_markers
from ...drivers.recording.file import Header
from ...drivers.video.file import Video
from ...drivers.video.scene_frames import with_frames
from ...models.geometry.screen import ScreenFacts, Size, image_to_screen
from ...models.pipeline.inputs import Eye, Hide, Sample, Show
from ..config.geometry import Geometry
from ..config.settings import Config
from .replay_file import Landmark, ReplayFile, Step


class TrackerFile(ReplayFile):
    """Its geometry is what its header says, except where the configuration says otherwise."""

    def __init__(self, source: GazeFile, config: Config, video: Path | None, reopen: Callable[[], GazeFile]) -> None:
        self._reopen = reopen  # A reader keeps the state of one reading at a time.
        self.path = source.path
        self.header = Header(participant=source.participant)
        self._source = source
        own_items = source.items
        source.items = lambda: with_near_markers(own_items())
        self._video = video or source.video
        self._latency_us = round((config.camera.latency_ms or 0) * 1000)
        self._notes: list[str] = []
        self._area_px = config.camera.gaze_area_px if source.is_normalised else None
        self.has_frames = self._video is not None
        if self._video or (config.tracker.space or source.space) == "scene":
            frame_px = Video(self._video).size_px if self._video else source.area_px
            self.geometry = Geometry(
                config,
                "scene",
                frame_px=frame_px,
                area_px=source.area_px,
                own_lens=lambda _: source.lens,
                pupil_unit=source.pupil_unit,
            )
        else:
            screen = ScreenFacts(source.area_px, source.screen_size_mm, source.distance_mm)
            self.geometry = Geometry(config, "screen", screen=screen, pupil_unit=source.pupil_unit)
            if source.area_px and config.screen.size_px not in (None, source.area_px):
                self._notes.append(
                    "the file's screen is {} x {}; screen.size_px is used instead".format(*source.area_px)
                )
        first = next(source.items(), None)
        self.start_us = first.t_us if first else 0

    def steps(self) -> Iterator[Step]:
        """Yield its samples and messages, and the video's frames between them."""
        steps: Iterator[Step] = (item for item in self._source.items() if not isinstance(item, FrameTime))
        if self._video:
            steps = with_frames(self._source, self._video, self._latency_us)
        if self._area_px and (own_px := self._source.area_px):  # Fractions of the frame fit any size of it.
            steps = (_rescaled(step, own_px, self._area_px) for step in steps)
        return steps

    def landmarks(self) -> Iterator[Landmark]:
        """Yield its samples and messages, and the pictures that it names."""
        for item in with_near_markers(self._reopen().items()):
            if not isinstance(item, FrameTime):
                yield item
            if isinstance(item, Show | Hide):
                yield Stimulus(t_us=item.t_us, stimulus=item.id if isinstance(item, Show) else None)

    def progress(self) -> float:
        """Return how much of the gaze has been read."""
        return self._source.progress()

    def warnings(self) -> list[str]:
        """Return what the reader had to leave out or assume."""
        return [*self._source.warnings, *self._notes]


def _rescaled[Item: Step | Eye](step: Item, from_px: Size, to_px: Size) -> Item:
    if not isinstance(step, Sample | Eye) or step.x is None or step.y is None:
        return step
    x, y = image_to_screen(step.x, step.y, from_px, (0, 0, *to_px))
    eyes = {side: _rescaled(eye, from_px, to_px) for side in ("left", "right") if (eye := getattr(step, side, None))}
    return replace(step, x=x, y=y, **eyes)
