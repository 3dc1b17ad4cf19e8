"""Any table, read as `--columns` says."""

from pathlib import Path

from ...client.protocol.errors import GazedError
from ...models.geometry.screen import Size
from ...models.pipeline.inputs import Eye
from ..eyes import mean_position, mean_pupil
from ..origins import ORIGINS
from ..video.file import Video
from .columns import Columns
from .gaze_file import GazeFile
from .measures import is_set, pupil_size
from .plain import picture_id
from .reading import US_PER, Reading
from .recordings import Selection, one_recording
from .refusals import refusal
from .rows import Layout, Row
from .stream import Stream
from .suggestion import likely_table, listed
from .table import Table, find_table
from .units import check_fractions, check_origin, needed_size


def table_with(path: Path, head: list[str], columns: Columns) -> Table:
    """Return the table that has these columns. Raises GazedError, listing those that there are, if none does."""
    names = [name for name in (columns.t, columns.x, columns.y, columns.valid, columns.stimulus, columns.pupil) if name]

    def missing(table: Table) -> list[str]:
        return [part for name in names for part in _parts(table, name) if not table.has(part)]

    if table := find_table(path, head, lambda table: not missing(table)):
        return table
    if table := likely_table(path, head):
        raise GazedError(f"{path} has no column named {', '.join(map(repr, missing(table)))}. {listed(table)}")
    raise refusal(path, head)


def open_any_table(
    table: Table, columns: Columns, video: Path | None, select: Selection, screen_px: Size | None
) -> GazeFile:
    """Open the selected recording. With a `video`, fractions and the origin refer to its frame, not to the screen."""
    size_px = Video(video).size_px if video else screen_px
    area_px = None
    if any(columns.fractions):
        area_px = needed_size(table.path, size_px, "fractions of the screen")
    elif columns.origin not in (None, "top-left"):
        area_px = needed_size(table.path, size_px, "not counted from the top left")
    picture = table.column(columns.stimulus) if columns.stimulus else None
    layout = _layout(table, columns, picture, area_px or (0, 0))
    recording = one_recording(layout, select, video, pictures_only=True, stimulus=picture)
    if area_px and any(columns.fractions):
        check_fractions(recording.layout, area_px)
    stream = Stream(recording.layout, "table")
    if columns.origin is None:
        stream.remark(*check_origin(recording.layout, is_placed=size_px is not None))
    source = stream.source
    source.participant, source.area_px, source.is_normalised = recording.participant, area_px, all(columns.fractions)
    return source


def _parts(table: Table, name: str) -> list[str]:
    """Return the one column's name, or those of the left and the right eye."""
    return [name] if table.has(name) else [part.strip() for part in name.split("+", 1)]


def _axis(origin: float, length_px: int, *, is_fraction: bool) -> tuple[float, float]:
    """Return the pixel that 0 stands for, and the pixels to a unit. Fractions reach to the pixels' outer edges."""
    return (origin * length_px - 0.5, length_px) if is_fraction else (origin * max(0, length_px - 1), 1)


def _layout(table: Table, columns: Columns, picture: int | None, size_px: Size) -> Layout:
    def indices(name: str | None) -> list[int]:
        return [table.column(part) for part in _parts(table, name)] if name else []

    time, unit_us = table.column(columns.t), US_PER[columns.unit]
    xs, ys, flags, pupils = map(indices, (columns.x, columns.y, columns.valid, columns.pupil))
    if len(xs) != len(ys) or len(flags) > len(xs):
        raise GazedError("--columns names two eyes, as LEFT+RIGHT, in only some of x=, y= and valid=")
    flags *= len(xs) // max(1, len(flags))  # One flag may stand for both eyes.
    own_pupils = [(pupil,) for pupil in pupils] if len(pupils) == len(xs) else [(), ()]
    across, down, y_sign = ORIGINS[columns.origin or "top-left"]
    x_origin, x_scale = _axis(across, size_px[0], is_fraction=columns.fractions[0])
    y_origin, y_scale = _axis(down, size_px[1], is_fraction=columns.fractions[1])

    def eye(cells: list[str], side: int, reading: Reading) -> Eye | None:
        if flags and not is_set(cells, flags[side], reading):
            return None
        x, y = reading.point(cells[xs[side]], cells[ys[side]])
        if x is None or y is None:
            return None
        size = pupil_size(cells, own_pupils[side], reading)
        return Eye(x_origin + x * x_scale, y_origin + y * y_scale * y_sign, size)

    def parse(cells: list[str], reading: Reading) -> Row:
        cells = reading.full_width(cells)
        row = Row(reading.time_us(cells[time], unit_us), reading.line)
        first, second = eye(cells, 0, reading), None
        if len(xs) == 2:
            second = eye(cells, 1, reading)
            row.left, row.right = first, second
        row.x, row.y = mean_position(first, second)
        if own_pupils[0]:
            row.pupil = mean_pupil(first, second)
        elif pupils and row.x is not None:
            row.pupil = mean_pupil(*(Eye(pupil=pupil_size(cells, (pupils[side],), reading)) for side in (0, -1)))
        if picture is not None:
            row.stimulus = picture_id(cells[picture], reading)
        return row

    return Layout(table, table.decimal_mark(time, xs + ys, whole_times=unit_us <= 1), parse)
