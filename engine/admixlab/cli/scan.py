"""Scan a run for loci where ancestry goes with a trait."""

import argparse
import logging

from admixlab.cli.options import add_settings, settings_from
from admixlab.cli.traits import add_analysis_options, covariates_from, run_from, traits_from
from admixlab.core.settings.scan import ScanSettings
from admixlab.runtime.outputs import check_writable, file_words

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    add_analysis_options(
        parser,
        run_needed=True,
        snps="Genotypes of the SNPs in --condition.",
        out="Write PREFIX.scan.tsv and PREFIX.scan.json; with several traits, PREFIX.TRAIT.scan.tsv.",
    )
    parser.add_argument(
        "--kinship",
        metavar="FILE",
        help="Allow for relatives: GCTA's .grm.bin, a KING table, or two ids and their relatedness.",
    )
    add_settings(parser, ScanSettings)


def run(args: argparse.Namespace) -> None:
    import pandas as pd

    import admixlab as al

    check_writable(f"{args.out}.scan.tsv")
    opened = run_from(args)
    ids = opened.people.index
    traits = traits_from(args, ids)
    prefixes = [args.out]
    if isinstance(traits, pd.DataFrame):
        prefixes = [f"{args.out}.{word}" for word in file_words(traits.columns)]
    covariates = covariates_from(args, ids)
    settings = settings_from(args, ScanSettings)
    result = al.scan(opened, traits, covariates, kinship=args.kinship, snps=args.snps, **settings)
    for prefix, scan in zip(prefixes, result.values() if isinstance(result, dict) else [result], strict=True):
        paths = scan.save(prefix)
        log.info(f"{scan.describe()}\nWrote {' and '.join(map(str, paths))}.")
