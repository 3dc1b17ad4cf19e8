"""Tells apart the recordings in one table, and picks out the one that the user selected."""

import ntpath
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, groupby, islice
from operator import itemgetter
from pathlib import Path
from shlex import quote
from typing import NamedTuple

from ...client.protocol.errors import GazedError
from ..video.file import VIDEO_SUFFIXES
from .reading import Reading
from .rows import Layout, Row, unguarded
from .table import Table, key
from .text import readable
from .timeline import REORDER_US

Selection = Mapping[str, str]  # The wanted value for any of participant, trial and stimulus.

# The names that each label's column may have. The first that a table has is used.
_COLUMNS = {
    "participant": (
        "participant",
        "participant id",
        "participant name",
        "subject",
        "subject id",
        "subject nr",
        "subj",
        "recording id",
    ),
    "trial": ("trial", "trial id", "trial number", "trial nr", "trial index"),
    "stimulus": ("shown", "stimulus"),
}
_NOBODY = "-"  # Selects the rows of an exported table that have no participant.
_LISTED = 20
_LAST_ROWS = 16  # Messages and bad rows may follow a stretch's last sample.
_STALE_SAMPLES = 200  # A HED's first frame numbers are left over from the recording before.


class Labels(NamedTuple):
    """What a row says of the recording that it belongs to. An empty text says nothing."""

    participant: str = ""
    trial: str = ""
    stimulus: str = ""


@dataclass(frozen=True)
class Recording:
    """The one recording that is to be read from a table."""

    layout: Layout  # Reads its rows alone.
    participant: str | None = None
    line: int = 0  # Of its first sample, if the table had to be searched.


class _Stretch(NamedTuple):
    """Consecutive rows with the same labels."""

    labels: Labels
    opening: list[Row]  # Its first samples.
    last: Row


def check_keys(select: Selection) -> None:
    """Refuse a selection by anything but a label."""
    if unknown := sorted(select.keys() - _COLUMNS.keys()):
        raise GazedError(f"--select takes participant=, trial= or stimulus=, and not {unknown[0]}=")


def participant_column(table: Table) -> int | None:
    """Return the column that names the viewer, if there is one."""
    return table.find_any(_COLUMNS["participant"])


def one_recording(
    layout: Layout,
    select: Selection,
    video: Path | None,
    *,
    subject: str = "",
    pictures_only: bool = False,
    exported: bool = False,
    stimulus: int | None = None,
) -> Recording:
    """Narrow a layout to the selected rows. Raises GazedError, listing the choices, unless they are one recording.

    `subject` is the participant that an SMI header names. With `pictures_only`, the stimulus column says what was
    shown and not which recording this is, so the clock may start again with each picture. An `exported`
    table is gazed's own, which names the participant in every row that has one. `stimulus` is that column, where
    it has none of the usual names.
    """
    table = layout.table
    columns = {name: index for name, names in _COLUMNS.items() if (index := table.find_any(names)) is not None}
    if stimulus is not None:
        columns["stimulus"] = stimulus
    for name in select:
        if name not in columns and not (name == "participant" and subject):
            raise GazedError(f"{table.path} has no {name} column; leave out --select {name}=")
    if pictures_only and not video and "stimulus" not in select:
        columns.pop("stimulus", None)
    if not columns and not subject:
        return Recording(layout)
    labeller = _Labeller(columns, subject, exported)
    survey = _Survey(table.path, select, video, pictures_only)
    for stretch in _stretches(layout, labeller, _STALE_SAMPLES if video else 1):
        survey.add(stretch)
    survey.check()
    if select:
        layout = replace(layout, sift=partial(_selected, labeller, select))
    participant = next(iter(survey.chosen["participant"]), None)
    return Recording(layout, None if participant == _NOBODY else participant, survey.first_line)


@dataclass(frozen=True)
class _Labeller:
    columns: dict[str, int]
    subject: str
    exported: bool

    def runs(self, records: Iterable[list[str]]) -> Iterator[tuple[Labels, Iterator[list[str]]]]:
        """Group consecutive rows by their labels. This sees every row of a file, so it compares raw cells."""
        indices = list(self.columns.values())
        cells_of: Callable[[list[str]], object] = itemgetter(*indices) if indices else lambda _: None
        width = max(indices, default=0)
        labels = Labels(self.subject)

        def raw(cells: list[str]) -> object:
            # Exports that were joined end to end each keep their `## Subject:` line.
            return cells_of(cells) if len(cells) > width and cells[0][:1] != "#" else cells

        for _, group in groupby(records, raw):
            first = next(group)
            name, _, value = " ".join(first).partition(":")
            if name.startswith("##") and key(name) == "subject":
                labels = Labels(readable(value.strip()))
            said = {label: _label(first, index) for label, index in self.columns.items()}
            if self.exported:
                said = {label: unguarded(text) for label, text in said.items()}
                said["participant"] = said.get("participant") or _NOBODY
            # A spreadsheet with merged cells names the participant only once.
            said["participant"] = said.get("participant") or labels.participant
            if "MSG" in first:  # SMI's messages stop short of the Stimulus column.
                said["stimulus"] = labels.stimulus
            labels = Labels(**said)
            yield labels, chain((first,), group)  # noqa: B031 (it goes on after `first`)


def _label(cells: list[str], index: int) -> str:
    text = cells[index].strip() if index < len(cells) and not cells[0].startswith("##") else ""
    return "" if text == "-" else readable(text)


def _stem(name: str) -> str:
    return ntpath.splitext(ntpath.basename(name))[0]


def _matches(labels: Labels, select: Selection) -> bool:
    """A stimulus may be given without its folder and suffix."""
    return all(
        value == getattr(labels, name) or (name == "stimulus" and value == _stem(labels.stimulus))
        for name, value in select.items()
    )


def _stretches(layout: Layout, labeller: _Labeller, opening_samples: int) -> Iterator[_Stretch]:
    """Parse only the ends of each stretch, so that searching a file costs a fraction of reading it."""
    reading = Reading(layout.table, layout.mark)

    def samples(records: Iterable[list[str]]) -> Iterator[Row]:
        for cells in records:
            with suppress(ValueError, IndexError):  # The reading proper reports these.
                if (row := layout.parse(cells, reading)) and row.message is None:
                    yield row

    for labels, records in labeller.runs(reading.records()):
        if opening := list(islice(samples(records), opening_samples)):
            yield _Stretch(labels, opening, next(samples(reversed(deque(records, _LAST_ROWS))), opening[-1]))


def _selected(
    labeller: _Labeller, select: Selection, records: Iterator[list[str]], reading: Reading
) -> Iterator[list[str]]:
    """Yield the selected rows, and note where they resume after the same participant has seen something else."""
    last, interrupted = None, False
    for labels, run in labeller.runs(records):
        if _matches(labels, select):
            if interrupted:
                reading.resumed_lines.append(reading.line)
            last, interrupted = labels, False
            yield from run
        elif last and labels.participant == last.participant and (labels.trial or labels.stimulus):
            interrupted = True


def _values() -> dict[str, dict[str, None]]:
    """For each label, its values in the order of the file."""
    return {name: {} for name in Labels._fields}


@dataclass
class _Survey:
    """Judges, stretch by stretch, whether the selected rows of a table are one recording."""

    path: Path
    select: Selection
    video: Path | None
    pictures_only: bool
    present: dict[str, dict[str, None]] = field(default_factory=_values)
    chosen: dict[str, dict[str, None]] = field(default_factory=_values)
    first_line: int = 0
    _before: _Stretch | None = None
    _ends_us: dict[Labels, int] = field(default_factory=dict)
    _apart: tuple[str, str] | None = None  # The label that tells one participant's recordings apart, and the sign.

    def add(self, stretch: _Stretch) -> None:
        """Take the table's next stretch."""
        labels = stretch.labels
        is_chosen = _matches(labels, self.select)
        for name, value in zip(Labels._fields, labels, strict=True):
            if value:
                self.present[name][value] = None
                if is_chosen:
                    self.chosen[name][value] = None
        if not is_chosen:
            return
        before, self._before = self._before, stretch
        self.first_line = self.first_line or stretch.opening[0].line
        if before and before.labels != labels and not self._apart and (sign := self._break(before, stretch)):
            self._apart = "trial" if labels.trial != before.labels.trial else "stimulus", sign
        self._ends_us[labels] = stretch.last.t_us

    def _break(self, before: _Stretch, stretch: _Stretch) -> str | None:
        """Return what shows that a stretch does not carry on from the one before."""
        first, end_us = stretch.opening[0], self._ends_us.get(stretch.labels)
        # A fall to labels that have been there before is a second session, which ClockReset keeps apart.
        if first.t_us < before.last.t_us - REORDER_US and (end_us is None or self.video):
            return "the clock starts again"
        trials = {before.labels.trial, stretch.labels.trial}
        if end_us is not None and len(trials - {""}) == 2 and abs(first.t_us - end_us) < REORDER_US:
            return "they run at the same time"
        if self.video and any(row.frame < (before.last.frame or 0) for row in stretch.opening if row.frame is not None):
            return "the video starts again"
        return None

    def check(self) -> None:
        """Refuse anything but one recording that goes with the video."""
        if not self.first_line and any(self.present.values()):  # With no sample at all, the reading says why.
            wanted = " and ".join(f"{name}={value}" for name, value in self.select.items())
            choices = "; ".join(_choices(name, self.present[name]) for name in self.select)
            raise GazedError(f"{self.path} has no samples with {wanted}; it has {choices}")
        if len(self.chosen["participant"]) > 1:
            raise self._several("participant", "they are different participants'")
        films = [name for name in self.chosen["stimulus"] if name.lower().endswith(VIDEO_SUFFIXES)]
        if self.video and len(films) > 1 and not self.pictures_only:
            raise self._several("stimulus", "each has its own video")
        if self._apart:
            raise self._several(*self._apart)
        owners = [name for name in self.present["stimulus"] if self.video and _stem(name) == self.video.stem]
        if owners and films and not set(owners) & set(films):
            raise GazedError(
                f"{self.video} is the video of another recording in {self.path}; the selected one's is {films[0]}"
            )

    def _several(self, name: str, sign: str) -> GazedError:
        return GazedError(
            f"{self.path} holds several recordings ({sign}); choose one with --select: "
            + _choices(name, self.chosen[name])
        )


def _choices(name: str, values: dict[str, None]) -> str:
    listed = ", ".join(quote(f"{name}={value[:120]}") for value in islice(values, _LISTED)) or f"no {name}"
    return listed + (f" and {len(values) - _LISTED} more" if len(values) > _LISTED else "")
