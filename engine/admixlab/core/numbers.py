"""Numbers as people write them: with decimal commas, thousands marks, or a word for what is missing."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from admixlab.runtime.arrays import Floats, Integers
from admixlab.runtime.errors import InputError
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.wording import shown

MISSING_WORDS = frozenset({"", ".", "-", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "missing"})
LARGEST_WHOLE = 2**40
_NUMBER = re.compile(r"[+-]?(\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_COMMA_GROUPS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_POINT_GROUPS = re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?")
_SPACED_GROUPS = re.compile(r"(?<=\d)[ '\u202f\u2019](?=\d{3})")


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING_WORDS


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _NUMBER.fullmatch(_SPACED_GROUPS.sub("", cell)))


def to_numbers(cells: pd.Series, path: FilePath, what: str, missing_allowed: bool = False) -> Floats:
    """The values of a column of `tables.read_cells`, or a message that names the line at fault."""
    return _checked(parse_numbers(cells), cells, path, what, missing_allowed)


def to_whole_numbers(cells: pd.Series, path: FilePath, what: str) -> Integers:
    values = _checked(parse_numbers(cells, whole=True), cells, path, what, missing_allowed=False)
    wrong = (values != np.rint(values)) | (np.abs(values) > LARGEST_WHOLE)
    if wrong.any():
        raise _at(wrong.argmax(), cells, path, what, "is not a plausible whole number. Correct it.")
    return values.astype(np.int64)


def parse_numbers(cells: pd.Series, whole: bool = False, decimal: str = "auto") -> Floats:
    """NaN for a cell that is not a finite number, or that could be either of two (1,234)."""
    if cells.dtype.kind in "iuf":
        return np.where(np.isfinite(cells), cells, np.nan)
    with suppress(ValueError, TypeError):
        values = cells.to_numpy(object).astype(float)
        plain = decimal != "comma" and (not whole or (values == np.rint(values)).all())
        if plain and np.isfinite(values).all() and "_" not in "".join(cells.tolist()):
            return values
    texts = [_SPACED_GROUPS.sub("", cell) for cell in map(str, cells.tolist())]
    numbers = [text for text in texts if is_number(text)]
    with_comma = [text for text in numbers if "," in text]
    with_point = [text for text in numbers if "." in text]
    commas_group = all(map(_COMMA_GROUPS.fullmatch, with_comma))
    points_group = all(map(_POINT_GROUPS.fullmatch, with_point))
    if decimal == "point":
        marks = {",": "" if commas_group else ","}
    elif decimal == "comma" or (with_comma and not commas_group):
        marks = {",": ".", ".": "" if points_group else "."}
    elif whole:
        marks = {",": "", ".": "" if points_group else "."}
    else:
        settled = with_point or any(text.count(",") > 1 for text in with_comma)
        marks = {",": "" if settled else ","}
    table = str.maketrans(marks)
    return np.array([_float(text.translate(table)) if is_number(text) else np.nan for text in texts])


def marks_decimals(cells: pd.Series) -> bool:
    """Whether a column shows that its file has decimal commas."""
    texts = cells.tolist()
    return "," in "".join(texts) and any(
        "," in text and is_number(text) and not _COMMA_GROUPS.fullmatch(text) for text in texts
    )


def may_mark_thousands(cells: pd.Series, beside_commas: bool) -> bool:
    """Whether 1.240 could be 1240: every point has three digits after it, and others write 467 or 2,5."""
    texts = cells.tolist()
    if not all(_POINT_GROUPS.fullmatch(text) for text in texts if text != "." and "." in text):
        return False
    pointed = [text for text in texts if text != "." and "." in text]
    if not pointed or "," in "".join(pointed):
        return False
    bare = {text for text in texts if text.isdecimal()}
    return beside_commas or (len(bare) > 2 and max(map(len, bare)) == 3)


def why_not_a_number(cell: str) -> str:
    if _COMMA_GROUPS.fullmatch(cell):
        return "is ambiguous: its comma may mark decimals or thousands. Write numbers with a decimal point."
    return "is not a number. Correct it."


def _float(text: str) -> float:
    with suppress(ValueError):
        if np.isfinite(value := float(text)):
            return value
    return np.nan


def _checked(values: Floats, cells: pd.Series, path: FilePath, what: str, missing_allowed: bool) -> Floats:
    for row in np.flatnonzero(np.isnan(values)):
        cell = str(cells.iloc[row])
        if not (missing_allowed and is_missing(cell)):
            raise _at(row, cells, path, what, why_not_a_number(cell))
    return values


def _at(row: int | np.integer, cells: pd.Series, path: FilePath, what: str, cause: str) -> InputError:
    return InputError(f"{path}, line {cells.index[row]}: the {what} {shown(cells.iloc[row])} {cause}")
