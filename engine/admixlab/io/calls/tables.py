"""Tables with a row for each tract, and the BED files that `export` writes."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.core.numbers import is_missing, is_number, to_numbers, to_whole_numbers
from admixlab.io.calls.layout import CallFile, CallPart, Layout, people_named, spelling_order
from admixlab.io.calls.tracts import MARKER_COLUMNS, numbered_tracts, require_room_for
from admixlab.io.companions import file_kind
from admixlab.io.tables import cell_blocks, find_column, read_cells, refuse_lines, require_filled, with_header
from admixlab.runtime.arrays import Floats, Integers
from admixlab.runtime.errors import InputError
from admixlab.runtime.pieces import Columns, Piece, Store, joined, taken
from admixlab.runtime.wording import listed

_BP = r"([ _.]?\(?(bp|pos|position)\)?)?"
_REQUIRED = {
    "id": r"i?id|(sample|person|individual|subject)([ _.]?id)?|ind|indiv",
    "haplotype": r"hap|haplo|haplotype|(unphased_)?copy",
    "chrom": r"chr|chm|chrom|chromosome",
    "start_bp": rf"(chrom)?start{_BP}|begin{_BP}|spos",
    "end_bp": rf"(chrom)?end{_BP}|stop{_BP}|epos",
    "ancestry": r"ancestry|anc|pop|population|label|call",
}
_OPTIONAL = {"start_cm": r"start[ _.]?\(?cm\)?|sgpos", "end_cm": r"end[ _.]?\(?cm\)?|egpos"}
_OPTIONAL |= {name: name.replace("_", "[ _.]?") for name in MARKER_COLUMNS}
_ENDS_BP, _ENDS_CM = ["start_bp", "end_bp"], ["start_cm", "end_cm"]
_HAPLOTYPE_PAIRS = [("a", "b"), ("0", "1"), ("1", "2")]


class TractFile(CallFile):
    """Its people are known only once it is all read, so it is read on opening, and kept as numbers.

    A spreadsheet's file, which cannot be cut into lines of bytes, is read `whole`.
    """

    kind = "tracts"

    def __init__(self, store: Store, path: Path, whole: bool = False) -> None:
        self.path, self.has_cm = path, True
        codes: dict[str, dict[str, int]] = {"id": {}, "haplotype": {}, "ancestry": {}}
        self.pieces: dict[str, list[Piece]] = defaultdict(list)
        for cells, zero_based, self.phased in _named_blocks(
            path, iter([read_cells(path)]) if whole else cell_blocks(path)
        ):
            require_filled(cells.drop(columns="ancestry"), path)
            columns: Columns = {name: _coded(cells[name], known) for name, known in codes.items()}
            genetic = _genetic_positions(cells, path)
            self.has_cm &= bool(genetic)
            columns |= _places(cells, zero_based, path) | genetic
            for chrom, rows in cells.groupby("chrom").indices.items():
                self.pieces[chrom].append(store.kept(taken(columns, rows)))
        if not self.pieces:
            raise InputError(f"{path} lists no tracts. Check the step that made it.")
        self.people = people_named(codes["id"])
        self.haplotypes = _haplotypes(list(codes["haplotype"]), path)
        self.ancestries = sorted(filter(_is_called, codes["ancestry"]), key=spelling_order)
        self.calls = pd.Index(self.ancestries, dtype=object).get_indexer(list(codes["ancestry"]))

    def parts(self, layout: Layout) -> Iterator[CallPart]:
        first_rows, labels = layout.rows(self.people.index)[::2], layout.labels(self.ancestries)[self.calls]
        for chrom in sorted(self.pieces, key=lambda name: (not name[-1].isdigit(), len(name), name)):
            require_room_for(sum(piece.size for piece in self.pieces[chrom]), self.path)
            table = joined(self.pieces.pop(chrom))
            places = {name: table[name] for name in (*_ENDS_BP, *MARKER_COLUMNS) if name in table}
            rows = first_rows[table["id"]] + self.haplotypes[table["haplotype"]]
            positions = None
            if not layout.genetic_map:
                bp, cm = (np.concatenate([table[name] for name in ends]) for ends in (_ENDS_BP, _ENDS_CM))
                positions = {"bp": bp, "cm": cm}
            yield CallPart(
                self.path, chrom, numbered_tracts(rows, labels[table["ancestry"]], **places), positions
            )


def _named_blocks(path: Path, blocks: Iterator[pd.DataFrame]) -> Iterator[tuple[pd.DataFrame, bool, bool]]:
    """The columns under our names, whether starts count from 0, as BED's do, and whether there is phase."""
    top, is_bed = next(blocks), file_kind(path) == "bed"
    header, blocks = top.iloc[0], chain([top], blocks)
    if len(header) == len(_REQUIRED) and not is_bed and all(map(is_number, header.iloc[3:5])):
        yield from ((cells.set_axis(list(_REQUIRED), axis=1), False, True) for cells in blocks)
        return
    named = with_header(top.iloc[:1])
    found = {name: find_column(named, pattern) for name, pattern in (_REQUIRED | _OPTIONAL).items()}
    if absent := [name for name in _REQUIRED if found[name] is None]:
        raise InputError(
            f"{path} does not have the columns that RFMix, Gnomix or FLARE write, in their order and"
            f" not as UTF-16. As a table of tracts it lacks the column(s) {listed(absent)}. Give it a header"
            f" with: {' '.join(_REQUIRED)}."
        )
    places = {name: at for name, at in found.items() if at is not None}
    zero_based = is_bed or find_column(named, "chromStart") is not None
    for cells in blocks:
        columns = with_header(cells, header).iloc[:, list(places.values())]
        yield columns.set_axis(list(places), axis=1), zero_based, find_column(named, "unphased_copy") is None


def _coded(cells: pd.Series, known: dict[str, int]) -> Integers:
    """Each cell's number in `known`, which gains the names that are new."""
    codes, names = pd.factorize(cells.to_numpy())
    numbers = [known.setdefault(name, len(known)) for name in names]
    return np.array(numbers, np.min_scalar_type(len(known)))[codes]


def _places(cells: pd.DataFrame, zero_based: bool, path: Path) -> dict[str, Integers]:
    counted = MARKER_COLUMNS if set(MARKER_COLUMNS) <= set(cells) else []
    places = {name: to_whole_numbers(cells[name], path, name) for name in [*_ENDS_BP, *counted]}
    backward = (places["start_bp"] > places["end_bp"]) | (places["start_bp"] + zero_based < 0)
    refuse_lines(backward, cells, path, "has a tract that starts below 0, or after its end. Correct it.")
    return places | {"start_bp": places["start_bp"] + zero_based}


def _genetic_positions(cells: pd.DataFrame, path: Path) -> dict[str, Floats]:
    """Both ends of every tract, or nothing."""
    cm = {name: to_numbers(cells[name], path, name, missing_allowed=True) for name in cells.filter(_ENDS_CM)}
    return cm if len(cm) == 2 and not np.isnan(list(cm.values())).any() else {}


def _is_called(ancestry: str) -> bool:
    return not is_missing(ancestry) and ancestry.lower() not in ("unknown", "unk", "-1")


def _haplotypes(names: list[str], path: Path) -> Integers:
    words = [name.lower().removeprefix("hap").removesuffix(".0") for name in names]
    pair = next((pair for pair in _HAPLOTYPE_PAIRS if set(words) <= set(pair)), tuple(sorted(set(words))))
    if len(pair) > 2:
        raise InputError(f"{path} has the haplotypes {listed(names)}. Use two labels, such as A and B.")
    return np.array([pair.index(word) for word in words])
