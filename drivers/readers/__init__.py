"""Readers for other programs' gaze files. docs/files.md says what each accepts."""

from pathlib import Path

from ...client.protocol.errors import GazedError
from .begaze import is_raw_data, open_raw_data
from .exported import PictureSize, is_exported, open_exported
from .gaze_file import GazeFile
from .plain import is_plain, open_plain
from .pupil import gaze_file, is_gaze_positions, open_gaze_positions
from .recordings import Selection, check_keys
from .refusals import refusal
from .smi import is_samples, open_samples
from .table import find_table, read_head
from .xdf import is_xdf, open_xdf

__all__ = ["Selection", "open_source"]

_RECOGNISERS = (is_plain, is_samples, is_raw_data, is_gaze_positions)


def open_source(
    path: Path, video: Path | None = None, select: Selection | None = None, picture_size: PictureSize = lambda _: None
) -> GazeFile:
    """Open a gaze file or a Pupil Player export folder, telling formats apart by content.

    `video` is the scene video, in place of any that the export has. `select`, such as {"participant": "p3"}, picks one
    recording from a table that holds several. `picture_size` lets an exported gaze.csv without the rect's columns
    recover them. Raises GazedError, saying what to give instead, unless there is one recording with a usable sample.
    """
    select = select or {}
    check_keys(select)
    if video is not None:
        _require_file(video)
    file = gaze_file(path) if path.is_dir() else path
    _require_file(file)
    if is_xdf(file):
        return open_xdf(file, video, select)
    head = read_head(file)
    table = find_table(file, head, lambda table: any(recognises(table) for recognises in _RECOGNISERS))
    if table is None:
        raise refusal(file, head)
    if is_exported(table):
        source = open_exported(table, video, select, picture_size)
    elif is_plain(table):
        source = open_plain(table, video, select)
    elif is_samples(table):
        source = open_samples(table, video, select)
    elif is_raw_data(table):
        source = open_raw_data(table, video, select)
    elif select:
        raise GazedError(f"{path} is a Pupil Player export, which holds one recording; leave out --select")
    else:
        source = open_gaze_positions(table, video)
    source.path = path
    if video is not None:
        source.video, source.space = video, "scene"
    return source


def _require_file(path: Path) -> None:
    if not path.exists():
        raise GazedError(f"{path} does not exist")
    if not path.is_file():
        raise GazedError(f"{path} is not a regular file; a pipe must be saved to a file first")
