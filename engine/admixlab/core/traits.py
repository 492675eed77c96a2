"""Choosing traits, and other columns, from a table."""

import pandas as pd

from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.wording import listed, loosely, plain_text, shown


def status_trait(people: pd.DataFrame, cases_only_allowed: bool = False) -> pd.Series:
    """The default trait: the status that came with the genotypes."""
    status = people.get("status")
    if status is not None and (status == 1).any() and (cases_only_allowed or (status == 0).any()):
        return status
    lacking = "status with cases" if cases_only_allowed else "cases and controls"
    raise InputError(
        [f"No {lacking} came with the genotypes. Give a trait with ", Setting("trait"), "."], "trait"
    )


def choose_trait(table: pd.DataFrame, name: str | None = None, source: object = "the table") -> pd.Series:
    """The column `name`, in any letter case or by its number from 1; without a name, the only column."""
    names = [str(column) for column in table.columns]
    source = table.attrs.get("source", source)
    if name is None:
        if len(names) == 1:
            return table.iloc[:, 0]
        raise InputError(
            [
                f"There are several traits in {source}: {listed(names)}. Choose one with ",
                Setting("trait_name"),
                ".",
            ],
            "trait",
        )
    return choose_column(table, name, "trait", source)


def choose_column(table: pd.DataFrame, name: str, kind: str, source: object = "the table") -> pd.Series:
    names, source = [str(column) for column in table.columns], table.attrs.get("source", source)
    numbers = [str(number) for number in range(1, len(names) + 1)]
    for spellings, wanted in [
        (names, name),
        (map(loosely, names), loosely(plain_text(name))),
        (numbers, name),
    ]:
        if (found := list(spellings)).count(wanted) == 1:
            return table.iloc[:, found.index(wanted)]
    cause = f"There is no {kind} {shown(name)} in {source}. Choose from: {listed(names, 30)}."
    raise InputError(cause, {"trait": "trait", "covariate": "covar"}.get(kind))


def named_traits(traits: pd.Series | pd.DataFrame) -> dict[str, pd.Series]:
    """One trait, or each column of a table."""
    if not isinstance(traits, pd.DataFrame):
        name = getattr(traits, "name", None)
        return {"trait" if name is None else str(name): traits}
    if traits.columns.astype(str).has_duplicates or traits.columns.empty:
        raise InputError("The table of traits needs at least one column, each with its own name.", "trait")
    return {str(name): column for name, column in traits.items()}
