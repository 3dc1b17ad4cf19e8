"""What the blocking and the asyncio client share: addresses, keys, and the reading of replies and messages."""

import os
import secrets
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import zmq

from .arrays import Pixels
from .commands import Commands, Result
from .latest import Asker
from .protocol.codec import (
    DEFAULT_CONTROL,
    PROTOCOL_VERSION,
    WELCOME_PREFIX,
    Fields,
    decode_reply,
    encode_request,
    from_frames,
)
from .protocol.envelope import Message
from .protocol.errors import GazedError, TimedOut
from .protocol.messages import MAPS, TOPICS, check_topic
from .protocol.replies import HelloReply

Socket = TypeVar("Socket", bound="zmq.Socket[Any]")

# These decode an image, read through a file, follow a script of up to 600 s, or wait for the disk.
_SLOW_COMMANDS_S = {"show": 30.0, "update": 30.0, "screen": 30.0, "seek": 600.0, "scanpath": 630.0, "record_stop": 10.0}
_THIS_MACHINE = ("tcp://127.", "tcp://localhost:", "tcp://[::1]:", "ipc://")


class BaseClient(Commands[Result]):
    """All of a client but its waiting, which a subclass adds."""

    def __init__(
        self,
        address: str | None = None,
        *,
        timeout_s: float = 3.0,
        secret_key: Path | str | None = None,
        server_key: Path | str | None = None,
    ) -> None:
        """`address` defaults to $GAZED_CONTROL, then to the daemon's default. The keys are files from `gazed keys`."""
        self.address = address or os.environ.get("GAZED_CONTROL") or DEFAULT_CONTROL
        self.timeout_s = timeout_s
        self._curve = _curve_options(secret_key, server_key)
        self._askers: list[Asker] = []  # The idle ones. Calls that overlap each take their own.

    @contextmanager
    def _asking(self, timeout_s: float | None) -> Iterator[Asker]:
        """Lend an Asker to one `latest` call. Only a call with no timeout of its own raises when nobody answers."""
        try:
            asker = self._askers.pop()
        except IndexError:
            socket: zmq.SyncSocket = zmq.Context.instance().socket(zmq.DEALER)
            socket.sndhwm = 100
            asker = Asker(self._connect(socket, self.address))
        try:
            yield asker
            if timeout_s is None and not asker.answered:
                raise self._no_reply()
        finally:
            self._askers.append(asker)

    def _close_askers(self) -> None:
        while self._askers:
            self._askers.pop().socket.close()

    def _connect(self, socket: Socket, address: str) -> Socket:
        socket.linger = 0
        socket.ipv6 = "[" in address
        for option, key in self._curve.items():
            socket.setsockopt(option, key)
        try:
            socket.connect(address)
        except zmq.ZMQError:
            socket.close()
            raise GazedError(f"{address!r} is not a ZeroMQ address such as {DEFAULT_CONTROL}") from None
        return socket

    def _encode(self, cmd: str, arguments: Fields) -> bytes:
        """Return a request whose arguments come from `with_copies`."""
        if isinstance(pixels := arguments.get("image"), Pixels):
            # What `show` sends is kept and recorded, and a network is slower than compression.
            hurried = cmd != "show" and self.address.startswith(_THIS_MACHINE)
            arguments = {**arguments, "image": pixels.png(hurried=hurried)}
        return encode_request(cmd, arguments)

    def _patience_s(self, cmd: str) -> float:
        """How long a reply may take once the daemon has the request."""
        return max(self.timeout_s, _SLOW_COMMANDS_S.get(cmd, 0.0))

    def _no_reply(self) -> TimedOut:
        keys = "Are the keys right, and is this one allowed?" if self._curve else "If it uses CURVE, give the keys."
        return TimedOut(f"no reply from gazed at {self.address}. Is it running, and at that address? {keys}")

    def _stream_addresses(self, hello: HelloReply, topics: Sequence[str]) -> list[str]:
        if hello["protocol"] != PROTOCOL_VERSION:
            raise GazedError(f"the daemon speaks protocol {hello['protocol']} and this client {PROTOCOL_VERSION}")
        # A daemon that listens on every interface is reached where its control socket was.
        host = self.address.rpartition(":")[0] if self.address.startswith("tcp://") else "tcp://127.0.0.1"
        addresses = sorted({hello["maps"] if topic in MAPS else hello["events"] for topic in topics})
        return [address.replace("tcp://0.0.0.0", host).replace("tcp://[::]", host) for address in addresses]


def read_reply(cmd: str, data: bytes) -> Fields:
    """Return a reply's fields or raise its RequestError. Warn of ignored arguments, at the line that sent them."""
    reply = decode_reply(data)
    if ignored := reply.get("ignored"):
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_globals.get("__package__") == __package__:
            frame, level = frame.f_back, level + 1
        warnings.warn(f"gazed ignored what it does not know in {cmd}: {', '.join(ignored)}", stacklevel=level)
    return reply


def _curve_options(secret_key: Path | str | None, server_key: Path | str | None) -> dict[int, bytes]:
    if secret_key is None and server_key is None:
        return {}
    if secret_key is None or server_key is None:
        raise GazedError("CURVE needs both the client's secret key and the server's public key")
    from zmq.auth import load_certificate

    try:
        public, secret = load_certificate(secret_key)
        server, _ = load_certificate(server_key)
    except (OSError, ValueError) as error:
        raise GazedError(f"cannot read a key: {error}") from None
    if secret is None:
        raise GazedError(f"{secret_key} holds no secret key; give the file that ends in .key_secret")
    return {zmq.CURVE_PUBLICKEY: public, zmq.CURVE_SECRETKEY: secret, zmq.CURVE_SERVERKEY: server}


class Inbox:
    """Turns a subscription's frames into messages, dropping those resent for someone else and counting those lost."""

    def __init__(self, topics: Sequence[str]) -> None:
        self.topics = [check_topic(topic) for topic in topics or TOPICS]
        self.lost = 0
        self.welcome = WELCOME_PREFIX + secrets.token_hex(8).encode()
        self._newest: dict[str, tuple[int, int]] = {}
        self._welcomes_due = len({topic in MAPS for topic in self.topics})  # One from each of the daemon's sockets.
        self._first_maps: set[tuple[str, int, int]] = set()

    def subscribe(self, socket: Socket) -> Socket:
        """Subscribe a SUB socket to the topics, and to a welcome whose arrival proves them live. Return it."""
        for topic in (*map(str.encode, self.topics), self.welcome):
            socket.subscribe(topic)
        return socket

    def accept(self, frames: Sequence[bytes]) -> Message | None:
        """Return the message in these frames, or None for a repeat, a welcome or an unknown topic."""
        message = from_frames(frames)
        if message is None:
            self._welcomes_due -= frames[0] == self.welcome
            return None
        epoch, seq = self._newest.get(message.topic, (None, 0))
        if self._welcomes_due > 0 and message.topic in MAPS:
            # A newcomer gets each shown picture's map, however old. Their order and gaps tell of no repeat or loss.
            if (key := (message.topic, message.epoch, message.seq)) in self._first_maps:
                return None
            self._first_maps.add(key)
            if epoch == message.epoch and message.seq < seq:
                return message
        elif epoch == message.epoch:
            if message.seq <= seq:
                return None
            self.lost += message.seq - seq - 1
        self._newest[message.topic] = message.epoch, message.seq
        return message

    def silence(self, timeout_s: float) -> TimedOut:
        """Return the error to raise when nothing has come for this long."""
        return TimedOut(f"no message on {', '.join(self.topics)} within {timeout_s:g} s")
