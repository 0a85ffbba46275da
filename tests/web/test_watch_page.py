import json
import socket
from pathlib import Path

import pytest
from playwright.sync_api import expect

from counter.config.writer import write_site
from counter.store.reader import StoredRun
from tests.footage import MIDDLE, traffic, wait_until
from tests.streams import Camera
from tests.web.test_check_page import wait_for_the_car_on_the_line

PASSWORD = "s3cret-word"
NAME = 'a "gate" \\ <b>'


@pytest.fixture
def camera():
    with Camera(traffic(), password=PASSWORD) as camera:
        yield camera


def test_a_camera_is_watched_tuned_lost_and_found(serve, visit, camera, tmp_path, caplog, capsys):
    write_site(tmp_path / "site.yaml", {"source": camera.url, "lines": {NAME: MIDDLE["lines"]["middle"]}})
    client = serve("--config", "site.yaml", "--output", "run")
    page = visit(client.url)
    expect(page.locator("#health")).to_have_text("Counting")
    camera.blocks_at = traffic(camera.time_s + 1.8)

    expect(page.locator("#live-counts tr", has_text=f"{NAME} in").locator("td").last).to_have_text("1")
    expect(page.locator("#live")).to_have_js_property("naturalWidth", 320)
    assert client.get("/api/counts").json()["lines"][NAME]["in"]["car"] == 1
    metrics = client.get("/metrics").text.splitlines()
    assert r'counter_line_crossings{line="a \"gate\" \\ <b>",direction="in",class="car"} 1' in metrics
    assert "counter_source_up 1" in metrics
    wait_until(lambda: any(minute["counts"] for minute in client.get("/api/hour").json()["minutes"]))
    page.reload()
    expect(page.locator('#chart > [title$=": 1"]')).to_have_count(1)

    page.get_by_role("link", name="Check").click()
    page.locator("#sums tr", has_text=f"{NAME} in").get_by_role("button").last.click()
    page.locator(".thumb").click()
    wait_for_the_car_on_the_line(page)
    page.locator("#events").get_by_label("Class").select_option("truck")
    expect(page.locator("#sums thead")).to_contain_text("truck")
    page.get_by_role("link", name="Watch").click()
    expect(page.locator("#live-counts thead")).to_have_text("truckall")

    page.get_by_label("Scenario").select_option("precise")
    expect(page.locator("#conf-value")).to_have_text("0.70")
    page.locator("#conf").fill("0.95")
    expect(page.locator("#changes li")).to_have_count(2)
    assert client.workspace.counting.run._controls.box_filter.conf.tolist() == [0.95] * 3
    assert client.post("/api/thresholds", json={"iou": 7}).status_code == 400

    camera.working.clear()
    expect(page.locator("#health")).to_contain_text("Not counting")
    assert "counter_source_up 0" in client.get("/metrics").text
    paths = "/ /api/state /api/site /api/counts /api/table /metrics /files/summary.json /files/report.html"
    said = [client.get(path).raise_for_status().text for path in paths.split()]
    camera.working.set()
    expect(page.locator("#health-detail")).to_contain_text("Reconnections: 1")

    client.stop()
    assert PASSWORD not in "".join([*said, page.content(), caplog.text, *capsys.readouterr()])
    with StoredRun(tmp_path / "run") as run:
        changes = [(change.scenario, change.conf, change.iou) for change in run.info.changes]
        assert changes == [("precise", 0.7, 0.3), ("precise", 0.95, 0.3)]
        assert 1 < run.info.changes[0].time_s <= run.info.changes[1].time_s < run.info.length_s
    assert json.loads(Path("run/summary.json").read_text())["totals"]["truck"] == 1


def test_counting_waits_for_no_browser_and_draws_for_none_that_has_left(serve, camera, monkeypatch):
    monkeypatch.setattr("counter.web.counting.WATCHED_S", 0.5)
    client = serve("--source", camera.url, "--no-video")
    run = client.workspace.counting.run
    with socket.socket() as stuck:  # asks for picture after picture, and reads none
        stuck.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stuck.connect((client.base_url.host, client.base_url.port))
        stuck.sendall(b"GET /live.jpg HTTP/1.1\r\nHost: localhost\r\n\r\n" * 300)
        wait_until(lambda: run.viewers)
        camera.blocks_at = traffic(camera.time_s + 1.5)
        wait_until(lambda: client.get("/api/counts").json()["totals"]["car"])
    wait_until(lambda: not run.viewers)


def test_new_lines_start_a_new_run_beside_the_old(serve, camera, tmp_path):
    client = serve("--source", camera.url, "--output", "gate", "--no-video")
    shapes = [{"kind": "line", "name": "new", "points": [[0.5, 1], [0.5, 0]]}]
    client.put("/api/site", json=client.get("/api/site").json() | {"shapes": shapes}).raise_for_status()
    assert client.get("/api/counts").json()["lines"] == {}
    with StoredRun(tmp_path / "gate"):  # as when a page is reading at the moment that the count ends
        client.post("/api/count", json={}).raise_for_status()
        wait_until(lambda: "new" in client.get("/api/counts").json()["lines"])

    stale = client.post("/api/corrections", json={"run": "gate", "action": "drop", "track": 1})
    assert "another count has started" in stale.json()["error"]
    client.stop()
    assert sorted(path.parent.name for path in tmp_path.glob("*/report.html")) == ["gate", "gate-2"]
    assert not list(tmp_path.glob("*/run.sqlite-*"))
    assert PASSWORD not in (tmp_path / "site.yaml").read_text()
