"""Gazepoint Analysis's all_gaze.csv, and any other table whose columns have the Open Gaze API's names."""

import re
from itertools import pairwise
from pathlib import Path

from ...client.protocol.envelope import PupilUnit
from ...client.protocol.errors import GazedError
from ...models.geometry.screen import Size
from ...models.pipeline.inputs import Eye
from ..eyes import mean_pupil
from .gaze_file import GazeFile
from .measures import eye_position, has_sizes, is_set, pupil_size
from .plain import picture_id
from .reading import LOST, Reading
from .recordings import Selection, one_recording
from .rows import Layout, Row
from .stream import Stream
from .table import Table
from .text import readable
from .units import needed_size

# Analysis puts the date in the name, as in TIME(2022/09/19 13:34:49.156). R and others replace its punctuation.
_TIME = re.compile(r"time(\d.*)?")
# The unit, the names of a size and its flag, and the factor to that unit. An older Control has metres.
_PUPILS: tuple[tuple[PupilUnit, str, str, float], ...] = (
    ("mm", "PMM", "PMMV", 1),
    ("mm", "PUPILD", "PUPILV", 1000),
    ("px", "PD", "PV", 1),
)
_TELLING_ROWS = 5


def is_gazepoint(table: Table) -> bool:
    """Whether the table has Gazepoint's unfiltered point of gaze, and its time."""
    return table.has("BPOGX", "BPOGY") and any(map(_TIME.fullmatch, table.keys))


def open_gazepoint(table: Table, video: Path | None, select: Selection, screen_px: Size | None) -> GazeFile:
    """Open the selected recording. Its positions are fractions of a screen whose size it does not give."""
    if video:
        raise GazedError(f"{table.path} is Gazepoint's, with gaze on the screen; give its video with --screen-video")
    _refuse_fixations(table)
    size_px = needed_size(table.path, screen_px, "fractions of the screen")
    unit, pupils, factor = _pupil_columns(table)
    media = table.find("MEDIA_NAME")
    layout = _layout(table, size_px, pupils, factor, media)
    recording = one_recording(layout, select, None, pictures_only=True, stimulus=media)
    source = Stream(recording.layout, "Gazepoint CSV").source
    source.space, source.area_px = "screen", size_px
    source.participant, source.pupil_unit = recording.participant, unit
    return source


def _layout(table: Table, size_px: Size, pupils: list[tuple[int, ...]], factor: float, media: int | None) -> Layout:
    time = next(index for index, name in enumerate(table.keys) if _TIME.fullmatch(name))
    x_column, y_column, flag = (table.column(f"BPOG{part}") for part in "XYV")
    left_gaze, right_gaze = (table.find_all([f"{side}POG{part}" for part in "XYV"]) for side in "LR")
    user = table.find("USER")

    def eye(cells: list[str], gaze: tuple[int, ...], pupil: tuple[int, ...], reading: Reading) -> Eye | None:
        x, y = eye_position(cells, gaze, reading) if gaze and is_set(cells, gaze[2], reading) else LOST
        size = pupil_size(cells, pupil[:1], reading) if pupil and is_set(cells, pupil[1], reading) else None
        size = size and size * factor
        if x is None or y is None:
            return Eye(pupil=size) if size else None
        return Eye(*_in_pixels(x, y, size_px), size)

    def parse(cells: list[str], reading: Reading) -> Row:
        row = Row(reading.time_us(cells[time], 1_000_000), reading.line)
        cells = reading.full_width(cells)
        x, y = reading.point(cells[x_column], cells[y_column])
        # A lost sample repeats the last position and pupil, so only the flags tell.
        if is_set(cells, flag, reading) and x is not None and y is not None:
            row.x, row.y = _in_pixels(x, y, size_px)
            row.left, row.right = eye(cells, left_gaze, pupils[0], reading), eye(cells, right_gaze, pupils[1], reading)
            row.pupil = mean_pupil(row.left, row.right)
        if media is not None:
            row.stimulus = picture_id(cells[media], reading)
        if user is not None and (text := cells[user].strip()) != "0":  # The server's value until a client sets one.
            row.marker = readable(text)
        return row

    return Layout(table, table.decimal_mark(time, [x_column, y_column]), parse)


def _in_pixels(x: float, y: float, size_px: Size) -> tuple[float, float]:
    """0 and 1 are the screen's outer edges, and (0, 0) is the centre of its first pixel."""
    return x * size_px[0] - 0.5, y * size_px[1] - 0.5


def _pupil_columns(table: Table) -> tuple[PupilUnit | None, list[tuple[int, ...]], float]:
    """Return the best measure that is filled in, with the columns of the left and right pupil, and its factor."""
    for unit, size, flag, factor in _PUPILS:
        pupils = [table.find_all([side + size, side + flag]) for side in "LR"]
        if any(has_sizes(table, pupil[:1]) for pupil in pupils):
            return unit, pupils, factor
    return None, [(), ()], 1


def _refuse_fixations(table: Table) -> None:
    """The export of fixations has the same columns, and only the last row of each fixation."""
    column = table.find("FPOGID")
    ids = [] if column is None else [cells[column] for cells in table.first_rows() if column < len(cells)]
    if len(ids) >= _TELLING_ROWS and all(before != id for before, id in pairwise(ids)):
        raise GazedError(f"{table.path} is Gazepoint's export of fixations, which has no samples; give all_gaze.csv")
