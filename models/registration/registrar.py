"""The state machine: track the locked picture; failing that, look where the screen was; failing that, search."""

import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..geometry.lens import Lens
from . import ncc
from .align import Fit
from .contradiction import FOREIGN, contradiction
from .egomotion import egomotion
from .evidence import FLAWLESS, LEAST, SURE, weigh
from .follow import DOUBTED, TRACKED, examine, exchange, is_large, is_verified, locate, nudge, sharpened, slide, unsmear
from .index import THUMBNAIL_MARGIN, ReferenceIndex
from .lookalikes import identify, kin
from .optics import Optics
from .pose import Pose
from .reference import THUMBNAIL_SIZE, Reference
from .schedule import SearchSchedule
from .search import Method, search
from .view import Frame, Matrix, Placement, canvas, contrast, from_pixels, shift

Job = Future[Any]
Submit = Callable[..., Job]
_SURE_TURN_DEG = 2.0  # Between two frames. Up to this, a blank where the screen should be is believed to be the screen.
_CLEAN = 0.92  # A large picture that scores this needs no fine template to be tracked.
_STRAINED = 0.55  # Below this confidence, as when a page bends, a picture is followed but gives no position.
_SLIVER = 0.3  # Of a picture.
_GRADUAL = 0.1  # The confidence in a held picture may fall by this much a frame, as a presenter walks in.
# The share of its detail that makes another picture a look-alike. Less alike ones fail on a large picture's evidence.
_KIN, _LARGE_KIN = 0.2, 0.75


@dataclass
class _Search:
    result: Future[Fit | None]
    turned: Matrix  # How the scene has moved since the frame that is being searched.


class Registrar:
    """Finds which of the added pictures each scene frame shows, and where. Call every method from one thread.

    Searches run on `submit`, an executor's, and never hold up `process`. Without it they run in step, and the same
    frames always give the same poses.
    """

    def __init__(self, lens: Lens, *, method: Method = "features", submit: Submit | None = None) -> None:
        self._method, self._submit = method, submit
        self._references: dict[str, Reference] = {}
        self._snapshot: ReferenceIndex | None = None
        self._rivals: dict[tuple[Reference, bool], tuple[Reference, ...]] = {}
        self._expected: str | None = None
        self.set_lens(lens)

    def set_lens(self, lens: Lens) -> None:
        """Start afresh, for frames of `lens.size_px`."""
        self._lens, self._optics = lens, Optics(lens)
        self._schedule = SearchSchedule(lens.size_px)
        self._previous: Frame | None = None
        self._last: Fit | None = None  # The latest verified fit, however old.
        self._held = False  # Whether that was in the previous frame.
        self._foreign = 0.0  # Its contradiction.
        self._confidence = 1.0  # Of the latest lock.
        self._screen: Placement | None = None  # Where it would be now.
        self._velocity = 0j  # Of the picture's centre, in undistorted pixels a second.
        self._search: _Search | None = None

    def reset(self) -> None:
        """Forget everything but the pictures and the lens, as when the stream's clock restarts."""
        self._expected = None
        self.set_lens(self._lens)

    def add(self, reference: Reference) -> None:
        """Add a picture, or replace the one with its id."""
        self._references[reference.id] = reference
        self._index_changed()
        self._schedule.news(announced=reference.id == self._expected)

    def remove(self, id: str) -> None:
        """Stop looking for a picture. An unknown id is ignored."""
        if self._references.pop(id, None):
            self._index_changed()

    def expect(self, id: str | None) -> None:
        """Say which picture should be showing. It wins ties, is still verified, and is the only one to be locked."""
        if id is not None and id != self._expected:
            self._schedule.news(announced=True)
        self._expected = id

    def process(self, frame: NDArray[np.uint8], t_us: int) -> Pose:
        """Register a BGR or grey frame that was captured at `t_us`."""
        return self._register(Frame(frame, t_us))

    def _register(self, now: Frame) -> Pose:
        t_us = now.t_us
        if now.size_px != self._lens.size_px:
            self.set_lens(self._lens.scaled(now.size_px))
        elif self._previous and t_us < self._previous.t_us:
            self.set_lens(self._lens)
        if not self._references:
            self._held = False
            return Pose(t_us, "searching")
        pose, fit = None, None
        for fit in self._fits(now):
            fit, certain = self._identified(now, fit)
            if self._expected not in (None, fit.template.reference.id) or not self._is_convincing(fit):
                continue
            foreign = 0.0 if fit.template.is_fine and self._is_known(fit) else contradiction(fit)
            if foreign <= self._tolerance(fit):
                self._foreign, self._confidence = foreign, weigh(fit).confidence
                pose = self._conclude(now, fit, certain)
                break
        if fit and not pose:  # It is the screen, at least.
            self._last, self._screen = fit, fit.placement
        self._previous, self._held = now, pose is not None
        return pose or Pose(t_us, "absent" if self._visible_screen else "searching")

    @property
    def _index(self) -> ReferenceIndex:
        self._snapshot = self._snapshot or ReferenceIndex(self._references.values())
        return self._snapshot

    @property
    def _hint(self) -> Reference | None:
        return None if self._expected is None else self._references.get(self._expected)

    @property
    def _recent(self) -> Reference | None:
        return self._references.get(self._last.template.reference.id) if self._last else None

    @property
    def _visible_screen(self) -> Placement | None:
        return self._screen if self._screen and self._screen.in_view > 0.1 else None

    def _index_changed(self) -> None:
        self._snapshot = None
        self._rivals.clear()

    def _fits(self, frame: Frame) -> Iterator[Fit]:
        """Yield verified fits, the cheapest to find first."""
        if fit := self._track(frame):
            yield fit
        still, velocity = self._carry_screen(frame)
        screen, blank = self._visible_screen, False
        if screen and self._last:
            view, _ = canvas(frame, screen, THUMBNAIL_SIZE, THUMBNAIL_MARGIN)
            blank = bool(np.square(contrast(view)[6:-6, 6:-6]).mean() < 0.04)
            if blank:
                self._schedule.blank(frame.t_us, screen)
            aspect = self._last.template.reference.aspect
            resembling = [] if blank else list(self._index.resembling(view, aspect))
            yield from filter(self._needs_no_search, self._fits_at(frame, screen, aspect, resembling, velocity))
        if self._last and (recent := self._recent) and not (blank and still):
            fit = locate(frame, recent, self._last.placement, frame.size_px[0] / 2, held=False)
            yield from [fit] if fit and self._needs_no_search(fit) else ()
        yield from filter(None, [self._searched(frame, None if blank else screen)])

    def _track(self, frame: Frame) -> Fit | None:
        reference = self._recent
        if not (self._held and reference and self._last and self._previous):
            return None
        drift = self._velocity * min(self._elapsed_s(frame), 0.12)
        guess = self._last.placement.carried(shift(drift.real, drift.imag))
        last = self._last
        fit = nudge(frame, reference, guess) if not last.template.is_fine or last.score > _CLEAN else None
        if last.template.is_fine and not (fit and fit.score > _CLEAN and is_verified(fit, held=True)):
            fit = examine(frame, reference, guess, TRACKED if self._confidence >= SURE else DOUBTED, near=True)
        if not (fit and is_verified(fit, held=True) and fit.score > last.score - 0.1):
            fit = locate(frame, reference, guess, frame.size_px[0] / 10, held=True)
            if fit and not self._needs_no_search(fit):
                return None
        return fit and sharpened(
            frame, fit, (fit.placement.centre - self._last.placement.centre) / self._elapsed_s(frame)
        )

    def _carry_screen(self, frame: Frame) -> tuple[bool, complex]:
        """Move the screen as the room moved. Return whether the turn was small, and the screen's velocity."""
        if not self._previous:
            return True, 0j
        motion, velocity = egomotion(self._previous, frame, self._optics), 0j
        self._schedule.moved(motion)
        if self._search:
            self._search.turned = motion.matrix @ self._search.turned
        if before := self._visible_screen:
            velocity = (before.carried(motion.matrix).centre - before.centre) / self._elapsed_s(frame)
        self._screen = self._screen and self._screen.carried(motion.matrix)
        return motion.angle_deg < _SURE_TURN_DEG, velocity

    def _fits_at(
        self, frame: Frame, screen: Placement, aspect: float, resembling: list[Reference], velocity: complex
    ) -> Iterator[Fit]:
        """Try the likely pictures where the last one, of `aspect`, would be now."""
        reach_px = math.sqrt(screen.area_px) / 5
        for reference, guess in _in_place_of(screen, aspect, (self._hint, *resembling)):
            if fit := locate(frame, reference, guess, reach_px, held=False):
                yield sharpened(frame, fit, velocity)
        if abs(velocity) > 5 * reach_px:
            for reference, guess in _in_place_of(screen, aspect, (self._hint or self._recent, *resembling[:1])):
                fit = unsmear(frame, reference, slide(frame, reference, guess, reach_px) or guess, velocity)
                if fit and is_verified(fit, held=False):
                    yield fit

    def _elapsed_s(self, frame: Frame) -> float:
        return max(frame.t_us - self._previous.t_us, 1000) * 1e-6 if self._previous else math.inf

    def _is_known(self, fit: Fit) -> bool:
        """Whether a fit is of the announced picture, or of the one in the previous frame."""
        return fit.template.reference is self._hint or (self._held and fit.template.reference is self._recent)

    def _is_convincing(self, fit: Fit) -> bool:
        """Whether there is confidence enough to lock."""
        if not is_large(fit) or fit.template.reference is self._hint:
            return weigh(fit).confidence >= LEAST
        as_before = max(self._confidence - _GRADUAL, LEAST) if self._is_known(fit) else SURE
        return weigh(fit).confidence >= min(as_before, SURE)

    def _needs_no_search(self, fit: Fit) -> bool:
        """A large picture that fits in part may be one with the same paragraph. Only a search compares them."""
        if not is_large(fit):
            return True
        enough = SURE if fit.template.reference is self._hint else FLAWLESS
        if fit.template.reference is self._recent:
            enough = min(enough, self._confidence - _GRADUAL)
        return weigh(fit).confidence >= enough

    def _tolerance(self, fit: Fit) -> float:
        """Return how much contradiction to put up with."""
        if fit.template.reference is self._hint:
            return 0.5
        # What moves into view adds a little on each frame. Another page comes all at once.
        held = self._held and fit.template.reference is self._recent
        return min(FOREIGN + self._foreign * held, 0.5)

    def _searched(self, frame: Frame, screen: Placement | None) -> Fit | None:
        """Collect a finished search, and start the next if one is due."""
        if self._search and self._search.result.done():
            done, self._search = self._search, None
            if (found := done.result.result()) and (reference := self._references.get(found.template.reference.id)):
                guess = found.placement.carried(done.turned)
                if fit := locate(frame, reference, guess, frame.size_px[0] / 10, held=False):
                    return fit
                self._last, self._screen = found, guess
        if self._search or not (areas := self._schedule.areas(frame.t_us, screen)):
            return None
        job = (
            self._method,
            frame,
            areas,
            self._optics.alternatives(self._lens),
            self._index,
            [each for each in (self._hint, self._recent) if each],
            self._hint,
        )
        if self._submit is None:
            return search(*job)
        self._search = _Search(self._submit(search, *job), np.eye(3))
        return None

    def _conclude(self, frame: Frame, fit: Fit, certain: bool) -> Pose:
        self._velocity = 0j
        if self._held and self._last:
            self._velocity = (fit.placement.centre - self._last.placement.centre) / self._elapsed_s(frame)
        self._last, self._screen, self._optics, self._search = fit, fit.placement, fit.placement.optics, None
        self._schedule.locked(frame.t_us)
        if not certain:
            return Pose(frame.t_us, "ambiguous")
        reference = fit.template.reference
        if (self._confidence < _STRAINED and reference is not self._hint) or _is_sliver(fit.placement):
            return Pose(frame.t_us, "searching")
        placement = ncc.placed(frame, reference, fit.placement) if self._method == "ncc" else fit.placement
        if placement is None:
            return Pose(frame.t_us, "searching")
        matrix = placement.matrix @ from_pixels(reference.size_px)
        homography, confidence = tuple(matrix.ravel().tolist()), self._confidence
        return Pose(
            frame.t_us,
            "locked",
            reference.id,
            reference.size_px,
            homography,
            confidence,
            self._optics.bend,
            fit.error_px,
            without_lens=self._optics.lens != self._lens,
        )

    def _identified(self, frame: Frame, fit: Fit) -> tuple[Fit, bool]:
        """Move to the look-alike that explains the frame best, and say whether it is certain."""
        for _ in range(3):
            reference, large = key = fit.template.reference, is_large(fit)
            if key not in self._rivals:
                self._rivals[key] = kin(reference, self._index.lookalikes(reference), _LARGE_KIN if large else _KIN)
            rivals, hint = self._rivals[key], self._hint
            if hint and hint is not reference and hint not in rivals:
                rivals += (hint,)
            winner = identify(fit, rivals, hint)
            if winner is None or winner is reference:
                return fit, winner is reference
            better = exchange(frame, fit, winner)
            if not (better and is_verified(better, held=True)):
                break
            fit = better
        return fit, False


def _is_sliver(placement: Placement) -> bool:
    """Whether just a strip of a picture shows at the frame's edge, where an uncalibrated lens is least known."""
    if placement.in_view >= _SLIVER or placement.is_close or placement.optics.is_calibrated:
        return False
    centre = placement.unproject(np.array([[placement.optics.lens.centre_px]], np.float32))
    return bool(np.abs(centre).max() > 1)


def _in_place_of(
    screen: Placement, aspect: float, references: Iterable[Reference | None]
) -> Iterator[tuple[Reference, Placement]]:
    """Guess that a picture has the last one's centre, and its width or its height."""
    for reference in dict.fromkeys(filter(None, references)):
        ratio = reference.aspect / aspect
        yield reference, screen.adjusted(shift(0, 0, 1, 1 / ratio))
        if abs(ratio - 1) > 0.02:
            yield reference, screen.adjusted(shift(0, 0, ratio, 1))
