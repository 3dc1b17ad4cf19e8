"""Rows as a file has them, to items whose time never falls."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from operator import attrgetter

from ...client.protocol.envelope import Rect
from ...models.pipeline.inputs import Hide, Mark, Sample, Show
from .gaze_file import ClockReset, FrameTime, Item
from .reading import MAX_TIME_US, Reading
from .rows import Row

REORDER_US = 100_000  # A row that is late by no more than this is sorted into place.
_LONE_US = 3_600_000_000  # A first or last row this far from its only neighbour is wild.
_BATCH_ROWS = 256  # As many again are held back for sorting: 100 ms at 2.5 kHz.
_MAX_FRAME_RATE_HZ = 240
_MAX_VIDEO_LEAP_US = 5_000_000  # Video time stands still while frames are dropped, and then catches up.
_NEVER_US = -MAX_TIME_US


def in_order(rows: Iterable[Row], reading: Reading) -> Iterator[Row | ClockReset]:
    """Sort late rows, drop single wild times, and announce a clock that starts again."""
    held: list[Row] = []
    latest_us = released_us = _NEVER_US
    restarted = False

    def release(count: int) -> list[Row | ClockReset]:
        nonlocal released_us, restarted
        held.sort(key=attrgetter("t_us"))
        batch: list[Row | ClockReset] = [ClockReset(held[0].t_us)] if restarted else []
        batch += held[:count]
        released_us, restarted = held[count - 1].t_us, False
        del held[:count]
        return batch

    for row in _without_wild_times(iter(rows), reading):
        if row.t_us >= latest_us:
            latest_us = row.t_us
        elif row.t_us < max(latest_us - REORDER_US, released_us):
            reading.note("places where the clock starts again", f"from {latest_us} to {row.t_us}", row.line)
            yield from release(len(held))
            latest_us, released_us, restarted = row.t_us, _NEVER_US, True
        elif row.message is None:
            reading.note("samples sorted into time order", line=row.line)
        held.append(row)
        if len(held) == 2 * _BATCH_ROWS:
            yield from release(_BATCH_ROWS)
    if held:
        yield from release(len(held))


def _without_wild_times(rows: Iterator[Row], reading: Reading) -> Iterator[Row]:
    opening = list(islice(rows, 3))
    # The first row has only later ones to be judged by.
    lone = len(opening) == 3 and all(_is_lone(opening[0].t_us, row.t_us) for row in opening[1:])
    before_us: int | None = None
    for row, following in pairwise(chain(opening, rows, [None])):
        assert row is not None
        next_us = following.t_us if following else None
        if (lone and row is opening[0]) if before_us is None else _is_wild(before_us, row.t_us, next_us):
            if row.message is None:
                reading.note("samples skipped because their time is far off", str(row.t_us), row.line)
                continue
            reading.note("messages given a neighbour's time because their own is far off", str(row.t_us), row.line)
            row.t_us = opening[1].t_us if before_us is None else before_us
        before_us = row.t_us
        yield row


def _is_lone(t_us: int, next_us: int) -> bool:
    return not -REORDER_US <= next_us - t_us <= _LONE_US


def _is_wild(before_us: int, t_us: int, next_us: int | None) -> bool:
    """Whether the rows on either side agree with each other and not with this one."""
    if next_us is None:
        return _is_lone(before_us, t_us)
    if t_us < before_us - REORDER_US:
        return next_us >= before_us - REORDER_US and next_us - t_us > REORDER_US
    return before_us - REORDER_US <= next_us < t_us - REORDER_US


def to_items(rows: Iterable[Row | ClockReset], reading: Reading, first_frame_line: int | None) -> Iterator[Item]:
    """Yield samples and marks, each after any change of picture or frame. Frames count from `first_frame_line`."""
    shown = marker = ""
    in_column: str | None = ""  # A column speaks only when it changes, so that it does not undo a message.
    restate = seen = False
    rect: Rect | None = None
    frame: FrameTime | None = None
    t_us, resumed_lines = _NEVER_US, reading.resumed_lines
    for row in rows:
        if isinstance(row, ClockReset):
            restate = bool(shown)
            yield row
            continue
        while resumed_lines and resumed_lines[0] <= row.line:
            resumed_lines.popleft()
            if shown and row.t_us - t_us > REORDER_US and not restate:  # It was not shown in the time left out.
                restate = True
                yield Hide(t_us, t_us)
        t_us, wanted = row.t_us, shown
        if row.stimulus is not None:
            if row.message is not None:
                wanted = row.stimulus
            elif row.stimulus != in_column:
                wanted = in_column = row.stimulus
            if row.rect != rect:
                rect, restate = row.rect, True
        if wanted != shown or restate:
            shown, restate = wanted, False
            yield Show(t_us, t_us, shown, rect) if shown else Hide(t_us, t_us)
        if row.frame is not None and first_frame_line is not None and row.line >= first_frame_line:
            named = FrameTime(t_us, row.frame, row.video_us)
            if frame is None or _follows(frame, named):
                frame = named
                yield frame
            elif row.frame != frame.index:
                reading.note("frame numbers ignored because they fall or leap", str(row.frame), row.line)
        if row.message is None:
            if row.marker != marker and (marker := row.marker):
                yield Mark(t_us, t_us, marker)
            seen = seen or row.x is not None
            yield Sample(t_us, t_us, row.x, row.y, None, row.pupil, row.confidence, row.left, row.right)
        elif row.message and not row.stimulus:
            yield Mark(t_us, t_us, row.message)
    if not seen:
        reading.remarks.append("gaze is lost in every sample")


def _follows(before: FrameTime, frame: FrameTime) -> bool:
    elapsed_us = abs(frame.t_us - before.t_us)
    if frame.offset_us is not None and before.offset_us is not None:
        return 0 < frame.offset_us - before.offset_us <= elapsed_us + _MAX_VIDEO_LEAP_US
    return 0 < frame.index - before.index <= 2 + elapsed_us * _MAX_FRAME_RATE_HZ / 1e6
