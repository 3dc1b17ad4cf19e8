"""When, and in which part of the frame, a search is worth its cost. All times are the frames' own."""

import math
from typing import NamedTuple

from ..geometry.screen import Size
from .egomotion import Motion
from .view import Box, Placement

_LONGEST_WAIT_US = 4_000_000  # The wait after a failed search doubles up to this.
_FRAMES_PER_S = 0.7  # The allowance for searches that a change prompts, in whole frames' worth of pixels.
_SAVED_FRAMES = 3.0  # The most of that allowance that can build up.
_SEARCH_AREA = 800 * 600  # A larger frame is searched at this size first.
_CLOSE_AREA = 400 * 300  # A close view is searched at this size, which averages most moire away.
_PICTURE_AREA = 200 * 150  # A picture of known size is searched at no more than this.
_SQUEEZES = (1, 0.4), (0.4, 1)  # For a picture seen from far to one side, and from far above or below.


class Area(NamedTuple):
    """A part of the frame to search, and the factor by which to resize it first."""

    box: Box
    zoom: float
    squeeze: tuple[float, float] = (1, 1)  # A further zoom of x and y, which undoes a steep view.
    close: bool = False  # Whether to look for a small part of a likely picture, which fills the area.


class _BackOff:
    def __init__(self, first_wait_us: int) -> None:
        self._first_wait_us = self._wait_us = first_wait_us
        self._due_us = -math.inf

    def restart(self, due_us: float = -math.inf, wait_us: int = 0) -> None:
        self._wait_us, self._due_us = wait_us or self._first_wait_us, due_us

    def take(self, t_us: int) -> bool:
        if t_us < self._due_us:
            return False
        self._due_us, self._wait_us = t_us + self._wait_us, min(2 * self._wait_us, _LONGEST_WAIT_US)
        return True


def _joined(a: Box, b: Box) -> Box:
    return min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])


class SearchSchedule:
    """Rations searches: where the screen was, then where something changed, then everywhere; rarer as they fail."""

    def __init__(self, size_px: Size) -> None:
        self._size_px = size_px
        self._whole: Box = 0, 0, *size_px
        self._zoom = min(math.sqrt(_SEARCH_AREA / (size_px[0] * size_px[1])), 1)
        self._close = Area(self._whole, min(math.sqrt(_CLOSE_AREA / (size_px[0] * size_px[1])), 1), close=True)
        self._near, self._everywhere = _BackOff(30_000), _BackOff(110_000)
        self._steep = _BackOff(_LONGEST_WAIT_US)
        self._changed: Box | None = None
        self._turned_deg = 0.0
        self._blank = False
        self._wanted = False  # Whether the whole frame should be searched when the allowance permits.
        self._granted_us = -math.inf
        self._allowance, self._t_us = _SAVED_FRAMES, 0

    def locked(self, t_us: int) -> None:
        """Note that a picture was found, so that searching starts promptly and afresh once it is lost."""
        self._near.restart()
        self._everywhere.restart(t_us + 150_000)
        self._changed, self._turned_deg, self._blank, self._wanted = None, 0.0, False, False

    def blank(self, t_us: int, screen: Placement) -> None:
        """Note that the screen is in view and plain. A new picture will be noticed there, so searches can wait."""
        self._near.restart()
        self._wanted = False
        if self._changed and _joined(self._changed, box := screen.box(1.4)) == box:
            self._changed = None
        if not self._blank:
            self._everywhere.restart(t_us + _LONGEST_WAIT_US, _LONGEST_WAIT_US)
        self._blank = True

    def news(self, *, announced: bool) -> None:
        """Note a new picture to look for. One that a client has announced is searched for without waiting."""
        self._near.restart()
        self._wanted = True
        if announced and self._t_us >= self._granted_us + 300_000:
            self._allowance, self._granted_us = max(self._allowance, 1), self._t_us

    def moved(self, motion: Motion) -> None:
        """Note the camera's motion. The end of a large turn calls for a full search, and a change for one there."""
        self._turned_deg += motion.angle_deg
        if self._turned_deg > 10 and motion.angle_deg < 1:
            self._wanted, self._turned_deg = True, 0.0
        elif motion.changed:
            self._changed = _joined(motion.changed, self._changed or motion.changed)

    def areas(self, t_us: int, screen: Placement | None) -> list[Area]:
        """Return what to search in this frame, in order. `screen` is given if it is in view and shows something."""
        self._allowance = min(self._allowance + max(t_us - self._t_us, 0) * 1e-6 * _FRAMES_PER_S, _SAVED_FRAMES)
        self._t_us = t_us
        areas = []
        if screen and self._near.take(t_us):
            areas.append(Area(screen.box(1.6), min(math.sqrt(_PICTURE_AREA / (screen.area_px * screen.in_view)), 1)))
        if self._everywhere.take(t_us):
            self._changed, self._wanted = None, False
            areas += dict.fromkeys((Area(self._whole, self._zoom), self._close, Area(self._whole, 1.0)))
            if screen is None and self._steep.take(t_us):
                areas += [Area(self._whole, self._zoom, squeeze) for squeeze in _SQUEEZES]
            return areas
        box = self._whole if self._wanted else self._changed and self._widened(self._changed)
        if box and self._allowance >= (cost := self._share(box)):
            self._allowance -= cost
            self._changed, self._wanted = None, False
            areas.append(Area(box, min(self._zoom / math.sqrt(cost), 1)))
            if box == self._whole:
                areas.append(self._close)
        return areas

    def _widened(self, box: Box) -> Box:
        width, height = self._size_px
        margin = width // 12
        return (
            max(box[0] - margin, 0),
            max(box[1] - margin, 0),
            min(box[2] + margin, width),
            min(box[3] + margin, height),
        )

    def _share(self, box: Box) -> float:
        return (box[2] - box[0]) * (box[3] - box[1]) / (self._size_px[0] * self._size_px[1])
