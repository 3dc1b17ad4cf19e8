"""Tells a text caret and a mouse pointer from small changes that matter."""

from itertools import combinations

import cv2
import numpy as np

from ..images import Image
from ..snapshot import Snapshot
from .boxes import Box, union
from .difference import FAINT
from .pixels import grey, unlike

_MIN_HOLD_US = 50_000  # A pointer that has begun to move goes on in the next snapshot.
_MOVING_US = 250_000  # For so long after a move, any small change where it was is put down to it.
_SPINNER_STEPS, _DIGIT_STEPS = 15, 5
_MIN_HEIGHT_PX, _MAX_SIZE_PX = 16, 40  # Of a pointer, in the picture's own pixels.
_MAX_SMEAR_PX = 80  # Of the places that it has left and reached, when they are so near that they make one blob.
_SLACK = 3  # Snapshot pixels by which its outline may be lost in the background.
_MOVE_MISFIT = 0.3  # The share of the change that halving along other rows and columns may leave.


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
        and bool(line.cut(strong).any(axis=1).all())
    )


class Pointer:
    """Follows the mouse pointer: a small colourless shape that leaves one place as it reaches another."""

    def __init__(self) -> None:
        self._at: list[Box] = []  # Where it, or what may be it, last left or arrived.
        self._moved_us = 0
        self._travelled = False  # Whether that has been seen to get somewhere, so that it is no digit or spinner.
        self._range, self._steps = Box(0, 0, 0, 0), 0  # Where it has lately been, and its moves since that grew.
        self._rewrites = 0  # Its latest steps in a row that changed its shape and not its place.
        self._held: list[tuple[Box, Image]] = []  # What may be the pointer, with the pixels that it replaced.
        self._hold_us = _MIN_HOLD_US
        self.held_us = 0  # When that was first shown.

    @property
    def due_us(self) -> int | None:
        """When what is held back will have stood still for too long to be a pointer."""
        return self.held_us + self._hold_us if self._held else None

    def release(self) -> list[tuple[Box, Image]]:
        """Give up what is held back, each box with the pixels that were there before."""
        held, self._held = self._held, []
        return held

    def sift(self, snapshot: Snapshot, since_us: int, before: Image, boxes: list[Box], claimed: list[Box]) -> list[Box]:
        """Return the `claimed` changes and those that are surely not the pointer's. Hold back those that may be.

        `since_us` is the time since the previous snapshot.
        """
        t_us, after, scale = snapshot.t_us, snapshot.rgb, snapshot.scale
        small = [box for box in boxes if _could_be_pointer(box, before, after, scale)]
        if not small or len(small) > 6:
            return boxes
        if own := self._follow(snapshot, before, small):
            self._held = [(box, old) for box, old in self._held if all(box.gap(other) > 0 for other in own)]
            in_place = len(own) == 1 and any(_is_rewritten(own[0], box, before, after) for box in self._at)
            self._rewrites = self._rewrites + 1 if in_place else 0
            self._note_move(t_us, own, scale)
            if self._steps >= _SPINNER_STEPS or self._rewrites >= _DIGIT_STEPS:  # It changes and gets nowhere.
                claimed, self._travelled = claimed + own, False
        doubtful = [box for box in small if box not in own + claimed and _has_its_shape(box, before, after, scale)]
        if doubtful and not self._held:
            self.held_us = t_us
            self._hold_us = max(_MIN_HOLD_US, since_us * 4 // 3 if since_us <= _MOVING_US else 0)
        self._held += [(box, box.cut(before).copy()) for box in doubtful]
        return [box for box in boxes if box in claimed or box not in own + doubtful]

    def _note_move(self, t_us: int, own: list[Box], scale: int) -> None:
        if all(box.gap(known) >= 0 for box in own for known in self._at):
            self._travelled, self._range = False, union(own)  # This is something else.
        reach = union([self._range, *own])
        if max(reach.width, reach.height) * scale > _MAX_SIZE_PX + 8:
            self._travelled, reach = True, union(own)
        self._range, self._steps = reach, self._steps + 1 if reach == self._range else 0
        self._at, self._moved_us = own, t_us

    def _follow(self, snapshot: Snapshot, before: Image, small: list[Box]) -> list[Box]:
        """Which of the `small` changes the pointer has left or reached."""
        known = [box for box, _ in self._held]
        if self._travelled or snapshot.t_us - self._moved_us < _MOVING_US:
            known += self._at
        tall = [box for box in small if box.height * snapshot.scale >= _MIN_HEIGHT_PX]
        for left in small:
            if any(left.gap(box) < 0 for box in known):
                apart = max(left.width, left.height) * snapshot.scale <= _MAX_SIZE_PX
                reached = sorted((box for box in tall if box != left), key=left.gap)[:1]
                return [left, *reached] if apart else [left]
        return next(
            ([one, other] for one, other in combinations(tall, 2) if _is_move(one, other, before, snapshot.rgb)), []
        )


def _could_be_pointer(box: Box, before: Image, after: Image, scale: int) -> bool:
    """Whether the change is small and strong, and brings no colour that was not there or nearby."""
    if max(box.width, box.height) * scale > _MAX_SMEAR_PX:
        return False
    old, new = (int(np.ptp(part, axis=2).max()) for part in (box.pad(3).cut(before), box.cut(after)))
    return new < old + 40 and cv2.norm(grey(box.cut(before)), grey(box.cut(after)), cv2.NORM_INF) > 60


def _has_its_shape(box: Box, before: Image, after: Image, scale: int) -> bool:
    """Whether the change is as tall as a pointer and, unlike a badge, leaves much of its box as it was."""
    changed = cv2.countNonZero(unlike(box.cut(before), box.cut(after), FAINT))
    return box.height * scale >= _MIN_HEIGHT_PX and changed < 0.8 * box.area


def _is_rewritten(box: Box, last: Box, before: Image, after: Image) -> bool:
    """Whether `box` is where the `last` change was, and shows another shape, not the same one moved a little."""
    if max(abs(side - other) for side, other in zip(box, last, strict=True)) > _SLACK:
        return False
    return _misfit(box, box, after, before) > _MOVE_MISFIT


def _is_move(one: Box, other: Box, before: Image, after: Image) -> bool:
    """Whether what has come in either box is what has gone from the other."""
    if max(abs(one.width - other.width), abs(one.height - other.height)) > _SLACK:
        return False
    return any(
        _misfit(reached, left, after, before) + _misfit(left, reached, before, after) < 2 * _MOVE_MISFIT
        for left, reached in ((one, other), (other, one))
    )


def _misfit(here: Box, there: Box, now: Image, then: Image) -> float:
    """How unlike the changed pixels `here` and `now` are to those `there` and `then`, as a share of their change."""
    own, previous = grey(here.cut(now)), grey(here.cut(then))
    ys, xs = np.nonzero(unlike(own, previous, 3 * FAINT))
    near = there.pad(2 * _SLACK).clip(Box.whole(then))
    # In half pixels, since the shape may have moved by an odd number of the picture's own.
    to_near = np.array([[0.5, 0, there.left - _SLACK - near.left], [0, 0.5, there.top - _SLACK - near.top]])
    size = (2 * here.width + 4 * _SLACK, 2 * here.height + 4 * _SLACK)
    fine = cv2.warpAffine(grey(near.cut(then)), to_near, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    shifted = np.lib.stride_tricks.sliding_window_view(fine.astype(np.int32), (4 * _SLACK + 1,) * 2)[2 * ys, 2 * xs]
    errors = np.abs(shifted - own[ys, xs, None, None]).sum(axis=0)
    return float(errors.min() / (cv2.absdiff(own, previous)[ys, xs].sum() + 1))
