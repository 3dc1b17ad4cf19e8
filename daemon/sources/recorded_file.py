"""A gazed recording, opened for replay."""

import os
import tempfile
import weakref
from collections.abc import Iterator
from typing import cast

import cv2
import msgspec
import numpy as np
from msgspec.structs import replace

from ...client.protocol.errors import GazedError
from ...client.protocol.messages import LIVE_DIGEST, Fixation, Stimulus
from ...drivers.readers.gaze_file import SceneFrame
from ...drivers.recording.file import Header, Recording, StoredFrame, StoredImage
from ...drivers.recording.records import Record, StoredPixels
from ...drivers.stimuli import StimulusData
from ...models.geometry.lens import Lens
from ...models.geometry.screen import ScreenFacts, Size
from ...models.images import Image
from ...models.pipeline import inputs
from ...models.pipeline.participant import Turns
from ...models.registration.latency import Latency
from ...models.registration.relens import relensed
from ..config.geometry import Geometry
from ..config.settings import Config
from .replay_file import Landmark, ReplayFile, Step

NOBODY = "-"
_VERSION_1_SCREEN = ScreenFacts((1280, 1024), (376, 301), 700)


class RecordedFile(ReplayFile):
    """With a stimulus folder and recorded frames, it gives the frames in place of the recorded poses and maps.

    Its geometry is its own, except where the configuration says otherwise. With `participant`, it gives only
    that person's stretches; the name "-" stands for those before anyone was named. With `has_screen`, a video of the
    screen takes the place of any live screen that was recorded.
    """

    is_recording = True

    def __init__(
        self, recording: Recording, config: Config, participant: str | None = None, *, has_screen: bool = False
    ) -> None:
        self.path = recording.path
        self.recording = recording
        self.header = recording.header
        self.has_frames = self.header.frames and (config.stimuli.folder is not None or has_screen)
        self._is_screen_replaced = has_screen
        self._config = config
        setup = next((record for record in recording.records() if isinstance(record, inputs.Setup)), None)
        self.start_us = setup.t_us if setup else 0
        self._lenses: dict[Size, Lens] = {}  # As recorded, by the size of their frames.
        self.geometry = Geometry(config, setup.space if setup else "screen", own_lens=self._lenses.get)
        if setup:
            self.geometry.screen = setup.screen
            if setup.lens:
                self.geometry.frame_px = setup.lens.size_px
                self._lenses[setup.lens.size_px] = setup.lens
        # A picture is stored once and may be shown again hours later. Parking them here keeps memory flat.
        self._spool = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._spool.close)
        self._spooled: dict[str, tuple[int, int]] = {}
        self._participant = participant
        if participant is not None:
            if (first := next(self.steps(), None)) is None:
                named = (record.name for record in recording.records() if isinstance(record, inputs.Participant))
                names = ", ".join(map(repr, dict.fromkeys(filter(None, (self.header.participant, *named))))) or "nobody"
                raise GazedError(f"{self.path} has no participant {participant!r}; it names {names}")
            self.header, self.start_us = (
                replace(self.header, participant=None if participant == NOBODY else participant),
                first.t_us,
            )

    def steps(self) -> Iterator[Step]:
        """Yield the recorded inputs, changed only as the configuration asks."""
        if self._participant is None:
            return self._all_steps()
        return _steps_of(self._participant, self._all_steps(), self.recording.header.participant)

    def landmarks(self) -> Iterator[Landmark]:
        """Yield the inputs, and the `stimulus` and `fixation` messages that were published at the time."""
        records = Recording(self.path).records(topics=[Stimulus.topic, Fixation.topic])
        found = (record for record in records if isinstance(record, Landmark))
        if self._participant is None:
            return found
        return _steps_of(self._participant, found, self.recording.header.participant)

    def _all_steps(self) -> Iterator[Step]:
        frame: StoredFrame | None = None  # It waits for its pose, which tells its latency.
        lenses: tuple[Lens, Lens] | None = None  # The recorded one, and what the user has made of it.
        for record in self.recording.records():
            if isinstance(record, inputs.Setup):
                if record.lens:
                    self._lenses[record.lens.size_px] = record.lens
                yield (setup := self.geometry.amended(record))
                lenses = (record.lens, setup.lens) if record.lens and setup.lens else None
            elif isinstance(record, inputs.Registered):
                latency = self._latency(record)
                # A changing screen can be found again only with its pixels.
                if not self.has_frames or (record.pose.of_screen and not self._is_screen_replaced):
                    if frame and self._config.camera.share:
                        yield frame
                    pose = relensed(record.pose, *lenses) if lenses else record.pose
                    t_us = pose.t_us + record.latency_us - latency.latency_us
                    yield inputs.Registered(
                        t_us, record.arrival_us, replace(pose, t_us=t_us), *latency, record.surface, record.more
                    )
                elif frame:
                    pixels = cv2.imdecode(np.frombuffer(frame.jpeg, np.uint8), cv2.IMREAD_ANYCOLOR)
                    yield SceneFrame(frame.t_us, frame.arrival_us, cast(Image, pixels), latency)
                frame = None
            elif isinstance(record, StoredImage):
                if record.digest not in self._spooled:
                    offset = self._spool.tell()
                    self._spooled[record.digest] = self._spool.write(msgspec.msgpack.encode(record.data)), offset
            elif isinstance(record, StoredFrame):
                frame = record
            elif not isinstance(record, Header) and not self._is_replaced(record):
                yield cast(Step, record)

    def _is_replaced(self, record: Record) -> bool:
        """Whether this is worked out anew: a still picture's maps with the frames, the screen with its video."""
        if isinstance(record, inputs.Saliency) and record.rect is None:
            return self.has_frames
        if isinstance(record, inputs.Saliency) and record.digest == LIVE_DIGEST:
            return self._is_screen_replaced
        if isinstance(record, inputs.Saliency | inputs.Changed | StoredPixels):
            return self._is_screen_replaced and record.id == inputs.SCREEN
        return self._is_screen_replaced and isinstance(record, inputs.LiveScreen)

    def progress(self) -> float:
        """Return how much of the file has been read."""
        return self.recording.progress

    def warnings(self) -> list[str]:
        """Return what is amiss with the file, and the settings that do not apply to it."""
        notes = [] if self.recording.finished else ["the recording is unfinished; its last second may be missing"]
        if (own_px := self.geometry.screen.size_px) and self._config.screen.size_px not in (None, own_px):
            notes.append("the recording's screen is {} x {}; screen.size_px is used instead".format(*own_px))
        elif self._has_version_1s_screen():
            notes.append(
                "its screen is the one that gazed 0.1 assumed unless told; if yours differs, set all of [screen]"
            )
        if not self.has_frames:
            if self._config.saliency.content not in (None, self.header.config.get("saliency", {}).get("content")):
                notes.append("a recording plays with its own maps, so saliency.content is not used")
            if self._config.stimuli.folder:
                notes.append("the recording has no frames to register again, so the stimulus folder is not used")
            if self._config.saliency.model not in (None, self._recorded_model()):
                notes.append("a recording plays with its own maps, so saliency.model is not used")
        return notes

    def is_intact(self, from_us: int, to_us: int) -> bool:
        """Whether no hole lies between these times."""
        return self.recording.is_intact(from_us, to_us)

    def image(self, digest: str) -> StimulusData | None:
        """Return a stored picture that the steps so far have named."""
        if digest not in self._spooled:
            return None
        return msgspec.msgpack.decode(os.pread(self._spool.fileno(), *self._spooled[digest]), type=StimulusData)

    def _has_version_1s_screen(self) -> bool:
        is_real = self.header.format_version == 1 and not self.header.simulated and self.geometry.space == "screen"
        return is_real and self.geometry.screen == _VERSION_1_SCREEN and bool(self.geometry.given_screen.unknown)

    def _latency(self, registered: inputs.Registered) -> Latency:
        """Return how long before its frame's own time a pose is to be dated."""
        given_ms = self._config.camera.latency_ms
        if given_ms is None:
            return Latency(registered.latency_us, registered.latency_doubt_us)
        # Version 1, and a replayed video, took the latency off the frame's own time.
        taken_ms = 0 if registered.latency_us else self.header.config.get("camera", {}).get("latency_ms") or 0
        return Latency(round((given_ms - taken_ms) * 1000), 0)

    def _recorded_model(self) -> object:
        return self.header.config.get("saliency", {}).get("model")


def _steps_of[Item](wanted: str, steps: Iterator[Item], name: str | None) -> Iterator[Item]:
    """Yield one participant's steps. `name` is whose they are at first."""
    start: Item | None = None  # It waits for the next step, which may name another participant.
    turns = Turns(name)
    for step in steps:
        if isinstance(step, inputs.Start):
            start = step
            continue
        if isinstance(step, inputs.Participant):
            turns.add(step)
            name = step.name
        if ((turns.at(step.t_us) if isinstance(step, inputs.Mark) else name) or NOBODY) == wanted:
            yield from (start, step) if start else (step,)
        start = None
