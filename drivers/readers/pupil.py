"""A Pupil Player export: gaze_positions.csv, with world.mp4 and world_timestamps.csv beside it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ...client.protocol.errors import GazedError
from ...models.geometry.lens import Lens
from ...models.geometry.screen import Size
from ..trackers.pupil.lenses import pupil_lens
from ..trackers.pupil.merger import usable_point
from ..trackers.pupil.shapes import to_pixels
from ..video.file import Video
from ..video.lens_file import SCENE_CAMERA, read_lens, read_lenses, same_shape
from .gaze_file import GazeFile, Item
from .markers import read_markers, with_messages
from .pupil_diameters import Diameters, find_diameters
from .pupil_eyes import EyeRow, merged
from .pupil_frames import FrameTimes
from .reading import LOST, Reading
from .rows import Layout, Row
from .stream import Stream
from .table import Table
from .timeline import in_order, to_items

_DEFAULT_SIZE_PX = (1280, 720)  # Pupil Capture's default for the world camera.
_VIDEO = "world.mp4"
_OLD_VIDEO = "world_viz.mp4"
_OLD_TIMES = ("timestamp", "world_timestamp")  # What Player called gaze_timestamp before 2019.


def is_gaze_positions(table: Table) -> bool:
    """Whether the table has the columns of Pupil Player's gaze_positions.csv, of any version."""
    if not table.has("norm_pos_x", "norm_pos_y"):
        return False
    # The pupil_positions.csv of those versions has the same columns, and a diameter.
    is_old = any(map(table.has, _OLD_TIMES)) and table.has("confidence") and not table.has("diameter")
    return is_old or table.has("gaze_timestamp")


def open_gaze_positions(table: Table, video: Path | None) -> GazeFile:
    """Open the export that `table` is in. `video` replaces its own."""
    folder = table.path.parent
    video = video or next(filter(Path.is_file, (folder / _VIDEO, folder / _OLD_VIDEO)), None)
    if video and video.name == "scene.mp4" and video.absolute().parent.name.startswith("iMotions"):
        raise GazedError(f"{video} is undistorted, and {table.path.name} is not; give the export's {_VIDEO} as --video")
    header = Video(video) if video else None
    annotations, remarks = read_markers(folder / "annotations.csv", "timestamp", "s", "label")
    lens = None
    try:
        lens = _lens(folder, video, header.size_px if header else None)
    except GazedError as error:  # Not a refusal, since camera.calibration can make up for it.
        remarks.append(f"the lens is unknown: {error}")
    size_px = header.size_px if header else lens.size_px if lens else _DEFAULT_SIZE_PX
    layout = _layout(table, size_px)
    source = Stream(layout, "Pupil Player export").source
    source.space, source.area_px, source.video, source.lens = "scene", size_px, video, lens
    source.is_normalised = True
    pupils = find_diameters(folder)
    source.pupil_unit = "mm" if pupils else None

    def gaze() -> Iterator[Item]:
        reading = Reading(table, layout.mark)
        source.progress = lambda: reading.lines.progress
        diameters = Diameters(pupils) if pupils else None
        rows = merged(in_order(reading.rows(layout.parse), reading), diameters.diameter_mm if diameters else None)
        try:
            yield from to_items(with_messages(annotations, rows), reading, None)
        finally:
            source.warnings[:] = remarks + reading.warnings() + (diameters.reading.warnings() if diameters else [])

    source.items = gaze
    if video is None or header is None:
        if lens is None:
            size = "{} x {}".format(*size_px)
            remarks.append(f"{folder} has no {_VIDEO}: gaze is scaled to {size} or camera.gaze_area_px; give --video")
    elif times := _frame_times_file(folder, video):
        frames = FrameTimes(times, header.frames, gaze)
        source.items, source.ties_frames = frames.items, True
        remarks += frames.warnings
    else:
        remarks.append(f"{folder} has no world_timestamps.csv: the first frame is put at the first sample's time")
    source.warnings[:] = remarks
    return source


def _frame_times_file(folder: Path, video: Path) -> Path | None:
    """Older exports have the times only as NumPy's file beside the video, as every recording does."""
    paths = folder / "world_timestamps.csv", video.with_name(f"{video.stem}_timestamps.npy")
    return next(filter(Path.is_file, paths), None)


def _layout(table: Table, size_px: Size) -> Layout:
    time_name = next(filter(table.has, ("gaze_timestamp", *_OLD_TIMES)))
    time, x_column, y_column = (table.column(name) for name in (time_name, "norm_pos_x", "norm_pos_y"))
    confidence, base_data = table.find("confidence"), table.find("base_data")

    def parse(cells: list[str], reading: Reading) -> Row:
        t_us = reading.time_us(cells[time], 1_000_000)
        reading.check_width(cells)
        gaze, point = reading.point(cells[x_column], cells[y_column]), None
        # Here confidence decides whether there is gaze, so a cell that is no number makes the row a bad one.
        sureness = None if confidence is None else reading.number(cells[confidence])
        if gaze[0] is not None:
            point = usable_point(gaze, 1 if sureness is None else sureness)
        detections = tuple(cells[base_data].split()) if base_data is not None and base_data < len(cells) else ()
        eyes = "".join(detection.rpartition("-")[2] for detection in detections)
        x, y = to_pixels(point, size_px) if point else LOST
        row = EyeRow(t_us, reading.line, x, y, eyes=eyes, detections=detections)
        row.confidence = sureness if sureness is not None and 0 <= sureness <= 1 else None
        return row

    return Layout(table, table.decimal_mark(time, [x_column, y_column]), parse)


def _lens(folder: Path, video: Path | None, frame_px: Size | None) -> Lens | None:
    """Return the world camera's lens at the video's size, or without a video at the size that it recorded."""
    folder = folder.resolve()
    places = [folder, folder.parent.parent] if folder.parent.name == "exports" else [folder]
    paths = (place / name for place in places for name in ("world.intrinsics", SCENE_CAMERA))
    path = next(filter(Path.is_file, paths), None)
    lenses = read_lenses(path) if path else []
    if len(lenses) == 1 and (frame_px is None or same_shape(lenses[0].size_px, frame_px)):
        return lenses[0].scaled(frame_px or lenses[0].size_px)  # The file tells the mode, even of a resized video.
    if frame_px is None:
        return None
    mode_px = frame_px
    if video and video.resolve() != folder / _VIDEO and (folder / _VIDEO).is_file():
        with suppress(GazedError):  # The export's own video shows the camera's mode; another may have been resized.
            mode_px = Video(folder / _VIDEO).size_px
    lens = read_lens(path, mode_px) if path else pupil_lens(mode_px)
    return lens.scaled(frame_px) if lens and same_shape(lens.size_px, frame_px) else None
