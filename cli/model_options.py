"""What `saliency`, `train` and `evaluate` share."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..models import MODEL_NAMES
from .options import SOURCE

if TYPE_CHECKING:
    from ..analysis.dataset import Example

MODEL_HELP = f"A file from `gazed train`, or one of {', '.join(MODEL_NAMES)}."

content_option = click.option(
    "--content",
    type=click.Choice(["photo", "page"]),
    default="photo",
    show_default=True,
    help="Photographs, or pages and interfaces.",
)
data_argument = click.argument("sources", nargs=-1, required=True, type=SOURCE, metavar="DATA...")
scale_option = click.option(
    "--px-per-degree",
    "scales",
    type=click.FloatRange(0.01, 10_000),
    multiple=True,
    help="Image pixels per degree: once, or once for each folder. By default the longer side spans 33 degrees.",
)


def read_examples(sources: tuple[Path, ...], split: str, scales: tuple[float, ...]) -> "list[Example]":
    from dataclasses import replace

    from ..analysis.dataset import load_folder

    if len(scales) not in (0, 1, len(sources)) or any(map(math.isnan, scales)):
        raise click.UsageError("give --px-per-degree a number, once or once for each folder")
    examples = []
    for i, folder in enumerate(sources):
        found = load_folder(folder, None if split == "all" else split, scales[i % len(scales)] if scales else None)
        examples += [replace(e, name=str(folder / e.name)) for e in found] if len(sources) > 1 else found
    return examples
