"""Start searches for a lost screen when they are due, and collect what they find."""

import math
from collections import deque

from ...geometry.screen import Size
from ..optics import Optics
from ..registrar import Job, Submit
from ..schedule import SearchSchedule
from ..view import Placement
from .reel import LOOK_BACK_US, Chance, Reel
from .search import Found, search
from .unscroll import SPAN_US

_GRACE_US = 250_000  # A screen that is lost in a turn is mostly back by then, without a search.
_BRIEF_US = 1_000_000  # Nor are features worth their cost this soon: its surroundings or its outline will do.
_APART_US = 110_000  # Frames that are closer would fail alike.
_RETRY_US = 240_000  # While the content is found and its scroll offset is not.
_MAX_FRAMES = 128


class Lookout:
    """Keeps the latest frames, and searches them on `submit`, or in step without it."""

    def __init__(self, size_px: Size, submit: Submit | None) -> None:
        self.schedule = SearchSchedule(size_px)
        self._submit = submit
        self._search: Job | None = None
        self._recent: deque[Chance] = deque(maxlen=_MAX_FRAMES)
        self._held_us, self._started_us, self._retry_us = -math.inf, -math.inf, math.inf

    def note(self, now: Chance) -> None:
        """Take the next frame."""
        self._recent.append(now)
        while self._recent[0].frame.t_us < now.frame.t_us - LOOK_BACK_US - SPAN_US:
            self._recent.popleft()

    def held(self) -> None:
        """Note that the screen was placed in the newest frame, which makes any search moot."""
        t_us = self._recent[-1].frame.t_us
        self.schedule.locked(t_us)
        self._search, self._held_us, self._retry_us = None, t_us, math.inf

    def found(self, reel: Reel, screen: Placement | None, optics: list[Optics]) -> Found | None:
        """Collect a finished search, or start the next if one is due. `screen` is where it should be, if in view."""
        t_us = self._recent[-1].frame.t_us
        found: Found | None = None
        if self._search and self._search.done():
            found, self._search = self._search.result(), None
        if not (found or self._search) and t_us > max(self._held_us + _GRACE_US, self._started_us + _APART_US):
            found = self._start(reel, screen, optics)
        if found and not found.certain:
            self._retry_us = t_us + _RETRY_US
        return found

    def _start(self, reel: Reel, screen: Placement | None, optics: list[Optics]) -> Found | None:
        now = self._recent[-1]
        t_us, chances = now.frame.t_us, [now]
        if t_us < self._held_us + _BRIEF_US:
            areas, due = [], t_us >= self._started_us + _RETRY_US
        else:
            areas, due = self.schedule.areas(t_us, screen), t_us >= self._retry_us
        if not (areas or due):
            return None
        self._started_us, self._retry_us = t_us, math.inf
        # While the screen changes, a snapshot of what this frame shows may be still to come.
        if reel.times_us[-1] > t_us - 2 * LOOK_BACK_US and reel.is_incomplete(now.when):
            chances += [each.aged() for each in self._recent if each.frame.t_us <= t_us - LOOK_BACK_US][-1:]
            if len(chances) == 1 and len(reel.stills) > 1:  # Features cost ten times the rest, so they wait for it.
                areas = []
        job = chances, [each.frame for each in self._recent], reel, screen, areas, optics
        if self._submit is None:
            return search(*job)
        self._search = self._submit(search, *job)
        return None
