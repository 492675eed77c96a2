"""Estimate heritability from local ancestry, and from SNPs beside it."""

import argparse
import logging

from admixlab.cli.options import add_settings, settings_from
from admixlab.errors import InputError
from admixlab.outputs import check_writable
from admixlab.settings.h2 import HeritabilitySettings

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", nargs="?", help="A file from infer or import.")
    parser.add_argument("--pheno", metavar="FILE", help="Traits by id (default: the status in the run).")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--trait", metavar="NAME", nargs="+", help="The trait or traits of --pheno to fit.")
    which.add_argument("--all-traits", action="store_true", help="Fit every trait of --pheno.")
    parser.add_argument("--covar", metavar="FILE", help="Covariates by id.")
    parser.add_argument(
        "--snps",
        metavar="GENOTYPES",
        nargs="+",
        help="Also estimate SNP heritability; with no run, only that.",
    )
    parser.add_argument(
        "--genotypes",
        metavar="GENOTYPES",
        nargs="+",
        help="SNPs for --pcs and --max-relatedness (default: those of --snps, or else the run's markers).",
    )
    parser.add_argument("--regions", metavar="FILE", help="A BED file of regions to estimate one by one.")
    parser.add_argument(
        "--out",
        metavar="PREFIX",
        required=True,
        help="Write PREFIX.h2.json, PREFIX.chromosomes.tsv and more.",
    )
    add_settings(parser, HeritabilitySettings)


def run(args: argparse.Namespace) -> None:
    import pandas as pd

    import admixlab as al
    from admixlab.io.genotypes import read_people
    from admixlab.traits import choose_trait

    settings = HeritabilitySettings(**settings_from(args, HeritabilitySettings)).changed()
    if not (args.run or args.snps):
        raise InputError("Give a run, or --snps for SNP heritability alone.", "run")
    if not args.pheno and (args.all_traits or args.trait not in (None, ["status"])):
        raise InputError("A trait is chosen from a file. Give it with --pheno.", "trait")
    check_writable(f"{args.out}.h2.json")
    opened = al.open_run(args.run) if args.run else None
    if opened:
        log.info(f"Read {args.run}: {opened!r}.")
    ids, traits = (opened.people if opened else read_people(args.snps[0])).index, None
    if args.pheno:
        traits = al.read_traits(args.pheno, ids)
        if not args.all_traits:
            chosen = [choose_trait(traits, name, args.pheno) for name in args.trait or [None]]
            traits = chosen[0] if len(chosen) == 1 else pd.concat(chosen, axis=1)
    covariates = al.read_covariates(args.covar, ids) if args.covar else None
    files = {"snps": args.snps, "genotypes": args.genotypes, "regions": args.regions}
    result = al.heritability(opened, traits, covariates, **files, **settings)
    paths = result.save(args.out)
    log.info(f"{result.describe()}\nWrote {', '.join(paths)}.")
