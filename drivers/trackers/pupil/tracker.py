"""Gaze and scene frames from Pupil Capture."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress

import msgspec
import zmq
import zmq.asyncio

from ....client.protocol.errors import GazedError
from ....client.protocol.messages import Problem
from ....models.images import Image
from ...addresses import check_address
from ...clock import now_us
from ...tracker import Capabilities, Settings, Tracker
from ...tracker_sink import TrackerSink
from .clock import PupilClock
from .frames import Frames
from .lenses import pupil_lens
from .merger import Merger, usable_point
from .samples import measures_of, to_sample
from .shapes import PupilGaze, Seconds

_ASK_S = 0.25  # Between questions about Capture's port and time.
_ANSWER_S = 0.4  # The wait for a reply, before connecting anew.
_SILENCE_US = 600_000  # So long without gaze or frames is a problem.
_HOLDING_POLL_MS = 10  # How often held samples are looked at while nothing comes.
_decode_gaze = msgspec.msgpack.Decoder(PupilGaze).decode


class PupilSettings(Settings, frozen=True):
    """Where Pupil Remote listens."""

    address: str = "tcp://127.0.0.1:50020"

    def __post_init__(self) -> None:
        if not self.address.startswith("tcp://"):
            raise GazedError(f"tracker.address must be tcp://HOST:PORT for Pupil Capture, not {self.address!r}")
        check_address("tracker.address", self.address)


class PupilTracker(Tracker):
    """Follows a running Pupil Capture."""

    Settings = PupilSettings
    capabilities = Capabilities(spaces=("scene",), pupil_unit="mm", frames=True, lens=pupil_lens)

    def __init__(self, settings: PupilSettings, sink: TrackerSink) -> None:
        super().__init__(settings, sink)
        self._address = settings.address
        self._clock = PupilClock(self.counts)
        self._merger = Merger(self.counts)
        # With IPv6 on, ZeroMQ tries only the IPv6 address of a name such as localhost, where Capture does not listen.
        self._ipv6 = "[" in self._address
        self._frames = Frames(self._take_frame, self.counts, ipv6=self._ipv6)
        self._answers = True
        self._gaze_us = self._frame_us = now_us()

    async def start(self) -> None:
        """Make the sockets. They connect in `run`."""
        self._gaze_us = self._frame_us = now_us()
        self._context = zmq.asyncio.Context()
        self._context.linger, self._context.ipv6 = 0, self._ipv6
        self._bus = self._context.socket(zmq.SUB)
        self._bus.maxmsgsize = 2**20
        self._bus.subscribe("gaze.")
        self._frames.start()

    async def run(self) -> None:
        """Deliver samples until cancelled, and connect anew whenever Capture stops answering."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._read_gaze())
            while True:
                with suppress(TimeoutError, ValueError, zmq.ZMQError), self._context.socket(zmq.REQ) as remote:
                    remote.connect(self._address)
                    await self._follow(remote)
                self._answers = False
                await asyncio.sleep(_ASK_S / 2)

    async def stop(self) -> None:
        """Close the sockets."""
        self._frames.stopping = True
        self._context.destroy()

    def problems(self) -> Iterator[Problem]:
        """Yield why no gaze or no frames come."""
        no_gaze, no_frames = (now_us() - t_us > _SILENCE_US for t_us in (self._gaze_us, self._frame_us))
        if no_gaze and not self._answers:
            advice = "Start Pupil Capture, and compare tracker.address with the port in its Network API menu."
            yield Problem(self.name, f"no answer from {self._address}", advice)
        elif no_gaze:
            message = (
                f"Pupil Capture answers but sends no gaze (asked at {self._address}, heard at {self._frames.address})"
            )
            yield Problem(self.name, message, "Open the eye windows and calibrate.")
        if no_frames and self._answers:
            yield Problem("camera", "Pupil Capture sends no scene frames", "Check its world camera and Network API.")

    async def _follow(self, remote: zmq.asyncio.Socket) -> None:
        """Capture takes new ports with each start, and its clock can be set at any time, so keep asking for both."""
        while True:
            bus = f"{self._address.rpartition(':')[0]}:{int(await _ask(remote, b'SUB_PORT'))}"
            asked_us = now_us()
            device_s = msgspec.convert(float(await _ask(remote, b"t")), Seconds)
            self._clock.synchronise(round(device_s * 1e6), asked_us, now_us())
            self._answers = True
            if bus != self._frames.address:
                self._bus.connect(bus)
                if self._frames.address:
                    self._bus.disconnect(self._frames.address)
                    self.counts["reconnections"] += 1
                self._frames.address = bus
            await asyncio.sleep(_ASK_S)

    async def _read_gaze(self) -> None:
        while True:
            silent_us = 0  # Counted in polls: time that the daemon spent elsewhere is not Capture's silence.
            while self._merger.is_holding and not await self._bus.poll(_HOLDING_POLL_MS):
                silent_us += _HOLDING_POLL_MS * 1000
                self._release(silent_us)
            frames = await self._bus.recv_multipart()
            try:
                gaze = _decode_gaze(frames[1])
            except ValueError, IndexError, RecursionError:
                self.counts["garbled"] += 1
            else:
                self._gaze_us = now_us()
                t_us = self._clock.map(round(gaze.timestamp * 1e6), self._gaze_us)
                eyes = frames[0].decode("latin-1").rstrip(".").rpartition(".")[2][:2]  # As in "gaze.3d.01.".
                self._merger.add(t_us, eyes, usable_point(gaze.norm_pos, gaze.confidence), measures_of(gaze))
                self._release()
            await asyncio.sleep(0)  # A receive that is ready does not yield.

    def _release(self, silent_us: int = 0) -> None:
        for merged in self._merger.release_merged(silent_us):
            device_us = merged.t_us - (self._clock.offset_us or 0)
            self.sink.sample(to_sample(merged, self.sink.frame_px(), self._gaze_us, device_us))

    def _take_frame(self, frame: Image, device_s: float) -> None:
        self._frame_us = now_us()
        t_us = round(device_s * 1e6) + (self._clock.offset_us or 0)
        if abs(self._frame_us - t_us) < 2_000_000:  # Otherwise the clock has just been set.
            self.sink.frame(frame, min(t_us, self._frame_us))


async def _ask(remote: zmq.asyncio.Socket, request: bytes) -> bytes:
    async with asyncio.timeout(_ANSWER_S):
        await remote.send(request)
        return await remote.recv()
