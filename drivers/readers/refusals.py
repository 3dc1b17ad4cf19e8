"""What to tell someone whose file gazed does not read."""

from pathlib import Path

from ...client.protocol.errors import GazedError
from ...models.images import IMAGE_SUFFIXES
from ..video.file import VIDEO_SUFFIXES
from .suggestion import likely_table, listed, suggested
from .table import MAX_HEADER_LINE, key
from .text import is_utf8, readable

_SOURCES = (
    "a gazed recording, an export of SMI, EyeLink, Gazepoint, Pupil Player or Pupil Cloud, an XDF file, "
    "a CSV with the columns t_us, x and y, or another table with --columns"
)
_BY_SUFFIX = (
    ((".idf",), "is SMI's binary format; export it as text (Samples.txt) with IDF Converter or BeGaze"),
    ((".edf",), "is EyeLink's binary format; convert it to ASC with SR Research's edf2asc"),
    (VIDEO_SUFFIXES, "is a video; give the gaze file as the source, and the video with --video"),
    (IMAGE_SUFFIXES, "is an image; give the gaze file as the source, and the folder of pictures with --stimuli"),
    ((".xls", ".xlsx", ".ods"), "is a workbook; save the sheet as CSV UTF-8"),
    ((".pldata", ".npy"), "is part of a raw Pupil recording; export it with Pupil Player and give the export's folder"),
    ((".zip", ".7z", ".tar", ".tgz", ".bz2", ".xz", ".zst"), "is an archive; unpack it first"),
)
_EVENTS = "is an SMI Events file, which has no samples; export Samples (raw data) with IDF Converter or BeGaze"
_BY_TEXT = (
    ("Table Header for", _EVENTS),
    ("Event Start Trial Time", _EVENTS),
    (
        "gaze position on surface x",
        "is a Neon surface export. If the surface is the whole screen, read it with --columns 't=timestamp [ns]:ns,"
        "x=gaze position on surface x [normalized]:fraction,y=gaze position on surface y [normalized]:fraction'",
    ),
    (
        "norm_pos_x norm_pos_y diameter",
        "has Pupil's positions in the eye cameras; give the export's gaze_positions.csv",
    ),
    ("ET_SPL", "is a capture of iView X's stream, which does not name its fields; give a Samples.txt export"),
)


def refusal(path: Path, head: list[str]) -> GazedError:
    """Return the error for a file that no reader knows. Its name and first lines, `head`, suggest what it is."""
    return GazedError(f"{path} {_reason(path, head)}")


def _reason(path: Path, head: list[str]) -> str:
    text = "".join(head[:MAX_HEADER_LINE])
    if not text.strip():
        return f"is empty; give {_SOURCES}"
    for suffixes, reason in _BY_SUFFIX:
        if path.suffix.lower() in suffixes:
            return reason
    words = key(text)
    for sign, reason in _BY_TEXT:
        if key(sign) in words and "\0" not in text:
            return reason
    if "\0" in text or not is_utf8(head[0]):
        return f"is not UTF-8 text. If it is a table, save it as UTF-8; otherwise give {_SOURCES}"
    if key(head[0]) in ("iview", "begaze"):
        return "has an SMI header but no samples; export Samples (raw data) with IDF Converter or BeGaze"
    if table := likely_table(path, head):
        return f"is a table that gazed does not know. {listed(table)}. Say which to read, as in: {suggested(table)}"
    line = readable(head[0]).strip()[:120]
    return f"has no row of column names above rows of numbers (line 1 is {line!r}); give {_SOURCES}"
