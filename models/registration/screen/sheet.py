"""What the camera should see of a still and of what surrounds it, and which of that can be relied on to stay put."""

import functools
import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ..align import Slack
from ..template import BLOCK, LENS_SIGMA, Pattern, blocks, centred, smear_kernel, smooth
from ..view import Floats, Frame, Placement, canvas
from .layout import Layout
from .reel import Moment, Still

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


class Sheet:
    """A moment's pattern in a layout. `smear` is motion blur, in the layout's pixels.

    The arrays tell of each block whether it is `content` or `surroundings` (or else the edge), and if it is `moving`.
    """

    def __init__(self, moment: Moment, layout: Layout, keyframe: Keyframe | None, smear: complex = 0j) -> None:
        self.moment, self.layout, self.keyframe = moment, layout, keyframe
        still, rival = moment.still, moment.rival
        self.pattern = Pattern(_seen(still, layout, keyframe, smear))
        self.content, self.surroundings = layout.regions
        # Blocks of which the sheet knows nothing are left out.
        edge = ~self.surroundings & (self.pattern.norms > _SURE_EDGE) & still.has_edge
        self.weights = (self.content | edge | _surround(layout, keyframe)[1]).astype(np.float32)
        self.moving, self.slip_px = np.zeros_like(self.content), 0.0
        if rival and rival.part != still.part:
            self.moving, self.slip_px = ~self.surroundings, _FAR_PX
        elif rival:
            self._weigh_change(centred(blocks(_seen(rival, layout, keyframe, smear))))

    def slack(self, step_px: float) -> Slack:
        """Return how far to believe each block, where one of the sheet's pixels is `step_px` of the frame's."""
        slips = [self.moving * self.slip_px, self.surroundings * (_PARALLAX_PX / step_px)]
        if self.moment.overtaken:
            slips.append(self.content * _UNTOLD_PX)
        return Slack(self.weights, np.stack(slips, axis=-1, dtype=np.float32))

    def _weigh_change(self, other: Floats) -> None:
        """Find the blocks that differ from the rival's in more than brightness, and about how far they moved."""
        energy = np.vecdot(other, other) + 1e-3
        alike = np.vecdot(self.pattern.basis[:, :, 0], other).clip(0) ** 2 / energy
        change = (1 - alike).clip(0, 1) * self.pattern.texture
        self.moving = change > np.where(self.content, _MOVED, _EDGE_MOVED)
        if len(changes := np.sort(change[self.moving])):
            typical = float(changes[len(changes) * 2 // 3])
            self.slip_px = min(math.sqrt(typical) / (1.001 - typical) * 0.7, _FAR_PX)
        self.weights /= np.sqrt(1 + 40 * change)


sheet = functools.lru_cache(4)(Sheet)


def painted(still: Still, layout: Layout, keyframe: Keyframe | None) -> Floats:
    """Return a still amid its surroundings, as a camera at rest would see them."""
    inner = np.asarray(cv2.LUT(still.at(layout.inner), _LEVELS), np.float32)
    left, top, right, bottom = layout.borders
    if still.has_edge or keyframe:
        pixels = _surround(layout, keyframe)[0].copy()
        pixels[top:-bottom, left:-right] = inner
    else:
        pixels = np.pad(inner, ((top, bottom), (left, right)), "edge")
    near = pixels[top - _BLEED : _BLEED - bottom, left - _BLEED : _BLEED - right]
    near[:] = cv2.GaussianBlur(near, (5, 5), LENS_SIGMA, borderType=cv2.BORDER_REPLICATE)
    return pixels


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
    left, top, right, bottom = (border - _BLEED for border in layout.borders)
    near = pixels[top - 1 : 1 - bottom, left - 1 : 1 - right]  # Its outermost pixels are all surroundings.
    for side in (near, near[::-1], near.T, near.T[::-1]):
        side[1 : _BLEED + 1, 1:-1] = side[0, 1:-1]
    return pixels, np.asarray(blocks(inside.astype(np.float32)).all(axis=-1))
