"""A network camera on this computer, which films the made-up street."""

import base64
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2

from tests.footage import SIZE, street


@contextmanager
def http_server(answer):
    """Gives the `host:port` of a server that hands each GET to `answer`."""
    members = {"do_GET": lambda request: answer(request), "log_message": lambda *arguments: None}
    with ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (BaseHTTPRequestHandler,), members)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Camera:
    """Serves MJPEG at `url` while `working` is set. `blocks_at` is given the seconds since it was made."""

    def __init__(self, blocks_at, fps=15, password=None):
        self.blocks_at, self.fps, self.password, self.size = blocks_at, fps, password, SIZE
        self.working = threading.Event()
        self.working.set()
        self._began = time.monotonic()
        self._server = http_server(self._film)

    def __enter__(self):
        login = f"user:{self.password}@" if self.password else ""
        self.url = f"http://{login}{self._server.__enter__()}/video.mjpg"
        return self

    def __exit__(self, *failure):
        self.working.clear()
        self._server.__exit__(*failure)

    @property
    def time_s(self):
        return time.monotonic() - self._began

    def _film(self, request):
        login = base64.b64encode(f"user:{self.password}".encode()).decode()
        refused = self.password and request.headers["Authorization"] != f"Basic {login}"
        request.send_response(401 if refused else 200 if self.working.is_set() else 503)
        request.send_header("WWW-Authenticate", 'Basic realm="camera"')
        request.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        request.end_headers()
        with suppress(ConnectionError):
            while self.working.is_set() and not refused:
                jpeg = cv2.imencode(".jpg", street(self.time_s, self.blocks_at(self.time_s), self.size))[1].tobytes()
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                request.wfile.write(head.encode() + jpeg + b"\r\n")
                time.sleep(1 / self.fps - self.time_s % (1 / self.fps))
