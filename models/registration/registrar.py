"""The state machine: track the locked picture; failing that, look where the screen was; failing that, search."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..lens import Lens
from ..pose import Pose, PoseState
from .align import Fit
from .egomotion import egomotion
from .follow import GUESSED, TRACKED, is_verified, nudge, refine, slide
from .library import THUMBNAIL_MARGIN, Library
from .lookalikes import identify
from .matching import guesses
from .optics import Optics
from .reference import THUMBNAIL_SIZE, Reference
from .schedule import Area, Schedule
from .view import Frame, Matrix, Placement, canvas, contrast, from_pixels, shift

Method = Literal["features", "ncc"]
Submit = Callable[..., Future[Any]]


@dataclass
class _Search:
    result: Future[Fit | None]
    turned: Matrix  # How the scene has moved since the frame that is being searched.


class Registrar:
    """Call every method from one thread.

    Searches run on `submit`, an executor's, and never hold up `process`. Without it they run in step, and the same
    frames always give the same poses.
    """

    def __init__(self, lens: Lens, *, method: Method = "features", submit: Submit | None = None) -> None:
        self._method, self._submit = method, submit
        self._references: dict[str, Reference] = {}
        self._snapshot: Library | None = None
        self._rivals: dict[Reference, tuple[Reference, ...]] = {}
        self._expected: str | None = None
        self.set_lens(lens)

    def set_lens(self, lens: Lens) -> None:
        """Start afresh, for frames of `lens.size_px`."""
        self._optics = Optics(lens)
        self._schedule = Schedule(lens.size_px)
        self._previous: Frame | None = None
        self._last: Fit | None = None  # The latest verified fit, however old.
        self._held = False  # Whether that was in the previous frame.
        self._screen: Placement | None = None  # Where it would be now.
        self._velocity = np.zeros(2)  # In undistorted pixels per microsecond.
        self._search: _Search | None = None

    def reset(self) -> None:
        """Forget everything but the pictures and the lens, as when the stream's clock restarts."""
        self._expected = None
        self.set_lens(self._optics.lens)

    def add(self, reference: Reference) -> None:
        """Add a picture, or replace the one with its id."""
        self._references[reference.id] = reference
        self._library_changed()
        self._schedule.news()

    def remove(self, id: str) -> None:
        if self._references.pop(id, None):
            self._library_changed()

    def expect(self, id: str | None) -> None:
        """Say which picture should be showing. It is tried first and wins ties, but is still verified."""
        if id is not None and id != self._expected:
            self._schedule.news()
        self._expected = id

    def process(self, frame: NDArray[np.uint8], t_us: int) -> Pose:
        """Register a BGR or grey frame that was captured at `t_us`."""
        now = Frame(frame, t_us)
        if now.size_px != self._optics.lens.size_px:
            self.set_lens(self._optics.lens.scaled(now.size_px))
        elif self._previous and t_us < self._previous.t_us:
            self.set_lens(self._optics.lens)
        if not self._references:
            self._held = False
            return Pose(t_us, "searching")
        fit, state = self._track(now), "searching"
        if fit is None:
            fit, state = self._recover(now)
        pose = self._conclude(now, fit) if fit else Pose(t_us, state)
        self._previous, self._held = now, fit is not None
        return pose

    @property
    def _library(self) -> Library:
        self._snapshot = self._snapshot or Library(self._references.values())
        return self._snapshot

    @property
    def _hint(self) -> Reference | None:
        return None if self._expected is None else self._references.get(self._expected)

    @property
    def _recent(self) -> Reference | None:
        return self._last and self._references.get(self._last.template.reference.id)

    def _library_changed(self) -> None:
        self._snapshot = None
        self._rivals.clear()

    def _track(self, frame: Frame) -> Fit | None:
        reference = self._recent
        if not (self._held and reference and self._last and self._previous):
            return None
        dx, dy = self._velocity * min(frame.t_us - self._previous.t_us, 120_000)
        guess = self._last.placement.carried(shift(dx, dy))
        fit = nudge(frame, reference, guess)
        if fit and is_verified(fit, held=True) and fit.score > self._last.score - 0.1:
            return fit
        return _locate(frame, reference, guess, frame.size_px[0] / 10, held=True)

    def _recover(self, frame: Frame) -> tuple[Fit | None, PoseState]:
        still = True
        if self._previous:
            motion = egomotion(self._previous, frame, self._optics)
            still = motion.angle_deg < 0.5
            self._schedule.moved(motion)
            self._screen = self._screen and self._screen.carried(motion.matrix)
            if self._search:
                self._search.turned = motion.matrix @ self._search.turned
        screen = self._screen if self._screen and self._screen.in_view > 0.1 else None
        blank = False
        if screen and self._last:
            view, _ = canvas(frame, screen, THUMBNAIL_SIZE, THUMBNAIL_MARGIN)
            blank = bool(np.square(contrast(view)[6:-6, 6:-6]).mean() < 0.04)
            if blank:
                self._schedule.blank(frame.t_us)
            else:
                aspect = self._last.template.reference.aspect
                for reference, guess in self._at_screen(screen, aspect, self._library.resembling(view, aspect)):
                    if fit := _locate(frame, reference, guess, math.sqrt(screen.area_px) / 5, held=False):
                        return fit, "locked"
        if self._last and (recent := self._recent) and not (blank and still):
            if fit := _locate(frame, recent, self._last.placement, frame.size_px[0] / 2, held=False):
                return fit, "locked"
        return self._searched(frame, None if blank else screen), "absent" if screen else "searching"

    def _at_screen(
        self, screen: Placement, aspect: float, resembling: Sequence[Reference]
    ) -> Iterator[tuple[Reference, Placement]]:
        """Guess that a picture has the last one's centre, and its width or its height."""
        for reference in dict.fromkeys(filter(None, (self._hint, *resembling))):
            ratio = reference.aspect / aspect
            yield reference, screen.adjusted(shift(0, 0, 1, 1 / ratio))
            if abs(ratio - 1) > 0.02:
                yield reference, screen.adjusted(shift(0, 0, ratio, 1))

    def _searched(self, frame: Frame, screen: Placement | None) -> Fit | None:
        """Collect a finished search, and start the next if one is due."""
        if self._search and self._search.result.done():
            search, self._search = self._search, None
            if (found := search.result.result()) and (reference := self._references.get(found.template.reference.id)):
                guess = found.placement.carried(search.turned)
                if fit := _locate(frame, reference, guess, frame.size_px[0] / 10, held=False):
                    return fit
                self._last, self._screen = found, guess
        if self._search or not (areas := self._schedule.areas(frame.t_us, screen)):
            return None
        job = frame, areas, self._optics, self._library, [each for each in (self._hint, self._recent) if each]
        if self._submit is None:
            return _search(*job)
        self._search = _Search(self._submit(_search, *job), np.eye(3))
        return None

    def _conclude(self, frame: Frame, fit: Fit) -> Pose:
        fit, certain = self._identified(frame, fit)
        self._velocity = np.zeros(2)
        if self._previous and self._screen and frame.t_us > self._previous.t_us and self._held and self._last:
            new, old = (each.placement.matrix[:2, 2] / each.placement.matrix[2, 2] for each in (fit, self._last))
            self._velocity = (new - old) / (frame.t_us - self._previous.t_us)
        self._last, self._screen, self._optics, self._search = fit, fit.placement, fit.placement.optics, None
        self._schedule.locked(frame.t_us)
        if not certain:
            return Pose(frame.t_us, "ambiguous")
        reference = fit.template.reference
        matrix = fit.placement.matrix @ from_pixels(reference.size_px)
        homography, confidence = tuple(matrix.ravel().tolist()), min(fit.score, 1.0)
        return Pose(
            frame.t_us,
            "locked",
            reference.id,
            reference.size_px,
            homography,
            confidence,
            self._optics.bend,
            fit.error_px,
        )

    def _identified(self, frame: Frame, fit: Fit) -> tuple[Fit, bool]:
        """Move to the look-alike that explains the frame best, and say whether it is certain."""
        for _ in range(3):
            reference = fit.template.reference
            if reference not in self._rivals:
                self._rivals[reference] = tuple(self._library.lookalikes(reference))
            winner = identify(fit, self._rivals[reference], self._hint)
            if winner is None or winner is reference:
                return fit, winner is reference
            better = refine(frame, winner, fit.placement, TRACKED)
            if not (better and is_verified(better, held=True)):
                break
            fit = better
        return fit, False


def _locate(frame: Frame, reference: Reference, guess: Placement, reach_px: float, *, held: bool) -> Fit | None:
    nearer = slide(frame, reference, guess, reach_px)
    fit = nearer and refine(frame, reference, nearer, TRACKED if held else GUESSED)
    return fit if fit and is_verified(fit, held=held) else None


def _search(
    frame: Frame, areas: Sequence[Area], optics: Optics, library: Library, likely: Sequence[Reference]
) -> Fit | None:
    for box, zoom in areas:
        for reference, guess in guesses(frame, box, zoom, optics, library, likely):
            fit = refine(frame, reference, guess, GUESSED)
            if fit and is_verified(fit, held=False):
                return fit
    return None
