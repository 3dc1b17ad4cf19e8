"""Reads the numbers in an element's fields. Each function raises KeyError or ValueError for one that is unreadable.

A lost eye keeps its last position and pupil size, so only the flags say what was measured.
"""

from collections.abc import Mapping

from ....client.protocol.envelope import Point
from ....models.geometry.screen import Size
from ....models.pipeline.inputs import Eye

Fields = Mapping[str, str]
_MAX_SCREENS = 100  # Real gaze lies up to two screens beyond an edge.
_MAX_SIDE_PX = 32_768
_MAX_PUPIL_MM = 100


def point(fields: Fields, x_name: str, y_name: str, screen_px: Size) -> Point:
    """Return a position in pixels. The server gives fractions of its one screen, wherever that lies on the desktop."""
    x, y = float(fields[x_name]), float(fields[y_name])
    if not (abs(x) < _MAX_SCREENS and abs(y) < _MAX_SCREENS):
        raise ValueError(x_name)
    return x * screen_px[0] - 0.5, y * screen_px[1] - 0.5  # 0 is the outer edge of the first pixel.


def best_gaze(fields: Fields, screen_px: Size) -> Point | tuple[None, None]:
    """Return the mean of the eyes that were found, with no fixation filter."""
    return point(fields, "BPOGX", "BPOGY", screen_px) if fields["BPOGV"] == "1" else (None, None)


def eye(fields: Fields, side: str, screen_px: Size) -> Eye:
    """Return what a record has of the eye `L` or `R`."""
    if fields.get(f"{side}POGV") == "1":
        return Eye(*point(fields, f"{side}POGX", f"{side}POGY", screen_px), _pupil_mm(fields, side))
    return Eye(pupil=_pupil_mm(fields, side))


def screen_size(fields: Fields) -> Size:
    """Return the size in an answer about `SCREEN_SIZE`. Its `X` and `Y` place the screen, and do not move gaze."""
    width, height = int(fields["WIDTH"]), int(fields["HEIGHT"])
    if not (0 < width <= _MAX_SIDE_PX and 0 < height <= _MAX_SIDE_PX):
        raise ValueError("WIDTH")
    return width, height


def _pupil_mm(fields: Fields, side: str) -> float | None:
    if (flag := fields.get(f"{side}PMMV")) is not None:
        size_mm = float(fields[f"{side}PMM"]) if flag == "1" else 0
    else:  # An older Control has it only in metres, with the eye's position in space.
        size_mm = float(fields[f"{side}PUPILD"]) * 1000 if fields.get(f"{side}PUPILV") == "1" else 0
    return size_mm if 0 < size_mm < _MAX_PUPIL_MM else None
