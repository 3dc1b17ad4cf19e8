"""Binds ZeroMQ sockets under the access rules: loopback or ipc, unless CURVE admits only listed keys."""

import fcntl
import logging
import math
import os
import time
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import zmq

from ...client.protocol.errors import GazedError
from ...drivers.addresses import cannot_listen, is_loopback
from ...drivers.part import Part
from ..config.settings import ZmqSettings

if TYPE_CHECKING:
    from zmq.auth.asyncio import AsyncioAuthenticator

log = logging.getLogger(__name__)
_DOMAIN = "gazed"


class _Doorkeeper:
    def __init__(self, allowed: set[bytes]) -> None:
        self._allowed = allowed
        self._logged_s = -math.inf

    def callback(self, domain: str, key: bytes) -> bool:
        if key not in self._allowed and time.monotonic() - self._logged_s > 60:
            self._logged_s = time.monotonic()
            log.warning("refused a client whose public key is not in zmq.allowed_keys")
        return key in self._allowed


class Sockets(Part):
    """Owns the context. Pass each socket to `bind` as soon as it is made."""

    name = "keys"

    def __init__(self, config: ZmqSettings) -> None:
        super().__init__()
        self._config = config
        self._keys: tuple[bytes, bytes] | None = None
        self._authenticator: AsyncioAuthenticator | None = None
        self._locks: list[int] = []
        self._bound: list[zmq.Socket[Any]] = []

    @cached_property
    def context(self) -> zmq.SyncContext:
        """Made with the first socket, so that a daemon that never starts has nothing to close."""
        return zmq.Context()

    async def start(self) -> None:
        """Read the keys, if the configuration has any, and start checking peers against them."""
        secret_key, allowed_keys = self._config.secret_key, self._config.allowed_keys
        if secret_key is None or allowed_keys is None:
            return
        import zmq.asyncio
        from zmq.auth import load_certificate, load_certificates
        from zmq.auth.asyncio import AsyncioAuthenticator

        try:
            public, secret = load_certificate(secret_key)
        except (OSError, ValueError) as error:
            raise GazedError(f"zmq.secret_key: {error}") from None
        if secret is None:
            raise GazedError(f"zmq.secret_key: {secret_key} is a public key; give the .key_secret file")
        try:
            if not (allowed := load_certificates(allowed_keys)):
                raise GazedError(f"zmq.allowed_keys: {allowed_keys} has no .key file, so no client could connect")
        except (OSError, ValueError) as error:
            raise GazedError(f"zmq.allowed_keys: {error}") from None
        self._keys = public, secret
        # Without an authenticator, CURVE encrypts but admits any key.
        self._authenticator = AsyncioAuthenticator(zmq.asyncio.Context(self.context))
        # The daemon's own key lets `gazed doctor` in.
        self._authenticator.configure_curve_callback(_DOMAIN, _Doorkeeper({*allowed, public}))
        self._authenticator.start()

    async def stop(self) -> None:
        """End the context, after every socket has been closed."""
        if self._authenticator:
            self._authenticator.stop()
        for socket in self._bound:  # A part whose start failed has left its own open.
            socket.close()
        self.context.destroy()  # Waits for each socket's linger, which delivers the last messages.
        for lock in self._locks:
            os.close(lock)

    def bind(self, socket: zmq.Socket[Any], address: str, setting: str, *, max_frame_bytes: int) -> str:
        """Return the address as bound, with its port if that was left to chance."""
        self._bound.append(socket)
        socket.linger = 0
        socket.maxmsgsize = max_frame_bytes
        # This also turns off the old framing, in which a web page's POST would read as a message.
        socket.zap_domain = _DOMAIN.encode()
        if self._keys:
            socket.curve_publickey, socket.curve_secretkey = self._keys
            socket.curve_server = True
        try:
            if address.startswith("ipc://"):
                self._bind_ipc(socket, address, setting)
            else:
                socket.ipv6 = "[" in address
                socket.bind(self._permitted(address, setting))
        except (zmq.ZMQError, OSError) as error:
            raise cannot_listen(setting, address, os.strerror(error.errno) if error.errno else str(error)) from None
        return str(socket.getsockopt_string(zmq.LAST_ENDPOINT))

    def _permitted(self, address: str, setting: str) -> str:
        host, _, port = address.removeprefix("tcp://").rpartition(":")
        if not address.startswith("tcp://") or not (port == "*" or (port.isdecimal() and int(port) < 2**16)):
            raise GazedError(f"{setting} must be tcp://HOST:PORT or ipc://PATH, not {address!r}")
        if not is_loopback(host.strip("[]")) and not self._keys:
            raise GazedError(
                f"{setting} = {address!r} would show gaze to the network. Keep it on 127.0.0.1, or set up CURVE: "
                "make keys with `gazed keys`, and set zmq.secret_key and zmq.allowed_keys"
            )
        return f"tcp://{'127.0.0.1' if host == 'localhost' else host}:{port}"

    def _bind_ipc(self, socket: zmq.Socket[Any], address: str, setting: str) -> None:
        if address.startswith(("ipc://@", "ipc://*")):
            raise GazedError(f"{setting}: an ipc:// address must be a path, which has permissions")
        path = Path(address.removeprefix("ipc://")).absolute()
        if path.exists() and not path.is_socket():  # ZeroMQ would delete it.
            raise GazedError(f"{setting}: {path} exists and is not a socket")
        # A second bind would take the path over without a word.
        self._locks.append(os.open(f"{path}.lock", os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o660))
        try:
            fcntl.flock(self._locks[-1], fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise cannot_listen(setting, address, "Address already in use") from None
        umask = os.umask(0o117)
        try:
            socket.bind(f"ipc://{path}")
        finally:
            os.umask(umask)
