"""What the camera should see of a still and of what surrounds it, and which of that can be relied on to stay put.

From the outside in, a sheet's blocks are: one ring of surroundings, one that straddles the still's edge, and content.
"""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ...geometry.screen import Size
from ..align import Slack
from ..template import BLOCK, LENS_SIGMA, MARGIN, STEPS_PER_OCTAVE, Pattern, blocks, centred, smear_kernel, smooth
from ..view import Floats, Frame, Matrix, Placement, canvas, shift
from .reel import Moment, Part, Still

BORDER = MARGIN + BLOCK + BLOCK // 2  # Pixels around the still.

_MAX_AREA = 13_000  # A still's pixels in view. More would cost time and gain little.
_BLEED = 2  # Pixels beyond its edge that a still's light reaches.
_BEZEL = 18.0  # The grey of a bezel that has not been seen yet.
_SURE_EDGE = 8.0 * BLOCK  # The norm of an edge's block that shows even if the bezel has quite another grey.
_LEVELS = (np.linspace(0, 1, 256) ** 1.1 * 215 + 15).astype(np.float32)  # How a camera roughly sees a screen's greys.
_PARALLAX_PX = 0.7  # The room is not in the screen's plane. In scene pixels.
_UNTOLD_PX = 0.5  # How far content may have scrolled unnoticed, before a snapshot tells of it.
_MOVED, _EDGE_MOVED = 0.02, 0.3  # A block that changes by this share of its energy is moving.
_FAR_PX = 8.0  # The slip of content that has moved too far to tell how far.


@dataclass(frozen=True, eq=False)
class Keyframe:
    """A frame in which the screen's place was sure. It tells what surrounds the screen."""

    frame: Frame
    screen: Placement


class Layout(NamedTuple):
    """A part of the screen at a resolution, with the border around it."""

    part: Part
    inner: Size

    @classmethod
    def of(cls, still: Still, screen: Placement, coarser: int = 0) -> "Layout":
        """Return the layout that suits a still's size in the frame, or one that is some steps `coarser`."""
        place = screen.adjusted(still.to_screen)
        area = min(place.area_px if place.in_view else 1, _MAX_AREA / max(place.in_view, 0.3) * 1.2)
        side = 2 ** ((math.floor(math.log2(area) / 2 * STEPS_PER_OCTAVE + 0.3) - coarser) / STEPS_PER_OCTAVE)
        stretch = math.sqrt(min(max(still.grey.shape[1] / still.grey.shape[0], 1 / 16), 16))
        width, height = (max(round(length / BLOCK), 2) * BLOCK for length in (side * stretch, side / stretch))
        return cls(still.part, (width, height))

    @property
    def size(self) -> Size:
        """The width and height with the border."""
        return self.inner[0] + 2 * BORDER, self.inner[1] + 2 * BORDER

    @property
    def to_screen(self) -> Matrix:
        """The 3 x 3 transform from a sheet's coordinates to the screen's."""
        x, y, across, down = self.part
        return shift(x, y, across * self.size[0] / self.inner[0], down * self.size[1] / self.inner[1])


class Sheet:
    """A moment's pattern in a layout. `smear` is motion blur, in the layout's pixels.

    The arrays tell of each block whether it is `content` or `surroundings` (or else the edge), and if it is `moving`.
    """

    def __init__(self, moment: Moment, layout: Layout, keyframe: Keyframe | None, smear: complex = 0j) -> None:
        self.moment, self.layout, self.keyframe = moment, layout, keyframe
        still, neighbour = moment.still, moment.neighbour
        self.pattern = Pattern(_seen(still, layout, keyframe, smear))
        self.content, self.surroundings = _rings(self.pattern.norms.shape)
        # Blocks of which the sheet knows nothing are left out.
        edge = ~self.surroundings & (self.pattern.norms > _SURE_EDGE) & still.has_edge
        self.weights = (self.content | edge | _surround(layout, keyframe)[1]).astype(np.float32)
        self.moving, self.slip_px = np.zeros_like(self.content), 0.0
        if neighbour and neighbour.part != still.part:
            self.moving, self.slip_px = ~self.surroundings, _FAR_PX
        elif neighbour:
            self._weigh_change(centred(blocks(_seen(neighbour, layout, keyframe, smear))))

    def slack(self, step_px: float) -> Slack:
        """Return how far to believe each block, where one of the sheet's pixels is `step_px` of the frame's."""
        slips = [self.moving * self.slip_px, self.surroundings * (_PARALLAX_PX / step_px)]
        if self.moment.overtaken:
            slips.append(self.content * _UNTOLD_PX)
        return Slack(self.weights, np.stack(slips, axis=-1, dtype=np.float32))

    def _weigh_change(self, other: Floats) -> None:
        """Find the blocks that differ from the neighbour's in more than brightness, and about how far they moved."""
        alike = np.vecdot(self.pattern.basis[:, :, 0], other).clip(0) ** 2 / (np.vecdot(other, other) + 1e-3)
        change = (1 - alike).clip(0, 1) * self.pattern.texture
        self.moving = change > np.where(self.content, _MOVED, _EDGE_MOVED)
        if len(changes := np.sort(change[self.moving])):
            typical = float(changes[len(changes) * 2 // 3])
            self.slip_px = min(math.sqrt(typical) / (1.001 - typical) * 0.7, _FAR_PX)
        self.weights /= np.sqrt(1 + 12 * change)


sheet = functools.lru_cache(4)(Sheet)


def painted(still: Still, layout: Layout, keyframe: Keyframe | None) -> Floats:
    """Return a still amid its surroundings, as a camera at rest would see them."""
    pixels = _surround(layout, keyframe)[0].copy()
    if not (still.has_edge or keyframe):
        pixels = cv2.copyMakeBorder(cv2.LUT(still.at(layout.inner), _LEVELS), *(BORDER,) * 4, cv2.BORDER_REPLICATE)
    else:
        pixels[BORDER:-BORDER, BORDER:-BORDER] = cv2.LUT(still.at(layout.inner), _LEVELS)
    near = pixels[BORDER - _BLEED : _BLEED - BORDER, BORDER - _BLEED : _BLEED - BORDER]
    near[:] = cv2.GaussianBlur(near, (5, 5), LENS_SIGMA, borderType=cv2.BORDER_REPLICATE)
    return np.asarray(pixels, np.float32)


def _seen(still: Still, layout: Layout, keyframe: Keyframe | None, smear: complex) -> Floats:
    pixels = painted(still, layout, keyframe)
    if smear:
        kernel = smear_kernel(smear.real, smear.imag)
        pixels = np.asarray(cv2.filter2D(pixels, -1, kernel, borderType=cv2.BORDER_REPLICATE), np.float32)
    return smooth(pixels)


@functools.lru_cache(8)
def _surround(layout: Layout, keyframe: Keyframe | None) -> tuple[Floats, NDArray[np.bool_]]:
    """Return the border's pixels, without the light of what the screen showed then, and which blocks were in view."""
    if keyframe is None:
        pixels = np.full(layout.size[::-1], _BEZEL, np.float32)
        return pixels, np.zeros(blocks(pixels).shape[:2], np.bool_)
    seen, inside = canvas(keyframe.frame, keyframe.screen.adjusted(layout.to_screen), layout.size, 0)
    pixels = np.where(inside, seen, np.float32(_BEZEL))
    clear = BORDER - _BLEED - 1  # The innermost row or column that is all surroundings.
    for side in (pixels, pixels[::-1], pixels.T, pixels.T[::-1]):
        side[clear + 1 : BORDER, clear + 1 : -clear - 1] = side[clear, clear + 1 : -clear - 1]
    return pixels, np.asarray(blocks(inside.astype(np.float32)).all(axis=-1))


@functools.lru_cache(16)
def _rings(shape: tuple[int, ...]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    content, surroundings = np.zeros(shape, np.bool_), np.ones(shape, np.bool_)
    content[2:-2, 2:-2], surroundings[1:-1, 1:-1] = True, False
    return content, surroundings
