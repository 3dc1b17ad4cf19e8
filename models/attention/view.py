"""What of a picture can be seen."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...client.protocol.envelope import Rect
from ..cells import cover
from ..geometry.rects import holds
from ..geometry.screen import Size

_SLIVER = 1e-3  # Of a cell: no more than rounding.


class View(NamedTuple):
    """The part of a picture that is on the screen, and the parts under other pictures. All are in its own pixels."""

    rect: Rect
    covered: tuple[Rect, ...] = ()

    def shows(self, x: float, y: float) -> bool:
        """Whether this point can be seen."""
        return holds(self.rect, x, y) and not any(holds(rect, x, y) for rect in self.covered)

    def cells(self, size_px: Size, shape: tuple[int, ...]) -> NDArray[np.bool_]:
        """Return which cells of a grid over the whole picture can be seen in full."""
        shown = cover(self.rect, size_px, shape) > 1 - _SLIVER
        for rect in self.covered:
            shown &= cover(rect, size_px, shape) < _SLIVER
        return shown
