"""Serves the static pages and the WebSocket. Everything about the viewer travels on the latter."""

import asyncio
import logging
import os
from functools import partial
from http import HTTPStatus
from typing import cast
from urllib.parse import parse_qs

import msgspec
from websockets.asyncio.server import ServerConnection, serve
from websockets.http11 import Request as HttpRequest
from websockets.http11 import Response

from ....client.protocol.codec import to_json
from ....client.protocol.commands import Calibrate, Cancel, Validate
from ....client.protocol.envelope import Message
from ....client.protocol.errors import GazedError
from ....client.protocol.messages import TOPICS
from ....client.protocol.replies import Reply, RunReply
from ....drivers.addresses import cannot_listen
from ....drivers.recording.file import StoredFrame
from ...config.settings import WebSettings
from ...control.dispatch import Dispatcher, failure
from ...control.request import MAX_LIST_BYTES, MAX_READ_BYTES, unknown_arguments
from ...hub import STALL_S, Hub, Output, stalled
from ...stimuli.registration import RegisteredFrame
from .access import Access
from .backlog import SCENE
from .files import file_response
from .page import Page, Request
from .preview import Preview
from .watch import WATCHED, Watch

MAX_CONNECTIONS = 200
_TICK_S = 0.1
_quiet = logging.getLogger(f"{__name__}.connections")
_quiet.setLevel(logging.CRITICAL)  # The library logs each page, and a traceback for each stray connection.


class _Subscribed(Reply):
    topics: list[str]


class WebServer(Output):
    """One port for the pages and for the WebSocket, which has every topic and command."""

    name = "web"

    def __init__(self, config: WebSettings, hub: Hub, dispatcher: Dispatcher, addresses: dict[str, str]) -> None:
        super().__init__()
        self._listen = config.listen
        self._access = Access(config)
        self._dispatcher = dispatcher
        self._hub = hub
        self._addresses = addresses
        self._pages: set[Page] = set()
        self._readers: dict[str, list[Page]] = {}
        self._watches: dict[Page, Watch] = {}
        self._lossless = False
        self._preview = Preview(self._hub, self)

    async def start(self) -> None:
        """Listen, and add the pages' URL to `addresses`."""
        try:
            self._server = await serve(
                self._serve,
                self._access.host,
                self._access.port,
                process_request=self._screen,
                compression=None,
                max_size=MAX_READ_BYTES,
                max_queue=2,
                ping_timeout=None,  # A page that is paused in a debugger may stay.
                close_timeout=0.2,
                server_header=None,
                logger=_quiet,
            )
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno and error.errno > 0 else str(error)
            raise cannot_listen("web.listen", self._listen, reason) from None
        host, port = next(iter(self._server.sockets)).getsockname()[:2]
        self._addresses[self.name] = f"http://{f'[{host}]' if ':' in host else host}:{port}/"

    async def run(self) -> None:
        """Send previews of the scene. Connections are served in tasks of their own."""
        await asyncio.gather(self._preview.run(), self._tick())

    async def stop(self) -> None:
        """Close the connections, with a moment for what is unsent."""
        self._server.close()
        closing = asyncio.create_task(self._server.wait_closed())
        await asyncio.wait([closing], timeout=STALL_S if self._lossless else 0.25)

    def wants(self, topic: str) -> bool:
        """Whether a page subscribes to this topic."""
        return topic in self._readers

    def send(self, message: Message) -> None:
        """Encode a message once, for all the pages that subscribe to it."""
        if pages := self._readers.get(message.topic):
            text = to_json(message).decode()
            for page in pages:
                page.send(message.topic, text, message)
        for watch in self._watches.values():
            watch.take(message)

    def take_frame(self, frame: RegisteredFrame) -> None:
        """Offer it to the operator's preview."""
        self._preview.offer(frame)

    def take_stored_frame(self, frame: StoredFrame, size_px: tuple[int, int]) -> None:
        """Offer it to the operator's preview."""
        self._preview.offer_stored(frame, size_px)

    def set_lossless(self, lossless: bool) -> None:
        """Say whether a page that is behind is waited for."""
        self._lossless = lossless
        for page in self._pages:
            page.lossless = lossless

    async def drain(self) -> None:
        """Wait for the pages that are behind. Raises GazedError if one has stalled."""
        while self._lossless and (behind := [page for page in self._pages if page.is_behind]):
            if any(page.stalled_s > STALL_S for page in behind):
                raise stalled()
            await asyncio.sleep(0.002)

    async def _tick(self) -> None:
        while True:
            await asyncio.sleep(_TICK_S)
            for watch in self._watches.values():
                watch.tick(self._hub.now_us())

    def _screen(self, connection: ServerConnection, request: HttpRequest) -> Response | None:
        """Answer all but a WebSocket handshake that may go ahead."""
        host, origin, bearer = (
            ", ".join(request.headers.get_all(name)) for name in ("Host", "Origin", "Authorization")
        )
        path, _, query = request.path.partition("?")
        origin_header = origin if "Origin" in request.headers else None
        if refusal := self._access.refusal(host, origin_header, connection.local_address[0]):
            self.counts["refused"] += 1
            return connection.respond(HTTPStatus.FORBIDDEN, f"{refusal}\n")
        if path != "/ws":
            return file_response(connection, path, origin)
        if not self._access.admits(parse_qs(query).get("token", [bearer.removeprefix("Bearer ")])[0]):
            self.counts["refused"] += 1
            return connection.respond(HTTPStatus.UNAUTHORIZED, "The token is missing or wrong.\n")
        if len(self._pages) >= MAX_CONNECTIONS:
            return connection.respond(HTTPStatus.SERVICE_UNAVAILABLE, f"The limit is {MAX_CONNECTIONS} connections.\n")
        return None

    async def _serve(self, connection: ServerConnection) -> None:
        page = Page(connection, self._answer)
        page.lossless = self._lossless
        self._pages.add(page)
        try:
            await page.serve()
        finally:
            self._pages.remove(page)
            self._watches.pop(page, None)
            self._index()
            if page.run_start_us is not None:  # Nobody draws its targets now.
                await self._dispatcher.execute(Cancel(page.run_start_us))

    async def _answer(self, page: Page, request: Request, data: bytes) -> Reply:
        if request.cmd == "watch":
            return self._watch(page, data)
        if request.cmd not in ("subscribe", "unsubscribe"):
            return await self._command(page, request, data)
        if unknown := set(request.topics) - {*TOPICS, SCENE}:
            return failure("bad_request", f"there is no topic {min(unknown)[:40]!r}; try {', '.join((*TOPICS, SCENE))}")
        subscribing = request.cmd == "subscribe"
        new = [
            topic for topic in (*TOPICS, SCENE) if subscribing and topic in request.topics and topic not in page.topics
        ]
        page.topics = page.topics.union(new) if subscribing else page.topics.difference(request.topics)
        page.pings |= request.pings
        self._index()
        if SCENE in new:
            self._preview.repeat()
        for topic in new:
            self._hub.catch_up(topic, self, lambda it: page.send(it.topic, to_json(it).decode(), it))
            self._hub.subscribed.set()
        reply = _Subscribed(ok=True, topics=sorted(page.topics))
        given = msgspec.json.decode(data, type=dict[str, msgspec.Raw])
        if ignored := unknown_arguments(given, Request.__struct_fields__):
            reply["ignored"] = ignored
        return reply

    async def _command(self, page: Page, request: Request, data: bytes) -> Reply:
        reply = await self._dispatcher.answer(data, msgspec.json.decode, envelope=("request",))
        starts_run = reply["ok"] and request.cmd in ("calibrate", "validate")
        if starts_run and msgspec.json.decode(data, type=Calibrate | Validate).backdrop:
            page.run_start_us = cast(RunReply, reply)["start_us"]
        return reply

    def _watch(self, page: Page, data: bytes) -> Reply:
        if len(data) > MAX_LIST_BYTES:
            return failure("too_large", f"regions may take {MAX_LIST_BYTES:,} bytes at most")
        try:
            self._watches.setdefault(page, Watch(partial(page.send, WATCHED))).set(data)
        except GazedError as error:
            return failure("bad_request", str(error))
        return {"ok": True}

    def _index(self) -> None:
        self._readers = {}
        for page in self._pages:
            for topic in page.topics:
                self._readers.setdefault(topic, []).append(page)
