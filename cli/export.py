"""`gazed export`."""

from pathlib import Path

import click

from .options import SOURCE, read_config, source_options
from .progress import progress


@click.command()
@click.argument("source", type=SOURCE)
@click.option("--output", "-o", required=True, type=click.Path(file_okay=False, path_type=Path), help="A folder.")
@click.option("--overwrite", "--force", is_flag=True, help="Replace an earlier export.")
@click.option("--format", "layout", type=click.Choice(["tables", "bids"], case_sensitive=False), default="tables")
@click.option("--participant", help="For BIDS, in place of the source's own.")
@click.option("--task", help="For BIDS, in place of the source's trial.")
@click.option("--session", help="For a BIDS data set that has sessions.")
@click.option("--eye", type=click.Choice(["left", "right", "cyclopean"]), help="For BIDS: the eye that was tracked.")
@source_options
def export(
    source: Path,
    output: Path,
    overwrite: bool,
    video: Path | None,
    screen_video: Path | None,
    select: dict[str, str],
    columns: str | None,
    stimuli: Path | None,
    named: bool,
    config_file: Path | None,
    overrides: tuple[str, ...],
    layout: str,
    **run: str | None,
) -> None:
    """Write gaze, fixations, statistics and maps as files.

    SOURCE is a gazed recording, an export of SMI, EyeLink, Gazepoint, Pupil Player or Pupil Cloud, an XDF file,
    a CSV with t_us,x,y, or any table with --columns.
    """
    config = read_config(config_file, overrides, stimuli)
    entities = {name: value for name, value in run.items() if value}
    if entities and layout != "bids":
        raise click.UsageError(f"--{min(entities)} needs --format bids")
    from ..analysis.export.bids import Run, export_bids
    from ..analysis.export.folder import export_tables
    from ..analysis.playback import Job

    job = Job(source, config, video, named, select, screen_video, columns)
    with progress(f"Exporting {source.name}") as report:
        if layout == "bids":
            output, session = export_bids(job, output, Run(**entities), overwrite=overwrite, progress=report)
            warnings, error = session.warnings, session.error
        else:
            outcome = export_tables(job, output, overwrite=overwrite, progress=report)
            warnings, error = outcome.warnings, outcome.error
    for warning in warnings:
        click.echo(f"Warning: {warning}", err=True)
    if error:
        raise click.ClickException(f"{error}. What could be read is in {output}")
    click.echo(f"Wrote {output}")
