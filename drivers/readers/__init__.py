"""Readers for other programs' gaze files. docs/files.md says what each accepts."""

from pathlib import Path

from ...client.protocol.errors import GazedError
from ...models.geometry.screen import Size
from .any_table import open_any_table, table_with
from .begaze import is_raw_data, open_raw_data
from .columns import parse_columns
from .exported import PictureSize, is_exported, open_exported
from .eyelink import is_asc, open_asc
from .folders import gaze_file
from .gaze_file import GazeFile
from .gazepoint import is_gazepoint, open_gazepoint
from .plain import is_plain, open_plain
from .pupil import is_gaze_positions, open_gaze_positions
from .pupil_cloud import is_time_series, open_time_series
from .recordings import Selection, check_keys
from .refusals import refusal
from .smi import is_samples, open_samples
from .table import find_table, read_head
from .xdf import is_xdf, open_xdf

__all__ = ["Selection", "open_source"]

_RECOGNISERS = (is_plain, is_samples, is_raw_data, is_gazepoint, is_time_series, is_gaze_positions)


def open_source(
    path: Path,
    video: Path | None = None,
    select: Selection | None = None,
    picture_size: PictureSize = lambda _: None,
    *,
    columns: str | None = None,
    screen_px: Size | None = None,
) -> GazeFile:
    """Open a gaze file or the folder of a Pupil export, telling formats apart by content.

    `video` is the scene video, in place of any that the export has. `select`, such as {"participant": "p3"}, picks one
    recording from a table that holds several. `picture_size` places the pictures of a file that does not give their
    sizes. `columns`, such as "t=time:ms,x=gx,y=gy", reads any table. `screen_px` is needed where positions are
    fractions of the screen, or do not count from its top left. Raises GazedError, saying what to give instead, unless
    there is one recording with a usable sample.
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
    if columns is not None:
        named = parse_columns(columns)
        source = open_any_table(table_with(file, head, named), named, video, select, screen_px)
    elif is_asc(head):
        _refuse_selection(select, path, "an EyeLink ASC file")
        source = open_asc(file, head, picture_size)
    elif (table := find_table(file, head, lambda table: any(knows(table) for knows in _RECOGNISERS))) is None:
        raise refusal(file, head)
    elif is_exported(table):
        source = open_exported(table, video, select, picture_size)
    elif is_plain(table):
        source = open_plain(table, video, select, screen_px)
    elif is_samples(table):
        source = open_samples(table, video, select)
    elif is_raw_data(table):
        source = open_raw_data(table, video, select)
    elif is_gazepoint(table):
        source = open_gazepoint(table, video, select, screen_px)
    elif is_time_series(table):
        source = open_time_series(table, video, select)
    else:
        _refuse_selection(select, path, "a Pupil Player export")
        source = open_gaze_positions(table, video)
    source.path = path
    if video is not None:
        source.video, source.space = video, "scene"
    return source


def _refuse_selection(select: Selection, path: Path, kind: str) -> None:
    if select:
        raise GazedError(f"{path} is {kind}, which holds one recording; leave out --select")


def _require_file(path: Path) -> None:
    if not path.exists():
        raise GazedError(f"{path} does not exist")
    if not path.is_file():
        raise GazedError(f"{path} is not a regular file; a pipe must be saved to a file first")
