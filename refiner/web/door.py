"""The outermost layer, which every request passes: admission on the way in, protective headers on the way out."""

from __future__ import annotations

from urllib.parse import unquote_to_bytes

import anyio
from litestar import Request
from litestar.datastructures import Headers
from litestar.types import ASGIApp, Message, Receive, ReceiveMessage, Scope, Send

from refiner.errors import BadQuestion, RefinerError
from refiner.web import guard
from refiner.web.problems import refusal

_LINGER_SECONDS = 5
_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    b"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def guarded(app: ASGIApp, token: str | None) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers.from_scope(scope)
        exchange = _Exchange(receive, send, has_body="content-length" in headers or "transfer-encoding" in headers)
        try:
            guard.admit(scope["path"], headers, token)
            _check_query(scope["query_string"])
        except RefinerError as error:
            answer = refusal(error).to_asgi_response(None, Request(scope))
            await answer(scope, exchange.receive, exchange.send)
        else:
            await app(scope, exchange.receive, exchange.send)

    return serve


def _check_query(query: bytes) -> None:
    """Litestar would replace the bad bytes, so that two images' ids could become one."""
    try:
        unquote_to_bytes(query).decode()
    except UnicodeDecodeError:
        raise BadQuestion("the query is not percent-encoded UTF-8") from None


class _Exchange:
    """One request and its answer."""

    def __init__(self, receive: Receive, send: Send, has_body: bool) -> None:
        self._receive, self._send, self._unread = receive, send, has_body

    async def receive(self) -> ReceiveMessage:
        message = await self._receive()
        self._unread = bool(message.get("more_body"))
        return message

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message["headers"], *_HEADERS]
        elif message["type"] == "http.response.body" and self._unread and not message.get("more_body"):
            await self._send({**message, "more_body": True})
            await self._linger()
            message = {"type": "http.response.body", "body": b"", "more_body": False}
        await self._send(message)

    async def _linger(self) -> None:
        """A client that sends its whole body before reading would see a broken pipe in place of an early refusal."""
        with anyio.move_on_after(_LINGER_SECONDS):
            while self._unread:
                await self.receive()
