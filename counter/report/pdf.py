"""report.pdf, set by Typst from report.typ. Typst shapes every script and embeds the fonts."""

import json
import logging
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import cast

import typst

from counter.report.document import Report
from counter.report.svg import FONTS

REMEDY = "Install a font for that script, such as Noto, and use `counter recount`."

log = logging.getLogger(__name__)


def pdf(report: Report) -> bytes:
    """As PDF/A, the form for archives. That forbids a letter that no font has, so it is never lost unnoticed."""
    inputs = {"report": json.dumps(report, default=vars), "fonts": json.dumps(FONTS)}
    template = Path(__file__).with_name("report.typ").read_bytes()
    compiler = typst.Compiler(template, font_paths=_fonts(), sys_inputs=inputs)
    try:
        return _compiled(compiler, "a-2b")
    except OSError as refusal:
        with_boxes = _compiled(compiler, "1.7")
        log.warning("Caution: the PDF shows a box for each letter that no font here has (%s). %s", refusal, REMEDY)
        return with_boxes


def _compiled(compiler: typst.Compiler, standard: "typst.PDFStandard") -> bytes:
    try:
        return cast(bytes, compiler.compile(pdf_standards=[standard], pdf_tags=False))
    except typst.TypstError as error:
        raise OSError(error.message) from None


@cache
def _fonts() -> typst.Fonts:
    """The computer's own, and for one that has none, the DejaVu that comes with Matplotlib."""
    spec = find_spec("matplotlib")  # importing it would take longer than the whole report
    assert spec and spec.origin
    return typst.Fonts(include_embedded_fonts=False, font_paths=[Path(spec.origin).parent / "mpl-data/fonts/ttf"])
