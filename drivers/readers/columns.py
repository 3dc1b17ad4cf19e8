"""What `--columns` says of a table."""

import re
from dataclasses import dataclass

from ...client.protocol.errors import GazedError
from ..origins import parse_origin
from .reading import US_PER

FORM = "t=NAME:UNIT,x=NAME,y=NAME"
_KEYS = ("t", "x", "y", "valid", "stimulus", "pupil", "origin")
_BETWEEN = re.compile(r",(?=\s*\w+\s*=)")  # A name may hold commas of its own.


@dataclass(frozen=True)
class Columns:
    """The names of a table's columns. `x`, `y`, `valid` and `pupil` may each be LEFT+RIGHT, for two eyes."""

    t: str
    unit: str  # A key of US_PER.
    x: str
    y: str
    fractions: tuple[bool, bool] = (False, False)  # Whether x and y are fractions of the screen.
    valid: str | None = None
    stimulus: str | None = None
    pupil: str | None = None
    origin: str | None = None  # A key of ORIGINS, if the user gave one.


def parse_columns(text: str) -> Columns:
    """Read the option's text, or raise GazedError.

    >>> columns = parse_columns("t=Time, total:ms,x=gx:fraction,y=gy:fraction")
    >>> columns.t, columns.unit, columns.x, columns.fractions
    ('Time, total', 'ms', 'gx', (True, True))
    """
    given: dict[str, str] = {}
    for part in _BETWEEN.split(text.strip().rstrip(",")):
        key, _, value = (word.strip() for word in part.partition("="))
        if key.lower() not in _KEYS or not value:
            raise GazedError(f"--columns takes {FORM}, then valid=, stimulus=, pupil= or origin=, and not {part!r}")
        if key.lower() in given:
            raise GazedError(f"--columns has {key}= twice")
        given[key.lower()] = value
    if missing := [f"{key}=" for key in "txy" if key not in given]:
        raise GazedError(f"--columns lacks {' and '.join(missing)}; its form is {FORM}")
    t, unit = _without_suffix(given["t"], *US_PER)
    if not unit:
        raise GazedError(f"--columns needs t=NAME:UNIT, where UNIT is s, ms, us or ns, and not t={given['t']}")
    (x, x_unit), (y, y_unit) = (_without_suffix(given[axis], "fraction", "px") for axis in "xy")
    origin = parse_origin(given["origin"], "--columns") if "origin" in given else None
    fractions = x_unit == "fraction", y_unit == "fraction"
    return Columns(t, unit, x, y, fractions, given.get("valid"), given.get("stimulus"), given.get("pupil"), origin)


def _without_suffix(value: str, *suffixes: str) -> tuple[str, str]:
    name, _, suffix = (part.strip() for part in value.rpartition(":"))
    return (name, suffix.lower()) if name and suffix.lower() in suffixes else (value, "")
