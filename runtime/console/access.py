"""Who may reach the console, and how often."""

import errno
import ipaddress
import secrets
import socket
import time
from collections.abc import Awaitable, Callable

import psutil
from aiohttp import web

from runtime.errors import UserError
from runtime.settings.run import DEFAULT_PORT

COMMANDS_PER_S = 100
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Listener:
    """The listening socket. It is opened first of all, so that a taken port is found at once."""

    def __init__(self, host: str, port: int | None) -> None:
        try:
            self.socket = _listen(host, DEFAULT_PORT if port is None else port, port is None)
        except OSError as error:
            taken = error.errno == errno.EADDRINUSE
            reason = "is in use; name another --port" if taken else f"cannot be opened: {error}"
            raise UserError(f"port {port or DEFAULT_PORT} on {host} {reason}") from None
        self._address = ipaddress.ip_address(self.socket.getsockname()[0])
        self.port: int = self.socket.getsockname()[1]
        self.token = None if self._address.is_loopback else secrets.token_urlsafe(16)

    @property
    def urls(self) -> list[str]:
        hosts = [str(self._address)]
        if self._address.is_unspecified:
            cards = psutil.net_if_addrs().values()
            hosts = [a.address for card in cards for a in card if a.family == self.socket.family]
        query = f"?token={self.token}" if self.token else ""
        return [f"http://{f'[{h}]' if ':' in h else h}:{self.port}/{query}" for h in hosts]

    @web.middleware
    async def guard(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        if problem := self._objection(request):
            return web.json_response({"error": problem}, status=403)
        return await handler(request)

    def _objection(self, request: web.Request) -> str | None:
        if request.headers.get("Origin", f"http://{request.host}") != f"http://{request.host}":
            return "other web sites may not use the console"
        if self.token is None:
            # A site can point its own name at 127.0.0.1, and its Origin then matches.
            names = ("localhost", "127.0.0.1", "[::1]", str(self._address))
            local = any(request.host == n or request.host.startswith(f"{n}:") for n in names)
            return None if local else "the console answers only as localhost or 127.0.0.1"
        given = request.query.get("token") or request.headers.get("Authorization", "")
        offered = given.removeprefix("Bearer ").encode(errors="replace")
        known = secrets.compare_digest(offered, self.token.encode())
        allowed = known or request.path.startswith("/static/")
        return None if allowed else "open the address that the run printed, with its token"


class RateLimit:
    """A token bucket that holds one second's worth."""

    def __init__(self) -> None:
        self._tokens, self._at_s = float(COMMANDS_PER_S), time.monotonic()

    def allows(self) -> bool:
        before_s, self._at_s = self._at_s, time.monotonic()
        self._tokens = min(COMMANDS_PER_S, self._tokens + (self._at_s - before_s) * COMMANDS_PER_S)
        if self._tokens < 1:
            return False
        self._tokens -= 1
        return True


def _listen(host: str, port: int, any_will_do: bool) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError:
        if not any_will_do:
            raise
        return socket.create_server((host, 0), family=family)
