"""A SOURCE as one sequence of steps, whether it is a recording or another tracker's file with its video."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ...client.protocol.messages import Fixation, Stimulus
from ...drivers.readers.gaze_file import ClockReset, SceneFrame
from ...drivers.recording.file import Header, StoredFrame
from ...drivers.recording.records import StoredPixels
from ...drivers.stimuli import StimulusData
from ...models.pipeline import inputs
from ...models.snapshot import Snapshot
from ..config.geometry import Geometry


class ScreenFrame(NamedTuple):
    """A frame of a video of the screen. Without a snapshot, the video has ended."""

    t_us: int
    arrival_us: int
    snapshot: Snapshot | None


Step = inputs.Input | SceneFrame | ScreenFrame | StoredFrame | StoredPixels | ClockReset
# The inputs give the time, and each Stimulus what is in view then. A recording also has the fixations that it had live.
Landmark = inputs.Input | ClockReset | Stimulus | Fixation


class ReplayFile(ABC):
    """A file that is open for replay."""

    path: Path
    geometry: Geometry
    header = Header()  # Who and what, as far as the file says.
    start_us: int
    is_recording = False
    has_frames = False  # Whether its steps include frames to register,
    has_screen = False  # and frames of the screen.

    @abstractmethod
    def steps(self) -> Iterator[Step]:
        """Read from the start. It blocks, so call it on a worker."""

    @abstractmethod
    def landmarks(self) -> Iterator[Landmark]:
        """Read from the start for the time line, with no video. It blocks, and may run beside `steps`."""

    @abstractmethod
    def progress(self) -> float:
        """Return how much has been read, from 0 to 1."""

    @abstractmethod
    def warnings(self) -> list[str]:
        """Return what the user should know of the file, as far as it has been read."""

    def is_intact(self, from_us: int, to_us: int) -> bool:
        """Whether damage has taken nothing between these times, as far as the file has been read."""
        return True

    def image(self, digest: str) -> StimulusData | None:
        """Return a picture that the steps so far have named, if the file itself holds it."""
        return None
