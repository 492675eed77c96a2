"""The files of `admixlab h2`."""

from pathlib import Path
from typing import Any

import pandas as pd

from admixlab.io.writing import write_results
from admixlab.runtime.outputs import FilePath


def save_files(prefix: FilePath, summary: dict[str, Any], tables: dict[str, pd.DataFrame]) -> list[Path]:
    """PREFIX.h2.json, and PREFIX.NAME.tsv for each table that has rows. Returns the paths."""
    filled = {f".{name}.tsv": table for name, table in tables.items() if len(table)}
    return write_results(prefix, {".h2.json": summary} | filled)
