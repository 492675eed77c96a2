"""Infer global and local ancestry from genotypes, or continue a run."""

import argparse
import logging
from pathlib import Path

from admixlab.cli.options import add_settings, settings_from
from admixlab.cli.runs import run_in_place_of_genotypes
from admixlab.cli.saving import wrote
from admixlab.cli.study import add_study_options, par_settings, study_from
from admixlab.core.settings.infer import InferSettings
from admixlab.runtime.outputs import check_writable


def configure(parser: argparse.ArgumentParser) -> None:
    add_study_options(parser)
    parser.epilog = "To continue a run, give its file in place of GENOTYPES."
    parser.add_argument(
        "--out",
        required=True,
        metavar="RUN",
        help="The run file to write. For NAME.nc, a summary goes to NAME.infer.json.",
    )
    add_settings(parser, InferSettings)
    parser.add_argument(
        "--resume", action="store_true", help="Go on from RUN.checkpoint, left by a broken run."
    )


def run(args: argparse.Namespace) -> None:
    from admixlab.ancestry.fit import infer
    from admixlab.io.run_summary import ENDING, REFERENCES, reference_tables, run_summary, summary_prefix
    from admixlab.io.writing import write_results

    prefix, checkpoint = summary_prefix(args.out), Path(f"{args.out}.checkpoint")
    for path in (args.out, prefix + ENDING, prefix + REFERENCES):
        check_writable(path)
    settings = par_settings(args) | settings_from(args, InferSettings)
    InferSettings(**settings)  # a wrong one is refused before any file is read
    source = run_in_place_of_genotypes(args) or study_from(args)
    result = infer(source, checkpoint=checkpoint, resume=args.resume, **settings)
    result.save(args.out, args.words)
    beside = write_results(prefix, {ENDING: run_summary(result)} | reference_tables(result.references.report))
    checkpoint.unlink(missing_ok=True)
    logging.getLogger(__name__).info(f"{result.describe()}\n{wrote([args.out, *beside])}")
