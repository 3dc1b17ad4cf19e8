"""One place where the picture has changed, and what was there before."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from ..images import Image
from .boxes import Box, union
from .difference import FAINT
from .pixels import cells, distance, grey, has_lost_its_fill, sample, unlike
from .motion import Motion


@dataclass(slots=True, eq=False)
class Place:
    """A spot while it has a `key`. Without one it only remembers, for a while, that something went on here."""

    box: Box
    began_us: int  # When its present run of changes began.
    changed_us: int
    key: int | None = None
    under: list[Image] = field(default_factory=list)  # What `box` showed just before, and before all it replaced.
    repeats: int = 0  # Spots that it follows in quick succession.
    filmed: bool = False  # It looks like a photograph or video.
    busy: bool = False  # It keeps changing, so that changes are no events.
    active: Box | None = None  # While busy: where it has changed since `began_us`.
    leaving_us: int | None = None  # Since when it seems to be fading or sliding away.
    fraction: tuple[float, float] = (0.0, 0.0)  # Of a pixel, by which it has scrolled further than `box` says.

    def resize(self, box: Box, before: Image) -> None:
        """Take `box` as its extent. `before` supplies what is under any new part."""
        if box == self.box:
            return
        common = box.clip(self.box)
        for index, old in enumerate(self.under):
            self.under[index] = box.cut(before).copy()
            if common.area:
                common.within(box).cut(self.under[index])[:] = common.within(self.box).cut(old)
        self.box = box

    def follow(self, change: Box, before: Image, after: Image) -> None:
        """Grow over `change`, and let go of any part that shows what was under it again."""
        self.resize(union([self.box, change]), before)
        if self.under and not self.filmed:
            covered = Box.around(unlike(self.under[0], self.box.cut(after), FAINT))
            if covered.area:
                self.resize(covered.shift(self.box.left, self.box.top), before)

    def shows_under(self, after: Image) -> bool:
        """Whether the pixels are back to what was there, but for noise or a pointer."""
        return any(self._is_back(under, self.box.cut(after)) for under in self.under)

    def _is_back(self, under: Image, now: Image) -> bool:
        if any(self.fraction):  # It has been halved along other rows since.
            return cv2.countNonZero(unlike(cells(under), cells(now), 40)) <= self.box.area / 800
        spare = self.box.area / 50 if self.box.area < 5000 else 100
        return cv2.countNonZero(unlike(under, now, 48)) <= spare and distance(cells(under), cells(now)) < 3.5

    def is_taken_away(self, change: Box, before: Image, after: Image) -> bool:
        """Whether `change` has removed it, even if the content beneath has changed meanwhile."""
        old, new = self.box.cut(before), self.box.cut(after)
        if self.shows_under(after) and any(distance(under, new) < 0.6 * distance(under, old) for under in self.under):
            return True
        if self.filmed or self.box.share_in(change) < 0.7 or change.share_in(self.box.pad(8)) < 0.4:
            return False
        if has_lost_its_fill(before, after, self.box):
            return True
        # With no colour of its own, and nothing known of what is beneath, going is likelier than changing.
        return not self.under and distance(sample(before, self.box), sample(after, self.box)) < 40

    def is_fading(self, before: Image, after: Image) -> bool:
        """Whether the pixels have gone straight towards what was there."""
        old, new = self.box.cut(before), self.box.cut(after)
        step = distance(old, new)
        return any(distance(under, old) - distance(under, new) > 0.75 * step for under in self.under[:1])

    def scroll(self, motion: Motion, before: Image, after: Image) -> None:
        """Move with the content unless it is fixed. What leaves the pane is cut off, so `box` may end up empty."""
        if self.box.share_in(motion.pane) < 0.6:
            return
        exact = (self.fraction[0] + motion.by[0], self.fraction[1] + motion.by[1])
        x, y = round(exact[0]), round(exact[1])
        target = self.box.shift(x, y).clip(motion.pane)
        seen = self.box.pad(2).clip(motion.pane).shift(x, y).clip(motion.pane)
        if self.box.area < 0.5 * motion.pane.area:
            stayed = distance(grey(self.box.cut(before)), grey(self.box.cut(after)))
            went = distance(grey(seen.shift(-x, -y).cut(before)), grey(seen.cut(after))) if seen.area else 12
            if stayed < 1 or stayed < 0.7 * went:
                self.under = []  # That has scrolled on.
                return
        self.box, self.fraction, self.active = self.box.shift(x, y), (exact[0] - x, exact[1] - y), None
        self.under = [np.ascontiguousarray(target.within(self.box).cut(under)) for under in self.under]
        self.box = target
