"""Count a run's stored tracks again with other lines, zones, legs or intervals. Needs no video and no model.

With no options, rebuild the run's own tables and report; it may still be live.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="a run folder")
    add("--config", metavar="SITE.yaml", help="the new site file")
    add("--output", type=Path, metavar="DIR", help="the folder for the recount (default: a new one in runs/)")
    add("--start", metavar="TIME", help='clock time of the first frame, as "2026-03-10 07:15:00"')


def main(options: Namespace) -> int:
    from counter.cli.results import write_and_print_results
    from counter.config import load_site
    from counter.recount import recounted_folder

    site = None if options.config is None else load_site(options.config)
    folder = recounted_folder(options.run, site, options.output, options.start)
    write_and_print_results(folder)
    return 0
