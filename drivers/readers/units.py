"""Refuses times and positions that are plainly in other units, or from another origin, than their columns claim."""

from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from pathlib import Path

from ...client.protocol.errors import GazedError
from ...models.geometry.screen import Size
from .columns import FORM
from .reading import Reading
from .rows import Layout, Row
from .table import HEAD_LINES

_TELLING_SAMPLES = 20
_JUDGED_POSITIONS = 500
_FASTEST_STEP_US = 200  # 5 kHz is past any tracker, and is what milliseconds make of 5 Hz.
_SLOWEST_STEP_US = 400_000  # 2.5 Hz is too slow to show a fixation, and is what nanoseconds make of 2.5 kHz.
_LARGEST_FRACTION = 2  # Gaze strays past the edge.
_SURVEYED_ROWS = 100_000  # The first seconds may all be in one quarter of the screen.
_SURVEY_STEP = 20  # In a long table. A short one needs more of its rows.


def check_times(path: Path, opening: list[Row]) -> None:
    """Raise GazedError unless the first samples come at a rate that a tracker can have."""
    repeats = [row for before, row in pairwise(opening) if row.t_us == before.t_us]
    if len(repeats) > max(5, len(opening) * 0.6):
        raise GazedError(
            f"{path}, line {repeats[0].line}: most samples have the time of the one before "
            f"({repeats[0].t_us} us). The times are in another unit, or a spreadsheet has rounded them (as in "
            "1.23E+10): give the original file, or save it with every digit"
        )
    if len(opening) < _TELLING_SAMPLES:
        return
    steps_us = sorted(abs(row.t_us - before.t_us) for before, row in pairwise(opening) if row.t_us != before.t_us)
    usual_us = steps_us[len(steps_us) // 2]
    # Samples that were stamped on arrival come in bursts, so it is the long steps that tell the rate.
    if steps_us[(len(steps_us) - 1) * 19 // 20] <= _FASTEST_STEP_US:
        raise GazedError(
            f"{path}: samples are only {usual_us} us apart, which no tracker does. "
            f"If their unit is larger, such as milliseconds for microseconds, give it with --columns {FORM}"
        )
    if usual_us >= _SLOWEST_STEP_US:
        raise GazedError(
            f"{path}: samples are {usual_us / 1e6:g} s apart, too far to show a fixation. "
            f"If their unit is smaller, such as nanoseconds for microseconds, give it with --columns {FORM}"
        )


def check_positions(path: Path, samples: Iterable[Row]) -> None:
    """Raise GazedError if the first positions are fractions of the screen or frame."""
    # Whole numbers, such as the 0 or -1 that some programs write for a lost eye, could be in either unit.
    seen = ((row.x, row.y) for row in samples if row.x is not None and row.y is not None)
    telling = ((x, y) for x, y in seen if x % 1 or y % 1 or max(abs(x), abs(y)) > _LARGEST_FRACTION)
    sizes = [max(abs(x), abs(y)) for x, y in islice(telling, _JUDGED_POSITIONS)]
    if len(sizes) >= _TELLING_SAMPLES and sum(size <= _LARGEST_FRACTION for size in sizes) > 0.9 * len(sizes):
        raise GazedError(
            f"{path}: the positions are within {_LARGEST_FRACTION} pixels of the corner. If they are fractions, "
            "say so with --columns t=NAME:UNIT,x=NAME:fraction,y=NAME:fraction"
        )


def needed_size(path: Path, size_px: Size | None, positions: str) -> Size:
    """Return the screen's size, or raise GazedError if it is unknown. `positions` says why they need it."""
    if size_px is None:
        raise GazedError(
            f"{path}: the positions are {positions}, and the file does not give the screen's size; "
            "give it with --set screen.size_px=[W,H]"
        )
    return size_px


def check_fractions(layout: Layout, size_px: Size) -> None:
    """Raise GazedError if positions that were scaled as fractions of this size cannot have been."""
    far = [max(abs(x) / size_px[0], abs(y) / size_px[1]) > _LARGEST_FRACTION for x, y in _surveyed(layout)]
    if len(far) >= _TELLING_SAMPLES and sum(far) > 0.9 * len(far):
        raise GazedError(f"{layout.table.path}: the positions are far too large for fractions; leave out :fraction")


def check_origin(layout: Layout, *, is_placed: bool) -> list[str]:
    """Object to positions that seem to count from the screen's centre.

    Raises GazedError if they are to be placed on a screen or video. Otherwise no result depends on their origin, and
    a warning is returned.
    """
    negative = [x < 0 or y < 0 for x, y in _surveyed(layout)]
    if len(negative) < _TELLING_SAMPLES or sum(negative) <= len(negative) / 3:
        return []
    objection = (
        f"{sum(negative) / len(negative):.0%} of the positions are negative, so they seem to count from the screen's "
        "centre. Say where (0, 0) is and which way y points, by adding origin=centre-down, origin=centre-up or "
        f"origin=top-left to --columns {FORM}"
    )
    if is_placed:
        raise GazedError(f"{layout.table.path}: {objection}")
    return [f"{layout.table.path.name}: {objection}. Until then they are left as they are, and are not screen pixels"]


def _surveyed(layout: Layout) -> set[tuple[float, float]]:
    """Return positions from all over the first rows. As a set, it counts a code for a lost eye, such as -1, once."""

    def thinned(records: Iterator[list[str]], reading: Reading) -> Iterator[list[str]]:
        rows = layout.sift(records, reading) if layout.sift else records
        step = 1 + (len(layout.table.head) - layout.table.start) * _SURVEY_STEP // HEAD_LINES
        return islice(rows, 0, _SURVEYED_ROWS, step)

    rows = Reading(layout.table, layout.mark).rows(layout.parse, thinned)
    return {(row.x, row.y) for row in rows if row.x is not None and row.y is not None}
