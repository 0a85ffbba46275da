"""Find the conf and iou that suit a site, and write them to a new site file.

Give one of --manual (least count error), --labels or --reference (best F1).
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from counter.cli.evaluate import MATCH_IOU, add_measuring_options, job_from, print_table, refuse_unused
from counter.core.errors import InputError

REFERENCE_CONF = 0.5


def add_options(parser: ArgumentParser) -> None:
    add_measuring_options(parser)
    add = parser.add_argument
    add("--reference", metavar="MODEL", help="with no labels: a stronger model, to label a sample of frames")
    add("--reference-conf", type=float, metavar="X", help="the least confidence of its labels (default: 0.5)")
    add("--start", metavar="TIME", help="clock time of the first frame, for a manual count in clock times")


def main(options: Namespace) -> int:
    _check(options)
    job = job_from(options, options.start)

    from counter.detect.filter import WEAKEST
    from counter.evaluate.samples import labelled_samples, model_labelled_samples
    from counter.tune.pages import SITE_FILE, result_folder, write_tuning
    from counter.tune.sweep import sweep_rows
    from counter.tune.tuning import tune_to_boxes, tune_to_count, write_tuned_site

    floor = min(WEAKEST, *(job.site.thresholds_for(name).conf for name in (None, *job.site.thresholds)))
    with result_folder(options.output, "tuning", job.sources[0]) as folder:
        if options.manual:
            tuning = tune_to_count(job, options.manual, options.period)
        else:
            if options.labels:
                samples = labelled_samples(job, options.labels, floor, options.frames)
            else:
                conf = options.reference_conf or REFERENCE_CONF
                samples = model_labelled_samples(job, options.reference, conf, floor, options.frames)
            tuning = tune_to_boxes(job.site, samples, options.match_iou or MATCH_IOU)
        changed = tuning.sweep.chosen != tuning.sweep.current
        write_tuned_site(
            folder / SITE_FILE, tuning.site if changed else job.site, options.config and Path(options.config)
        )
        page = write_tuning(folder, tuning)
    print(f"Against {tuning.truth}. {tuning.sweep.halves}")
    print_table(sweep_rows(tuning.sweep))
    print(tuning.sweep.verdict)
    if anchors := tuning.anchors:
        sizes = ", ".join(f"{width:.0f}x{height:.0f}" for width, height in anchors.sizes)
        print(
            f"Anchors: {sizes}. Mean best IoU {anchors.fit:.3f}, against {anchors.generic_fit:.3f} for a generic grid."
        )
        print(anchors.advice)
    print(f"The site file is {folder / SITE_FILE}, and the page is {page}")
    return 0


def _check(options: Namespace) -> None:
    if sum(map(bool, (options.manual, options.labels, options.reference))) != 1:
        raise InputError("give one thing to tune against: --manual, --labels or --reference")
    if options.manual:
        refuse_unused(options, ("match_iou", "frames", "reference_conf"), "--manual")
    elif options.labels:
        refuse_unused(options, ("period", "start", "reference_conf"), "--labels")
    else:
        refuse_unused(options, ("period", "start"), "--reference")
    if options.reference_conf is not None and not 0 < options.reference_conf < 1:
        raise InputError(f"--reference-conf: must be above 0 and below 1, not {options.reference_conf:g}")
