"""What `saliency`, `train` and `evaluate` share."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..models import MODEL_NAMES
from .options import SOURCE, Function, read_config, source_options
from .progress import progress

if TYPE_CHECKING:
    from ..analysis.session import Session
    from ..analysis.training.dataset import Example
    from ..models.pipeline.inputs import Content

MODEL_HELP = f"A file from `gazed train`, or one of {', '.join(MODEL_NAMES)}."
CONTENT = click.Choice(["photo", "page"])


def data_options(function: Function) -> Function:
    """Add the options that `Data` holds, but for `--split`, whose default differs."""
    function = source_options(function)
    function = click.option(
        "--px-per-degree",
        "scales",
        type=click.FloatRange(0.01, 10_000),
        multiple=True,
        help="Image pixels per degree: once, or once for each folder. By default the longer side spans 33 degrees.",
    )(function)
    function = click.option("--content", type=CONTENT, help="By default what the recordings say, or photo.")(function)
    return click.argument("sources", nargs=-1, required=True, type=SOURCE, metavar="DATA...")(function)


@dataclass(frozen=True)
class Data:
    """The command line's choice of fixations to train or score on: data sets, recordings, and how to read them."""

    sources: tuple[Path, ...]
    split: str
    scales: tuple[float, ...]
    content: Content | None
    video: Path | None
    screen_video: Path | None
    select: dict[str, str]
    columns: str | None
    stimuli: Path | None
    named: bool
    config_file: Path | None
    overrides: tuple[str, ...]

    @classmethod
    def take(cls, options: dict[str, Any]) -> Data:
        """Build it from a command's options, and remove those that it uses from the dict."""
        return cls(**{field.name: options.pop(field.name) for field in fields(cls)})

    def read(self) -> tuple[list[Example], Content]:
        """Return the examples, and the kind of picture that most of them are."""
        sources = list(dict.fromkeys(self.sources))
        folders = [path for path in sources if _is_data_set(path)]
        examples = [*self._read_folders(folders), *self._read_recordings([p for p in sources if p not in folders])]
        return examples, self.content or Counter(example.content for example in examples).most_common(1)[0][0]

    def _read_folders(self, folders: Sequence[Path]) -> Iterator[Example]:
        from ..analysis.training.dataset import load_folder

        if folders and self.select:
            raise click.UsageError(f"{folders[0]} is a data set, whose rows --split chooses; leave out --select")
        if self.columns and len(folders) == len(set(self.sources)):
            raise click.UsageError(f"{folders[0]} is a data set, whose columns have fixed names; leave out --columns")
        if len(self.scales) not in (len(folders), 0, bool(folders)) or any(map(math.isnan, self.scales)):
            raise click.UsageError("give --px-per-degree once, or once for each folder; a recording has its own")
        for i, folder in enumerate(folders):
            scale = self.scales[i % len(self.scales)] if self.scales else None
            for example in load_folder(folder, None if self.split == "all" else self.split, scale):
                yield replace(example, name=str(folder / example.name)) if len(self.sources) > 1 else example

    def _read_recordings(self, paths: Sequence[Path]) -> list[Example]:
        if not paths:
            return []
        from ..analysis.training.recorded import recorded_examples

        if (self.video or self.screen_video) and len(paths) > 1:
            raise click.UsageError(f"one --{'' if self.video else 'screen-'}video fits one source")
        if examples := recorded_examples(session for path in paths for session in self._read_sessions(path)):
            return examples
        raise click.ClickException(
            "no fixation in the recordings is on a known picture; if they only name the pictures, give --stimuli"
        )

    def _read_sessions(self, path: Path) -> list[Session]:
        from ..analysis.playback import Job
        from ..analysis.session import read_sessions

        config = read_config(self.config_file, self.overrides, self.stimuli)
        job = Job(path, config, self.video, self.named, self.select, self.screen_video, self.columns)
        with progress(f"Reading {path.name}") as report:
            sessions = read_sessions(job, report)
        for session in sessions[:1]:  # They share their file's remarks.
            for warning in (*session.remarks, *(["its viewer is simulated"] if session.simulated else [])):
                click.echo(f"Warning: {path.name}: {warning}", err=True)
        return sessions


def _is_data_set(path: Path) -> bool:
    """The only other kind of folder is an export of Pupil Player or Pupil Cloud."""
    from ..drivers.readers.folders import gaze_files

    return path.is_dir() and ((path / "images").is_dir() or not gaze_files(path))
