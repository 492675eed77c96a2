"""Fine-map a trait's peaks to credible sets of variants, and their genes."""

import argparse

from admixlab.cli.options import add_settings, settings_from
from admixlab.cli.runs import run_from
from admixlab.cli.saving import save_each
from admixlab.cli.traits import (
    add_analysis_options,
    add_genes_option,
    add_kinship_option,
    add_variants_option,
    covariates_from,
    traits_from,
)
from admixlab.core.settings.finemap import FinemapSettings
from admixlab.runtime.outputs import check_writable


def configure(parser: argparse.ArgumentParser) -> None:
    add_analysis_options(
        parser, run_needed=True, snps=None, out="Write PREFIX.finemap.tsv and PREFIX.finemap.json."
    )
    add_variants_option(parser)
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
