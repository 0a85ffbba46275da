"""Who may talk to the server: its own page, under its own name, and off this computer only with the token."""

import hashlib
import hmac
import ipaddress
import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from counter.core.errors import InputError

SHORTEST_TOKEN = 16  # characters; attempts are not limited, so it must be beyond guessing
MAX_BODY_BYTES = 512 * 1024  # twice the largest site file
HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' blob:; media-src 'self' blob:; base-uri 'none'; "
    "frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name.strip("[]"))
    except ValueError:
        return None


def is_loopback(name: str) -> bool:
    return address.is_loopback if (address := _address(name)) else name.lower() == "localhost"


class Access:
    """The host names that the server answers to, and its token."""

    def __init__(self, host: str, token: str | None, other_names: Sequence[str] = ()) -> None:
        if not token and (other_names or not is_loopback(host)):
            raise InputError(
                f"{'--allow-host' if other_names else f'--host {host}'}: other computers could reach the page, so it "
                f"needs a token; set COUNTER_TOKEN to a secret of at least {SHORTEST_TOKEN} characters"
            )
        if token and not re.fullmatch(rf"[\w.~-]{{{SHORTEST_TOKEN},200}}", token, re.ASCII):
            raise InputError(f"the token must be {SHORTEST_TOKEN} to 200 letters, digits, dots, dashes or underscores")
        self.token = token or ""
        self.cookie = hashlib.sha256(f"cookie {token}".encode()).hexdigest()
        machine = socket.gethostname()
        self._names = {name.lower() for name in (host, machine, f"{machine}.local", *other_names)}

    def knows(self, host_header: str) -> bool:
        """Any port will do, as a tunnel changes it. A bare address cannot be rebound as a stranger's name can."""
        name = re.sub(r":\d+$", "", host_header).lower()
        return is_loopback(name) or bool(self.token and (name in self._names or _address(name)))


@dataclass
class Guard:
    """Middleware that refuses a request before any route sees it."""

    app: ASGIApp
    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        if scope["type"] == "http":
            await (self._answer(Request(scope)) or self.app)(scope, receive, send_with_headers)

    def _answer(self, request: Request) -> Response | None:
        """The response to a request that goes no further."""
        headers, host = request.headers, request.headers.get("host", "")
        if not self.access.knows(host):
            return refusal(403, "this server does not go by that name; see --allow-host")
        senders = [headers[name] for name in ("origin", "referer") if name in headers]
        if headers.get("sec-fetch-site", "none") not in ("none", "same-origin") or not all(
            re.match(rf"https?://{re.escape(host)}(/|$)", sender, re.IGNORECASE) for sender in senders
        ):
            return refusal(403, "requests from another site's page are refused; paste the address into the browser")
        if self.access.token and (response := self._sign_in(request)):
            return response
        if request.method not in ("GET", "HEAD"):
            if headers.get("content-type", "").partition(";")[0] != "application/json":
                return refusal(415, "send application/json")
            length = headers.get("content-length", "")
            if "transfer-encoding" in headers or not length.isdecimal() or int(length) > MAX_BODY_BYTES:
                return refusal(413, f"a request states its length, which is at most {MAX_BODY_BYTES // 1024} kB")
        return None

    def _sign_in(self, request: Request) -> Response | None:
        name = f"counter-{self.access.cookie[:8]}"  # cookies ignore ports, and a computer may run several servers
        if request.scope["path"].endswith("/") and _same(request.query_params.get("token", ""), self.access.token):
            response = RedirectResponse("./", 303)  # takes the token out of the address bar
            response.set_cookie(name, self.access.cookie, httponly=True, samesite="strict")
            return response
        if _same(request.headers.get("authorization", ""), f"Bearer {self.access.token}"):
            return None
        if _same(request.cookies.get(name, ""), self.access.cookie):
            return None
        return refusal(401, "the token is missing or wrong; open /?token=... or send `Authorization: Bearer ...`")


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())


def refusal(status: int, reason: str) -> Response:
    return JSONResponse({"error": reason}, status)
