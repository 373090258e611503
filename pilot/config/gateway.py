"""Runs the WSGI application under granian's ASGI interface, so that no thread ever waits for a client.

granian's own WSGI interface has no deadline on a body or an answer, and reads `X_Forwarded_For` as `X-Forwarded-For`.
The usual adapters hold a thread as long as a client stalls, or spool a body to disk, where no upload may go.
"""

import asyncio
import io
import logging
import os
import socket
import sys
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes

from pilot.core.records.reports import MAX_BODY_BYTES

logger = logging.getLogger(__name__)

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[..., Iterable[bytes]]

MAX_REQUEST_BYTES = MAX_BODY_BYTES + 2**20  # with room for the form around an upload
BODY_STALLED = "pilot.body_stalled"  # a key of the WSGI environment

_THREADS = 8
_PIECE_BYTES = 2**16
_SMALL_BODY_BYTES = 2**18
_LARGE_BODIES = 16  # in memory at once
_SLOWEST_BYTES_PER_SECOND = 2**14
_DISCARD_SECONDS = 10
_WAITS_FOR_AN_ANSWER_SECONDS = 1  # a client that sends nothing for so long


class _Body:
    """`size` is past the limit if the body is, and then the content is dropped."""

    def __init__(self, receive: Receive, declared_size: int) -> None:
        self._receive = receive
        self.content = io.BytesIO()
        self.size = declared_size
        self.is_whole = False

    @property
    def is_stalled(self) -> bool:
        return not self.is_whole and self.size <= MAX_REQUEST_BYTES

    async def read(self, patience: float, make_room: Callable[[], Awaitable[object]]) -> None:
        """Each piece buys time, up to `patience` seconds, so a trickle runs out of it as a pause does."""
        now = asyncio.get_running_loop().time
        deadline = now() + patience
        with suppress(TimeoutError, ConnectionError):
            while not self.is_whole and self.size <= MAX_REQUEST_BYTES:
                before = self.content.tell()
                async with asyncio.timeout_at(deadline):
                    added = self.content.write(await self._next_piece())
                    if before <= _SMALL_BODY_BYTES < before + added and not self.is_whole:
                        await make_room()
                self.size = max(self.size, before + added)
                deadline = min(deadline + added / _SLOWEST_BYTES_PER_SECOND, now() + patience)
        self.content.seek(0)

    async def discard(self, pause_seconds: float) -> None:
        """Most clients send all before they read, and would see only a broken pipe in place of the refusal."""
        with suppress(TimeoutError, ConnectionError):
            async with asyncio.timeout(_DISCARD_SECONDS):
                while not self.is_whole:
                    await asyncio.wait_for(self._next_piece(), pause_seconds)

    async def _next_piece(self) -> bytes:
        message = await self._receive()
        if message["type"] != "http.request":
            raise ConnectionResetError
        self.is_whole = not message.get("more_body")
        piece: bytes = message.get("body", b"")
        return piece


class _Answer:
    """Its methods run on the application's threads."""

    def __init__(self, application: Application, environment: dict[str, Any]) -> None:
        self._response = application(environment, self._start)
        self._pieces = iter(self._response)
        self.has_more = True
        self.advance()

    def _start(self, status: str, headers: list[tuple[str, str]], exc_info: object = None) -> None:
        self.status = int(status[:3])
        self.headers = [(name.encode("latin-1"), value.strip().encode("latin-1")) for name, value in headers]

    def advance(self) -> None:
        """Puts the next part in `content`."""
        gathered = bytearray()
        try:
            while len(gathered) < _PIECE_BYTES:
                gathered += next(self._pieces)
        except StopIteration:
            self.close()
        except Exception:
            logger.exception("an answer was cut short")
            self.close()
        self.content = bytes(gathered)

    def close(self) -> None:
        self.has_more = False
        if close := getattr(self._response, "close", None):
            close()


class Gateway:
    def __init__(self, application: Application, patience_seconds: float) -> None:
        self._application = application
        self._patience = patience_seconds
        self._threads = ThreadPoolExecutor(_THREADS, "request")
        self._large_bodies = asyncio.Semaphore(_LARGE_BODIES)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        environment = _environment(scope)
        body = _Body(receive, int(environment.get("CONTENT_LENGTH", 0)))
        async with AsyncExitStack() as held:
            held.enter_context(body.content)
            await body.read(self._patience, lambda: held.enter_async_context(self._large_bodies))
            environment |= {"wsgi.input": body.content, "CONTENT_LENGTH": str(body.size), BODY_STALLED: body.is_stalled}
            answer = await self._on_a_thread(_Answer, self._application, environment)
        if not (body.is_whole or body.is_stalled):  # once an answer has begun, the server may stop reading
            await body.discard(_WAITS_FOR_AN_ANSWER_SECONDS)
        headers = answer.headers if body.is_whole else [*answer.headers, (b"connection", b"close")]
        await send({"type": "http.response.start", "status": answer.status, "headers": headers})
        if not (body.is_whole or body.is_stalled):
            await send(_part(answer.content, more=True))
            await body.discard(_DISCARD_SECONDS)
            await send(_part(b"", more=False))
        elif answer.has_more or len(answer.content) > _PIECE_BYTES:
            await self._stream(answer, scope["client"], receive, send)
        else:
            await send(_part(answer.content, more=False))

    async def _stream(self, answer: _Answer, client: tuple[str, str], receive: Receive, send: Send) -> None:
        has_left = asyncio.ensure_future(receive())  # after the body, the only message is that of a disconnection
        try:
            while not has_left.done():
                for start in range(0, len(answer.content), _PIECE_BYTES):
                    async with asyncio.timeout(self._patience):
                        await send(_part(answer.content[start : start + _PIECE_BYTES], more=True))
                if not answer.has_more:
                    break
                await self._on_a_thread(answer.advance)
            async with asyncio.timeout(self._patience):
                await send(_part(b"", more=False))
        except TimeoutError:
            logger.info("a client stopped reading")
            _hang_up(client)
        finally:
            has_left.cancel()
            if answer.has_more:
                await self._on_a_thread(answer.close)

    def _on_a_thread(self, work: Callable[..., Any], *arguments: Any) -> Awaitable[Any]:
        return asyncio.get_running_loop().run_in_executor(self._threads, work, *arguments)


def _part(content: bytes, *, more: bool) -> Message:
    return {"type": "http.response.body", "body": content, "more_body": more}


def _environment(scope: Message) -> dict[str, Any]:
    headers: dict[str, str] = {}
    for name, value in scope["headers"]:
        if b"_" in name:  # it would pass for the header with a hyphen, which a proxy vouches for
            continue
        key = name.decode("latin-1").upper().replace("-", "_")
        key = key if key in ("CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{key}"
        text = value.decode("latin-1")
        headers[key] = f"{headers[key]},{text}" if key in headers and key != "CONTENT_LENGTH" else text
    return headers | {
        "REQUEST_METHOD": scope["method"],
        "SCRIPT_NAME": "",
        "PATH_INFO": unquote_to_bytes(scope["raw_path"]).decode("latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "SERVER_PROTOCOL": f"HTTP/{scope['http_version']}",
        "SERVER_NAME": scope["server"][0],
        "SERVER_PORT": str(scope["server"][1]),
        "REMOTE_ADDR": scope["client"][0],
        "wsgi.url_scheme": scope["scheme"],
        "wsgi.errors": sys.stderr,
    }


def _hang_up(client: tuple[str, str]) -> None:
    """ASGI cannot drop a connection, and an answer that is merely left would end as if it were whole."""
    for entry in Path("/dev/fd").iterdir():
        with suppress(OSError):
            if not entry.is_socket():
                continue
            with socket.socket(fileno=os.dup(int(entry.name))) as connection:
                if connection.getpeername()[:2] == (client[0], int(client[1])):
                    connection.shutdown(socket.SHUT_RDWR)
