"""`gazed train`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from .model_options import MODEL_HELP, content_option, data_argument, read_examples, scale_option
from .progress import progress

if TYPE_CHECKING:
    from ..models.inputs import Content


@click.command()
@data_argument
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The model file.")
@click.option("--model", "model_name", default="fast", show_default=True, help=f"What to start from. {MODEL_HELP}")
@content_option
@click.option("--split", default="train", show_default=True, help="The rows of fixations.csv to use, or `all`.")
@scale_option
@click.option("--from-scratch", is_flag=True, help="Forget the starting model's weights. It takes hundreds of images.")
@click.option("--gamma", type=float, help="m3, m6: the exponent, 2 unless given.")
@click.option("--iterations", type=int, help="m2, m5: how many, 5 unless given.")
@click.option("--weight", type=click.Choice(["w1", "w2"]), help="m1, m3, m4, m6: the weight, w2 unless given.")
@click.option("--gap-m", type=float, help="Depth models: the least gap in metres, 0.5 unless given.")
@click.option("--crease-deg", type=float, help="Depth models: the least angle between surfaces, 20 unless given.")
@click.option("--force", is_flag=True, help="Replace the model file if it exists.")
def train(
    sources: tuple[Path, ...],
    output: Path,
    model_name: str,
    content: "Content",
    split: str,
    scales: tuple[float, ...],
    from_scratch: bool,
    force: bool,
    **settings: float | str | None,
) -> None:
    """Fit a saliency model, and its next-fixation model, to people's fixations.

    DATA is a folder that holds fixations.csv (image,subject,index,x,y,split) and images/, or a gazed recording. Use
    the result wherever a model is named.
    """
    from ..analysis import training
    from ..models.saliency.weights import find_weights, with_settings, write_weights

    if output.exists() and not force:
        raise click.UsageError(f"{output} exists; choose another name, or replace it with --force")
    start = with_settings(find_weights(model_name, content), {k: v for k, v in settings.items() if v is not None})
    examples = read_examples(sources, split, scales)
    output.parent.mkdir(parents=True, exist_ok=True)
    trained_on = ", ".join(source.resolve().name for source in sources)
    if from_scratch:
        start = training.untrained(start)
    else:
        trained_on += f", starting from {Path(model_name).name}"
    with progress("Training") as report:
        write_weights(training.train(start, examples, trained_on, report), output)
    fixations = sum(len(example.points_xy) for example in examples)
    click.echo(f"Fitted {model_name} to {fixations:,} fixations on {len(examples):,} images, and wrote {output}")
