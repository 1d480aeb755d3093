"""Keep-alive HTTP/1.1 over llhttp.

A guarded call is two round trips, so the HTTP library decides its cost: the general-purpose
ones take longer than the service does. A request is sent once and never again, because the
service may have decided it, and an approval allows exactly one check.
"""

import asyncio
import json
import os
import selectors
import socket
import ssl
import time
import weakref
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar
from urllib.parse import urlsplit

import httptools

from ._errors import ServiceError, SluicegateError, Unreachable
from ._types import JsonObject

# Below the idle timeouts of common proxies, so that none closes a connection as we write to it.
_MAX_IDLE_SECONDS = 4.0
_READ_BYTES = 65536
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)
_encode = json.JSONEncoder(ensure_ascii=True, allow_nan=False, separators=(",", ":")).encode


class _Reply:
    """Collects one response; llhttp calls the `on_` methods."""

    def __init__(self) -> None:
        self.body = bytearray()
        self.status = 0
        self.reusable = False
        self._parser: Any = httptools.HttpResponseParser(self)

    def feed(self, data: bytes) -> None:
        if not data:
            raise ConnectionError("the connection closed before the reply")
        self._parser.feed_data(data)

    def on_body(self, data: bytes) -> None:
        self.body += data

    def on_message_complete(self) -> None:
        status = self._parser.get_status_code()
        if status < 200:
            return  # An interim reply, as from a proxy. Ours follows.
        self.status = status
        self.reusable = self._parser.should_keep_alive()
        # The parser refers back to us; the cycle would keep the body until the next collection.
        self._parser = None

    def document(self) -> JsonObject:
        try:
            document = json.loads(self.body or b"{}")
        except ValueError:
            document = None
        if not isinstance(document, dict):
            raise ServiceError(self.status, "the reply is not from a Sluicegate service")
        if not 200 <= self.status < 300:
            raise ServiceError(self.status, str(document.get("detail", "no detail")))
        return document


class _Connection(Protocol):
    def fileno(self) -> int: ...

    def close(self) -> None: ...


_C = TypeVar("_C", bound=_Connection)


class _Pool(Generic[_C]):
    """Idle connections. Each operation is atomic, so threads share it without a lock."""

    def __init__(self) -> None:
        self._idle: deque[tuple[_C, float, int]] = deque()

    def take(self) -> _C | None:
        while True:
            try:
                connection, since, process = self._idle.pop()
            except IndexError:
                return None
            recent = time.monotonic() - since < _MAX_IDLE_SECONDS
            if recent and process == os.getpid() and _is_open(connection):
                return connection
            connection.close()

    def release(self, connection: _C, reusable: bool) -> None:
        if reusable:
            self._idle.append((connection, time.monotonic(), os.getpid()))
        else:
            connection.close()

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[0].close()


def _is_open(idle: _Connection) -> bool:
    """Nothing is due on an idle connection, so a readable one has been closed by its peer."""
    if idle.fileno() < 0:
        return False
    with _Selector() as selector:
        selector.register(idle.fileno(), selectors.EVENT_READ)
        return not selector.select(0)


class Transport(ABC):
    """Requests to one service. Redirects are not followed, and no proxy is used."""

    def __init__(self, url: str | None, token: str | None, timeout: float) -> None:
        parts = urlsplit(
            (url or os.environ.get("SLUICEGATE_URL") or "http://127.0.0.1:8585").strip()
        )
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
            raise SluicegateError("The service's URL must look like http://127.0.0.1:8585")
        token = (token or os.environ.get("SLUICEGATE_AGENT_TOKEN", "")).strip()
        if not token:
            raise SluicegateError(
                "No token: pass one, or export SLUICEGATE_AGENT_TOKEN=$(sluicegate token agent)"
            )
        if not token.isprintable():
            raise SluicegateError("The token holds a control character")
        self._origin = f"{parts.scheme}://{parts.netloc}"
        self._tls = ssl.create_default_context() if parts.scheme == "https" else None
        self._host = parts.hostname
        self._port = parts.port or (443 if self._tls else 80)
        self._prefix = parts.path.rstrip("/")
        self._headers = (
            f"Host: {parts.netloc}\r\nAuthorization: Bearer {token}\r\n"
            "Content-Type: application/json\r\n"
        )
        self._timeout = timeout

    async def request(
        self, method: str, path: str, body: JsonObject | None = None, *, patience: float = 0
    ) -> JsonObject:
        """Send one request. `patience` is added to the timeout, for replies known to be slow."""
        payload = "" if body is None else _encode(body)
        request = (
            f"{method} {self._prefix}{path} HTTP/1.1\r\n{self._headers}"
            f"Content-Length: {len(payload)}\r\n\r\n{payload}"
        )
        reply = _Reply()
        try:
            await self._exchange(request.encode(), reply, self._timeout + patience)
        except (OSError, httptools.HttpParserError) as error:
            raise Unreachable(
                f"Sluicegate is unreachable at {self._origin} ({str(error) or 'timed out'}). "
                "No tool runs and no result is released until it answers."
            ) from error
        return reply.document()

    @abstractmethod
    async def _exchange(self, request: bytes, reply: _Reply, timeout: float) -> None: ...


class BlockingTransport(Transport):
    """Never suspends, so its coroutines finish without an event loop. Safe across threads."""

    def __init__(self, url: str | None, token: str | None, timeout: float) -> None:
        super().__init__(url, token, timeout)
        self._pool: _Pool[socket.socket] = _Pool()
        weakref.finalize(self, self._pool.close)

    async def _exchange(self, request: bytes, reply: _Reply, timeout: float) -> None:
        connection = self._pool.take() or self._connect()
        try:
            connection.settimeout(timeout)
            connection.sendall(request)
            while not reply.status:
                reply.feed(connection.recv(_READ_BYTES))
        finally:
            self._pool.release(connection, reply.reusable)

    def _connect(self) -> socket.socket:
        connection = socket.create_connection((self._host, self._port), self._timeout)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self._tls:
            return self._tls.wrap_socket(connection, server_hostname=self._host)
        return connection


@dataclass
class _Stream:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    def fileno(self) -> int:
        if self.writer.is_closing():
            return -1
        return int(self.writer.get_extra_info("socket").fileno())

    def close(self) -> None:
        self.writer.transport.abort()


class AsyncTransport(Transport):
    """Keeps a pool for each event loop, since a stream belongs to the loop that opened it."""

    def __init__(self, url: str | None, token: str | None, timeout: float) -> None:
        super().__init__(url, token, timeout)
        self._pools: dict[asyncio.AbstractEventLoop, tuple[_Pool[_Stream], object]] = {}

    async def _exchange(self, request: bytes, reply: _Reply, timeout: float) -> None:
        loop = asyncio.get_running_loop()
        if loop not in self._pools:
            lifetime = self._pool_lifetime(loop)
            self._pools[loop] = (await anext(lifetime), lifetime)
        pool = self._pools[loop][0]
        async with asyncio.timeout(timeout):
            stream = pool.take() or _Stream(
                *await asyncio.open_connection(self._host, self._port, ssl=self._tls)
            )
            try:
                stream.writer.write(request)
                while not reply.status:
                    reply.feed(await stream.reader.read(_READ_BYTES))
            finally:
                pool.release(stream, reply.reusable)

    async def _pool_lifetime(
        self, loop: asyncio.AbstractEventLoop
    ) -> AsyncGenerator[_Pool[_Stream], None]:
        """A loop finishes its generators as it shuts down, so callers have nothing to close."""
        pool: _Pool[_Stream] = _Pool()
        try:
            yield pool
        finally:
            del self._pools[loop]
            pool.close()
