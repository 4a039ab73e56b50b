"""What every request must pass: it is meant for this station, comes from its own pages, and is of bounded size."""

import asyncio
import socket
from collections.abc import Sequence
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from inline.web.problems import problem

LARGEST_BODY, LARGEST_MASK = 64 * 1024, 8 * 1024**2
BODY_TIMEOUT_S = 20
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Guard:
    def __init__(self, app: ASGIApp, names: Sequence[str]) -> None:
        self._app = app
        self._names = {name.lower() for name in ("localhost", socket.gethostname(), *names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        body = bytearray()
        if refusal := self._refusal(scope) or await _read(scope, receive, body):
            return await problem(*refusal, {"Connection": "close"})(scope, receive, send_with_headers)
        waiting: list[Message] = [{"type": "http.request", "body": bytes(body), "more_body": False}]

        async def replay() -> Message:
            return waiting.pop() if waiting else await receive()

        return await self._app(scope, replay, send_with_headers)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        if not self._is_our_name(host):
            return 421, "This station does not go by that name. List it in `web.names`."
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


async def _read(scope: Scope, receive: Receive, body: bytearray) -> tuple[int, str] | None:
    largest = LARGEST_MASK if scope["path"].endswith("/mask.png") else LARGEST_BODY
    too_large = 413, f"A body may have {largest:,} bytes."
    if int(Headers(scope=scope).get("content-length", 0)) > largest:
        return too_large
    try:
        async with asyncio.timeout(BODY_TIMEOUT_S):
            while (message := await receive())["type"] == "http.request":
                body += message.get("body", b"")
                if len(body) > largest:
                    return too_large
                if not message.get("more_body"):
                    return None
    except TimeoutError:
        pass
    return 408, "The body did not arrive."
