"""The manual's links lead somewhere, its site files load, and its commands and its Python run."""

import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from hashlib import sha256
from importlib import import_module
from pathlib import Path

import httpx
import pytest
import yaml

from counter import cli
from counter.config import Site, load_site
from counter.core.version import VERSION
from counter.detect.models import load_model
from counter.survey.survey_file import read_survey
from tests.footage import ROOT

PAGES = sorted(str(path.relative_to(ROOT)) for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return [code for kind, code in FENCED.findall(text_of(page)) if kind == language]


def commands(page):
    """The arguments of each that has any, in a block or in a sentence."""
    found = re.findall(r"(?:^|`)(?:python -m )?counter ((?:--source|[a-z]+) [^`\n]+)", text_of(page), re.MULTILINE)
    return [shlex.split(command, comments=True) for command in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture(scope="module")
def remembering_models():
    """The pages count the sample a dozen times, and the real network need answer for each picture only once."""
    outputs = {}

    def load(*arguments):
        model = load_model(*arguments)

        def backend(images):
            key = model.description, tuple(model.names), images.shape, sha256(images.tobytes()).digest()
            if key not in outputs:
                outputs[key] = model.backend(images)
            return outputs[key]

        backend.workers = model.backend.workers
        return replace(model, backend=backend)

    yield load
    outputs.clear()


@pytest.fixture
def checkout(weights, remembering_models, tmp_path, monkeypatch):
    monkeypatch.setattr("counter.detect.models.load_model", remembering_models)
    for folder in ("videos", "configs"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("COUNTER_TOKEN", raising=False)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for link in re.findall(r'(?:\]\(|src=")(?!https:)([^)"]+)', text_of(page)):
        path, _, anchor = link.partition("#")
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists() and (not anchor or anchor in anchors(target)), link


def test_the_readme_leads_to_every_page():
    assert [page for page in PAGES if page != "README.md" and f"({page}" not in text_of("README.md")] == []


def test_every_site_key_is_described():
    assert [key for key in Site.model_fields if f"`{key}`" not in text_of("docs/site-file.md")] == []


def test_the_changelog_starts_with_this_version():
    assert re.search(r"^## (.*)", text_of("CHANGELOG.md"), re.MULTILINE)[1] == VERSION


@pytest.mark.parametrize("code", [code for page in PAGES for code in blocks(page, "yaml")], ids=lambda code: code[:24])
def test_site_and_survey_files_load(code, tmp_path, monkeypatch):
    for name in re.findall(r"\$\{(\w+)\}", code):
        monkeypatch.setenv(name, "mqtt://127.0.0.1" if "MQTT" in name else "rtsp://127.0.0.1/")
    (path := tmp_path / "example.yaml").write_text(code)
    keys = set(yaml.safe_load(code))
    settings = read_survey(path, None)[0] if "sites" in keys else load_site(path)
    assert keys <= settings.model_fields_set


@pytest.mark.parametrize("page", [page for page in PAGES if page != "CHANGELOG.md" and commands(page)])
def test_commands_have_the_options_that_are_shown(page, monkeypatch):
    for name in ("count", *cli.COMMANDS):
        monkeypatch.setattr(import_module(f"counter.cli.{name}"), "main", lambda options: 0)
    assert [command for command in commands(page) if cli.main(command)] == []


def serves_a_page(arguments):
    command = [sys.executable, "-m", "counter", *arguments, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            address = next(found[0] for line in server.stdout if (found := re.search(r"http://\S+", line)))
            return httpx.get(address, trust_env=False).is_success
        finally:
            server.terminate()


@pytest.mark.parametrize(
    ("page", "results"),
    [
        ("README.md", ["sample-2/report.html"]),
        ("docs/first-count.md", ["first/annotated.mp4", "first/report.pdf", "sample-2/report.pdf"]),
        ("docs/studies.md", ["study/report.pdf", "study-2/report.pdf", "study-3/counts.xlsx"]),
        ("docs/tuning.md", ["check/report.pdf", "tuned/site.yaml"]),
        ("docs/browser.md", []),
    ],
)
def test_commands_on_the_sample_run(page, results, checkout, sample_run):
    shutil.copytree(sample_run.folder, "runs/sample")
    for sheet in blocks(page, "csv"):
        Path("count.csv").write_text(sheet)
    on_the_sample = [command for command in commands(page) if re.search("videos/|runs/", " ".join(command))]
    assert on_the_sample
    for command in on_the_sample:
        if command[0] != "serve":
            assert cli.main(command) == 0, command
        elif "--host" not in command:  # tests stay on this computer
            assert serves_a_page(command), command
        if command[:2] == ["serve", "runs/first"]:  # here the walk-through's reader draws a line
            shutil.copy("runs/first/proposed-site.yaml", "runs/first/site.yaml")
    assert [name for name in results if not Path("runs", name).exists()] == []


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_the_python_runs(page, checkout, capsys):
    exec("\n".join(blocks(page, "python")), {})
    assert "pedestrian" in capsys.readouterr().out
