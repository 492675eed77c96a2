"""Cutting text into cells: which separator it has, and whether its lines are even."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import pandas as pd

from admixlab.core.numbers import is_number
from admixlab.io.headers import SAMPLE_LINES, TITLE_LINES, has_numbers, names_ids
from admixlab.io.text import require_room_for_cells
from admixlab.io.writing import unguarded
from admixlab.runtime.errors import InputError
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.wording import plain_text, shown

SPACES = " "
MOST_COLUMNS = 100_000
_COMMENT = re.compile(r"^[ \t]*(#[#\s].*|#|sep=.|```\w*)$", re.MULTILINE)
_HEADER_AS_COMMENT = re.compile(r"^#[ \t]+(?=[FI]?ID[\s,;])", re.MULTILINE | re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[+-]?[\d.]*,\d+([eE][+-]?\d+)?")
_FILLED_LINE = re.compile(r"^[ \t,;|\"]*[^\s,;|\"].*", re.MULTILINE)


@dataclass(frozen=True)
class _Shape:
    """What the top of a file shows. `shortest` is the fewest cells on a line, or 0 if it has few lines."""

    separator: str
    width: int
    shortest: int


def delimited_blocks(path: FilePath, texts: Iterable[str], fewest_columns: int) -> Iterator[pd.DataFrame]:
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


def ragged_rows(lines: dict[int, str], fewest_columns: int) -> dict[int, list[str]]:
    """The cells of numbered lines that need not be equally long, less comments and blank rows."""
    lines = {number: plain_text(line) for number, line in lines.items()}
    lines = {n: line for n, line in lines.items() if _FILLED_LINE.match(line) and not _COMMENT.match(line)}
    separator = _separator(list(islice(lines.values(), SAMPLE_LINES)), fewest_columns) if lines else SPACES
    return {number: [cell.strip() for cell in _split(line, separator)] for number, line in lines.items()}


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
    unnamed = first == 1 and _lacks_row_names(lines[0], separator, width) and has_numbers(rows[1])
    if separator != SPACES:
        width = max(width, widths[first])
    shape = _Shape(separator, width, min(widths[first:-1]) if len(widths) > first + 2 else 0)
    return shape, f'""{separator}' * unnamed + text[sample[first - unnamed].start() :]


def _text_cells(text: str, skipped: int, shape: _Shape, path: FilePath) -> pd.DataFrame:
    """`skipped` lines came before `text`."""
    require_room_for_cells(path, text.count("\n"), shape.width)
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


def _first_row(rows: list[list[str]], separator: str, width: int) -> int:
    """Where the table starts. Lines above it are titles, unless they could be uneven rows of data."""
    full = next(index for index, row in enumerate(rows) if len(row) == width)
    if names_ids(rows[full][0]) and not has_numbers(rows[full]):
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
