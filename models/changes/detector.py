"""Turns a picture's snapshots into findings: what has scrolled, appeared, moved, gone or merely stirred."""

from collections.abc import Iterable

import cv2

from ..images import Image
from ..snapshot import Snapshot
from .boxes import Box, merge, union
from .cursors import Pointer, is_caret
from .difference import FAINT, Difference, is_ringing
from .findings import Findings, Scroll
from .motion import Motion
from .overlays import Overlays
from .pixels import CELL, is_drawn, panel_around
from .places import Places
from .report import Report
from .scrolling import find_motion

_MIN_MOVING = 16  # Snapshot pixels across and down. Nothing smaller is searched for motion.
_MIN_BLOB = 150  # Snapshot pixels in all.
# A camera may pan, but never as exactly as a page scrolls. These bound `Motion.error`, unless much is flat.
_ERROR_IN_FILM, _ERROR_IN_PHOTO, _FLAT_IN_PAGE = 0.08, 0.2, 0.4
_DOUBT_US = 300_000  # So often, what is taken for a video is tested for being a photograph that scrolls.
_BESIDE = 24  # Snapshot pixels. Further from a busy place, a change is not confused with the place's.
_RUNNING_US = 1_300_000  # A chart that runs along takes its next step within this.
_BAR_US = 2_000_000  # A scroll bar may fade for so long after a scroll.


class ChangeDetector:
    """Compares each snapshot with what was displayed before. It has no clock, and is deterministic.

    `differs` says whether the latest snapshot differed by more than codec noise, a caret or a pointer.
    """

    def __init__(self, first: Snapshot) -> None:
        self.differs = False
        self._latest = first
        # The pixels that have been accounted for. Faint changes are left out, so that a slow fade adds up.
        self._known = first.rgb.copy()
        self._report = Report(first.t_us, first.scale)
        self._places = Places(self._report)
        self._overlays = Overlays(self._report)
        self._pointer = Pointer()
        self._scroll: Motion | None = None
        self._scrolled_us = self._doubt_films_us = first.t_us

    @property
    def due_us(self) -> int | None:
        """When `tick` next has something to decide. None while nothing is pending."""
        dues = (self._pointer.due_us, self._places.due_us, self._overlays.due_us, self._report.due_us)
        return min((due for due in dues if due is not None), default=None)

    def see(self, snapshot: Snapshot) -> Findings | None:
        """Take the next snapshot. None if there is nothing to report."""
        self.differs = False
        self._catch_up(snapshot.t_us)
        if snapshot.rgb.shape != self._known.shape or snapshot.scale != self._latest.scale:
            self._resize(snapshot)
        previous, self._latest = self._latest, snapshot
        if difference := Difference.between(self._known, snapshot.rgb):
            self._explain(snapshot, difference, previous)
        return self._findings(snapshot.t_us)

    def tick(self, t_us: int) -> Findings | None:
        """Let time pass with no new pixels. None if there is nothing to report."""
        self._catch_up(t_us)
        return self._findings(t_us)

    def _findings(self, t_us: int) -> Findings | None:
        spots = {place.key: place for place in self._places.all if place.key is not None}
        restless = {key for key, place in spots.items() if place.busy}
        boxes = {key: place.box for key, place in spots.items()} | self._overlays.spots
        return self._report.findings(t_us, boxes, restless)

    def _catch_up(self, t_us: int) -> None:
        if (due_us := self._pointer.due_us) is not None and due_us <= t_us:
            self._release(t_us, self._latest.rgb)
        self._places.settle(t_us, self._latest.rgb)
        self._overlays.settle(t_us)

    def _release(self, t_us: int, shown: Image) -> None:
        """Take what was held back as a possible pointer for a real change. `shown` still shows it."""
        if held := self._pointer.release():
            for box, old in held:
                box.cut(self._known)[:] = old
            boxes = [box for box, _ in held]
            self._places.take(t_us, self._pointer.held_us, boxes, self._known, shown)
            self._accept(boxes, shown)
            self.differs = True

    def _accept(self, boxes: list[Box], pixels: Image) -> None:
        for box in boxes:
            box.pad(2).cut(self._known)[:] = box.pad(2).cut(pixels)

    def _resize(self, snapshot: Snapshot) -> None:
        """Keep what is known of the part that stays. At another scale, nothing can be compared."""
        self._release(snapshot.t_us, self._latest.rgb)
        known = snapshot.rgb.copy()
        common = Box.whole(known).clip(Box.whole(self._known))
        if snapshot.scale != self._latest.scale:
            common = Box(0, 0, 0, 0)
        common.cut(known)[:] = common.cut(self._known)
        self._places.crop(common, known)
        self._overlays.crop(common)
        self._report.rescale(snapshot.scale)
        self._known, self._scroll, self.differs = known, None, True

    def _explain(self, snapshot: Snapshot, difference: Difference, previous: Snapshot) -> None:
        t_us, before, after = snapshot.t_us, self._known, snapshot.rgb
        films = self._places.films
        boxes = difference.blobs([film.box for film in films])
        motion = self._find_scroll(snapshot, difference, boxes)
        panels = self._take_panels(t_us, difference, after, motion)
        if motion:
            self._release(t_us, previous.rgb)
            self._report.scrolls.append(
                Scroll(motion.pane.rect(snapshot.scale), (motion.by[0] * snapshot.scale, motion.by[1] * snapshot.scale))
            )
            self._places.scroll(t_us, motion, before, after)
            for box in _apart(motion.fixed, panels, 2):
                self._places.take_fixed(t_us, self._scrolled_us, panel_around(after, box))
            self._scroll, self._scrolled_us, self.differs = motion, t_us, True
            motion.apply(before, after)
            rest = _apart(motion.rest, panels, round(max(map(abs, motion.by))) + 2 * CELL)
            boxes = merge([*difference.blobs([motion.pane.pad(2), *panels]), *rest], 0)
        else:
            if panels:
                boxes = difference.blobs([*(film.box for film in films), *panels])
                self._accept(panels, after)
            for film in films:
                if (change := difference.extent(film.box)).area:
                    self._places.keep_busy(t_us, film, change, before)
                    self._accept([film.box], after)
                    self.differs = True
        # A caret is never accepted, so that a bar which creeps on by a caret's width adds up.
        carets = {box: box.cut(before).copy() for box in boxes if is_caret(box, before, after, snapshot.scale)}
        real = [box for box in boxes if box not in carets and not is_ringing(box, before, after)]
        if self._scroll and t_us - self._scrolled_us < _BAR_US:
            trim = [box for box in real if self._scroll.is_trim(box, Box.whole(after))]
            real = [box for box in real if box not in trim or self._places.is_ticking(t_us, box)]
        claimed = [box for box in real if self._places.claims(t_us, box, after)]
        if real := self._pointer.sift(snapshot, t_us - previous.t_us, before, real, claimed):
            self._places.take(t_us, t_us, real, before, after)
            self.differs = True
        # A key frame's noise stays until the next. Taking it in makes the snapshots till then cheap to compare.
        stale = (
            difference.noisy
            and previous.rgb.shape == after.shape
            and cv2.norm(previous.rgb, after, cv2.NORM_INF) <= FAINT
        )
        self._accept([Box.whole(after)] if motion or stale else boxes, after)
        for box, old in carets.items() if not motion else ():
            box.cut(before)[:] = old

    def _take_panels(self, t_us: int, difference: Difference, after: Image, motion: Motion | None) -> list[Box]:
        """Account for the panels on and beside busy places, and return the boxes whose changes that explains."""
        busy = [(place.box, place.box.pad(_BESIDE)) for place in self._places.all if place.busy]
        if (last := self._scroll) and last.by[0] and t_us - self._scrolled_us < _RUNNING_US:
            busy.append((last.core, union([last.core.pad(_BESIDE), (motion or last).pane])))
        panels = self._overlays.follow(t_us, difference, after, motion)
        for box, around in busy:
            if difference.extent(around).area:
                panels += self._overlays.find(t_us, box, around, self._known, after, motion)
        self.differs |= any(difference.extent(box).area for box in panels)
        return panels

    def _find_scroll(self, snapshot: Snapshot, difference: Difference, boxes: list[Box]) -> Motion | None:
        """The scroll that `difference` shows, unless it is a spot that slides or a video that pans."""
        t_us, after, whole = snapshot.t_us, snapshot.rgb, Box.whole(snapshot.rgb)
        extent = union(boxes).pad(2).clip(whole) if any(box.area >= _MIN_BLOB for box in boxes) else None
        if extent is None and self._places.films and t_us >= self._doubt_films_us:
            extent, self._doubt_films_us = difference.extent(whole), t_us + _DOUBT_US
        if extent is None or min(extent.width, extent.height) < _MIN_MOVING:
            return None
        if self._places.is_ticking(t_us, extent):  # From 109 to 110, the digits seem to move along.
            return None
        films = [film.box for film in self._places.films]
        motion = find_motion(self._known, after, difference, extent, snapshot.scale, self._scroll, films)
        if motion is None or motion.is_small or motion.is_jump(boxes):
            return None
        if self._places.is_sliding(t_us, motion, self._known, after):
            return None
        if self._places.is_playing(t_us, motion.core):
            return motion if motion.error < _ERROR_IN_FILM else None
        goes_on = self._scroll is not None and t_us - self._scrolled_us < _DOUBT_US
        if motion.error < _ERROR_IN_PHOTO * (2 if goes_on else 1) or is_drawn(after, motion.core, _FLAT_IN_PAGE):
            return motion
        return None


def _apart(boxes: Iterable[Box], panels: list[Box], reach: int) -> list[Box]:
    """Those of `boxes` that are not mostly within `reach` of one of `panels`."""
    return [box for box in boxes if all(box.share_in(panel.pad(reach)) < 0.5 for panel in panels)]
