"""`gazed watch`, `status` and `ctl`: JSON lines from, and requests to, a running daemon."""

import json
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

import click

from .options import client_options

_FILES = ("image", "depth")
_LISTS = ("rect", "clip", "size_px", "offset_px", "at")
_TEXT = ("id", "label", "participant", "name", "trial", "topic")
_TIME = re.compile(r"(?=.*[:s])((?:\d+:){0,2}\d+(?:\.\d+)?)s?")  # 90s, 1:30 or 1:02:03.5
# What bare arguments mean, in order.
_POSITIONAL = {
    "show": ("id", "image"), "mark": ("label",), "forget": ("id",), "latest": ("topic",), "regions": ("regions", "id"),
    "record_start": ("participant", "trial"), "seek": ("nth",), "speed": ("speed",), "correct": ("offset_px",),
    "participant": ("name",), "sample": ("x", "y", "t_us", "pupil"), "update": ("id", "image"), "screen": ("image",),
    "hide": ("id",), "picture": ("id",),
}  # fmt: skip


def _print(fields: Mapping[str, object]) -> None:
    import msgspec

    click.echo(msgspec.json.encode(fields))


@click.command()
@click.argument("topics", nargs=-1, metavar="[TOPIC]...")
@click.option("--count", "-n", type=click.IntRange(1), help="Stop after this many messages.")
@client_options
def watch(topics: tuple[str, ...], count: int | None, **connection: Any) -> None:
    """Print a daemon's messages as JSON lines.

    Without a TOPIC, it prints all events. Maps are printed without their pixels. It ends when a replay does.
    """
    import msgspec

    from ..client import Client, Status
    from ..client.protocol.messages import EVENTS

    topics = topics or tuple(EVENTS)
    with suppress(KeyboardInterrupt), Client(**connection) as gazed:
        for message in gazed.subscribe(*{*topics, Status.topic}):
            if message.topic in topics:
                fields = msgspec.structs.asdict(message)
                fields.pop("pixels", None)
                _print({"topic": message.topic, **fields})
                if count is not None and (count := count - 1) == 0:
                    return
            if isinstance(message, Status) and message.replay and message.replay.state == "ended":
                return


@click.command()
@client_options
def status(**connection: Any) -> None:
    """Print a daemon's status as a line of JSON."""
    from ..client import Client

    with Client(**connection) as gazed:
        _print(gazed.status())


@click.command()
@click.argument("cmd")
@click.argument("arguments", nargs=-1, metavar="[VALUE | KEY=VALUE]...")
@client_options
def ctl(cmd: str, arguments: tuple[str, ...], **connection: Any) -> None:
    """Send one request to a daemon, and print its reply.

    A value is JSON or else text. `image` and `depth` name files, and so does a value that starts with @.

    \b
      gazed ctl show menu menu.png rect=[0,0,800,600] regions=@menu.regions.json
      gazed ctl update menu menu2.png rect=0,-200,800,600
      gazed ctl hide [menu]
      gazed ctl mark "trial 1" 'values={"set_size": 4}'
      gazed ctl participant p01
      gazed ctl sample 640 512 pupil=3.1
      gazed ctl record_start p01
      gazed ctl record_stop
      gazed ctl pause | resume | seek 3 | seek 1:30 | seek 2.5s | speed 4 | timeline | time | hello
    """
    from ..client import Client
    from ..client.protocol.commands import COMMANDS

    cmd = cmd.replace("-", "_")
    if cmd not in COMMANDS:
        raise click.UsageError(f"there is no command {cmd!r}; there are: {', '.join(COMMANDS)}")
    known, positions = COMMANDS[cmd].__struct_fields__, list(_POSITIONAL.get(cmd, ()))
    request: dict[str, object] = {}
    for argument in arguments:
        key, equals, text = argument.partition("=")
        if not equals or key not in known:
            positions = [name for name in positions if name not in request]
            if not positions or (equals and positions[0] not in ("label", *_FILES)):
                raise click.UsageError(f"{cmd} does not take {argument!r}; it takes: {', '.join(known) or 'nothing'}")
            key, text = positions[0], argument
        if key == "nth" and (time := _TIME.fullmatch(text)):
            request["elapsed_us"] = round(1e6 * reduce(lambda s, part: 60 * s + float(part), time[1].split(":"), 0.0))
        else:
            request[key] = _value(key, text)
    with Client(**connection) as gazed, warnings.catch_warnings(record=True, action="always") as caught:
        _print(gazed.request(cmd, **request))
    for warning in caught:
        click.echo(f"Warning: {warning.message}", err=True)


def _value(key: str, text: str) -> object:
    if key in _TEXT:
        return text
    if key in _FILES:
        return Path(text.removeprefix("@")).read_bytes()
    if key == "regions" and not text.startswith(("@", "[")):
        text = f"@{text}"
    elif key in _LISTS and not text.startswith(("@", "[")) and "," in text:
        text = f"[{text}]"
    try:
        return json.loads(Path(text[1:]).read_bytes() if text.startswith("@") else text)
    except ValueError as error:
        if text.startswith(("@", "[", "{")):
            raise click.UsageError(f"{key} is not valid JSON: {error}") from None
        return text
