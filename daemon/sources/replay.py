"""Inputs from a file, with the workers in step: the result never depends on the machine's speed."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import cast

from msgspec.structs import replace

from ...client.protocol.errors import GazedError
from ...drivers.readers.gaze_file import ClockReset, SceneFrame
from ...drivers.recording.file import StoredFrame
from ...drivers.recording.records import StoredPixels
from ...drivers.stimuli import StimulusData
from ...models.pipeline import inputs
from ..stimuli.pixels import Preview
from ..worker import Worker
from .replay_file import ReplayFile, ScreenFrame, Step
from .sink import ReplaySink
from .source import Source
from .timeline import ReplayClock

_BATCH = 512
_MAX_UNKNOWN_IDS = 5
_TELLING_FRAMES = 15


class ReplaySource(Source):
    """Runs at full speed. `named` shows throughout the picture whose id is in the file's name."""

    name = "replay"
    replayed = True

    def __init__(self, file: ReplayFile, clock: ReplayClock, sink: ReplaySink, *, named: bool = False) -> None:
        super().__init__()
        self.file = file
        self.description = file.path.name
        self.simulated = file.header.simulated
        self.is_exact = file.is_recording
        self.has_screen = file.has_screen
        self._clock = clock
        self._sink = sink
        self._named = named and not file.is_recording
        self._named_id: str | None = None
        self._reader = Worker("reading")
        self._steps: Iterator[Step] | None = None
        self._batch: deque[Step] = deque()
        self._error: GazedError | None = None
        self._unknown_ids: list[str] = []
        self._announced_by_file = False
        self._unfound = 0  # Showings in whose frames the picture has not been found.
        self._missed_frames: int | None = None  # Of the picture that the file has named. None once it is found.

    async def run(self) -> None:
        """Play the whole file."""
        await self._prepare()
        while await self._fill():
            await self._play_batch()

    async def stop(self) -> None:
        """Read no further."""
        self._reader.abandon()

    def utc_offset_us(self) -> int | None:
        """Return the recording's own."""
        return self.file.header.utc_offset_us

    def stored_picture(self, digest: str) -> StimulusData | None:
        """Return a picture that the recording holds."""
        return self.file.image(digest)

    def warnings(self) -> list[str]:
        """Return what the user should know of the file, as far as it has been played."""
        notes = self.file.warnings()
        if self._unknown_ids:
            names = ", ".join(map(repr, self._unknown_ids)) + (
                " and more" * (len(self._unknown_ids) > _MAX_UNKNOWN_IDS)
            )
            notes.append(f"no picture was found for {names}; give their folder with --stimuli")
        if self._unfound:
            notes.append(f"in {self._unfound} of its showings, the video does not show the picture that the file names")
        return notes

    async def _prepare(self) -> None:
        ids = await self._sink.prepare()
        if self._named:
            self._named_id = _named_id(self.description, ids)
            await self._show(inputs.Show(self._clock.t_us, self._clock.t_us, self._named_id))

    @property
    def _next_us(self) -> int:
        """When the next step is due. Only after `_fill` has returned true."""
        step = self._batch[0]
        return self._clock.t_us if isinstance(step, ClockReset) else step.arrival_us

    async def _fill(self) -> bool:
        """Make sure that there is a next step, or return false at the end."""
        if not self._batch and not self._error:
            await self._sink.drain()
            await self._reader.call(self._read)
        if self._error and not self._batch:
            raise self._error  # Only now, so that all that could be read has been played.
        return bool(self._batch)

    async def _play_batch(self, until_us: int = 2**63) -> None:
        """Play the steps that have been read and are due."""
        while self._batch and self._next_us <= until_us:
            if type(self._batch[0]) is inputs.Sample:
                self._play_sample()
            else:
                await self._play_step()

    def _play_sample(self) -> None:
        """Nearly every step is a sample, and it needs no worker."""
        sample = cast(inputs.Sample, self._batch.popleft())
        self._clock.t_us = max(self._clock.t_us, sample.arrival_us)
        self._sink.feed(sample)

    async def _play_step(self) -> None:
        sink, clock, step = self._sink, self._clock, self._batch.popleft()
        if isinstance(step, ClockReset):
            with sink.restarted(renumber=False):
                clock.reset(step.t_us, clock.elapsed_us)
            return
        if isinstance(step, inputs.Start) and step.t_us < clock.t_us:  # The recording of a loop or a seek.
            sink.new_epoch()
            clock.reset(step.t_us, clock.elapsed_us)
        clock.t_us = max(clock.t_us, step.arrival_us)
        if isinstance(step, inputs.Picture):
            sink.set_preview(step.id, None)
        if isinstance(step, SceneFrame):
            self._note_lock(await sink.register(step.pixels, step.t_us, step.latency))
        elif isinstance(step, ScreenFrame):
            sink.take_screen(step.snapshot, settles=not self.file.is_recording)
        elif isinstance(step, StoredFrame):
            sink.take_stored_frame(step)
        elif isinstance(step, inputs.Mark):
            sink.mark(step)
        elif isinstance(step, StoredPixels):
            sink.set_preview(step.id, Preview(step.id, step.t_us, step.size_px, lambda: step.jpeg))
        elif self.file.is_recording and not self.file.has_frames:  # It holds the workers' results too.
            sink.feed(step)
        elif isinstance(step, inputs.Show):
            await self._show(step)
        elif isinstance(step, inputs.Hide):
            if step.everywhere:
                sink.feed(step)
            sink.hide(step.t_us, step.id)
        elif isinstance(step, inputs.Picture):
            if data := self.file.image(step.digest):
                await sink.add_picture(step.id, data, step.regions)
            elif step.digest == inputs.NO_PIXELS:
                sink.add_blank(step.id, step.size_px, step.regions)
        elif isinstance(step, inputs.SetRegions):
            sink.set_regions(step.id, step.regions)
        else:
            if isinstance(step, inputs.Update):
                sink.unfollow(step.id)
            sink.feed(step)
        await sink.settle()

    def _rewind(self) -> None:
        self._steps, self._error = None, None
        self._batch.clear()
        if self.has_screen:
            self._sink.take_screen(None)
        elif self.file.is_recording:
            self._sink.feed(inputs.LiveScreen(self._clock.t_us, self._clock.t_us))
            self._sink.set_preview(inputs.SCREEN, None)
        if self._announced_by_file or self.file.is_recording:
            self._sink.hide(self._clock.t_us)
        with self._sink.restarted(renumber=True):
            self._clock.reset(self.file.start_us, 0)
        if self._named_id:
            self._batch.append(inputs.Show(self._clock.t_us, self._clock.t_us, self._named_id))

    def _read(self) -> None:
        if self._steps is None:
            self._steps = self.file.steps()
        try:
            for step in self._steps:
                self._batch.append(step)
                if len(self._batch) >= _BATCH or isinstance(step, SceneFrame | ScreenFrame):
                    return
        except GazedError as error:
            self._error = error

    def _note_lock(self, is_locked: bool) -> None:
        if self._missed_frames is not None and self._sink.shown_id:
            self._unfound -= self._missed_frames >= _TELLING_FRAMES
            self._missed_frames = None if is_locked else self._missed_frames + 1
            self._unfound += (self._missed_frames or 0) >= _TELLING_FRAMES

    async def _show(self, show: inputs.Show) -> None:
        self._announced_by_file, self._missed_frames = True, 0
        if await self._sink.show(show if self.file.is_recording else replace(show, firm=True)):
            await self._sink.settle()
        elif show.id not in self._unknown_ids and len(self._unknown_ids) <= _MAX_UNKNOWN_IDS:
            self._unknown_ids.append(show.id)


def _named_id(file_name: str, ids: Iterable[str]) -> str:
    """Return the longest id that stands in the name as whole words."""
    found = sorted((id for id in ids if re.search(rf"(?<![^\W_]){re.escape(id)}(?![^\W_])", file_name)), key=len)
    if not found or any(id not in found[-1] for id in found):
        named = f"several pictures: {', '.join(found)}" if found else "no picture in the stimulus folder"
        raise GazedError(f"--named: the name {file_name} holds the id of {named}")
    return found[-1]
