"""Reading who is related to whom."""

from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from admixlab.core.numbers import to_numbers
from admixlab.core.people import match_ids
from admixlab.io.tables import find_column, read_cells, read_table
from admixlab.runtime.arrays import Floats
from admixlab.runtime.errors import InputError, blaming
from admixlab.runtime.outputs import FilePath
from admixlab.stats.lmm.families import RELATED

Kinship: TypeAlias = pd.DataFrame | FilePath


def related_pairs(kinship: Kinship, ids: pd.Index) -> pd.DataFrame:
    """Pairs of `ids` and their relatedness (twice the kinship coefficient), from a file, matrix or table."""
    with blaming("kinship"):
        if isinstance(kinship, pd.DataFrame):
            source = "The kinship table"
            square = kinship.index.equals(kinship.columns)
            pairs = (
                _from_triangle(
                    kinship.to_numpy(float)[np.tri(len(kinship), dtype=bool)], kinship.index, source
                )
                if square
                else _from_pairs(kinship.astype(str), source)
            )
        else:
            source = str(kinship)
            if source.endswith(".grm.bin"):
                pairs = _from_gcta(Path(source), ids)
            else:
                pairs = _from_pairs(read_table(source), source)
        codes, names = pd.factorize(pd.concat([pairs["first"], pairs["second"]]))
        first, second = match_ids(ids, names)[codes].reshape(2, -1)
        known = (first >= 0) & (second >= 0)
        if len(pairs) and not known.any():
            raise InputError(f"{source} has no pair of the run's people. Check that it uses the same ids.")
        return pairs[known].assign(first=ids[first[known]], second=ids[second[known]])


def _from_gcta(path: Path, ids: pd.Index) -> pd.DataFrame:
    people = read_cells(path.with_suffix(".id"), fewest_columns=2)
    positions = match_ids(ids, people[1], people[0])
    names = np.where(positions >= 0, ids[positions], people[0] + " " + people[1])
    if path.stat().st_size != 2 * len(names) * (len(names) + 1):
        raise InputError(f"{path} does not match the {len(names):,} people of its .id file. Copy both again.")
    return _from_triangle(np.memmap(path, "<f4", "r"), pd.Index(names), str(path))


def _from_triangle(lower: Floats, names: pd.Index, source: str) -> pd.DataFrame:
    """The diagonal sets the scale, so kinship coefficients serve as well. It is among the pairs."""
    diagonal = np.cumsum(np.arange(1, len(names) + 1)) - 1
    scale = np.median(lower[diagonal])
    if not scale > 0:
        raise InputError(f"{source} lacks a positive diagonal. Give a kinship or relationship matrix.")
    cells = np.flatnonzero(lower >= RELATED * scale)
    rows = np.searchsorted(diagonal, cells)
    columns = rows - (diagonal[rows] - cells)
    names = names.astype(str)
    return pd.DataFrame({"first": names[rows], "second": names[columns], "relatedness": lower[cells] / scale})


def _from_pairs(table: pd.DataFrame, source: str) -> pd.DataFrame:
    first, second = (find_column(table, f"i?id_?{side}") for side in (1, 2))
    kinship, relatedness = find_column(table, "kinship|kin|phi"), find_column(table, "relatedness|pi_hat")
    value = relatedness if kinship is None else kinship
    if first is None or second is None or value is None:
        if table.shape[1] != 3:
            raise InputError(
                f"{source} is not a kinship. Give GCTA's .grm.bin, a KING table, or three columns: "
                "two ids and their relatedness."
            )
        first, second, value = 0, 1, 2
    values = to_numbers(table.iloc[:, value], source, "relatedness", missing_allowed=True)
    return pd.DataFrame(
        {
            "first": table.iloc[:, first].to_numpy(),
            "second": table.iloc[:, second].to_numpy(),
            "relatedness": values if kinship is None else 2 * values,
        }
    )
