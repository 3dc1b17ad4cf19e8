"""Readers for other programs' gaze files. docs/files.md says what each accepts."""

from pathlib import Path

from ...client.errors import GazedError
from ..source import Source
from .begaze import is_raw_data, open_raw_data
from .plain import is_plain, open_plain
from .pupil import gaze_file, is_gaze_positions, open_gaze_positions
from .refusals import refusal
from .smi import is_samples, open_samples
from .table import candidates, read_head

__all__ = ["open_source"]

_FORMATS = (
    (is_plain, open_plain),
    (is_samples, open_samples),
    (is_raw_data, open_raw_data),
    (is_gaze_positions, open_gaze_positions),
)


def open_source(path: Path, video: Path | None = None) -> Source:
    """Open a gaze file or a Pupil Player export folder, telling formats apart by content.

    `video` is the scene video, in place of any that the export has. Raises GazedError, saying what to give instead,
    unless there is at least one usable sample.
    """
    if video is not None:
        _require_file(video)
    file = gaze_file(path) if path.is_dir() else path
    _require_file(file)
    head = read_head(file)
    for table in candidates(file, head):
        for recognises, open_table in _FORMATS:
            if recognises(table):
                source = open_table(table, video)
                source.path = path
                if video is not None:
                    source.video, source.space = video, "scene"
                return source
    raise refusal(file, head)


def _require_file(path: Path) -> None:
    if not path.exists():
        raise GazedError(f"{path} does not exist")
    if not path.is_file():
        raise GazedError(f"{path} is not a regular file; a pipe must be saved to a file first")
