"""What the camera should see of a still and of what surrounds it, and which of that can be relied on to stay put."""

import functools
import math

import cv2
import numpy as np

from ..align import Slack
from ..template import BLOCK, Pattern, blocks, centred, smear_kernel, smooth
from ..view import Floats
from .layout import Layout
from .reel import Moment, Still
from .surround import Keyframe, own_contrast, painted, surround

_SURE_EDGE = 8.0 * BLOCK  # The norm of an edge's block that shows even if the bezel has quite another grey.
_ROUGH_EDGE = 0.2  # The weight of an edge beside which nothing is known.
_PARALLAX_PX = 0.7  # The room is not in the screen's plane. In scene pixels.
_UNTOLD_PX = 0.5  # How far content may have scrolled unnoticed, before a snapshot tells of it.
_MOVED, _EDGE_MOVED = 0.02, 0.3  # A block that changes by this share of its energy is moving.
_OWN_LINE = 0.5  # The least share of a block's contrast that makes it the surroundings' own.
_FAR_PX = 8.0  # The slip of content that has moved too far to tell how far.


class Sheet:
    """A moment's pattern in a layout. `smear` is motion blur, in the layout's pixels.

    The arrays tell of each block whether it is `content` or `surroundings` (or else the edge), and if it is `moving`.
    """

    def __init__(self, moment: Moment, layout: Layout, keyframe: Keyframe | None, smear: complex = 0j) -> None:
        self.moment, self.layout, self.keyframe = moment, layout, keyframe
        still, rival = moment.still, moment.rival
        self.pattern = _pattern(still, layout, keyframe, smear)
        self.content, self.surroundings = layout.regions
        # Blocks of which the sheet knows nothing are left out.
        edge = ~self.surroundings & (self.pattern.norms > _SURE_EDGE) & still.has_edge
        self.weights = (self.content | edge | surround(layout, keyframe)[1]).astype(np.float32)
        if keyframe is None:
            self.weights[edge & ~self.content] = _ROUGH_EDGE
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
        if self.moment.still.has_edge:  # A thin bezel's outer edge shows whatever the content does beside it.
            self.moving &= self.content | (own_contrast(self.layout, self.keyframe) < _OWN_LINE * self.pattern.norms)
        if len(changes := np.sort(change[self.moving])):
            typical = float(changes[len(changes) * 2 // 3])
            self.slip_px = min(math.sqrt(typical) / (1.001 - typical) * 0.7, _FAR_PX)
        self.weights /= np.sqrt(1 + 40 * change)


sheet = functools.lru_cache(4)(Sheet)


@functools.lru_cache(4)
def _pattern(still: Still, layout: Layout, keyframe: Keyframe | None, smear: complex) -> Pattern:
    return Pattern(_seen(still, layout, keyframe, smear))


@functools.lru_cache(8)  # A rival was mostly the still itself a few frames ago.
def _seen(still: Still, layout: Layout, keyframe: Keyframe | None, smear: complex) -> Floats:
    pixels = painted(still, layout, keyframe)
    if smear:
        kernel = smear_kernel(smear.real, smear.imag)
        pixels = np.asarray(cv2.filter2D(pixels, -1, kernel, borderType=cv2.BORDER_REPLICATE), np.float32)
    return smooth(pixels)
