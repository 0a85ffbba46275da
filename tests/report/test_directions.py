"""CROSSROADS has its east and west lines drawn with `in` leading out of the junction."""

import pytest
from openpyxl import load_workbook

from counter.cli.results import print_results
from counter.config import load_site
from counter.counting.directions import direction_word
from counter.report.outputs import write_outputs
from tests.report import words
from tests.runs import CROSSROADS, read_table, store_run, turning


@pytest.mark.parametrize(
    ("legs", "name", "word"),
    [
        (CROSSROADS["legs"], "north", "in"),
        (CROSSROADS["legs"], "east", "out"),
        ({"east": "E"}, "east", "in"),
        ({}, "east", "in"),
    ],
)
def test_only_a_leg_that_faces_away_from_the_others_is_read_the_other_way(legs, name, word):
    assert direction_word(load_site(CROSSROADS | {"legs": legs}), name, "in") == word


def test_people_read_in_for_into_the_junction_and_programs_read_the_stored_direction(tmp_path, capsys):
    run = store_run(tmp_path / "run", [turning("E", "N", 10 * row) for row in range(3)], CROSSROADS)
    print_results(run, summary := write_outputs(run))

    assert "east in 3 east out 0" in " ".join(capsys.readouterr().out.split())
    assert "east 3 in" in words(run)
    groups, _, whole, *_ = load_workbook(run / "counts.xlsx")["Lines"].values
    assert (whole[groups.index("east (in)")], whole[groups.index("east (out)")]) == (3, 0)

    assert summary["lines"]["east"]["out"]["car"] == 3 and summary["reversed_lines"] == ["east", "west"]
    assert {row["direction"] for row in read_table(run / "events.csv") if row["name"] == "east"} == {"out"}
    counted = {(row["name"], row["direction"]) for row in read_table(run / "counts.csv") if row["count"] == "3"}
    assert ("east", "out") in counted
