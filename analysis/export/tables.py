"""A SOURCE's messages as CSV tables and maps. docs/recordings.md describes the files."""

import csv
import re
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ...client.protocol.attention import Change, RegionEvent, RegionStats, Stats
from ...client.protocol.codec import to_json
from ...client.protocol.envelope import Message
from ...client.protocol.errors import GazedError
from ...client.protocol.messages import Blink, Fixation, Gaze, Saccade, Stimulus
from ...daemon.sources.recorded_file import RecordedFile
from ...drivers.readers.exported import RECT_COLUMNS
from ...drivers.recording.file import Recording
from ...models.pipeline import inputs
from ...models.pipeline.layer import FinishedShowing, Layer
from ...models.pipeline.participant import Turns
from ..counted import CountedFixations
from ..playback import Job, Listener, Opening, Outcome, Progress, play

_PLACE = ("stimulus", "image_x", "image_y", "screen_x", "screen_y")
_STATS = tuple(name for name in Stats.__struct_fields__ if name not in (*Message.__struct_fields__, "final", "regions"))
_EYES = ("confidence", "left_x", "left_y", "left_pupil", "right_x", "right_y", "right_pupil")
_CORRECTION = ("raw_x", "raw_y", "offset_x", "offset_y")
_CHANGE_PLACE = ("image_x", "image_y", "width_px", "height_px", "regions")
_WHOSE = ("participant", "trial")  # They end every table but that of showings, where they have always stood earlier.
_COLUMNS = {
    "gaze": ("t_us", "x", "y", "valid", *_PLACE, "shown", *RECT_COLUMNS, "pupil", "pupil_unit", *_EYES, *_CORRECTION),
    "fixations": ("start_us", "end_us", "x", "y", *_PLACE, "id", "whole_end_us"),
    "saccades": Saccade.__struct_fields__[len(Message.__struct_fields__) :],
    "blinks": ("start_us", "end_us"),
    "showings": (*_STATS, "width_px", "height_px", "px_per_degree", *_WHOSE, "maps"),
    "regions": ("stimulus", "showing", "region", *RegionStats.__struct_fields__[1:]),
    "visits": ("stimulus", "showing", "region", "start_us", "dwell_us", "changed"),
    "changes": ("stimulus", "showing", "id", "start_us", "outcome", "end_us", *_CHANGE_PLACE),
    "markers": ("t_us", "label", "values"),
}
_eyes_of = attrgetter(*_EYES)
_Cells = tuple[Any, ...]
_NO_RECT = ("",) * len(RECT_COLUMNS)
_MAPS = ("saliency", "fixations", "unseen")
FILES = (*(f"{name}.csv" for name in _COLUMNS), "events.jsonl", "maps")


def as_text(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip()[:1] in ("=", "+", "-", "@") else cell


class _Tables(Listener):
    def __init__(self, opening: Opening, folder: Path, files: ExitStack) -> None:
        super().__init__(opening)
        self._folder = folder
        self._writers: dict[str, Callable[[Iterable[Any]], object]] = {}
        for name, columns in _COLUMNS.items():
            file = files.enter_context((folder / f"{name}.csv").open("w", encoding="utf-8", newline=""))
            self._writers[name] = csv.writer(file).writerow
            self._writers[name](columns if name == "showings" else (*columns, *_WHOSE))
        self._whose = as_text(self.participant), as_text(self.trial)
        self._standing: _Cells = "0", "0", *self._whose  # The end of each gaze row.
        self._layers, self._is_intact = opening.layers, opening.is_intact
        self._begun: set[Layer] = set()
        self._top = Stimulus(t_us=0)
        self._shown: str | None = None  # Its id, as a cell.
        self._rect = _NO_RECT  # As text, so that it is not formatted for every sample.
        self._is_placing = True  # Not so while a picture is on its way out.
        self._showings = 0
        self._turns = Turns(self.participant)
        self._fixations = CountedFixations()
        self._appeared: dict[int, Change] = {}  # By id, until the outcome is known.
        self._undecided: list[tuple[_Cells, _Cells]] = []  # Rows from while a `show` is decoded, without `shown`.
        files.callback(self._decide)
        files.callback(self._write_fixations)

    def take_input(self, input: inputs.Input) -> None:
        if type(input) is not inputs.Sample:
            if isinstance(input, inputs.Start):
                self._write_fixations()
            super().take_input(input)
            self._whose = as_text(self.participant), as_text(self.trial)
            self._standing = *map(str, self.offset_px), *self._whose
            if isinstance(input, inputs.Participant):
                self._turns.add(input)
            elif isinstance(input, inputs.Mark):  # From the input, whose time is never moved to keep a topic in order.
                values = input.values and msgspec.json.encode(input.values).decode()
                row = input.t_us, input.label, values, self._turns.at(input.t_us), self.trial
                self._writers["markers"](map(as_text, row))

    def send(self, m: Message) -> None:
        if type(m) is Gaze:
            shown, rect, top = self._shown, self._rect, self._top
            if m.t_us < top.t_us or ((top.under or top.others) and m.stimulus not in (None, top.stimulus)):
                shown, rect = self._place_at(m.stimulus or top.stimulus, m.t_us)
            stimulus = m.stimulus and shown
            row = m.t_us, m.x, m.y, int(m.valid), stimulus, m.image_x, m.image_y, m.screen_x, m.screen_y
            raw = (m.x, m.y) if m.raw_x is None else (m.raw_x, m.raw_y)
            rest = m.pupil, self.setup.pupil_unit, *_eyes_of(m), *raw, *self._standing
            if self.is_changing:
                self._undecided.append((row, rest))
                return
            if self._undecided:
                self._decide()
            if m.valid:
                self._is_placing = m.image_x is not None or m.beside_x is not None
            self._writers["gaze"]((*row, shown, *(rect if self._is_placing else _NO_RECT), *rest))
        elif isinstance(m, Fixation):
            self._fixations.add(m)
        elif isinstance(m, Saccade | Blink):
            self._write(f"{m.topic}s", attrgetter(*_COLUMNS[f"{m.topic}s"])(m))
        elif isinstance(m, RegionEvent) and m.phase == "leave":
            self._write("visits", attrgetter(*_COLUMNS["visits"])(m))
        elif isinstance(m, Change):
            self._take_change(m)
        elif isinstance(m, Stimulus):
            for layer in reversed(self._layers()):
                if layer not in self._begun:
                    self._fixations.begin(layer)
            self._top, self._shown, self._begun = m, as_text(m.stimulus), set(self._layers())
            self._rect, self._is_placing = tuple(map(str, m.rect)) if m.rect else _NO_RECT, True
            self._decide()

    def _place_at(self, id: str | None, t_us: int) -> tuple[str | None, _Cells]:
        """Return the cells for a picture that is not the first in view, or has moved since the sample was taken."""
        layer = next((layer for layer in self._layers() if layer.showing.picture.id == id), None)
        hit = layer and layer.hit_screen(t_us, 0, 0)
        return as_text(id), (hit and hit[2].rect) or _NO_RECT

    def _take_change(self, change: Change) -> None:
        if change.phase == "appeared":
            self._appeared[change.id] = change
            return
        first = self._appeared.pop(change.id)
        regions = msgspec.json.encode(first.regions).decode()
        outcome = (change.phase, change.t_us) if self._is_intact(first.start_us, change.t_us) else (None, None)
        self._write(
            "changes", (first.stimulus, first.showing, first.id, first.start_us, *outcome, *first.rect, regions)
        )

    def _decide(self) -> None:
        """Write the rows that waited to learn which picture was being shown."""
        for row, rest in self._undecided:
            self._writers["gaze"]((*row, self._shown, *_NO_RECT, *rest))
        self._undecided.clear()

    def _write_fixations(self) -> None:
        for fixation, whole_end_us in self._fixations.drain():
            self._write("fixations", (*attrgetter(*_COLUMNS["fixations"][:-1])(fixation), whole_end_us))

    def _write(self, table: str, row: Iterable[Any]) -> None:
        self._writers[table]((*(int(cell) if type(cell) is bool else as_text(cell) for cell in row), *self._whose))

    def take_finished(self, finished: FinishedShowing) -> None:
        showing, stats = finished.showing, finished.stats
        self._fixations.settle(showing, stats.start_us + stats.duration_us)
        self._showings += 1
        stem = f"maps/{self._showings:04}_{re.sub(r'[^A-Za-z0-9_-]+', '-', stats.stimulus)[:60]}"
        (self._folder / "maps").mkdir(exist_ok=True)
        for kind in _MAPS:
            if (array := showing.map(f"map.{kind}")) is not None:
                np.save(self._folder / f"{stem}.{kind}.npy", array)
        scale = None if showing.scale_is_rough else showing.px_per_degree
        about = *showing.picture.size_px, scale, self.participant, self.trial, stem
        self._writers["showings"](map(as_text, (*attrgetter(*_STATS)(stats), *about)))
        for region in stats.regions:
            self._write("regions", (stats.stimulus, stats.showing, *msgspec.structs.astuple(region)))


def write_tables(job: Job, folder: Path, progress: Progress = lambda _: None) -> Outcome:
    """Write into an empty folder."""
    with ExitStack() as files:
        outcome = play(job, lambda opening: _Tables(opening, folder, files), progress)
    if isinstance(outcome.file, RecordedFile) and not job.select:  # The events are those of everybody in it.
        _write_events(outcome.file.recording, folder / "events.jsonl")
    return outcome


def _write_events(recording: Recording, path: Path) -> None:
    """What subscribers got at the time, which a later version's pipeline might not repeat exactly."""
    with path.open("wb") as file, suppress(GazedError):  # The tables have met the same damage.
        for record in recording.records(events=True):
            if isinstance(record, Message):
                file.write(to_json(record) + b"\n")
