"""All that an EyeLink's ASC file says besides its samples: the screen, the markers and the pictures.

It is read ahead of the samples, since a message may be dated back to any earlier time.
"""

import math
import re
from typing import NamedTuple

from ...client.protocol.envelope import Point, Rect
from ...client.protocol.errors import GazedError
from ...models.geometry.screen import Size
from .exported import PictureSize
from .reading import BAD_ROWS, Reading
from .rows import Row, checked_id, image_id, marker_row
from .table import Table

# What the tracker says of its own settings and calibration.
_HOUSEKEEPING = re.compile(
    r"(!CAL|!CMD|!MODE|VALIDATE|DRIFTCORRECT|RECCFG|ELCLCFG|ELCL_\w+|THRESHOLDS|CAMERA_LENS_FOCAL_LENGTH"
    r"|PUPIL_DATA_TYPE)(\s|$)"
)
_OFFSET = re.compile(r"([-+]?\d{1,7})\s+(.+)")  # How many milliseconds before the message its event happened.
_COORDS = re.compile(r"(GAZE|DISPLAY)_COORDS[\s=]+(.*)")
_IMAGE = re.compile(r"!V\s+IMGLOAD\s+(FILL|CENTER|TOP_LEFT)\s+(.+?)((?:\s+-?\d{1,6}(?:\.\d+)?){0,4})")
_LARGEST_PX = 100_000


class Coordinates(NamedTuple):
    """How the tracker's positions lie on the screen."""

    size_px: Size | None = None
    corner: Point = (0, 0)  # The top left.
    direction: Point = (1, 1)  # -1 for an axis that points left or up.
    prescaler: float = 1

    def to_screen(self, x: float, y: float) -> Point:
        """Return a sample's position in pixels from the top left."""
        _, (left, top), (rightward, downward), prescaler = self
        return (x / prescaler - left) * rightward, (y / prescaler - top) * downward


class Survey:
    """Reads the file once. Raises GazedError unless it has samples, all on one clock and one screen."""

    def __init__(self, table: Table, picture_size: PictureSize) -> None:
        self.messages: list[Row] = []
        self._picture_size = picture_size
        self._reading = reading = Reading(table, ".")
        self._stated: dict[str, Coordinates] = {}  # The latest of GAZE and of DISPLAY.
        self._prescaler = 1.0
        self._start_us: int | None = None  # Of the latest block.
        self._in_block = False
        used: Coordinates | None = None
        awaits_sample = has_numbers = False
        for number, line in enumerate(reading.lines, 1):
            reading.line = number
            if not line.lstrip()[:1].isdigit():
                awaits_sample = self._take(line.split(maxsplit=2)) or (awaits_sample and self._in_block)
            elif awaits_sample:
                awaits_sample, now = False, self._coordinates()
                if used and used.size_px and now != used:
                    raise self._error("the screen's coordinates change here; split the file in two")
                used = now
            elif not has_numbers:
                has_numbers = line[0].isdigit()
        if used is None:
            lack = "samples but no START line to say of which eyes" if has_numbers else "events but no samples"
            raise GazedError(
                f"{table.path} is an EyeLink ASC file with {lack}; convert the EDF again with both samples and events"
            )
        self.coordinates = used if used.size_px else self._coordinates()
        self.warnings = reading.warnings()

    def _take(self, words: list[str]) -> bool:
        """Take a line that is no sample, and return whether it starts a block."""
        reading = self._reading
        try:
            match words:
                case ["MSG", time, text]:
                    self._message(reading.time_us(time, 1000), text.strip())
                case ["START", time, *_]:
                    self._start(reading.time_us(time, 1000))
                    return True
                case ["END", time, *_]:
                    self._in_block = False
                    self._hide(reading.time_us(time, 1000))
                case ["PRESCALER", factor, *_] if reading.number(factor) >= 1:
                    self._prescaler = reading.number(factor)
        except ValueError as error:
            reading.note(BAD_ROWS, str(error))
        return False

    def _start(self, t_us: int) -> None:
        if self._start_us is not None and t_us < self._start_us:
            raise self._error("the clock starts again here, as where two files were joined; give each by itself")
        self._start_us, self._in_block = t_us, True

    def _message(self, t_us: int, text: str) -> None:
        if found := _OFFSET.fullmatch(text):
            t_us, text = t_us - int(found[1]) * 1000, found[2]
        if found := _COORDS.fullmatch(text):
            self._stated[found[1]] = _coordinates([self._reading.number(n.strip(",")) for n in found[2].split()])
        elif (found := _IMAGE.fullmatch(text)) and (stimulus := image_id(found[2])):
            rect = self._rect(found[1], checked_id(stimulus, self._reading), [float(n) for n in found[3].split()])
            self.messages.append(Row(t_us, self._reading.line, stimulus=stimulus, message=text, rect=rect))
        elif not _HOUSEKEEPING.match(text):
            if text.startswith("!V CLEAR"):
                self._hide(t_us)
            self.messages.append(marker_row(t_us, text, self._reading))

    def _hide(self, t_us: int) -> None:
        self.messages.append(Row(t_us, self._reading.line, stimulus="", message=""))

    def _rect(self, anchor: str, stimulus: str, numbers: list[float]) -> Rect | None:
        """Return where Data Viewer draws a picture. `numbers` are the anchor's x and y, and then a width and height."""
        screen_px = self._coordinates().size_px
        if anchor == "FILL":
            return (0, 0, *screen_px) if screen_px else None
        size_px = numbers[2:] if len(numbers) == 4 and min(numbers[2:]) > 0 else self._picture_size(stimulus)
        if size_px is None:  # Then there is no picture to place either.
            return None
        width, height = size_px
        if anchor == "TOP_LEFT":
            x, y, *_ = *numbers, 0, 0
            return x, y, width, height
        if len(numbers) < 2:
            if screen_px is None:
                raise ValueError("it centres a picture on a screen whose size the file has not given")
            numbers = [screen_px[0] / 2, screen_px[1] / 2]
        return numbers[0] - width / 2, numbers[1] - height / 2, width, height

    def _coordinates(self) -> Coordinates:
        """GAZE_COORDS is the tracker's own word. DISPLAY_COORDS is the experiment's."""
        stated = self._stated.get("GAZE") or self._stated.get("DISPLAY") or Coordinates()
        return stated._replace(prescaler=self._prescaler)

    def _error(self, reason: str) -> GazedError:
        return GazedError(f"{self._reading.table.path}, line {self._reading.line}: {reason}")


def _coordinates(edges: list[float]) -> Coordinates:
    """Programs give the far edge as the last pixel (1919) or as the one past it (1920). Screens have even sizes."""
    if len(edges) == 4:
        left, top, right, bottom = edges
        across, down = right - left, bottom - top
        if 1 < abs(across) < _LARGEST_PX and 1 < abs(down) < _LARGEST_PX:
            size_px = 2 * math.ceil(abs(across) / 2), 2 * math.ceil(abs(down) / 2)
            return Coordinates(size_px, (left, top), (math.copysign(1, across), math.copysign(1, down)))
    raise ValueError("it does not give the screen's left, top, right and bottom")
