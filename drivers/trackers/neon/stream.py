"""One RTSP stream of the phone, kept playing.

It uses the parts that the SDK's own reader is made of. That reader queues packets without limit, misdates them when
their ticks wrap, and ends without a word.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from typing import Any, Literal, NamedTuple

from aiortsp.rtcp.parser import SR
from aiortsp.rtsp.connection import RTSPConnection
from aiortsp.rtsp.session import RTSPMediaSession
from aiortsp.transport import TCPTransport, UDPTransport

from ...clock import now_us
from .clock import PhoneClock, StreamClock

ANSWER_S = 1.0  # The wait for any answer of the phone's.
RETRY_S = 0.2
_WATCH_S = 0.1
_DOUBTED_US = 400_000  # After such a silence the phone is asked whether it is still there.
_GIVEN_UP_US = 5_000_000  # If it is, its camera may be starting.
_MAX_OVERTAKEN = 100  # A packet that is further behind shows that the numbering has started again.
_quiet = logging.Logger(__name__, logging.CRITICAL)  # Faults go to `status`, not to the log with each attempt.


class Route(NamedTuple):
    """Where a stream is served."""

    ip: str
    port: int
    query: str
    transport: Literal["udp", "tcp"]


class Stream:
    """Plays whatever `route` names, and gives each packet to `take` as it arrives. Any thread may set `route`."""

    media_type: str | None = None  # None takes the first that is offered.
    lost_count = "missed"

    def __init__(self, phone: PhoneClock, counts: Counter[str]) -> None:
        self.route: Route | None = None
        self.fault: str | None = None  # Why nothing usable comes, if that is known.
        self.counts = counts
        self._phone = phone
        self._clock = StreamClock(phone, 1)
        self._payload_type: int | None = None
        self._next_number: int | None = None
        self._heard_us = 0

    def begin(self, attributes: dict[str, Any]) -> None:
        """A session starts, whose medium is described so."""

    def take(self, payload: bytes, ticks: int, *, is_last: bool, follows_loss: bool) -> None:
        """Take a packet."""
        raise NotImplementedError

    def date(self, ticks: int) -> tuple[int, int] | None:
        """Return the time of what has just arrived, on our clock and on the phone's, or note that it is unknown."""
        if (times_us := self._clock.date(ticks, now_us())) is None:
            self.counts["undated"] += 1
            self.fault = "it comes without its time, or over 2 s late"
        return times_us

    async def run(self) -> None:
        """Play until cancelled."""
        while True:
            if route := self.route:
                try:
                    await self._play(route)
                except Exception as error:  # The SDK raises whatever an odd answer happens to cause.
                    self.fault = in_words(error)
            await asyncio.sleep(RETRY_S if route else RETRY_S / 10)

    def handle_rtp(self, packet: Any) -> None:
        """The SDK's callback for a packet."""
        if self._payload_type and packet.pt != self._payload_type:
            return
        self._heard_us = now_us()
        lost = 0 if self._next_number is None else (packet.seq - self._next_number) % 2**16
        if lost >= 2**16 - _MAX_OVERTAKEN:
            self.counts["out_of_order"] += 1
            return
        self._next_number = packet.seq + 1
        if 0 < lost < 2**15:
            self.counts[self.lost_count] += lost
        self.take(packet.data, packet.ts, is_last=bool(packet.m), follows_loss=lost > 0)

    def handle_rtcp(self, reports: Any) -> None:
        """The SDK's callback for reports."""
        for report in reports.packets:
            if isinstance(report, SR):
                self._clock.report(report.ts, round(report.ntp * 1e6))

    def handle_closed(self, _: Exception | None) -> None:
        """The SDK's callback for the end, which `_watch` sees for itself."""

    async def _play(self, route: Route) -> None:
        url = f"rtsp://{route.ip}:{route.port}/?{route.query}"
        async with RTSPConnection(route.ip, route.port, logger=_quiet, timeout=ANSWER_S) as connection:
            transport = (UDPTransport if route.transport == "udp" else TCPTransport)(
                connection, logger=_quiet, timeout=0
            )
            await transport.prepare()
            with closing(transport):
                if route.transport == "udp":
                    for end in (transport.rtp_sink, transport.rtcp_sink):
                        end.transport.set_protocol(_OnlyFrom(route.ip, end.datagram_received, self.counts))
                session = RTSPMediaSession(connection, url, transport, self.media_type, _quiet)
                await session.setup()
                try:
                    self._describe(session.sdp)
                    transport.subscribe(self)
                    await session.play()
                    await self._watch(route, session)
                finally:  # No answer is awaited from a phone that may be gone.
                    connection.send_message(
                        f"TEARDOWN {session.media_url} RTSP/1.0", 2**30, {"Session": session.session_id}
                    )

    def _describe(self, description: Any) -> None:
        medium = next(medium for medium in description["medias"] if self.media_type in (None, medium["type"]))
        self._clock = StreamClock(self._phone, medium["attributes"]["rtpmap"]["clockRate"])
        self._payload_type, self._next_number = description.media_payload_type(self.media_type), None
        self.fault = None
        self.begin(medium["attributes"])

    async def _watch(self, route: Route, session: Any) -> None:
        self._heard_us = asked_us = now_us()
        while self.route == route:
            await asyncio.sleep(_WATCH_S)
            silent_us = now_us() - self._heard_us
            if not session.connection.running:
                raise ConnectionError("the phone closed the stream")
            if silent_us > _GIVEN_UP_US:
                raise ConnectionError("its stream is open but empty")
            if now_us() - asked_us > (_DOUBTED_US if silent_us > _DOUBTED_US else session.session_keepalive * 500_000):
                await session.keep_alive()
                asked_us = now_us()


class _OnlyFrom(asyncio.DatagramProtocol):
    """The SDK would take anybody's datagrams for the phone's."""

    def __init__(self, ip: str, receive: Callable[[bytes, object], None], counts: Counter[str]) -> None:
        self._ip = ip
        self._receive = receive
        self._counts = counts

    def datagram_received(self, data: bytes, sender: tuple[str | Any, int]) -> None:
        if sender[0] != self._ip:
            self._counts["foreign"] += 1
            return
        try:
            self._receive(data, sender)
        except Exception:  # Its parsers have no error of their own.
            self._counts["garbled"] += 1


def in_words(error: Exception) -> str:
    """Return a short reason for a failed exchange with the phone."""
    if isinstance(error, TimeoutError):
        return "it took too long"
    if isinstance(error, ConnectionRefusedError) or isinstance(error.__cause__, ConnectionRefusedError):
        return "the connection was refused"
    return (getattr(error, "strerror", None) or str(error) or type(error).__name__)[:120]
