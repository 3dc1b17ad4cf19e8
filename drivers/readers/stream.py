"""A layout as a GazeFile."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice

from ...client.protocol.errors import GazedError
from .gaze_file import ClockReset, GazeFile, Item
from .markers import with_messages
from .reading import Reading
from .rows import Layout, Row
from .timeline import in_order, to_items
from .units import check_positions, check_times

Stage = Callable[[Iterator[Row | ClockReset]], Iterator[Row | ClockReset]]

_OPENING_SAMPLES = 500
_SEARCHED_SAMPLES = 50_000  # For positions, in a file that starts with the eye lost.


class Stream:
    """Reads a layout any number of times. Making one checks that the file starts with usable samples."""

    def __init__(self, layout: Layout, format: str) -> None:
        self._layout = layout
        self._reading = Reading(layout.table, layout.mark)
        rows = in_order(self._reading.rows(layout.parse, layout.sift), self._reading)
        samples = (row for row in rows if isinstance(row, Row) and row.message is None)
        self.opening: list[Row] = list(islice(samples, _OPENING_SAMPLES))
        if not self.opening:
            raise self._no_samples()
        check_times(layout.table.path, self.opening)
        check_positions(layout.table.path, chain(self.opening, islice(samples, _SEARCHED_SAMPLES)))
        self._reading.lines.progress = 0.0
        self._first_frame_line: int | None = None
        self._remarks: list[str] = []  # Warnings that are known without reading.
        self.stages: list[Stage] = []  # Each may add to the rows, once they are in time order.
        self.source = GazeFile(layout.table.path, format, self.items, lambda: self._reading.lines.progress)

    def remark(self, *warnings: str) -> None:
        """Add warnings about the whole file, which stay through every reading."""
        self._remarks += warnings
        self.source.warnings += warnings

    def add_messages(self, messages: Sequence[Row], warnings: Sequence[str]) -> None:
        """Put messages that were read apart among the samples, with the warnings from reading them."""
        self.stages.append(partial(with_messages, messages))
        self.remark(*warnings)

    def tie_frames(self, first_line: int) -> None:
        """Yield a FrameTime for each new frame number in the rows, from this line on."""
        self._first_frame_line = first_line
        self.source.ties_frames = True

    def items(self) -> Iterator[Item]:
        """Read the file from its start, in time order, and bring `source.warnings` up to date at the end."""
        reading = self._reading = Reading(self._layout.table, self._layout.mark)
        rows = in_order(reading.rows(self._layout.parse, self._layout.sift), reading)
        for stage in self.stages:
            rows = stage(rows)
        try:
            yield from to_items(rows, reading, self._first_frame_line)
        finally:
            self.source.warnings[:] = self._remarks + reading.warnings()

    def _no_samples(self) -> GazedError:
        reasons = ". ".join(self._reading.warnings()) or "No sample row follows the column names"
        return GazedError(f"{self._layout.table.path} has no usable sample. {reasons}")
