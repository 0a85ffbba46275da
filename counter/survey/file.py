"""The survey file: sites, each with its footage and its site file."""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from counter.config import Name, Settings, validated
from counter.config.yaml_file import read_yaml
from counter.core.errors import InputError
from counter.evaluate.times import moments_in
from counter.runs.job import Job, make_job
from counter.video.sources import is_live, is_picture, source_in_site, video_files

MAX_SITES = 1000  # each is checked before any is counted
RESERVED = re.compile(r"con|prn|aux|nul|com\d|lpt\d")  # names that Windows gives no folder


class Entry(Settings):
    """One site of a survey file."""

    source: tuple[str, ...] | None = None  # else the site file's
    config: str | None = None
    start: str | None = None
    fps: float | None = None

    @field_validator("source", mode="before")
    @classmethod
    def _one_or_several(cls, source: Any) -> Any:
        return [source] if isinstance(source, str) else source


class SurveyFile(Settings):
    """A survey file as it was typed."""

    title: Name = "Traffic survey"
    piece_minutes: float = Field(15, ge=0.25, le=1440)
    sites: dict[Name, Entry] = Field(min_length=1, max_length=MAX_SITES)


@dataclass(frozen=True)
class Survey:
    """A checked survey: a job for each site."""

    title: str
    piece_s: int
    output: Path
    jobs: dict[str, Job]  # by the site's name; each has a folder of its own under `output`


def load_survey(path: Path, output: Path | None) -> Survey:
    """Checks every site file and path. All paths are made absolute, for workers that start elsewhere."""
    survey = validated(SurveyFile, read_yaml(path), f"{path}: ")
    output = (output or Path("runs", path.stem)).absolute()
    jobs: dict[str, Job] = {}
    for name, entry in survey.sites.items():
        folder = re.sub(r"[^\w-]+", "-", name.lower()).strip("-")[:60] or "site"
        folder += "-site" if RESERVED.fullmatch(folder) else ""
        try:
            job = _job(entry, path.absolute().parent, output / folder)
        except InputError as error:
            raise InputError(f"{path}: site {name!r}: {error}") from None
        for other in (other for other in jobs if jobs[other].output == job.output):
            raise InputError(f"{path}: the sites {other!r} and {name!r} would share the folder {folder}; rename one")
        jobs[name] = replace(job, site=job.site.with_flags(title=job.site.title or name))
    return Survey(survey.title, round(survey.piece_minutes * 60), output, jobs)


def _start(text: str) -> datetime | str:
    """In any spelling that a count sheet may use. What is none of them is left for --start's own rules."""
    moments = moments_in(" ".join(text.split()))
    if len(moments) > 1 and not re.match(r"\d+\.\d+\.", text):  # with dots, the day comes first everywhere
        raise InputError(f"start: {text!r} could have the day or the month first; write {moments[0]} or {moments[1]}")
    return moments[0] if moments else text


def _job(entry: Entry, base: Path, output: Path) -> Job:
    sources = entry.source and [source_in_site(source, base) for source in entry.source]
    config = base / Path(entry.config).expanduser() if entry.config else None
    start = entry.start and _start(entry.start)
    job = make_job(sources, config, output=output, video=False, start=start, fps=entry.fps)
    if any(map(is_live, job.sources)) or is_picture(job.sources):
        raise InputError("a survey counts recorded video, not a camera or a picture")
    video_files(job.sources)
    return job
