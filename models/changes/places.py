"""The rules by which changes become spots, end them, or are put down to a place that keeps changing."""

from ..images import Image
from .boxes import Box, union
from .grouping import group, is_filmed, is_one_film, is_soft
from .motion import Motion
from .pixels import distance, is_blank, is_strokes
from .place import Place
from .report import Report

_MAX_SPOTS, _MAX_PLACES = 64, 128
_FRAME_GAP_US = 200_000  # Changes that follow each other within this are one animation.
_ENTRANCE_US = 1_200_000  # An animation that lasts longer is not a thing's arrival.
_TICK_US = 1_300_000  # What changes again within this is ticking or blinking.
_CALM_US, _FILM_CALM_US = 3_000_000, 6_000_000  # After so long without change, a place can have events again.
_PAGE_CALM_US = 900_000  # Pages may be turned this fast.
_NEAR = 14  # Snapshot pixels.
_LINE_PX = 64  # The height of a line of text at most, in the picture's own pixels.


class Places:
    """The places where something has changed, oldest first."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self.all: list[Place] = []
        self._entered, self._scrolled_us = Box(0, 0, 0, 0), 0  # What the latest run of scrolls has brought into view.

    @property
    def due_us(self) -> int | None:
        """When `settle` next has something to do."""
        return min((due for place in self.all if (due := _due_us(place)) is not None), default=None)

    @property
    def films(self) -> list[Place]:
        """The places where a video is playing."""
        return [place for place in self.all if place.busy and place.filmed]

    def settle(self, t_us: int, pixels: Image) -> None:
        """Decide about the places that have stopped changing. `pixels` is what is displayed."""
        for place in [place for place in self.all if (due := _due_us(place)) is not None and due <= t_us]:
            place.unsettled = False
            if place.key is not None and place.shows_under(pixels):
                place.key, place.leaving_us = None, None
            elif place.leaving_us is not None:  # It has not gone after all, so it is something else now.
                if place.key is not None:
                    place.key = self._report.new_key(t_us, place.leaving_us)
                place.leaving_us = None
            if t_us >= place.changed_us + _calm_us(place):
                place.played |= place.busy and place.filmed
                place.busy, place.active, place.repeats = False, None, 0
                if place.key is None:
                    self.all.remove(place)
                else:
                    place.follow(place.box, pixels, pixels)

    def claims(self, t_us: int, box: Box, after: Image) -> bool:
        """Whether `box` is a tick, the going of a spot, or at the rim of one that is sliding, growing or fading."""
        return self.is_ticking(t_us, box) or any(
            (_is_animating(place, t_us) and -2 * _NEAR <= place.box.gap(box) <= _NEAR)
            or (place.box.share_in(box) > 0.5 and place.shows_under(after))
            for place in self.all
            if place.key is not None
        )

    def is_ticking(self, t_us: int, box: Box) -> bool:
        """Whether `box` lies in a clock or the like."""
        return any(
            self._is_text(place) and box.share_in(place.box.pad(2)) > 0.6
            for place in self.all
            if place.busy or (place.lettered and place.key is not None and t_us - place.changed_us < _TICK_US)
        )

    def is_playing(self, t_us: int, box: Box) -> bool:
        """Whether `box` lies in what has just looked like a video."""
        films = [place.box for place in self.all if place.filmed and t_us - place.changed_us < _TICK_US]
        return bool(films) and box.share_in(union(films).pad(_NEAR)) > 0.5

    def is_sliding(self, t_us: int, motion: Motion, before: Image, after: Image) -> bool:
        """Whether `motion` is a spot's sliding in or out, and so no scroll."""
        reach = round(max(map(abs, motion.by))) + 8
        for place in self.all:
            if place.key is None or place.filmed or motion.core.share_in(place.box.pad(reach)) < 0.9:
                continue
            arriving = _is_animating(place, t_us) and t_us - place.began_us < _ENTRANCE_US
            if (arriving and place.box.area < 0.4 * Box.whole(after).area) or place.has_slid(before, after):
                return True
        return False

    def scroll(self, t_us: int, motion: Motion, before: Image, after: Image) -> None:
        """Move the places along that are not fixed, and drop those that have left."""
        earlier = self._entered if t_us - self._scrolled_us <= _FRAME_GAP_US else Box(0, 0, 0, 0)
        self._entered, self._scrolled_us = motion.entered(earlier), t_us
        for place in self.all:
            place.scroll(motion, before, after)
            if motion.core.share_in(place.box) > 0.5:
                place.filmed = False
        self.all = [place for place in self.all if place.box.area]

    def crop(self, whole: Box, pixels: Image) -> None:
        """Cut off what lies outside `whole`."""
        self.all = [place for place in self.all if place.box.clip(whole).area]
        for place in self.all:
            place.resize(place.box.clip(whole), pixels)
            place.trail = None

    def take(self, t_us: int, shown_us: int, boxes: list[Box], before: Image, after: Image) -> None:
        """Account for changes from `before` to `after`, first shown at `shown_us`."""
        boxes = self._take_removals(t_us, boxes, before, after)
        fresh = [box for box in boxes if not self._take_as_ongoing(t_us, box, before, after)]
        for box in group(fresh, before, after):
            self._take_as_new(t_us, shown_us, box, before, after)
        for place in [place for place in self.all if place.key is not None][:-_MAX_SPOTS]:
            self.all.remove(place)
        for place in [place for place in self.all if place.key is None][: _MAX_SPOTS - _MAX_PLACES]:
            self.all.remove(place)

    def take_fixed(self, t_us: int, shown_us: int, box: Box) -> None:
        """Account for something that has been in `box` since `shown_us`, unnoticed or noticed only in part."""
        for place in self.all:
            part = box.share_in(place.box) > 0.8 and place.began_us >= shown_us
            if place.key is not None and place.box.gap(box) <= _NEAR and (part or place.box.area < 4 * box.area):
                place.box, place.under = union([place.box, box]), []
                return
        if t_us - shown_us <= _FRAME_GAP_US and all(place.box.gap(box) > 0 for place in self.all if place.busy):
            self.all.append(Place(box, t_us, t_us, self._report.new_key(t_us, shown_us)))

    def keep_busy(self, t_us: int, place: Place, change: Box, before: Image) -> None:
        """Put `change` down to `place`, which keeps changing."""
        if not place.busy:
            place.busy, place.began_us, place.leaving_us = True, t_us, None
        place.resize(union([place.box, change]), before)
        place.changed_us, place.active = t_us, union([place.active or change, change])
        self._report.stir(change)
        if t_us - place.began_us > _calm_us(place):
            active, place.active, place.began_us = place.active, None, t_us
            place.filmed = is_filmed(active, before, before)
            # A clock must not keep a whole window deaf. But a number stays whole, for its next carry.
            if active.area < 0.25 * place.box.area and not place.filmed and not self._is_text(place):
                place.busy = False
                self.all.append(Place(active, t_us, t_us, busy=True))

    def _take_removals(self, t_us: int, boxes: list[Box], before: Image, after: Image) -> list[Box]:
        """End the spots that have been taken away. Returns the changes that this does not explain."""
        for place in self.all[::-1]:
            touching = [box for box in boxes if box.gap(place.box) < 0]
            # A spinner comes round to how it began, so only its stopping there counts.
            spinning = _is_animating(place, t_us) and place.key is not None and self._is_text(place)
            if place.busy or spinning or not touching:
                continue
            if place.key is None:
                if _is_animating(place, t_us) and place.is_fading(before, after):  # The last of it.
                    boxes = [box for box in boxes if box.share_in(place.box.pad(_NEAR)) < 0.9]
            elif place.is_taken_away(union(touching), before, after):
                reach = (place.box if place.under else union([place.box, *touching])).pad(_NEAR)
                for other in self.all:
                    if other.began_us >= place.began_us and other.box.share_in(place.box) > 0.8:
                        other.key = None
                place.changed_us, place.leaving_us = t_us, None
                self._report.stir(place.box)
                boxes = [box for box in boxes if box.share_in(reach) < 0.5]
            elif _is_animating(place, t_us):
                continue
            elif place.has_slid(before, after):
                place.began_us = place.changed_us = t_us
            elif not (self._is_text(place) and t_us - place.changed_us <= _TICK_US) and (
                0.1 < union(touching).area / place.box.area < 2
                and _spans(union(touching), place.box)
                and place.is_fading(before, after)
            ):
                place.began_us = place.changed_us = place.leaving_us = t_us
        return boxes

    def _take_as_ongoing(self, t_us: int, box: Box, before: Image, after: Image) -> bool:
        """Put `box` down to an animation or a busy place, if it belongs to one."""
        recent = [place for place in self.all if place.busy or t_us - place.changed_us < _TICK_US]
        # A clock keeps its ticks, though it lies in something larger that has just changed.
        near = sorted(recent, key=lambda place: (not place.busy or place.box.gap(box) > 0, place.box.gap(box)))
        filmed = any(place.filmed for place in near) and is_filmed(box, before, after)
        for place in near:
            animating = _is_animating(place, t_us)
            same_film = filmed and place.filmed and is_one_film(place.box, box, before, after)
            if place.busy:
                if same_film or self._continues(place, box) or (animating and _slides_on(place, box)):
                    self.keep_busy(t_us, place, box, before)
                    return True
            elif place.key is not None and animating and (same_film or _develops(place, box, t_us)):
                if t_us - place.began_us > (_FRAME_GAP_US if same_film else _ENTRANCE_US):
                    self.keep_busy(t_us, place, box, before)
                else:
                    place.follow(box, before, after)
                    place.changed_us, place.unsettled = t_us, True
                return True
            elif place.key is not None and self._ticks(place, box, same_film and is_soft(box, before, after)):
                self.keep_busy(t_us, place, box, before)
                return True
        return False

    def _continues(self, place: Place, box: Box) -> bool:
        """Whether `box` is more of the same: within the place, along its line, or a letter or sliver beside it."""
        if box.share_in(place.box.pad(4)) > 0.6:
            return True
        line = _LINE_PX // self._report.scale
        overlap = min(box.bottom, place.box.bottom) - max(box.top, place.box.top)
        in_line = box.height <= min(line, 2 * place.box.height + 2) and overlap > 0.5 * min(
            box.height, place.box.height
        )
        if in_line and box.width <= 6 * box.height + place.box.width and box.gap(place.box) <= _NEAR + box.height:
            return not place.filmed
        return box.gap(place.box) <= (2 if place.filmed else _NEAR) and (
            max(box.width, box.height) <= line // 2 or min(box.width, box.height) <= 4
        )

    def _ticks(self, place: Place, box: Box, same_film: bool) -> bool:
        """Whether `box`, which follows a spot closely in time, shows that to be a clock, typing or the like."""
        return same_film or (self._is_text(place) and self._continues(place, box))

    def _is_text(self, place: Place) -> bool:
        """Whether `place` is no larger than a line of text or an icon."""
        tallest_px = 2 * _LINE_PX if place.lettered else _LINE_PX // 2
        return place.box.height * self._report.scale <= tallest_px or place.box.area <= 1200

    def _take_as_new(self, t_us: int, shown_us: int, box: Box, before: Image, after: Image) -> None:
        """Make a spot of `box`, in place of those that it covers."""
        filmed = is_filmed(box, before, after)
        if filmed and t_us - self._scrolled_us <= 2 * _FRAME_GAP_US and box.share_in(self._entered.pad(_NEAR)) > 0.5:
            self.all.append(Place(box, t_us, t_us, filmed=True, busy=True))  # It was playing as it came into view.
            self._report.stir(box)
            return
        if filmed:  # A video goes on as a whole, though its first step may show in only a part.
            box = union([box, *(place.box for place in self.all if place.played and box.share_in(place.box) > 0.8)])
        covered = [place for place in self.all if _is_replaced(place, box) and not _outlasts(place, box, before, after)]
        same = [place for place in covered if box.area < 3 * place.box.area + 100]
        self.all = [place for place in self.all if place not in covered]
        if is_blank(after, box):  # Something has gone that was there from the start.
            self._report.stir(box)
            return
        new = Place(box, t_us, t_us, under=[box.cut(before).copy()], filmed=filmed)
        new.lettered = is_strokes(before, after, box)
        if same:
            last = max(same, key=lambda place: place.box.area)
            if last.under and last.key is not None:
                last.resize(union([box, last.box]), before)
                new.resize(last.box, before)
                new.under.append(last.under[-1])
            quiet_us = t_us - last.changed_us
            if quiet_us < (_PAGE_CALM_US if box.area > 0.1 * Box.whole(after).area else _CALM_US):
                blinking = last.key is None and quiet_us < _TICK_US
                new.repeats = last.repeats + 1 if last.key is not None or blinking else 0
                new.busy = blinking or new.repeats > 1
                if new.repeats > 1:
                    new.key = last.key
                    self._report.stir(box)
        new.strength = distance(new.under[0], new.box.cut(after))
        for place in covered:  # What has only just appeared was the beginning of this.
            if new.key is None and not place.busy and t_us - place.began_us < _FRAME_GAP_US // 2:
                new.key = place.key
        if new.key is None:
            new.key = self._report.new_key(t_us, shown_us)
        if new.key is None:
            self._report.stir(box)
        self.all.append(new)


def _calm_us(place: Place) -> int:
    return _FILM_CALM_US if place.filmed and place.busy else _CALM_US


def _due_us(place: Place) -> int | None:
    if place.leaving_us is not None or (place.unsettled and not place.busy):
        return place.changed_us + _FRAME_GAP_US
    return place.changed_us + _calm_us(place) if place.busy or place.key is None else None


def _is_animating(place: Place, t_us: int) -> bool:
    return t_us - place.changed_us <= _FRAME_GAP_US


def _is_replaced(place: Place, box: Box) -> bool:
    """Whether `box` takes up so much of `place` that it is no longer the same thing."""
    return place.box.share_in(box.pad(2)) > 0.4


def _outlasts(place: Place, box: Box, before: Image, after: Image) -> bool:
    """Whether `place` is something small and busy, such as a clock, that a change all around it has left alone."""
    around = place.box.pad(_NEAR)
    return place.busy and around.area < 0.1 * box.area and distance(around.cut(before), around.cut(after)) < 8


def _spans(change: Box, box: Box) -> bool:
    """Whether `change` reaches across most of `box` one way or the other, and so is no change of just a part."""
    common = change.clip(box)
    return max(common.width / box.width, common.height / box.height) > 0.7


def _slides_on(place: Place, box: Box) -> bool:
    """Whether `box` is the next step of something that moves or grows, and not something much larger on top."""
    return place.box.gap(box) < 0 and union([place.box, box]).area < 2.5 * place.box.area


def _develops(place: Place, box: Box, t_us: int) -> bool:
    """Whether `box` is part of a spot's arrival or departure, and not something small that goes on within it."""
    if box.area < 0.02 * place.box.area and box.share_in(place.box.pad(-4)) == 1:
        return t_us - place.began_us <= 2 * _FRAME_GAP_US
    return place.box.gap(box) <= _NEAR
