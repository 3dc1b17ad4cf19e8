"""Markers that are kept apart from the samples, and their way back among them."""

from collections import deque
from collections.abc import Iterable, Iterator
from operator import attrgetter
from pathlib import Path

from msgspec.structs import replace

from ...models.pipeline.inputs import Mark
from .gaze_file import ClockReset, Item
from .reading import US_PER, Reading
from .rows import Row, marker_row
from .table import open_table

_FAR_US = 10_000_000


def read_markers(
    path: Path, time_name: str, unit: str, label_name: str, recording_id: str | None = None
) -> tuple[list[Row], list[str]]:
    """Return the markers in a table that need not exist, and the warnings from reading it.

    With a `recording_id`, the rows that name another recording are left out.
    """
    table = open_table(path, time_name, label_name)
    if table is None:
        lack = f"{path.name} gives no markers: it lacks the columns {time_name!r} and {label_name!r}"
        return [], [lack] if path.is_file() else []
    time, label, owner = table.column(time_name), table.column(label_name), table.find("recording id")

    def parse(cells: list[str], reading: Reading) -> Row | None:
        t_us = reading.time_us(cells[time], US_PER[unit])
        if recording_id and owner is not None and cells[owner].strip() != recording_id:
            return None
        return marker_row(t_us, cells[label], reading)

    reading = Reading(table, table.decimal_mark(time, [], whole_times=unit == "ns"))
    return list(reading.rows(parse)), reading.warnings()


def with_messages(messages: Iterable[Row], rows: Iterable[Row | ClockReset]) -> Iterator[Row | ClockReset]:
    """Put messages, in any order, among rows that are in time order. A message precedes the samples of its time."""
    waiting = deque(sorted(messages, key=attrgetter("t_us")))
    for row in rows:
        while waiting and waiting[0].t_us <= row.t_us:
            yield waiting.popleft()
        yield row
    yield from waiting


def with_near_markers(items: Iterable[Item]) -> Iterator[Item]:
    """Move markers that lie far before or after all else next to it, or a replay would sit through the time between.

    They keep their own time as `dated_us`. It may be that of a long set-up, or of another clock.
    """

    def moved(mark: Mark, t_us: int) -> Mark:
        values = {**(mark.values or {}), "dated_us": mark.t_us}
        return mark if t_us == mark.t_us else replace(mark, t_us=t_us, arrival_us=t_us, values=values)

    held: list[Mark] = []
    last_us: int | None = None
    for item in items:
        if isinstance(item, Mark):
            held.append(item)
            continue
        if held:
            yield from held if last_us is not None else (moved(it, max(it.t_us, item.t_us - _FAR_US)) for it in held)
            held.clear()
        last_us = item.t_us
        yield item
    yield from held if last_us is None else (moved(it, min(it.t_us, last_us + _FAR_US)) for it in held)
