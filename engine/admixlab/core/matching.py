"""A trait and its covariates, matched to people by id and made ready for a model."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self, TypeVar

import numpy as np
import pandas as pd

from admixlab.core.covariates import covariate_design, independent_columns
from admixlab.core.people import match_ids
from admixlab.core.table_reading import TableReading
from admixlab.runtime.arrays import Floats, Integers, Mask
from admixlab.runtime.errors import InputError, blaming
from admixlab.runtime.wording import BY_ID, listed, shown

Table = TypeVar("Table", pd.Series, pd.DataFrame)
Trait = TypeVar("Trait", bound="Matched")


class ConstantTraitError(InputError):
    """A trait that cannot be analysed, since everyone has the same value."""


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


def match_each(columns: dict[str, pd.Series], match: Callable[[pd.Series], Trait]) -> dict[str, Trait]:
    """Traits that are constant or empty are skipped by name, as long as another is left."""
    matched = {}
    for name, column in columns.items():
        with suppress(ConstantTraitError):
            if column.notna().any():
                matched[name] = match(column)
    if not matched:
        match(next(iter(columns.values())))  # raises, and says why
    if skipped := [name for name in columns if name not in matched]:
        note = f"Skipped traits that are constant or have no values: {listed(skipped, 30)}."
        return {name: trait.noting(note) for name, trait in matched.items()}
    return matched


def match_people(
    ids: pd.Index | Sequence[str],
    trait: pd.Series,
    covariates: pd.DataFrame | pd.Series | None = None,
    cases_only_allowed: bool = False,
) -> Matched:
    """Match by id. Categories become indicators; constant and collinear covariates are dropped by name."""
    people = pd.Index(ids, dtype=str).rename(None)
    if not isinstance(trait, pd.Series):
        raise InputError("The trait must be a pandas Series indexed by id.", "trait")
    what = _describe(trait, "trait" if trait.name is None else f"trait {shown(trait.name)}")
    of_trait, of_covariates = TableReading.of(trait), TableReading.of(covariates)
    with blaming("trait"):
        y = of_trait.trait(_aligned(trait, people, what), what)
    has_trait = y.notna().to_numpy()
    if not has_trait.any():
        raise InputError(f"The {what} has no value for any of the people. Choose another column.", "trait")
    table = pd.DataFrame(index=people)
    if covariates is not None:
        with blaming("covar"):
            table = _aligned(pd.DataFrame(covariates), people, _describe(covariates, "table of covariates"))
            table = of_covariates.covariates(table, has_trait, _describe(covariates, "covariate"))
    table, notes = _without_empty(table, has_trait)
    complete = has_trait & table.notna().all(axis=1).to_numpy()
    if not complete.any():
        raise InputError(
            f"No person has both the {what} and every covariate. Fill in what is missing.", "trait"
        )
    values = y.to_numpy()[complete]
    binary = bool(np.isin(values, [0, 1]).all()) and not of_trait.chosen.says("quantitative", trait.name)
    if np.ptp(values) == 0 and not (cases_only_allowed and values[0] == 1):
        raise ConstantTraitError(
            f"The {what} is constant: {values[0]:g} for all {len(values):,} people. Choose a trait that"
            " varies.",
            "trait",
        )
    with blaming("covar"):
        design, fitted = covariate_design(
            table[complete], values, of_covariates.chosen, _describe(covariates, "covariate")
        )
    why_not = f": {(~has_trait).sum():,} lack the {what}" + (
        f", and {(has_trait & ~complete).sum():,} more a covariate." if table.shape[1] else "."
    )
    analysed = (
        f"{complete.sum():,} of {len(people):,} people are analysed"
        + (f" ({values.sum():,.0f} cases)" if binary else "")
        + ("." if complete.all() else why_not)
    )
    matrix, names = design.to_numpy(float), tuple(design.columns)
    kind = f"{trait.name or 'The trait'} is analysed as {'cases and controls' if binary else 'a quantity'}."
    lacking = {"the trait": ~has_trait} | {
        name: has_trait & own.isna().to_numpy() for name, own in table.items()
    }
    who = [f"for {name}, {listed(people[lost], 3)}" for name, lost in lacking.items() if lost.any()]
    read = [*dict.fromkeys([*of_trait.notes, *of_covariates.notes]), kind, analysed]
    read += [f"{BY_ID}left out for lack of a value: {'; '.join(who)}."] if who else []
    return Matched(np.flatnonzero(complete), values, matrix, names, binary, (*read, *notes, *fitted))


def _describe(table: pd.DataFrame | pd.Series | None, what: str) -> str:
    return f"{what} in {table.attrs['source']}" if table is not None and "source" in table.attrs else what


def _aligned(table: Table, people: pd.Index, what: str) -> Table:
    index = table.index
    if index.name is None and index.dtype.kind in "iu" and len(index) and index.min() < len(index):
        raise InputError(
            f"The {what} seems indexed by row number. People are matched by id: index it by id, and if the"
            " ids are these numbers, give the index a name."
        )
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


def _without_empty(table: pd.DataFrame, people: Mask) -> tuple[pd.DataFrame, list[str]]:
    empty = table[people].isna().all().to_numpy()
    notes = [f"Dropped covariates with no values: {listed(table.columns[empty])}."] if empty.any() else []
    return table.loc[:, ~empty], notes
