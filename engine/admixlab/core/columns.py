"""What the cells of a trait or a covariate mean. A column with two readings is left as it is, and asks."""

import re

import numpy as np
import pandas as pd

from admixlab.core.numbers import is_missing, is_number, marks_decimals, may_mark_thousands, parse_numbers
from admixlab.core.people import STATUS_WORDS
from admixlab.core.settings.columns import KINDS, ColumnSettings
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.wording import shown

MISSING_CODE, NO_CATEGORY = -9, "NONE"  # both are PLINK's
_STATUS_NAME = re.compile(r"status|affection|affected|case([\s_./]?control)?|disease", re.IGNORECASE)


def read_columns(cells: pd.DataFrame, chosen: ColumnSettings, traits: bool, plink: bool) -> pd.DataFrame:
    """A file's text as values. `attrs` gets the `notes` of each column, and names the `unsettled` ones."""
    commas = chosen.decimal == "auto" and any(marks_decimals(column) for _, column in cells.items())
    notes: dict[str, tuple[str, ...]] = {}
    columns, unsettled = {}, []
    for name, column in cells.items():
        said: list[str] = []
        values = _typed(column, chosen.decimal, commas)
        values = _without_codes(values, chosen, plink, said)
        columns[name] = _as_status(values, chosen, said) if traits else values
        if open_question(columns[name], chosen, traits, ""):
            unsettled.append(name)
            said.append(f"{name} has two readings, and is left as it was written.")
        notes |= {name: tuple(said)} if said else {}
    table = pd.DataFrame(columns)
    table.attrs = {"notes": notes, "unsettled": unsettled}
    return table


def open_question(column: pd.Series, chosen: ColumnSettings, trait: bool, what: str) -> InputError | None:
    """What must be settled about a column of `read_columns` before it is used."""
    name, known = str(column.name), column.dropna()
    if column.dtype.kind != "f":
        texts = known.astype(str)
        cell = texts[texts.str.contains(r"[.,]\d{3}$")]
        if (
            cell.empty
            or chosen.decimal != "auto"
            or chosen.says("categorical", name)
            or not all(map(is_number, texts))
        ):
            return None
        cause = (
            f"The {what} is {shown(cell.iloc[0])} for {shown(cell.index[0])}, which is ambiguous: its mark"
            " may be for decimals or for thousands. Say which is the decimal mark, by reading the table with "
        )
        return _either(cause, Setting("decimal", "point"), Setting("decimal", "comma"))
    if (coded := (known == MISSING_CODE).sum()) and not chosen.says("as_written", name):
        cause = (
            f"The {what} is {MISSING_CODE} for {coded:,} of {len(known):,} people. That is PLINK's code for"
            " missing, but other values are near it. Say if it is real or missing, by reading the table with "
        )
        return _either(cause, Setting("as_written", [name]), Setting("missing", [MISSING_CODE]))
    if trait and _has_0_and_2(known) and not chosen.says("quantitative", name):
        cause = (
            f"The {what} could be a count, or PLINK's status, in which 2 is a case and 0 is missing"
            f" ({(known == 0).sum():,} people). Say which, by reading the table with "
        )
        return _either(cause, Setting("quantitative", [name]), Setting("status", [name]))
    levels = set(known.unique()[:10])
    codes = sorted(int(level) for level in levels if level in range(-8, 0))
    if trait and codes and levels - set(codes) in ({0, 1}, {1, 2}) and not chosen.says("quantitative", name):
        cause = (
            f"The {what} could be a score, or a status in which {codes[0]} is missing. Say which, by reading"
            " the table with "
        )
        return _either(cause, Setting("quantitative", [name]), Setting("missing", codes[:1]))
    return None


def declared_kind(chosen: ColumnSettings, name: object) -> str | None:
    kinds = [kind for kind in KINDS if chosen.says(kind, name)]
    if len(kinds) > 1:
        raise _either(f"{shown(name)} is of two kinds. Name it in either ", *map(Setting, kinds[:2]))
    return kinds[0] if kinds else None


def without_missing(values: pd.Series, chosen: ColumnSettings, notes: list[str]) -> pd.Series:
    """Less the numbers that the user calls missing."""
    for code in chosen.missing:
        if code != MISSING_CODE or not chosen.says("as_written", values.name):
            values = _masked(values, code, notes)
    return values


def _either(cause: str, first: Setting, second: Setting) -> InputError:
    return InputError([cause, first, " or ", second, "."])


def _typed(cells: pd.Series, decimal: str, beside_commas: bool) -> pd.Series:
    """Numbers if every cell is plainly one, else text. What is missing becomes NaN."""
    numbers = parse_numbers(cells, decimal=decimal)
    missing = np.isnan(numbers)
    unread = missing.sum()
    missing[missing] = [is_missing(cell) for cell in cells[missing].tolist()]
    if unread > missing.sum() or (decimal == "auto" and may_mark_thousands(cells, beside_commas)):
        return cells.mask(missing)
    return pd.Series(numbers, cells.index, name=cells.name)


def _without_codes(values: pd.Series, chosen: ColumnSettings, plink: bool, notes: list[str]) -> pd.Series:
    values = without_missing(values, chosen, notes)
    if chosen.says("as_written", values.name):
        return values
    if values.dtype.kind == "f":
        return _masked(values, MISSING_CODE, notes) if _only_a_code(values.dropna()) else values
    values = _masked(values, MISSING_CODE, notes)
    return _masked(values, NO_CATEGORY, notes) if plink else values


def _only_a_code(values: pd.Series) -> bool:
    """Whether -9 cannot be a value: nothing is near it, or it alone repeats among numbers with decimals."""
    coded, rest = (values == MISSING_CODE).sum(), values[values != MISSING_CODE]
    if not coded or not (rest < 0).any():
        return True
    whole, gap = (rest % 1 == 0).mean(), rest.min() - MISSING_CODE
    ties = max(rest[(rest - MISSING_CODE).abs() <= 1].value_counts(), default=0)
    return gap > (2 if whole > 0.5 else 1) * rest.std(ddof=0) or (whole < 0.03 and coded >= 2 + 2 * ties)


def _masked(values: pd.Series, code: float | str, notes: list[str]) -> pd.Series:
    word = code if isinstance(code, str) else f"{code:.10g}"
    coded = values == (code if values.dtype.kind in "fiu" else word)
    if not coded.any():
        return values
    notes.append(f"In {values.name}, {word} is read as missing, for {coded.sum():,} of the people.")
    return values.mask(coded)


def _has_0_and_2(values: pd.Series) -> bool:
    return {0, 2} <= set(values.dropna().unique()[:4]) <= {0, 1, 2}


def _as_status(trait: pd.Series, chosen: ColumnSettings, notes: list[str]) -> pd.Series:
    values, kind = set(trait.dropna().unique()), declared_kind(chosen, trait.name)
    if trait.dtype.kind != "f":
        known = all(value.lower() in STATUS_WORDS for value in values)
        return trait.str.lower().map(STATUS_WORDS).astype(float) if known else trait
    named = kind == "status" or _STATUS_NAME.fullmatch(str(trait.name))
    if kind != "quantitative" and (values in ({1, 2}, {2}) or (named and _has_0_and_2(trait))):
        trait = _masked(trait, 0, notes) - 1
        notes.append(f"{trait.name} is read as a status: 2 is a case, and 1 a control.")
    return trait
