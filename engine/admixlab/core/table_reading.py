"""What a column of traits or covariates means: a status, a quantity or categories."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from admixlab.core.columns import declared_kind, open_question, without_missing
from admixlab.core.covariates import FEW_CATEGORIES, as_text, numbered
from admixlab.core.numbers import is_number, parse_numbers, why_not_a_number
from admixlab.core.odd_values import odd_values
from admixlab.core.people import STATUS_WORDS
from admixlab.core.settings.columns import ColumnSettings
from admixlab.runtime.arrays import Mask
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.wording import BY_ID, listed, shown


@dataclass
class TableReading:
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
            return as_text(column)
        if column.dtype.kind in "fiub":
            return self._plausible(_numbers(column, what), covariate=True)
        words = column[used].dropna().map(str).value_counts()
        numeric = words[[is_number(word) for word in words.index]]
        if not kind and numeric.sum() <= 0.8 * words.sum() and len(numeric) <= FEW_CATEGORIES:
            return as_text(column)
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
        if odd.any() and covariate and not self.chosen.says("quantitative", values.name) and numbered(values):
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


def _numbers(column: pd.Series, what: str, *hint: str | Setting) -> pd.Series:
    known = column.dropna()
    numbers = known.to_numpy(float) if known.dtype.kind in "fiub" else parse_numbers(known.map(str))
    if not (finite := np.isfinite(numbers)).all():
        person, value = known.index[finite.argmin()], str(known.iloc[finite.argmin()])
        cause = f"The {what} is {shown(value)} for {shown(person)}, which {why_not_a_number(value)}"
        raise InputError([cause, " Write NA for what is missing.", *hint])
    return pd.Series(numbers, known.index, name=column.name).reindex(column.index)
