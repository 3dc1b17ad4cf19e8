"""Rectangles of whole snapshot pixels."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2

from ...client.protocol.envelope import Rect
from ..images import Image


class Box(NamedTuple):
    """The pixels from (`left`, `top`) up to, and without, (`right`, `bottom`). It may be empty."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def whole(cls, pixels: Image) -> Box:
        """All of `pixels`."""
        return cls(0, 0, pixels.shape[1], pixels.shape[0])

    @classmethod
    def around(cls, mask: Image) -> Box:
        """The smallest box that holds all that is set in `mask`."""
        x, y, width, height = cv2.boundingRect(mask)
        return cls(x, y, x + width, y + height)

    @property
    def width(self) -> int:
        """Pixels across."""
        return max(self.right - self.left, 0)

    @property
    def height(self) -> int:
        """Pixels down."""
        return max(self.bottom - self.top, 0)

    @property
    def area(self) -> int:
        """Pixels in all."""
        return self.width * self.height

    def cut(self, pixels: Image) -> Image:
        """A view of the part of `pixels` that lies in the box."""
        return pixels[max(self.top, 0) : max(self.bottom, 0), max(self.left, 0) : max(self.right, 0)]

    def clip(self, other: Box) -> Box:
        """The part that lies in `other`."""
        return Box(max(self[0], other[0]), max(self[1], other[1]), min(self[2], other[2]), min(self[3], other[3]))

    def pad(self, by: int) -> Box:
        """Larger by `by` on each side."""
        return Box(self.left - by, self.top - by, self.right + by, self.bottom + by)

    def shift(self, x: int, y: int) -> Box:
        """Moved right by `x` and down by `y`."""
        return Box(self.left + x, self.top + y, self.right + x, self.bottom + y)

    def within(self, other: Box) -> Box:
        """The same pixels, counted from the corner of `other`."""
        return self.shift(-other.left, -other.top)

    def times(self, factor: int) -> Box:
        """The same place in an image that is `factor` times as large."""
        return Box(self.left * factor, self.top * factor, self.right * factor, self.bottom * factor)

    def transpose(self) -> Box:
        """With across and down exchanged."""
        return Box(self.top, self.left, self.bottom, self.right)

    def gap(self, other: Box) -> int:
        """The pixels between the two, along the axis that has more. It is negative if they overlap."""
        return max(self[0] - other[2], other[0] - self[2], self[1] - other[3], other[1] - self[3])

    def share_in(self, other: Box) -> float:
        """How much of it lies in `other`, from 0 to 1."""
        return self.clip(other).area / max(self.area, 1)

    def rect(self, scale: int) -> Rect:
        """In the picture's own pixels, of which `scale` make one of the snapshot's."""
        return (
            float(self.left * scale),
            float(self.top * scale),
            float(self.width * scale),
            float(self.height * scale),
        )


def union(boxes: Iterable[Box]) -> Box:
    """The smallest box that holds all of `boxes`, of which there is at least one."""
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


def merge(boxes: Iterable[Box], gap: int) -> list[Box]:
    """Unite boxes until all are more than `gap` apart."""
    apart: list[Box] = []
    for box in boxes:
        grown = box
        while near := [other for other in apart if other.gap(grown) <= gap]:
            apart = [other for other in apart if other not in near]
            grown = union([grown, *near])
        apart.append(grown)
    return apart
