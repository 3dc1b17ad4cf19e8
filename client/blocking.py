"""The client for plain loops and scripts."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal, Self, overload
from weakref import WeakSet, finalize

import zmq

from .arrays import with_copies
from .base import BaseClient, Inbox, read_reply
from .protocol.codec import Fields
from .protocol.envelope import Message
from .protocol.errors import TimedOut
from .protocol.messages import Gaze


class Subscription:
    """Every message on some topics, in order. Iterating waits for ever; `receive` has a timeout."""

    def __init__(self, socket: zmq.SyncSocket, inbox: Inbox, timeout_s: float) -> None:
        self._socket = socket
        self._inbox = inbox
        self._timeout_s = timeout_s
        self._early: deque[list[bytes]] = deque()
        finalize(self, socket.close).atexit = False  # A loop over `subscribe(...)` leaves no name to close it by.

    @property
    def lost(self) -> int:
        """How many messages the daemon dropped because this subscriber fell behind."""
        return self._inbox.lost

    def receive(self, timeout_s: float | None = None) -> Message:
        """Return the next message, or raise TimedOut. The timeout is the client's unless given."""
        timeout_s = self._timeout_s if timeout_s is None else timeout_s
        deadline_s = time.monotonic() + timeout_s
        while frames := self._early.popleft() if self._early else self._frames(deadline_s):
            if message := self._inbox.accept(frames):
                return message
        raise self._inbox.silence(timeout_s)

    def pending(self) -> Iterator[Message]:
        """Yield what has arrived, without waiting."""
        with suppress(TimedOut):
            while True:
                yield self.receive(0)

    def close(self) -> None:
        """Unsubscribe, and drop what has not been read."""
        self._socket.close()

    def __iter__(self) -> Iterator[Message]:
        while True:
            with suppress(TimedOut):
                yield self.receive(60)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _frames(self, deadline_s: float) -> list[bytes] | None:
        self._socket.rcvtimeo = max(0, round((deadline_s - time.monotonic()) * 1e3))
        try:
            return self._socket.recv_multipart()
        except zmq.Again:
            return None

    def _await_welcomes(self, count: int) -> None:
        deadline_s = time.monotonic() + self._timeout_s
        while count:
            frames = self._frames(deadline_s)
            if frames is None:
                self.close()
                raise self._inbox.silence(self._timeout_s)
            count -= frames[0] == self._inbox.welcome
            self._early.append(frames)


class _Connection:
    """A request socket that is opened on first use, and carries one request at a time."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.socket: zmq.SyncSocket | None = None

    def close(self) -> None:
        if self.socket is not None:
            self.socket.close()
            self.socket = None


class Client(BaseClient[Fields]):
    """Connects on first use, and again after the daemon restarts. Threads may share it, but not a Subscription."""

    def __init__(self, address: str | None = None, **options: Any) -> None:
        super().__init__(address, **options)
        self._context: zmq.SyncContext = zmq.Context.instance()
        self._commands = _Connection()
        self._samples = _Connection()  # Their own, so that gaze does not wait while a `show` is decoded.
        self._subscriptions: WeakSet[Subscription] = WeakSet()

    def request(self, cmd: str, /, **arguments: Any) -> Fields:
        """Send any command of docs/protocol.md and return its reply. Warn of arguments that the daemon ignored."""
        request = self._encode(cmd, with_copies(arguments))
        connection = self._samples if cmd == "sample" else self._commands
        with connection.lock:
            if connection.socket is None:
                connection.socket = self._connect(self._request_socket(), self.address)
            try:
                connection.socket.send(request)
                connection.socket.rcvtimeo = round(self._patience_s(cmd) * 1e3)
                reply = connection.socket.recv()
            except BaseException as error:
                connection.close()  # Or the request could still be delivered, long after it was given up.
                if isinstance(error, zmq.Again):
                    raise self._no_reply() from None
                raise
        return read_reply(cmd, reply)

    @overload
    def latest(self, topic: Literal["gaze"], timeout_s: float | None = None) -> Gaze | None: ...
    @overload
    def latest(self, topic: str, timeout_s: float | None = None) -> Message | None: ...
    def latest(self, topic: str, timeout_s: float | None = None) -> Message | None:
        """Return the daemon's newest message. Without a current one, wait up to the timeout and return None.

        With a timeout given, a daemon that is down or frozen gives None too. With none, it raises TimedOut.
        """
        with self._asking(timeout_s) as asker:
            for wait_ms in asker.ask(topic, self.timeout_s if timeout_s is None else timeout_s):
                asker.socket.poll(wait_ms)
            return asker.message

    def subscribe(self, *topics: str) -> Subscription:
        """Subscribe to these topics, or to all. Whatever is published after this returns is delivered."""
        inbox = Inbox(topics)
        addresses = self._stream_addresses(self.hello(), inbox.topics)
        socket = inbox.subscribe(self._context.socket(zmq.SUB))
        for address in addresses:
            self._connect(socket, address)
        subscription = Subscription(socket, inbox, self.timeout_s)
        subscription._await_welcomes(len(addresses))
        self._subscriptions.add(subscription)
        return subscription

    def close(self) -> None:
        """Close the client's connections and its subscriptions."""
        self._commands.close()
        with self._samples.lock:  # An SDK's thread may be in the middle of one.
            self._samples.close()
        self._close_askers()
        for subscription in self._subscriptions:
            subscription.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _request_socket(self) -> zmq.SyncSocket:
        socket = self._context.socket(zmq.REQ)
        socket.immediate = True  # So that `send` waits for a daemon, and times out without one.
        socket.sndtimeo = round(self.timeout_s * 1e3)
        return socket
