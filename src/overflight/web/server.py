"""Listen on an address, and serve an application there."""

import ipaddress
import os
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlencode

import uvicorn
from starlette.types import ASGIApp

from overflight.errors import OverflightError

TOKEN_VARIABLE = "OVERFLIGHT_TOKEN"
# Longer than clients and proxies keep an idle connection, or an upload may meet one as it closes.
_KEEP_ALIVE_S = 120


class Listener:
    """A socket, bound at once so that a taken port is reported before any other work."""

    def __init__(self, host: str, port: int) -> None:
        try:
            family, kind, protocol, _, address = socket.getaddrinfo(host, port, proto=socket.IPPROTO_TCP)[0]
            bound = socket.create_server(address[:2], family=family)
        except (OSError, UnicodeError) as error:
            raise OverflightError(f"cannot listen on {host}, port {port}: {error}") from error
        # asyncio turns off Nagle's delay, 40 ms an answer, only on a socket that says it is TCP.
        self._socket = socket.socket(family, kind, protocol, bound.detach())
        bound_host, self.port = self._socket.getsockname()[:2]
        self._address = ipaddress.ip_address(bound_host)
        self.token = os.environ.get(TOKEN_VARIABLE) or None
        if self.token is None and not self._address.is_loopback:
            self.token = secrets.token_urlsafe(24)

    @property
    def url(self) -> str:
        """The page's address, with the token if one is needed."""
        host = f"[{self._address}]" if self._address.version == 6 else str(self._address)
        query = f"?{urlencode({'token': self.token})}" if self.token else ""
        return f"http://{socket.gethostname() if self._address.is_unspecified else host}:{self.port}/{query}"

    def run(self, app: ASGIApp) -> None:
        """Serve until Ctrl-C."""
        _server(app).run([self._socket])

    @contextmanager
    def running(self, app: ASGIApp) -> Iterator[None]:
        """Serve from another thread for the length of the block."""
        server = _server(app)
        thread = threading.Thread(target=server.run, args=([self._socket],), daemon=True)
        thread.start()
        try:
            yield
        finally:
            server.should_exit = True
            thread.join()

    def __enter__(self) -> "Listener":
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()


def _server(app: ASGIApp) -> uvicorn.Server:
    # No access log: the page's first address holds the token.
    config = uvicorn.Config(
        app,
        log_level="error",
        access_log=False,
        ws="none",
        lifespan="off",
        timeout_graceful_shutdown=2,
        timeout_keep_alive=_KEEP_ALIVE_S,
    )
    return uvicorn.Server(config)
