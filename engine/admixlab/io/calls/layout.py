"""What the readers of calls have in common."""

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd
from isal import isal_zlib

from admixlab.core.chromosomes import normalise_chromosomes
from admixlab.io.calls.tracts import UNCALLED, Columns
from admixlab.io.maps import GeneticMap
from admixlab.runtime.arrays import Array, Floats, Integers
from admixlab.runtime.errors import InputError
from admixlab.runtime.wording import loosely, shown

_DECLARATION = re.compile(r"""[\s"']*([^\t,;|"]{1,200}?)\s*=\s*(\d{1,6})(?=[\s,;|"]|$)""", re.ASCII)


@dataclass(frozen=True)
class Layout:
    """The people and ancestries of all the files together, and the grid that the calls go onto."""

    people: pd.Index
    ancestries: tuple[str, ...]
    genetic_map: GeneticMap | None
    spacing: float

    def rows(self, people: Sequence[str]) -> Integers:
        """The haplotype rows of these people, two each."""
        return (2 * self.people.get_indexer(people)[:, None] + [0, 1]).ravel()

    def labels(self, ancestries: Sequence[str]) -> Array:
        """The label of each of a file's ancestries, and then UNCALLED, so that index -1 keeps its meaning."""
        known = [loosely(name) for name in self.ancestries]
        return np.array([*(known.index(loosely(name)) for name in ancestries), UNCALLED], np.int8)

    def map_name(self, chrom: str) -> str | None:
        """What the map calls a chromosome, or None if it has no such one."""
        names = (chrom, *normalise_chromosomes([chrom]))
        return next((name for name in names if not self.genetic_map or self.genetic_map.covers(name)), None)


@dataclass(frozen=True)
class Probabilities:
    """Codes (see `local_ancestry.encode`) for `people` at grid points from `first` times the spacing.

    They wait compressed until the run's grid is made. Where there are none, both copies have the code
    CERTAIN, as no real pair does. totals: [person, ancestry], summed over all the file's markers.
    """

    people: Integers
    first: int
    compressed: bytes
    shape: tuple[int, ...]
    totals: Floats

    @classmethod
    def of(cls, people: Integers, first: int, codes: Array, totals: Floats) -> "Probabilities":
        return cls(people, first, isal_zlib.compress(codes.tobytes(), 1), codes.shape, totals)

    def codes(self) -> Array:
        return np.frombuffer(isal_zlib.decompress(self.compressed), np.uint8).reshape(self.shape)


@dataclass(frozen=True, slots=True)
class Part:
    """One file's calls on one chromosome. `positions` has the `bp` and `cm` that the file itself gives."""

    path: Path
    chrom: str
    tracts: Columns
    positions: Columns | None = None
    probabilities: Probabilities | None = None

    @property
    def size(self) -> int:
        return len(self.tracts["row"])


class CallFile(Protocol):
    """An opened file. `sex` is indexed by the ids of its people."""

    path: Path
    kind: str
    sex: pd.Series
    ancestries: list[str]
    has_cm: bool

    def parts(self, layout: Layout) -> Iterator[Part]: ...


def spelling_order(name: str) -> tuple[str, str]:
    return loosely(name), name


def unknown_sex(ids: Sequence[str]) -> pd.Series:
    """Files for each chromosome repeat the ids, which are held once."""
    return pd.Series("U", pd.Index(list(map(sys.intern, ids)), dtype=str))


def require_distinct(names: Sequence[str], path: Path, what: str) -> None:
    repeated = pd.Index(names).duplicated()
    if repeated.any():
        raise InputError(f"{path} has the {what} {shown(names[repeated.argmax()])} twice. Keep one of them.")


def declared_codes(text: str, path: Path) -> tuple[list[str], list[int]]:
    """The names and codes in a header such as `AFR=0,EUR=1`, in order of code."""
    pairs = sorted((int(code), name.strip()) for name, code in _DECLARATION.findall(text[:100_000]))
    codes, names = [code for code, _ in pairs], [name for _, name in pairs]
    if not pairs:
        raise InputError(f"{path} declares no ancestry in {shown(text)}. Write them as in AFR=0 EUR=1.")
    require_distinct(names, path, "ancestry")
    require_distinct(list(map(str, codes)), path, "ancestry code")
    return names, codes
