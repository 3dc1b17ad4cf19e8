"""Keep hold of the screen from frame to frame; failing that, look where the room says it is; failing that, search."""

from collections.abc import Iterator

from ...geometry.lens import Lens
from ..egomotion import egomotion
from ..follow import EXPOSURES_S, TRACKED
from ..optics import Optics
from ..registrar import Submit
from ..view import Frame, Placement, shift
from .keyframes import Keyframes
from .lookout import Lookout
from .reel import Chance, Moment, Reel, When
from .search import Found
from .sighting import Sighting, closer, sight, slid
from .surround import Keyframe

_ALIKE = 0.35  # Content of this likeness confirms that the screen shows what the snapshots do.
_UNCONFIRMED_US = 2_000_000  # The screen is held no longer than this by its edge and surroundings, unless it is blank.
_STEADY_PX_S = 120.0  # Surroundings are learnt only if the scene moves slower, in a frame 752 pixels wide.
_EXPOSURE_STEP = 1.4  # The ratio of the other exposures that are tried to the likeliest.
_BLURRED_LIMIT = 0.6  # Under blur the error is underestimated, so it may be only this many of a sheet's pixels.
_WIDELY = 3  # A lost screen is looked for far from its place in one of so many frames.
_SAME_PX = 0.75  # A guess this close to one that failed would fail too.
_SHARP_PX = 2.5  # Less motion blur does no harm.


class Follower:
    """Places the screen in each frame of one camera. Searches run on `submit`, or in step without it."""

    def __init__(self, lens: Lens, submit: Submit | None = None) -> None:
        self._lens, self._optics = lens, Optics(lens)
        self._lookout = Lookout(lens.size_px, submit)
        self._previous: Frame | None = None
        self._last: Sighting | None = None  # In the previous frame.
        self._missed = 0  # How many frames have gone by since the last sighting.
        self._screen: Placement | None = None  # Where it is, or would be.
        self._keyframes: Keyframes | None = None
        self._blurred = 0  # How many alignments were made under blur.
        self._velocity = 0j  # Of the screen's centre, in undistorted pixels a second.
        self._exposure_s = EXPOSURES_S[1]
        self._unconfirmed_us = 0
        self._tried: list[complex] = []  # The centres of the guesses from which this frame has been aligned.

    def confirm(self) -> None:
        """Note that a recent frame has turned out to show what a later snapshot does."""
        self._unconfirmed_us = 0

    def follow(self, frame: Frame, reel: Reel, when: When) -> Sighting | None:
        """Return the screen's place in the next frame, if that is certain."""
        elapsed_us = max(frame.t_us - self._previous.t_us, 1000) if self._previous else 1000
        self._tried.clear()
        self._lookout.note(now := Chance(frame, when))
        found = next(filter(None, self._sightings(now, reel, elapsed_us * 1e-6)), None)
        if found and found.likeness is not None:
            self._unconfirmed_us = 0 if found.likeness > _ALIKE else self._unconfirmed_us + min(elapsed_us, 200_000)
            if self._unconfirmed_us > _UNCONFIRMED_US:
                found = self._screen = self._keyframes = None
        if found:
            self._hold(now, reel, found, elapsed_us * 1e-6)
        self._previous, self._last, self._missed = frame, found, 0 if found else self._missed + 1
        return found

    @property
    def _keyframe(self) -> Keyframe | None:
        return self._keyframes.latest if self._keyframes else None

    @property
    def _visible_screen(self) -> Placement | None:
        return self._screen if self._screen and self._screen.in_view > 0.1 else None

    def _hold(self, now: Chance, reel: Reel, found: Sighting, elapsed_s: float) -> None:
        self._screen, self._optics = found.screen, found.screen.optics
        self._lookout.held()
        if self._last and self._keyframes:
            self._velocity = (found.screen.centre - self._last.screen.centre) / elapsed_s
            if abs(self._velocity) < _STEADY_PX_S * now.frame.size_px[0] / 752:
                self._keyframes.offer(now, found, came_to_rest=found.is_resting and not self._last.is_resting)
            self._keyframes.advance(now.frame.t_us, reel)

    def _sightings(self, now: Chance, reel: Reel, elapsed_s: float) -> Iterator[Sighting | None]:
        """Yield the outcome of each way to place the screen, the cheapest first."""
        frame, width = now.frame, now.frame.size_px[0]
        if self._last and abs(self._velocity) * self._exposure_s < _SHARP_PX * self._last.step_px:
            drift = self._velocity * min(elapsed_s, 0.12)
            guess = self._last.screen.carried(shift(drift.real, drift.imag))
            if moment := reel.moment(None, now.when) if now.when.is_sure else now.moment(reel, guess):
                found = sight(frame, moment, self._keyframe, guess, TRACKED, rounds=3)
                if found and found.is_placed and found.agreement > self._last.agreement - 0.15:
                    yield found
        self._carry(frame, elapsed_s)
        if self._keyframe and (screen := self._visible_screen):
            yield self._near(now, reel, screen)
            yield self._around(now, reel, screen, width / 8)
        if self._keyframe and self._missed % _WIDELY == 1:  # The room's motion may have misled.
            yield self._around(now, reel, self._keyframe.screen, width / 2)
        if searched := self._lookout.found(reel, self._visible_screen, self._optics.alternatives(self._lens)):
            yield from self._taken_up(now, reel, searched)

    def _taken_up(self, now: Chance, reel: Reel, found: Found) -> Iterator[Sighting | None]:
        """Follow a search's result into this frame. Surroundings that are already known outrank it."""
        keyframe, width = found.keyframe, now.frame.size_px[0]
        self._screen = keyframe.screen
        if self._keyframe:
            yield self._around(now, reel, keyframe.screen, width / 2)
        if found.certain:
            self._keyframes, self._unconfirmed_us = Keyframes(keyframe), 0
            self._tried.clear()
            yield self._near(now, reel, keyframe.screen) if keyframe.frame is now.frame else None
            yield self._around(now, reel, keyframe.screen, width / 2)

    def _carry(self, frame: Frame, elapsed_s: float) -> None:
        """Move the screen as the room moved."""
        if self._previous:
            before = self._screen if self._screen and self._screen.in_view else None
            motion = egomotion(self._previous, frame, self._optics, before.box(1.1) if before else None)
            self._lookout.schedule.moved(motion)
            self._screen = self._screen and self._screen.carried(motion.matrix)
            self._velocity = (self._screen.centre - before.centre) / elapsed_s if before and self._screen else 0j

    def _around(self, now: Chance, reel: Reel, guess: Placement, reach_px: float) -> Sighting | None:
        """Place the screen from a guess that may be shifted by up to `reach_px`."""
        moment = now.moment(reel, guess) if self._last else None
        still = moment.still if moment else reel.during(When(now.when.t_us, 0))[0]
        for score, _, place in slid(now.frame, [still], self._keyframe, guess, reach_px):
            if score > 0.12:
                return self._near(now, reel, place)
        return None

    def _near(self, now: Chance, reel: Reel, guess: Placement) -> Sighting | None:
        """Place the screen from a guess that is a few pixels off, in a frame that motion may have blurred."""
        if any(abs(guess.centre - centre) < _SAME_PX for centre in self._tried):
            return None
        self._tried.append(guess.centre)
        blurred = abs(self._velocity) * self._exposure_s > _SHARP_PX
        if not (moment := now.moment(reel, guess)):
            return None
        if blurred and (found := self._exposed(now.frame, moment, guess)):
            return found
        nearer = closer(now.frame, moment, self._keyframe, guess, TRACKED, self._velocity * self._exposure_s * blurred)
        if not (nearer and (moment := now.moment(reel, nearer))):
            return None
        if blurred:
            return self._exposed(now.frame, moment, nearer)
        found = sight(now.frame, moment, self._keyframe, nearer, TRACKED)
        return found if found and found.is_placed else None

    def _exposed(self, frame: Frame, moment: Moment, guess: Placement) -> Sighting | None:
        """Align under motion blur. The exposure is unknown, so now and then a longer or a shorter one is tried too."""
        self._blurred += 1
        exposures_s = [self._exposure_s]
        if self._blurred % 3 == 0:
            other_s = self._exposure_s * (_EXPOSURE_STEP if self._blurred % 2 else 1 / _EXPOSURE_STEP)
            exposures_s.append(min(max(other_s, EXPOSURES_S[0]), EXPOSURES_S[-1]))
        coarser, placed = 1 + (abs(self._velocity) * self._exposure_s > 4 * _SHARP_PX), []
        for exposure_s in exposures_s:
            blur_px = self._velocity * exposure_s
            found = sight(frame, moment, self._keyframe, guess, TRACKED, coarser=coarser, blur_px=blur_px)
            if found and found.is_placed and found.error_px < _BLURRED_LIMIT * found.step_px:
                placed.append((found, exposure_s))
        if not placed:
            return None
        found, self._exposure_s = max(placed, key=lambda each: each[0].score)
        return found
