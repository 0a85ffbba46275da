"""Work out what the user gave as `--source`."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

from counter.config.variables import with_variables
from counter.core.errors import InputError, suggestion
from counter.core.passwords import camera_name, is_address
from counter.core.run_files import DATABASE
from counter.video import webcams
from counter.video.frame import Source
from counter.video.live import KeepWaiting, LiveSource
from counter.video.recording import Recording
from counter.video.streams import stream_pictures

VIDEO_SUFFIX = re.compile(
    r"\.(3gp|asf|avi|dav|flv|h?26[45]|hevc|m2ts|m4v|mjpe?g|mkv|mov|mp4|mpe?g|mts|ts|vob|webm|wmv)", re.I
)
PICTURE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
SCHEMES = ("rtsp", "rtsps", "http", "https")
CHANNEL = re.compile(
    r"(?<![a-z])(?:channel|chn?|camera|cam|src)=[a-z0-9-]+", re.I
)  # how a recorder tells its cameras apart
MAX_FILES = 10_000
MAX_FOLDERS = 100_000  # some recorders make one for each clip and for each minute
NOT_FOOTAGE = (".", "$", "@", "#recycle", "__MACOSX")  # how hidden folders, bins and a NAS's previews begin


def source_in_site(source: str, folder: Path) -> str:
    """A site file's source: `${NAME}` comes from the environment, and a path starts at the file's folder."""
    source = with_variables("source", source)
    return source if is_live(source) else str(folder / Path(source).expanduser())


def is_live(source: str) -> bool:
    return (
        "://" in source or (source.isdecimal() and len(source) <= 2) or source.startswith(("/dev/video", "/dev/v4l/"))
    )


def is_picture(sources: Sequence[str]) -> bool:
    return len(sources) == 1 and not is_live(sources[0]) and Path(sources[0]).suffix.lower() in PICTURE_SUFFIXES


def open_source(
    sources: Sequence[str],
    timezone: str | None = None,
    certificate: str | None = None,
    fps: float | None = None,
    keep_waiting: KeepWaiting | None = None,
) -> Source:
    if not any(map(is_live, sources)):
        return Recording(video_files(sources), timezone, fps)
    if fps:
        raise InputError("--fps: a live source takes its time from this computer's clock")
    require_camera(sources)
    scheme, is_url, rest = sources[0].partition("://")
    if not is_url:
        webcams.ask_permission(sources[0])
        connect = partial(webcams.webcam_pictures, sources[0])
        return LiveSource(f"webcam {sources[0]}", connect, patience_s=webcams.FIRST_FRAME_S, keep_waiting=keep_waiting)
    url = f"{scheme.lower()}://{rest}"
    connect = partial(stream_pictures, url, certificate)
    return LiveSource(camera_name(url), connect, which_camera(url), keep_waiting=keep_waiting)


def require_camera(sources: Sequence[str]) -> None:
    """All that can be said against a live source without opening it."""
    if len(sources) > 1:
        raise InputError("--source: a camera or stream must be the only source")
    scheme, is_url, _ = sources[0].partition("://")
    if is_url and scheme.lower() not in SCHEMES:
        raise InputError(f"--source: the address does not start with a known protocol; {suggestion(scheme, SCHEMES)}")


def which_camera(url: str) -> str:
    """The address less its login and tokens, which may change. Runs store its hash, so this must stay as it is."""
    scheme, _, rest = url.partition("://")
    host, slash, path = re.split(r"[?#;]", rest.rpartition("@")[2])[0].partition("/")
    if re.search(r"[?/].*=.*@", rest):
        host, slash, path = "camera", "", ""
    return f"{scheme}://{host}{slash}{re.sub(r'[^/]*=.*', '', path)}{''.join(CHANNEL.findall(url))}"


def video_files(sources: Sequence[str]) -> list[Path]:
    paths = []
    for path in map(Path, sources):
        if not path.is_dir():
            paths.append(existing(path))
        elif inside := list(islice(_videos_under(path), MAX_FILES + 1)):
            paths += inside
        else:
            raise InputError(f"{path}: the folder holds no video files")
    if len(paths) > MAX_FILES:
        raise InputError(f"--source: the files are past the limit of {MAX_FILES:,}")
    return paths


def _videos_under(top: Path) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        if Path(error.filename).name not in ("System Volume Information", "lost+found"):  # on every card, and locked
            raise InputError(f"{error.filename}: {error.strerror}")

    seen: set[str] = set()
    for folder, folders, names in os.walk(top, onerror=unreadable, followlinks=True):
        if len(seen) >= MAX_FOLDERS:
            raise InputError(f"{top}: its folders are past the limit of {MAX_FOLDERS:,}")
        real = os.path.realpath(folder)
        if real in seen or (seen and DATABASE in names):  # a run's annotated video is not footage
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(NOT_FOOTAGE))
        paths = (Path(folder, name) for name in names if name[0] != ".")
        yield from (path for path in paths if VIDEO_SUFFIX.fullmatch(path.suffix))


def existing(path: Path) -> Path:
    if os.path.exists(path):  # noqa: PTH110  # Path.exists raises on a name that is too long
        return path
    if is_address(str(path)) or re.match(r"[\w.-]{2,}:.*@|\d+(\.\d+){3}\b.*[/\\]", str(path)):  # a mistyped address
        raise InputError("--source: no such file; a camera's address starts with rtsp:// or http://")
    neighbours = [file.name for file in path.parent.iterdir()] if os.path.isdir(path.parent) else []  # noqa: PTH112
    hint = suggestion(path.name, neighbours)
    raise InputError(f"{path}: no such file" + (f"; {hint}" if hint.endswith("?") else ""))
