"""Puts an export's files in place only once they are complete, and never over others unasked."""

import shutil
import tempfile
from pathlib import Path

from ..client.errors import GazedError
from .playback import Job, Outcome, Progress
from .tables import FILES, write_tables


def export_tables(job: Job, folder: Path, *, overwrite: bool = False, progress: Progress = lambda _: None) -> Outcome:
    old = [folder / name for name in FILES if (folder / name).exists()]
    if any(job.path.resolve().is_relative_to(path.resolve()) for path in old):
        raise GazedError(f"the export would replace its own source, {job.path}; choose another folder")
    if old and not overwrite:
        raise GazedError(f"{old[0]} exists; choose another folder, or replace the export with --overwrite")
    job.open()  # So that a source that cannot be read leaves no empty folder behind.
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=folder) as staging:
        outcome = write_tables(job, Path(staging), progress)
        for path in old:
            _remove(path)
        _move(Path(staging), folder)
    return outcome


def _move(source: Path, target: Path) -> None:
    """Merge one folder into another, without listing a folder that can be moved whole."""
    for path in source.iterdir():
        (_move if path.is_dir() and (target / path.name).is_dir() else shutil.move)(path, target / path.name)


def _remove(path: Path) -> None:
    """Of a `maps` folder, only what an export wrote."""
    for file in path.glob("[0-9][0-9][0-9][0-9]*_*.*.npy") if path.is_dir() else (path,):
        file.unlink()
