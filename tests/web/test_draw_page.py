import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

import counter
from counter.config import load_site
from counter.recount import recount
from counter.store.reader import StoredRun
from tests.footage import COLOURS, street, traffic, wait_until
from tests.runs import GATE, passing, store_run

PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}


def at(page, x, y):
    box = page.locator("#canvas").bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def drag(page, start, end, release=True):
    page.mouse.move(*at(page, *start))
    page.mouse.down()
    page.mouse.move(*at(page, *end), steps=3)
    if release:
        page.mouse.up()


def drawing_page(visit, client, **device):
    page = visit(f"{client.url}#draw", **device)
    page.wait_for_selector(".stage[style] #frame")
    expect(page.locator("#hint")).not_to_be_empty()
    return page


def saved(page, path):
    page.locator("#save").click()
    expect(page.locator("#saved")).to_contain_text("Saved to")
    return load_site(path)


def near(points):
    return pytest.approx(np.array(points), abs=0.01)


def test_shapes_are_drawn_named_flipped_saved_and_counted(serve, visit, street_video, tmp_path):
    path = tmp_path / "site.yaml"
    path.write_text(typed := "source: ${CAMERA}  # from the environment\nconf: 0.4\n")
    page = drawing_page(visit, serve("--source", street_video, "--config", path))
    name = "<img src=x onerror=alert(1)> شارع"

    page.get_by_role("button", name="Line", exact=True).click()
    drag(page, (0.5, 0.3), (0.5, 0.9))
    page.get_by_label("Name").fill(name)
    page.keyboard.press("Enter")
    page.get_by_role("button", name=f"Flip {name}").click()
    page.get_by_role("button", name="Zone", exact=True).click()
    for corner in [(0.7, 0.3), (0.9, 0.3), (0.8, 0.9), (0.7, 0.3)]:
        page.mouse.click(*at(page, *corner))
    page.get_by_role("button", name="Ignored area", exact=True).click()
    drag(page, (0.05, 0.05), (0.2, 0.2))
    page.get_by_role("button", name="Junction leg").click()
    drag(page, (0.4, 0.1), (0.6, 0.1))
    drag(page, (0.6, 0.1), (0.65, 0.15))
    page.locator("#shapes .zone").get_by_text("Delete").click()
    page.get_by_role("button", name="Undo").click()
    site = saved(page, path)

    assert np.array(site.lines[name]) == near([[0.5, 0.9], [0.5, 0.3]])
    assert np.array(site.lines["north"]) == near([[0.4, 0.1], [0.65, 0.15]])
    assert np.array(site.zones["zone"]) == near([[0.7, 0.3], [0.9, 0.3], [0.8, 0.9]])
    assert np.array(site.ignore[0]) == near([[0.05, 0.05], [0.2, 0.05], [0.2, 0.2], [0.05, 0.2]])
    assert site.legs == {"north": "N"}
    assert path.read_text().startswith(typed)
    arrow = page.get_by_role("button", name=f"Flip {name}").bounding_box()
    assert arrow["x"] > at(page, 0.5, 0)[0]  # the way that the cars drive

    page.get_by_role("button", name="Save and count").click()
    expect(page.locator("#health")).to_contain_text("finished")
    page.get_by_role("link", name="Check").click()
    expect(page.locator("#sums tr", has_text=f"{name} in").get_by_role("button").last).to_have_text("4")
    assert page.locator("img[src=x]").count() == 0


def test_counts_follow_a_drag_and_equal_the_recount(serve, visit, folder):
    page = drawing_page(visit, serve(folder))
    count = page.locator("#shapes output")
    expect(count).to_have_text("in 4 · out 0")
    painted = "c => c.getContext('2d').getImageData(c.width / 2, 0, 1, c.height).data.findIndex(v => v) / 4 / c.height"
    assert page.locator("#paths").evaluate(painted) == pytest.approx(150 / 240, abs=0.02)

    drag(page, (0.5, 0.995), (0.5, 0.4), release=False)
    expect(count).to_have_text("in 0 · out 0")
    page.mouse.up()
    page.keyboard.press("Control+z")
    expect(count).to_have_text("in 4 · out 0")
    page.get_by_role("button", name="Flip", exact=True).click()
    expect(count).to_have_text("in 0 · out 4")

    site = saved(page, folder / "site.yaml")
    with StoredRun(recount(folder, site, folder.with_name("again"))) as again:
        assert [event.direction for event in again.events()] == ["out"] * 4


def test_a_late_count_leaves_the_handles_in_place(serve, visit, folder):
    page = drawing_page(visit, serve(folder))
    count = page.locator("#shapes output")
    expect(count).to_have_text("in 4 · out 0")
    held = []
    page.route("**/api/preview", lambda route: held.append(route))
    page.get_by_role("button", name="Flip middle").click()
    arrow = page.get_by_role("button", name="Flip middle").element_handle()
    wait_until(lambda: page.evaluate("true") and held)  # Playwright hands over a request only during a call

    held[0].continue_()
    expect(page.locator("#canvas")).to_contain_text("in 0 · out 4")
    assert arrow.evaluate("arrow => arrow === document.activeElement")


def test_the_keyboard_alone_is_enough(serve, visit, street_video, tmp_path):
    (tmp_path / "site.yaml").write_text("title: another site\n")
    page = drawing_page(visit, serve("--source", street_video))
    line = ["l", "Enter", "Shift+ArrowDown", "Tab", "Tab", "Shift+ArrowLeft", "f", "f", "Control+z"]
    for key in [*line, "z", "Enter", "Delete", "i", "Escape", "Enter", "Control+s"]:
        page.keyboard.press(key)

    expect(page.locator("#saved")).to_contain_text("Saved to site-2.yaml")
    site = load_site(tmp_path / "site-2.yaml")
    assert (site.lines, site.zones, site.ignore) == ({"line": ((0.7, 0.55), (0.25, 0.55))}, {}, ())
    assert (tmp_path / "site.yaml").read_text() == "title: another site\n"


def test_a_finger_draws_and_drags_on_a_phone(serve, visit, folder):
    page = drawing_page(visit, serve(folder), **PHONE)
    page.get_by_role("button", name="Line", exact=True).tap()
    page.touchscreen.tap(*at(page, 0.2, 0.8))
    page.touchscreen.tap(*at(page, 0.2, 0.2))
    finger = page.context.new_cdp_session(page)
    for step, places in [("Start", [(0.2, 0.8)]), ("Move", [(0.25, 0.85)]), ("Move", [(0.3, 0.9)]), ("End", [])]:
        touches = [dict(zip("xy", at(page, *place))) for place in places]
        finger.send("Input.dispatchTouchEvent", {"type": f"touch{step}", "touchPoints": touches})

    assert np.array(saved(page, folder / "site.yaml").lines["line"]) == near([[0.3, 0.9], [0.2, 0.2]])
    for name in ("Draw", "Check"):
        page.get_by_role("link", name=name).tap()
        expect(page.locator(f"#page-{name.lower()}")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_picture_and_its_run_can_be_drawn_on(serve, tmp_path):
    cv2.imwrite(str(picture := tmp_path / "street.png"), street(0, traffic(0)(0)))
    counted = counter.count(picture, output=tmp_path / "run").folder
    for client in (serve("--source", picture), serve(counted)):
        shown = cv2.imdecode(np.frombuffer(client.get("/frame.jpg").content, np.uint8), cv2.IMREAD_COLOR)
        assert shown[135, 160].tolist() == pytest.approx(COLOURS["car"], abs=10)
        assert "no source to count" in client.post("/api/count", json={}).json()["error"]
    assert (
        len(client.get("/api/paths").json()["paths"]) == sum(client.get("/api/table").json()["sums"][0]["counts"]) == 1
    )


LINE = {"kind": "line", "name": "a", "points": [[0, 0], [1, 1]]}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"shapes": [LINE, LINE]}, "used twice"),
        ({"shapes": [LINE | {"name": ""}]}, "1 to 80 characters"),
        ({"shapes": [LINE | {"kind": "zone", "points": [[0, 0], [1, 1], [1, 0], [0, 1]]}]}, "crosses itself"),
        ({"shapes": [LINE] * 200}, "at most 193"),
        ({"shapes": [LINE], "version": "older"}, "changed since"),
    ],
)
def test_a_bad_drawing_leaves_the_file_alone(serve, folder, change, cause):
    (folder / "site.yaml").write_text("conf: 0.3\n")
    client = serve(folder)
    answer = client.put("/api/site", json=client.get("/api/site").json() | change)
    assert (answer.status_code, (folder / "site.yaml").read_text()) == (400, "conf: 0.3\n")
    assert cause in answer.json()["error"]


@pytest.mark.parametrize(
    ("flags", "saved"), [({}, (None, None)), ({"scenario": "parking"}, (None, None)), ({"conf": 0.4}, (0.4, None))]
)
def test_a_file_saved_from_a_run_holds_no_number_that_its_scenario_gives(serve, tmp_path, flags, saved):
    counted = load_site(GATE | flags).settled()
    run = store_run(tmp_path / "run", [passing(5)], counted)
    client = serve(run)
    client.put("/api/site", json=client.get("/api/site").json()).raise_for_status()
    site = load_site(run / "site.yaml")
    assert (site.conf, site.iou) == saved
    assert site.settled() == counted
