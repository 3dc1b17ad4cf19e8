"""Who sits before the tracker, and whose a correction or a validation is."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ...client.protocol.calibration import Ending, Validation
from ...client.protocol.envelope import Point
from ..geometry.validation import Findings
from ..geometry.verdict import judge
from . import inputs

NO_CORRECTION = (0.0, 0.0)


class Result(NamedTuple):
    """The marker of a calibration or a validation, and the correction that was in force meanwhile."""

    mark: inputs.Mark
    made_under_px: Point

    def stands_with(self, correction_px: Point) -> bool:
        """Whether it still describes the gaze: not if it was measured through a correction that has gone."""
        return self.made_under_px in (NO_CORRECTION, correction_px)


@dataclass
class Participant:
    """What outlives a showing, and ends when another participant is named."""

    name: str | None = None
    is_lasting: bool = False  # Named for more than one recording.
    correction_px: Point | None = None  # None until one is made or removed.
    results: dict[str, Result] = field(default_factory=dict)  # By label, until a recording has them.
    findings: Findings | None = None  # Of the latest validation.
    last_run: Ending | None = None

    def adopt(self, other: Participant) -> None:
        """Take over what was made later, when nobody had said whose it was."""
        self.correction_px = other.correction_px or self.correction_px
        self.results |= other.results
        self.findings = other.findings or self.findings
        self.last_run = other.last_run or self.last_run


class Turns:
    """Who had the seat when, so that a marker that is dated back goes to the person of its time."""

    def __init__(self, first: str | None) -> None:
        self._first = first
        self._changes: list[inputs.Participant] = []

    def add(self, participant: inputs.Participant) -> None:
        """Take each Participant input, in order."""
        self._changes.append(participant)

    def at(self, t_us: int) -> str | None:
        """Return who had it at this time."""
        return next((change.name for change in reversed(self._changes) if change.t_us <= t_us), self._first)


class Seat:
    """Keeps one participant's correction and validations from the next.

    They belong to whoever was named when they were made. Those made before anyone was named, or after a recording has
    stopped with nobody named since, belong to whoever is named next.
    """

    def __init__(self) -> None:
        self._named = Participant()
        self._unnamed: Participant | None = Participant()

    @property
    def name(self) -> str | None:
        """Whose gaze it is taken to be. A name that was given for one recording ends with it."""
        return self._named.name if self.is_current or self._named.is_lasting else None

    @property
    def is_current(self) -> bool:
        """Whether somebody has been named since the last recording stopped."""
        return self._unnamed is None

    @property
    def correction_px(self) -> Point:
        """The offset in force."""
        return (self._unnamed and self._unnamed.correction_px) or self._named.correction_px or NO_CORRECTION

    @property
    def last_run(self) -> Ending | None:
        """How the latest calibration or validation ended."""
        return self._present.last_run or self._named.last_run

    @property
    def validation(self) -> Validation | None:
        """The latest validation, judged under the correction in force."""
        owner = self._present if self._present.findings else self._named
        return judge(owner.findings, self.correction_px, owner.name) if owner.findings else None

    def take(self, name: str, *, lasting: bool = False) -> None:
        """Say who sits there now: for one recording, or if `lasting` until another is named."""
        if name != self._named.name:
            self._named = Participant(name)
        self._named.is_lasting |= lasting
        if self._unnamed:
            self._named.adopt(self._unnamed)
        self._unnamed = None

    def end_recording(self) -> None:
        """What there is now belongs to the person who was recorded, and the next may be somebody else."""
        if self._unnamed:
            self._named.adopt(self._unnamed)
        self._unnamed = Participant()

    def correct(self, offset_px: Point) -> None:
        """Replace the correction. NO_CORRECTION removes it."""
        self._present.correction_px = offset_px

    def add_result(self, mark: inputs.Mark, begun_by: str | None = None) -> None:
        """Keep a result that was made while nothing was recorded, for its participant's next recording.

        `begun_by` is who was known to sit there at its start. It stays theirs if their recording has stopped since.
        """
        self._owner(begun_by).results[mark.label] = Result(mark, self.correction_px)

    def note_findings(self, findings: Findings | None, begun_by: str | None = None) -> None:
        """Keep what a validation measured. After one that failed, None, no earlier one speaks for the gaze."""
        if findings is None:
            self._named.findings = None
        self._owner(begun_by).findings = findings

    def note_ending(self, ending: Ending, begun_by: str | None = None) -> None:
        """Keep how a calibration or validation ended."""
        self._owner(begun_by).last_run = ending

    def forget_results(self) -> None:
        """Drop all results, since the tracker has been calibrated anew."""
        for participant in (self._named, self._present):
            participant.results, participant.findings = {}, None

    def take_results(self, t_us: int) -> list[inputs.Mark]:
        """Return the kept results that still stand, as markers with their age, for a recording that starts now."""
        results = self._named.results | self._present.results
        self._named.results, self._present.results = {}, {}
        marks = (result.mark for result in results.values() if result.stands_with(self.correction_px))
        return [inputs.Mark(t_us, t_us, m.label, {**(m.values or {}), "age_s": (t_us - m.t_us) / 1e6}) for m in marks]

    @property
    def _present(self) -> Participant:
        return self._unnamed or self._named

    def _owner(self, begun_by: str | None) -> Participant:
        return self._named if begun_by and begun_by == self._named.name else self._present
