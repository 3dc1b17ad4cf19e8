"""Runs a SOURCE through the pipeline at full speed, for whoever wants its messages."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..client.protocol.envelope import Point
from ..client.protocol.errors import GazedError
from ..daemon.config.settings import Config
from ..daemon.core import Core
from ..daemon.hub import Output
from ..daemon.lifecycle import running
from ..daemon.sources.opening import open_file
from ..daemon.sources.replay import ReplaySource
from ..daemon.sources.replay_file import ReplayFile
from ..daemon.sources.sink import ReplaySink
from ..daemon.sources.timeline import ReplayClock
from ..daemon.stimuli.pixels import Preview
from ..drivers.readers import Selection
from ..drivers.recording.file import Header
from ..drivers.stimuli import StimulusData
from ..models.pipeline import inputs
from ..models.pipeline.layer import Layer

Progress = Callable[[float], None]


@dataclass(frozen=True)
class Job:
    """A SOURCE, and how to read it."""

    path: Path
    config: Config
    video: Path | None = None
    named: bool = False  # The file's name holds the id of the one picture that was shown.
    select: Selection | None = None  # Which part, of a file that holds several recordings or participants.
    screen_video: Path | None = None
    columns: str | None = None  # As `--columns` takes them.

    def open(self) -> ReplayFile:
        """Open the file, or raise GazedError."""
        return open_file(self.path, self.config, self.video, self.select, self.screen_video, self.columns)


@dataclass(frozen=True)
class Outcome:
    """How the reading of a SOURCE ended."""

    file: ReplayFile
    warnings: list[str]
    error: GazedError | None  # What was lost, or ended the reading early. All that was read is sound.


@dataclass(frozen=True)
class Opening:
    """What a listener is told before the first input."""

    header: Header
    setup: inputs.Setup
    read_picture: Callable[[str, str], StimulusData | None]  # By id and digest, while that picture is shown.
    layers: Callable[[], Sequence[Layer]]  # The pictures in view, from the top, at the message in hand.
    read_preview: Callable[[str], Preview | None]  # The newest pixels of a changing picture, by its id.
    is_intact: Callable[[int, int], bool]  # Whether damage has taken nothing between these times.


class Listener(Output):
    """Gets every input, every finished showing, and every event but predictions and interim statistics, in order.

    Its attributes say what holds for the message in hand.
    """

    keeps_inputs = True

    def __init__(self, opening: Opening) -> None:
        super().__init__()
        self.setup = opening.setup
        self.participant, self.trial = opening.header.participant, opening.header.trial
        self.offset_px: Point = (0, 0)
        self.is_changing = False  # A `show` is being decoded, so it is not yet known which picture is displayed.

    def take_input(self, input: inputs.Input) -> None:
        """Follow the inputs that change those attributes."""
        if type(input) is inputs.Sample:
            return
        match input:
            case inputs.Start():
                self.offset_px, self.is_changing = (0, 0), False
            case inputs.Setup():
                self.setup = input
            case inputs.Participant():
                self.participant = input.name
            case inputs.Trial():
                self.trial = input.name
            case inputs.Correct():
                self.offset_px = input.offset_px
            case inputs.Changing():
                self.is_changing = not input.refused
            case inputs.Show() | inputs.Hide():
                self.is_changing = False


class _ProgressReport(Output):
    def __init__(self, file: ReplayFile, progress: Progress) -> None:
        super().__init__()
        self._file = file
        self._progress = progress

    async def drain(self) -> None:
        self._progress(self._file.progress())


def play(job: Job, listen: Callable[[Opening], Listener], progress: Progress = lambda _: None) -> Outcome:
    """Play the whole SOURCE to the listener that `listen` makes."""

    async def main() -> Outcome:
        file, error = job.open(), None
        clock = ReplayClock(file.start_us)
        core = Core(job.config, file.geometry, clock.now_us, live=False, frames=file.has_frames, serving=False)
        source = ReplaySource(file, clock, ReplaySink(core), named=job.named)
        opening = Opening(
            file.header,
            core.engine.setup,
            lambda id, digest: file.image(digest) or core.library.read(id, digest),
            lambda: core.engine.in_view,
            core.following.pixels.previews.get,
            file.is_intact,
        )
        async with running([*core.parts, source], main=source):
            core.hub.outputs += listen(opening), _ProgressReport(file, progress)
            try:
                await source.run()
            except GazedError as stopped:
                if not core.engine.counts["samples"]:
                    raise
                error = stopped
            core.engine.stop()
            left_out = (problem.message for part in core.parts for problem in part.problems())
            return Outcome(file, [*source.warnings(), *left_out], error)

    return asyncio.run(main())
