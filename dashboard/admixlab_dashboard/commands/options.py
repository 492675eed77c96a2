"""The options that `plot` and `report` share."""

import argparse
from typing import Any

from admixlab.cli.options import add_settings, list_items
from admixlab.cli.traits import add_genes_option, add_kinship_option
from admixlab.runtime.settings import Settings
from admixlab_dashboard.paper.options import FILES


def add_subject_options(parser: Any, groups: dict[str, type[Settings]]) -> None:
    parser.add_argument("--person", metavar="ID", nargs="+", help="Whose tracks or karyogram to draw.")
    parser.add_argument("--pheno", metavar="FILE", help="Traits by id (default: the status in the run).")
    parser.add_argument("--covar", metavar="FILE", help="Covariates by id.")
    parser.add_argument("--covar-names", metavar="A[,B]", help="The columns of --covar (default: all).")
    parser.add_argument(
        "--genotypes", metavar="FILE", nargs="+", help="For association and fine-mapping, and as in h2."
    )
    parser.add_argument("--snps", metavar="FILE", nargs="+", help="For SNP heritability, or --condition.")
    add_kinship_option(parser)
    add_genes_option(parser)
    parser.add_argument("--regions", metavar="FILE", help="A BED file of regions, for heritability.")
    parser.add_argument(
        "--results",
        metavar="FILE",
        nargs="+",
        help="Saved analyses (.json) to show, in place of computing them.",
    )
    added: list[str] = []
    for title, group in groups.items():
        add_settings(parser.add_argument_group(title), group, without=added)
        added += group.names()


def subject_arguments(args: argparse.Namespace, groups: dict[str, type[Settings]]) -> dict[str, Any]:
    names = ["run", "pheno", "covar", "person", "results", *FILES]
    names += [name for group in groups.values() for name in group.names()]
    columns = args.covar_names and list_items(args.covar_names)
    return {name: getattr(args, name) for name in names if name in args} | {"covar_names": columns}
