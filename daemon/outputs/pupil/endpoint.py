"""Pupil Remote's control socket, and the bus whose two ports it names."""

import asyncio
import logging
import math
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any, cast

import msgspec
import zmq
import zmq.asyncio

from ....client.protocol import commands
from ....client.protocol.codec import readable
from ....client.protocol.envelope import Message
from ....client.protocol.errors import GazedError
from ....client.protocol.messages import Blink, Fixation, Gaze, Problem, Saccade, ScenePose
from ....client.protocol.replies import RecordReply
from ....drivers.trackers.pupil.shapes import Seconds
from ...control.dispatch import Dispatcher
from ...engine import Engine
from ...hub import Hub, Output
from ..sockets import Sockets
from .subscriptions import is_for_data
from .translation import Translator

log = logging.getLogger(__name__)
MAX_FRAME_BYTES = 2**20
_MAX_ANNOTATION_AGE_S = 60
_NOT_CALIBRATING = "gazed calibrates on its own page"
_TRANSLATED = Gaze.topic, Fixation.topic, Saccade.topic, Blink.topic
_SUBSCRIBING_S = 0.25  # How long a subscription may trail a request that the same script sent after it.


class PupilEndpoint(Output):
    """Stands in for Pupil Capture: answers Pupil Remote's requests, and publishes gazed's messages in its shapes."""

    name = "pupil"

    def __init__(
        self,
        listen: str,
        sockets: Sockets,
        engine: Engine,
        hub: Hub,
        dispatcher: Dispatcher,
        addresses: dict[str, str],
        *,
        has_frames: bool,
    ) -> None:
        super().__init__()
        self._listen = listen.removeprefix("tcp://")
        self._sockets = sockets
        self._dispatcher = dispatcher
        self._engine, self._hub, self._has_frames = engine, hub, has_frames
        self._addresses = addresses
        self._translator = Translator()

    async def start(self) -> None:
        """Bind the control socket, and the bus on two free ports of the same host."""

        def bound(kind: int, address: str) -> tuple[zmq.asyncio.Socket, str]:
            socket = zmq.asyncio.Context(self._sockets.context).socket(kind)
            return socket, self._sockets.bind(
                socket, f"tcp://{address}", "pupil.listen", max_frame_bytes=MAX_FRAME_BYTES
            )

        any_port = f"{self._listen.rpartition(':')[0]}:0"
        self._remote, self._addresses[self.name] = bound(zmq.REP, self._listen)
        (self._out, out), (self._in, in_) = bound(zmq.XPUB, any_port), bound(zmq.SUB, any_port)
        self._in.subscribe(b"")
        self._ports = {"SUB_PORT": out.rpartition(":")[2], "PUB_PORT": in_.rpartition(":")[2]}

    async def run(self) -> None:
        """Answer requests, forward scripts' messages and follow their subscriptions, until cancelled."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._read_subscriptions())
            tasks.create_task(self._read_bus())
            while True:
                frames = await self._remote.recv_multipart()
                if len(frames) > 1:
                    reply = await self._forward(frames)
                else:
                    reply = await self._obey(frames[0].decode(errors="replace"))
                await self._remote.send_string(readable(reply))
                await asyncio.sleep(0)  # A receive that is ready does not yield.

    async def stop(self) -> None:
        """Close the sockets, giving what is queued a moment to leave."""
        for socket in (self._remote, self._out, self._in):
            socket.close(linger=100)

    def wants(self, topic: str) -> bool:
        """Whether a script is on the bus, and this topic of gazed's is translated for it."""
        return bool(self._translator.subscriptions) and topic in _TRANSLATED

    def problems(self) -> Iterator[Problem]:
        """Yield the reasons why scripts get no gaze."""
        if self._translator.subscriptions.withholds_3d:
            yield Problem(
                self.name,
                "no `gaze.3d.` is sent: beside `gaze.2d.`, it would give a subscriber to all gaze each sample twice",
                "Subscribe to `gaze.` in place of `gaze.2d.`.",
            )
        if self._engine.setup.area_px is None and not self._has_frames:
            setting = "tracker.space or camera.gaze_area_px" if self._engine.setup.lens else "screen.size_px"
            yield Problem(
                self.name, "no gaze is sent, because `norm_pos` needs the size of its area", f"Set {setting}."
            )

    def send(self, message: Message) -> None:
        """Publish a message of gazed's in the shapes that scripts subscribe to."""
        poses = (message, *message.others) if type(message) is ScenePose else ()
        self._translator.note(message, next(filter(None, (self._engine.outlined(it.stimulus) for it in poses)), None))
        if self._translator.subscriptions:
            for shape in self._translator.translate(message, self._engine.setup):
                self._publish(shape.topic, shape)

    def _publish(self, topic: str, payload: object) -> None:
        if self._translator.subscriptions.match(name := topic.encode()):
            self._out.send_multipart([name, msgspec.msgpack.encode(payload)], zmq.NOBLOCK)

    async def _read_subscriptions(self) -> None:
        while True:
            frame = await self._out.recv()
            prefix, subscribed = frame[1:], frame[:1] == b"\1"
            self._translator.subscriptions.change(prefix, subscribed=subscribed)
            if subscribed and is_for_data(prefix):
                self._hub.subscribed.set()
            await asyncio.sleep(0)

    async def _read_bus(self) -> None:
        while True:
            await self._forward(await self._in.recv_multipart())
            await asyncio.sleep(0)

    async def _obey(self, request: str) -> str:
        verb, argument = request[:1], request[1:].strip()
        if request in self._ports:
            return self._ports[request]
        if verb == "t":
            return repr(self._now_s())
        if verb == "v":
            return version("gazed")
        if verb == "T":
            try:
                self._translator.offset_s += msgspec.convert(float(argument), Seconds) - self._now_s()
            except ValueError:
                return f"{argument[:40]!r} is not a number of seconds."
            return "Timesync successful."
        subjects = {"R": "recording.should_start", "r": "recording.should_stop", "C": "calibration.should_start"}
        if verb in subjects or request == "c":
            try:
                await self._notified(subjects.get(verb, ""), _text(argument) or None)
            except GazedError as error:
                return f"Refused: {error}"
            return "OK"
        return "Unknown command."

    async def _forward(self, frames: list[bytes]) -> str:
        """Pass a message on to subscribers, act on it if it is meant for Capture, and return the reply."""
        self._out.send_multipart(frames, zmq.NOBLOCK)
        topic = _text(frames[0])
        try:
            if topic.startswith(("annotation", "notify.annotation")):  # Early versions made it a notification.
                fields = self._fields(frames)
                label, t_us = _text(fields.get("label", topic)), self._dated_us(fields.get("timestamp"))
                await self._dispatcher.execute(commands.Mark(label, t_us=t_us))
            elif topic.startswith("notify."):
                fields = self._fields(frames)
                subject, name = fields.get("subject", topic.removeprefix("notify.")), fields.get("session_name")
                await self._notified(_text(subject), None if name is None else _text(name))
        except GazedError as error:
            log.warning("a Pupil script's %r was refused: %s", topic[:40], error)
            return f"Refused: {error}"
        return "Message forwarded."

    def _fields(self, frames: list[bytes]) -> dict[Any, Any]:
        try:
            return msgspec.msgpack.decode(frames[1], type=dict)
        except (ValueError, IndexError, RecursionError) as error:
            self.counts["garbled"] += 1
            raise GazedError(f"the topic must be followed by a msgpack map ({error})") from None

    def _dated_us(self, timestamp: object) -> int:
        """Return an annotation's time on the daemon's clock: the present, unless it names one in the last minute."""
        now_us = self._engine.now_us()
        try:
            age_s = self._translator.seconds(now_us) - msgspec.convert(timestamp, Seconds, strict=False)
        except ValueError:
            age_s = math.inf
        if abs(age_s) < _MAX_ANNOTATION_AGE_S:
            return now_us - max(round(age_s * 1e6), 0)
        self.counts["undated_annotations"] += 1
        return now_us

    async def _notified(self, subject: str, session_name: str | None) -> None:
        if subject == "calibration.should_start":  # Scripts wait for an outcome, some of them for ever.
            if not self._translator.subscriptions.match(b"notify.calibration.failed"):
                await asyncio.sleep(_SUBSCRIBING_S)
            self._notify("calibration.failed", reason=_NOT_CALIBRATING)
        elif subject == "recording.should_start":
            await self._record(commands.RecordStart(participant=session_name), "started", session_name=session_name)
        elif subject == "recording.should_stop":
            await self._record(commands.RecordStop(), "stopped")

    async def _record(self, command: commands.Command, outcome: str, **fields: object) -> None:
        reply = cast(RecordReply, await self._dispatcher.execute(command))
        if reply["applied"]:
            self._notify(f"recording.{outcome}", rec_path=reply["path"], **fields)

    def _notify(self, subject: str, **fields: object) -> None:
        topic = f"notify.{subject}"
        self._publish(topic, {"topic": topic, "subject": subject, "timestamp": self._now_s(), **readable(fields)})

    def _now_s(self) -> float:
        return self._translator.seconds(self._engine.now_us())


def _text(value: object) -> str:
    """Return a field of any type as a label."""
    return (value.decode(errors="replace") if isinstance(value, bytes) else str(value))[: commands.MAX_LABEL_LENGTH]
