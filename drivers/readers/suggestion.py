"""Guesses at an unknown table, to show its user a `--columns` to try. Nothing is ever read by these guesses."""

import math
import re
from itertools import islice, pairwise
from pathlib import Path
from shlex import quote
from statistics import median

from .numbers import to_float
from .reading import US_PER
from .table import Table, candidates
from .text import readable, split

_LISTED = 80
_JUDGED_ROWS = 5
_STEPS_US = (250, 250_000)  # From 4 kHz to 4 Hz, which only one unit fits.
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_TIME = re.compile(r"time|stamp|^ts?(?![a-z])", re.IGNORECASE)
_GAZE = re.compile(r"gaze|por|pog|regard", re.IGNORECASE)
_NOT_GAZE = re.compile(r"tar|mouse|cursor|origin|pupil|fix|3d|direction", re.IGNORECASE)


def likely_table(path: Path, head: list[str]) -> Table | None:
    """Return the first table that has three or more names above a row with numbers."""

    def is_likely(table: Table) -> bool:
        names = [name for name in table.names if name.strip()]
        if len(names) < 3 or 2 * _count_numbers(names) >= len(names):
            return False
        lines = islice((line for line in islice(head, table.start, None) if line.strip()), _JUDGED_ROWS)
        rows = [split(line, table.separator) for line in lines]
        return any(_count_numbers(cells) and 0 <= len(table.names) - len(cells) <= 1 for cells in rows)

    return next(filter(is_likely, candidates(path, head)), None)


def listed(table: Table) -> str:
    """Return a sentence that lists the table's columns."""
    names = [readable(name).strip()[:80] for name in table.names if name.strip()]
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return f"Its columns, in line {table.start}, are {', '.join(map(repr, names[:_LISTED]))}{more}"


def suggested(table: Table) -> str:
    """Return the option, quoted for a shell, with NAME or UNIT wherever there is nothing to go by."""
    rows = table.first_rows()
    numbers = {
        readable(name).strip(): values
        for index, name in enumerate(table.names)
        if (values := [n for cells in rows if index < len(cells) and math.isfinite(n := _number(cells[index]))])
    }
    time = next(filter(_TIME.search, numbers), "NAME")
    parts = [f"t={time}:{_unit(numbers.get(time, []))}"]
    for axis in "xy":
        names = _positions(list(numbers), axis)
        is_fraction = names and median(map(abs, numbers[names[0]])) <= 1 and any(n % 1 for n in numbers[names[0]])
        parts.append(f"{axis}={'+'.join(names) or 'NAME'}{':fraction' if is_fraction else ''}")
    return f"--columns {quote(','.join(parts))}"


def _unit(times: list[float]) -> str:
    steps = [after - before for before, after in pairwise(times) if after > before]
    fitting = (unit for unit, us in US_PER.items() if _STEPS_US[0] <= median(steps) * float(us) < _STEPS_US[1])
    return next(fitting, "UNIT") if steps else "UNIT"


def _positions(names: list[str], axis: str) -> list[str]:
    """Return the likeliest column of gaze on this axis, with the right eye's if that is the left's."""
    found = [name for name in names if axis in map(str.lower, _WORD.findall(name))]
    found = found or [name for name in names if name.lower().endswith(axis) and "index" not in name.lower()]
    best = sorted(found, key=lambda name: (bool(_NOT_GAZE.search(name)), not _GAZE.search(name)))[:1]
    twins = [name.lower().replace("left", "right") for name in best if "left" in name.lower()]
    return best + [name for name in found if name.lower() in twins][:1]


def _count_numbers(cells: list[str]) -> int:
    return sum(math.isfinite(_number(cell)) for cell in cells)


def _number(cell: str) -> float:
    try:
        return to_float(cell, ",")  # With this mark, decimal points and commas both read as numbers.
    except ValueError:
        return math.nan
