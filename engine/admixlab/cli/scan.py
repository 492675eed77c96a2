"""Scan a run for loci where ancestry goes with a trait."""

import argparse
import logging
import re
from collections.abc import Iterable

from admixlab.cli.covariates import add_covariate_options, covariates_from
from admixlab.cli.options import add_settings, settings_from
from admixlab.errors import InputError
from admixlab.outputs import check_writable
from admixlab.settings.scan import ScanSettings

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="A file from infer or import.")
    parser.add_argument("--pheno", metavar="FILE", help="Traits by id (default: the status in the run).")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--trait", metavar="NAME", nargs="+", help="The trait or traits of --pheno to scan.")
    which.add_argument("--all-traits", action="store_true", help="Scan every trait of --pheno.")
    add_covariate_options(parser)
    parser.add_argument(
        "--kinship",
        metavar="FILE",
        help="Allow for relatives: GCTA's .grm.bin, a KING table, or two ids and their relatedness.",
    )
    parser.add_argument(
        "--snps", metavar="GENOTYPES", nargs="+", help="Genotypes of the SNPs in --condition."
    )
    parser.add_argument(
        "--out",
        metavar="PREFIX",
        required=True,
        help="Write PREFIX.scan.tsv and PREFIX.scan.json; with several traits, PREFIX.TRAIT.scan.tsv.",
    )
    add_settings(parser, ScanSettings)


def run(args: argparse.Namespace) -> None:
    import pandas as pd

    import admixlab as al
    from admixlab.traits import choose_trait

    if not args.pheno and (args.all_traits or args.trait not in (None, ["status"])):
        raise InputError("A trait is chosen from a file. Give it with --pheno.", "trait")
    check_writable(f"{args.out}.scan.tsv")
    opened = al.open_run(args.run)
    log.info(f"Read {args.run}: {opened!r}.")
    ids, traits = opened.people.index, None
    if args.pheno:
        traits = al.read_traits(args.pheno, ids)
        if not args.all_traits:
            chosen = [choose_trait(traits, name, args.pheno) for name in args.trait or [None]]
            traits = chosen[0] if len(chosen) == 1 else pd.concat(chosen, axis=1)
    prefixes = _prefixes(args.out, traits.columns) if isinstance(traits, pd.DataFrame) else [args.out]
    covariates = covariates_from(args, ids)
    settings = settings_from(args, ScanSettings)
    result = al.scan(opened, traits, covariates, kinship=args.kinship, snps=args.snps, **settings)
    for prefix, scan in zip(prefixes, result.values() if isinstance(result, dict) else [result], strict=True):
        scan.save(prefix)
        log.info(f"{scan.describe()}\nWrote {prefix}.scan.tsv and {prefix}.scan.json.")


def _prefixes(out: str, traits: Iterable[object]) -> list[str]:
    """A trait's name must not steer where a file goes. Names that would then clash are numbered."""
    names = [re.sub(r"[^\w-]+", "_", str(trait))[:80] for trait in traits]
    if len({name.lower() for name in names}) < len(names):
        names = [f"{number}_{name}" for number, name in enumerate(names, 1)]
    return [f"{out}.{name}" for name in names]
