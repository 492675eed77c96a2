"""Estimate heritability from local ancestry, and from SNPs beside it."""

import argparse

from admixlab.cli.options import add_settings, settings_from
from admixlab.cli.runs import run_from
from admixlab.cli.saving import save
from admixlab.cli.traits import (
    add_analysis_options,
    add_kinship_option,
    covariates_from,
    traits_from,
)
from admixlab.core.settings.h2 import HeritabilitySettings
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.outputs import check_writable


def configure(parser: argparse.ArgumentParser) -> None:
    add_analysis_options(
        parser,
        run_needed=False,
        snps="Also estimate SNP heritability; with no run, only that.",
        out="Write PREFIX.h2.json, PREFIX.chromosomes.tsv and more.",
    )
    parser.add_argument(
        "--genotypes",
        metavar="GENOTYPES",
        nargs="+",
        help="SNPs for --pcs and --max-relatedness and, if the run has none, relatives and typed causes.",
    )
    add_kinship_option(parser)
    parser.add_argument("--regions", metavar="FILE", help="A BED file of regions to estimate one by one.")
    add_settings(parser, HeritabilitySettings)


def run(args: argparse.Namespace) -> None:
    import admixlab as al
    from admixlab.io.genotypes import read_people

    settings = HeritabilitySettings(**settings_from(args, HeritabilitySettings)).changed()
    if not (args.run or args.snps):
        raise InputError(["Give a run, or ", Setting("snps"), " for SNP heritability alone."], "run")
    check_writable(f"{args.out}.h2.json")
    opened = run_from(args) if args.run else None
    ids = (opened.people if opened else read_people(args.snps[0])).index
    traits, covariates = traits_from(args, ids), covariates_from(args, ids)
    files = {"snps": args.snps, "genotypes": args.genotypes, "kinship": args.kinship, "regions": args.regions}
    save(al.heritability(opened, traits, covariates, **files, **settings), args.out)
