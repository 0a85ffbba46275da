"""The application, served from a thread of its own while the main thread counts."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from counter.core.errors import InputError
from counter.web.guard import Access, Guard

MAX_CONNECTIONS = 200  # a browser opens six; a flood must not use up the count's file handles


def listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InputError(f"--port: must be from 0 to 65535, not {port}")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host.strip("[]"), port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"cannot listen on {host}, port {port}: {cause}; give another --host or --port") from None
    # Connections inherit this, which asyncio sets only on sockets of its own making. Each answer would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def serving(app: ASGIApp, access: Access, listener: socket.socket) -> Iterator[str]:
    """Gives the page's address."""
    config = uvicorn.Config(
        Guard(app, access),
        log_config=None,
        access_log=False,  # an address may hold the token
        lifespan="off",
        ws="none",
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=1,
    )
    server = uvicorn.Server(config)
    host, port = listener.getsockname()[:2]
    thread = threading.Thread(target=server.run, args=([listener],), name="web", daemon=True)
    thread.start()
    host = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    try:
        yield f"http://{host}:{port}/"
    finally:
        server.should_exit = True
        thread.join(5)
