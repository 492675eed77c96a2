"""Compute polygenic scores, whole and by ancestry."""

import argparse

from admixlab.cli.options import add_settings, settings_from
from admixlab.cli.runs import add_run_argument, run_from
from admixlab.cli.saving import save
from admixlab.cli.traits import add_variants_option
from admixlab.core.settings.finemap import ScoreSettings
from admixlab.runtime.outputs import check_writable


def configure(parser: argparse.ArgumentParser) -> None:
    add_run_argument(parser)
    add_variants_option(parser)
    parser.add_argument(
        "--weights",
        metavar="FILE",
        required=True,
        help="A scoring file of the PGS Catalog. A column effect_weight_NAME holds one ancestry's weights.",
    )
    parser.add_argument(
        "--out", metavar="PREFIX", required=True, help="Write PREFIX.score.tsv and PREFIX.score.json."
    )
    add_settings(parser, ScoreSettings)


def run(args: argparse.Namespace) -> None:
    import admixlab as al

    check_writable(f"{args.out}.score.tsv")
    result = al.score(run_from(args), args.genotypes, args.weights, **settings_from(args, ScoreSettings))
    save(result, args.out)
