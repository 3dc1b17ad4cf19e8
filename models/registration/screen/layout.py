"""How a still and what surrounds it are cut into blocks.

From the outside in, there are blocks of surroundings, one ring that straddles the still's edge, and blocks of content.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...geometry.screen import Size
from ..template import BLOCK, MARGIN, STEPS_PER_OCTAVE, step_for
from ..view import Box, Matrix, Placement, shift
from .reel import Part, Still

_MAX_AREA = 15_600  # Of the screen's pixels in view. More would cost time and gain little.
_FRAME_PIXELS = 1.6  # At least this many to one of a layout's, likewise.
_MAX_REACH = 1.0  # Of the surroundings on each side of a still, in halves of its own size.


@dataclass(frozen=True)
class Layout:
    """A part of the screen at a size of `inner` pixels. The surroundings reach beyond the screen's edge if they can."""

    part: Part
    inner: Size

    @staticmethod
    def of(still: Still, screen: Placement, coarser: int = 0) -> Layout:
        """Return the layout that suits a still's size in the frame, or one that is some steps `coarser`."""
        place, (left, top, right, bottom) = screen.adjusted(still.to_screen), _reaches(still.part)
        most = _MAX_AREA / max(place.in_view, 0.3) / (1 + (left + right) / 2) / (1 + (top + bottom) / 2)
        area = min(place.area_px / _FRAME_PIXELS if place.in_view else 1, most)
        side = 2 ** ((step_for(area) - coarser) / STEPS_PER_OCTAVE)
        stretch = math.sqrt(min(max(still.grey.shape[1] / still.grey.shape[0], 1 / 16), 16))
        width, height = (max(round(length / BLOCK), 2) * BLOCK for length in (side * stretch, side / stretch))
        return _layout(still.part, (width, height))

    @functools.cached_property
    def borders(self) -> Box:
        """The pixels on each side of the still."""
        left, top, right, bottom = (
            MARGIN + BLOCK // 2 + BLOCK * (1 + math.ceil(reach * side / 2 / BLOCK))
            for reach, side in zip(_reaches(self.part), self.inner * 2, strict=True)
        )
        return left, top, right, bottom

    @functools.cached_property
    def size(self) -> Size:
        """The width and height with the borders."""
        left, top, right, bottom = self.borders
        return left + self.inner[0] + right, top + self.inner[1] + bottom

    @functools.cached_property
    def to_screen(self) -> Matrix:
        """The 3 x 3 transform from the coordinates of all that to the screen's."""
        (left, top, right, bottom), (width, height) = self.borders, self.inner
        to_part = shift((right - left) / width, (bottom - top) / height, self.size[0] / width, self.size[1] / height)
        return np.asarray(shift(*self.part) @ to_part)

    @functools.cached_property
    def regions(self) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which blocks are content, and which are surroundings."""
        shape = self.size[1] // BLOCK, self.size[0] // BLOCK
        left, top, right, bottom = (border // BLOCK for border in self.borders)
        content, surroundings = np.zeros(shape, np.bool_), np.ones(shape, np.bool_)
        content[top + 1 : -bottom - 1, left + 1 : -right - 1], surroundings[top:-bottom, left:-right] = True, False
        return content, surroundings

    @functools.cached_property
    def below(self) -> NDArray[np.bool_]:
        """Which blocks lie under the content."""
        content = self.regions[0]
        return np.asarray(np.logical_or.accumulate(content, axis=0) & ~content)


_layout = functools.lru_cache(32)(Layout)


def _reaches(part: Part) -> list[float]:
    """Return how much of the screen is taken in on the left of a part, above, on the right and below."""
    x, y, across, down = part
    gaps = (1 + x) / across, (1 + y) / down, (1 - x) / across, (1 - y) / down
    return [min(max(gap - 1, 0), _MAX_REACH) for gap in gaps]
