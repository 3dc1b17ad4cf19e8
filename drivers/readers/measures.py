"""What a row says besides its gaze: pupil sizes, confidence, flags and each eye's own position.

None of these can make a row bad. A cell that cannot be used is unknown, and is counted in a warning.
"""

import math
from collections.abc import Sequence

from .numbers import to_float
from .reading import LOST, MAX_POSITION, Reading
from .table import Table

_FLAGS = {"1": True, "0": False} | dict.fromkeys(("true", "t", "yes", "valid"), True)
_FLAGS |= dict.fromkeys(("false", "f", "no", "invalid"), False)


def pupil_size(cells: list[str], columns: Sequence[int], reading: Reading) -> float | None:
    """Return the mean of these cells, which are a diameter or a width and height. Trackers write 0 for none."""
    total = 0.0
    for column in columns:
        size = _number(cells, column, reading)
        if not 0 < size < math.inf:
            if size and not math.isnan(size):
                reading.note("impossible pupil sizes read as unknown", repr(cells[column][:40]))
            return None
        total += size
    return total / len(columns) if total else None


def has_sizes(table: Table, columns: Sequence[int]) -> bool:
    """Whether any of the first rows has a pupil size here. A column may be exported though it was not measured."""
    reading = Reading(table, ",")  # With this mark, decimal points and commas both read as numbers.
    return bool(columns) and any(pupil_size(cells, columns, reading) for cells in table.first_rows())


def confidence(cells: list[str], column: int, reading: Reading) -> float | None:
    """Return a confidence from 0 to 1."""
    value = _number(cells, column, reading)
    if 0 <= value <= 1:
        return value
    if not math.isnan(value):
        reading.note("confidences read as unknown because they are not from 0 to 1", repr(cells[column][:40]))
    return None


def is_set(cells: list[str], column: int, reading: Reading) -> bool:
    """Return a flag, written as 1 or 0 or in words. One that is missing or is anything else is not set."""
    flag = _FLAGS.get(cells[column].strip().casefold())
    if flag is not None:
        return flag
    value = _number(cells, column, reading)
    if value not in (0, 1) and not math.isnan(value):
        reading.note("flags read as not valid because they are neither 1 nor 0", repr(cells[column][:40]))
    return value == 1


def eye_position(cells: list[str], columns: Sequence[int], reading: Reading) -> tuple[float, float] | tuple[None, None]:
    """Return one eye's x and y, in a table whose gaze comes from other columns."""
    x, y = _number(cells, columns[0], reading), _number(cells, columns[1], reading)
    return (x, y) if -MAX_POSITION < x < MAX_POSITION and -MAX_POSITION < y < MAX_POSITION else LOST


def _number(cells: list[str], column: int, reading: Reading) -> float:
    """Return NaN for a cell that is empty, absent or not a number."""
    try:
        return to_float(cells[column], reading.mark) if cells[column] else math.nan
    except ValueError as error:
        reading.note(f"cells of {reading.table.names[column].strip()[:40]!r} read as unknown", str(error))
    except IndexError:
        pass
    return math.nan
