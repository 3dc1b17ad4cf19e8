"""Publishes chosen topics to an MQTT broker, where several stations meet."""

import asyncio
import logging
import socket
import ssl
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urlsplit

import aiomqtt
import msgspec

from ...client.protocol.codec import to_json
from ...client.protocol.envelope import Message
from ...client.protocol.errors import GazedError
from ...client.protocol.messages import Gaze, Problem, Status, Stimulus
from ..config.secrets import read_secret
from ..config.settings import MqttSettings
from ..hub import STATES, Hub, Output

MAX_QUEUED = 1000
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_ANSWER_S = 2.0
_RETRY_S = 0.5
_GOODBYE_S = 0.25
_quiet = logging.getLogger(f"{__name__}.client")
_quiet.setLevel(logging.CRITICAL)  # `status` reports a fault once, where the library would with each attempt.


class MqttOutput(Output):
    """Nothing waits for the broker: past MAX_QUEUED messages, or with no connection, messages are dropped."""

    name = "mqtt"

    def __init__(self, config: MqttSettings, station: str, hub: Hub) -> None:
        super().__init__()
        self._config = config
        self._hub = hub
        self._prefix = f"gazed/{station}/"
        self._offline = msgspec.json.encode({"topic": Status.topic, "station": station, "online": False})
        self._topics = frozenset((*config.topics, Status.topic))
        self._host, self._port, secure = _broker(config.url or "")
        self._password = read_secret(config.password_file, "mqtt.password_file", "GAZED_MQTT_PASSWORD")
        if config.ca_file and not secure:
            raise GazedError("mqtt.ca_file is set, but mqtt.url does not start with mqtts://")
        try:
            self._tls = ssl.create_default_context(cafile=config.ca_file) if secure else None
        except OSError as error:
            raise GazedError(f"mqtt.ca_file: cannot use {config.ca_file}: {error.strerror}") from None
        self._queue: deque[Message] = deque(maxlen=MAX_QUEUED)
        self._queued = asyncio.Event()
        self._connected = False
        self._gaze_due_s = 0.0
        self._showings: list[tuple[int, int | None]] = []  # Those of the latest `stimulus`, with its epoch.
        self._update: Stimulus | None = None  # The newest that waits for the timer.
        self._update_timer: asyncio.TimerHandle | None = None
        self._fault: str | None = None

    def wants(self, topic: str) -> bool:
        """Whether the configuration lists this topic."""
        return self._connected and topic in self._topics

    def send(self, message: Message) -> None:
        """Queue a message for the broker."""
        if message.topic not in self._topics:
            return
        if type(message) is Gaze:
            now_s, period_s = time.monotonic(), 1 / self._config.gaze_hz
            if now_s < self._gaze_due_s:
                return
            self._gaze_due_s = max(self._gaze_due_s, now_s - period_s / 2) + period_s
        elif type(message) is Stimulus:
            before, self._showings = (
                self._showings,
                [(message.epoch, it.showing) for it in (message, *message.in_view[1:])],
            )
            self._update = message if before == self._showings else None
            if self._update:
                if not self._update_timer:
                    self._release_update()
                return
        self._enqueue(message)

    def _release_update(self) -> None:
        """Thin scrolls and repaints like gaze. The last is always sent, since it says how the picture stays."""
        update, self._update, self._update_timer = self._update, None, None
        if update:
            self._enqueue(update)
            self._update_timer = asyncio.get_running_loop().call_later(1 / self._config.gaze_hz, self._release_update)

    def _enqueue(self, message: Message) -> None:
        if not self._connected or len(self._queue) == MAX_QUEUED:
            self.counts["dropped"] += 1
        if self._connected:
            self._queue.append(message)
            self._queued.set()

    def problems(self) -> Iterator[Problem]:
        """Yield why the broker is not reached."""
        if self._fault:
            advice = "Check mqtt.url, the user name, the password and the broker's certificate."
            yield Problem(self.name, f"cannot publish to {self._host}:{self._port}: {self._fault}", advice)

    async def run(self) -> None:
        """Connect, publish what is queued, and connect again after a failure."""
        task = asyncio.current_task()
        while task and not task.cancelling():  # Leaving a dead broker raises an error in place of the cancellation.
            try:
                async with self._client() as client:
                    await self._serve(client)
            except aiomqtt.MqttError as error:
                self._fault = str(error)
                self.counts["reconnections"] += 1
                await asyncio.sleep(0 if task.cancelling() else _RETRY_S)

    def _client(self) -> aiomqtt.Client:
        return aiomqtt.Client(
            self._host,
            self._port,
            username=self._config.username,
            password=self._password,
            tls_context=self._tls,
            will=aiomqtt.Will(self._prefix + Status.topic, self._offline, qos=1, retain=True),
            keepalive=5,
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
            timeout=_ANSWER_S,
            logger=_quiet,
        )

    async def _serve(self, client: aiomqtt.Client) -> None:
        self._connected, self._fault = True, None
        try:
            for topic in self._topics.intersection(STATES):
                self._hub.catch_up(topic, self)
            while True:
                await self._queued.wait()
                await self._flush(client)
        except asyncio.CancelledError:
            with suppress(TimeoutError):  # A broker sends no will after an orderly goodbye.
                async with asyncio.timeout(_GOODBYE_S):
                    await self._flush(client)
                    await client.publish(self._prefix + Status.topic, self._offline, qos=1, retain=True)
            raise
        finally:
            client.timeout = _GOODBYE_S
            self._connected = False
            self.counts["dropped"] += len(self._queue)
            self._queue.clear()

    async def _flush(self, client: aiomqtt.Client) -> None:
        while self._queue:
            message = self._queue.popleft()
            if isinstance(message, Status):  # Its acknowledgement, due every second, is what shows a frozen broker.
                payload = to_json(message)[:-1] + b',"online":true}'
                await client.publish(self._prefix + message.topic, payload, qos=1, retain=True)
            else:
                await client.publish(self._prefix + message.topic, to_json(message))
        self._queued.clear()


def _broker(url: str) -> tuple[str, int, bool]:
    with suppress(ValueError):
        parts = urlsplit(url)
        if "@" in parts.netloc:
            raise GazedError("mqtt.url may hold no user or password; set mqtt.username and mqtt.password_file")
        if parts.scheme in _PORTS and parts.hostname and parts.hostname.encode("idna"):
            return parts.hostname, parts.port or _PORTS[parts.scheme], parts.scheme == "mqtts"
    raise GazedError("mqtt.url must be mqtt://HOST[:PORT], or mqtts:// for TLS")
