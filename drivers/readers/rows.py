"""What a row of any format says, and the names of pictures in it."""

import ntpath
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import msgspec

from ...client.protocol.envelope import Rect
from ...client.protocol.errors import GazedError
from ...models.images import IMAGE_SUFFIXES
from ...models.pipeline.inputs import Eye
from .numbers import DecimalMark
from .reading import Reading, Sift
from .table import Table
from .text import is_utf8, readable

_FORMULA_GUARD = re.compile(r"^'(?=[-=+@\t\r])")


class Row(msgspec.Struct, gc=False):
    """A sample, or else a message."""

    t_us: int
    line: int
    x: float | None = None
    y: float | None = None
    stimulus: str | None = None  # An id; "" for no picture; None where the row does not say.
    frame: int | None = None
    message: str | None = None
    video_us: int | None = None  # The time in the video. `frame` is then only an estimate.
    rect: Rect | None = None  # Where `stimulus` is on the screen.
    pupil: float | None = None  # This and the rest are passed on to the Sample.
    confidence: float | None = None
    left: Eye | None = None
    right: Eye | None = None
    marker: str = ""  # A sample's cell in a column of markers, which may repeat the one before.


@dataclass(frozen=True)
class Layout:
    """A table and the way to read its rows."""

    table: Table
    mark: DecimalMark | None
    parse: Callable[[list[str], Reading], Row | None]
    sift: Sift | None = None  # Where only some of the rows are wanted.


@lru_cache(maxsize=64)
def image_id(name: str) -> str | None:
    r"""Return the stem of an image file's name or path, and None for any other text.

    >>> image_id(r"C:\study\Menu 2.JPG"), image_id("trial 2")
    ('Menu 2', None)
    """
    stem, suffix = ntpath.splitext(ntpath.basename(name.strip().strip('"')))
    return stem if suffix.lower() in IMAGE_SUFFIXES else None


def unguarded(cell: str) -> str:
    """Remove the apostrophe that `gazed export` puts before a text that a spreadsheet would run as a formula."""
    return _FORMULA_GUARD.sub("", cell)


def checked_id(stimulus: str, reading: Reading) -> str:
    """Return a picture's id unchanged. Raises GazedError, naming the line, if it is not UTF-8."""
    if not stimulus.isascii() and not is_utf8(stimulus):
        raise GazedError(
            f"{reading.table.path}, line {reading.line}: the name {readable(stimulus)[:80]!r} is not UTF-8 text; "
            "save the file as UTF-8"
        )
    return stimulus


def message_row(t_us: int, text: str, reading: Reading) -> Row:
    """Return the row for a message: it shows a picture if it names an image file, and is otherwise a marker."""
    text = text.strip()
    if stimulus := image_id(text):
        return Row(t_us, reading.line, stimulus=checked_id(stimulus, reading), message=text)
    return marker_row(t_us, text, reading)


def marker_row(t_us: int, text: str, reading: Reading) -> Row:
    """Return the row for a marker, whatever its text."""
    if not is_utf8(text):
        reading.note("messages with characters replaced because they are not UTF-8")
    return Row(t_us, reading.line, message=readable(text).strip())
