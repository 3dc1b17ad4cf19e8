"""SMI's Samples.txt, from IDF Converter or BeGaze."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice, pairwise, takewhile
from pathlib import Path

from ...client.protocol.errors import GazedError
from ..video.file import Video
from .gaze_file import GazeFile
from .numbers import is_missing, to_float
from .reading import Reading
from .recordings import Selection, one_recording
from .rows import Layout, Row, checked_id, image_id, message_row
from .smi_eyes import EyeColumns, EyeNames, find_eyes, has_gaze
from .stream import Stream
from .table import Table, key
from .text import Lines, readable, split

_NAMES = EyeNames(
    left="L",
    right="R",
    both="B",
    gaze="{eye} POR {axis} [px]",
    pupils=(
        ("mm", "{eye} Mapped Diameter [mm]"),
        ("mm", "{eye} Pupil Diameter [mm]"),
        ("px", "{eye} Dia {axis} [px]"),  # Unlike the live stream's, not multiplied by 32.
    ),
)
_HED_AREA_PX = (752, 480)
# iView X writes this size and distance when nobody has entered any.
_DEFAULT_GEOMETRY_MM = ([300.0, 200.0], [500.0])
_STALE_US = 2_000_000  # The frame counter has been seen to start after 0.65 s.
_UNNAMED_FORMAT = re.compile(r"(left|right)rawdiametercrpor(msg)?")
_UNNAMED_MEASURES = ("Raw", "Dia", "CR1", "POR")  # Each has an X and a Y column.
_MESSAGE_PREFIX = re.compile(r"^\s*#\s*(Message:)?", re.IGNORECASE)
_TIMECODE = re.compile(r"\s*(\d{1,3}):(\d\d):(\d\d):(\d{1,3})\s*")


def is_samples(table: Table) -> bool:
    """Whether this is the row of column names or, in a file without one, the first sample or message."""
    return table.has("Time", "Type", "Trial") or _is_row(table.names) or (table.has("Time") and has_gaze(table, _NAMES))


def open_samples(table: Table, video: Path | None, select: Selection) -> GazeFile:
    """Open the selected recording of a Samples.txt, with the geometry that its header gives."""
    header = _header(table.head[: table.start - 1], table.separator)
    if _is_row(table.names):
        table = _name_columns(table, header)
    eyes = find_eyes(table, _NAMES)
    recording = one_recording(_layout(table, eyes, video), select, video, subject=readable(header.get("subject", "")))
    if select:  # Of exports joined end to end, each has its own header.
        comments = (line for line in islice(Lines(table.path), recording.line) if line.startswith("##"))
        header |= _header(comments, table.separator)
    stream = Stream(recording.layout, "SMI samples")
    source = stream.source
    source.pupil_unit = eyes.pupil_unit
    if (line := _first_frame_line(stream.opening)) is not None:
        stream.tie_frames(line)
    area = _numbers(header.get("calibrationarea", ""))
    if len(area) == 2:
        source.area_px = round(area[0]), round(area[1])
    head_mounted = source.ties_frames or source.area_px == _HED_AREA_PX or _is_glasses(table)
    source.space = "scene" if head_mounted or video else "screen"
    source.participant = None if is_missing(recording.participant or "") else recording.participant
    size, distance = _numbers(header.get("stimulusdimensionmm", "")), _numbers(header.get("headdistancemm", ""))
    if source.space == "screen" and len(size) == 2 and len(distance) == 1 and (size, distance) != _DEFAULT_GEOMETRY_MM:
        source.screen_size_mm, source.distance_mm = (size[0], size[1]), distance[0]
    return source


def picture_in(cells: list[str], column: int | None, reading: Reading) -> str | None:
    """Read BeGaze's Stimulus column, which also names videos and web pages."""
    if column is None or column >= len(cells):
        return None
    return checked_id(image_id(cells[column]) or "", reading)


def timecode(cell: str) -> tuple[int, int] | None:
    """Return the whole seconds and the last field of h:m:s:n."""
    found = _TIMECODE.fullmatch(cell)
    return (int(found[1]) * 3600 + int(found[2]) * 60 + int(found[3]), int(found[4])) if found else None


def _layout(table: Table, eyes: EyeColumns, video: Path | None) -> Layout:
    if not eyes.gaze:
        raise GazedError(f"{table.path} has no column such as 'L POR X [px]'; export it again with Gaze Position (POR)")
    time, kind = table.column("Time"), table.find("Type")
    frame, picture = table.find("Frame"), table.find("Stimulus")
    rate_hz = Video(video).rate_hz if video and _is_glasses(table) else None
    timecode_hz = rate_hz and frame is not None and (_timecode_rate_hz(table, frame) or max(1, round(rate_hz)))
    width = len(table.names)

    def parse(cells: list[str], reading: Reading) -> Row:
        t_us = reading.time_us(cells[time])
        if kind is not None and cells[kind] != "SMP":
            if key(cells[kind]) == "msg":
                return message_row(t_us, _message(cells, kind, table.separator), reading)
            if key(cells[kind]) != "smp":
                raise ValueError(f"its type {cells[kind][:40]!r} is neither SMP nor MSG")
        if len(cells) > width:
            reading.check_width(cells)
        row = eyes.sample(t_us, cells, reading)
        row.stimulus = picture_in(cells, picture, reading)
        if frame is None or frame >= len(cells):
            return row
        if rate_hz and timecode_hz and (position := timecode(cells[frame])):
            row.video_us = round((position[0] + position[1] / timecode_hz) * 1e6)
            row.frame = round(row.video_us * rate_hz / 1e6)
        else:
            row.frame = _frame_index(cells[frame], reading)
        return row

    return Layout(table, table.decimal_mark(time, eyes.gaze, whole_times=True), parse)


def _is_glasses(table: Table) -> bool:
    return table.has("B POR X [px]")


def _is_row(cells: list[str]) -> bool:
    return len(cells) > 3 and cells[0].strip().isdecimal() and key(cells[1]) in ("smp", "msg")


def _message(cells: list[str], kind: int, separator: str) -> str:
    """The text starts at the cell with the #, and runs on through any separators that it holds itself."""
    start = next((index for index, cell in enumerate(cells) if cell.lstrip().startswith("#")), 3)
    parts = takewhile(str.strip, cells[start:]) if start > kind else cells[start : start + 1]
    return _MESSAGE_PREFIX.sub("", separator.join(parts))


def _timecode_rate_hz(table: Table, column: int) -> int | None:
    """Return how many frames the timecode counts in a second. A video with dropped frames claims fewer."""
    rows = table.first_rows()
    codes = {code for cells in rows if column < len(cells) and (code := timecode(cells[column]))}
    return 1 + max(count for _, count in codes) if len({second for second, _ in codes}) > 1 else None


def _frame_index(cell: str, reading: Reading) -> int | None:
    """Read a HED's counter. Remote trackers write -1."""
    if cell in ("", "-1"):
        return None
    try:
        index = reading.number(cell)
    except ValueError:
        return None
    return round(index) if 0 <= index < 2**31 else None


def _first_frame_line(opening: list[Row]) -> int | None:
    """Return where the frame counter starts to count, after any number left over from the recording before."""
    counted = [(row.frame, row) for row in opening if row.frame is not None]
    for (before, _), (index, row) in pairwise(counted):
        if row.t_us - opening[0].t_us > _STALE_US or index > before:
            break
        if index < before:
            return row.line
    return counted[0][1].line if len({index for index, _ in counted}) > 1 else None


def _header(lines: Iterable[str], separator: str) -> dict[str, str]:
    """Return the `## Key: value` lines, with tabs between the parts of a value."""
    lines = ("\t".join(split(line, separator)) for line in lines)
    return {key(name): value.strip() for name, _, value in (line.partition(":") for line in lines)}


def _numbers(value: str) -> list[float]:
    """Return a header's lengths, or nothing unless all are sensible."""
    try:
        numbers = [to_float(part, None) for part in value.split()]
    except ValueError:
        return []
    return numbers if all(10 <= number <= 100_000 for number in numbers) else []


def _name_columns(table: Table, header: dict[str, str]) -> Table:
    """Supply the names of the one layout that is known to come without them."""
    if not (found := _UNNAMED_FORMAT.fullmatch(key(header.get("format", "")))):
        raise GazedError(
            f"{table.path} has no row of column names, and its Format line does not say where gaze is; "
            "export it again with the column names"
        )
    names = [f"{found[1][0].upper()} {measure} {axis} [px]" for measure in _UNNAMED_MEASURES for axis in "XY"]
    return replace(table, start=table.start - 1, names=["Time", "Type", "Trial", *names])
