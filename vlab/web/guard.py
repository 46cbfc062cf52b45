"""Keeping other web sites out. Shiny itself accepts a websocket from any page, under any name."""

import ipaddress
import socket
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
        "frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
}


def refusal(headers: Headers, method: str, listening: str) -> str | None:
    """Say why a request to a server that listens on this host is refused, if it is."""
    host = headers.get("host", "")
    if not _is_ours(host, listening):
        return "vlab does not answer to this name. Use the address that it printed."
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return "vlab does not answer other sites' pages."
    if method not in ("GET", "HEAD"):  # Shiny's upload route has no limit; ours is the websocket
        return "vlab takes only GET requests."
    return None


def guarded(app: ASGIApp, listening: str) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "lifespan":
            await app(scope, receive, send)
        elif not (reason := refusal(Headers(scope=scope), scope.get("method", "GET"), listening)):
            await app(scope, receive, with_headers)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse(reason, 403)(scope, receive, send)

    return guard


def _is_ours(host: str, listening: str) -> bool:
    """Another site can point its own name at this computer, but cannot pose as an IP address."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        if name not in ("localhost", listening.lower(), socket.gethostname().lower()):
            ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
