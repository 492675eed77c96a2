"""Join runs of other people, or of other chromosomes, into one."""

import argparse
import logging

from admixlab.cli.saving import wrote
from admixlab.runtime.outputs import check_writable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "runs", nargs="+", metavar="RUN", help="Runs inferred with one model, or all imported."
    )
    parser.add_argument(
        "--out",
        required=True,
        metavar="RUN",
        help="The run file to write. For NAME.nc, a summary goes to NAME.infer.json.",
    )


def run(args: argparse.Namespace) -> None:
    from admixlab.ancestry.merging.merge import merge
    from admixlab.io.run_summary import ENDING, run_summary, summary_prefix
    from admixlab.io.writing import write_results

    prefix = summary_prefix(args.out)
    for path in (args.out, prefix + ENDING):
        check_writable(path)
    merged = merge(args.runs)
    merged.save(args.out, args.words)
    beside = write_results(prefix, {ENDING: run_summary(merged)})
    lines = [f"Merged {len(args.runs):,} runs.", *merged.notes, merged.describe(), wrote([args.out, *beside])]
    logging.getLogger(__name__).info("\n".join(lines))
