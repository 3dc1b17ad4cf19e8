"""Put the frames of a Pupil Player or Cloud export among its gaze, by the times in world_timestamps.csv.

A trimmed export's world_index counts the frames of the untrimmed video, so it is of no use. A script can set Capture's
clock back while it records, which divides the frames into runs of rising time.
"""

import heapq
import math
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from pathlib import Path

import numpy as np

from ...client.protocol.errors import GazedError
from .gaze_file import ClockReset, FrameTime, Item
from .reading import MAX_TIME_US, US_PER, Reading
from .rows import Row
from .table import find_table, read_head
from .timeline import in_order

_UNITS = {"timestamps [seconds]": "s", "timestamp [ns]": "ns"}  # Player's column, and Cloud's.

Run = list[FrameTime]


class FrameTimes:
    """Merges the frames listed at `path` with the samples that `gaze` reads. `warnings` are about the frames' times."""

    def __init__(self, path: Path, video_frames: int, gaze: Callable[[], Iterator[Item]]) -> None:
        self._gaze = gaze
        self._runs, self.warnings = _read_runs(path)
        listed = 1 + max((run[-1].index for run in self._runs), default=-1)
        if listed != video_frames:
            self.warnings.append(
                f"{path.name} lists {listed} frames but the video has {video_frames}: is it this export's?"
            )
        # Player sorts gaze by time, and so its clock need not fall where that of the frames does.
        self._falls_with_gaze = len(self._runs) > 1 and len(self._runs) == sum(1 for _ in _split(gaze()))
        if not self._falls_with_gaze:
            before = sum(map(len, self._runs))
            self._runs = _without_overlaps(self._runs)
            if dropped := before - sum(map(len, self._runs)):
                self.warnings.append(
                    f"{path.name}: {dropped} frames are left out: the clock passed their times twice, and nothing "
                    "says which gaze is theirs"
                )

    def items(self) -> Iterator[Item]:
        """Yield gaze and frames in the order of the video, with a ClockReset wherever time falls."""
        if len(self._runs) <= 1:
            gaze_runs: Iterable[Iterable[Item]] = [self._gaze()]
        elif self._falls_with_gaze:
            gaze_runs = _split(self._gaze())
        else:
            gaze_runs = map(self._gaze_during, self._runs)
        runs, last_us = iter(self._runs), -math.inf
        for gaze in gaze_runs:
            samples = (item for item in gaze if not isinstance(item, ClockReset))
            # On equal times the merge takes from its first argument, so a frame precedes its samples.
            for item in heapq.merge(next(runs, []), samples, key=attrgetter("t_us")):
                if item.t_us < last_us:
                    yield ClockReset(item.t_us)
                last_us = item.t_us
                yield item

    def _gaze_during(self, run: Run) -> Iterator[Item]:
        """Yield the gaze that is nearer in time to this run than to another."""
        start_us, end_us = run[0].t_us, run[-1].t_us
        earlier_us = max((other[-1].t_us for other in self._runs if other[-1].t_us < start_us), default=-math.inf)
        later_us = min((other[0].t_us for other in self._runs if other[0].t_us > end_us), default=math.inf)
        from_us, to_us = (earlier_us + start_us) / 2, (end_us + later_us) / 2
        return (item for item in self._gaze() if from_us <= item.t_us < to_us)


def _read_runs(path: Path) -> tuple[list[Run], list[str]]:
    """Return the frames, and the warnings from reading them."""
    if path.suffix == ".npy":
        return _rising(_read_array(path)), []
    table = find_table(path, read_head(path), lambda table: any(map(table.has, _UNITS)))
    if table is None:
        raise GazedError(f"{path} has no column {' or '.join(map(repr, _UNITS))}; export it again with the video")
    name = next(filter(table.has, _UNITS))
    time, unit_us = table.column(name), US_PER[_UNITS[name]]
    reading = Reading(table, table.decimal_mark(time, []))

    def numbered() -> Iterator[Row]:
        for index, t_us in enumerate(reading.rows(lambda cells, _: reading.time_us(cells[time], unit_us))):
            yield Row(t_us, reading.line, frame=index + reading.skipped)  # A bad row still stands for a frame.

    frames: list[FrameTime] = []
    for row in in_order(numbered(), reading):
        if isinstance(row, Row) and row.frame is not None and (not frames or row.frame > frames[-1].index):
            frames.append(FrameTime(row.t_us, row.frame))
    return _rising(frames), reading.warnings()


def _read_array(path: Path) -> list[FrameTime]:
    try:
        times_s = np.load(path).astype(float).ravel().tolist()
    except (OSError, ValueError, EOFError) as error:
        raise GazedError(f"{path} is not NumPy's file of the frames' times: {error}") from None
    return [FrameTime(round(t_s * 1e6), index) for index, t_s in enumerate(times_s) if abs(t_s) < MAX_TIME_US / 1e6]


def _rising(frames: Iterable[FrameTime]) -> list[Run]:
    """Divide frames where their time falls."""
    runs: list[Run] = []
    for frame in frames:
        if not runs or frame.t_us < runs[-1][-1].t_us:
            runs.append([])
        runs[-1].append(frame)
    return runs


def _without_overlaps(runs: list[Run]) -> list[Run]:
    """Keep the frames whose time belongs to one run only."""
    spans = [(run[0].t_us, run[-1].t_us) for run in runs]
    return _rising(
        frame for run in runs for frame in run if sum(start <= frame.t_us <= end for start, end in spans) == 1
    )


def _split(items: Iterable[Item]) -> Iterator[Iterator[Item]]:
    """Yield the stretches between ClockResets."""
    groups = groupby(items, lambda item: isinstance(item, ClockReset))
    return (group for is_reset, group in groups if not is_reset)
