"""Network cameras on this computer: a small MJPEG server that films the made-up street, and MediaMTX."""

import base64
import hashlib
import json
import socket
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2

from tests.footage import SIZE, street, wait_until


class Certificate:
    """Self-signed, as a camera's is."""

    def __init__(self, folder, name="DNS:ipcam"):
        folder.mkdir()
        self.file, self.key = folder / "certificate.pem", folder / "key.pem"
        request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=ipcam -addext"
        files = ["-out", self.file, "-keyout", self.key]
        subprocess.run([*request.split(), f"subjectAltName={name}", *files], check=True, capture_output=True)
        self.fingerprint = hashlib.sha256(ssl.PEM_cert_to_DER_cert(self.file.read_text())).hexdigest()


@contextmanager
def http_server(answer, certificate=None):
    """Gives the `host:port` of a server that hands each request to `answer`; over TLS if it has a `Certificate`."""
    members = {
        "do_GET": lambda request: answer(request),
        "do_HEAD": lambda request: answer(request),
        "log_message": lambda *arguments: None,
    }
    with ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (BaseHTTPRequestHandler,), members)) as server:
        if certificate:
            server.handle_error = lambda *client: None  # a client that refuses the certificate just hangs up
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate.file, certificate.key)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Camera:
    """Serves MJPEG at `url` while `working` is set. `blocks_at` is given the seconds since it was made."""

    def __init__(self, blocks_at, fps=15, password=None, certificate=None):
        self.blocks_at, self.fps, self.password, self.size = blocks_at, fps, password, SIZE
        self.covered = False  # its lens
        self.working = threading.Event()
        self.working.set()
        self._began = time.monotonic()
        self._server = http_server(self._film, certificate)
        self._scheme = "https" if certificate else "http"

    def __enter__(self):
        login = f"user:{self.password}@" if self.password else ""
        self.url = f"{self._scheme}://{login}{self._server.__enter__()}/video.mjpg"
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
        with suppress(ConnectionError, ssl.SSLError):
            while self.working.is_set() and not refused:
                picture = street(self.time_s, self.blocks_at(self.time_s), self.size)
                jpeg = cv2.imencode(".jpg", picture * (not self.covered))[1].tobytes()
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                request.wfile.write(head.encode() + jpeg + b"\r\n")
                time.sleep(1 / self.fps - self.time_s % (1 / self.fps))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class MediaServer:
    """MediaMTX on loopback, fed videos by FFmpeg. Reading RTSP takes the password."""

    def __init__(self, folder, password="s3cret", certificate=None, hls_ready=True):
        rtsp, hls = free_port(), free_port()
        self.rtsp_url = f"rtsp://viewer:{password}@127.0.0.1:{rtsp}/street"
        self.hls_url = f"http://viewer:{password}@127.0.0.1:{hls}/street/index.m3u8"
        self.publish_url, self._folder = f"rtsp://127.0.0.1:{rtsp}/street", folder
        self.server, self.feeds = None, {}
        users = [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": "viewer", "pass": password, "permissions": [{"action": "read"}]},
        ]
        settings = {
            "rtspAddress": f"127.0.0.1:{rtsp}",
            "rtspTransports": ["tcp"],
            "hlsAddress": f"127.0.0.1:{hls}",
            "hlsVariant": "mpegts",
            "hlsAlwaysRemux": hls_ready,
            "authInternalUsers": users,
            "paths": {"all_others": {}},
            **dict.fromkeys(["rtmp", "webrtc", "srt"], False),
        }
        if certificate:
            rtsps = free_port()
            self.rtsps_url = f"rtsps://viewer:{password}@127.0.0.1:{rtsps}/street"
            self.hls_url = self.hls_url.replace("http", "https")
            settings |= {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{rtsps}", "hlsEncryption": True}
            for protocol in ("rtsp", "hls"):
                settings |= {
                    f"{protocol}ServerKey": str(certificate.key),
                    f"{protocol}ServerCert": str(certificate.file),
                }
        (folder / "mediamtx.yml").write_text(json.dumps(settings))

    def url_of(self, path):
        return self.rtsp_url.removesuffix("street") + path

    def start(self, video=None, path="street", loop=True):
        """Returns once `video` is on air, in place of any other at that path."""
        log = self._folder / "mediamtx.log"
        if self.server is None:
            with log.open("w") as file:
                self.server = subprocess.Popen(["mediamtx", "mediamtx.yml"], cwd=self._folder, stdout=file)
            wait_until(lambda: "[HLS]" in log.read_text())
        self._end(self.feeds.pop(path, None))
        if video is None:
            return
        before = log.read_text().count("is publishing")
        options = f"-c copy -rtsp_transport tcp -f rtsp {self.publish_url.removesuffix('street')}{path}".split()
        self.feeds[path] = subprocess.Popen(
            ["ffmpeg", "-nostdin", "-v", "quiet", "-re", "-stream_loop", str(-loop), "-i", video, *options]
        )
        wait_until(lambda: log.read_text().count("is publishing") > before)

    def close(self):
        for process in (*self.feeds.values(), self.server):
            self._end(process)
        self.server, self.feeds = None, {}

    @staticmethod
    def _end(process):
        if process:
            process.kill()
            process.wait()


def as_camera_sends(video, target, size="384x288"):
    """A copy with a keyframe each second and no B-frames."""
    options = ["-s", size, "-preset", "ultrafast", "-force_key_frames", "expr:gte(t,n_forced)"]
    subprocess.run(["ffmpeg", "-v", "error", "-i", video, *options, target], check=True)
    return target
