"""A whole SOURCE in memory, showing by showing: what reports and training work from."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from ..client.protocol.attention import Change
from ..client.protocol.envelope import Message
from ..client.protocol.errors import GazedError
from ..client.protocol.messages import Blink, Fixation, Gaze, Marker, Saccade, Stimulus
from ..daemon.sources.recorded_file import NOBODY
from ..drivers.stimuli import StimulusData
from ..models.geometry.backdrop import BACKDROP
from ..models.pipeline.inputs import Input, Saliency, Setup, Start
from ..models.pipeline.layer import FinishedShowing, Layer
from .counted import CountedFixations
from .playback import Job, Listener, Opening, Progress, play
from .quality import Quality, QualityMeter
from .viewing import OpenViewing, Viewing

# Takes each sample, eye movement and marker, its time from the start, and the showing that a sample is on.
Tap = Callable[[Message, int, int | None], None]


class Tracked(NamedTuple):
    """A fixation in the tracker's own pixels, whatever was displayed."""

    x: float
    y: float
    duration_us: int


@dataclass
class Session:
    """One participant's gaze, unless `participants` says that the source has several."""

    job: Job
    participant: str = ""  # As the source says, or else its file's stem.
    participant_is_stated: bool = False
    participants: list[str | None] = field(default_factory=list)  # Whose samples or markers. None is nobody named.
    trial: str | None = None
    simulated: bool = False
    setup: Setup | None = None  # As it was at the end.
    viewings: list[Viewing] = field(default_factory=list)
    fixations: list[Tracked] = field(default_factory=list)
    markers: list[Marker] = field(default_factory=list)
    markers_us: list[int] = field(default_factory=list)  # Each one's time from the source's start.
    gaps_us: list[tuple[int, int]] = field(default_factory=list)  # Likewise from the start.
    quality: Quality = field(default_factory=Quality)
    warnings: list[str] = field(default_factory=list)
    error: GazedError | None = None  # What was lost, or ended the reading early.

    @property
    def remarks(self) -> list[str]:
        """For those who carry on after an error, and only warn of it."""
        return [*self.warnings, *([str(self.error)] if self.error else [])]


class _Collector(Listener):
    def __init__(self, opening: Opening, session: Session, meter: QualityMeter, tap: Tap | None) -> None:
        super().__init__(opening)
        self._tap = tap
        self._opening = opening
        self._session = session
        self._meter = meter
        self._open: dict[str, OpenViewing] = {}  # By the picture's id.
        self._numbers: dict[str | None, int] = {}  # Of each picture's latest showing.
        self._fixations = CountedFixations()
        self._data: dict[str, StimulusData | None] = {}
        self._saliencies: dict[str, Saliency] = {}  # A recording holds a copy for each showing.
        self._epoch: int | None = None
        self._origin_us = self._elapsed_us = 0

    def take_input(self, input: Input) -> None:
        super().take_input(input)
        if type(input) is Start:
            self._open, self._fixations = {}, CountedFixations()

    def send(self, message: Message) -> None:
        if isinstance(message, Gaze):
            self._session.setup = self.setup
            if self.participant not in self._session.participants:
                self._session.participants.append(self.participant)
            self._elapsed_us = max(self._elapsed_us, self._elapsed(message))
            self._meter.sample(self._elapsed_us, message, self.setup.known_px_per_degree, shown=bool(self._open))
        elif isinstance(message, Fixation):
            self._add_fixation(message)
        elif isinstance(message, Stimulus):
            for layer in self._opening.layers():
                (self._open.get(layer.showing.picture.id) or self._begin(layer)).note_display()
        elif isinstance(message, Change) and message.phase != "appeared":
            if self._opening.is_intact(message.start_us, message.t_us):  # Or else its outcome is unknown.
                self._open[message.stimulus].changes.append(message)
        elif isinstance(message, Marker):
            if self.participant and self.participant not in self._session.participants:
                self._session.participants.append(self.participant)  # Or their validation would pass for another's.
            self._session.markers.append(message)
            self._session.markers_us.append(self._elapsed(message))
        if self._tap and isinstance(message, Gaze | Fixation | Saccade | Blink | Marker):
            showing = self._numbers.get(message.stimulus) if isinstance(message, Gaze) else None
            self._tap(message, self._elapsed(message), showing)

    def _begin(self, layer: Layer) -> OpenViewing:
        id, digest = layer.showing.picture.id, layer.showing.picture.digest
        if self._data.get(digest) is None:
            self._data[digest] = self._opening.read_picture(id, digest)
        self._fixations.begin(layer)
        self._open[id], self._numbers[id] = OpenViewing(layer, self._data[digest]), layer.showing.number
        return self._open[id]

    def _note_preview(self, id: str, until_us: int) -> None:
        if (viewing := self._open.get(id)) and (not viewing.is_of_screen or self._session.job.config.screen.share):
            viewing.note_preview(self._opening.read_preview(id), until_us)

    def _elapsed(self, message: Message) -> int:
        """Return a message's time from the source's start. Where the clock starts again, this one runs on."""
        if message.epoch != self._epoch:
            self._epoch, self._origin_us = message.epoch, message.t_us - self._elapsed_us
        return max(message.t_us - self._origin_us, 0)

    def _add_fixation(self, fixation: Fixation) -> None:
        if fixation.phase == "start":
            self._meter.fixation_started(fixation.start_us - self._origin_us)
        elif fixation.x is not None and fixation.y is not None:
            self._meter.fixation_ended(fixation.end_us - self._origin_us)
            if fixation.stimulus != BACKDROP:
                self._session.fixations.append(Tracked(fixation.x, fixation.y, fixation.end_us - fixation.start_us))
        self._fixations.add(fixation)
        if fixation.stimulus:  # By the showing's end, its successor may have displaced the preview.
            self._note_preview(fixation.stimulus, fixation.t_us)

    def take_finished(self, finished: FinishedShowing) -> None:
        stats = finished.stats
        self._note_preview(stats.stimulus, end_us := stats.start_us + stats.duration_us)
        opened, fixations = self._open.pop(stats.stimulus), self._fixations.settle(finished.showing, end_us)
        if stats.stimulus == BACKDROP:
            return
        viewing = opened.finish(finished, fixations, max(self._elapsed(stats) - (stats.t_us - stats.start_us), 0))
        if viewing.saliency:
            viewing.saliency = self._saliencies.setdefault(finished.showing.picture.digest, viewing.saliency)
        self._session.viewings.append(viewing)


def read_session(job: Job, progress: Progress = lambda _: None, tap: Tap | None = None) -> Session:
    """A damaged source gives what could be read, and its `error`."""
    session, meter = Session(job), QualityMeter()
    outcome = play(job, lambda opening: _Collector(opening, session, meter, tap), progress)
    header = outcome.file.header
    name = session.participants[0] if session.participants else header.participant
    session.participant, session.participant_is_stated = name or job.path.stem, bool(name)
    session.trial, session.simulated = header.trial, header.simulated
    session.quality, session.gaps_us = meter.finish(), meter.gaps_us
    session.warnings, session.error = outcome.warnings, outcome.error
    return session


def read_sessions(job: Job, progress: Progress = lambda _: None) -> list[Session]:
    """Return a session for each participant. Gaze from before anyone was named may be anybody's, and is left out."""
    whole = read_session(job, progress)
    if len(whole.participants) < 2:
        return [whole]
    jobs = (dataclasses.replace(job, select={"participant": name or NOBODY}) for name in whole.participants)
    sessions = list(map(read_session, jobs))
    named = [session for session in sessions if session.participant_is_stated]
    if any(session.viewings and not session.participant_is_stated for session in sessions):
        named[0].warnings.append(f"gaze from before anyone was named is left out; --select participant={NOBODY} has it")
    return named
