"""A layout as a Source."""

from collections.abc import Iterator
from itertools import islice, pairwise
from statistics import median_low

from ...client.errors import GazedError
from ..source import Item, Source
from .reading import Reading
from .rows import Layout, Row
from .timeline import in_order, to_items

_OPENING_SAMPLES = 500
_TELLING_SAMPLES = 100
_SHORTEST_STEP_US = 100  # No tracker runs at 10 kHz.


class Stream:
    """Reads a layout any number of times. Making one checks that the file starts with usable samples."""

    def __init__(self, layout: Layout, format: str) -> None:
        self._layout = layout
        self._reading = Reading(layout.table, layout.mark)
        rows = in_order(self._reading.rows(layout.parse), self._reading)
        samples = (row for row in rows if isinstance(row, Row) and row.message is None)
        self.opening: list[Row] = list(islice(samples, _OPENING_SAMPLES))
        if not self.opening:
            raise self._no_samples()
        self._check_resolution()
        self._reading.lines.progress = 0.0
        self._first_frame_line: int | None = None
        self._remarks: list[str] = []  # Warnings that are known without reading.
        self.source = Source(layout.table.path, format, self.items, lambda: self._reading.lines.progress)
        if len(self.opening) >= _TELLING_SAMPLES:
            self._check_units()

    def remark(self, warning: str) -> None:
        self._remarks.append(warning)
        self.source.warnings.append(warning)

    def tie_frames(self, first_line: int) -> None:
        """Yield a FrameTime for each new frame number in the rows, from this line on."""
        self._first_frame_line = first_line
        self.source.ties_frames = True

    def items(self) -> Iterator[Item]:
        reading = self._reading = Reading(self._layout.table, self._layout.mark)
        try:
            yield from to_items(in_order(reading.rows(self._layout.parse), reading), reading, self._first_frame_line)
        finally:
            self.source.warnings[:] = self._remarks + reading.warnings()

    def _no_samples(self) -> GazedError:
        reasons = ". ".join(self._reading.warnings()) or "No sample row follows the column names"
        return GazedError(f"{self._layout.table.path} has no usable sample. {reasons}")

    def _check_units(self) -> None:
        name = self._layout.table.path.name
        step_us = median_low(abs(row.t_us - before.t_us) for before, row in pairwise(self.opening))
        if 0 < step_us < _SHORTEST_STEP_US:
            self.remark(f"{name}: samples are only {step_us} us apart; are the times in milliseconds?")
        sizes = {abs(value) for row in self.opening for value in (row.x, row.y) if value is not None}
        if len(sizes) > 2 and max(sizes) <= 1:
            self.remark(f"{name}: the first positions are all within 1 of the corner; are they in pixels?")

    def _check_resolution(self) -> None:
        repeats = [row for before, row in pairwise(self.opening) if row.t_us == before.t_us]
        if len(repeats) > max(5, len(self.opening) * 0.6):
            raise GazedError(
                f"{self._layout.table.path}, line {repeats[0].line}: most samples have the time of the one before "
                f"({repeats[0].t_us} us). The times are in another unit, or a spreadsheet has rounded them (as in "
                "1.23E+10): give the original file, or save it with every digit"
            )
