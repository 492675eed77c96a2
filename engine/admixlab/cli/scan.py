"""Admixture mapping: scan a run for loci where local ancestry is associated with a trait."""

import argparse

from admixlab.cli.options import add_settings, settings_from
from admixlab.cli.runs import run_from
from admixlab.cli.saving import save_each
from admixlab.cli.traits import (
    add_analysis_options,
    add_genes_option,
    add_kinship_option,
    covariates_from,
    traits_from,
)
from admixlab.core.settings.scan import ScanSettings
from admixlab.runtime.outputs import check_writable


def configure(parser: argparse.ArgumentParser) -> None:
    add_analysis_options(
        parser,
        run_needed=True,
        snps="Genotypes of the SNPs in --condition.",
        out="Write PREFIX.scan.tsv and PREFIX.scan.json; with several traits, PREFIX.TRAIT.scan.tsv.",
    )
    add_kinship_option(parser)
    add_genes_option(parser)
    add_settings(parser, ScanSettings)


def run(args: argparse.Namespace) -> None:
    import admixlab as al

    check_writable(f"{args.out}.scan.tsv")
    opened = run_from(args)
    ids = opened.people.index
    traits = traits_from(args, ids)
    covariates = covariates_from(args, ids)
    settings = settings_from(args, ScanSettings)
    result = al.scan(
        opened, traits, covariates, kinship=args.kinship, snps=args.snps, genes=args.genes, **settings
    )
    save_each(result, args.out)
