"""Plays a file in time, under the control of clients."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from ...client.protocol.commands import Seek, Speed
from ...client.protocol.errors import GazedError, RequestError
from ...client.protocol.messages import Playback, Problem
from ...models.pipeline.inputs import Sample, Tick
from ..hub import Hub
from ..worker import Worker
from .replay import ReplaySource
from .replay_file import Landmark, ReplayFile
from .sink import ReplaySink
from .timeline import ReplayClock, Timeline

_SETTLE_S = 0.25  # After a first subscription, for the rest of that subscriber's to arrive.
_SEEK_SLICE_S = 0.004  # A seek lets the event loop turn this often.
_RUN_UP_US = 30_000_000  # A seek plays this much gaze before the showings that it lands in, for the detector to settle.
_SURVEYED_AT_ONCE = 2000


@dataclass(frozen=True)
class Play:
    """The options of `gazed replay`."""

    speed: Speed = 1.0
    loop: bool = False
    wait: bool = False  # For a subscriber.
    paused: bool = False
    stay: bool = False  # Keep serving after the end.
    named: bool = False


@dataclass(frozen=True)
class _Goal:
    """Where a seek leads: to a time from the source's start, or to a showing by its place or its number."""

    elapsed_us: int | None = None
    nth: int | None = None
    showing: int | None = None


class PacedReplay(ReplaySource):
    """Plays a file at a speed, and can pause, seek and loop.

    It has the hub in order to wait for subscribers, and to keep silent while it seeks.
    """

    def __init__(self, file: ReplayFile, clock: ReplayClock, sink: ReplaySink, hub: Hub, play: Play) -> None:
        super().__init__(file, clock, sink, named=play.named)
        self._hub = hub
        self._play = play
        self._speed = play.speed
        self._state: Literal["waiting", "playing", "paused", "seeking", "ended"] = "waiting"
        self._paused = play.paused
        self._anchor: tuple[float, int] | None = None  # A moment in monotonic seconds, and the file's time then.
        self._commanded = asyncio.Event()
        self._goal: _Goal | None = None
        self._arrival: asyncio.Future[None] | None = None  # If somebody waits for the seek.
        self._begun: list[int] = []  # The numbers of the showings so far,
        self._open: set[int] = set()  # and of those that have not ended.
        self._skipped_us = 0  # Seeks have passed over samples up to this time,
        self._skipped_showings: set[int] = set()  # which were these showings'.
        self.timeline: Timeline | None = None  # Until the whole source has been surveyed.

    def playback(self) -> Playback:
        """Return the state, speed and progress."""
        elapsed_us, duration_us = self._clock.elapsed_us, self.timeline.duration_us if self.timeline else None
        state = "seeking" if self._goal else self._state
        progress = 1.0 if state == "ended" else min(elapsed_us / duration_us, 1.0) if duration_us else 0.0
        goal_us = self._goal.elapsed_us if self._goal else None
        return Playback(state, self._speed, progress, elapsed_us, duration_us, goal_us)

    def problems(self) -> Iterator[Problem]:
        """Return the file's warnings."""
        return (Problem(self.name, warning) for warning in self.warnings())

    def pause(self, paused: bool) -> None:
        """Pause, or resume."""
        self._paused = paused
        if self._state in ("playing", "paused"):
            self._state = "paused" if paused else "playing"
        self._hub.subscribed.set()  # Whoever steers the replay is done waiting.
        self._wake()

    def set_speed(self, speed: Speed) -> None:
        """Go on at this factor, or as fast as the subscribers read."""
        self._speed = speed
        self._hub.set_lossless(speed == "max")
        self._wake()

    async def seek(self, seek: Seek) -> None:
        """Go to a showing or a time. With `wait`, return once there, and raise RequestError if there is none."""
        if self._arrival:
            raise RequestError("busy", "another seek is under way")
        elapsed_us = seek.elapsed_us if seek.t_us is None else max(seek.t_us - self.file.start_us, 0)
        if 0 in (seek.nth, seek.showing):
            self._goal = _Goal(nth=0)
        else:
            self._goal = _Goal(elapsed_us, seek.nth, seek.showing)
        self._hub.subscribed.set()
        self._wake()
        if seek.wait:
            self._arrival = asyncio.get_running_loop().create_future()
            await asyncio.shield(self._arrival)

    async def run(self) -> None:
        """Play until the end, or with `loop` or `stay` until cancelled."""
        survey = asyncio.create_task(self._survey())
        try:
            await self._play_all()
        finally:
            survey.cancel()

    async def _survey(self) -> None:
        """Read the source once more, on a thread and beside the replay, for its time line."""
        timeline, worker = Timeline(self.file.start_us), Worker("survey")

        def read(landmarks: Iterator[Landmark]) -> bool:
            batch: list[Landmark] = []
            with suppress(GazedError):  # The replay reports damage when it gets there.
                batch.extend(islice(landmarks, _SURVEYED_AT_ONCE))
            timeline.take(batch)
            return bool(batch)

        try:
            landmarks = await worker.call(self.file.landmarks)
            while await worker.call(read, landmarks):
                pass
            self.timeline = timeline
        finally:
            worker.abandon()

    async def _play_all(self) -> None:
        self.set_speed(self._speed)
        await self._prepare()
        if self._play.wait:
            await self._hub.subscribed.wait()
            await asyncio.sleep(_SETTLE_S)
        while True:
            self._commanded.clear()
            if self._goal:
                await self._seek()
            elif self._paused or self._state == "ended":
                self._state = "ended" if self._state == "ended" else "paused"
                await self._commanded.wait()
            elif await self._fill():
                self._state = "playing"
                await self._play_due()
            elif self._play.loop:
                await asyncio.sleep(0.02)  # Or a source of one sample would spin.
                self._rewind()
                self._anchor = None
            else:
                self._sink.stop()
                self._state = "ended"
                if not (self._play.stay or self._goal):
                    return

    def _wake(self) -> None:
        self._anchor = None
        self._commanded.set()

    async def _play_due(self) -> None:
        if self._commanded.is_set():
            return
        if self._speed == "max":
            await self._play_batch()
            return
        now_us = self._clock.t_us
        if self._anchor is None or now_us < self._anchor[1]:
            self._anchor = time.monotonic(), now_us
        # Against absolute deadlines, since a sleep takes a millisecond at least.
        due_us = self._anchor[1] + round((time.monotonic() - self._anchor[0]) * 1e6 * self._speed)
        if self._next_us <= due_us:
            await self._play_batch(due_us)
        else:
            with suppress(TimeoutError):
                async with asyncio.timeout((self._next_us - due_us) / 1e6 / self._speed):
                    await self._commanded.wait()

    async def _play_step(self) -> None:
        await super()._play_step()
        before, self._open = self._open, self._sink.showing_numbers
        self._begun += sorted(self._open - before)

    def _rewind(self) -> None:
        super()._rewind()
        self._open = self._sink.showing_numbers
        self._begun = sorted(self._open)
        self._skipped_us, self._skipped_showings = 0, set()

    async def _seek(self) -> None:
        """Play silently up to the goal, so that what follows is just what a full replay gives."""
        self._hub.muted, goal, found = True, None, False
        while self._goal and self._goal is not goal:  # A seek that nobody waits for gives way to the next.
            goal = self._goal
            if self._state == "ended" or self._is_past(goal) or self._needed_from_us(goal) < self._skipped_us:
                self._rewind()
            self._state = "seeking"
            found = await self._approach(goal)
        assert goal
        refusal = None if found else self._no_such_showing(goal)
        if refusal:
            self._rewind()
            self._paused = True
        arrival, self._arrival = self._arrival, None
        self._goal, self._anchor, self._state = None, None, "paused" if self._paused else "playing"
        self._hub.recent.forget_changes(self._skipped_showings)
        self._hub.unmute()
        if arrival and refusal:
            arrival.set_exception(refusal)
        elif arrival:
            arrival.set_result(None)

    def _is_past(self, goal: _Goal) -> bool:
        if goal.elapsed_us is not None:
            return goal.elapsed_us < self._clock.elapsed_us
        if goal.nth is not None:
            return goal.nth <= len(self._begun)
        return any(number >= (goal.showing or 0) for number in self._begun)

    def _has_begun(self, goal: _Goal) -> bool:
        return goal.showing in self._open or (goal.nth is not None and goal.nth <= len(self._begun))

    def _needed_from_us(self, goal: _Goal) -> int:
        """Return from when samples bear on what follows the goal. Only a recording's time line can rule any out."""
        timeline, goal_us = self.timeline, goal.elapsed_us
        if timeline is None or not self.is_exact or self.file.has_frames or self.has_screen:
            return 0
        if goal.nth and goal.nth <= len(timeline.showings):
            goal_us = timeline.showings[goal.nth - 1]["elapsed_us"]
        return max(timeline.history_from_us(min(goal_us or 0, timeline.duration_us)) - _RUN_UP_US, 0)

    async def _approach(self, goal: _Goal) -> bool:
        """Go up to the goal, unless another replaces it. Return false if the source has no such showing."""
        clock, needed_us = self._clock, self._needed_from_us(goal)
        if needed_us - clock.elapsed_us > _RUN_UP_US:
            await self._advance(goal, needed_us, with_samples=False)
            self._skipped_us, self._skipped_showings = clock.elapsed_us, set(self._begun)
        if self._skipped_us and self.timeline:
            await self._advance(goal, needed_us + _RUN_UP_US - 1)
            if next_id := self.timeline.next_fixation(clock.elapsed_us):
                self._sink.renumber_fixations(next_id)
        return await self._advance(goal, goal.elapsed_us) or goal.elapsed_us is not None

    async def _advance(self, goal: _Goal, until_us: int | None, *, with_samples: bool = True) -> bool:
        """Play up to this time or to the goal's showing. Return false if the source ends first."""
        clock, turned_s = self._clock, time.monotonic()
        while self._goal is goal and not self._has_begun(goal):
            if not self._batch and not await self._has_more():
                return False
            if until_us is not None and self._next_us - clock.t_us > (left_us := until_us - clock.elapsed_us):
                clock.t_us += max(left_us, 0)
                break
            if type(step := self._batch[0]) is not Sample:
                await self._play_step()
            elif with_samples:
                self._play_sample()
            else:
                self._pass_over(step)
            if time.monotonic() - turned_s > _SEEK_SLICE_S:
                await asyncio.sleep(0)
                turned_s = time.monotonic()
        return True

    def _pass_over(self, sample: Sample) -> None:
        self._batch.popleft()
        self._clock.t_us = max(self._clock.t_us, sample.arrival_us)
        if self.file.geometry.space == "scene":  # Time ends the showing of a picture that is out of sight.
            self._sink.feed(Tick(sample.t_us, sample.arrival_us))

    async def _has_more(self) -> bool:
        with suppress(GazedError):  # Damage ends a replay only once that is played to its end.
            return await self._fill()
        return False

    def _no_such_showing(self, goal: _Goal) -> RequestError:
        begun = self._begun
        there = f"{len(begun)}, numbered {begun[0]} to {begun[-1]}" if begun else "none"
        wanted = goal.showing or goal.nth
        return RequestError("not_found", f"there is no showing {wanted}: the source has {there}; paused at the start")
