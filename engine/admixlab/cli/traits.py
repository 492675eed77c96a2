"""The options that the analyses share, and reading the traits and covariates that they name."""

import argparse
from typing import TYPE_CHECKING

from admixlab.cli.options import add_settings, list_items, settings_from
from admixlab.cli.runs import add_run_argument
from admixlab.core.settings.columns import NAMING, ColumnSettings
from admixlab.runtime.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def add_analysis_options(
    parser: argparse.ArgumentParser, run_needed: bool, snps: str | None, out: str
) -> None:
    """`snps` and `out` are the help of those options."""
    add_run_argument(parser, run_needed)
    parser.add_argument("--out", metavar="PREFIX", required=True, help=out)
    parser.add_argument("--pheno", metavar="FILE", help="Traits by id (default: the status in the run).")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--trait", metavar="NAME", nargs="+", help="The trait or traits of --pheno to use.")
    which.add_argument("--all-traits", action="store_true", help="Use every trait of --pheno.")
    parser.add_argument("--covar", metavar="FILE", help="Covariates by id.")
    parser.add_argument(
        "--covar-names", metavar="A[,B]", help="The columns of --covar to use (default: all)."
    )
    if snps:
        parser.add_argument("--snps", metavar="GENOTYPES", nargs="+", help=snps)
    add_settings(parser, ColumnSettings)


def add_variants_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--genotypes",
        metavar="FILE",
        nargs="+",
        required=True,
        help="The run's people, at any variants, typed or imputed.",
    )


def add_kinship_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--kinship",
        metavar="FILE",
        help="Relatives in place of the run's own: GCTA's .grm.bin or .grm.sp, a KING table, two ids and "
        "their relatedness, or none.",
    )


def add_genes_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--genes",
        metavar="FILE",
        help="A GTF, GFF3 or BED file (default: Ensembl's genes, for a human build).",
    )


def traits_from(args: argparse.Namespace, ids: "pd.Index") -> "pd.Series | pd.DataFrame | None":
    """One trait, a table of several, or None for the status in the run."""
    import pandas as pd

    from admixlab.core.traits import choose_trait

    if not args.pheno:
        if args.all_traits or args.trait not in (None, ["status"]):
            raise InputError("A trait is chosen from a file. Give it with --pheno.", "trait")
        return None
    table = _table(args, ids, "trait")
    if args.all_traits:
        return table
    chosen = [choose_trait(table, name, args.pheno) for name in args.trait or [None]]
    return chosen[0] if len(chosen) == 1 else pd.concat(chosen, axis=1)


def covariates_from(args: argparse.Namespace, ids: "pd.Index") -> "pd.DataFrame | None":
    from admixlab.core.traits import choose_column

    if not args.covar:
        if args.covar_names:
            raise InputError("Covariates are chosen from a file. Give it with --covar.", "covar")
        return None
    table = _table(args, ids, "covariate")
    if not args.covar_names:
        return table
    names = [choose_column(table, name, "covariate").name for name in list_items(args.covar_names)]
    return table[list(dict.fromkeys(names))]


def _table(args: argparse.Namespace, ids: "pd.Index", kind: str) -> "pd.DataFrame":
    """The choices about columns serve both tables, so a name that one lacks must be in the other."""
    from admixlab.io.person_tables import read_values

    chosen = ColumnSettings(**settings_from(args, ColumnSettings))
    paths = {"trait": args.pheno, "covariate": args.covar}
    table = read_values(paths.pop(kind), ids, kind, chosen)
    if any(getattr(chosen, name) != table.attrs["choices"].get(name, []) for name in NAMING):
        others = [read_values(path, ids, other, chosen) for other, path in paths.items() if path]
        chosen.require_among(name for each in (table, *others) for name in each.columns)
    return table
