"""Putting blocks of people together as they are called. What is large goes to disk at once."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.ancestry.calling.called import Called
from admixlab.core.calls import Calls, haplotype_rows
from admixlab.core.global_ancestry import Admixture, GlobalAncestry, of_all_people, stacked
from admixlab.core.local_ancestry import DIMENSIONS, HAPLOTYPE_DIMENSIONS, HaplotypeAncestry, LocalAncestry
from admixlab.core.snps import PhasedHere
from admixlab.runtime.arrays import Array, Floats, Integers
from admixlab.runtime.pieces import Pieces, Store
from admixlab.runtime.scratch import Scratch, Stored


class Gathering:
    """Of a cohort with these `ids`. Each of them is added once, in any order."""

    def __init__(self, ids: pd.Index, ancestries: tuple[str, ...], folder: Path | None) -> None:
        self._ids, self._scratch, self._store = ids, Scratch(folder), Store(folder)
        self._codes: dict[tuple[str, ...], Stored] = {}
        self._tracts = Pieces()
        self._blocks: list[tuple[Integers, GlobalAncestry, Admixture | None]] = []
        self._phases: list[tuple[Integers, PhasedHere]] = []
        self.missing: Floats = np.empty(len(ids))
        self.x_centre: Floats = np.zeros((len(ids), len(ancestries)))

    def add(self, people: Integers, block: Called) -> None:
        self._blocks.append((people, block.ancestry, block.x_sd))
        self.missing[people] = block.missing
        if block.x_centre is not None:
            self.x_centre[people] = block.x_centre
        self._put(DIMENSIONS, people, block.local)
        if block.haplotypes is not None:
            self._put(HAPLOTYPE_DIMENSIONS, people, block.haplotypes)
        for chrom, tracts in (block.tracts or {}).items():
            piece = self._store.kept(tracts | {"row": haplotype_rows(people)[tracts["row"]]})
            self._tracts.setdefault(chrom, []).append(piece)
        if block.phase:
            self._phases.append((people, replace(block.phase, codes=self._scratch.kept(block.phase.codes))))

    def ancestry(self) -> tuple[GlobalAncestry, Admixture | None]:
        """With the standard deviations on X."""
        people, each, x_sd = zip(*self._blocks, strict=True)
        order = np.argsort(np.concatenate(people))
        return of_all_people(each, order), stacked(x_sd, order) if x_sd[0] else None

    def local(self, loci: pd.DataFrame, x_ploidy: Array) -> LocalAncestry:
        return LocalAncestry(loci, self._codes[DIMENSIONS].variable(), x_ploidy)

    def haplotypes(self, loci: pd.DataFrame) -> HaplotypeAncestry | None:
        stored = self._codes.get(HAPLOTYPE_DIMENSIONS)
        return HaplotypeAncestry(loci, stored.variable()) if stored else None

    def calls(self) -> Calls | None:
        return Calls(self._tracts) if self._tracts else None

    def phase(self, sampled: Integers, own: PhasedHere) -> PhasedHere:
        """Everyone's, given the `sampled` people's `own`."""
        read = partial(_alleles, [(sampled, own), *self._phases], len(self._ids))
        return PhasedHere.gathered(read, len(own.rows), len(self._ids))

    def _put(self, axes: tuple[str, ...], people: Integers, values: Array) -> None:
        if axes not in self._codes:
            sizes = dict(zip(axes, values.shape, strict=True)) | {"person": len(self._ids)}
            self._codes[axes] = self._scratch.array(sizes)
        self._codes[axes].put(people, values)


def _alleles(parts: list[tuple[Integers, PhasedHere]], people: int, side: int, rows: Integers) -> Array:
    places = np.empty(people, int)
    places[np.concatenate([own for own, _ in parts])] = np.arange(people)
    return np.hstack([part.alleles(side, rows) for _, part in parts]).take(places, axis=1)
