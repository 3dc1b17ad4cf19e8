"""An EyeLink's ASC file, as edf2asc writes it: blocks of samples, with events and messages between them."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from ...client.protocol.errors import GazedError
from ...models.pipeline.inputs import Eye
from ..eyes import mean_position, mean_pupil
from .exported import PictureSize
from .eyelink_survey import Survey
from .gaze_file import GazeFile
from .reading import Reading
from .rows import Layout, Row
from .stream import Stream
from .table import Table

_SIGN = re.compile(r"\*\*\s+(CONVERTED FROM|TYPE:\s+EDF)|START\s+\d\S*\s+(LEFT|RIGHT)\s")
_MISSING_DATA = -32768  # In place of the usual dot, where the converter was asked for a number.
_UNTRACKED = ["", "", ""]


def is_asc(head: list[str]) -> bool:
    """Whether these first lines have the converter's preamble or the start of a block."""
    return any(map(_SIGN.match, head))


def open_asc(path: Path, head: list[str], picture_size: PictureSize) -> GazeFile:
    """Open the file, with all its blocks as one recording. `picture_size` places the pictures that it names."""
    table = Table(path, head, 0, "\t", [])
    survey = Survey(table, picture_size)
    coordinates = survey.coordinates

    def eye(x_cell: str, y_cell: str, pupil_cell: str, reading: Reading) -> Eye | None:
        if not x_cell:
            return None
        x, y = reading.point(x_cell, y_cell)
        if x is None or y is None or x == _MISSING_DATA:
            return None
        size = reading.number(pupil_cell)
        return Eye(*coordinates.to_screen(x, y), size if 0 < size < math.inf else None)

    def parse(cells: list[str], reading: Reading) -> Row:
        left, right = eye(cells[1], cells[2], cells[3], reading), eye(cells[4], cells[5], cells[6], reading)
        x, y = mean_position(left, right)
        t_us = reading.time_us(cells[0], 1000)
        return Row(t_us, reading.line, x, y, pupil=mean_pupil(left, right), left=left, right=right)

    stream = Stream(Layout(table, ".", parse, _samples), "EyeLink ASC")
    stream.add_messages(survey.messages, survey.warnings)
    source = stream.source
    source.space, source.area_px, source.pupil_unit = "screen", coordinates.size_px, "arbitrary"
    return source


def _samples(records: Iterator[list[str]], reading: Reading) -> Iterator[list[str]]:
    """Yield each sample as its time and then x, y and pupil of the left and the right eye, whichever its block has.

    Velocities, the input port and the remote mode's target all come after those, and are left out.
    """
    left = right = is_2000_hz = False
    before = ""
    for cells in records:
        words = " ".join(cells).split()
        if not words:
            continue
        first = words[0]
        if first[0].isdigit():
            if is_2000_hz and first == before and first.isdecimal():
                words[0] += ".5"  # Unless it is asked for fractions, the converter writes each millisecond twice.
            before = first
            if left and right:
                yield words
            elif left:
                yield words[:4] + _UNTRACKED
            elif right:
                yield words[:1] + _UNTRACKED + words[1:4]
        elif first in ("START", "SAMPLES"):
            left, right = "LEFT" in words, "RIGHT" in words
            is_2000_hz = any(word.startswith("2000") for word in words[2:])
            if first == "SAMPLES" and (kind := {"HREF", "PUPIL"}.intersection(words[1:2])):
                raise GazedError(
                    f"{reading.table.path}, line {reading.line}: the samples are {kind.pop()} positions, which are not "
                    "on the screen; convert the EDF again with gaze positions (edf2asc -sg)"
                )
        elif first == "END":  # Between blocks, a line of numbers is part of a calibration's report.
            left = right = False
