"""A SOURCE as one sequence of steps, whether it is a recording or another tracker's file with its video."""

import os
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, cast

import cv2
import msgspec
import numpy as np

from ..client.errors import GazedError
from ..drivers.readers import open_source
from ..drivers.recording import Header, Recording, StoredFrame, StoredImage, is_recording
from ..drivers.source import ClockReset, FrameTime, Source
from ..drivers.stimuli import StimulusData
from ..drivers.video import Video
from ..models import inputs
from ..models.geometry import Screen
from ..models.images import Image
from .config import Config
from .config import Screen as ScreenConfig
from .geometry import Geometry


class Frame(NamedTuple):
    t_us: int
    arrival_us: int
    pixels: Image


Step = inputs.Input | Frame | ClockReset


class Tape(ABC):
    path: Path
    geometry: Geometry
    header = Header()  # Who and what, as far as the file says.
    start_us: int
    is_recording = False
    has_frames = False  # Whether its steps include frames to register.

    @abstractmethod
    def steps(self) -> Iterator[Step]:
        """Read from the start. It blocks, so call it on a worker."""

    @abstractmethod
    def progress(self) -> float: ...

    @abstractmethod
    def warnings(self) -> list[str]: ...

    def image(self, digest: str) -> StimulusData | None:
        """Return a picture that the steps so far have named, if the file itself holds it."""
        return None


def open_tape(path: Path, config: Config, video: Path | None = None) -> Tape:
    if not is_recording(path):
        return FileTape(open_source(path, video), config, video)
    if video:
        raise GazedError(f"{path} is a gazed recording, which holds its own poses or frames; leave out --video")
    return RecordingTape(Recording(path), config)


class FileTape(Tape):
    def __init__(self, source: Source, config: Config, video: Path | None) -> None:
        self.path = source.path
        self.header = Header(participant=source.participant)
        self._source = source
        self._video = video or source.video
        self._notes: list[str] = []
        self.geometry = Geometry(config, "scene" if self._video else source.space or "screen")
        if self._video:
            self.geometry.frame_px = Video(self._video).size_px
            self.has_frames = True
            if source.area_px and source.area_px != self.geometry.frame_px:
                sizes = ("{} x {}".format(*size) for size in (source.area_px, self.geometry.frame_px))
                self._notes.append(
                    "the file's area is {} and the video {}; gaze is read as video pixels".format(*sizes)
                )
        elif self.geometry.space == "scene":
            self.geometry.frame_px = source.area_px or self.geometry.frame_px
        else:
            self.geometry.screen = _screen(source, config.screen)
        first = next(source.items(), None)
        self.start_us = first.t_us if first else 0

    def steps(self) -> Iterator[Step]:
        if self._video is None:
            return (item for item in self._source.items() if not isinstance(item, FrameTime))
        return self._with_video(Video(self._video))

    def progress(self) -> float:
        return self._source.progress()

    def warnings(self) -> list[str]:
        return [*self._source.warnings, *self._notes]

    def _with_video(self, video: Video) -> Iterator[Step]:
        first_us = None
        for item in self._source.items():
            if isinstance(item, FrameTime):
                if (pixels := video.take(item.index)) is not None:
                    yield Frame(item.t_us, item.t_us, pixels)
                continue
            if isinstance(item, ClockReset) and not self._source.ties_frames:
                video.ended = True  # Nothing says which frames belong to the new clock.
            if first_us is None and isinstance(item, inputs.Sample) and not self._source.ties_frames:
                first_us = item.t_us
            while first_us is not None and not video.ended and (t_us := first_us + video.offset_us) <= item.t_us:
                if (pixels := video.take(video.index)) is not None:
                    yield Frame(t_us, t_us, pixels)
            yield item


def _screen(source: Source, configured: ScreenConfig) -> Screen:
    """The file's header fills in whatever the configuration leaves at its default."""
    default = ScreenConfig()
    return Screen(
        configured.size_px if configured.size_px != default.size_px else source.area_px or default.size_px,
        configured.size_mm if configured.size_mm != default.size_mm else source.screen_size_mm or default.size_mm,
        (source.distance_mm if configured.distance_mm == default.distance_mm else None) or configured.distance_mm,
    )


class RecordingTape(Tape):
    """With a stimulus folder and recorded frames, it gives the frames in place of the recorded poses and maps."""

    is_recording = True

    def __init__(self, recording: Recording, config: Config) -> None:
        self.path = recording.path
        self.recording = recording
        self.header = recording.header
        self.has_frames = self.header.frames and config.stimuli.folder is not None
        self._config = config
        setup = next((record for record in recording.records() if isinstance(record, inputs.Setup)), None)
        self.start_us = setup.t_us if setup else 0
        self.geometry = Geometry(config, setup.space if setup else "screen")
        if setup:
            self.geometry.screen = setup.screen
            if setup.lens:
                self.geometry.frame_px = setup.lens.size_px
                if not self.geometry.lens_is_configured:
                    self.geometry.calibration = setup.lens
        # A picture is stored once and may be shown again hours later. Parking them here keeps memory flat.
        self._spool = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._spooled: dict[str, tuple[int, int]] = {}

    def steps(self) -> Iterator[Step]:
        replaced = (inputs.Registered, inputs.Saliency) if self.has_frames else ()
        for record in self.recording.records():
            if isinstance(record, StoredImage):
                if record.digest not in self._spooled:
                    offset = self._spool.tell()
                    self._spooled[record.digest] = self._spool.write(msgspec.msgpack.encode(record.data)), offset
            elif isinstance(record, StoredFrame):
                if self.has_frames:
                    pixels = cv2.imdecode(np.frombuffer(record.jpeg, np.uint8), cv2.IMREAD_ANYCOLOR)
                    yield Frame(record.t_us, record.arrival_us, cast(Image, pixels))
            elif not isinstance(record, (Header, *replaced)):
                yield cast(inputs.Input, record)

    def progress(self) -> float:
        return self.recording.progress

    def warnings(self) -> list[str]:
        notes = [] if self.recording.finished else ["the recording is unfinished; its last second may be missing"]
        if not self.has_frames:
            default = Config()
            if self._config.stimuli.folder:
                notes.append("the recording has no frames to register again, so the stimulus folder is not used")
            if self._config.saliency.model not in (default.saliency.model, self._recorded_model()):
                notes.append("a recording plays with its own maps, so saliency.model is not used")
        return notes

    def image(self, digest: str) -> StimulusData | None:
        if digest not in self._spooled:
            return None
        return msgspec.msgpack.decode(os.pread(self._spool.fileno(), *self._spooled[digest]), type=StimulusData)

    def _recorded_model(self) -> object:
        return self.header.config.get("saliency", {}).get("model")
