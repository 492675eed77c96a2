"""Join runs of other people, or of other chromosomes, into one."""

import argparse
import logging

from admixlab.runtime.outputs import check_writable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "runs", nargs="+", metavar="RUN", help="Runs inferred with one model, or all imported."
    )
    parser.add_argument("--out", required=True, metavar="RUN", help="The run file to write.")


def run(args: argparse.Namespace) -> None:
    from admixlab.ancestry.merging.merge import merge

    check_writable(args.out)
    merged = merge(args.runs)
    merged.save(args.out, args.words)
    lines = [f"Merged {len(args.runs):,} runs.", *merged.notes, merged.describe(), f"Wrote {args.out}."]
    logging.getLogger(__name__).info("\n".join(lines))
