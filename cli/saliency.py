"""`gazed saliency`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from .model_options import CONTENT, MODEL_HELP
from .options import FILE, SOURCE
from .progress import progress

if TYPE_CHECKING:
    from ..models.pipeline.inputs import Content


@click.command()
@click.argument("images", nargs=-1, required=True, type=FILE, metavar="IMAGE...")
@click.option("-o", "--output", required=True, type=click.Path(file_okay=False, path_type=Path), help="The folder.")
@click.option("--model", "model_name", default="fast", show_default=True, help=MODEL_HELP)
@click.option("--content", type=CONTENT, default="photo", help="Photographs (the default), or pages and interfaces.")
@click.option("--depth", type=SOURCE, help="A depth file, or a folder of them named as the images are.")
@click.option("--focal-px", type=float, help="The depth camera's focal length, in the depth map's pixels.")
@click.option("--binary", is_flag=True, help="Write the most salient 40% of each map as 1, and the rest as 0.")
def saliency(
    images: tuple[Path, ...],
    output: Path,
    model_name: str,
    content: Content,
    depth: Path | None,
    focal_px: float | None,
    binary: bool,
) -> None:
    """Write each image's saliency map as <stem>.npy, and drawn over the image as <stem>.png.

    Without --depth, a depth model reads <stem>.depth.png, .npy or .mat beside the image.
    """
    import numpy as np

    from ..analysis.export.map_files import write_pair
    from ..analysis.training.dataset import read_depth
    from ..client.protocol.errors import GazedError
    from ..models import load_model
    from ..models.images import decode_image
    from ..models.saliency.model import most_salient

    model = load_model(model_name, content)
    if depth and depth.is_file() and len(images) > 1:
        raise click.UsageError("one depth file fits one image; for several, give --depth a folder")
    depths = {image: _depth_file(image, depth) if model.needs_depth else None for image in images}
    _check_targets(list(depths), [*images, *filter(None, [*depths.values(), depth])], output)
    output.mkdir(parents=True, exist_ok=True)
    failures = []
    with progress("Saliency") as report:
        for done, (image, depth_file) in enumerate(depths.items(), start=1):
            try:
                rgb = decode_image(image.read_bytes())
                attention = model.saliency(rgb, read_depth(depth_file, focal_px) if depth_file else None)
            except (GazedError, OSError) as error:
                failures.append(f"{image}: {error}")
                continue
            if binary:
                attention = most_salient(attention).astype(np.float32)
            write_pair(image, output, rgb, attention)
            report(done / len(depths))
    click.echo(f"Wrote the maps of {len(depths) - len(failures)} of {len(depths)} images to {output}")
    if failures:
        raise click.ClickException("\n".join(failures))


def _depth_file(image: Path, given: Path | None) -> Path | None:
    from ..analysis.training.dataset import find_depth

    if given is None:
        return find_depth(image.parent, image.name, (".depth",))
    return given if given.is_file() else find_depth(given, image.name)


def _check_targets(images: list[Path], inputs: list[Path], output: Path) -> None:
    """Only an earlier run's pair of map and overlay may be replaced."""
    from ..analysis.export.map_files import in_the_way

    if clashes := [stem for stem, count in Counter(image.stem.casefold() for image in images).items() if count > 1]:
        raise click.UsageError(f"several images are named {clashes[0]!r}, so their maps would overwrite each other")
    protected = {path.resolve() for path in inputs}
    for image in images:
        if path := in_the_way(image, output, protected):
            raise click.UsageError(f"{path} would be overwritten; choose another folder with -o")
