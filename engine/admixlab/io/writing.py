"""Writing tables and JSON."""

import json
import math
import re
from collections.abc import Mapping
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from admixlab.io.compressing import gzip_member
from admixlab.io.number_text import number_lines
from admixlab.runtime.arrays import slices
from admixlab.runtime.long_table import LongTable
from admixlab.runtime.outputs import FilePath, Writers, replacing, write_together

CELLS_PER_BLOCK = 1_000_000
_FORMULA = re.compile(r"\s*[=+\-@]")
_MAY_BE_UNSAFE = re.compile(r'[=+\-@"\t\r\n]')
_BREAKS = re.compile(r"[\t\r\n]")


def write_table(frame: pd.DataFrame | LongTable, path: FilePath, header: bool = True) -> None:
    """Write the columns (not the index) as `table_text` does, compressed if the name ends in .gz."""
    if isinstance(frame, LongTable):
        blocks = frame.blocks()
    else:
        parts = slices(len(frame), CELLS_PER_BLOCK // max(frame.shape[1], 1) + 1) or [slice(0)]
        blocks = (frame.iloc[rows] for rows in parts)
    with replacing(path) as (draft,), draft.open("wb") as handle:
        for number, block in enumerate(blocks):
            data = table_text(block, header and not number).encode()
            handle.write(gzip_member(data) if draft.suffix == ".gz" else data)


def write_results(prefix: FilePath, results: Mapping[str, Any]) -> list[Path]:
    """Write each value to `prefix` and its ending, as JSON or a table as the ending says: all, or none."""
    writers: Writers = {
        (ending,): partial(write_json if ending.endswith(".json") else write_table, value)
        for ending, value in results.items()
    }
    return write_together(prefix, writers)


def table_text(frame: pd.DataFrame, header: bool = True) -> str:
    """Tab-separated lines, with NA for what is missing."""
    lines = ["\t".join(safe_text(str(name)) for name in frame.columns)] if header else []
    parts: list[list[str]] = []
    for numbers, group in groupby((column for _, column in frame.items()), _holds_floats):
        columns = list(group)
        parts += [number_lines([each.to_numpy() for each in columns])] if numbers else map(_cells, columns)
    lines += map("\t".join, zip(*parts, strict=True))
    return "\n".join([*lines, ""])


def safe_text(text: str) -> str:
    """A cell that stays one cell, and that a spreadsheet will not run as a formula."""
    text = _BREAKS.sub(" ", text)
    if _FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if '"' in text else text


def unguarded(text: str) -> str:
    """Without the apostrophe that `safe_text` puts before a formula."""
    return text[1:] if text[:1] == "'" and _FORMULA.match(text, 1) else text


def write_json(value: Any, path: FilePath) -> None:
    with replacing(path) as (draft,):
        draft.write_text(json_text(value), encoding="utf-8")


def json_text(value: Any) -> str:
    """Strict JSON, with null for what is missing or infinite. A DataFrame becomes a list of its rows."""
    return json.dumps(_plain(value), indent=2, allow_nan=False) + "\n"


def _holds_floats(column: pd.Series) -> bool:
    return isinstance(column.dtype, np.dtype) and column.dtype.kind == "f"


def _cells(column: pd.Series) -> list[str]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, names = pd.factorize(column)
        return list(np.array([*_cells(pd.Series(names, dtype=object)), "NA"], object)[codes])
    kind = column.dtype.kind if isinstance(column.dtype, np.dtype) else "O"
    if kind in "iub":
        cells = list(map(str, column.tolist()))
    else:
        cells = column.tolist()
        if set(map(type, cells)) != {str} or _MAY_BE_UNSAFE.search("".join(cells)):
            safe = cache(safe_text)  # ids and names repeat
            cells = [safe(value) if isinstance(value, str) else _cell(value) for value in cells]
    for row in np.flatnonzero(column.isna()):
        cells[row] = "NA"
    return cells


def _cell(value: Any) -> str:
    return f"{value:.8g}" if isinstance(value, float) else str(value)


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        return _plain(value.to_dict("records")) if len(value) else []
    if isinstance(value, np.generic | np.ndarray):
        return _plain(value.tolist())
    if isinstance(value, dict | pd.Series):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    missing = value is pd.NA or (isinstance(value, float) and not math.isfinite(value))
    return None if missing else value
