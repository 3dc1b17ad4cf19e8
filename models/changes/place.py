"""One place where the picture has changed, and what was there before."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from ..images import Image
from .boxes import Box, union
from .difference import FAINT
from .motion import Motion
from .pixels import cells, distance, grey, has_lost_its_fill, unlike


@dataclass(slots=True, eq=False)
class Place:
    """A spot while it has a `key`. Without one it only remembers, for a while, that something went on here."""

    box: Box
    began_us: int  # When its present run of changes began.
    changed_us: int
    key: int | None = None
    under: list[Image] = field(default_factory=list)  # What `box` showed just before, and before all it replaced.
    strength: float = 0.0  # How far it has been from that, in levels.
    trail: tuple[Box, Image] | None = None  # All that it has swept over while sliding, and what was there.
    repeats: int = 0  # Spots that it follows in quick succession.
    filmed: bool = False  # It looks like a photograph or video.
    played: bool = False  # It is a video that has stopped.
    busy: bool = False  # It keeps changing, so that changes are no events.
    active: Box | None = None  # While busy: where it has changed since `began_us`.
    unsettled: bool = False  # It has been animated, and may end up as it was.
    leaving_us: int | None = None  # Since when it seems to be fading or sliding away.
    lettered: bool = False  # It is strokes, as writing is, and no filled shape.
    fraction: tuple[float, float] = (0.0, 0.0)  # Of a pixel, by which it has scrolled further than `box` says.

    def resize(self, box: Box, before: Image) -> None:
        """Take `box` as its extent. `before` supplies what is under any new part."""
        if box != self.box:
            self.under = [_reframe(under, self.box, box, before) for under in self.under]
            self.box = box

    def follow(self, change: Box, before: Image, after: Image) -> None:
        """Grow over `change`, and let go of any part that shows what was under it again."""
        extent = union([self.box, change])
        if not self.under or self.filmed:
            self.resize(extent, before)
            return
        swept, beneath = self.trail or (self.box, self.under[0])
        wider = union([swept, extent.pad(8)]).clip(Box.whole(after))
        beneath = _reframe(beneath, swept, wider, before)
        under, now = extent.within(wider).cut(beneath), extent.cut(after)
        covered = Box.around(unlike(under, now, max(FAINT, distance(under, now) / 4)))
        self.resize(covered.shift(extent.left, extent.top) if covered.area else extent, before)
        self.trail, self.under[0] = (wider, beneath), self.box.within(wider).cut(beneath)
        self.strength = max(self.strength, distance(self.under[0], self.box.cut(after)))

    def has_slid(self, before: Image, after: Image) -> bool:
        """Whether it is a small panel that has moved a little, frame and all."""
        whole = Box.whole(after)
        if min(self.box.width, self.box.height) < 12 or self.box.area > 0.06 * whole.area:
            return False
        framed, near = self.box.pad(2).clip(whole), self.box.pad(20).clip(whole)
        if any(distance(box.cut(before), box.cut(after)) < least for box, least in ((framed, 2), (self.box, 0.5))):
            return False
        old, new = (cv2.pyrDown(grey(near.cut(rgb))) for rgb in (before, after))
        part = Box(*(side // 2 for side in framed.within(near)))
        errors = cv2.matchTemplate(new, part.cut(np.asarray(old, np.uint8)), cv2.TM_SQDIFF)
        return bool(errors.min() < 0.5 * errors[part.top, part.left])

    def shows_under(self, after: Image) -> bool:
        """Whether the pixels are back to what was there, but for noise or a pointer."""
        return any(self._is_back(under, self.box.cut(after)) for under in self.under)

    def _is_back(self, under: Image, now: Image) -> bool:
        if distance(under, now) < 0.2 * self.strength:
            return True
        if any(self.fraction):  # It has been halved along other rows since.
            return cv2.countNonZero(unlike(cells(under), cells(now), 40)) <= self.box.area / 800
        spare = self.box.area / 50 if self.box.area < 5000 else 100
        return cv2.countNonZero(unlike(under, now, 48)) <= spare and distance(cells(under), cells(now)) < 3.5

    def is_taken_away(self, change: Box, before: Image, after: Image) -> bool:
        """Whether `change` has removed it, even if the content beneath has changed meanwhile."""
        old, new = self.box.cut(before), self.box.cut(after)
        if self.shows_under(after) and any(distance(under, new) < 0.6 * distance(under, old) for under in self.under):
            return True
        covered, confined = (0.7, 0.4) if self.under else (0.4, 0.15)  # Found in a scroll, its box may be rough.
        if self.filmed or self.box.share_in(change) < covered or change.share_in(self.box.pad(8)) < confined:
            return False
        if has_lost_its_fill(before, after, self.box):
            return True
        # With nothing known of what is beneath, going is likelier than changing, unless a panel has come.
        return not self.under and not has_lost_its_fill(after, before, self.box) and distance(old, new) < 70

    def is_fading(self, before: Image, after: Image) -> bool:
        """Whether the pixels have gone straight towards what was there, or was there before that."""
        old, new = self.box.cut(before), self.box.cut(after)
        step = distance(old, new)
        return any(distance(under, old) - distance(under, new) > 0.75 * step for under in self.under)

    def scroll(self, motion: Motion, before: Image, after: Image) -> None:
        """Move with the content unless it is fixed. What leaves the pane is cut off, so `box` may end up empty."""
        if self.box.share_in(motion.pane) < 0.6:
            return
        self.trail = None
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


def _reframe(pixels: Image, box: Box, target: Box, others: Image) -> Image:
    """The pixels of `target`: from `pixels`, which are those of `box`, or else from the whole image `others`."""
    result, common = target.cut(others).copy(), box.clip(target)
    if common.area:
        common.within(target).cut(result)[:] = common.within(box).cut(pixels)
    return result
