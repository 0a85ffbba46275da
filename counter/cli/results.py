"""What a run says on stdout when it is done."""

from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table


def print_results(folder: Path, summary: dict[str, Any]) -> None:
    classes = [name for name, count in summary["totals"].items() if count or name in ("car", "pedestrian")]
    table = Table("", *classes, box=box.SIMPLE_HEAD)
    table.add_row("distinct", *(str(summary["totals"][name]) for name in classes))
    for line, directions in summary["lines"].items():
        for direction, counts in directions.items():
            table.add_row(f"{line} {direction}", *(str(counts[name]) for name in classes))
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(table)
    console.print(f"Files are in {folder}", soft_wrap=True)
