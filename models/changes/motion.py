"""Content that has moved within a pane."""

from dataclasses import dataclass

from ..images import Image
from .boxes import Box, union

_BAR = 12  # Snapshot pixels across a scroll bar, at most.
_MIN_CORE, _MIN_PANE = 16, 40  # Snapshot pixels across and down.


@dataclass(frozen=True, slots=True, eq=False)
class Motion:
    """A move along one axis, in snapshot pixels."""

    by: tuple[float, float]
    error: float  # What the move leaves of the difference in `core`, from 0 to about 1.
    core: Box  # Where content was seen to move from and to.
    pane: Box  # It reaches across blank margins, up to whatever has stood still.
    rest: tuple[Box, ...]  # Changes in the pane that the move does not explain.
    fixed: tuple[Box, ...]  # Things in the pane that came with the last move, and have stood still since.
    changed: Image  # A mask of the cells that have changed.

    @property
    def is_small(self) -> bool:
        """Whether too little has moved to be a pane's content."""
        return min(self.core.width, self.core.height) < _MIN_CORE or min(self.pane.width, self.pane.height) < _MIN_PANE

    def is_jump(self, changes: list[Box]) -> bool:
        """Whether the `changes` are just the two places that one thing has left and reached."""
        x, y = round(self.by[0]), round(self.by[1])
        return len(changes) == 2 and any(
            left.shift(x, y).share_in(reached) > 0.9 and reached.share_in(left.shift(x, y)) > 0.9
            for left, reached in (changes, changes[::-1])
        )

    def transpose(self) -> Motion:
        """With across and down exchanged."""
        rest, fixed = (tuple(box.transpose() for box in boxes) for boxes in (self.rest, self.fixed))
        return Motion(
            self.by[::-1], self.error, self.core.transpose(), self.pane.transpose(), rest, fixed, self.changed.T
        )

    def entered(self, earlier: Box) -> Box:
        """The part of the pane that has come into view, along with what is left of an `earlier` such part."""
        x, y = round(self.by[0]), round(self.by[1])
        strip = self.pane.shift(x - _sign(x) * self.pane.width, y - _sign(y) * self.pane.height).clip(self.pane)
        kept = earlier.shift(x, y).clip(self.pane)
        return union([strip, kept]) if kept.area else strip

    def apply(self, before: Image, after: Image) -> None:
        """Scroll `before` in place where there are other changes, so that it shows what those have covered."""
        x, y = round(self.by[0]), round(self.by[1])
        boxes = [box.pad(4).clip(self.pane).clip(self.pane.shift(x, y)) for box in self.rest]
        sources = [(box, box.shift(-x, -y).cut(before).copy()) for box in boxes if box.area]
        if sources:
            self.pane.cut(before)[:] = self.pane.cut(after)
        for box, source in sources:
            box.cut(before)[:] = source

    def is_trim(self, box: Box, whole: Box) -> bool:
        """Whether `box` could be a scroll bar, of the pane or the `whole` picture, or a sliver of the pane's rim."""
        if min(box.width, box.height) <= 4 and box.gap(self.pane) <= _BAR:
            return True
        pane, box, whole = (part if self.by[1] else part.transpose() for part in (self.pane, box, whole))
        away = min(abs(box.right - pane.right), abs(box.left - pane.left), whole.right - box.right)
        return box.width <= _BAR and away <= 2 * _BAR


def _sign(value: int) -> int:
    return (value > 0) - (value < 0)
