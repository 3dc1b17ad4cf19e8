"""Pupil Cloud's time series of a Neon or a Pupil Invisible: gaze.csv, and the files beside it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from ...client.protocol.errors import GazedError
from ...models.geometry.lens import Lens
from ...models.pipeline.inputs import Eye
from ..eyes import mean_pupil
from ..trackers.pupil.lenses import INVISIBLE_PX, NEON_PX, pupil_lens
from ..video.file import Video
from ..video.lens_file import SCENE_CAMERA, read_lens, same_shape
from .gaze_file import ClockReset, GazeFile
from .markers import read_markers
from .measures import is_set, pupil_size
from .numbers import is_missing
from .pupil_frames import FrameTimes
from .reading import US_PER, Reading
from .recordings import Recording, Selection, one_recording
from .rows import Layout, Row
from .stream import Stream
from .table import Table, open_table

_TIME = "timestamp [ns]"
_GAZE = ("gaze x [px]", "gaze y [px]")
_PUPILS = ("pupil diameter left [mm]", "pupil diameter right [mm]")
_FRAMES = "world_timestamps.csv"
_VIDEO_NAME = re.compile(r"[0-9a-f]{8}_[\d.]+-[\d.]+")  # The start of the section's id, and its span in seconds.


class _Info(msgspec.Struct):
    wearer_name: str | None = None


def is_time_series(table: Table) -> bool:
    """Whether the table has the columns of Pupil Cloud's gaze.csv."""
    return table.has(_TIME, *_GAZE)


def open_time_series(table: Table, video: Path | None, select: Selection) -> GazeFile:
    """Open the selected recording with whatever of it is in the same folder. `video` replaces its own."""
    folder = table.path.parent
    recording = one_recording(_layout(table), select, video)
    stream = Stream(recording.layout, "Pupil Cloud export")
    source = stream.source
    source.space, source.participant = "scene", _wearer(folder) or recording.participant
    if (folder / SCENE_CAMERA).is_file():
        try:
            source.lens = read_lens(folder / SCENE_CAMERA)
        except GazedError as error:  # Not a refusal, since camera.calibration can make up for it.
            stream.remark(f"the lens is unknown: {error}")
    if eye_states := open_table(folder / "3d_eye_states.csv", _TIME, *_PUPILS):
        stream.stages.append(partial(_with_pupils, eye_states))
        source.pupil_unit = "mm"
    stream.add_messages(*read_markers(folder / "events.csv", _TIME, "ns", "name", _recording_id(recording)))
    if video := video or _own_video(folder, source.lens):
        _add_video(stream, video)
    elif any(folder.glob("*.mp4")):
        stream.remark(f"no video in {folder} is used: that needs {_FRAMES}, and --video if its name or size is unusual")
    source.area_px = source.lens.size_px if source.lens else source.area_px
    return source


def _recording_id(recording: Recording) -> str | None:
    """Return that of the rows which are read, if the table has the column."""
    layout, column = recording.layout, recording.layout.table.find("recording id")
    if column is None:
        return None
    ids = Reading(layout.table, layout.mark).rows(lambda cells, _: cells[column].strip(), layout.sift)
    return next(ids, None)


def _layout(table: Table) -> Layout:
    time, x, y = (table.column(name) for name in (_TIME, *_GAZE))
    worn, blink = table.find("worn"), table.find("blink id")

    def parse(cells: list[str], reading: Reading) -> Row:
        t_us = reading.time_us(cells[time], US_PER["ns"])
        cells = reading.full_width(cells)
        # These glasses give a position whatever the eyes do.
        if (worn is not None and not is_set(cells, worn, reading)) or not (blink is None or is_missing(cells[blink])):
            return Row(t_us, reading.line)
        return Row(t_us, reading.line, *reading.point(cells[x], cells[y]))

    return Layout(table, table.decimal_mark(time, [x, y], whole_times=True), parse)


def _wearer(folder: Path) -> str | None:
    with suppress(OSError, ValueError, msgspec.DecodeError):
        return msgspec.json.decode((folder / "info.json").read_bytes(), type=_Info).wearer_name
    return None


def _own_video(folder: Path, lens: Lens | None) -> Path | None:
    """Return the one video that is named as Pupil Cloud names them, or else the only one if it fits the lens."""
    # The camera and gaze start seconds apart, so a video is of no use without its frames' times.
    videos = list(folder.glob("*.mp4")) if (folder / _FRAMES).is_file() else []
    if len(named := [path for path in videos if _VIDEO_NAME.fullmatch(path.stem)]) == 1:
        return named[0]
    return videos[0] if len(videos) == 1 and lens and same_shape(Video(videos[0]).size_px, lens.size_px) else None


def _add_video(stream: Stream, video: Path) -> None:
    source, header = stream.source, Video(video)
    folder = source.path.parent
    # Gaze is in the camera's own pixels, even if the video has been resized.
    sizes = [source.lens.size_px] if source.lens else [NEON_PX, INVISIBLE_PX]
    source.video, source.area_px = video, next((px for px in sizes if same_shape(px, header.size_px)), None)
    if source.area_px is None:
        found, *wanted = ("{} x {}".format(*px) for px in (header.size_px, *sizes))
        raise GazedError(f"{video} is {found}, but the scene camera of {source.path} gives {' or '.join(wanted)}")
    if not (folder / SCENE_CAMERA).is_file():
        source.lens = pupil_lens(source.area_px)
    if not (folder / _FRAMES).is_file():
        stream.remark(f"{folder} has no {_FRAMES}: the first frame is put at the first sample's time")
        return
    frames = FrameTimes(folder / _FRAMES, header.frames, stream.items)
    source.items, source.ties_frames = frames.items, True
    stream.remark(*frames.warnings)


def _with_pupils(table: Table, rows: Iterator[Row | ClockReset]) -> Iterator[Row | ClockReset]:
    """Give each sample the diameters that the table has for the same eye image, which has the same time."""
    time, *columns = (table.column(name) for name in (_TIME, *_PUPILS))

    def parse(cells: list[str], reading: Reading) -> tuple[int, list[float | None]]:
        return reading.time_us(cells[time], US_PER["ns"]), [pupil_size(cells, (eye,), reading) for eye in columns]

    states = Reading(table, table.decimal_mark(time, columns)).rows(parse)
    state = next(states, None)
    for row in rows:
        if isinstance(row, Row) and row.x is not None:
            while state and state[0] < row.t_us:
                state = next(states, None)
            if state and state[0] == row.t_us:
                row.left, row.right = (Eye(pupil=size) if size else None for size in state[1])
                row.pupil = mean_pupil(row.left, row.right)
        yield row
