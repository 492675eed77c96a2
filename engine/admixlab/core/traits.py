"""A trait and its covariates, matched to people by id and made ready for a model."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self, TypeVar

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from admixlab.core.columns import declared_kind, open_question, without_missing
from admixlab.core.numbers import is_number, parse_numbers, why_not_a_number
from admixlab.core.odd_values import odd_values
from admixlab.core.people import STATUS_WORDS, match_ids
from admixlab.core.settings.columns import ColumnSettings
from admixlab.runtime.arrays import Floats, Integers, Mask
from admixlab.runtime.errors import InputError, Setting, blaming
from admixlab.runtime.wording import BY_ID, listed, loosely, plain_text, shown

Table = TypeVar("Table", pd.Series, pd.DataFrame)
MOST_CATEGORIES, FEW_CATEGORIES = 500, 10
_AGE = re.compile(r"(?<![a-z])age(?![a-z])", re.IGNORECASE)
Trait = TypeVar("Trait", bound="Matched")
COLLINEAR = 1e-10  # the proportion of a column's variance that earlier columns must leave unexplained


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
    of_trait, of_covariates = _TableReading.of(trait), _TableReading.of(covariates)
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
        design, fitted = _design(
            table[complete], values, of_covariates.chosen, _describe(covariates, "covariate")
        )
    analysed = (
        f"{complete.sum():,} of {len(people):,} people are analysed"
        + (f" ({values.sum():,.0f} cases)" if binary else "")
        + f": {(~has_trait).sum():,} lack the {what}"
        + (f", and {(has_trait & ~complete).sum():,} more a covariate." if table.shape[1] else ".")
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


@dataclass
class _TableReading:
    """What the reader of a table left in its `attrs`, and the notes that follow from using its columns."""

    chosen: ColumnSettings
    unsettled: list[str]
    notes: list[str]

    @classmethod
    def of(cls, table: pd.DataFrame | pd.Series | None) -> Self:
        attrs = {} if table is None else table.attrs
        columns = table.columns if isinstance(table, pd.DataFrame) else [getattr(table, "name", None)]
        notes = [note for column in ["", *columns] for note in attrs.get("notes", {}).get(column, ())]
        return cls(ColumnSettings(**attrs.get("choices", {})), attrs.get("unsettled", []), notes)

    def trait(self, column: pd.Series, what: str) -> pd.Series:
        column, kind = self._settled(column, True, what), declared_kind(self.chosen, column.name)
        if kind == "categorical":
            raise InputError(f"The {what} cannot be categories. Give a quantity, or cases and controls.")
        words = (
            column.dropna().astype(str).str.strip().str.lower() if column.dtype.kind not in "fiu" else None
        )
        if words is not None and words.isin(STATUS_WORDS).all():
            return words.map(STATUS_WORDS).astype(float).reindex(column.index)
        values = self._plausible(_numbers(column, what, " A status is 0/1, 1/2 or case/control."))
        levels = set(values.dropna().unique()[:4])
        if kind == "status" and not levels <= {0, 1, 2}:
            raise InputError(f"The {what} is not a status: it has other values than 0, 1 and 2.")
        if 2 in levels and (kind == "status" or (levels == {1, 2} and not kind)):
            return values.mask(values == 0) - 1
        return values

    def covariates(self, table: pd.DataFrame, used: Mask, what: str) -> pd.DataFrame:
        """Each column as numbers, or as text for categories."""
        columns = [
            self._covariate(own, used, f"{what}, column {shown(name)},") for name, own in table.items()
        ]
        return pd.concat(columns, axis=1) if columns else table

    def _covariate(self, column: pd.Series, used: Mask, what: str) -> pd.Series:
        column, kind = self._settled(column, False, what), declared_kind(self.chosen, column.name)
        if kind == "categorical" or (not kind and isinstance(column.dtype, pd.CategoricalDtype)):
            return _as_text(column)
        if column.dtype.kind in "fiub":
            return self._plausible(_numbers(column, what), covariate=True)
        words = column[used].dropna().map(str).value_counts()
        numeric = words[[is_number(word) for word in words.index]]
        if not kind and numeric.sum() <= 0.8 * words.sum() and len(numeric) <= FEW_CATEGORIES:
            return _as_text(column)
        hint: list[str | Setting] = [
            " If these are categories, read the table with ",
            Setting("categorical", [str(column.name)]),
            ".",
        ]
        return self._plausible(_numbers(column.where(used), what, *hint), covariate=True)

    def _settled(self, column: pd.Series, trait: bool, what: str) -> pd.Series:
        if column.name in self.unsettled and (question := open_question(column, self.chosen, trait, what)):
            raise question
        return without_missing(column, self.chosen, self.notes)

    def _plausible(self, values: pd.Series, covariate: bool = False) -> pd.Series:
        """Less what cannot belong. A category may have any number, such as 99 for "other"."""
        if self.chosen.says("as_written", values.name):
            return values
        odd = odd_values(values.to_numpy(), covariate)
        if (
            odd.any()
            and covariate
            and not self.chosen.says("quantitative", values.name)
            and _numbered(values)
        ):
            odd &= ((values < 0) | values.isin([999, 9999, 99999])).to_numpy()
        groups = values[odd].groupby(values[odd]).groups
        named = [f"{value:.7g} ({listed(ids, 3)})" for value, ids in list(groups.items())[:10]]
        if named:
            name = values.name or "the trait"
            self.notes += [
                f"In {name}, {odd.sum():,} of the values cannot belong with the rest, and are set aside."
                " Correct them or, if they are real, have the column read as written.",
                f"{BY_ID}set aside in {name}: {', '.join(named)}{' and others' * (len(groups) > 10)}.",
            ]
        return values.mask(odd)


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


def _as_text(column: pd.Series) -> pd.Series:
    spelling = "{:.15g}".format if column.dtype.kind == "f" else str
    return column.astype(object).map(spelling, na_action="ignore").astype(object)


def _numbers(column: pd.Series, what: str, *hint: str | Setting) -> pd.Series:
    known = column.dropna()
    numbers = known.to_numpy(float) if known.dtype.kind in "fiub" else parse_numbers(known.map(str))
    if not (finite := np.isfinite(numbers)).all():
        person, value = known.index[finite.argmin()], str(known.iloc[finite.argmin()])
        cause = f"The {what} is {shown(value)} for {shown(person)}, which {why_not_a_number(value)}"
        raise InputError([cause, " Write NA for what is missing.", *hint])
    return pd.Series(numbers, known.index, name=column.name).reindex(column.index)


def _without_empty(table: pd.DataFrame, people: Mask) -> tuple[pd.DataFrame, list[str]]:
    empty = table[people].isna().all().to_numpy()
    notes = [f"Dropped covariates with no values: {listed(table.columns[empty])}."] if empty.any() else []
    return table.loc[:, ~empty], notes


def _design(
    table: pd.DataFrame, y: Floats, chosen: ColumnSettings, what: str
) -> tuple[pd.DataFrame, list[str]]:
    if not table.shape[1]:
        return table, []
    parts, quantities, categories = [], [], []
    for name, column in table.items():
        if column.dtype.kind == "f" and (chosen.says("quantitative", name) or not _numbered(column, y)):
            parts.append(column.to_frame(str(name)))
            quantities.append(name)
        else:
            parts.append(_indicators(_as_text(column), f"{what}, column {shown(name)},"))
            levels = parts[-1].shape[1] + (column.nunique() > 1)
            categories.append(f"{name} ({levels}{', numbered' * (column.dtype.kind == 'f')})")
    design = pd.concat(parts, axis=1)
    constant = (design.min() == design.max()).to_numpy()
    kept = independent_columns(design.to_numpy(float))
    reasons = {"constant": constant, "collinear with earlier ones": ~kept & ~constant}
    kinds = {"quantities": quantities, "categories": categories}
    notes = [f"Covariates fitted as {kind}: {listed(names, 50)}." for kind, names in kinds.items() if names]
    notes += [
        f"Dropped covariates that are {reason}: {listed(design.columns[columns], 30)}."
        for reason, columns in reasons.items()
        if columns.any()
    ]
    design = design.loc[:, kept]
    if design.shape[1] > len(design) - 3:
        raise InputError(f"{design.shape[1]} covariates are too many for {len(design)} people. Use fewer.")
    return (design - design.mean()) / design.std(ddof=0), notes


def _numbered(column: pd.Series, y: Floats | None = None) -> bool:
    """Whether to fit whole numbers as categories, which adjusts for all that a slope does, and is right
    for sites too. It costs a parameter for each, so many that do not count from 1 must earn it.
    """
    x = column.dropna().to_numpy()
    if (x % 1).any() or _AGE.search(str(column.name)):
        return False
    levels, codes, sizes = np.unique(x, return_inverse=True, return_counts=True)
    people, count = len(x), len(levels)
    if not 2 < count <= min(MOST_CATEGORIES, people // 2):
        return False
    from_1 = levels[0] == 1 and (levels <= count).mean() > 0.8
    if people >= 4 * count and (count <= FEW_CATEGORIES or from_1):
        return True
    if y is None:
        return False
    # The F test of a straight line's lack of fit.
    x, y = x - x.mean(), y - y.mean()
    between = np.bincount(codes, y) ** 2 @ (1 / sizes)
    beyond_line, within = between - (x @ y) ** 2 / (x @ x), y @ y - between
    ratio = beyond_line * (people - count) / max(within * (count - 2), 1e-12 * (y @ y), 1e-300)
    return bool(fdtrc(count - 2, people - count, ratio) < 1e-3)


def _indicators(words: pd.Series, what: str) -> pd.DataFrame:
    """One for each category but the first."""
    name = str(words.name)
    codes, levels = pd.factorize(words.map(loosely), sort=True)
    if len(levels) > min(MOST_CATEGORIES, max(len(words) // 2, 2)):
        raise InputError(
            f"The {what} is text with {len(levels):,} different values, such as {shown(words.iloc[0])}."
            " Remove it, or give it as numbers or as a few categories."
        )
    indicators = {f"{name}={level}": codes == code for code, level in enumerate(levels) if code}
    return pd.DataFrame(indicators or {name: 1}, words.index, dtype=float)
