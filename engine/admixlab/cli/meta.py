"""Combine cohorts' heritability, scans or association, by inverse variance."""

import argparse
import logging

from admixlab.cli.options import add_settings, settings_from
from admixlab.cli.saving import save
from admixlab.cli.traits import add_genes_option
from admixlab.core.settings.scan import BuildSettings
from admixlab.runtime.outputs import check_writable

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results",
        metavar="FILE",
        nargs="+",
        help="Each cohort's .h2.json, .scan.tsv or .gwas.tsv.gz, or a table of cohort, trait, h2 and h2_se.",
    )
    parser.add_argument(
        "--out",
        metavar="PREFIX",
        required=True,
        help="Write PREFIX.meta.json and PREFIX.meta.tsv; scans and association keep their own endings.",
    )
    parser.add_argument(
        "--same-trait",
        action="store_true",
        help="The cohorts' traits are one trait in the same units, though their names differ.",
    )
    add_genes_option(parser)
    add_settings(parser, BuildSettings)


def run(args: argparse.Namespace) -> None:
    import admixlab as al

    check_writable(f"{args.out}.meta.json")
    result = al.meta(
        args.results, same_trait=args.same_trait, genes=args.genes, **settings_from(args, BuildSettings)
    )
    log.info(f"Read {', '.join(args.results)}.")
    save(result, args.out)
