"""Lists of people to keep, and of markers and people to drop."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from admixlab.arrays import Mask
from admixlab.errors import InputError
from admixlab.io.person_tables import read_person_rows
from admixlab.io.tables import read_cells
from admixlab.io.text import blaming, read_text, shown
from admixlab.outputs import FilePath


@dataclass(frozen=True)
class Exclusions:
    markers: frozenset[str] = frozenset()
    people: frozenset[str] = frozenset()


def kept_people(people: pd.Index, path: FilePath) -> Mask:
    with blaming("keep"):
        rows = read_person_rows(path, people)
        kept = np.isin(np.arange(len(people)), rows.positions(people))
        if not kept.any():
            raise rows.strangers(people)
    return kept


def read_exclusions(path: FilePath) -> Exclusions:
    """A table with the columns `kind` (marker or person) and `id`, or a list of ids of either kind."""
    with blaming("exclude"):
        if not read_text(path).strip():
            return Exclusions()
        cells = read_cells(path)
        if [name.lower() for name in cells.iloc[0, :2]] != ["kind", "id"]:
            return Exclusions(frozenset(cells[0]), frozenset(cells[0]))
        kinds, ids = cells[0].iloc[1:].str.lower(), cells[1].iloc[1:]
        if len(unknown := kinds[~kinds.isin(["marker", "person"])]):
            raise InputError(
                f"{path}, line {unknown.index[0]}, has the kind {shown(unknown.iloc[0])}. Write marker or"
                " person."
            )
    return Exclusions(frozenset(ids[kinds == "marker"]), frozenset(ids[kinds == "person"]))
