"""The options that give covariates."""

import argparse
from typing import TYPE_CHECKING

from admixlab.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def add_covariate_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--covar", metavar="FILE", help="Covariates by id.")
    parser.add_argument(
        "--covar-names", metavar="A[,B]", help="The columns of --covar to use (default: all)."
    )


def covariates_from(args: argparse.Namespace, ids: "pd.Index") -> "pd.DataFrame | None":
    from admixlab.io.person_tables import read_covariates
    from admixlab.io.text import listed

    if not args.covar:
        if args.covar_names:
            raise InputError("--covar-names chooses columns of a file. Give it with --covar.", "covar")
        return None
    table = read_covariates(args.covar, ids)
    if not args.covar_names:
        return table
    names = [name.strip() for name in args.covar_names.split(",")]
    if unknown := [name for name in names if name not in table]:
        raise InputError(
            f"{args.covar} has no covariate {listed(unknown)}. Choose from: {listed(table.columns)}.", "covar"
        )
    return table[list(dict.fromkeys(names))]
