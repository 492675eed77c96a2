"""Telling a table's header and titles from its rows."""

import re
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import pandas as pd

from admixlab.core.numbers import is_missing, is_number
from admixlab.runtime.arrays import Array
from admixlab.runtime.errors import InputError
from admixlab.runtime.outputs import FilePath

SAMPLE_LINES = 200
TITLE_LINES = 10
_DIGITS = re.compile(r"\d+")
_ID_NAME = re.compile(
    r"(#.*[a-z].*|[fis]?id|eid|.*[\s_.]id|(sample|subject|person|individual|participant|patient)s?[\s_.]?"
    r"(id|name)?|name|ind|indiv)",
    re.IGNORECASE,
)


def has_header(cells: pd.DataFrame) -> bool:
    """Whether the first row names an id column, or has a word above a column of numbers."""
    first, body = cells.iloc[0], cells.iloc[1:SAMPLE_LINES]
    if any(map(names_ids, first.iloc[:2] if has_numbers(first) else first)):
        return True
    for column, name in first.items():
        if not is_number(name) and not is_missing(name):
            values = [value for value in body[column] if not is_missing(value)]
            words = len(values) - sum(map(is_number, values))
            if words < len(values) / 2 and words <= max(0.1 * len(values), 1):
                return True
    return False


def names_ids(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name[:80])) and not is_missing(name)


def has_numbers(row: Iterable[str]) -> bool:
    return any(map(is_number, row))


def without_titles(cells: pd.DataFrame, path: FilePath) -> pd.DataFrame:
    """Without empty rows and columns, or the one-cell titles that a spreadsheet pads to the table's width."""
    filled = cells.to_numpy() != ""
    counts = filled.sum(axis=1)
    rows = counts > 0
    if (counts > 1).any():
        first = (counts > 1).argmax()
        bare_index = (
            first and counts[first] == 2 and filled[first - 1, filled[first]].tolist() == [False, True]
        )
        rows[: first - bare_index] = False  # pandas and R leave the ids' column unnamed
    top = np.flatnonzero(rows)[:TITLE_LINES]
    rows[top[: _title_rows(cells.to_numpy()[top])]] = False
    columns = filled[rows].any(axis=0)
    if not columns.any():
        raise InputError(f"{path} is empty. Check that it is the file you meant.")
    return cells if rows.all() and columns.all() else cells.loc[rows, columns]


def _title_rows(rows: Array) -> int:
    """How many rows are titles that happen to have the table's width: those above the header."""
    for index, row in enumerate(rows[:4]):
        if any(map(names_ids, row[: 1 if index else None])) and not has_numbers(row):
            # A title such as "Sample list" looks like a header, but has the real one below it.
            below = rows[index + 1 : index + 2, 0]
            return index + sum(name.lstrip("#").upper() in ("ID", "FID", "IID") for name in below)
    # A row of data whose numbers are all spoilt still has ids like those below it.
    forms = [[_DIGITS.sub("0", cell) for cell in row] for row in rows]
    like_next = [any(a == b and "0" in a for a, b in zip(*pair, strict=True)) for pair in pairwise(forms)]
    worded = [
        not (like or any(is_number(cell) or is_missing(cell) for cell in row))
        for row, like in zip(rows, [*like_next, False], strict=False)
    ]
    if not worded or worded[-1]:
        return 0
    return max(worded.index(False) - 1, 0) if has_numbers(rows[worded.index(False)]) else 0
