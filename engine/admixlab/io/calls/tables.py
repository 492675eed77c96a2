"""Tables with a row for each tract, and the BED files that `export` writes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.arrays import Integers
from admixlab.errors import InputError
from admixlab.io.calls.layout import Layout, Part, spelling_order, unknown_sex
from admixlab.io.calls.tracts import MARKER_COLUMNS, UNCALLED, tract_table
from admixlab.io.chromosomes import plain_name
from admixlab.io.companions import file_kind
from admixlab.io.numbers import is_missing, is_number, to_numbers, to_whole_numbers
from admixlab.io.tables import find_column, read_cells, require_filled, with_header
from admixlab.io.text import listed

_BP = r"([ _.]?\(?(bp|pos|position)\)?)?"
_REQUIRED = {
    "id": r"i?id|(sample|person|individual|subject)([ _.]?id)?|ind|indiv",
    "haplotype": r"hap|haplo|haplotype|copy",
    "chrom": r"chr|chm|chrom|chromosome",
    "start_bp": rf"(chrom)?start{_BP}|begin{_BP}|spos",
    "end_bp": rf"(chrom)?end{_BP}|stop{_BP}|epos",
    "ancestry": r"ancestry|anc|pop|population|label|call",
}
_OPTIONAL = {"start_cm": r"start[ _.]?\(?cm\)?|sgpos", "end_cm": r"end[ _.]?\(?cm\)?|egpos"}
_OPTIONAL |= {name: name.replace("_", "[ _.]?") for name in MARKER_COLUMNS}
_HAPLOTYPE_PAIRS = [("a", "b"), ("0", "1"), ("1", "2")]


class TractFile:
    kind = "tracts"

    def __init__(self, path: Path) -> None:
        self.path = path
        cells, zero_based = _named_cells(path)
        require_filled(cells.drop(columns="ancestry"), path)
        people, ids = pd.factorize(cells["id"])
        self.sex = unknown_sex(ids)
        self.rows = 2 * people + _haplotypes(cells["haplotype"], path)
        names = pd.Index(sorted(cells["ancestry"].unique(), key=spelling_order))
        known = np.array(
            [not is_missing(name) and name.lower() not in ("unknown", "unk", "-1") for name in names]
        )
        self.ancestries = list(names[known])
        self.calls = np.where(known, known.cumsum() - 1, UNCALLED)[names.get_indexer(cells["ancestry"])]
        self.chromosomes = cells["chrom"].map({name: plain_name(name) for name in cells["chrom"].unique()})

        counted = MARKER_COLUMNS if set(MARKER_COLUMNS) <= set(cells) else []
        self.places = {
            name: to_whole_numbers(cells[name], path, name) for name in ["start_bp", "end_bp", *counted]
        }
        self.places["start_bp"] += zero_based
        backward = (self.places["start_bp"] > self.places["end_bp"] + zero_based) | (
            self.places["start_bp"] < 0
        )
        if backward.any():
            raise InputError(
                f"{path}, line {cells.index[backward.argmax()]}: the tract starts below 0, or after its end."
                " Correct it."
            )
        cm = [to_numbers(cells[name], path, name, True) for name in ("start_cm", "end_cm") if name in cells]
        self.cm = np.array(cm)
        self.has_cm = len(cm) == 2 and not np.isnan(self.cm).any()

    def parts(self, layout: Layout) -> Iterator[Part]:
        rows, labels = layout.rows(self.sex.index)[self.rows], layout.labels(self.ancestries)[self.calls]
        for chrom, lines in self.chromosomes.groupby(self.chromosomes).indices.items():
            places = {name: values[lines] for name, values in self.places.items()}
            tracts = tract_table(
                layout.people, layout.ancestries, chrom, rows[lines], labels[lines], **places
            )
            bp = np.append(places["start_bp"], places["end_bp"])
            positions = pd.DataFrame({"bp": bp, "cm": self.cm[:, lines].ravel()}) if self.has_cm else None
            yield Part(self.path, chrom, tracts, positions)


def _named_cells(path: Path) -> tuple[pd.DataFrame, bool]:
    """The columns under our names, and whether starts count from 0, as BED's do."""
    cells = read_cells(path)
    is_bed = file_kind(path) == "bed"
    if cells.shape[1] == len(_REQUIRED) and not is_bed and all(map(is_number, cells.iloc[0, 3:5])):
        return cells.set_axis(list(_REQUIRED), axis=1), False
    table = with_header(cells)
    found = {name: find_column(table, pattern) for name, pattern in (_REQUIRED | _OPTIONAL).items()}
    if absent := [name for name in _REQUIRED if found[name] is None]:
        raise InputError(
            f"{path} does not have the columns that RFMix, Gnomix or FLARE write, in their order,"
            f" and as a table of tracts it lacks the column(s) {listed(absent)}. Give it a header with:"
            f" {' '.join(_REQUIRED)}."
        )
    named = pd.DataFrame({name: table.iloc[:, at] for name, at in found.items() if at is not None})
    if named.empty:
        raise InputError(f"{path} lists no tracts. Check the step that made it.")
    return named, is_bed or find_column(table, "chromStart") is not None


def _haplotypes(cells: pd.Series, path: Path) -> Integers:
    codes, names = pd.factorize(cells)
    words = [name.lower().removeprefix("hap").removesuffix(".0") for name in names]
    pair = next((pair for pair in _HAPLOTYPE_PAIRS if set(words) <= set(pair)), tuple(sorted(set(words))))
    if len(pair) > 2:
        raise InputError(f"{path} has the haplotypes {listed(names)}. Use two labels, such as A and B.")
    return np.array([pair.index(word) for word in words])[codes]
