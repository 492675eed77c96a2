"""Lines of tables that have a column for each person or haplotype."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from admixlab.io.writing import safe_text, table_text
from admixlab.runtime.arrays import Array, Integers

BLOCK_CELLS = 2_000_000


def header_line(names: Iterable[str]) -> bytes:
    return ("\t".join(map(safe_text, names)) + "\n").encode()


def cell_table(texts: Iterable[str]) -> Array:
    """Each text after a tab, padded with zero bytes into an integer, which is quick to look up."""
    cells = [f"\t{text}".encode() for text in texts]
    width = next(width for width in (2, 4, 8) if width >= max(map(len, cells)))
    return np.array(cells, f"S{width}").view(f"u{width}")


def wide_lines(leading: pd.DataFrame, cells: Array, values: Integers) -> bytes:
    """For each row of `leading`, its columns and then the `cells` that `values` [row, column] point to."""
    starts = table_text(leading, header=False).encode().splitlines()
    rows = (cells.take(row).tobytes().translate(None, b"\0") for row in values)
    return b"".join(part for start, row in zip(starts, rows, strict=True) for part in (start, row, b"\n"))
