"""The dialogue with the Companion phone: its status, clock, lens and events."""

import asyncio
import logging
import socket
import struct
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from typing import Literal

from aiohttp import ClientConnectionError
from pupil_labs.realtime_api import Device
from pupil_labs.realtime_api.models import Sensor, Status

from ....client.protocol.messages import Problem
from ....models.geometry.lens import Lens
from ...addresses import host_and_port
from ...clock import now_us
from ...tracker_sink import GazeFacts, TrackerSink
from ..pupil.lenses import NEON_PX
from .clock import PhoneClock
from .gaze import GazeStream
from .payloads import lens_of
from .scene import SceneStream
from .stream import ANSWER_S, RETRY_S, Route, in_words

MAX_WAITING_MARKERS = 1000
_ASK_S = 0.5  # Between questions about the phone's status and time.
_LENS_HEAD_START_S = 0.5  # The streams wait this long for the lens,
_LENS_S = 10.0  # which may take this long before it is asked for again.
_ECHOES = 4  # In a row, since the first may have to wake the phone's radio.
_SILENCE_US = 700_000


class Phone:
    """Follows one phone, and points the streams at what it serves."""

    def __init__(self, address: str, transport: Literal["udp", "tcp"], sink: TrackerSink) -> None:
        logging.getLogger("pupil_labs").setLevel(logging.ERROR)  # It warns of a newer app's additions in each status.
        self._address = address
        self._transport = transport
        self._sink = sink
        self._clock = PhoneClock(sink.counts)
        self._gaze = GazeStream(self._clock, sink)
        self.scene = SceneStream(self._clock, sink)
        self._fault: str | None = "it has not answered yet"
        self._has_answered = False
        self._started_us = now_us()
        self._lens_fault: str | None = None
        self._module: str | None = None  # The serial number of the module whose lens the sink has, or will have.
        self._lens_request: asyncio.Task[None] | None = None
        self._markers: deque[tuple[str, int]] = deque()
        self._marked = asyncio.Event()

    async def run(self) -> None:
        """Work until cancelled, and connect anew whenever the phone stops answering."""
        self._started_us = self.scene.frame_us = now_us()  # The daemon's own start is not the phone's silence.
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._gaze.run())
            while True:
                try:
                    await self._connect()
                except* Exception as errors:  # The SDK raises whatever an odd answer happens to cause.
                    self._fault = in_words(errors.exceptions[0])
                self._module = None
                if self._sink.silent_us > _SILENCE_US:  # It may come back with another clock or other glasses.
                    self._gaze.route = self.scene.route = None
                await asyncio.sleep(RETRY_S)

    def mark(self, label: str, t_us: int) -> None:
        """Send an event, now or once the phone is back."""
        if len(self._markers) < MAX_WAITING_MARKERS:
            self._markers.append((label, t_us))
            self._marked.set()
        else:
            self._sink.counts["markers_dropped"] += 1

    def problems(self) -> Iterator[Problem]:
        """Yield why no gaze or no frames come, and whether the lens is unknown."""
        no_gaze = min(self._sink.silent_us, now_us() - self._started_us) > _SILENCE_US
        no_frames = now_us() - self.scene.frame_us > _SILENCE_US
        if self._fault and (no_gaze or self._markers):
            advice = "Open the Neon Companion app, on this network, and set tracker.address to the one that it shows."
            yield Problem("tracker", f"no answer from a Neon at {self._address}: {self._fault}", advice)
            if no_frames:
                yield Problem("camera", "no scene video comes while the phone does not answer", "")
            return
        for part, what, stream, is_silent in (
            ("tracker", "gaze", self._gaze, no_gaze),
            ("camera", "scene video", self.scene, no_frames),
        ):
            if is_silent and stream.route is None:
                yield Problem(part, f"the phone answers, but offers no {what}", "Plug the glasses into the phone.")
            elif is_silent:
                advice = "Check the app and the network."
                if self._transport == "udp":
                    advice += ' A firewall may call for tracker.transport = "tcp".'
                yield Problem(part, f"no usable {what} comes from the phone: {stream.fault or 'it is silent'}", advice)
        if self._lens_fault:
            message = f"the phone gives no calibration of its lens: {self._lens_fault}"
            yield Problem("tracker", message, "Plug the glasses in again, or give the lens in camera.calibration.")

    async def _connect(self) -> None:
        host, port = host_and_port(self._address)
        ip = await asyncio.to_thread(socket.gethostbyname, host)
        async with Device(ip, port) as device:
            async with asyncio.timeout(ANSWER_S):
                status = await device.get_status()
                if not status.phone.time_echo_port:
                    raise ConnectionError("its app is too old to tell its time")
                echoes = await asyncio.open_connection(ip, status.phone.time_echo_port)
            with closing(echoes[1]):
                await self._synchronise(*echoes)
                self._sink.counts["reconnections"] += self._has_answered
                self._has_answered = True
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._send_markers(device))
                    while True:
                        await self._follow(device, status, tasks)
                        self._fault = None
                        await asyncio.sleep(_ASK_S)
                        await self._synchronise(*echoes)
                        async with asyncio.timeout(ANSWER_S):
                            status = await device.get_status()

    async def _synchronise(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """The SDK's estimator gives only a mean of whole milliseconds, which one slow echo spoils."""
        for _ in range(_ECHOES):
            async with asyncio.timeout(ANSWER_S):
                asked_us = now_us()
                writer.write(struct.pack("!Q", asked_us // 1000))
                _, phone_ms = struct.unpack("!QQ", await reader.readexactly(16))
                self._clock.echo(asked_us, phone_ms, now_us())

    async def _follow(self, device: Device, status: Status, tasks: asyncio.TaskGroup) -> None:
        """Take the lens before the streams, or none if it is slow, so that no sample is judged by another."""
        gaze, scene = (
            self._route(device, status.direct_gaze_sensor()),
            self._route(device, status.direct_world_sensor()),
        )
        if not (gaze or scene):
            self._cancel_lens_request()
            self._module = self._lens_fault = None
        elif self._module != status.hardware.module_serial:
            self._cancel_lens_request()
            self._module = status.hardware.module_serial
            self._lens_request = tasks.create_task(self._request_lens(device))
            done, _ = await asyncio.wait([self._lens_request], timeout=_LENS_HEAD_START_S)
            if not done:
                self._set_lens(None, self._lens_fault or "it has not come yet")
        self._gaze.route, self.scene.route = gaze, scene

    async def _request_lens(self, device: Device) -> None:
        try:
            async with asyncio.timeout(_LENS_S):
                lens = lens_of(await device.get_calibration())
        except Exception as error:  # Whatever it is, gaze goes on, and the next status asks again.
            self._module = None
            self._set_lens(None, in_words(error))
        else:
            self._set_lens(lens, None)

    def _cancel_lens_request(self) -> None:
        if self._lens_request:
            self._lens_request.cancel()

    def _set_lens(self, lens: Lens | None, fault: str | None) -> None:
        self._lens_fault = fault
        self._sink.facts(GazeFacts("mm", NEON_PX, lambda _: lens))

    def _route(self, device: Device, sensor: Sensor | None) -> Route | None:
        """The address that the phone names for itself may be that of another of its networks."""
        if sensor and sensor.connected and sensor.port:
            return Route(device.address, sensor.port, sensor.params or "", self._transport)
        return None

    async def _send_markers(self, device: Device) -> None:
        while True:
            while self._markers:
                label, t_us = self._markers[0]
                try:
                    async with asyncio.timeout(2 * ANSWER_S):
                        await device.send_event(label, (t_us - self._clock.offset_us) * 1000)
                except OSError, ClientConnectionError:
                    raise  # It is sent again over the next connection.
                except Exception:  # Refused, and it must not hold up the others.
                    self._sink.counts["markers_dropped"] += 1
                self._markers.popleft()
            self._marked.clear()
            await self._marked.wait()
