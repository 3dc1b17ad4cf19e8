"""One WebSocket connection: its subscriptions, its requests, and whether it keeps up."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Annotated

import msgspec
from websockets.asyncio.server import ServerConnection, broadcast
from websockets.exceptions import ConnectionClosed

from ....client.protocol.codec import readable
from ....client.protocol.commands import MAX_REQUEST_BYTES
from ....client.protocol.envelope import Message
from ...control.dispatch import failure
from .backlog import Backlog, showings_of

PROBE_S = 0.1
BEHIND_S = 0.2
MAX_PENDING_REQUESTS = 1000
_MAX_UNSENT_BYTES = 2**20


class Request(msgspec.Struct):
    """The fields that the WebSocket itself reads. Dispatcher decodes the rest."""

    cmd: str = ""
    request: int | Annotated[str, msgspec.Meta(max_length=255)] | None = None  # Repeated in the reply.
    topics: Annotated[tuple[str, ...], msgspec.Meta(max_length=100)] = ()
    pings: bool = False


Answer = Callable[["Page", Request, bytes], Awaitable[Mapping[str, object]]]


class Page:
    """Sends a page its messages and answers its requests in order, without letting it fall far behind.

    Buffers between here and a page's script would hold minutes of gaze, so only an answered probe proves that it reads.
    A probe is a WebSocket ping. A browser answers those even while the script is busy, so a script may ask for `pings`
    as messages instead. While a probe is overdue, messages wait in a Backlog.
    """

    def __init__(self, connection: ServerConnection, answer: Answer) -> None:
        self.topics: set[str] = set()
        self.pings = False
        self.lossless = False
        self.run_start_us: int | None = None  # Of the calibration or validation whose backdrop it displays.
        self._connection = connection
        self._answer = answer
        self._backlog: Backlog | None = None
        self._pong = asyncio.Event()
        self._behind_since_s: float | None = None
        self._requests: asyncio.Queue[tuple[Request, bytes]] = asyncio.Queue()
        self._pending_bytes = 0

    @property
    def stalled_s(self) -> float:
        """For how long a probe has been overdue, or 0."""
        return 0.0 if self._behind_since_s is None else time.monotonic() - self._behind_since_s

    @property
    def is_behind(self) -> bool:
        """Whether a probe is overdue, or too much waits to be written."""
        return (
            self._behind_since_s is not None or self._connection.transport.get_write_buffer_size() > _MAX_UNSENT_BYTES
        )

    def send(self, topic: str, text: str, message: Message | None = None) -> None:
        """Send a message's JSON without waiting. For a page that is behind, hold it back unless `lossless` is set."""
        if self._backlog is None and self.is_behind and not self.lossless:
            self._backlog = Backlog()
        if self._backlog is None:
            broadcast((self._connection,), text)
        else:
            self._backlog.add(topic, text, showings_of(message) if message else ())

    async def serve(self) -> None:
        """Answer requests until the connection closes.

        Whatever a page has sent is carried out, even if it closes at once, as one does after its last marker.
        """
        async with asyncio.TaskGroup() as tasks:
            helpers = tasks.create_task(self._probe()), tasks.create_task(self._reply_in_order())
            with suppress(ConnectionClosed):
                while True:
                    await self._take(await self._connection.recv(decode=False))
                    await asyncio.sleep(0)  # A receive that is ready does not yield, so a flood would starve gaze.
            helpers[0].cancel()
            self._behind_since_s = None
            await self._requests.join()
            helpers[1].cancel()

    async def _take(self, data: bytes) -> None:
        try:
            request = msgspec.json.decode(data, type=Request)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            reply = failure("bad_request", f"a request is one JSON object with `cmd`: {error}"[:300])
            await self._reply(Request(), reply)
            return
        if request.cmd == "pong":
            self._pong.set()
        elif self._requests.qsize() >= MAX_PENDING_REQUESTS or self._pending_bytes > MAX_REQUEST_BYTES:
            await self._reply(request, failure("busy", "too many requests are waiting; try again"))
        else:
            self._pending_bytes += len(data)
            self._requests.put_nowait((request, data))

    async def _reply_in_order(self) -> None:
        while True:
            request, data = await self._requests.get()
            reply = await self._answer(self, request, data)
            self._pending_bytes -= len(data)
            del data
            await self._reply(request, reply)
            self._requests.task_done()

    async def _reply(self, request: Request, reply: Mapping[str, object]) -> None:
        with suppress(ConnectionClosed):
            await self._connection.send(msgspec.json.encode({"request": request.request, **readable(reply)}), text=True)

    async def _probe(self) -> None:
        while True:
            await asyncio.sleep(PROBE_S)
            if not self.topics:
                continue
            overdue = asyncio.get_running_loop().call_later(BEHIND_S, self._fall_behind)
            try:
                await self._round_trip()
            except ConnectionClosed:
                return
            finally:
                overdue.cancel()
            backlog, self._backlog, self._behind_since_s = self._backlog, None, None
            for text in backlog or ():
                broadcast((self._connection,), text)

    async def _round_trip(self) -> None:
        if self.pings:
            self._pong.clear()
            await self._connection.send('{"topic":"ping"}')
            await self._pong.wait()
        else:
            await (await self._connection.ping())

    def _fall_behind(self) -> None:
        self._behind_since_s = time.monotonic()
