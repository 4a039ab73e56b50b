"""What every request must pass: it is meant for this station, comes from its own pages, and is of bounded size."""

import asyncio
import re
import socket
from collections.abc import Sequence
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from inline.domain.clock import Clock
from inline.web.problems import problem

LARGEST_BODY, LARGEST_UPLOAD = 64 * 1024, 8 * 1024**2
UPLOAD_PATHS = r"/api/v1/(teach/[^/]+/samples/[^/]+/mask\.png|lab-imports)"
BODY_TIMEOUT_S = 20
CLOSE = {"Connection": "close"}
HEADERS = {
    # Plotly adds styles of its own to the page.
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Guard:
    def __init__(self, app: ASGIApp, names: Sequence[str], clock: Clock) -> None:
        self._app = app
        self._clock = clock
        self._names = {name.lower() for name in ("localhost", socket.gethostname(), *names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        scope.setdefault("state", {})["arrived_s"] = self._clock.monotonic()

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        if refusal := self._refusal(scope):
            return await problem(*refusal, CLOSE)(scope, receive, send_with_headers)
        return await self._app(scope, _BoundedBody(scope, receive), send_with_headers)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        if not self._is_our_name(host):
            return 421, "This station does not go by that name. List it in `web.names`."
        if int(headers.get("content-length", 0)) > _largest_body(scope):
            return 413, _too_large(scope)
        follows_a_link = scope["method"] == "GET" and headers.get("sec-fetch-dest") == "document"
        from_elsewhere = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not follows_a_link
        if from_elsewhere or (origin is not None and origin.partition("://")[2] != host):
            return 403, "Other sites' pages may not use this station."
        return None

    def _is_our_name(self, host: str) -> bool:
        """Another site can point a name of its own at our address, but cannot be reached by a bare address."""
        try:
            parts = urlsplit(f"//{host}")
            return parts.port != 0 and (parts.hostname in self._names or bool(ip_address(parts.hostname or "")))
        except ValueError:
            return False


class _BoundedBody:
    """Nothing is read until a route asks for it, so an upload takes no memory before its sender is known."""

    def __init__(self, scope: Scope, receive: Receive) -> None:
        self._scope = scope
        self._receive = receive
        self._due = asyncio.get_running_loop().time() + BODY_TIMEOUT_S
        self._size = 0
        self._is_whole = False

    async def __call__(self) -> Message:
        if self._is_whole:  # all that can still come is word that the client has gone
            return await self._receive()
        try:
            async with asyncio.timeout_at(self._due):
                message = await self._receive()
        except TimeoutError:
            raise HTTPException(408, "The body did not arrive.", CLOSE) from None
        self._size += len(message.get("body", b""))
        self._is_whole = not message.get("more_body")
        if self._size > _largest_body(self._scope):
            raise HTTPException(413, _too_large(self._scope), CLOSE)
        return message


def _largest_body(scope: Scope) -> int:
    return LARGEST_UPLOAD if re.fullmatch(UPLOAD_PATHS, scope["path"]) else LARGEST_BODY


def _too_large(scope: Scope) -> str:
    return f"A body may have {_largest_body(scope):,} bytes."
