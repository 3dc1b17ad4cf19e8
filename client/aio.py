"""The client for asyncio programs. It mirrors the blocking one."""

import asyncio
from collections import deque
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, Literal, Self, overload
from weakref import WeakSet, finalize

import zmq
import zmq.asyncio

from .arrays import Pixels, with_copies
from .base import BaseClient, Inbox, read_reply
from .protocol.codec import Fields
from .protocol.envelope import Message
from .protocol.messages import Gaze


class AsyncSubscription:
    """Every message on some topics, in order. `async for` waits for ever; `receive` has a timeout."""

    def __init__(self, socket: zmq.asyncio.Socket, inbox: Inbox, timeout_s: float) -> None:
        self._socket = socket
        self._inbox = inbox
        self._timeout_s = timeout_s
        self._early: deque[list[bytes]] = deque()
        finalize(self, socket.close).atexit = False  # A loop over `subscribe(...)` leaves no name to close it by.

    @property
    def lost(self) -> int:
        """How many messages the daemon dropped because this subscriber fell behind."""
        return self._inbox.lost

    async def receive(self, timeout_s: float | None = None) -> Message:
        """Return the next message, or raise TimedOut. The timeout is the client's unless given."""
        timeout_s = self._timeout_s if timeout_s is None else timeout_s
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                return await anext(self)
        raise self._inbox.silence(timeout_s)

    def close(self) -> None:
        """Unsubscribe, and drop what has not been read."""
        self._socket.close()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Message:
        while True:
            if self._early:
                frames = self._early.popleft()
            else:
                # A cancelled `poll` takes nothing off the socket; a cancelled `recv` can.
                if not self._socket.getsockopt(zmq.EVENTS):
                    await self._socket.poll()
                frames = await self._socket.recv_multipart()
            if message := self._inbox.accept(frames):
                return message

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    async def _await_welcomes(self, count: int) -> None:
        while count:
            if not await self._socket.poll(round(self._timeout_s * 1e3)):
                self.close()
                raise self._inbox.silence(self._timeout_s)
            self._early.append(await self._socket.recv_multipart())
            count -= self._early[-1][0] == self._inbox.welcome


class _Connection:
    """A request socket that is opened on first use, and carries one request at a time."""

    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        self.socket: zmq.asyncio.Socket | None = None

    def close(self) -> None:
        if self.socket is not None:
            self.socket.close()
            self.socket = None


class AsyncClient(BaseClient[Coroutine[Any, Any, Fields]]):
    """Connects on first use, and again after the daemon restarts. Tasks may share it."""

    def __init__(self, address: str | None = None, **options: Any) -> None:
        super().__init__(address, **options)
        self._context = zmq.asyncio.Context(zmq.Context.instance())
        self._commands = _Connection()
        self._samples = _Connection()  # Their own, so that gaze does not wait while a `show` is decoded.
        self._subscriptions: WeakSet[AsyncSubscription] = WeakSet()

    async def request(self, cmd: str, /, **arguments: Any) -> Fields:
        """Send any command of docs/protocol.md and return its reply. Warn of arguments that the daemon ignored."""
        arguments = with_copies(arguments)
        connection = self._samples if cmd == "sample" else self._commands
        async with connection.lock:  # Held while an array is compressed, so that requests keep their order.
            if isinstance(arguments.get("image"), Pixels):
                request = await asyncio.to_thread(self._encode, cmd, arguments)
            else:
                request = self._encode(cmd, arguments)
            if connection.socket is None:
                socket = self._context.socket(zmq.REQ)
                socket.immediate = True
                connection.socket = self._connect(socket, self.address)
            try:
                async with asyncio.timeout(self.timeout_s):
                    await connection.socket.send(request)
                async with asyncio.timeout(self._patience_s(cmd)):
                    reply = await connection.socket.recv()
            except BaseException as error:
                connection.close()
                if isinstance(error, TimeoutError):
                    raise self._no_reply() from None
                raise
        return read_reply(cmd, reply)

    @overload
    async def latest(self, topic: Literal["gaze"], timeout_s: float | None = None) -> Gaze | None: ...
    @overload
    async def latest(self, topic: str, timeout_s: float | None = None) -> Message | None: ...
    async def latest(self, topic: str, timeout_s: float | None = None) -> Message | None:
        """Return the daemon's newest message. Without a current one, wait up to the timeout and return None.

        With a timeout given, a daemon that is down or frozen gives None too. With none, it raises TimedOut.
        """
        with self._asking(timeout_s) as asker:
            poller = zmq.asyncio.Poller()
            poller.register(asker.socket, zmq.POLLIN)
            await asyncio.sleep(0)  # A loop around a silent daemon would otherwise starve the other tasks.
            for wait_ms in asker.ask(topic, self.timeout_s if timeout_s is None else timeout_s):
                await poller.poll(wait_ms)
            return asker.message

    async def subscribe(self, *topics: str) -> AsyncSubscription:
        """Subscribe to these topics, or to all. Whatever is published after this returns is delivered."""
        inbox = Inbox(topics)
        addresses = self._stream_addresses(await self.hello(), inbox.topics)
        socket = inbox.subscribe(self._context.socket(zmq.SUB))
        for address in addresses:
            self._connect(socket, address)
        subscription = AsyncSubscription(socket, inbox, self.timeout_s)
        await subscription._await_welcomes(len(addresses))
        self._subscriptions.add(subscription)
        return subscription

    def close(self) -> None:
        """Close the client's connections and its subscriptions."""
        self._commands.close()
        self._samples.close()
        self._close_askers()
        for subscription in self._subscriptions:
            subscription.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()
