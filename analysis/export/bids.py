"""Adds one source to a BIDS data set, new or old, without touching what is there."""

import hashlib
import re
import tempfile
from dataclasses import dataclass
from importlib.metadata import version
from itertools import count
from pathlib import Path

from ...client.protocol.codec import readable
from ...client.protocol.errors import GazedError
from ...drivers.readers.folders import gaze_file
from ..playback import Job, Progress
from ..private import private_files
from ..session import Session
from .bids_files import SOURCE_KEY, write_json, write_run

_DESCRIPTION = "dataset_description.json"
_README = """Eye tracking, exported by gazed.

Each run has its gaze samples in physio.tsv.gz, its eye movements and markers in physioevents.tsv.gz, and the pictures
that were displayed in events.tsv. The JSON files name and describe the columns.
"""


@dataclass(frozen=True)
class Run:
    """What names a run in the data set, and which eye it has."""

    participant: str | None = None  # The source's own, unless given.
    task: str | None = None  # Likewise its trial.
    session: str | None = None
    eye: str = "cyclopean"


def label(text: str, taken: frozenset[str] = frozenset()) -> str:
    """Return letters and digits alone. Text that had to change gets a hash of itself, so `p-1` and `p_1` stay apart.

    So does text that differs only in case from a taken label: some file systems would join the two.
    """
    plain = re.sub(r"[^A-Za-z0-9]", "", text)[:40]
    if plain == text and not any(other != text and other.lower() == text.lower() for other in taken):
        return text
    return f"{plain}x{hashlib.sha256(text.encode(errors='surrogateescape')).hexdigest()[:8]}"


@private_files()
def export_bids(
    job: Job, root: Path, run: Run, *, overwrite: bool = False, progress: Progress = lambda _: None
) -> tuple[Path, Session]:
    """Return the run's file of samples, and what was read."""
    if root.exists() and not (root / _DESCRIPTION).exists() and any(root.glob("[!.]*")):
        raise GazedError(f"{root} is neither empty nor a BIDS data set, which has a {_DESCRIPTION}")
    header = job.open().header
    participant, task = run.participant or header.participant or job.path.stem, run.task or header.trial or "viewing"
    names = [path.name for path in root.glob("sub-*/**/sub-*")]
    entities = [_entity("sub", participant, names)]
    entities += [_entity("ses", run.session, names)] if run.session else []
    folder = root.joinpath(*entities, "beh")
    with (gaze_file(job.path) if job.path.is_dir() else job.path).open("rb") as file:
        hasher = hashlib.file_digest(file, "sha256")
    if job.select:  # Each recording of a table is a source of its own.
        hasher.update(repr(sorted(job.select.items())).casefold().encode(errors="replace"))
    if job.columns:  # So is each eye, say.
        hasher.update(job.columns.encode(errors="replace"))
    digest = hasher.hexdigest()
    stem = _stem(folder, "_".join([*entities, _entity("task", task, names)]), digest, overwrite)
    task = readable(task)
    root.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=root) as staging:
        session = write_run(job, Path(staging), task=task, eye=run.eye, source_digest=digest, progress=progress)
        if header.participant and session.participant != header.participant and not run.participant:
            whose = f"began as that of {header.participant!r}, but has only the gaze of {session.participant!r}"
            raise GazedError(f"{job.path} {whose}. Choose one with --select participant=NAME")
        _describe(root)
        folder.mkdir(parents=True, exist_ok=True)
        for suffix in ("tsv.gz", "json"):  # The new run may have none.
            (folder / f"{stem}_recording-eye1_physioevents.{suffix}").unlink(missing_ok=True)
        for path in Path(staging).glob("stimuli/*"):
            (root / "stimuli").mkdir(exist_ok=True)
            if not (root / "stimuli" / path.name).exists():  # Its name comes from its content.
                path.replace(root / "stimuli" / path.name)
        for path in Path(staging).glob("*.*"):
            path.replace(folder / f"{stem}_{path.name}")
    _list_participant(root / "participants.tsv", entities[0])
    return folder / f"{stem}_recording-eye1_physio.tsv.gz", session


def _entity(key: str, text: str, file_names: list[str]) -> str:
    taken = frozenset(found for name in file_names for found in re.findall(rf"(?:^|_){key}-([^_.]+)", name))
    return f"{key}-{label(text, taken)}"


def _stem(folder: Path, prefix: str, source_digest: str, overwrite: bool) -> str:
    """The next free run, or the one that holds this source already."""
    for sidecar in folder.glob(f"{prefix}_run-*_recording-eye1_physio.json"):
        if f'"{SOURCE_KEY}": "{source_digest}"'.encode() in sidecar.read_bytes():
            if not overwrite:
                raise GazedError(f"this source is in {sidecar} already; replace that run with --overwrite")
            return sidecar.name.partition("_recording-")[0]
    runs = {int(number) for path in folder.glob(f"{prefix}_*") for number in re.findall(r"_run-(\d+)", path.name)}
    return f"{prefix}_run-{next(number for number in count(1) if number not in runs)}"


def _describe(root: Path) -> None:
    if not (root / _DESCRIPTION).exists():
        made_by = [{"Name": "gazed", "Version": version("gazed")}]
        fields = {
            "Name": readable(root.resolve().name),
            "BIDSVersion": "1.11.0",
            "DatasetType": "raw",
            "GeneratedBy": made_by,
        }
        write_json(root / _DESCRIPTION, fields)
        (root / "README").write_text(_README, encoding="utf-8")
        (root / "participants.tsv").write_text("participant_id\n", encoding="utf-8")


def _list_participant(path: Path, subject: str) -> None:
    lines = path.read_bytes().splitlines(keepends=True) if path.exists() else []
    if lines and not any(line.split()[:1] == [subject.encode()] for line in lines):
        ending = b"\r\n" if lines[0].endswith(b"\r\n") else b"\n"
        row = subject.encode() + b"\tn/a" * lines[0].count(b"\t") + ending
        with path.open("ab") as file:
            file.write(row if lines[-1].endswith(b"\n") else ending + row)
