"""Finds panels, such as alerts, that are laid on or beside a place that keeps changing.

All changes there are put down to the place, and so would a panel's be. What sets it apart is that it is a rectangle of
one colour, which the place has not had of late, and that it stands still.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ..images import Image
from .boxes import Box
from .difference import FAINT, Difference
from .motion import Motion
from .pixels import CELL
from .report import Report

Colour = tuple[int, ...]

_STEADY_US = 300_000
_FAMILIAR_US = 3_000_000  # A colour that comes back within this belongs to what blinks, or to a chart's bars.
_MAX_STEP = 96  # Snapshot pixels by which a panel slides or grows at once.
_MIN_SIDE, _MIN_CELLS = 8, 8
_MAX_COLOURS = 4  # Of one place in one snapshot.


@dataclass(slots=True, eq=False)
class _Panel:
    box: Box
    fill: Colour
    shown_us: int
    steady_us: int  # When it will have stood still for long enough.
    key: int | None = None


class Overlays:
    """The panels on and beside busy places. Each is a spot from when it has stood still until its colour goes."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._panels: list[_Panel] = []
        self._familiar: dict[Colour, int] = {}  # When each colour was last part of a busy place.

    @property
    def spots(self) -> dict[int, Box]:
        """Where each spot is, by its key."""
        return {panel.key: panel.box for panel in self._panels if panel.key is not None}

    @property
    def due_us(self) -> int | None:
        """When `settle` next has something to do."""
        return min((panel.steady_us for panel in self._panels if panel.key is None), default=None)

    def settle(self, t_us: int) -> None:
        """Make spots of the panels that have stood still."""
        for panel in [panel for panel in self._panels if panel.key is None and panel.steady_us <= t_us]:
            panel.key = self._report.new_key(t_us, panel.shown_us)
            if panel.key is None:
                self._panels.remove(panel)

    def crop(self, whole: Box) -> None:
        """Forget the panels that do not lie within `whole`."""
        self._panels = [panel for panel in self._panels if panel.box.share_in(whole) == 1]

    def follow(self, t_us: int, difference: Difference, after: Image, motion: Motion | None) -> list[Box]:
        """Move or end the panels that have changed. Returns where panels were and are."""
        boxes = [panel.box for panel in self._panels]
        for panel in [panel for panel in self._panels if difference.extent(panel.box).area]:
            x, y = (round(by) for by in motion.by) if motion else (0, 0)
            found = _rectangles(after, panel.box.pad(_MAX_STEP + abs(x + y)), panel.fill)
            same = [box for box in found if min(box.gap(panel.box), box.gap(panel.box.shift(x, y))) < 0]
            if not same:
                self._panels.remove(panel)
                self._familiar[panel.fill] = t_us
            elif same[0].share_in(panel.box.pad(1)) < 1 or panel.box.share_in(same[0].pad(1)) < 1:
                panel.box, panel.steady_us = same[0], t_us + _STEADY_US
                boxes.append(panel.box)
            elif difference.extent(panel.box.pad(-CELL)).area:
                self._report.stir(panel.box)
        return boxes

    def find(self, t_us: int, busy: Box, around: Box, before: Image, after: Image, motion: Motion | None) -> list[Box]:
        """Take in the panels that have come on or `around` the `busy` place, and return where they are."""
        self._familiar = {colour: at_us for colour, at_us in self._familiar.items() if t_us - at_us < _FAMILIAR_US}
        self._familiar |= dict.fromkeys(self._fills(before, busy), t_us)
        boxes = []
        for fill in self._fills(after, around):
            known = any(np.abs(np.subtract(fill, other)).max() <= FAINT for other in self._familiar)
            if known or not _has_spread(fill, around, before, after):
                continue
            for box in _rectangles(after, Box.whole(after), fill):
                # What dwarfs the place is not taken for more of the same.
                is_near = box.gap(around) < 0 and box.area < 3 * busy.area
                is_known = any(box.share_in(panel.box) > 0.8 and panel.shown_us == t_us for panel in self._panels)
                if is_near and not is_known and _is_new(box, fill, before, motion):
                    is_on = box.share_in(busy.pad(-2)) > 0
                    self._panels.append(_Panel(box, fill, t_us, t_us + _STEADY_US * is_on))
                    self._report.stir(box)
                    boxes.append(box)
        self.settle(t_us)
        return boxes

    def _fills(self, rgb: Image, box: Box) -> list[Colour]:
        """The colours of the largest flat areas in `box`, leaving out the known panels."""
        box = box.clip(Box.whole(rgb))
        if min(box.width, box.height) < _MIN_SIDE:
            return []
        size = (box.width // CELL, box.height // CELL)
        coarse = np.asarray(cv2.resize(box.cut(rgb), size, interpolation=cv2.INTER_NEAREST), np.uint16) >> 3
        codes = coarse[..., 0] << 10 | coarse[..., 1] << 5 | coarse[..., 2]
        flat = (codes[:-1, :-1] == codes[1:, :-1]) & (codes[:-1, :-1] == codes[:-1, 1:])
        for panel in self._panels:
            Box(*(side // CELL for side in panel.box.pad(CELL).within(box))).cut(flat.view(np.uint8))[:] = 0
        found, counts = np.unique(codes[:-1, :-1][flat], return_counts=True)
        commonest = [int(found[index]) for index in np.argsort(-counts)[:_MAX_COLOURS] if counts[index] >= _MIN_CELLS]
        return [tuple((code >> bits & 31) * 8 + 4 for bits in (10, 5, 0)) for code in commonest]


def _filled(rgb: Image, fill: Colour) -> Image:
    """A mask of the pixels that have the colour `fill`."""
    return np.asarray(cv2.inRange(rgb, np.subtract(fill, FAINT), np.add(fill, FAINT)), np.uint8)


def _has_spread(fill: Colour, box: Box, before: Image, after: Image) -> bool:
    """Whether `box` has clearly more of the colour `fill` than it had."""
    old, new = (cv2.countNonZero(_filled(box.cut(rgb), fill)) for rgb in (before, after))
    return new > 1.2 * old


def _rectangles(rgb: Image, near: Box, fill: Colour) -> list[Box]:
    """The upright rectangles of the colour `fill` within `near`. They may have round corners, and writing on them."""
    near = near.clip(Box.whole(rgb))
    mask = np.asarray(cv2.morphologyEx(_filled(near.cut(rgb), fill), cv2.MORPH_OPEN, np.ones((3, 3))), np.uint8)
    boxes = []
    for outline in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(outline)
        box = Box(x, y, x + width, y + height)
        if min(width, height) >= _MIN_SIDE and cv2.contourArea(cv2.convexHull(outline)) > 0.9 * box.pad(-1).area:
            rim = cv2.countNonZero(box.pad(-1).cut(mask)) - cv2.countNonZero(box.pad(-2).cut(mask))
            if rim > 0.8 * (box.pad(-1).area - box.pad(-2).area) and cv2.countNonZero(box.cut(mask)) > 0.4 * box.area:
                boxes.append(box.shift(near.left, near.top))
    return boxes


def _is_new(box: Box, fill: Colour, before: Image, motion: Motion | None) -> bool:
    """Whether the rectangle in `box` has neither been there nor scrolled there."""
    sources = [box]
    if motion and box.share_in(motion.pane) > 0.5:
        sources.append(box.shift(-round(motion.by[0]), -round(motion.by[1])).clip(motion.pane))
    return all(
        source.area > 0.5 * box.area and cv2.countNonZero(_filled(source.cut(before), fill)) < 0.3 * source.area
        for source in sources
    )
