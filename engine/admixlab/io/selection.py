"""Lists of people to keep, and of markers and people to drop."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from admixlab.io.person_tables import PersonRows, read_person_rows
from admixlab.io.tables import find_column, read_cells, refuse_lines, with_header
from admixlab.io.text import read_text
from admixlab.runtime.arrays import Mask
from admixlab.runtime.errors import InputError, blaming
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.wording import loosely


@dataclass(frozen=True)
class Exclusions:
    """Ids to drop. The file `either` lists markers or people, and does not say which."""

    markers: frozenset[str] = frozenset()
    people: frozenset[str] = frozenset()
    either: FilePath | None = None

    def among(self, people: pd.Index) -> Mask:
        if self.either is None:
            return people.isin(self.people)
        with blaming("exclude"):
            return _among(people, read_person_rows(self.either, people))


def kept_people(people: pd.Index, path: FilePath) -> Mask:
    with blaming("keep"):
        rows = read_person_rows(path, people)
        if not (kept := _among(people, rows)).any():
            raise rows.strangers(people)
    return kept


def read_exclusions(path: FilePath | None) -> Exclusions:
    """A table with the columns `kind` (marker or person) and `id`, or a list of ids of either kind."""
    with blaming("exclude"):
        if path is None or not re.search(r"^[ \t]*[^#\s]", read_text(path), re.MULTILINE):
            return Exclusions()
        cells = read_cells(path)
        table = with_header(cells)
        kind, own = find_column(table, "kind"), find_column(table, "id")
        if kind is None:
            return Exclusions(frozenset(cells[0]), either=path)
        if own is None:
            raise InputError(f"{path} has no column `id` beside `kind`. Add it.")
        kinds, ids = table.iloc[:, kind].map(loosely), table.iloc[:, own]
        refuse_lines(~kinds.isin(["marker", "person"]), table, path, "needs the kind marker or person.")
    return Exclusions(frozenset(ids[kinds == "marker"]), frozenset(ids[kinds == "person"]))


def _among(people: pd.Index, rows: PersonRows) -> Mask:
    return np.isin(np.arange(len(people)), rows.positions(people))
