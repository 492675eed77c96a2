"""The files of `admixlab h2`."""

from typing import Any

import pandas as pd

from admixlab.io.writing import write_json, write_table
from admixlab.outputs import FilePath, replacing


def save_files(prefix: FilePath, summary: dict[str, Any], tables: dict[str, pd.DataFrame]) -> list[str]:
    """PREFIX.h2.json, and PREFIX.NAME.tsv for each table that has rows. Returns the paths."""
    tables = {name: table for name, table in tables.items() if len(table)}
    paths = [f"{prefix}.h2.json", *(f"{prefix}.{name}.tsv" for name in tables)]
    with replacing(*paths) as drafts:
        write_json(summary, drafts[0])
        for table, draft in zip(tables.values(), drafts[1:], strict=True):
            write_table(table, draft)
    return paths
