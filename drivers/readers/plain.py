"""A CSV with the columns t_us, x and y, such as gazed's own gaze.csv."""

import re
from pathlib import Path

from ..source import Source
from .reading import Reading
from .rows import Layout, Row, checked_id, image_id
from .stream import Stream
from .table import Table

_NO_PICTURE = frozenset({"", "NA", "NaN", "nan", "<NA>", "N/A", "#N/A", "NULL", "null"})
_FORMULA_GUARD = re.compile(r"^'(?=[-=+@\t\r])")


def is_plain(table: Table) -> bool:
    return table.has("t_us", "x", "y")


def open_plain(table: Table, _video: Path | None) -> Source:
    time, x, y = (table.column(name) for name in ("t_us", "x", "y"))
    exported = table.has("image_x", "image_y")
    picture = table.find("shown" if table.has("shown") else "stimulus")
    # An export's `stimulus` is also empty while gaze is lost or beside the picture.
    no_picture = None if exported and not table.has("shown") else ""
    width = len(table.names)

    def stimulus(cell: str, reading: Reading) -> str | None:
        if exported:  # These are ids already, whatever they look like.
            return checked_id(_FORMULA_GUARD.sub("", cell.strip()), reading) or no_picture
        name = cell.strip()
        return no_picture if name in _NO_PICTURE else checked_id(image_id(name) or name, reading)

    def parse(cells: list[str], reading: Reading) -> Row:
        if len(cells) != width:
            reading.check_width(cells)
            cells = cells + [""] * (width - len(cells))  # Some writers leave out empty cells at the end.
        row = Row(reading.time_us(cells[time]), reading.line, *reading.point(cells[x], cells[y]))
        if picture is not None:
            row.stimulus = stimulus(cells[picture], reading)
        return row

    return Stream(Layout(table, table.decimal_mark(time, [x, y], whole_times=True), parse), "CSV").source
