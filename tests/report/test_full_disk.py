import subprocess
import sys

import pytest

from tests.footage import ROOT
from tests.runs import GATE, passing, store_run

FILLING = """
import resource, sys
from counter.cli import main
from counter.report import outputs
def filling(*arguments, write=outputs.write_workbook):
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]),) * 2)  # no file can grow past this
    write(*arguments)
outputs.write_workbook = filling
sys.exit(main(["recount", sys.argv[1]]))
"""


@pytest.mark.parametrize(("hours", "room"), [(0.1, 10), (0.1, 5000), (100, 20_000)])
@pytest.mark.long
def test_a_disk_that_fills_during_the_workbook_gives_one_line(tmp_path, hours, room):
    run = store_run(tmp_path / "run", [passing(2)], GATE, hours * 3600)
    (run / "counts.xlsx").write_text("old")
    result = subprocess.run([sys.executable, "-c", FILLING, run, str(room)], cwd=ROOT, capture_output=True, text=True)
    (line,) = (line for line in result.stderr.splitlines() if not line.startswith("Caution"))
    assert result.returncode == 1 and f"cannot write {run / 'counts.xlsx'}: File too large" in line
    assert (run / "counts.xlsx").read_text() == "old" and not list(run.glob(".counts*"))
