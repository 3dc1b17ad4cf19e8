"""`gazed replay`."""

from pathlib import Path
from typing import Literal

import click

from .options import SOURCE, addresses_option, read_config, source_options


def _speed(text: str) -> float | Literal["max"]:
    if text == "max":
        return "max"
    try:
        if 1e-3 <= float(text) <= 1e6:
            return float(text)
    except ValueError:
        pass
    raise click.BadParameter(f"{text!r} is neither a positive factor, such as 0.5 or 4, nor max")


@click.command()
@click.argument("source", type=SOURCE)
@click.option("--speed", type=_speed, default="1", metavar="X", help="A factor, or max: as fast as subscribers read.")
@click.option("--loop", is_flag=True, help="Start again at the end.")
@click.option("--wait", is_flag=True, help="Hold until a subscriber is there.")
@click.option("--paused", is_flag=True, help="Hold until the `resume` command.")
@click.option("--stay", is_flag=True, help="Keep serving after the end.")
@source_options
@addresses_option
def replay(
    source: Path,
    speed: float | Literal["max"],
    video: Path | None,
    screen_video: Path | None,
    select: dict[str, str],
    columns: str | None,
    stimuli: Path | None,
    config_file: Path | None,
    overrides: tuple[str, ...],
    print_addresses: bool,
    **flags: bool,
) -> None:
    """Serve gaze from a recording or a tracker's file.

    SOURCE is a gazed recording, an export of SMI, EyeLink, Gazepoint, Pupil Player or Pupil Cloud, an XDF file,
    a CSV with t_us,x,y, or any table with --columns.
    """
    config = read_config(config_file, overrides, stimuli)
    from ..daemon.sources.opening import open_file
    from ..daemon.sources.paced_replay import Play
    from ..daemon.wiring import replay_service
    from .serving import run_and_exit, serve, start_logging

    async def main() -> None:
        file = open_file(source, config, video, select, screen_video, columns)
        await serve(replay_service(config, file, Play(speed, **flags)), print_addresses)

    start_logging()
    run_and_exit(main)
