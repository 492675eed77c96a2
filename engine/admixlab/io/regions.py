"""BED files of regions, as genome browsers and spreadsheets save them."""

import re

import pandas as pd

from admixlab.core.chromosomes import plain_name
from admixlab.core.numbers import is_number, to_whole_numbers
from admixlab.io.delimited import ragged_rows
from admixlab.io.tables import find_column, read_cells, refuse_lines
from admixlab.io.text import read_text
from admixlab.io.workbooks import is_workbook
from admixlab.runtime.errors import InputError, blaming
from admixlab.runtime.outputs import FilePath

_COLUMNS = {
    "chrom": "chr|chrom|chromosome",
    "start_bp": "(chrom)?start.*",
    "end_bp": "(chrom)?(end|stop).*",
    "name": "name|region|gene",
}
_NOT_A_REGION = re.compile(r"#|(track|browser)\b")


def read_regions(path: FilePath, field: str = "regions") -> pd.DataFrame:
    """chrom, start_bp and end_bp (from 1, inclusive) and name. Lines with one name make one region."""
    with blaming(field):
        cells = _cells(path)
        if cells.empty:
            raise InputError(f"{path} has no regions. Give chromosome, start and end on each line.")
        start, end = (to_whole_numbers(cells[column], path, "position") for column in ("start_bp", "end_bp"))
        refuse_lines(start >= end, cells, path, "has a region that ends before it starts. Correct it.")
    table = cells.assign(chrom=cells["chrom"].map(plain_name), start_bp=start + 1, end_bp=end)
    places = [
        f"{chrom}:{first}-{last}" for chrom, first, last in zip(table["chrom"], start, end, strict=True)
    ]
    return table.assign(name=table["name"].mask(table["name"].isin(["", "."]), places))


def _cells(path: FilePath) -> pd.DataFrame:
    """In BED's order, unless a header names the columns. Lines with no position above the rest are titles."""
    rows = _rows(path)
    order = list(range(len(_COLUMNS)))
    for number, row in list(rows.items()):
        if any(map(is_number, row[1:3])):
            break
        header = pd.DataFrame(columns=rows.pop(number))
        found = [find_column(header, name) for name in _COLUMNS.values()]
        if None not in found[:3]:
            spare = len(row) if 3 in found else 3
            order = [spare if at is None else at for at in found]
    cells = [[row[at] if at < len(row) else "" for at in order] for row in rows.values()]
    return pd.DataFrame(cells, list(rows), list(_COLUMNS), dtype=object)


def _rows(path: FilePath) -> dict[int, list[str]]:
    if is_workbook(path):
        return {number: list(row) for number, row in read_cells(path, 3).iterrows()}
    lines = enumerate(read_text(path).split("\n"), 1)
    return ragged_rows({number: line for number, line in lines if not _NOT_A_REGION.match(line)}, 3)
