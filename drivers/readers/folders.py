"""Finds the table of gaze in a folder that is given as a SOURCE."""

from pathlib import Path

from ...client.protocol.errors import GazedError
from .pupil_cloud import is_time_series
from .table import find_table, read_head

_PLAYER, _CLOUD = "gaze_positions.csv", "gaze.csv"
_PATTERNS = (_PLAYER, f"{_PLAYER}.gz", f"*/{_PLAYER}", f"exports/*/{_PLAYER}", _CLOUD, f"{_CLOUD}.gz", f"*/{_CLOUD}")


def gaze_files(folder: Path) -> list[Path]:
    """Return the gaze of the Pupil Player or Pupil Cloud export that this folder is, or of those that it holds."""
    found = (sorted(filter(_is_pupils, folder.glob(pattern))) for pattern in _PATTERNS)
    return next(filter(None, found), [])


def gaze_file(folder: Path) -> Path:
    """Return the folder's one table of gaze, or raise GazedError."""
    found = gaze_files(folder)
    if len(found) > 1:
        maker = "Player" if found[0].name == _PLAYER else "Cloud"
        raise GazedError(f"{folder} holds {len(found)} Pupil {maker} exports; give one, such as {found[-1].parent}")
    if not found:
        example = f", such as {folder / _CLOUD}" if (folder / _CLOUD).is_file() else ""
        raise GazedError(
            f"{folder} is a folder without Pupil Player's {_PLAYER} or Pupil Cloud's {_CLOUD}; "
            f"give the folder of such an export, or a gaze file{example}"
        )
    return found[0]


def _is_pupils(path: Path) -> bool:
    """gazed's own exports have a gaze.csv too."""
    return path.name.startswith(_PLAYER) or (path.is_file() and bool(find_table(path, read_head(path), is_time_series)))
