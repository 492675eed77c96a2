"""Infer global and local ancestry from genotypes, or continue a run."""

import argparse
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from admixlab.cli.options import add_settings, option_name, settings_from
from admixlab.cli.study import STUDY_OPTIONS, add_study_options, par_settings, study_from
from admixlab.core.settings.infer import InferSettings
from admixlab.core.settings.study import StudySettings
from admixlab.runtime.errors import InputError
from admixlab.runtime.outputs import check_writable

if TYPE_CHECKING:
    from admixlab.core.run import Run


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
    result = infer(_run_from(args) or study_from(args), checkpoint=checkpoint, resume=args.resume, **settings)
    result.save(args.out, args.words)
    beside = write_results(prefix, {ENDING: run_summary(result)} | reference_tables(result.references.report))
    checkpoint.unlink(missing_ok=True)
    logging.getLogger(__name__).info(
        f"{result.describe()}\nWrote {args.out} and {' and '.join(map(str, beside))}."
    )


def _run_from(args: argparse.Namespace) -> "Run | None":
    """The run to continue, if one was given."""
    from h5py import is_hdf5

    from admixlab.io.runfile import open_run

    runs = [path for path in args.genotypes if Path(path).is_file() and is_hdf5(path)]
    if not runs:
        return None
    given = [name for name in ("par", *STUDY_OPTIONS) if getattr(args, name)]
    others = [*map(option_name, [*given, *settings_from(args, StudySettings)])]
    if others := others + [path for path in args.genotypes if path != runs[0]]:
        raise InputError(f"{runs[0]} is a run, which goes on with its own data. Leave out {others[0]}.")
    return open_run(runs[0])
