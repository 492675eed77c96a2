"""A trait and its covariates, matched to people by id and made ready for a model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self, TypeVar

import numpy as np
import pandas as pd

from admixlab.core.numbers import is_number, parse_numbers, why_not_a_number
from admixlab.core.people import STATUS_WORDS, match_ids
from admixlab.runtime.arrays import Floats, Integers, Mask
from admixlab.runtime.errors import InputError, Setting, blaming
from admixlab.runtime.wording import listed, loosely, plain_text, shown

Table = TypeVar("Table", pd.Series, pd.DataFrame)
MOST_CATEGORIES = 500
COLLINEAR = 1e-10  # the proportion of a column's variance that earlier columns must leave unexplained


@dataclass(frozen=True, eq=False)
class Matched:
    """The people who have the trait and every covariate, as increasing `positions` among the ids.

    y: 1 for a case and 0 for a control when `binary`.
    covariates: [person, column], without an intercept. The user's are centred, scaled and of full rank.
    notes: how the tables were read, and who and what was left out.
    """

    positions: Integers
    y: Floats
    covariates: Floats
    covariate_names: tuple[str, ...]
    binary: bool
    notes: tuple[str, ...]

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def adding(self, columns: Floats, names: Sequence[str]) -> Self:
        covariates = np.hstack([self.covariates, columns])
        return replace(self, covariates=covariates, covariate_names=(*self.covariate_names, *names))

    def keeping(self, kept: Mask, reason: str) -> Self:
        if kept.all():
            return self
        fewer = replace(
            self, positions=self.positions[kept], y=self.y[kept], covariates=self.covariates[kept]
        )
        return fewer.noting(f"Dropped {np.sum(~kept):,} of {len(kept):,} people {reason}.")

    def conditional_on(self, conditions: pd.DataFrame) -> Self:
        """`conditions` has a row for each position. Those that add nothing to the covariates are left out."""
        if not conditions.shape[1]:
            return self
        values = conditions.to_numpy(float)[self.positions]
        known = ~np.isnan(values).any(axis=1)
        if not known.any() or np.ptp(self.y[known]) < np.ptp(self.y) * self.binary:
            raise InputError(
                "Too few people have a genotype at every SNP conditioned on. Use fewer.", "condition"
            )
        both = self.adding(values, list(conditions)).noting(f"Conditional on {listed(conditions)}.")
        both = both.keeping(known, "who lack a genotype to condition on")
        kept = independent_columns(both.covariates)
        centred = both.covariates - both.covariates.mean(axis=0)
        return replace(
            both, covariates=centred[:, kept], covariate_names=tuple(compress(both.covariate_names, kept))
        )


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
    numbers = [str(number) for number in range(1, len(names) + 1)]
    for spellings, wanted in [
        (names, name),
        (map(str.lower, names), plain_text(name).lower()),
        (numbers, name),
    ]:
        if (found := list(spellings)).count(wanted) == 1:
            return table.iloc[:, found.index(wanted)]
    raise InputError(f"There is no trait {shown(name)} in {source}. Choose from: {listed(names)}.", "trait")


def named_traits(traits: pd.Series | pd.DataFrame) -> dict[str, pd.Series]:
    """One trait, or each column of a table."""
    if not isinstance(traits, pd.DataFrame):
        name = getattr(traits, "name", None)
        return {"trait" if name is None else str(name): traits}
    if traits.columns.astype(str).has_duplicates or traits.columns.empty:
        raise InputError("The table of traits needs at least one column, each with its own name.", "trait")
    return {str(name): column for name, column in traits.items()}


def match_people(
    ids: Iterable[str],
    trait: pd.Series,
    covariates: pd.DataFrame | pd.Series | None = None,
    cases_only_allowed: bool = False,
) -> Matched:
    """Match by id. Categories become indicators; constant and collinear covariates are dropped by name."""
    people = pd.Index(list(ids), dtype=str)
    if not isinstance(trait, pd.Series):
        raise InputError("The trait must be a pandas Series indexed by id.", "trait")
    what = _describe(trait, "trait" if trait.name is None else f"trait {shown(trait.name)}")
    with blaming("trait"):
        y = _trait_values(_aligned(trait, people, what), what)
    has_trait = y.notna().to_numpy()
    table = pd.DataFrame(index=people)
    if covariates is not None:
        with blaming("covar"):
            table = _aligned(pd.DataFrame(covariates), people, _describe(covariates, "table of covariates"))
    table, notes = _without_empty(table, has_trait)
    complete = has_trait & table.notna().all(axis=1).to_numpy()
    if not complete.any():
        raise InputError(
            f"No person has both the {what} and every covariate. Fill in what is missing.", "trait"
        )
    values = y.to_numpy()[complete]
    binary = bool(np.isin(values, [0, 1]).all())
    if np.ptp(values) == 0 and not (cases_only_allowed and values[0] == 1):
        raise InputError(
            f"The {what} is constant: {values[0]:g} for all {len(values):,} people. Choose a trait that"
            " varies.",
            "trait",
        )
    with blaming("covar"):
        design, dropped = _design(table[complete], _describe(covariates, "covariate"))
    analysed = (
        f"{complete.sum():,} of {len(people):,} people are analysed"
        + (f" ({values.sum():,.0f} cases)" if binary else "")
        + f": {(~has_trait).sum():,} lack the {what}"
        + (f", and {(has_trait & ~complete).sum():,} more a covariate." if table.shape[1] else ".")
    )
    matrix, names = design.to_numpy(float), tuple(design.columns)
    read = dict.fromkeys([*_reading_notes(trait), *_reading_notes(covariates)])
    return Matched(
        np.flatnonzero(complete), values, matrix, names, binary, (*read, analysed, *notes, *dropped)
    )


def independent_columns(matrix: Floats) -> Mask:
    """Which columns are independent of an intercept and of the columns before them."""
    centred = matrix - matrix.mean(axis=0)
    products = centred.T @ centred
    variances = products.diagonal().copy()
    kept = np.ptp(matrix, axis=0) > 1e-12 * np.abs(matrix).max(axis=0)
    for column in range(len(kept)):
        kept[column] &= products[column, column] > COLLINEAR * variances[column]
        if kept[column]:
            products -= np.outer(products[column], products[column] / products[column, column])
    return kept


def _reading_notes(table: pd.DataFrame | pd.Series | None) -> list[str]:
    """What the reader of a file said of the whole table, and of the columns that are used."""
    if table is None:
        return []
    columns = table.columns if isinstance(table, pd.DataFrame) else [table.name]
    return [note for column in ["", *columns] for note in table.attrs.get("notes", {}).get(column, ())]


def _describe(table: pd.DataFrame | pd.Series | None, what: str) -> str:
    return f"{what} in {table.attrs['source']}" if table is not None and "source" in table.attrs else what


def _aligned(table: Table, people: pd.Index, what: str) -> Table:
    if table.index.name is None and isinstance(table.index, pd.RangeIndex) and table.index.start == 0:
        raise InputError(f"The {what} is indexed by row number. People are matched by id: index it by id.")
    positions = match_ids(people, table.index.astype(str))
    if (positions < 0).all():
        raise InputError(
            f"The {what} has no person in common with the genotypes: its ids are like"
            f" {listed(table.index[:3])}, and theirs like {listed(people[:3])}. Index it by the same ids."
        )
    table = table[positions >= 0]
    table.attrs = {}  # pandas would copy every column's notes at each step
    table.index = people[positions[positions >= 0]]
    if table.index.has_duplicates:
        repeated = listed(table.index[table.index.duplicated()].unique(), 5)
        raise InputError(f"The {what} repeats the ids {repeated}. Keep one row for each person.")
    return table.reindex(people)


def _trait_values(trait: pd.Series, what: str) -> pd.Series:
    words = trait.dropna().astype(str).str.lower() if trait.dtype.kind not in "fiu" else None
    if words is not None and words.isin(STATUS_WORDS).all():
        return words.map(STATUS_WORDS).astype(float).reindex(trait.index)
    values = _numbers(trait, what, " A status is 0/1, 1/2 or case/control.")
    return values - 1 if set(values.dropna().unique()) == {1, 2} else values


def _numbers(column: pd.Series, what: str, hint: str = "") -> pd.Series:
    known = column.dropna()
    numbers = known.to_numpy(float) if known.dtype.kind in "fiub" else parse_numbers(known.map(str))
    if not (finite := np.isfinite(numbers)).all():
        person, value = known.index[finite.argmin()], str(known.iloc[finite.argmin()])
        raise InputError(
            f"The {what} is {shown(value)} for {shown(person)}, which {why_not_a_number(value)}"
            f" Write NA for what is missing.{hint}"
        )
    return pd.Series(numbers, known.index).reindex(column.index)


def _without_empty(table: pd.DataFrame, people: Mask) -> tuple[pd.DataFrame, list[str]]:
    empty = table[people].isna().all().to_numpy()
    notes = [f"Dropped covariates with no values: {listed(table.columns[empty])}."] if empty.any() else []
    return table.loc[:, ~empty], notes


def _design(table: pd.DataFrame, what: str) -> tuple[pd.DataFrame, list[str]]:
    if not table.shape[1]:
        return table, []
    parts = [_expanded(column, f"{what}, column {shown(name)},") for name, column in table.items()]
    design = pd.concat(parts, axis=1)
    constant = (design.min() == design.max()).to_numpy()
    kept = independent_columns(design.to_numpy(float))
    reasons = {"constant": constant, "collinear with earlier ones": ~kept & ~constant}
    notes = [
        f"Dropped covariates that are {reason}: {listed(design.columns[columns], 30)}."
        for reason, columns in reasons.items()
        if columns.any()
    ]
    design = design.loc[:, kept]
    if design.shape[1] > len(design) - 3:
        raise InputError(f"{design.shape[1]} covariates are too many for {len(design)} people. Use fewer.")
    return (design - design.mean()) / design.std(ddof=0), notes


def _expanded(column: pd.Series, what: str) -> pd.DataFrame:
    """A numeric column, or an indicator for each category but the first."""
    name = str(column.name)
    if column.dtype.kind in "fiub":
        return _numbers(column, what).to_frame(name)
    words = column.map(str).astype(str)
    if not isinstance(column.dtype, pd.CategoricalDtype) and words.map(is_number).mean() > 0.8:
        return _numbers(column, what, " To make categories, start each with a letter.").to_frame(name)
    codes, levels = pd.factorize(words.map(loosely), sort=True)
    if len(levels) > min(MOST_CATEGORIES, max(len(column) // 2, 2)):
        raise InputError(
            f"The {what} is text with {len(levels):,} different values, such as {shown(words.iloc[0])}."
            " Remove it, or give it as numbers or as a few categories."
        )
    indicators = {f"{name}={level}": codes == code for code, level in enumerate(levels) if code}
    return pd.DataFrame(indicators or {name: 1}, column.index, dtype=float)
