"""Infer global and local ancestry from genotypes."""

import argparse
import logging
from pathlib import Path

from admixlab.cli.options import add_settings, settings_from
from admixlab.cli.study import add_study_options, par_settings, study_from
from admixlab.core.settings.infer import InferSettings
from admixlab.runtime.outputs import check_writable


def configure(parser: argparse.ArgumentParser) -> None:
    add_study_options(parser)
    parser.add_argument("--out", required=True, metavar="RUN", help="The run file to write.")
    add_settings(parser, InferSettings)
    parser.add_argument(
        "--resume", action="store_true", help="Go on from RUN.checkpoint, left by a broken run."
    )


def run(args: argparse.Namespace) -> None:
    from admixlab.ancestry.fit import infer

    check_writable(args.out)
    settings = InferSettings(**par_settings(args) | settings_from(args, InferSettings))
    checkpoint = Path(f"{args.out}.checkpoint")
    result = infer(study_from(args), checkpoint=checkpoint, resume=args.resume, **settings.as_dict())
    result.save(args.out, args.words)
    checkpoint.unlink(missing_ok=True)
    logging.getLogger(__name__).info(f"{result.describe()}\nWrote {args.out}.")
