"""Rows as a file has them, to items whose time never falls."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from operator import attrgetter

from ...models.inputs import Hide, Mark, Sample, Show
from ..source import ClockReset, FrameTime, Item
from .reading import Reading
from .rows import Row

REORDER_US = 100_000  # A row that is late by no more than this is sorted into place.
_LONE_US = 3_600_000_000  # A first or last row this far from its only neighbour is wild.
_BATCH_ROWS = 256  # As many again are held back for sorting: 100 ms at 2.5 kHz.
_MAX_FRAME_RATE_HZ = 240
_time = attrgetter("t_us")


def in_order(rows: Iterable[Row], reading: Reading) -> Iterator[Row | ClockReset]:
    """Sort late rows, drop single wild times, and announce a clock that starts again."""
    held: list[Row] = []
    latest_us: int | None = None
    released_us: int | None = None
    for row, following in pairwise(chain(rows, [None])):
        assert row is not None
        t_us, next_us = row.t_us, following.t_us if following else None
        in_step = latest_us is not None and next_us is not None and latest_us < t_us <= next_us
        if not in_step and _is_wild(latest_us, t_us, next_us):
            if row.message is None:
                reading.note("samples skipped because their time is far from their neighbours'", str(t_us), row.line)
                continue
            reading.note("messages given a neighbour's time because their own is far off", str(t_us), row.line)
            t_us = row.t_us = next(t for t in (latest_us, next_us) if t is not None)
        if latest_us is None or t_us > latest_us:
            latest_us = t_us
        elif t_us < latest_us - REORDER_US or (released_us is not None and t_us < released_us):
            reading.note("places where the clock starts again", f"from {latest_us} to {t_us}", row.line)
            yield from sorted(held, key=_time)
            yield ClockReset(t_us)
            held, latest_us, released_us = [], t_us, t_us
        elif t_us < latest_us and row.message is None:
            reading.note("samples sorted into time order", line=row.line)
        held.append(row)
        if len(held) == 2 * _BATCH_ROWS:
            held.sort(key=_time)
            released_us = held[_BATCH_ROWS - 1].t_us
            yield from held[:_BATCH_ROWS]
            del held[:_BATCH_ROWS]
    yield from sorted(held, key=_time)


def _is_wild(latest_us: int | None, t_us: int, next_us: int | None) -> bool:
    """Whether the rows on either side agree with each other and not with this one."""
    if latest_us is None:
        return next_us is not None and not -REORDER_US <= next_us - t_us <= _LONE_US
    if next_us is None:
        return not -REORDER_US <= t_us - latest_us <= _LONE_US
    if t_us < latest_us - REORDER_US:
        return next_us >= latest_us - REORDER_US and next_us - t_us > REORDER_US
    return latest_us - REORDER_US <= next_us < t_us - REORDER_US


def to_items(rows: Iterable[Row | ClockReset], reading: Reading, first_frame_line: int | None) -> Iterator[Item]:
    """Yield samples and marks, each after any change of picture or frame. Frames count from `first_frame_line`."""
    shown = ""
    in_column: str | None = ""  # A column speaks only when it changes, so that it does not undo a message.
    restate = False
    frame: FrameTime | None = None
    for row in rows:
        if isinstance(row, ClockReset):
            restate = bool(shown)
            yield row
            continue
        t_us, wanted = row.t_us, shown
        if row.stimulus is not None:
            if row.message is not None:
                wanted = row.stimulus
            elif row.stimulus != in_column:
                wanted = in_column = row.stimulus
        if wanted != shown or restate:
            shown, restate = wanted, False
            yield Show(t_us, t_us, shown) if shown else Hide(t_us, t_us)
        if row.frame is not None and first_frame_line is not None and row.line >= first_frame_line:
            if frame is None or (row.frame != frame.index and _follows(frame, row.frame, t_us)):
                frame = FrameTime(t_us, row.frame)
                yield frame
            elif row.frame != frame.index:
                reading.note("frame numbers ignored because they fall or leap", str(row.frame), row.line)
        if row.message is None:
            yield Sample(t_us, t_us, row.x, row.y)
        elif row.message and not row.stimulus:
            yield Mark(t_us, t_us, row.message)


def _follows(frame: FrameTime, index: int, t_us: int) -> bool:
    return 0 < index - frame.index <= 2 + abs(t_us - frame.t_us) * _MAX_FRAME_RATE_HZ / 1e6
