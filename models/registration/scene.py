"""Every known picture in view, each on a surface of its own: who gets the time, and who gets a picture or a place."""

import functools
import itertools
import statistics

import numpy as np
from numpy.typing import NDArray

from ...client.protocol.envelope import Point
from ..geometry.lens import Lens
from .align import Fit
from .egomotion import egomotion
from .follow import locate
from .optics import Optics
from .places import apart, bearing, remoteness, same_place, turning
from .pose import Pose
from .reference import Reference
from .registrar import Submit
from .scout import Scout, Sighting
from .search import Method
from .surface import Library, Surface
from .view import Frame, Placement

SCREEN = "screen"
MAX_SURFACES = 16

_KEPT_US = 3_000_000  # How long a surface outlives its picture.
_VERIFY_EVERY_US = 1_000_000  # For a picture that is not looked at, as long as it looks the same.
_RETRY_EVERY_US = 200_000  # For a lost one that is not looked at.
_PATIENCE_US = 200_000  # A new or lost picture has this long to turn up by itself, before a search.
_NEAR = 1.3  # Gaze this far from a picture's centre, in half-widths, may be meant for it.
_WHOLE = 1.5  # A picture with this many times the area of one in its place contains it.


class SceneRegistrar:
    """Finds all of the added pictures that each scene frame shows, and where. Call every method from one thread.

    Each is on a named surface. `SCREEN` has the first that is found, or the expected one, and while there is no
    other it is a plain `Registrar`. Searches run on `submit` or in step, as that class's do.
    """

    def __init__(self, lens: Lens, *, method: Method = "features", submit: Submit | None = None) -> None:
        self._method, self._submit = method, submit
        self._library = Library()
        self._expected: str | None = None
        self._numbers = itertools.count(2)
        self.set_lens(lens)

    def set_lens(self, lens: Lens) -> None:
        """Start afresh, for frames of `lens.size_px`."""
        self._lens = lens
        self._surfaces = {SCREEN: self._new_surface(SCREEN)}
        self._scout = Scout(lens, self._method, self._submit)
        self._previous: Frame | None = None
        self._news: set[str] = set()  # Pictures that were added or announced since the last search everywhere.
        self._news_us = 0

    def reset(self) -> None:
        """Forget everything but the pictures and the lens, as when the stream's clock restarts."""
        self._expected = None
        self.set_lens(self._lens)

    def add(self, reference: Reference) -> None:
        """Add a picture, or replace the one with its id."""
        self._screen.add(reference)
        for surface in self._surfaces.values():
            surface.forget_lookalikes()
        self._note(reference.id)

    def remove(self, id: str) -> None:
        """Stop looking for a picture. An unknown id is ignored."""
        self._screen.remove(id)
        for surface in self._surfaces.values():
            surface.forget_lookalikes()

    def expect(self, id: str | None) -> None:
        """Say which picture `SCREEN` should be showing. No other is then locked in its place."""
        if id is not None and id != self._expected and len(self._surfaces) > 1:
            self._note(id)
        self._expected = id
        self._screen.expect(id)

    def process(self, frame: NDArray[np.uint8], t_us: int, gaze: Point | None = None) -> dict[str, Pose]:
        """Register a BGR or grey frame that was captured at `t_us`, and return each surface's pose, `SCREEN` first.

        `gaze` is the latest in the frame's pixels. The picture there gets the most care.
        """
        now = Frame(frame, t_us)
        if now.size_px != self._lens.size_px:
            self.set_lens(self._lens.scaled(now.size_px))
        elif self._previous and t_us < self._previous.t_us:
            self.set_lens(self._lens)
        swing_deg = self._follow_all(now, gaze) if len(self._surfaces) > 1 else self._follow_screen(now)
        if self._previous:
            self._scout.turned(swing_deg, max(t_us - self._previous.t_us, 1000) * 1e-6)
        self._explore(now, gaze)
        if len(self._surfaces) > 1:
            self._hand_over(now)
            self._settle(t_us)
        self._previous = now
        return {name: surface.pose for name, surface in self._surfaces.items()}

    @property
    def _screen(self) -> Surface:
        return self._surfaces[SCREEN]

    @property
    def _awaited(self) -> Reference | None:
        """The expected picture, while the screen does not have it."""
        if self._expected is None or self._screen.pose.stimulus == self._expected:
            return None
        return self._library.references.get(self._expected)

    def _note(self, id: str) -> None:
        if self._previous:
            self._news.add(id)
            self._news_us = self._previous.t_us

    def _new_surface(self, name: str | None) -> Surface:
        surface = Surface(self._lens, self._library, self._method, self._submit)
        surface.expect(self._expected if name == SCREEN else None)
        return surface

    def _claim(self, surface: Surface) -> Placement | None:
        """Return the place that no other surface may have. The screen keeps its own for the expected picture."""
        return surface.place if surface.held or (surface is self._screen and self._expected is not None) else None

    def _swing_deg(self, before: Placement | None, after: Placement | None) -> complex:
        return bearing(self._lens, after.centre) - bearing(self._lens, before.centre) if before and after else 0j

    def _follow_screen(self, frame: Frame) -> complex:
        """Give the frame to the only surface, and return how the scene swung."""
        screen = self._screen
        before, tracked = screen.place, screen.held and screen.picture
        screen.look(frame)
        if before and screen.held and screen.picture is not tracked and apart(before, screen.place):
            self._scout.coverage.vacated(before)
            return 0j  # It is the surface that has moved, not the head.
        return self._swing_deg(before, screen.place)

    def _follow_all(self, frame: Frame, gaze: Point | None) -> complex:
        """Give the frame to every surface, with the care that it needs, and return how the scene swung."""
        surfaces = list(self._surfaces.values())
        away = {each: remoteness(each.place, gaze) if gaze and each.place else np.inf for each in surfaces}
        held = sorted((each for each in surfaces if each.held), key=away.__getitem__)
        lost = [each for each in surfaces if not each.held]
        stalest = min(held[1:], key=lambda each: each.verified_us, default=None)
        swings: list[complex] = []
        turn = np.eye(3)
        for surface in held:
            before, picture = surface.place, surface.picture
            due = surface is stalest and frame.t_us - surface.verified_us >= _VERIFY_EVERY_US
            announced = surface is self._screen and self._awaited
            if not swings or due or announced or not surface.glance(frame, turn):
                surface.look(frame, functools.partial(self._admits, surface))
            if surface.held and surface.picture is picture:
                swings.append(self._swing_deg(before, surface.place))
                if len(swings) == 1:
                    turn = turning(self._lens, swings[0])
        swing_deg = self._room_swing_deg(frame, swings)
        for surface in lost:
            in_view = surface.place.in_view if surface.place else 0
            fresh = in_view > 0.7 and frame.t_us - surface.held_us < _KEPT_US / 3
            wanted = fresh or away[surface] < _NEAR or (surface is self._screen and self._awaited)
            if in_view > 0.1 and (wanted or frame.t_us - surface.looked_us >= _RETRY_EVERY_US):
                surface.look(frame, functools.partial(self._admits, surface))
            else:
                surface.wait(frame, turning(self._lens, swing_deg))
        return swing_deg

    def _room_swing_deg(self, frame: Frame, swings: list[complex]) -> complex:
        """Return the swing that most pictures share, since one may be in a hand. With none, ask the room's corners."""
        if swings or not self._previous:
            swings = swings or [0j]
            return complex(statistics.median(s.real for s in swings), statistics.median(s.imag for s in swings))
        x, y, w = egomotion(self._previous, frame, Optics(self._lens)).matrix @ (*self._lens.centre_px, 1)
        return bearing(self._lens, complex(x, y) / w)

    def _admits(self, surface: Surface, fit: Fit) -> bool:
        """Whether a surface may move to a fit: to neither the picture nor the place of another."""
        id = fit.template.reference.id
        if surface is self._screen and self._expected is not None:
            return id == self._expected
        if id == surface.pose.stimulus:
            return True
        return not any(
            other.pose.stimulus == id or ((claim := self._claim(other)) and same_place(claim, fit.placement))
            for other in self._surfaces.values()
            if other is not surface
        )

    def _explore(self, frame: Frame, gaze: Point | None) -> None:
        """Start a search for further pictures if one is due, and give surfaces to those that were found."""
        if len(self._surfaces) == 1 and not (self._screen.held or self._expected is not None):
            return  # The screen is searching, and has the first picture.
        if self._scout.is_ready(frame.t_us):
            self._start_search(frame, gaze)
        for sighting in sorted(self._scout.sightings(), key=lambda each: each.picture.id != self._expected):
            self._place(frame, sighting)

    def _start_search(self, frame: Frame, gaze: Point | None) -> None:
        surfaces = self._surfaces.values()
        tracked = {each.pose.stimulus for each in surfaces if each.held}
        if self._library.references.keys() <= tracked or sum(each.held for each in surfaces) == MAX_SURFACES:
            return
        claimed = [each.place for each in surfaces if each.held and each.place]
        lost = [each for each in surfaces if not each.held] if len(surfaces) > 1 else []
        missed = [each.place for each in lost if each.place and frame.t_us - each.held_us > _PATIENCE_US]
        suspicious = [place.optics.distort(place.centre.real, place.centre.imag) for place in missed]
        if gaze and all(remoteness(each.place, gaze) > _NEAR for each in surfaces if each.place):
            suspicious.insert(0, gaze)
        if self._news and frame.t_us - self._news_us >= _PATIENCE_US:
            # A screen on its own searches for the expected picture itself.
            if self._news - tracked - {self._expected if len(surfaces) == 1 else None}:
                self._scout.coverage.news()
            self._news.clear()
        optics = max(claimed, key=lambda place: place.area_px).optics if claimed else Optics(self._lens)
        likely = list(filter(None, [self._awaited, *(each.picture for each in lost)]))
        self._scout.start(frame, claimed, suspicious, optics, self._library.index, likely)

    def _place(self, frame: Frame, sighting: Sighting) -> None:
        """Verify a sighting in this frame, and put it on the surface that it belongs to, or on a new one."""
        picture = self._library.references.get(sighting.picture.id)
        if not picture or any(each.pose.stimulus == picture.id for each in self._surfaces.values()):
            return
        if not (fit := locate(frame, picture, sighting.place, frame.size_px[0] / 20, held=False)):
            return
        there = [name for name, each in self._surfaces.items() if each.place and same_place(each.place, fit.placement)]
        if picture.id == self._expected or (not self._screen.place and self._expected is None):
            self._move(frame, fit, SCREEN)
        elif not self._screen.place:  # This may be the monitor, about to show the expected picture.
            self._screen.reserve(fit)
        elif all(self._yields(self._surfaces[name], fit.placement) for name in there):
            own = (name for name, each in self._surfaces.items() if each.picture is picture and not self._claim(each))
            self._move(frame, fit, next(itertools.chain(there, own), None))

    def _yields(self, surface: Surface, place: Placement) -> bool:
        """Whether a surface lets another picture have its place: it has none, or only a part of that one."""
        claim = self._claim(surface)
        reserved = surface is self._screen and self._expected is not None
        return not claim or (not reserved and place.area_px > _WHOLE * claim.area_px)

    def _move(self, frame: Frame, fit: Fit, name: str | None) -> bool:
        """Put a fit on a surface, or on a new one for None, if that accepts it."""
        surface = self._new_surface(name)
        surface.take(frame, fit)
        if not surface.held or (name is None and len(self._surfaces) == MAX_SURFACES):
            return False
        if name is None:
            name = f"surface {next(self._numbers)}"
            self._scout.coverage.found()
        elif (old := self._surfaces[name].place) and not same_place(old, fit.placement):
            self._scout.coverage.vacated(old)
        self._surfaces[name] = surface
        return True

    def _hand_over(self, frame: Frame) -> None:
        """Move the screen to a surface that has the expected picture, or cannot tell it from a look-alike."""
        if not (awaited := self._awaited):
            return
        for name, surface in list(self._surfaces.items())[1:]:
            if surface.held and surface.place and surface.pose.stimulus in (None, awaited.id):
                fit = locate(frame, awaited, surface.place, frame.size_px[0] / 50, held=bool(surface.pose.stimulus))
                if fit and self._move(frame, fit, SCREEN):
                    del self._surfaces[name]
                    return

    def _settle(self, t_us: int) -> None:
        """Leave each picture and each place to the oldest surface that has it, and end those that are long lost."""
        older = [self._screen]
        for name, surface in list(self._surfaces.items())[1:]:
            if surface.held and self._trespasses(surface, older, t_us):
                surface.release(t_us)
            if surface.place and t_us - surface.held_us > _KEPT_US:
                del self._surfaces[name]
                self._scout.coverage.vacated(surface.place)
            older.append(surface)

    def _trespasses(self, surface: Surface, others: list[Surface], t_us: int) -> bool:
        id, place = surface.pose.stimulus, surface.place
        if id and (id == self._expected or any(id == other.pose.stimulus for other in others)):
            return True
        for other in others:
            # One that a glance could follow looks as it did, so nothing has come before it.
            stirred = surface.looked_us == other.looked_us == t_us or t_us in (surface.found_us, other.found_us)
            if (stirred or not other.held) and place and (claim := self._claim(other)) and same_place(claim, place):
                return True
        return False
