"""Who may call the server: its own page and programs, but no other site open in the user's browser."""

import ipaddress
import re
import secrets
from urllib.parse import quote, unquote

from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HOST = re.compile(r"(?:\[(?P<v6>[^\]]+)\]|(?P<name>[^:]+))(?::\d+)?")
_PROTECTIVE_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]


class Guard:
    """Middleware. Without a token, it answers only to loopback names, which defeats DNS rebinding."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_PROTECTIVE_HEADERS]
            await send(message)

        answer = self._own_answer(HTTPConnection(scope)) if scope["type"] == "http" else None
        await (answer or self._app)(scope, receive, send_protected)

    def _own_answer(self, request: HTTPConnection) -> Response | None:
        """A refusal or a sign-in; None lets the request through."""
        host = request.headers.get("host", "").lower()
        opens_page = request.scope["method"] == "GET" and request.scope["path"] == "/"
        if self._token is None and not _is_loopback(host):
            return _refusal(403, "the Host header must be localhost or a loopback address")
        if request.headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return _refusal(403, "the Origin header names another site")
        if request.headers.get("sec-fetch-site") in ("cross-site", "same-site") and not opens_page:
            return _refusal(403, "the request comes from another site")
        if self._token is None:
            return None

        # Browsers share cookies among a host's ports, so each server needs a name of its own.
        cookie = "overflight_" + re.sub(r"\W", "_", host, flags=re.ASCII)
        if opens_page and _matches(request.query_params.get("token", ""), self._token):
            signed_in = RedirectResponse("./", 303)
            signed_in.set_cookie(cookie, quote(self._token, safe=""), httponly=True, samesite="lax")
            return signed_in
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        offered = bearer if scheme.lower() == "bearer" else unquote(request.cookies.get(cookie, ""))
        if _matches(offered, self._token):
            return None
        cause = "a token is needed: open the address that the server printed, or send 'Authorization: Bearer'"
        return _refusal(401, cause, {"WWW-Authenticate": "Bearer"})


def _matches(offered: str, token: str) -> bool:
    return secrets.compare_digest(offered.encode(), token.encode())


def _is_loopback(host: str) -> bool:
    parts = _HOST.fullmatch(host)
    name = (parts["v6"] or parts["name"]) if parts else ""
    try:
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def _refusal(status: int, cause: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": cause}, status, headers)
