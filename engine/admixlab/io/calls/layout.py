"""What the readers of calls have in common."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd
from isal import isal_zlib

from admixlab.core.calls import haplotype_rows
from admixlab.io.calls.tracts import UNCALLED
from admixlab.io.maps import GeneticMap
from admixlab.runtime.arrays import Array, Floats, Integers
from admixlab.runtime.errors import InputError
from admixlab.runtime.pieces import Piece, Readable, Store
from admixlab.runtime.wording import listed, loosely


@dataclass(frozen=True)
class Layout:
    """The people and ancestries of all the files together, and the grid that the calls go onto."""

    people: pd.Index
    ancestries: tuple[str, ...]
    genetic_map: GeneticMap | None
    spacing: float

    def rows(self, people: Sequence[str]) -> Integers:
        """The haplotype rows of these people, two each."""
        return haplotype_rows(self.people.get_indexer(people))

    def labels(self, ancestries: Sequence[str]) -> Array:
        """The label of each of a file's ancestries, and then UNCALLED, so that index -1 keeps its meaning."""
        known = [loosely(name) for name in self.ancestries]
        return np.array([*(known.index(loosely(name)) for name in ancestries), UNCALLED], np.int8)

    def holds(self, file: "CallFile") -> bool:
        known = set(map(loosely, self.ancestries)).issuperset(map(loosely, file.ancestries))
        return known and bool((self.people.get_indexer(file.people.index) >= 0).all())

    def covers(self, chrom: str) -> bool:
        return not self.genetic_map or self.genetic_map.covers(chrom)


@dataclass(frozen=True)
class Probabilities:
    """Codes as in `HaplotypeAncestry`, for `people` at grid points from `first` times the spacing.

    They are held compressed, and are zero where there are none.
    totals: [person, haplotype, ancestry], summed over all the file's markers.
    """

    people: Integers
    first: int
    compressed: Readable
    shape: tuple[int, ...]
    totals: Floats

    @classmethod
    def of(cls, people: Integers, first: int, codes: Array, totals: Floats) -> "Probabilities":
        compressed = np.frombuffer(isal_zlib.compress(codes.tobytes(), 1), np.uint8)
        return cls(people, first, {"bytes": compressed}, codes.shape, totals)

    def codes(self) -> Array:
        return np.frombuffer(isal_zlib.decompress(self.compressed["bytes"].data), np.uint8).reshape(
            self.shape
        )


@dataclass(frozen=True, slots=True)
class CallPart:
    """One file's calls on one chromosome, as it spells it. `positions` has the file's own `bp` and `cm`."""

    path: Path
    chrom: str
    tracts: Readable
    positions: Readable | None = None
    probabilities: Probabilities | None = None

    @property
    def size(self) -> int:
        return self.tracts.size if isinstance(self.tracts, Piece) else len(self.tracts["row"])

    def kept(self, store: Store) -> "CallPart":
        given = self.probabilities
        return replace(
            self,
            tracts=store.kept(self.tracts),
            positions=store.kept(self.positions) if self.positions else None,
            probabilities=given and replace(given, compressed=store.kept(given.compressed)),
        )


class CallFile(Protocol):
    """An opened file. `people` is indexed by id, with any columns of `Study.people` that the file has."""

    path: Path
    kind: str
    people: pd.DataFrame
    ancestries: list[str]
    has_cm: bool
    phased: bool = True
    joined: Sequence["CallFile"] = ()  # the headers that `parts` met further down

    def parts(self, layout: Layout) -> Iterator[CallPart]: ...


def require_several(ancestries: Sequence[str], path: Path) -> None:
    if len(ancestries) == 1:
        raise InputError(
            f"{path} has a single ancestry ({listed(ancestries)}), as when a caller is run once for each"
            " reference group. Such calls say nothing: run it once, with all the groups together."
        )


def spelling_order(name: str) -> tuple[str, str]:
    return loosely(name), name


def people_named(ids: Iterable[str]) -> pd.DataFrame:
    """Files for each chromosome repeat the ids, which are held once."""
    return pd.DataFrame(index=pd.Index([sys.intern(name.strip()) for name in ids], dtype=str))
