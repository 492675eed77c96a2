"""Tables as people save them: any common separator or a workbook, with titles, comments and blank rows."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from admixlab.core.numbers import is_missing, is_number
from admixlab.io.text import read_text, require_room, text_blocks
from admixlab.io.writing import unguarded
from admixlab.runtime.arrays import Array, Mask
from admixlab.runtime.errors import InputError
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.wording import plain_text, shown

SAMPLE_LINES = 200
TITLE_LINES = 10
SPACES = " "
MOST_COLUMNS = 100_000
MANY_CELLS = 10_000_000
SHEET_ROWS = 1 << 20
_COMMENT = re.compile(r"^[ \t]*(#[#\s].*|#|sep=.|```\w*)$", re.MULTILINE)
_HEADER_AS_COMMENT = re.compile(r"^#[ \t]+(?=[FI]?ID[\s,;])", re.MULTILINE | re.IGNORECASE)
_DIGITS = re.compile(r"\d+")
_DECIMAL_COMMA = re.compile(r"[+-]?[\d.]*,\d+([eE][+-]?\d+)?")
_FILLED_LINE = re.compile(r"^[ \t,;|\"]*[^\s,;|\"].*", re.MULTILINE)
_ID_NAME = re.compile(
    r"(#.*[a-z].*|[fis]?id|eid|.*[\s_.]id|(sample|subject|person|individual|participant|patient)s?[\s_.]?"
    r"(id|name)?|name|ind|indiv)",
    re.IGNORECASE,
)


def read_table(path: FilePath) -> pd.DataFrame:
    """Text cells, indexed by line number. Columns are named by the header, or numbered if there is none."""
    cells = read_cells(path)
    return with_header(cells) if has_header(cells) else cells


def is_workbook(path: FilePath) -> bool:
    return Path(path).suffix.lower() in (".xlsx", ".xlsm")


def read_cells(
    path: FilePath, fewest_columns: int = 1, comments: re.Pattern[str] | None = None
) -> pd.DataFrame:
    """Text cells in numbered columns, indexed by line number. A header stays as the first row."""
    if is_workbook(path):
        cells = _trimmed(_workbook_cells(path), path)
    else:
        text = comments.sub("", read_text(path)) if comments else read_text(path)
        cells = _trimmed(next(_raw_blocks(path, [text], fewest_columns), pd.DataFrame()), path)
    cells = cells.set_axis(range(cells.shape[1]), axis=1)
    if cells.shape[1] < fewest_columns:
        raise InputError(
            f"{path} has {cells.shape[1]} column(s) and needs at least {fewest_columns}. Check that it is the"
            " file you meant, and that tabs, spaces, commas or semicolons separate its columns."
        )
    return cells


def cell_blocks(path: FilePath) -> Iterator[pd.DataFrame]:
    """The rows of `read_cells` a block at a time, for a table too long to hold as text."""
    blocks = _raw_blocks(path, text_blocks(path), 1)
    first = _trimmed(next(blocks, pd.DataFrame()), path)
    numbers = range(first.shape[1])
    yield first.set_axis(numbers, axis=1)
    for cells in blocks:
        yield cells.loc[(cells.to_numpy() != "").any(axis=1), first.columns].set_axis(numbers, axis=1)


def ragged_rows(lines: dict[int, str], fewest_columns: int) -> dict[int, list[str]]:
    """The cells of numbered lines that need not be equally long, less comments and blank rows."""
    lines = {number: plain_text(line) for number, line in lines.items()}
    lines = {n: line for n, line in lines.items() if _FILLED_LINE.match(line) and not _COMMENT.match(line)}
    separator = _separator(list(islice(lines.values(), SAMPLE_LINES)), fewest_columns) if lines else SPACES
    return {number: [cell.strip() for cell in _split(line, separator)] for number, line in lines.items()}


def with_rows(cells: pd.DataFrame, path: FilePath) -> pd.DataFrame:
    """`with_header`, for a table that must have something below it."""
    if (table := with_header(cells)).empty:
        raise InputError(f"{path} has a header and no rows. Check the step that made it.")
    return table


def has_header(cells: pd.DataFrame) -> bool:
    """Whether the first row names an id column, or has a word above a column of numbers."""
    first, body = cells.iloc[0], cells.iloc[1:SAMPLE_LINES]
    if any(map(names_ids, first.iloc[:2] if _has_numbers(first) else first)):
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


def with_header(cells: pd.DataFrame, header: pd.Series | None = None) -> pd.DataFrame:
    """The rows named by `header` (by default the first), less its repeats, which joining files leaves."""
    names = cells.iloc[0] if header is None else header
    suspects = cells[cells[0].to_numpy() == names[0]]
    body = cells.drop(suspects.index[(suspects == names).all(axis=1)])
    return body.set_axis([" ".join(name.lstrip("#").split()) for name in names], axis=1)


def find_columns(table: pd.DataFrame, pattern: str) -> list[int]:
    """The positions of the columns whose whole name matches, in any letter case."""
    return [at for at, name in enumerate(table.columns) if re.fullmatch(pattern, str(name), re.IGNORECASE)]


def find_column(table: pd.DataFrame, pattern: str) -> int | None:
    return next(iter(find_columns(table, pattern)), None)


def refuse_lines(wrong: Mask | pd.Series, cells: pd.DataFrame, path: FilePath, fault: str) -> None:
    """Name the first of the `wrong` rows of `cells`, which are indexed by line."""
    if wrong.any():
        raise InputError(f"{path}, line {cells.index[wrong.argmax()]}, {fault}")


def require_filled(cells: pd.DataFrame, path: FilePath) -> None:
    fault = (
        f"lacks some of its {cells.shape[1]} values. Complete it, or copy the file again if it was cut short."
    )
    refuse_lines((cells.to_numpy() == "").any(axis=1), cells, path, fault)


@dataclass(frozen=True)
class _Shape:
    """What the top of a file shows. `shortest` is the fewest cells on a line, or 0 if it has few lines."""

    separator: str
    width: int
    shortest: int


def _raw_blocks(path: FilePath, texts: Iterable[str], fewest_columns: int) -> Iterator[pd.DataFrame]:
    """The cells of each of `texts`, which are the file's consecutive parts."""
    shape, lines = None, 0
    for text in map(_without_comments, map(plain_text, texts)):
        lines += text.count("\n")
        try:
            if shape is None and _FILLED_LINE.search(text):
                shape, text = _shape_and_table(text, fewest_columns, path)
            if shape:
                yield _text_cells(text, lines - text.count("\n"), shape, path)
        except (csv.Error, pd.errors.ParserError) as error:
            raise uneven_table(path, error, lines - text.count("\n")) from None


def uneven_table(path: FilePath, error: Exception, skipped: int) -> InputError:
    """pandas counts lines from 1 and rows from 0, including the line that `_parse` adds."""
    cause = str(error).split(": ")[-1].strip()
    if found := re.search(r"(line|row) (\d+)", cause):
        line = skipped + int(found[2]) - (found[1] == "line")
        cause = f"line {line} " + ("has too many values" if found[1] == "line" else "has an open quote")
    return InputError(
        f"{path} is not an even table ({cause}). Give every line the same number of values, and close every"
        " quotation mark."
    )


def _without_comments(text: str) -> str:
    commented = "#" in text or "```" in text or text.startswith("sep=")
    return _COMMENT.sub("", _HEADER_AS_COMMENT.sub("#", text)) if commented else text


def _shape_and_table(text: str, fewest_columns: int, path: FilePath) -> tuple[_Shape, str]:
    """The table is the text less its titles."""
    sample = list(islice(_FILLED_LINE.finditer(text), SAMPLE_LINES))
    lines = [line[0] for line in sample]
    separator = _separator(lines, fewest_columns)
    rows = [_split(line, separator) for line in lines]
    widths = list(map(len, rows))
    width = _usual(widths)
    if max(widths) > MOST_COLUMNS:
        raise InputError(f"{path} has over {MOST_COLUMNS:,} columns. Keep only those that you need.")
    first = _first_row(rows, separator, width)
    unnamed = first == 1 and _lacks_row_names(lines[0], separator, width) and _has_numbers(rows[1])
    if separator != SPACES:
        width = max(width, widths[first])
    shape = _Shape(separator, width, min(widths[first:-1]) if len(widths) > first + 2 else 0)
    return shape, f'""{separator}' * unnamed + text[sample[first - unnamed].start() :]


def _text_cells(text: str, skipped: int, shape: _Shape, path: FilePath) -> pd.DataFrame:
    """`skipped` lines came before `text`."""
    _require_cells(path, text.count("\n"), shape.width)
    _require_last_line(text, skipped, shape, path)
    cells = _parse(text, skipped, shape.separator, shape.width)
    _require_even(cells, path, shape.separator)
    cells = cells.iloc[:, :-1]
    if " " in text and (shape.separator != SPACES or '"' in text):
        cells = cells.map(str.strip).astype(object)
    return cells.map(unguarded).astype(object) if "'" in text else cells


def _parse(text: str, skipped: int, separator: str, width: int) -> pd.DataFrame:
    """One column more than `width`, to catch what overflows."""
    names = separator.join(map(str, range(width + 1)))
    cells = pd.read_csv(
        io.BytesIO(f"{names}\n{text}".encode()),
        sep=r"\s+" if separator == SPACES else separator,
        header=None,
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        low_memory=False,
    )
    return cells.set_axis(cells.index + skipped).iloc[1:]


def _separator(lines: list[str], fewest_columns: int) -> str:
    """The first separator that cuts most lines into the same number of cells."""
    spaced = [len(_split(line, SPACES)) for line in lines]
    for separator in "\t;|,":
        rows = [_split(line, separator) for line in lines]
        width = _usual([len(row) for row in rows])
        if width < max(fewest_columns, 2) or sum(len(row) > 1 for row in rows) <= len(rows) / 2:
            continue
        decimal_commas = separator == "," and _usual(spaced) > 1 and all(map(_commas_in_numbers, lines[-5:]))
        decimal_commas &= not any(len(row) == width and names_ids(row[0]) for row in rows[:TITLE_LINES])
        tabs_and_spaces = separator == "\t" and len(set(spaced)) == 1 and all(" " in row[0] for row in rows)
        ragged = separator == "\t" and len(set(spaced)) == 1 and len({len(row) for row in rows[1:]}) > 1
        if not (decimal_commas or tabs_and_spaces or ragged):
            return separator
    return SPACES


def _commas_in_numbers(line: str) -> bool:
    return all(_DECIMAL_COMMA.fullmatch(word) for word in line.split() if "," in word)


def _split(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split(None if separator == SPACES else separator)
    if separator == SPACES:
        line = line.replace("\t", " ").strip()
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _usual(widths: list[int]) -> int:
    """The commonest; in a tie the latest, since titles come first."""
    return Counter(reversed(widths)).most_common(1)[0][0]


def _has_numbers(row: Iterable[str]) -> bool:
    return any(map(is_number, row))


def _first_row(rows: list[list[str]], separator: str, width: int) -> int:
    """Where the table starts. Lines above it are titles, unless they could be uneven rows of data."""
    full = next(index for index, row in enumerate(rows) if len(row) == width)
    if names_ids(rows[full][0]) and not _has_numbers(rows[full]):
        return full
    title_cells = max(width // 2, 1) if separator == SPACES else 1
    for index, row in enumerate(rows[:full]):
        numeric = len(row) > title_cells and 2 * sum(map(is_number, row)) >= len(row)
        if numeric or (separator != SPACES and len(row) > width):
            return index
    return full


def _lacks_row_names(header: str, separator: str, width: int) -> bool:
    """R's write.table names every column but the first. Quotes or tabs tell that header from a title."""
    names = _split(header, separator)
    return len(names) == width - 1 and (header.count('"') == 2 * len(names) or "\t" in header)


def _require_last_line(text: str, skipped: int, shape: _Shape, path: FilePath) -> None:
    """Empty cells may be left off a line. But one short line, last and unended, shows a cut."""
    last = text[text.rfind("\n") + 1 :]
    if last.strip() and len(_split(last, shape.separator)) < shape.shortest:
        line = skipped + text.count("\n") + 1
        raise InputError(
            f"{path} ends in the middle of line {line} ({shown(last)}). Complete the line, or copy the file"
            " again if it was cut short."
        )


def _require_even(cells: pd.DataFrame, path: FilePath, separator: str) -> None:
    values = cells.to_numpy()
    uneven = values[:, -1] != ""
    if separator == SPACES:  # here nothing shows which cell a short line lacks
        uneven |= (values[:, -2] == "") & (values[:, 0] != "")
    if uneven.any():
        row = uneven.argmax()
        raise InputError(
            f"{path}, line {cells.index[row]} ({shown(' '.join(values[row]).strip())}), does not have the"
            f" {values.shape[1] - 1} values that other lines have. Write NA for a missing value, and quote"
            " text that holds the separator; if the file was cut short, copy it again."
        )


def _workbook_cells(path: FilePath) -> pd.DataFrame:
    """The first sheet that has two columns or more."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            require_room(path, sum(member.file_size for member in archive.infolist()))
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as workbook:
            sheets = [_sheet_cells(sheet, path) for sheet in workbook.worksheets]
        return max(sheets, key=lambda cells: min(cells.shape[1], 2))
    except InputError:
        raise
    except Exception as error:  # a damaged workbook fails in the zip, zlib, XML or openpyxl layer
        raise InputError(
            f"Cannot read the workbook {path} ({shown(error)}). Save it again, or as CSV."
        ) from None


def _sheet_cells(sheet: Any, path: FilePath) -> pd.DataFrame:
    sheet.reset_dimensions()  # the size that a sheet states may be wrong, or vast
    rows, width = {}, 0
    for line, row in enumerate(islice(sheet.values, SHEET_ROWS), 1):
        if row:
            rows[line] = ["" if value is None else plain_text(str(value)).strip() for value in row]
            width = max(width, len(row))
            _require_cells(path, len(rows), width)
    return pd.DataFrame([row + [""] * (width - len(row)) for row in rows.values()], list(rows), dtype=object)


def _require_cells(path: FilePath, rows: int, columns: int) -> None:
    """A few long lines among many short ones make a table far larger than its file."""
    if rows * columns > MANY_CELLS:
        require_room(path, rows * columns)


def _trimmed(cells: pd.DataFrame, path: FilePath) -> pd.DataFrame:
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
        if any(map(names_ids, row[: 1 if index else None])) and not _has_numbers(row):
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
    return max(worded.index(False) - 1, 0) if _has_numbers(rows[worded.index(False)]) else 0
