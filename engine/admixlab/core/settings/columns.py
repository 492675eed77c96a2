"""Choices about the columns of traits and covariates, where their values allow two readings."""

from collections.abc import Iterable
from typing import Any

import param

from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.settings import Settings
from admixlab.runtime.wording import listed, loosely

KINDS = ("quantitative", "categorical", "status")
NAMING = (*KINDS, "as_written")


class ColumnSettings(Settings):
    quantitative = param.List(
        item_type=str, doc="Columns of amounts, though they look like a status or numbered categories."
    )
    categorical = param.List(item_type=str, doc="Covariates whose numbers name categories, such as sites.")
    status = param.List(item_type=str, doc="Traits in which 2 is a case, 1 a control and 0 missing.")
    as_written = param.List(
        item_type=str, doc="Columns in which -9, NONE and values far from the rest are real, and are kept."
    )
    missing = param.List(item_type=(int, float), doc="Numbers that stand for a missing value, in any column.")
    decimal = param.Selector(
        objects=["auto", "point", "comma"], doc="The decimal mark; the other one then marks thousands."
    )

    def says(self, setting: str, column: object) -> bool:
        return loosely(str(column)) in map(loosely, getattr(self, setting))

    def about(self, columns: Iterable[object]) -> dict[str, Any]:
        """The changed settings, less the names that belong to another table."""
        known = {loosely(str(column)) for column in columns}
        own = {name: [each for each in getattr(self, name) if loosely(each) in known] for name in NAMING}
        return {name: value for name, value in (self.changed() | own).items() if value}

    def require_among(self, columns: Iterable[object]) -> None:
        columns = list(columns)
        own = self.about(columns)
        for name in NAMING:
            if unknown := [each for each in getattr(self, name) if each not in own.get(name, ())]:
                cause = f" names {listed(unknown)}, which is not a column. Choose from: {listed(columns)}."
                raise InputError([Setting(name), cause], name)
