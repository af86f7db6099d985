"""What every request passes before any route sees it: the key, and the limits."""

import asyncio
import hmac
import re
from typing import NamedTuple

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from facecore.server.errors import Refusal

#: The most bytes in one body and in all that are held, and the most requests that may wait.
LARGEST_BODY, MOST_BYTES, MOST_WAITING = 25 << 20, 150 << 20, 128
#: How long a body may take to arrive, in seconds.
_PATIENCE = 60
#: What needs no key, and what the second key may post to.
_PUBLIC = re.compile(r"/(page/\w+\.\w+|openapi\.json|api/v1/health)?")
_RECOGNISING = re.compile(
    r"/api/v1/(recognition/(recognize|faces/\d+/verify)|detection/detect|verification/verify)"
)
_HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": "default-src 'self'; img-src 'self' data: blob:; "
    "frame-ancestors 'none'; form-action 'none'; base-uri 'none'",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
}


class Keys(NamedTuple):
    full: str
    recognising: str | None = None


class Guard:
    """Another site cannot send the key's header, since nothing here answers its preflight."""

    def __init__(self, app: ASGIApp, keys: Keys) -> None:
        self._app, self._keys, self._waiting, self._bytes = app, keys, 0, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        try:
            if scope["method"] == "GET" and _PUBLIC.fullmatch(scope["path"]):
                await self._app(scope, receive, send_with_headers)
            else:
                scope["is_owner"] = self._admit(scope)
                await self._serve(scope, receive, send_with_headers)
        except Refusal as refusal:
            await refusal.answer()(scope, receive, send_with_headers)

    def _admit(self, scope: Scope) -> bool:
        """Whether the request has the full key."""
        headers = Headers(scope=scope)
        given = headers.get("x-api-key", "").encode("latin-1")
        is_owner, may_recognise = (k and hmac.compare_digest(given, k.encode()) for k in self._keys)
        if not (is_owner or may_recognise):
            raise Refusal(401, "the x-api-key header is missing or wrong")
        if not (is_owner or (scope["method"] == "POST" and _RECOGNISING.fullmatch(scope["path"]))):
            raise Refusal(403, "this key can only recognise")
        self._check_size(int(headers.get("content-length", 0)))
        if self._waiting >= MOST_WAITING:
            raise Refusal(503, f"{MOST_WAITING} requests are waiting already")
        return bool(is_owner)

    def _check_size(self, size: int) -> None:
        if size > LARGEST_BODY:
            raise Refusal(413, f"the body is over the limit of {LARGEST_BODY >> 20} MB")

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        size, deadline = 0, asyncio.get_running_loop().time() + _PATIENCE

        async def counted() -> Message:
            nonlocal size
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                raise Refusal(408, f"the body took over {_PATIENCE} seconds") from None
            size += (more := len(message.get("body", b"")))
            self._bytes += more
            self._check_size(size)
            if self._bytes > MOST_BYTES:
                raise Refusal(503, f"{MOST_BYTES >> 20} MB of photos are waiting already")
            return message

        self._waiting += 1
        try:
            await self._app(scope, counted, send)
        finally:
            self._waiting, self._bytes = self._waiting - 1, self._bytes - size
