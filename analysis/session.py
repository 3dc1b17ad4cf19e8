"""A whole SOURCE in memory, showing by showing: what reports and training work from."""

from dataclasses import dataclass, field

from ..client.attention import Stats
from ..client.envelope import Message
from ..client.messages import Fixation, Gaze, Marker, Stimulus
from ..daemon.deck import Deck
from ..drivers.stimuli import StimulusData
from ..models.inputs import Saliency
from .playback import Job, Listener, Progress, play


@dataclass
class Viewing:
    """One showing of one picture."""

    stimulus: Stimulus  # As last published, so with the regions that it ended with.
    stats: Stats
    fixations: list[Fixation]  # Those on the picture, in order.
    px_per_degree: float  # Of the picture's pixels.
    data: StimulusData | None  # The picture's files. Viewings of one picture share them.
    saliency: Saliency | None


@dataclass
class Session:
    job: Job
    participant: str = ""  # As the source says, or else its file's stem.
    trial: str | None = None
    simulated: bool = False
    viewings: list[Viewing] = field(default_factory=list)
    markers: list[Marker] = field(default_factory=list)
    samples: int = 0
    valid_samples: int = 0
    warnings: list[str] = field(default_factory=list)


class _Collector:
    def __init__(self, deck: Deck, session: Session) -> None:
        self._deck = deck
        self._session = session
        self._stimulus: Stimulus | None = None
        self._fixations: dict[int, Fixation] = {}
        self._data: dict[str, StimulusData | None] = {}

    def __call__(self, message: Message) -> None:
        if isinstance(message, Gaze):
            self._session.samples += 1
            self._session.valid_samples += message.valid
        elif isinstance(message, Fixation):
            self._add_fixation(message)
        elif isinstance(message, Stimulus) and message.stimulus and message.digest:
            self._stimulus = message
            if message.digest not in self._data:
                self._data[message.digest] = self._deck.image(message.stimulus, message.digest)
        elif isinstance(message, Stats) and message.final:
            self._finish(message)
        elif isinstance(message, Marker):
            self._session.markers.append(message)

    def _add_fixation(self, fixation: Fixation) -> None:
        showing = self._deck.station.pipeline.showing
        if showing and fixation.stimulus == showing.picture.id and fixation.start_us >= showing.start_us:
            self._fixations[fixation.id] = fixation

    def _finish(self, stats: Stats) -> None:
        pipeline, end_us = self._deck.station.pipeline, stats.start_us + stats.duration_us
        showing, known = pipeline.showing, pipeline.display.shown.known
        assert showing and known and self._stimulus
        fixations = [fixation for fixation in self._fixations.values() if fixation.start_us < end_us]
        for fixation in fixations:  # One that is still open counts until the showing's end.
            fixation.end_us = end_us if fixation.phase == "start" else min(fixation.end_us, end_us)
        data = self._data[showing.picture.digest]
        viewing = Viewing(self._stimulus, stats, fixations, showing.px_per_degree, data, known.saliency)
        self._session.viewings.append(viewing)
        self._fixations = {}


def read_session(job: Job, progress: Progress = lambda _: None) -> Session:
    """A damaged source gives what came before the damage, and a warning."""
    session = Session(job)

    def listen(deck: Deck) -> Listener:
        return _Collector(deck, session)

    outcome = play(job, listen, progress)
    header = outcome.tape.header
    session.participant = header.participant or job.path.stem
    session.trial, session.simulated = header.trial, header.simulated
    session.warnings = [*outcome.warnings, *([str(outcome.error)] if outcome.error else [])]
    return session
