from playwright.sync_api import expect

from counter.config import load_site
from counter.report.outputs import write_outputs
from tests.runs import CROSSROADS, store_run, turning


def test_every_page_says_in_for_into_the_junction(serve, visit, tmp_path):
    client = serve(store_run(tmp_path / "run", [turning("E", "N", 10 * row) for row in range(3)], CROSSROADS))
    page = visit(f"{client.url}#check")
    expect(page.locator("#sums tr", has_text="east in").locator("td").last).to_have_text("3")
    page.get_by_role("link", name="Draw").click()
    expect(page.locator("#shapes output")).to_have_text(["in 0 · out 3", "in 3 · out 0", *["in 0 · out 0"] * 2])
    arrow, line = (page.locator(f"#canvas {part}").nth(1).bounding_box() for part in (".arrow", ".outline"))
    assert arrow["x"] < line["x"] - 20  # from the east leg, the junction is to the left


def test_the_proposed_lines_can_be_taken_as_a_start(serve, visit, tmp_path):
    run = store_run(tmp_path / "run", [turning("W", "E", 10 * row) for row in range(6)])
    write_outputs(run)
    page = visit(f"{serve(run).url}#draw")
    (offer := page.get_by_role("button", name="Start from the proposed lines")).click()
    expect(page.locator("#shapes output")).to_have_text(["in 6 · out 0"])
    expect(offer).to_be_hidden()
    page.locator("#save").click()
    expect(page.locator("#saved")).to_contain_text("Saved to")
    assert load_site(run / "site.yaml").lines == load_site(run / "proposed-site.yaml").lines
