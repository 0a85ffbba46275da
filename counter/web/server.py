"""The application, served from a thread of its own while the main thread counts."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse
from starlette.exceptions import HTTPException

from counter.core.errors import InputError, RunError
from counter.core.passwords import scrubbed
from counter.web import check, draw, media, watch
from counter.web.guard import Access, Guard, refusal
from counter.web.workspace import InWorkspace, Workspace

STATIC = Path(__file__).with_name("static")
TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}  # Windows' registry may say otherwise
MAX_CONNECTIONS = 200  # a browser opens six; a flood must not use up the count's file handles


def make_app(workspace: Workspace, access: Access) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.workspace = workspace
    app.add_middleware(Guard, access=access)
    for part in (draw, watch, check, media):
        app.include_router(part.router)
    assets = {path.name: path for path in STATIC.iterdir() if path.suffix in TYPES}

    @app.get("/")
    def page() -> Response:
        return HTMLResponse((STATIC / "index.html").read_bytes())

    @app.get("/static/{name}")
    def asset(name: str) -> Response:
        path = assets.get(name)
        return FileResponse(path, media_type=TYPES[path.suffix]) if path else refusal(404, "no such file")

    @app.get("/api/state")
    def state(workspace: InWorkspace) -> dict[str, Any]:
        return workspace.state()

    @app.exception_handler(InputError)
    @app.exception_handler(RunError)
    @app.exception_handler(OSError)
    def failed(request: Request, error: Exception) -> Response:
        return refusal(400 if isinstance(error, InputError) else 500, scrubbed(str(error)))

    @app.exception_handler(HTTPException)
    def unanswerable(request: Request, error: HTTPException) -> Response:
        return refusal(error.status_code, error.detail)

    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return refusal(400, f"{first['loc'][-1]}: {first['msg']}")

    return app


def listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InputError(f"--port: must be from 0 to 65535, not {port}")
    try:
        return socket.create_server((host.strip("[]"), port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"cannot listen on {host}, port {port}: {cause}; give another --host or --port") from None


@contextmanager
def serving(workspace: Workspace, access: Access, listener: socket.socket) -> Iterator[str]:
    """Gives the page's address."""
    config = uvicorn.Config(
        make_app(workspace, access),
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
