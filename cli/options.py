"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from ..daemon.config.settings import Config

Function = TypeVar("Function", bound=Callable[..., Any])
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
SOURCE = click.Path(exists=True, path_type=Path)


def _together(*options: Callable[[Any], Any]) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def _selection(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    selection: dict[str, str] = {}
    for text in texts:
        key, _, value = (part.strip() for part in text.partition("="))
        if not value:
            raise click.BadParameter(f"{text!r} is not KEY=VALUE, such as participant=p3")
        if selection.setdefault(key.lower(), value) != value:
            raise click.BadParameter(f"{key} is given twice; one run reads one {key}")
    return selection


config_options = _together(
    click.option("--config", "config_file", type=FILE, help="A TOML file like config.toml."),
    click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Change one key. May be repeated."),
)
source_options = _together(
    click.option("--video", type=FILE, help="The scene video. Gaze is then in its pixels."),
    click.option("--screen-video", type=FILE, help="A video of the screen. It is then the picture `screen`."),
    click.option(
        "--select",
        multiple=True,
        metavar="KEY=VALUE",
        callback=_selection,
        help="One recording of a table that holds several, by participant, trial or stimulus. May be repeated.",
    ),
    click.option(
        "--columns",
        metavar="t=NAME:UNIT,x=NAME,y=NAME",
        help="Read any table. UNIT is s, ms, us or ns, and x and y may end in :fraction. Optional: valid=NAME, "
        "stimulus=NAME, pupil=NAME, and origin=centre-down, centre-up or bottom-left.",
    ),
    click.option("--stimuli", type=FOLDER, help="A folder of the pictures that were shown."),
    click.option("--named", is_flag=True, help="The file's name holds the id of the one picture that was shown."),
    config_options,
)
client_options = _together(
    click.option("--address", envvar="GAZED_CONTROL", show_envvar=True, help="The daemon's control address."),
    click.option("--timeout", "timeout_s", type=click.FloatRange(0.001, 86400), default=3.0, help="In seconds."),
    click.option("--secret-key", type=FILE, envvar="GAZED_SECRET_KEY", help="This client's key, for CURVE."),
    click.option("--server-key", type=FILE, envvar="GAZED_SERVER_KEY", help="The daemon's public key, for CURVE."),
)
addresses_option = click.option(
    "--print-addresses", is_flag=True, help="Once ready, print `hello` as a line of JSON. Useful with port 0."
)


def read_config(config_file: Path | None, overrides: tuple[str, ...], stimuli: Path | None = None) -> Config:
    """Return the configuration that `--config`, `--set` and `--stimuli` give, or raise GazedError."""
    from msgspec.structs import replace

    from ..daemon.config.loading import load_config

    config = load_config(config_file, overrides)
    return replace(config, stimuli=replace(config.stimuli, folder=stimuli)) if stimuli else config
