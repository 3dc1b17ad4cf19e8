"""One of several places that show a picture: a `Registrar` that shares its pictures and can sit a frame out."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from ..geometry.lens import Lens
from .align import Fit
from .glimpse import Glimpse
from .index import ReferenceIndex
from .places import apart
from .pose import Pose
from .reference import Reference
from .registrar import Registrar, Submit
from .search import Method
from .view import Frame, Matrix, Placement, from_pixels

_MOSTLY = 0.6  # Of a picture. With less in view, its fit is loose.
_SLIPPED = 0.25  # A picture that is half out of view, and scores this much less than it has, is fitted askew.
_HIDDEN = 0.12  # One that scores this much less is partly hidden, by something that a glimpse would follow.
_SHARP = 0.3  # Frame widths a second. The fit of a faster picture is too rough to be carried on.


class Library:
    """The known pictures by id, and the one index of them that all surfaces use."""

    def __init__(self) -> None:
        self.references: dict[str, Reference] = {}

    @functools.cached_property
    def index(self) -> ReferenceIndex:
        """The index of the pictures as they are now."""
        return ReferenceIndex(self.references.values())

    def changed(self) -> None:
        """Note that a picture was added, replaced or removed."""
        vars(self).pop("index", None)


class Surface(Registrar):
    """Follows whatever picture is in one place. Give it each frame by one of `look`, `glance`, `wait` and `take`."""

    def __init__(self, lens: Lens, library: Library, method: Method, submit: Submit | None) -> None:
        super().__init__(lens, method=method, submit=submit)
        self._library, self._references = library, library.references
        self._admits: Callable[[Fit], bool] | None = None
        self._offer: Fit | None = None

    def set_lens(self, lens: Lens) -> None:
        """Start afresh, for frames of `lens.size_px`."""
        super().set_lens(lens)
        self.pose = Pose(0, "searching")  # In the latest frame.
        # When it was last given a `look`, found its picture anew, verified it, and had it at all.
        self.looked_us = self.found_us = self.verified_us = self.held_us = -math.inf
        self._glimpse: Glimpse | None = None
        self._best_score = 0.0  # Of the present picture.

    @property
    def held(self) -> bool:
        """Whether the latest frame showed a known picture here, even if it is not certain which."""
        return self._held

    @property
    def place(self) -> Placement | None:
        """Where the picture is, or would be if it is lost. None before the first."""
        return self._screen

    @property
    def picture(self) -> Reference | None:
        """The picture that was last found here."""
        return self._recent

    def look(self, frame: Frame, admits: Callable[[Fit], bool] | None = None) -> None:
        """Register the frame as `Registrar` does. With `admits`, heed only what that allows, and do not search."""
        self._admits, self._glimpse = admits, None
        last, place, held = self._last, self._screen, self._held
        self.pose, self.looked_us = self._register(frame), frame.t_us
        if self._held and self._last:
            same = last and last.template.reference is self._last.template.reference
            self._best_score = max(self._last.score, self._best_score if same else 0)
            self.found_us = self.found_us if same and held else frame.t_us
            self.verified_us = self.held_us = frame.t_us
        elif self._expected is not None and self._last is not last and apart(place, self._screen):
            self._last, self._screen = last, place  # A poster does not tell where the expected picture will be.
            self.release(frame.t_us)

    def reserve(self, fit: Fit) -> None:
        """Take a fit's place for the expected picture, without locking on what is there."""
        self._last, self._screen = fit, fit.placement

    def take(self, frame: Frame, fit: Fit) -> None:
        """Judge a fit that was found elsewhere in this frame, and no other."""
        self._offer = fit
        self.look(frame)
        self._offer = None

    def glance(self, frame: Frame, turn: Matrix) -> bool:
        """Follow a locked picture cheaply from where the scene's `turn` puts it. False if that needs a `look`."""
        last, picture = self._last, self._recent
        if not (self.pose.stimulus and self._method == "features" and self._previous and last):
            return False
        if picture is not last.template.reference or last.score < self._best_score - _HIDDEN:
            return False
        guess = last.placement.carried(turn)
        if not self._glimpse:
            speed = max(abs(self._velocity), abs(guess.centre - last.placement.centre) / self._elapsed_s(frame))
            # A glimpse is too coarse to see a page give way to its look-alike.
            if speed > _SHARP * frame.size_px[0] or last.placement.in_view < _MOSTLY or self._index.lookalikes(picture):
                return False
            self._glimpse = Glimpse(self._previous, last.placement)
        if not (place := self._glimpse.follow(frame, guess)):
            return False
        self._velocity = (place.centre - last.placement.centre) / self._elapsed_s(frame)
        self._last, self._screen = dataclasses.replace(last, placement=place), place
        self._previous, self.held_us = frame, frame.t_us
        matrix = place.matrix @ from_pixels(picture.size_px)
        self.pose = replace(self.pose, t_us=frame.t_us, homography=tuple(matrix.ravel().tolist()))
        return True

    def wait(self, frame: Frame, turn: Matrix) -> None:
        """Let a frame pass without a picture, and move the place by the scene's `turn`."""
        self._screen, self._previous = self._screen and self._screen.carried(turn), frame
        self.release(frame.t_us)

    def release(self, t_us: int) -> None:
        """Give up the picture in the frame of `t_us`."""
        self._held, self.pose = False, Pose(t_us, "absent" if self._visible_screen else "searching")

    def forget_lookalikes(self) -> None:
        """Note that another surface changed the library."""
        super()._index_changed()

    @property
    def _index(self) -> ReferenceIndex:
        return self._library.index

    def _index_changed(self) -> None:
        super()._index_changed()
        self._library.changed()

    def _fits(self, frame: Frame) -> Iterator[Fit]:
        if self._offer:
            return iter([self._offer])
        fits = super()._fits(frame)
        return (fit for fit in fits if self._admits(fit) and not self._slipped(fit)) if self._admits else fits

    def _slipped(self, fit: Fit) -> bool:
        worse = fit.template.reference is self._recent and fit.score < self._best_score - _SLIPPED
        return worse and fit.placement.in_view < _MOSTLY

    def _searched(self, frame: Frame, screen: Placement | None) -> Fit | None:
        if self._admits:
            self._search = None
            return None
        return super()._searched(frame, screen)
