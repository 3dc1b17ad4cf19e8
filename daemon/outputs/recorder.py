"""Writes recordings on a worker, so that no disk can delay gaze."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from ...client.protocol.codec import readable
from ...client.protocol.envelope import Message
from ...client.protocol.errors import RequestError
from ...client.protocol.messages import Map, Marker, Problem
from ...drivers.clock import now_us
from ...drivers.recording.file import Header
from ...models.pipeline import inputs
from ..config.settings import Config
from ..core import Core
from ..hub import Output
from ..sources.source import Source
from ..stimuli.registration import RegisteredFrame
from ..worker import Worker
from .open_recording import OpenRecording, RawFrame

log = logging.getLogger(__name__)
FLUSH_S = 0.25
MAX_BACKLOG = 500_000  # Records: two minutes at 2000 Hz.
MAX_FRAME_BACKLOG_BYTES = 256 * 2**20
MIN_FREE_BYTES = 2**30  # Below this, frames are left out, so that there is room for gaze.
PREVIEW_INTERVAL_US = 450_000  # Of a picture that keeps changing. It is a little under two flushes.
_SLOW_US = 700_000
_CLOSING_S = 1.0
# Recordings get passed on, so their headers hold only these settings: no address, host, path or secret.
_PUBLIC_SETTINGS = {
    "tracker": ("driver", "space", "px_per_degree", "pupil_unit"),
    "camera": ("fov_deg", "distortion", "gaze_area_px", "latency_ms"),
    "screen": ("size_px", "size_mm", "distance_mm"),
    "stimuli": ("focal_px",),
    "registration": ("method",),
    "saliency": ("model", "content"),
    "regions": ("dwell_ms",),
}


class Recorder(Output):
    """Keeps the inputs and events of the present recording until its worker has written them."""

    name = "recording"

    def __init__(self, core: Core, source: Source) -> None:
        super().__init__()
        self._config, self._engine, self._library = core.config, core.engine, core.library
        self._hub = core.hub
        self.saved: Path | None = None  # The latest recording, if it was finished whole.
        self._has_frames = core.registration is not None and core.config.camera.share
        self._previews = core.following.pixels.previews
        self._display_lock = core.presenter.lock  # A restart must not fall within a `show`.
        self._source = source
        self._worker = Worker("recording")
        self._lock = asyncio.Lock()
        self._open: OpenRecording | None = None
        self._writing_since_us: int | None = None
        self._failure: str | None = None

    @property
    def path(self) -> Path | None:
        """The file that is being recorded."""
        return self._open.path if self._open else None

    async def start(self) -> None:
        """Begin a recording, if the configuration says so."""
        if self._config.recording.autostart and not self._source.is_exact:
            await self.begin(None, None, None)

    async def run(self) -> None:
        """Write what has gathered, several times a second."""
        while True:
            await asyncio.sleep(FLUSH_S)
            await self.drain()

    async def drain(self) -> None:
        """Write what has gathered, unless the disk is busy."""
        if (recording := self._open) and self._writing_since_us is None:
            self._keep_previews(recording, PREVIEW_INTERVAL_US)
            with suppress(RequestError):
                await self._write(recording, last=False)

    async def stop(self) -> None:
        """Finish the recording, if the disk takes it soon."""
        if recording := self._detach():
            try:
                await asyncio.wait_for(self._write(recording, last=True), _CLOSING_S)
            except RequestError, TimeoutError:
                log.error("%s is unfinished: the disk did not take its end", recording.path)
        self._worker.abandon()

    def problems(self) -> Iterator[Problem]:
        """Yield what is wrong with the disk or the file."""
        advice = "Free some space, or put recording.folder on another disk."
        if self._failure:
            yield Problem(self.name, self._failure, advice + " What was written can be read.")
        elif self._writing_since_us and now_us() - self._writing_since_us > _SLOW_US:
            yield Problem(self.name, "the disk is slow, and data is waiting in memory", advice)
        elif self._open and self._open.frames and self._open.free_bytes < MIN_FREE_BYTES:
            yield Problem(self.name, "the disk is nearly full, so frames are left out", advice)
        if self._open and self._open.mishap:
            yield Problem(self.name, self._open.mishap, "Stop a recording before you move or delete its file.")

    async def begin(self, participant: str | None, trial: str | None, frames: bool | None) -> Path:
        """Start a recording, and a showing with it. What is None is as the seat has it, or as configured."""
        settings = self._config.recording
        frames = settings.frames if frames is None else frames
        if frames and not (self._config.camera.share or self._config.screen.share):
            reason = "recording frames needs camera.share = true in the configuration, or screen.share for the screen's"
            raise RequestError("not_allowed", reason)
        async with self._lock, self._display_lock:
            if self._open:
                raise RequestError("already_recording", f"already recording to {self._open.path}")
            seat = self._engine.seat
            header = Header(
                gazed_version=version("gazed"),
                utc_offset_us=self._source.utc_offset_us(),
                participant=readable(participant or seat.name or settings.participant),
                trial=readable(trial or settings.trial),
                simulated=self._source.simulated,
                frames=frames and self._has_frames,
                config=readable(_public(self._config)),
            )
            folder = self._config.recording_folder
            try:
                recording = await self._worker.call(OpenRecording.create, folder, header, self._engine.now_us())
            except OSError as error:
                raise RequestError("recording_failed", f"cannot record in {folder}: {error.strerror}") from None
            engine, recording.keeps_screen = self._engine, frames
            self.saved = None
            with engine.restarted():
                self._open, self._failure, self.keeps_inputs, engine.trial = recording, None, True, header.trial
                if header.participant:
                    seat.take(header.participant)
            for result in seat.take_results(engine.now_us()):  # People are validated before they are recorded.
                engine.feed(result)
            return recording.path

    async def end(self) -> Path:
        """Finish the recording, and the showing with it. Raises RequestError if it has failed, or there is none."""
        async with self._lock:
            recording, failure, self._failure = self._open, self._failure, None
            if recording is None:
                raise RequestError("recording_failed" if failure else "not_recording", failure or "not recording")
            async with self._display_lock:
                self._keep_previews(recording, 0)
                with self._engine.restarted():
                    self._detach()
            await self._write(recording, last=True)
            self.saved = recording.path
            return recording.path

    def send(self, message: Message) -> None:
        """Keep an event. Maps can be drawn again from the inputs."""
        if self._open and not isinstance(message, Map):
            self._open.backlog.append(message)
            if type(message) is Marker:
                self._hub.recent.note_stored(message)

    def take_input(self, input: inputs.Input) -> None:
        """Keep an input, after the files of a picture that it is the first to name."""
        if (recording := self._open) is None:
            return
        entry = self._library.in_use(input.id, input.digest) if type(input) is inputs.Picture else None
        if entry and entry.digest and entry.digest not in recording.digests:
            recording.digests.add(entry.digest)
            recording.backlog.append(entry)
        recording.backlog.append(input)
        if len(recording.backlog) > MAX_BACKLOG and self._writing_since_us:
            self._fail(recording, "the disk could not keep up")
            self._worker.submit(recording.write, recording.backlog, last=True)

    def take_frame(self, frame: RegisteredFrame) -> None:
        """Keep a frame, if the recording has frames and there is room."""
        if (recording := self._open) and recording.frames:
            if recording.free_bytes < MIN_FREE_BYTES or recording.frame_bytes > MAX_FRAME_BACKLOG_BYTES:
                self.counts["frames_skipped"] += 1
            else:
                recording.frame_bytes += frame.pixels.nbytes
                recording.backlog.append(RawFrame(frame.pose.t_us, self._engine.now_us(), frame.pixels))

    def _keep_previews(self, recording: OpenRecording, interval_us: int) -> None:
        """Keep the newest pixels of each picture that has changed, unless some were kept within this interval."""
        t_us = self._engine.now_us()
        for layer in self._engine.layers if recording.free_bytes >= MIN_FREE_BYTES else ():
            preview = self._previews.get(layer.showing.picture.id)
            if preview and (recording.keeps_screen or not layer.is_of_screen):
                latest_us, kept_us = recording.previews.get(preview.id, (None, t_us - interval_us))
                if preview.t_us != latest_us and not 0 <= t_us - kept_us < interval_us:
                    recording.previews[preview.id] = preview.t_us, t_us
                    recording.backlog.append(preview)

    def _detach(self) -> OpenRecording | None:
        recording, self._open, self.keeps_inputs, self._engine.trial = self._open, None, False, None
        self._engine.seat.end_recording()
        return recording

    async def _write(self, recording: OpenRecording, *, last: bool) -> None:
        batch, recording.backlog, recording.frame_bytes = recording.backlog, [], 0
        self._writing_since_us = now_us()
        try:
            # Shielded, since a batch that was cancelled while it waited would leave a hole in the file.
            errors = await asyncio.shield(self._worker.call(lambda: recording.write(batch, last=last)))
        except (OSError, ValueError) as error:  # A ValueError says that an earlier failure closed the file.
            for record in (*batch, *recording.backlog):
                if type(record) is Marker:
                    self._hub.recent.note_stored(record, is_stored=False)
            raise RequestError("recording_failed", self._fail(recording, getattr(error, "strerror", None))) from None
        finally:
            self._writing_since_us = None
        for left_out in errors:
            self.note_failure(left_out)

    def _fail(self, recording: OpenRecording, reason: str | None) -> str:
        if self._open is recording:
            self._detach()
        self._failure = f"{recording.path} was cut short: {reason or 'the disk failed'}"
        return self._failure


def _public(config: Config) -> dict[str, Any]:
    plain = msgspec.to_builtins(config, enc_hook=str)
    public = {section: {key: plain[section][key] for key in keys} for section, keys in _PUBLIC_SETTINGS.items()}
    public["saliency"]["model"] = Path(config.saliency.model_in_use).name  # It may be a file.
    return {"version": config.version, "station": config.station, **public}
