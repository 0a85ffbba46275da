"""Counts of many days. Each has a car at 08:30, and working days have two more at 17:30."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from counter.cli.results import print_results
from counter.config import load_site
from counter.report.outputs import write_file, write_outputs
from counter.store.format import Redraw
from tests.report import pages, sheet, words
from tests.runs import GATE, passing, store_run

START = datetime(2026, 3, 22, 12, tzinfo=ZoneInfo("Europe/Berlin"))  # a Sunday; the next has 23 hours


def at(day, hour):
    return (START + timedelta(days=day, hours=hour - 12)).timestamp() - START.timestamp()


def store_days(folder, days, spans=None):
    times_s = [at(day, hour) for day in range(1, days) for hour in (8.5, 17.5, 17.6)[: 3 if 0 < day % 7 < 6 else 1]]
    site = GATE | {"timezone": "Europe/Berlin", "interval_minutes": 60}
    return store_run(folder, list(map(passing, times_s)), site, at(days, 0), f"{START:%F %T}", spans)


@pytest.fixture(scope="module")
def fortnight(tmp_path_factory):
    """With ten minutes lost on Wednesday 25 March."""
    spans = [(0, at(3, 17)), (at(3, 17) + 600, at(15, 0))]
    run = store_days(tmp_path_factory.mktemp("days") / "run", 15, spans)
    return run, write_outputs(run)


def test_averages_rest_on_complete_days_and_the_others_are_named(fortnight, capsys):
    run, summary = fortnight
    daily = summary["daily"]
    assert (daily["complete_days"], daily["days_left_out"]) == (13, ["2026-03-22", "2026-03-25"])
    assert daily["average_daily_traffic"] == round((9 * 3 + 4) / 13, 1)
    assert daily["by_weekday"] == [3, 3, 3, 3, 3, 1, 1]
    assert {hour: mean for hour, mean in enumerate(daily["by_hour"]) if mean} == {8: 1, 17: round(18 / 14, 1)}
    assert sum(daily["days"].values()) == summary["volumes"]["motor_vehicles"]["count"] == 34

    print_results(run, summary)
    for text in (capsys.readouterr().out, words(run)):
        assert "Left out: 22 Mar 2026, 25 Mar 2026." in text and "over 13 days" in text
    _, average, working, weekend, *days = sheet(run, "Days")
    assert (average[3], working[3], weekend[3]) == (pytest.approx(31 / 13), 3, 1)
    assert [row[0].day for row in days if row[2] == "left out"] == [22, 25]
    assert {"calendar.svg", "by-hour.svg", "by-weekday.svg"} < {path.name for path in (run / "charts").iterdir()}


def test_a_range_of_dates_has_files_of_its_own(fortnight, tmp_path):
    run, _ = fortnight
    dates, before = (date(2026, 3, 28), date(2026, 3, 30)), (run / "report.html").read_bytes()
    summary = write_outputs(run, *dates)
    assert summary["daily"]["days"] == {"2026-03-28": 1, "2026-03-29": 1, "2026-03-30": 3}
    assert (summary["coverage"], summary["gaps"], summary["volumes"]["motor_vehicles"]["count"]) == (1, [], 5)
    write_file(run, "report.html", tmp_path / "report.html", *dates)
    assert words(tmp_path) == words(run / "2026-03-28_2026-03-30")
    assert "Sat 28 Mar 2026, 00:00 to Tue 31 Mar 2026, 00:00" in words(tmp_path)
    assert (run / "report.html").read_bytes() == before


@pytest.mark.long
def test_a_count_of_months_has_a_short_report_and_a_brief_workbook(tmp_path):
    run = store_days(tmp_path / "run", 64)
    write_outputs(run, brief=True)
    assert len(pages(run)) <= 4
    assert "April 2026 74 30 0 2" in words(run)
    _, _, whole, _, _, _, _, *hours = sheet(run, "Lines")
    assert (whole[4], len(hours), sum(row[4] for row in hours)) == (63 + 2 * 45, 7 * 24, 17)
    assert len(sheet(run, "Days")) == 4 + 64


def test_a_line_is_blank_until_it_was_drawn_and_those_days_are_left_out(tmp_path):
    site = {"lines": GATE["lines"] | {"new": [[0.6, 1], [0.6, 0]]}, "interval_minutes": 60}
    redraw = Redraw(time_s=36 * 3600, site=load_site(GATE | {"interval_minutes": 60}))
    run = store_run(tmp_path / "run", [passing(60 * 3600)], site, 72 * 3600, "2026-03-10 00:00:00", redraws=[redraw])
    assert write_outputs(run)["daily"]["days_left_out"] == ["2026-03-10", "2026-03-11"]
    groups, *_ = rows = sheet(run, "Lines")
    old, new = groups.index("gate (in)"), groups.index("new (in)")
    assert [(row[old], row[new]) for row in rows[-37:-35]] == [(0, None), (0, 0)]
