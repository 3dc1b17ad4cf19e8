"""The viewer's eyes: fixations, saccades and blinks on the screen, as a function of time."""

import bisect
import functools
import math
import random
from collections.abc import Iterator
from typing import NamedTuple

from ...client.protocol.envelope import Point
from ...models.geometry.screen import Screen
from .display import History, Slide, SlideShow
from .head import minimum_jerk

_REACTION_US = 200_000
_PLAN_US = 4_000_000  # Looks are drawn this much at a time, so that any moment can be reached directly.
_BLINK_US = 120_000


class Look(NamedTuple):
    """A saccade to `point` and the fixation that follows. The eye is shut for `blink_us` before the saccade."""

    start_us: int
    point: Point
    blink_us: int


class TrueFixation(NamedTuple):
    """A time for which the simulated eye rested on one point: the truth that a detector is scored against."""

    start_us: int
    end_us: int
    screen_point: Point


class Viewer:
    """Looks about the slide on display, mostly at places of high contrast, unless given a target."""

    def __init__(self, display: SlideShow, screen: Screen, seed: int) -> None:
        self._display, self._screen, self._seed = display, screen, seed
        self._px_per_degree = screen.px_per_degree
        self._target = History[Point | None]()
        self._plan = functools.lru_cache(8)(self._draw_plan)

    def look_at(self, t_us: int, point: Point | None) -> None:
        """Show a target at `t_us`, which the eye goes to after its reaction time. None frees the eye again."""
        self._target.set(t_us, point)

    def point(self, t_us: int) -> Point | None:
        """Return the screen pixel looked at, or None in a blink."""
        look = self._look(t_us)
        since_us = t_us - look.start_us - look.blink_us
        if since_us < 0:
            return None
        if since_us > 150_000:  # Longer than any saccade.
            return look.point
        (x0, y0), duration_us = self._saccade(look)
        if since_us >= duration_us:
            return look.point
        done = minimum_jerk(since_us / duration_us)
        return x0 + (look.point[0] - x0) * done, y0 + (look.point[1] - y0) * done

    def fixations(self, start_us: int, end_us: int) -> list[TrueFixation]:
        """Return the fixations between two times, cut to them."""
        return list(self._fixations_backwards(start_us, end_us))[::-1]

    def _fixations_backwards(self, start_us: int, end_us: int) -> Iterator[TrueFixation]:
        while end_us > max(start_us, 0):
            look = self._look(end_us - 1)
            landed_us = max(look.start_us + look.blink_us + self._saccade(look)[1], start_us)
            if landed_us < end_us:
                yield TrueFixation(landed_us, end_us, look.point)
            end_us = look.start_us

    def _saccade(self, look: Look) -> tuple[Point, int]:
        """Return where it starts and how long it takes, by the main sequence."""
        if look.start_us <= 0:
            return look.point, 0
        origin = self._look(look.start_us - 1).point
        return origin, min(round(21_000 + 2_200 * math.dist(origin, look.point) / self._px_per_degree), 150_000)

    def _look(self, t_us: int) -> Look:
        seen_us = max(t_us - _REACTION_US, 0)
        target_us, target = self._target.at(seen_us) or (0, None)
        if target is not None:
            return Look(target_us + _REACTION_US if target_us else 0, target, 0)
        slide_us, slide = self._display.noticed(seen_us)
        changed_us = max(slide_us, target_us)
        start_us = changed_us + _REACTION_US if changed_us else 0
        t_us = max(t_us, 0)
        starts, looks = self._plan(t_us - (t_us - start_us) % _PLAN_US, slide)
        return looks[bisect.bisect_right(starts, t_us) - 1]

    def _draw_plan(self, start_us: int, slide: Slide | None) -> tuple[list[int], list[Look]]:
        rng = random.Random(f"looks {self._seed} {start_us}")
        looks: list[Look] = []
        t_us = start_us
        while t_us < start_us + _PLAN_US - 300_000:
            blink_us = _BLINK_US if looks and rng.random() < 0.07 else 0
            looks.append(Look(t_us, self._draw_point(rng, slide, looks[-1].point if looks else None), blink_us))
            t_us += blink_us + round(min(140_000 + rng.gammavariate(2.5, 70_000), 900_000))
        return [look.start_us for look in looks], looks

    def _draw_point(self, rng: random.Random, slide: Slide | None, last: Point | None) -> Point:
        """Prefer a point far enough from the last one to need a saccade."""
        width, height = self._screen.size_px
        for _ in range(8):
            if slide:
                point = slide.interesting_point(self._screen.size_px, rng.random(), rng.random(), rng.random())
            else:
                point = width * rng.uniform(0.35, 0.65), height * rng.uniform(0.35, 0.65)
            if last is None or math.dist(point, last) > 1.5 * self._px_per_degree:
                break
        return point
