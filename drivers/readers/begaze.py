"""The raw data table of newer BeGaze versions, which is how the Eye Tracking Glasses are exported."""

from pathlib import Path

from ...client.errors import GazedError
from ..source import Source
from ..video import Video
from .numbers import is_missing
from .reading import LOST, Reading
from .rows import Layout, Row, message_row
from .smi import find_eyes, mean_gaze, participant, picture_in, timecode
from .stream import Stream
from .table import Table
from .text import split

_TIME = "RecordingTime [ms]"


def is_raw_data(table: Table) -> bool:
    return table.has(_TIME)


def open_raw_data(table: Table, video: Path | None) -> Source:
    stream = Stream(_layout(table, video), "BeGaze raw data")
    source, first = stream.source, stream.opening[0]
    source.space = "scene" if video or table.has("Point of Regard Binocular X [px]") else "screen"
    if any(row.frame is not None for row in stream.opening):
        stream.tie_frames(first.line)
    column = table.find("Participant")
    if column is not None and first.line <= len(table.head):
        source.participant = participant("".join(split(table.head[first.line - 1], table.separator)[column:][:1]))
    return source


def _layout(table: Table, video: Path | None) -> Layout:
    eyes = find_eyes(table, "Point of Regard {eye} {axis} [px]", "Binocular", ("Left", "Right"))
    if not eyes:
        raise GazedError(f"{table.path} has no Point of Regard columns; export it again with them")
    time, group, category = table.column(_TIME), table.find("Category Group"), table.find("Category Binocular")
    picture, annotation = table.find("Stimulus"), table.find("Annotation Name")
    video_time = table.find("Video Time [h:m:s:ms]")
    rate_hz = Video(video).rate_hz if video else None

    def parse(cells: list[str], reading: Reading) -> Row | None:
        t_us = reading.time_us(cells[time], 1000)
        reading.check_width(cells)
        if group is not None and cells[group].strip().casefold() != "eye":
            if annotation is not None and not is_missing(cells[annotation]):
                return message_row(t_us, cells[annotation], reading)
            reading.note("rows left out because they are neither gaze nor annotations", repr(cells[group][:40]))
            return None
        x, y = mean_gaze(cells, eyes, reading)
        if x is not None and category is not None and cells[category].strip().casefold() == "blink":
            reading.note("positions read as lost because BeGaze marks them as a blink")
            x, y = LOST
        row = Row(t_us, reading.line, x, y, picture_in(cells, picture, reading))
        if rate_hz and video_time is not None and (position := timecode(cells[video_time])):
            row.frame = round((position[0] + position[1] / 1000) * rate_hz)
        return row

    return Layout(table, table.decimal_mark(time, [column for eye in eyes for column in eye]), parse)
