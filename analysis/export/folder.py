"""Puts an export's files in place only once they are complete, and never over others unasked."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from ...client.protocol.errors import GazedError
from ..playback import Job, Outcome, Progress
from ..private import private_files
from .tables import FILES, write_tables

# A file of one of these names is an export's if its first line has these words, as it has had in every release.
_SIGNATURES = {
    "gaze.csv": "t_us x y valid stimulus image_x image_y screen_x screen_y shown",
    "fixations.csv": "start_us end_us x y stimulus image_x image_y screen_x screen_y id",
    "saccades.csv": "start_us end_us from_fixation to_fixation amplitude_deg participant trial",
    "blinks.csv": "start_us end_us participant trial",
    "showings.csv": "stimulus showing start_us duration_us width_px height_px px_per_degree participant trial maps",
    "regions.csv": "stimulus showing region dwell_us visits fixations predicted_share actual_share",
    "visits.csv": "stimulus showing region start_us dwell_us",
    "changes.csv": "stimulus showing id start_us outcome end_us regions participant trial",
    "markers.csv": "t_us label values",
    "events.jsonl": "topic t_us seq epoch",
}
_MAP_NAME = re.compile(r"\d{4,}_[\w-]*\.(saliency|fixations|unseen)\.npy")


@private_files()
def export_tables(job: Job, folder: Path, *, overwrite: bool = False, progress: Progress = lambda _: None) -> Outcome:
    """Write a source's tables and maps. `overwrite` replaces an earlier export's files, and no others."""
    old = [folder / name for name in FILES if os.path.lexists(folder / name)]
    if any(job.path.resolve().is_relative_to(path.resolve()) for path in old):
        raise GazedError(f"the export would replace its own source, {job.path}; choose another folder")
    # Only beside a gaze table, since `gazed watch` writes such events too, and anyone such markers.
    has_export = _is_exported(folder / "gaze.csv") or _is_exported(folder / "showings.csv")
    for path in old:
        if not (path.name == "maps" and path.is_dir()) and not (has_export and _is_exported(path)):
            raise _not_ours(path)
    if old and not overwrite:
        raise GazedError(f"{old[0]} exists; choose another folder, or replace the export with --overwrite")
    job.open()  # So that a source that cannot be read leaves no empty folder behind.
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=folder) as staging:
        outcome = write_tables(job, Path(staging), progress)
        for path in old:
            if path.suffix == ".csv" and _first_words(path) - _first_words(Path(staging, path.name)):
                raise _not_ours(path)  # Someone has added columns of their own.
        for path in old:
            _remove(path)
        _move(Path(staging), folder)
    return outcome


def _first_words(path: Path) -> set[bytes]:
    with path.open("rb") as file:
        return set(re.findall(rb"\w+", file.readline(4096)))


def _is_exported(path: Path) -> bool:
    if not path.is_file() or path.name not in _SIGNATURES:
        return False
    is_empty_log = path.suffix == ".jsonl" and not path.stat().st_size
    return is_empty_log or _first_words(path) >= set(_SIGNATURES[path.name].encode().split())


def _not_ours(path: Path) -> GazedError:
    return GazedError(f"{path} is not as an export left it, so not even --overwrite replaces it; choose another folder")


def _move(source: Path, target: Path) -> None:
    """Merge one folder into another, without listing a folder that can be moved whole."""
    for path in source.iterdir():
        (_move if path.is_dir() and (target / path.name).is_dir() else shutil.move)(path, target / path.name)


def _remove(path: Path) -> None:
    """Of a `maps` folder, only what an export wrote."""
    for file in [file for file in path.iterdir() if _MAP_NAME.fullmatch(file.name)] if path.is_dir() else [path]:
        file.unlink()
