"""A CSV with the columns t_us, x and y."""

from collections.abc import Callable
from pathlib import Path

from ...models.geometry.screen import Size
from .gaze_file import GazeFile
from .plain_measures import with_measures
from .reading import Reading
from .recordings import Selection, one_recording
from .rows import Layout, Row, checked_id, image_id
from .stream import Stream
from .table import Table
from .units import check_origin

_NO_PICTURE = frozenset({"", "NA", "NaN", "nan", "<NA>", "N/A", "#N/A", "NULL", "null"})


def is_plain(table: Table) -> bool:
    """Whether the table has the three columns that a plain CSV needs."""
    return table.has("t_us", "x", "y")


def open_plain(table: Table, video: Path | None, select: Selection, screen_px: Size | None) -> GazeFile:
    """Open the selected recording of a plain CSV."""
    recording = one_recording(plain_layout(table, picture_id), select, video, pictures_only=True)
    layout, pupil_unit = with_measures(recording.layout)
    stream = Stream(layout, "CSV")
    stream.remark(*check_origin(recording.layout, is_placed=bool(screen_px or video)))
    source = stream.source
    source.participant, source.pupil_unit = recording.participant, pupil_unit
    return source


def plain_layout(table: Table, id_of: Callable[[str, Reading], str | None] | None) -> Layout:
    """Return the way to read a CSV's times, gaze and pictures.

    `id_of` makes Row.stimulus of the cell that names the picture. Without it, no row has a picture.
    """
    time, x, y = (table.column(name) for name in ("t_us", "x", "y"))
    picture = table.find_any(("shown", "stimulus"))

    def parse(cells: list[str], reading: Reading) -> Row:
        cells = reading.full_width(cells)
        row = Row(reading.time_us(cells[time]), reading.line, *reading.point(cells[x], cells[y]))
        if id_of and picture is not None:
            row.stimulus = id_of(cells[picture], reading)
        return row

    return Layout(table, table.decimal_mark(time, [x, y], whole_times=True), parse)


def picture_id(cell: str, reading: Reading) -> str:
    """Return the id of the picture that a cell names, or an empty text for none."""
    name = cell.strip()
    return "" if name in _NO_PICTURE else checked_id(image_id(name) or name, reading)
