"""Test each variant against a trait, by the ancestry of its alleles."""

import argparse

from admixlab.cli.options import add_settings, settings_from
from admixlab.cli.runs import run_from
from admixlab.cli.saving import save_each
from admixlab.cli.traits import (
    add_analysis_options,
    add_kinship_option,
    add_variants_option,
    covariates_from,
    traits_from,
)
from admixlab.core.settings.gwas import GwasSettings
from admixlab.runtime.outputs import check_writable


def configure(parser: argparse.ArgumentParser) -> None:
    add_analysis_options(
        parser,
        run_needed=True,
        snps=None,
        out="Write PREFIX.gwas.tsv.gz and PREFIX.gwas.json; with several traits, PREFIX.TRAIT.gwas.tsv.gz.",
    )
    add_variants_option(parser)
    add_kinship_option(parser)
    add_settings(parser, GwasSettings)


def run(args: argparse.Namespace) -> None:
    import admixlab as al

    check_writable(f"{args.out}.gwas.tsv.gz")
    opened = run_from(args)
    ids, settings = opened.people.index, settings_from(args, GwasSettings)
    traits, covariates = traits_from(args, ids), covariates_from(args, ids)
    save_each(al.gwas(opened, args.genotypes, traits, covariates, kinship=args.kinship, **settings), args.out)
