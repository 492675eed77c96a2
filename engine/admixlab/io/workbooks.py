"""The cells of Excel's workbooks."""

import zipfile
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from admixlab.io.text import require_room, require_room_for_cells
from admixlab.runtime.errors import InputError
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.wording import plain_text, shown

SHEET_ROWS = 1 << 20


def is_workbook(path: FilePath) -> bool:
    return Path(path).suffix.lower() in (".xlsx", ".xlsm")


def workbook_cells(path: FilePath) -> pd.DataFrame:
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
            require_room_for_cells(path, len(rows), width)
    return pd.DataFrame([row + [""] * (width - len(row)) for row in rows.values()], list(rows), dtype=object)
