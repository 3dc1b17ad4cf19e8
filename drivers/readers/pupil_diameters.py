"""The pupils' diameters in a Pupil Player export, streamed from its pupil_positions.csv beside the gaze."""

import math
from collections import OrderedDict
from collections.abc import Iterator
from pathlib import Path

from .measures import has_sizes, pupil_size
from .reading import Reading
from .table import Table, find_table, read_head

_NAMES = (  # Today's, and those of older versions.
    ("pupil_timestamp", "eye_id", "diameter_3d"),
    ("world_timestamp", "eye_id", "diameter_3d"),
    ("timestamp", "id", "diameter_3d"),
)
_KEPT = 256  # Detections. Gaze is made from the last ten or so of each eye.


def find_diameters(folder: Path) -> Table | None:
    """Return an export's table of pupils, if it has one in which the 3D detector gave diameters."""
    path = folder / "pupil_positions.csv"
    table = find_table(path, read_head(path), lambda table: bool(_columns(table))) if path.is_file() else None
    return table if table and has_sizes(table, _columns(table)[2:]) else None


def _columns(table: Table) -> tuple[int, ...]:
    return next(filter(None, map(table.find_all, _NAMES)), ())


class Diameters:
    """One pass over the table that `find_diameters` gave. Ask in about the order of time, as it is sorted."""

    def __init__(self, table: Table) -> None:
        time, _, diameter = _columns(table)
        self.reading = Reading(table, table.decimal_mark(time, [diameter]))
        self._detections = self._read()
        self._read_s = -math.inf
        self._recent_mm: OrderedDict[tuple[float, str], float | None] = OrderedDict()

    def diameter_mm(self, detection: str) -> float | None:
        """Return the diameter for a detection as `base_data` names it, such as "1520.25-0", or None if unknown."""
        time, _, eye = detection.rpartition("-")
        try:
            t_s = float(time)  # Player writes the same digits in both files.
        except ValueError:
            return None
        while (t_s, eye) not in self._recent_mm and self._read_s <= t_s and (found := next(self._detections, None)):
            self._read_s, its_eye, size_mm = found
            self._recent_mm[self._read_s, its_eye] = size_mm
            if len(self._recent_mm) > _KEPT:
                self._recent_mm.popitem(last=False)
        return self._recent_mm.get((t_s, eye))

    def _read(self) -> Iterator[tuple[float, str, float | None]]:
        time, eye, diameter = _columns(self.reading.table)

        def parse(cells: list[str], reading: Reading) -> tuple[float, str, float | None] | None:
            if not cells[diameter]:  # The 2D detector's row for the same eye image.
                return None
            if not math.isfinite(t_s := reading.number(cells[time])):
                raise ValueError("it has no time")
            return t_s, cells[eye].strip(), pupil_size(cells, (diameter,), reading)

        return self.reading.rows(parse)
