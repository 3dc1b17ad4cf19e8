"""`gazed export`."""

from pathlib import Path

import click

from .options import SOURCE, read_config, source_options
from .progress import progress


@click.command()
@click.argument("source", type=SOURCE)
@click.option("--output", "-o", required=True, type=click.Path(file_okay=False, path_type=Path), help="A folder.")
@click.option("--overwrite", "--force", is_flag=True, help="Replace an earlier export.")
@source_options
def export(
    source: Path,
    output: Path,
    overwrite: bool,
    video: Path | None,
    stimuli: Path | None,
    named: bool,
    config_file: Path | None,
    overrides: tuple[str, ...],
) -> None:
    """Write gaze, fixations, statistics and maps as files.

    SOURCE is a gazed recording, an SMI text export, a Pupil Player export folder, or a CSV with t_us,x,y.
    """
    config = read_config(config_file, overrides, stimuli)
    from ..analysis.export import export_tables
    from ..analysis.playback import Job

    with progress(f"Exporting {source.name}") as report:
        outcome = export_tables(Job(source, config, video, named), output, overwrite=overwrite, progress=report)
    for warning in outcome.warnings:
        click.echo(f"Warning: {warning}", err=True)
    if outcome.error:
        raise click.ClickException(f"{outcome.error}. What came before is in {output}")
    click.echo(f"Wrote {output}")
