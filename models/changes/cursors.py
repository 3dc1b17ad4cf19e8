"""Tells a text caret and a mouse pointer from small changes that matter."""

import cv2
import numpy as np

from ..images import Image
from ..snapshot import Snapshot
from .boxes import Box, union
from .difference import FAINT
from .pixels import grey, unlike

_HOLD_US = 50_000  # A pointer that has come from nowhere moves on within a frame or so.
_MOVING_US = 700_000  # For so long after a move, any small change where it is is put down to it.
_SPINNER_STEPS = 15
_MIN_HEIGHT_PX, _MAX_SIZE_PX = 16, 40  # Of a pointer, in the picture's own pixels.
_MAX_SMEAR_PX = 96  # Of the places that it has left and reached, when they are so near that they make one blob.


def is_caret(box: Box, before: Image, after: Image, scale: int) -> bool:
    """Whether the change in `box` is one thin upright line."""
    if box.width * scale > 20 or not 10 <= box.height * scale <= 100:
        return False
    change = cv2.absdiff(grey(box.cut(before)), grey(box.cut(after)))
    strong = (change > change.max() * 0.4).astype(np.uint8)  # A codec adds a fainter halo.
    line = Box.around(strong)
    return (
        line.width <= max(2, 3 // scale)
        and line.height >= max(3 * line.width, 10 // scale)
        and line.cut(strong).any(axis=1).all().item()
    )


class Pointer:
    """Follows the mouse pointer: a small colourless shape that leaves one place as it reaches another."""

    def __init__(self) -> None:
        self._at: list[Box] = []  # Where it last left or arrived.
        self._moved_us = 0
        self._range, self._steps = Box(0, 0, 0, 0), 0  # Where it has lately been, and its moves since that grew.
        self._held: list[tuple[Box, Image]] = []  # What may be the pointer, with the pixels that it replaced.
        self.held_us = 0  # When that was first shown.

    @property
    def due_us(self) -> int | None:
        """When what is held back will have stood still for too long to be a pointer."""
        return self.held_us + _HOLD_US if self._held else None

    def release(self) -> list[tuple[Box, Image]]:
        """Give up what is held back, each box with the pixels that were there before."""
        held, self._held = self._held, []
        return held

    def sift(self, snapshot: Snapshot, before: Image, boxes: list[Box], claimed: list[Box]) -> list[Box]:
        """Return the `claimed` changes and those that are surely not the pointer's. Hold back those that may be."""
        t_us, after, scale = snapshot.t_us, snapshot.rgb, snapshot.scale
        small = [box for box in boxes if _could_be_pointer(box, before, after, scale)]
        if not small or len(small) > 6:
            return boxes
        own = self._follow(t_us, small, before, after, scale)
        if own and self._stays_put(t_us, own, scale):
            own, claimed, self._at = [], claimed + own, []
        if own:
            self._at, self._moved_us = own, t_us
            self._held = [(box, old) for box, old in self._held if all(box.gap(other) > 0 for other in own)]
        doubtful = [box for box in small if box not in own + claimed and _has_its_shape(box, before, after, scale)]
        if doubtful and not self._held:
            self.held_us = t_us
        self._held += [(box, box.cut(before).copy()) for box in doubtful]
        return [box for box in boxes if box in claimed or box not in own + doubtful]

    def _stays_put(self, t_us: int, own: list[Box], scale: int) -> bool:
        """Whether what passes for the pointer has long been changing without getting anywhere, as a spinner does."""
        reach = union([self._range, *own])
        if t_us - self._moved_us > _MOVING_US or max(reach.width, reach.height) * scale > _MAX_SIZE_PX + 8:
            reach = union(own)
        self._range, self._steps = reach, self._steps + 1 if reach == self._range else 0
        return self._steps >= _SPINNER_STEPS

    def _follow(self, t_us: int, small: list[Box], before: Image, after: Image, scale: int) -> list[Box]:
        """Which of `small` the pointer has left or reached."""
        known = [box for box, _ in self._held] + (self._at if t_us - self._moved_us < _MOVING_US else [])
        tall = [box for box in small if box.height * scale >= _MIN_HEIGHT_PX]
        for left in small:
            others = sorted((box for box in tall if box != left), key=left.gap)
            if any(left.gap(box) < 0 for box in known):
                stepped = max(left.width, left.height) * scale <= _MAX_SIZE_PX
                reached = [box for box in others if _came_from(left, box, before, after)] or others
                return [left, *reached[:1]] if stepped else [left]
        for left in tall:
            was_here = any(left.gap(box) < 0 for box in self._at)
            for reached in sorted(tall, key=lambda box: box == left):
                twins = reached != left and abs(left.width - reached.width) + abs(left.height - reached.height) <= 3
                if (twins and was_here) or ((twins or reached == left) and _came_from(left, reached, before, after)):
                    return [left, reached]
        return []


def _could_be_pointer(box: Box, before: Image, after: Image, scale: int) -> bool:
    """Whether the change is small, and brings no colour that was not there or nearby."""
    if max(box.width, box.height) * scale > _MAX_SMEAR_PX or min(box.width, box.height) * scale > 1.5 * _MAX_SIZE_PX:
        return False
    old, new = (int(np.ptp(part, axis=2).max()) for part in (box.pad(3).cut(before), box.cut(after)))
    return new < old + 40 and cv2.norm(grey(box.cut(before)), grey(box.cut(after)), cv2.NORM_INF) > 60


def _has_its_shape(box: Box, before: Image, after: Image, scale: int) -> bool:
    """Whether the change is of a pointer's size and, unlike a badge, leaves much of its box as it was."""
    if box.height * scale < _MIN_HEIGHT_PX or max(box.width, box.height) * scale > _MAX_SIZE_PX:
        return False
    return cv2.countNonZero(unlike(box.cut(before), box.cut(after), FAINT)) < 0.8 * box.area


def _came_from(left: Box, reached: Box, before: Image, after: Image) -> bool:
    """Whether what is new in `reached` was in or near `left` before."""
    area = left.pad(max(left.width, left.height) if left == reached else 3).clip(Box.whole(before))
    if area.width < reached.width or area.height < reached.height:
        return False

    def soft(rgb: Image, box: Box) -> Image:
        outer = box.pad(1).clip(Box.whole(rgb))
        return box.within(outer).cut(np.asarray(cv2.GaussianBlur(grey(outer.cut(rgb)), (3, 3), 0), np.uint8))

    old, new = soft(before, reached), soft(after, reached)
    source = soft(before, area)

    def matches(mask: Image, share: float) -> bool:
        best = float(cv2.matchTemplate(source, new, cv2.TM_SQDIFF, mask=mask).min())
        return best < share * cv2.norm(old, new, cv2.NORM_L2SQR, mask)

    changed = unlike(old, new, FAINT)
    if left != reached:
        return matches(changed, 0.35)
    # Some part of a changed letter is always found nearby, so a short move needs a closer or a fuller match.
    return matches(changed, 0.17) or matches(np.full_like(new, 255), 0.25)
