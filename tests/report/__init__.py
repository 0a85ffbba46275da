"""Read a run's outputs back."""

import re
from html import unescape

from openpyxl import load_workbook
from pypdf import PdfReader


def sheet(run, title):
    return list(load_workbook(run / "counts.xlsx")[title].values)


def words(run, name="report.html"):
    """The report's text."""
    page = (run / name).read_text(encoding="utf-8")
    return " ".join(unescape(re.sub(r"<style>.*</style>|<[^>]*>|[\u2068\u2069]", " ", page, flags=re.DOTALL)).split())


def pages(run):
    """The text of each page of the PDF."""
    return [" ".join(page.extract_text().split()) for page in PdfReader(run / "report.pdf").pages]
