"""`gazed evaluate`."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from .model_options import MODEL_HELP, Data, data_options
from .progress import progress

if TYPE_CHECKING:
    from ..analysis.training.evaluation import Score

Table = list[dict[str, Any]]

_HEADINGS = {
    "auc_judd": "AUC-Judd", "shuffled_auc": "sAUC", "nss": "NSS", "cc": "CC", "sim": "SIM",
    "information_gain": "IG", "kl": "KL", "next_fixation_gain": "next IG",
}  # fmt: skip


@click.command()
@click.option("--model", "model_names", multiple=True, default=["fast"], help=f"May be repeated. {MODEL_HELP}")
@click.option("--split", default="val", show_default=True, help="The rows of fixations.csv to use, or `all`.")
@click.option("--first", type=click.IntRange(1), metavar="N", help="Score only each viewing's first N fixations.")
@click.option("--per-image", is_flag=True, help="Add a table with a row for each image.")
@click.option("--per-viewer", is_flag=True, help="Add a table with a row for each viewer.")
@click.option("--json", "as_json", is_flag=True, help="Print the tables as one JSON object.")
@data_options
def evaluate(
    model_names: tuple[str, ...],
    first: int | None,
    per_image: bool,
    per_viewer: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Score models against people's fixations, and compare them by paired t-tests.

    DATA is as for `gazed train`. Higher is better for every measure. IG is in bits per fixation over the centre bias,
    and `next IG` is the same for the next-fixation model. KL and s are the measures of the two papers.
    """
    from ..analysis.training import evaluation
    from ..models import load_model

    data = Data.take(options)
    by_content = defaultdict(list)
    for example in data.read()[0]:
        by_content[data.content or example.content].append(example.first(first))
    scores: list[Score] = []
    for content, examples in by_content.items():
        models = [load_model(name, content) for name in dict.fromkeys(model_names)]
        with progress("Scoring") as report:
            scores += evaluation.evaluate(models, examples, per_viewer=per_viewer, report=report)
    pooled = [score for score in scores if score.viewer is None]
    tables = {
        "models": _averages(pooled, "model"),
        "images": _averages(pooled, "model", "image") if per_image else [],
        "viewers": _averages([score for score in scores if score.viewer is not None], "model", "viewer"),
        "t_tests": [comparison._asdict() for comparison in evaluation.compare(pooled)],
    }
    click.echo(json.dumps(tables) if as_json else "\n\n".join(_text(table) for table in tables.values() if table))


def _averages(scores: Sequence[Score], *keys: str) -> Table:
    from ..analysis.training.evaluation import average

    groups = defaultdict(list)
    for score in scores:
        groups[tuple(getattr(score, key) for key in keys)].append(score)
    return [
        dict(zip(keys, labels, strict=True))
        | {"images": len(group), "fixations": sum(score.fixations for score in group)}
        | average(group)
        for labels, group in groups.items()
    ]


def _text(table: Table) -> str:
    columns = []
    for key, example in table[0].items():
        cells = [_HEADINGS.get(key, key), *(_cell(key, row[key]) for row in table)]
        pad, width = str.ljust if isinstance(example, str) else str.rjust, max(map(len, cells))
        columns.append([pad(cell, width) for cell in cells])
    return "\n".join("  ".join(line) for line in zip(*columns, strict=True))


def _cell(key: str, value: str | float | None) -> str:
    if isinstance(value, float):
        return f"{value:.2g}" if key == "p" else f"{value:.3f}"
    if key == "metric":
        return _HEADINGS.get(str(value), str(value))
    return "-" if value is None else "".join(c if c.isprintable() else "?" for c in str(value))
