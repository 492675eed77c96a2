"""Look for faulty markers and people in genotypes or in a run, and list them for infer --exclude."""

import argparse
import logging

from admixlab.cli.options import add_settings, settings_from
from admixlab.cli.runs import run_in_place_of_genotypes
from admixlab.cli.saving import wrote
from admixlab.cli.study import add_study_options, study_from
from admixlab.cli.traits import covariates_from, traits_from
from admixlab.core.settings.calls import CheckSettings
from admixlab.core.settings.columns import ColumnSettings
from admixlab.runtime.outputs import check_writable

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s (RUN | GENOTYPES... [the options of infer]) [--out PREFIX]"
    add_study_options(parser)
    parser.add_argument("--pheno", metavar="FILE", help="With a run: traits, whose peaks leave1out tests.")
    parser.add_argument("--trait", metavar="NAME", nargs=1, help="The trait of --pheno.")
    parser.add_argument("--covar", metavar="FILE", help="Covariates by id.")
    parser.add_argument("--out", metavar="PREFIX", help="Write PREFIX.exclude.tsv and the full tables.")
    add_settings(parser, CheckSettings)
    add_settings(parser, ColumnSettings)
    parser.set_defaults(all_traits=False, covar_names=None)


def run(args: argparse.Namespace) -> None:
    import admixlab as al

    if args.out:
        check_writable(f"{args.out}.exclude.tsv")
    source = run_in_place_of_genotypes(args) or study_from(args)
    ids = source.people.index
    result = al.check(
        source, traits_from(args, ids), covariates_from(args, ids), **settings_from(args, CheckSettings)
    )
    log.info(result.describe())
    if args.out:
        paths = result.save(args.out)
        log.info(wrote(paths))
        if len(result.flags):
            log.info(f"To leave out what was flagged, run infer with --exclude {paths[0]}.")
