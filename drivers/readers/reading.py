"""One pass over a table's rows, with an account of everything that could not be taken as written."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice

from ...client.protocol.errors import GazedError
from .numbers import DecimalMark, is_missing, standard_form, to_float
from .table import Table, key
from .text import MAX_LINE_CHARS, Lines, split, split_record

Sift = Callable[[Iterator[list[str]], "Reading"], Iterator[list[str]]]  # Passes on the rows that are wanted.

MAX_POSITION = 1e7
MAX_TIME_US = 2**62  # Sums and differences of two times still fit 64 bits.
BAD_ROWS = "bad rows skipped"
LOST = (None, None)
US_PER: dict[str, int | Decimal] = {"s": 1_000_000, "ms": 1000, "us": 1, "ns": Decimal("0.001")}
_LINES_LISTED = 5
_MAX_RECORD_LINES = 20


@dataclass
class _Problem:
    detail: str  # Of the first case.
    count: int = 0
    lines: list[int] = field(default_factory=list)


class Reading:
    """Goes through a table once. It turns cells into numbers by the file's decimal `mark`, and collects warnings."""

    def __init__(self, table: Table, mark: DecimalMark | None) -> None:
        self.table = table
        self.lines = Lines(table.path)
        self.line = 0  # Of the row being parsed, counted from 1.
        self.remarks: list[str] = []  # About the file as a whole.
        self.resumed_lines: deque[int] = deque()  # Where selected rows go on after others were left out.
        self.mark = mark
        self._problems: dict[str, _Problem] = {}

    @property
    def skipped(self) -> int:
        """How many bad rows there have been so far."""
        return self._problems[BAD_ROWS].count if BAD_ROWS in self._problems else 0

    def rows[T](self, parse: Callable[[list[str], Reading], T | None], sift: Sift | None = None) -> Iterator[T]:
        """Yield what `parse` makes of each row. It raises ValueError or IndexError for a bad one."""
        for cells in sift(self.records(), self) if sift else self.records():
            try:
                row = parse(cells, self)
            except ValueError as error:
                self._reject(cells, str(error))
            except IndexError:
                self._reject(cells, "it has too few cells")
            else:
                if row is not None:
                    yield row
        if self.lines.cut_short:
            self.remarks.append(f"the gzip data ends early: whatever followed line {self.line} is missing")

    def time_us(self, cell: str, unit_us: int | Decimal = 1) -> int:
        """Read a time exactly, however large."""
        try:
            t_us = round(int(cell) * unit_us)
        except ValueError:
            if is_missing(cell):
                raise ValueError("it has no time") from None
            text = standard_form(cell, self.mark)
            t_us = round(Decimal(text) * unit_us)
            if "E" in text and _is_rounded(Decimal(text), unit_us):
                self.note("times that a spreadsheet may have rounded to a millisecond or more", text)
        if not -MAX_TIME_US < t_us < MAX_TIME_US:
            raise ValueError(f"the time {cell[:40]!r} is out of range")
        return t_us

    def number(self, cell: str) -> float:
        """Read a cell, as NaN if it is missing. Raises ValueError if it is no number."""
        return to_float(cell, self.mark)

    def point(self, x_cell: str, y_cell: str) -> tuple[float, float] | tuple[None, None]:
        """Return a position, or LOST if it is missing or impossible. Raises ValueError for a cell that is no number."""
        x, y = to_float(x_cell, self.mark), to_float(y_cell, self.mark)
        if -MAX_POSITION < x < MAX_POSITION and -MAX_POSITION < y < MAX_POSITION:
            return x, y
        if x == x or y == y:  # Two NaNs are an ordinary lost sample.
            self.note("impossible or half-missing positions read as lost", f"{x_cell[:40]!r}, {y_cell[:40]!r}")
        return LOST

    def check_width(self, cells: list[str]) -> None:
        """Refuse a row whose cells cannot be matched to the names, as with bare decimal commas between commas."""
        width = len(self.table.names)
        if len(cells) > width and "".join(cells[width:]).strip():
            raise ValueError(f"it has {len(cells)} cells for {width} column names")

    def full_width(self, cells: list[str]) -> list[str]:
        """Return a cell for each name: some writers leave out empty cells at the end. Refuses as `check_width` does."""
        lacking = len(self.table.names) - len(cells)
        if not lacking:
            return cells
        self.check_width(cells)
        return cells + [""] * lacking

    def note(self, kind: str, detail: str = "", line: int | None = None) -> None:
        """Count a problem of this `kind`, at `line` or else the current one. Only the first `detail` is kept."""
        problem = self._problems.get(kind) or self._problems.setdefault(kind, _Problem(detail))
        problem.count += 1
        if problem.count <= _LINES_LISTED:
            problem.lines.append(line or self.line)

    def warnings(self) -> list[str]:
        """Return one sentence for each kind of problem."""
        sentences = list(self.remarks)
        for kind, problem in self._problems.items():
            first, *others = problem.lines
            places = [f"line {first}" + (f": {problem.detail}" if problem.detail else "")]
            places += [f"line {line}" for line in others] + ["..."] * (problem.count > _LINES_LISTED)
            sentences.append(f"{kind}: {problem.count} ({'; '.join(places)})")
        return [f"{self.table.path.name}: {sentence}" for sentence in sentences]

    def records(self) -> Iterator[list[str]]:
        """Yield the cells of each row, with `line` set to its number."""
        separator, width = self.table.separator, len(self.table.names)
        lines = islice(enumerate(self.lines, 1), self.table.start, None)
        ahead: deque[tuple[int, str]] = deque()
        while numbered := (ahead.popleft() if ahead else next(lines, None)):
            self.line, text = numbered
            if len(text) > MAX_LINE_CHARS:
                self.note(BAD_ROWS, f"it is longer than the limit of {MAX_LINE_CHARS:,} characters")
                continue
            cells = split(text, separator)
            if '"' in text and text.count('"') % 2:
                ahead.extend(islice(lines, _MAX_RECORD_LINES - len(ahead)))
                cells = self._joined(text, ahead) or cells
            if text[-1] != "\n" and len(cells) < width and self._is_cut(cells):
                self._reject(cells, "the file ends in the middle of it")
            else:
                yield cells

    def _is_cut(self, cells: list[str]) -> bool:
        """Whether a short last line is unlike the short rows that the file has anyway."""
        table = self.table
        earlier = (line for line in table.head[table.start :] if line.endswith("\n"))
        return all(len(split(line, table.separator)) != len(cells) for line in earlier)

    def _joined(self, text: str, ahead: deque[tuple[int, str]]) -> list[str] | None:
        """Complete a row that has line breaks in a quoted cell, taking its other lines from `ahead`."""
        for count, (_, more) in enumerate(ahead, 1):
            text += more
            if '"' in more and not text.count('"') % 2:
                cells = split_record(text, self.table.separator)
                if cells is None or len(cells) != len(self.table.names):
                    return None
                for _ in range(count):
                    ahead.popleft()
                return cells
        return None

    def _reject(self, cells: list[str], reason: str) -> None:
        """Count a row that could not be read, unless it is empty, a comment or the column names again."""
        text = "".join(cells).strip().lstrip("\ufeff")
        if not text.strip("\x1a") or text.startswith(("##", "# ")) or (text[0] == "#" and len(cells) == 1):
            return
        keys, names = ([key(cell) for cell in row if key(cell)] for row in (cells, self.table.names))
        if keys == names:
            return
        if len(set(keys) & set(names)) >= 3:
            raise GazedError(f"{self.table.path}, line {self.line}: the columns change here; split the file in two")
        self.note(BAD_ROWS, reason)


def _is_rounded(time: Decimal, unit_us: int | Decimal) -> bool:
    """Whether the last digit written stands for a millisecond or more."""
    return bool(time) and Decimal(unit_us).scaleb(int(time.as_tuple().exponent)) >= 1000
