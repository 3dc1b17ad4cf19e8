"""One TCP connection to Gazepoint Control."""

import asyncio
from collections import Counter
from collections.abc import Callable
from typing import cast

from ...clock import now_us
from .wire import Element, ElementReader


class Link(asyncio.Protocol):
    """Hands each element to `on_element` as it arrives, with the time of that."""

    _transport: asyncio.Transport

    def __init__(self, on_element: Callable[[Element, int], None], counts: Counter[str]) -> None:
        self.heard_us = now_us()  # When the last element came, or the connection was made.
        self.is_lost = False
        self._on_element = on_element
        self._reader = ElementReader(counts)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        """Called by asyncio."""
        self._transport = cast("asyncio.Transport", transport)

    def data_received(self, data: bytes) -> None:
        """Called by asyncio."""
        arrival_us = now_us()
        for element in self._reader.read(data):
            self.heard_us = arrival_us
            self._on_element(element, arrival_us)

    def connection_lost(self, exc: Exception | None) -> None:
        """Called by asyncio."""
        self.is_lost = True

    def send(self, *commands: str) -> None:
        """Never raises or waits."""
        if commands and not self._transport.is_closing():
            self._transport.write("".join(f"{command}\r\n" for command in commands).encode())

    def close(self) -> None:
        """Close at once, even if the other side has stopped reading."""
        self._transport.abort()
