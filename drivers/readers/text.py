"""A text file, gzipped or not, as lines and cells."""

import csv
import gzip
import io
import os
import zlib
from collections.abc import Iterator
from pathlib import Path

from ...client.protocol.errors import GazedError

MAX_LINE_CHARS = 65_536
# Eight blanks are what some editors make of a tab.
SEPARATORS = ("\t", ",", ";", "|", " " * 8)
_GZIP_MAGIC = b"\x1f\x8b"


class Lines:
    """One pass over a file. Bytes that are not UTF-8 come as lone surrogates, and matter only in cells in use."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.progress = 0.0
        self.cut_short = False  # Whether a gzip stream lacked its end.

    def __iter__(self) -> Iterator[str]:
        """Yield each line with its LF. A line past the limit comes cut to one character more than the limit."""
        try:
            with self.path.open("rb") as raw:
                size = max(1, os.fstat(raw.fileno()).st_size)
                binary = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP_MAGIC) else raw
                with io.TextIOWrapper(binary, encoding="utf-8-sig", errors="surrogateescape") as text:
                    count = 0
                    while line := text.readline(MAX_LINE_CHARS + 1):
                        yield line
                        while len(line) > MAX_LINE_CHARS and not line.endswith("\n"):
                            line = text.readline(MAX_LINE_CHARS + 1)
                        count += 1
                        if not count % 256:
                            self.progress = min(1.0, raw.tell() / size)
        except EOFError:
            self.cut_short = True
        except (gzip.BadGzipFile, zlib.error) as error:
            raise GazedError(f"{self.path} is a damaged gzip file ({error}); copy or compress it again") from None
        except OSError as error:
            raise GazedError(f"cannot read {self.path}: {error.strerror}") from None
        self.progress = 1.0


def split(line: str, separator: str) -> list[str]:
    """Return the cells of one line. A quote that is never closed does not reach into the next line."""
    line = line.rstrip("\n")
    cells = line.split(separator)
    quoted = '"' in line and len(separator) == 1 and any(cell.lstrip().startswith('"') for cell in cells)
    if quoted or separator == " ":
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return cells


def split_record(text: str, separator: str) -> list[str] | None:
    """Return the cells of a record that may span lines, or None unless its quotes are all in order."""
    try:
        (cells,) = csv.reader(io.StringIO(text), delimiter=separator[0], skipinitialspace=True, strict=True)
    except csv.Error, ValueError:
        return None
    return cells


def is_utf8(text: str) -> bool:
    """Whether a text from `Lines` or a file name was valid UTF-8 throughout."""
    return text == readable(text)


def readable(text: str) -> str:
    """Put U+FFFD in place of bytes that were not UTF-8."""
    return text.encode(errors="surrogateescape").decode(errors="replace")
