"""Read a run's outputs back."""

import re
from html import unescape

from openpyxl import load_workbook


def sheet(run, title):
    return list(load_workbook(run / "counts.xlsx")[title].values)


def words(run):
    """The report's text."""
    page = (run / "report.html").read_text(encoding="utf-8")
    return " ".join(unescape(re.sub(r"<style>.*</style>|<[^>]*>|[\u2068\u2069]", " ", page, flags=re.DOTALL)).split())
