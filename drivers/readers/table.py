"""Finding the table in a file: its row of column names, its separator and its decimal mark."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from ...client.protocol.errors import GazedError
from .numbers import DecimalMark, decimal_mark
from .text import SEPARATORS, Lines, split

MAX_HEADER_LINE = 500  # The column names must come by this line.
HEAD_LINES = 2000
_HEAD_CHARS = 2**20
_PUNCTUATION = re.compile(r"[\W_]+")


def key(name: str) -> str:
    """Reduce a name to what survives retyping.

    >>> key(" L POR X [px]") == key("l_por_x_px")
    True
    """
    return _PUNCTUATION.sub("", name).casefold()


@dataclass(frozen=True)
class Table:
    """Where a file's table starts and what its columns are called. Names match whatever their case and punctuation."""

    path: Path
    head: list[str]  # The file's first lines.
    start: int  # How many lines precede the first row.
    separator: str
    names: list[str]

    @cached_property
    def keys(self) -> list[str]:
        """The column names as `key` reduces them."""
        return [key(name) for name in self.names]

    def has(self, *names: str) -> bool:
        """Whether there is a column for each of these names."""
        return all(key(name) in self.keys for name in names)

    def find(self, name: str) -> int | None:
        """Return a column's index, or None if there is none. Raises GazedError if the name fits several."""
        matches = [index for index, other in enumerate(self.keys) if other == key(name)]
        if len(matches) > 1:  # R calls a column of row numbers X, which is not our x.
            matches = [index for index in matches if self.names[index].strip() == name]
            if len(matches) != 1:
                raise GazedError(f"{self.path} has more than one column named {name!r}; remove or rename the others")
        return matches[0] if matches else None

    def find_any(self, names: Iterable[str]) -> int | None:
        """Return the column with the first of these names that the table has."""
        return next((self.find(name) for name in names if self.has(name)), None)

    def find_all(self, names: Sequence[str]) -> tuple[int, ...]:
        """Return the columns of something optional, or nothing unless each name is there exactly once."""
        keys = [key(name) for name in names]
        return tuple(map(self.keys.index, keys)) if all(self.keys.count(each) == 1 for each in keys) else ()

    def column(self, name: str) -> int:
        """Return the index of a column that is needed. Raises GazedError unless there is exactly one."""
        index = self.find(name)
        if index is None:
            raise GazedError(f"{self.path} has no column {name!r}; export it again with that column")
        return index

    def first_rows(self) -> list[list[str]]:
        """Return the cells of the rows in `head`."""
        return [split(line, self.separator) for line in self.head[self.start :]]

    def decimal_mark(
        self, time: int | None, positions: Sequence[int], *, whole_times: bool = False
    ) -> DecimalMark | None:
        """Return the decimal mark that these columns have in the first rows, or None if they do not tell."""
        rows = [cells for cells in self.first_rows() if len(cells) > max([time or 0, *positions])]
        times = [] if time is None else [cells[time] for cells in rows]
        return decimal_mark(times, [cells[i] for cells in rows for i in positions], whole_times=whole_times)


def read_head(path: Path) -> list[str]:
    """Return a file's first lines: enough to find its table and judge its numbers."""
    head, chars = [], 0
    for line in islice(Lines(path), HEAD_LINES):
        head.append(line)
        chars += len(line)
        if chars > _HEAD_CHARS:
            break
    return head


def candidates(path: Path, head: list[str]) -> Iterator[Table]:
    """Yield the table that each of the first lines would head, with each separator that it has."""
    # Single blanks come last, or a title that mentions the columns would be taken for their names.
    for separators in (SEPARATORS, (" ",)):
        for number, line in enumerate(head[:MAX_HEADER_LINE], 1):
            if "\0" in line:  # Binary data or UTF-16, whose NULs `key` would drop.
                continue
            for separator in [separator for separator in separators if separator in line] or [","]:
                # numpy.savetxt writes the names as a comment.
                yield Table(path, head, number, separator, split(line.removeprefix("# "), separator))


def find_table(path: Path, head: list[str], is_wanted: Callable[[Table], bool]) -> Table | None:
    """Return the first table in the lines of `head` whose column names `is_wanted` accepts."""
    return next(filter(is_wanted, candidates(path, head)), None)


def open_table(path: Path, *names: str) -> Table | None:
    """Return the table that has each of these names once, or None if the file has none or does not exist."""
    return find_table(path, read_head(path), lambda table: bool(table.find_all(names))) if path.is_file() else None
