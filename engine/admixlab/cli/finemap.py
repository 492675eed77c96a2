"""Find the variants and genes behind a trait's peaks."""

import argparse

from admixlab.cli.options import add_settings, settings_from
from admixlab.cli.traits import (
    add_analysis_options,
    add_genes_option,
    add_kinship_option,
    covariates_from,
    run_from,
    save_each,
    traits_from,
)
from admixlab.core.settings.finemap import FinemapSettings
from admixlab.runtime.outputs import check_writable


def configure(parser: argparse.ArgumentParser) -> None:
    add_analysis_options(
        parser, run_needed=True, snps=None, out="Write PREFIX.finemap.tsv and PREFIX.finemap.json."
    )
    parser.add_argument(
        "--genotypes", metavar="FILE", nargs="+", required=True, help="The run's people, at any variants."
    )
    add_kinship_option(parser)
    add_genes_option(parser)
    add_settings(parser, FinemapSettings)


def run(args: argparse.Namespace) -> None:
    import admixlab as al

    check_writable(f"{args.out}.finemap.tsv")
    opened = run_from(args)
    trait, covariates = (read(args, opened.people.index) for read in (traits_from, covariates_from))
    settings = settings_from(args, FinemapSettings)
    result = al.finemap(
        opened, args.genotypes, trait, covariates, kinship=args.kinship, genes=args.genes, **settings
    )
    save_each(result, args.out)
