import os
import socket
import subprocess

import httpx
import pytest
from playwright.sync_api import expect

from counter import cli
from counter.store.reader import StoredRun
from tests.footage import ROOT, SAMPLE, counter_command
from tests.runs import read_table
from tests.streams import http_server

TOKEN = "a-token-of-sixteen"


def drop(folder):
    return {"run": str(folder), "action": "drop", "track": 1}


def corrections(folder):
    with StoredRun(folder) as run:
        return run.corrections.made


def test_foreign_names_and_pages_are_refused(serve, folder):
    client = serve(folder)
    port = client.base_url.port
    assert client.base_url.host == "127.0.0.1"
    for headers in [
        {"host": "other.example"},
        {"host": f"localhost.other.example:{port}"},
        {"host": ""},
        {"origin": "http://other.example"},
        {"origin": "null"},
        {"origin": f"http://127.0.0.1:{port}0"},
        {"referer": f"http://127.0.0.1:{port}.other.example/"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ]:
        answers = [client.get(path, headers=headers) for path in ("/", "/frame.jpg", "/metrics")]
        answers.append(client.post("/api/corrections", json=drop(folder), headers=headers))
        assert {answer.status_code for answer in answers} == {403}, headers
    assert corrections(folder) == []
    for host in ("localhost:9000", f"[::1]:{port}"):
        assert client.get("/", headers={"host": host, "origin": f"http://{host}"}).status_code == 200


def test_another_page_in_a_real_browser_gets_no_picture_and_changes_nothing(serve, browser, folder):
    def empty_page(request):
        request.send_response(200)
        request.send_header("Content-Type", "text/html")
        request.end_headers()

    client = serve(folder)
    with http_server(empty_page) as other, browser.new_page() as page:
        page.goto(f"http://{other}/")
        script = """async ([url, fix]) => {
            await fetch(`${url}api/corrections`, {method: "POST", mode: "no-cors", body: JSON.stringify(fix)})
                .catch(() => {});
            return Object.assign(new Image(), {src: `${url}frame.jpg`}).decode().then(() => "seen", () => "refused");
        }"""
        assert page.evaluate(script, [client.url, drop(folder)]) == "refused"
    assert corrections(folder) == []


def test_a_token_is_needed_for_everything_once_it_is_set(serve, visit, folder, monkeypatch, capsys):
    monkeypatch.setenv("COUNTER_TOKEN", TOKEN)
    client = serve(folder, "--allow-host", "counts.example")
    bearer = {"authorization": f"Bearer {TOKEN}"}
    for path in ("/", "/?token=wrong", "/?token=é", f"/metrics?token={TOKEN}", "/frame.jpg", "/static/main.js"):
        assert client.get(path).status_code == 401
    assert client.get("/metrics", headers={"authorization": "Bearer wrong"}).status_code == 401
    assert client.get("/metrics", headers=bearer | {"host": "counts.example"}).status_code == 200
    assert client.get("/metrics", headers=bearer | {"host": "other.example"}).status_code == 403

    page = visit(f"{client.url}?token={TOKEN}")
    expect(page.locator("#sums")).to_contain_text("middle in")
    assert TOKEN not in page.url + str(page.context.cookies()) + "".join(capsys.readouterr())


def test_only_the_runs_own_files_are_served(serve, folder, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    (folder / "site.yaml").write_text("source: private")
    for name in ("counts.csv", "annotated.mp4"):
        (folder / name).unlink()
        (folder / name).symlink_to(tmp_path / "private.txt")
    client = serve(folder)

    paths = "files/site.yaml files/run.sqlite files/..%2Fprivate.txt static/..%2Fguard.py docs"
    assert {client.get(path).status_code for path in [*paths.split(), "video.mp4"]} == {404}
    assert "private" not in client.get("/files/counts.csv").raise_for_status().text
    assert client.get("/files/events.csv").content == (folder / "events.csv").read_bytes()
    assert client.get("/files/report.html").headers["content-security-policy"].startswith("sandbox")


def test_malformed_requests_get_a_reason(serve, folder):
    client = serve(folder)
    as_json = {"content-type": "application/json"}
    answers = [
        client.post("/api/preview", content="{}", headers={"content-type": "text/plain"}),
        client.post("/api/preview", content=" " * 600_000, headers=as_json),
        client.post("/api/preview", content="[" * 100_000, headers=as_json),
        client.post("/api/corrections", json=drop(folder) | {"track": 2**70}),
        client.post("/api/thresholds", json={"conf": 0.5}),
        client.get("/thumbnail.jpg?time_s=nan&track=1"),
        client.get("/clip.mp4?from_s=0&to_s=1000"),
        client.get("/thumbnail.jpg?time_s=1000&track=1"),
    ]
    assert [answer.status_code for answer in answers] == [415, 413, 400, 400, 400, 400, 400, 404]
    assert all(answer.json()["error"] for answer in answers)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run --host 0.0.0.0", "needs a token"),
        ("run --allow-host counts.example", "needs a token"),
        ("run --token short", "16 to 200"),
        ("run --port TAKEN", "give another --host or --port"),
        ("run --port 70000", "from 0 to 65535"),
        ("run --conf 0.5", "already counted"),
        ("run --source SAMPLE", "is not the video"),
        ("", "give a run folder"),
        ("SAMPLE", "after --source"),
        ("rtsp://user:s3cret@127.0.0.1/", "after --source"),
        (".", "not a run folder"),
        ("--source missing.mp4", "no such file"),
        ("--config missing.yaml", "No such file"),
    ],
)
def test_bad_options_get_one_line(folder, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(folder.parent)
    monkeypatch.delenv("COUNTER_TOKEN", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        values = {"TAKEN": str(taken.getsockname()[1]), "SAMPLE": str(SAMPLE)}
        assert cli.main(["serve", "--port", "0", *(values.get(word, word) for word in arguments.split())]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and "s3cret" not in line


def test_a_signal_ends_the_command_with_the_last_correction_in_the_tables(folder):
    command, env = counter_command("serve", folder, "--port", "0"), os.environ | {"COUNTER_TOKEN": ""}
    with subprocess.Popen(command, cwd=ROOT, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[1]
            httpx.post(f"{url}api/corrections", json=drop(folder), trust_env=False, timeout=60).raise_for_status()
        finally:
            server.terminate()
        assert server.wait(60) == 0
    assert [row["track"] for row in read_table(folder / "events.csv")] == ["2", "3", "4"]
