"""The contract that every tracker fulfils, built in or installed. docs/trackers.md has a whole example."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import msgspec

from ..client.protocol.commands import Command
from ..client.protocol.envelope import Point, PupilUnit
from ..client.protocol.errors import GazedError
from ..client.protocol.messages import Problem
from ..models.geometry.lens import Lens
from ..models.geometry.screen import ScreenFacts, Size, Space
from .part import Part
from .tracker_sink import TrackerSink

SURVEY_ADVICE = "`gazed doctor` lists the streams."  # For a problem that `Tracker.survey` helps with.
_SILENCE_US = 900_000


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A tracker's own keys of `[tracker]`. Subclass it with typed fields; `__post_init__` may raise GazedError."""


@dataclass(frozen=True)
class Capabilities:
    """What a tracker gives and can do. The rest of gazed asks this, and never which driver is running."""

    spaces: tuple[Space, ...] = ("screen",)  # Whose pixels its gaze can be in. The first holds unless the user says.
    pupil_unit: PupilUnit | None = None
    frames: bool = False  # It brings its own scene frames, dated by their capture.
    gaze_area_px: Size | None = None  # The frame size that its gaze refers to, if that is not any camera's own.
    lens: Callable[[Size], Lens | None] | None = None  # Its scene camera's, for frames of a size.
    screen: Callable[[Size | None], ScreenFacts] | None = None  # Its own, given the user's screen.size_px.
    fractions: bool = False  # It scales its gaze to `sink.area_px()`, so any size of its screen's shape will do.
    calibrates: bool = False  # On a screen, with `calibrate`.
    accepts: bool = False  # Its calibration may wait at a target for `accept`.
    markers: bool = False  # It keeps a recording of its own, for `mark`.
    simulated: bool = False


class BadCalibration(GazedError):
    """A calibration that failed, and has replaced the tracker's previous one all the same."""


class Target(NamedTuple):
    """Where a validation asks the viewer to look."""

    at: Point
    screen_px: Size
    on_backdrop: bool  # gazed's own picture fills the screen, as on the calibration page.


class Tracker(Part):
    """Gives its samples to `self.sink`, from `run` or from any thread. `self.settings` is of its class's `Settings`."""

    name = "tracker"
    Settings: ClassVar[type[Settings]] = Settings
    capabilities: ClassVar[Capabilities] = Capabilities()
    advice = "Check that the tracker is running."  # For `status`, while no samples come.
    burst_us = 0  # How long its samples may be held up on their way. A shorter silence ends no fixation or visit.
    startup_s = 0.0  # How long it takes to find its device, which `gazed doctor` allows for.

    def __init__(self, settings: Any, sink: TrackerSink) -> None:
        super().__init__()
        self.settings = settings
        self.sink = sink
        self.counts = sink.counts

    def problems(self) -> Iterable[Problem]:
        """What is wrong right now. A tracker that knows why no samples come can say more."""
        if fault := self.sink.time_fault:
            yield Problem(self.name, f"{fault}; using arrival times", "Mend its driver.")
        if self.sink.silent_us > _SILENCE_US:
            yield Problem(self.name, "no samples come", self.advice)

    def camera_advice(self) -> str:
        """Return what to do when gaze is taken to be in a scene camera's frames, and there are none."""
        if "screen" in self.capabilities.spaces:
            return 'Set camera.source, or tracker.space = "screen" if the tracker is a remote one.'
        return "Set camera.source."

    async def survey(self) -> list[str]:
        """Return a line for each stream that it could read, for `gazed doctor`. It need not have been started."""
        return []

    def commands(self) -> Mapping[type[Command], Callable[[Any], Awaitable[None]]]:
        """Return the control commands that this tracker carries out itself, by their type."""
        return {}

    def mark(self, label: str) -> None:
        """With the capability `markers`: put one in the tracker's own recording."""
        raise NotImplementedError

    def mark_at(self, label: str, t_us: int) -> None:
        """In place of `mark`, for a tracker that can date a marker. `t_us` is on the daemon's clock."""
        self.mark(label)

    def on_target(self, target: Target | None) -> None:
        """A validation shows this target, or has ended. A simulated viewer has to be told; a real one sees it."""

    async def calibrate(self, points: int, screen_px: Size, show: Callable[[int, Point], None]) -> None:
        """With the capability `calibrates`: call `show` with each target's turn, from 1, and its position.

        It returns once the tracker is calibrated, raises GazedError if that fails, and may be cancelled.
        """
        raise NotImplementedError

    async def accept(self) -> None:
        """With the capability `accepts`: the operator says that the eye is on the present target."""
        raise NotImplementedError
