"""Hard calls along each haplotype, as tracts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from admixlab.runtime.arrays import Integers, Mask
from admixlab.runtime.pieces import Columns, Piece, Pieces, Readable, joined, shared_columns, taken


def haplotype_rows(people: Integers) -> Integers:
    """Two for each of these positions."""
    return np.column_stack([2 * people, 2 * people + 1]).ravel().astype(np.int32)


@dataclass(frozen=True, eq=False, repr=False)
class Calls:
    """`tracts` are by chromosome. They may still be on disk: read a piece or a chromosome at a time.

    Their columns are `row` (2i + h for haplotype h of person i), `label` (a place among the ancestries),
    `start_bp` and `end_bp` (both inside the tract), and any counts of markers. A haplotype's tracts are in
    order, but the haplotypes need not be.
    """

    tracts: Pieces
    phased: bool = True  # unless a table said that its two copies are no haplotypes

    @classmethod
    def of(cls, tracts: Mapping[str, Readable]) -> "Calls":
        return cls(Pieces({chrom: [Piece.of(own)] for chrom, own in tracts.items()}))

    @cached_property
    def columns(self) -> list[str]:
        return shared_columns(self.tracts.in_order)

    def on(self, chrom: str) -> Columns:
        """Everyone's, which may be none."""
        pieces = self.tracts.get(chrom) or [Piece.of(taken(self.tracts.in_order[0], np.arange(0)))]
        return joined(pieces, self.columns)

    def has_calls(self, chrom: str, people: int) -> Mask:
        """[person]"""
        called = np.zeros(people, bool)
        for piece in self.tracts.get(chrom, ()):
            called[piece["row"] // 2] = True
        return called

    def of_person(self, person: int) -> dict[str, Columns]:
        """By chromosome, where they have calls."""
        found: dict[str, list[Columns]] = {}
        for chrom, pieces in self.tracts.items():
            for piece in pieces:
                if len(rows := np.flatnonzero(piece["row"] // 2 == person)):
                    found.setdefault(chrom, []).append(taken(piece, rows))
        return {chrom: joined(own) for chrom, own in found.items()}

    def table(self, ids: pd.Index, ancestries: Sequence[str]) -> pd.DataFrame:
        """`Run.tracts`."""
        sizes, tracts = self.tracts.sizes, joined(self.tracts.in_order)
        chromosomes = pd.Categorical(list(sizes), list(sizes)).repeat(list(sizes.values()))
        tracts = taken(tracts, np.lexsort([tracts["row"], chromosomes.codes]))
        rows, labels = tracts.pop("row"), tracts.pop("label")
        columns = {
            "id": pd.Categorical.from_codes(rows // 2, ids),
            "haplotype": (rows % 2).astype(np.int8),
            "chrom": chromosomes,
            **tracts,
            "ancestry": pd.Categorical.from_codes(labels, ancestries),
        }
        return pd.DataFrame(columns, copy=False)
