"""Tables as people save them: any common separator or a workbook, with titles, comments and blank rows."""

import re
from collections.abc import Iterator

import pandas as pd

from admixlab.io.delimited import delimited_blocks
from admixlab.io.headers import has_header, without_titles
from admixlab.io.text import read_text, text_blocks
from admixlab.io.workbooks import is_workbook, workbook_cells
from admixlab.runtime.arrays import Mask
from admixlab.runtime.errors import InputError
from admixlab.runtime.outputs import FilePath


def read_table(path: FilePath) -> pd.DataFrame:
    """Text cells, indexed by line number. Columns are named by the header, or numbered if there is none."""
    cells = read_cells(path)
    return with_header(cells) if has_header(cells) else cells


def read_cells(
    path: FilePath, fewest_columns: int = 1, comments: re.Pattern[str] | None = None
) -> pd.DataFrame:
    """Text cells in numbered columns, indexed by line number. A header stays as the first row."""
    if is_workbook(path):
        cells = without_titles(workbook_cells(path), path)
    else:
        text = comments.sub("", read_text(path)) if comments else read_text(path)
        cells = without_titles(next(delimited_blocks(path, [text], fewest_columns), pd.DataFrame()), path)
    cells = cells.set_axis(range(cells.shape[1]), axis=1)
    if cells.shape[1] < fewest_columns:
        raise InputError(
            f"{path} has {cells.shape[1]} column(s) and needs at least {fewest_columns}. Check that it is the"
            " file you meant, and that tabs, spaces, commas or semicolons separate its columns."
        )
    return cells


def cell_blocks(path: FilePath) -> Iterator[pd.DataFrame]:
    """The rows of `read_cells` a block at a time, for a table too long to hold as text."""
    blocks = delimited_blocks(path, text_blocks(path), 1)
    first = without_titles(next(blocks, pd.DataFrame()), path)
    numbers = range(first.shape[1])
    yield first.set_axis(numbers, axis=1)
    for cells in blocks:
        yield cells.loc[(cells.to_numpy() != "").any(axis=1), first.columns].set_axis(numbers, axis=1)


def with_rows(cells: pd.DataFrame, path: FilePath) -> pd.DataFrame:
    """`with_header`, for a table that must have something below it."""
    if (table := with_header(cells)).empty:
        raise InputError(f"{path} has a header and no rows. Check the step that made it.")
    return table


def with_header(cells: pd.DataFrame, header: pd.Series | None = None) -> pd.DataFrame:
    """The rows named by `header` (by default the first), less its repeats, which joining files leaves."""
    names = cells.iloc[0] if header is None else header
    suspects = cells[cells[0].to_numpy() == names[0]]
    body = cells.drop(suspects.index[(suspects == names).all(axis=1)])
    return body.set_axis([" ".join(name.lstrip("#").split()) for name in names], axis=1)


def find_columns(table: pd.DataFrame, pattern: str) -> list[int]:
    """The positions of the columns whose whole name matches, in any letter case."""
    return [at for at, name in enumerate(table.columns) if re.fullmatch(pattern, str(name), re.IGNORECASE)]


def find_column(table: pd.DataFrame, *patterns: str) -> int | None:
    """The first column that fits the first pattern that any does."""
    return next((at for pattern in patterns for at in find_columns(table, pattern)), None)


def refuse_lines(wrong: Mask | pd.Series, cells: pd.DataFrame, path: FilePath, fault: str) -> None:
    """Name the first of the `wrong` rows of `cells`, which are indexed by line."""
    if wrong.any():
        raise InputError(f"{path}, line {cells.index[wrong.argmax()]}, {fault}")


def require_filled(cells: pd.DataFrame, path: FilePath) -> None:
    fault = (
        f"lacks some of its {cells.shape[1]} values. Complete it, or copy the file again if it was cut short."
    )
    refuse_lines((cells.to_numpy() == "").any(axis=1), cells, path, fault)
