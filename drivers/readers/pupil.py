"""A Pupil Player export: gaze_positions.csv, with world.mp4 and world_timestamps.csv beside it."""

import heapq
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path

from ...client.errors import GazedError
from ...models.geometry import Size
from ..pupil.shapes import MIN_CONFIDENCE, to_pixels
from ..source import FrameTime, Item, Source
from ..video import Video
from .reading import Reading
from .rows import Layout, Row
from .stream import Stream
from .table import Table, find_table, read_head
from .timeline import in_order

_DEFAULT_SIZE_PX = (1280, 720)  # Pupil Capture's default for the world camera.
_GAZE = "gaze_positions.csv"
_FRAME_TIME = "timestamps [seconds]"


def gaze_file(folder: Path) -> Path:
    """Find the gaze table in an export's folder, or in a recording's folder that has one export."""
    for pattern in (_GAZE, f"{_GAZE}.gz", f"*/{_GAZE}", f"exports/*/{_GAZE}"):
        found = sorted(folder.glob(pattern))
        if len(found) > 1:
            raise GazedError(f"{folder} holds {len(found)} Pupil Player exports; give one, such as {found[-1].parent}")
        if found:
            return found[0]
    raise GazedError(f"{folder} is a folder without {_GAZE}; give a gaze file, or the folder of a Pupil Player export")


def is_gaze_positions(table: Table) -> bool:
    return table.has("gaze_timestamp", "norm_pos_x", "norm_pos_y")


def open_gaze_positions(table: Table, video: Path | None) -> Source:
    folder = table.path.parent
    if video is None and (folder / "world.mp4").is_file():
        video = folder / "world.mp4"
    header = Video(video) if video else None
    size_px = header.size_px if header else _DEFAULT_SIZE_PX
    stream = Stream(_layout(table, size_px), "Pupil Player export")
    source = stream.source
    source.space, source.area_px, source.video = "scene", size_px, video
    if header is None:
        stream.remark(f"{folder} has no world.mp4: gaze is scaled to {size_px[0]} x {size_px[1]}; give --video")
    elif (folder / "world_timestamps.csv").is_file():
        _tie_frames(stream, folder / "world_timestamps.csv", header.frames)
    else:
        stream.remark(f"{folder} has no world_timestamps.csv: the first frame is put at the first sample's time")
    return source


def _layout(table: Table, size_px: Size) -> Layout:
    time, x_column, y_column = (table.column(name) for name in ("gaze_timestamp", "norm_pos_x", "norm_pos_y"))
    confidence = table.find("confidence")

    def parse(cells: list[str], reading: Reading) -> Row:
        t_us = reading.time_us(cells[time], 1_000_000)
        reading.check_width(cells)
        gaze = reading.point(cells[x_column], cells[y_column])
        if gaze[0] is None or (confidence is not None and not reading.number(cells[confidence]) >= MIN_CONFIDENCE):
            return Row(t_us, reading.line)
        return Row(t_us, reading.line, *to_pixels(gaze, size_px))

    return Layout(table, table.decimal_mark(time, [x_column, y_column]), parse)


def _tie_frames(stream: Stream, path: Path, video_frames: int) -> None:
    """Match frames by time, since a trimmed export's world_index counts the frames of the untrimmed video."""
    table = find_table(path, read_head(path), lambda table: table.has(_FRAME_TIME))
    if table is None:
        raise GazedError(f"{path} has no column '# {_FRAME_TIME}'; export it again with the World Video Exporter")
    time = table.column(_FRAME_TIME)
    mark = table.decimal_mark(time, [])

    def frame_times(reading: Reading) -> Iterator[FrameTime]:
        def parse(cells: list[str], reading: Reading) -> Row:
            return Row(reading.time_us(cells[time], 1_000_000), reading.line)

        def numbered() -> Iterator[Row]:
            for index, row in enumerate(reading.rows(parse)):
                row.frame = index + reading.skipped  # A row that cannot be read still stands for a frame.
                yield row

        last = -1
        for row in in_order(numbered(), reading):
            if not isinstance(row, Row):
                return
            if row.frame is not None and row.frame > last:
                last = row.frame
                yield FrameTime(row.t_us, last)

    def items() -> Iterator[Item]:
        # On equal times the merge takes from its first argument, so a frame precedes its samples.
        return heapq.merge(frame_times(Reading(table, mark)), stream.items(), key=attrgetter("t_us"))

    check = Reading(table, mark)
    listed = 1 + max((frame.index for frame in frame_times(check)), default=-1)
    for warning in check.warnings():
        stream.remark(warning)
    if listed != video_frames:
        stream.remark(f"{path.name} lists {listed} frames but the video has {video_frames}: is it this export's?")
    stream.source.items, stream.source.ties_frames = items, True
