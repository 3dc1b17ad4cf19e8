"""`gazed report`."""

import re
from pathlib import Path

import click

from .options import SOURCE, read_config, source_options
from .progress import progress


def _pattern(context: click.Context, parameter: click.Parameter, text: str | None) -> re.Pattern[str] | None:
    try:
        return None if text is None else re.compile(text)
    except re.error as error:
        raise click.BadParameter(f"{text} is no regular expression: {error}") from None


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, type=SOURCE)
@click.option("--output", "-o", required=True, type=click.Path(dir_okay=False, path_type=Path), help="An HTML file.")
@click.option("--overwrite", "--force", is_flag=True, help="Replace an earlier report.")
@click.option("--title", default="Gaze report", help="The page's heading.")
@click.option(
    "--participant", metavar="REGEX", callback=_pattern, help="Take the participant from each path: the first group."
)
@click.option("--compare", metavar="MODEL", multiple=True, help="Score this saliency model too. May be repeated.")
@click.option("--simulated", is_flag=True, help="Label the gaze as simulated, for files that cannot say so.")
@source_options
def report(
    sources: tuple[Path, ...],
    output: Path,
    overwrite: bool,
    title: str,
    participant: re.Pattern[str] | None,
    compare: tuple[str, ...],
    simulated: bool,
    video: Path | None,
    screen_video: Path | None,
    select: dict[str, str],
    columns: str | None,
    stimuli: Path | None,
    named: bool,
    config_file: Path | None,
    overrides: tuple[str, ...],
) -> None:
    """Write one self-contained HTML report.

    It has heat maps, scanpaths, predictions, regions, scores and data quality across all the sources. A SOURCE is a
    gazed recording, an export of SMI, EyeLink, Gazepoint, Pupil Player or Pupil Cloud, an XDF file, a CSV with
    t_us,x,y, or any table with --columns.
    """
    if screen_video and len(sources) > 1:
        raise click.UsageError("one --screen-video fits one source")
    config = read_config(config_file, overrides, stimuli)
    from ..analysis.playback import Job
    from ..analysis.report.writing import Options, write_report

    jobs = [Job(source, config, video, named, select, screen_video, columns) for source in sources]
    with progress(f"Making {output.name}") as show:
        warnings = write_report(jobs, output, Options(title, participant, compare, simulated, overwrite), show)
    for warning in warnings:
        click.echo(f"Warning: {warning}", err=True)
    click.echo(f"Wrote {output}")
