"""Count a run's stored tracks again with other lines, zones, legs or intervals. Needs no video and no model.

With no options, rebuild the run's own tables and report; it may still be live. Those of a range of dates go
in a folder of their own, inside the run's.
"""

from argparse import ArgumentParser, Namespace
from datetime import date
from pathlib import Path

from counter.core.errors import InputError


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="a run folder")
    add("--config", metavar="SITE.yaml", help="the new site file")
    add("--output", type=Path, metavar="DIR", help="the folder for the recount (default: a new one in runs/)")
    add("--start", metavar="TIME", help='clock time of the first frame, as "2026-03-10 07:15:00"')
    add("--from", dest="first_day", metavar="DATE", help="write the tables from this date on, as 2026-03-10")
    add("--to", dest="last_day", metavar="DATE", help="and up to this date, which is included")


def main(options: Namespace) -> int:
    from counter.cli.results import write_and_print_results
    from counter.config import load_site
    from counter.recount import recounted_folder

    site = None if options.config is None else load_site(options.config)
    days = _day("--from", options.first_day), _day("--to", options.last_day)
    folder = recounted_folder(options.run, site, options.output, options.start)
    write_and_print_results(folder, *days)
    return 0


def _day(option: str, text: str | None) -> date | None:
    try:
        return None if text is None else date.fromisoformat(text.strip())
    except ValueError:
        raise InputError(f"{option}: {text!r} is not a date; write it as 2026-03-10") from None
