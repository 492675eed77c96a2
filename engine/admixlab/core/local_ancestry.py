"""Each person's probability of 0, 1 and 2 copies of each ancestry along the genome."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
import xarray as xr

from admixlab.core.genome import X, chromosome_slices, thinned_rows
from admixlab.core.global_ancestry import Admixture
from admixlab.runtime.arrays import ALL, Array, Floats, Integers, Selection
from admixlab.runtime.lazy_arrays import lazy_variable

CERTAIN = 255
DIMENSIONS = ("stored_ancestry", "copies", "person", "locus")
HAPLOTYPE_DIMENSIONS = ("haplotype", "ancestry", "person", "locus")


def stored_ancestries(ancestries: int) -> int:
    """Of two only the first is kept, since the second is the rest."""
    return 1 if ancestries == 2 else ancestries


def encode(probabilities: Floats) -> Array:
    """Bytes for P(1 copy) and P(2 copies), given as [ancestry, 2, person, locus]."""
    kept = probabilities[: stored_ancestries(len(probabilities))]
    # Rounding the running total keeps the two from adding up to more than one.
    two = np.rint(kept[:, 1] * CERTAIN).clip(0, CERTAIN)
    some = np.rint((kept[:, 0] + kept[:, 1]) * CERTAIN).clip(two, CERTAIN)
    return np.stack([some - two, two], axis=1).astype(np.uint8)


@dataclass(frozen=True, eq=False, repr=False)
class LocalAncestry:
    """Local ancestry at evenly spaced `loci`. It may still be on disk: read it in blocks of people.

    `codes` come from `encode`. `x_ploidy` is [person]: a male has 0 or 1 copy on X.
    Ancestries, people and loci are given by position.
    """

    loci: Annotated[pd.DataFrame, "locus"]
    codes: xr.Variable
    x_ploidy: Annotated[Array, "person"]

    def probabilities(self, ancestry: int, people: Selection = ALL, loci: Selection = ALL) -> Floats:
        """float32 [person, locus, 3]: P(0, 1 and 2 copies)."""
        one, two = self.one_and_two(ancestry, people, loci)
        return np.stack([CERTAIN - one - two, one, two], axis=-1) * np.float32(1 / CERTAIN)

    def dosage(self, ancestry: int, people: Selection = ALL, loci: Selection = ALL) -> Floats:
        """float32 [person, locus]: expected copies."""
        one, two = self.one_and_two(ancestry, people, loci)
        return (two.astype(np.uint16) * 2 + one) * np.float32(1 / CERTAIN)

    def thinned(self, spacing: float) -> "LocalAncestry":
        """The same at `spacing` cM."""
        rows = thinned_rows(self.loci, spacing)
        if len(rows) == len(self.loci):
            return self
        return LocalAncestry(
            self.loci.iloc[rows].reset_index(drop=True), self.codes[..., rows], self.x_ploidy
        )

    def mean_on_x(self, ancestries: int) -> Admixture | None:
        """The ancestry proportions of each person's X as it is, if there is one."""
        if (loci := chromosome_slices(self.loci).get(X)) is None:
            return None
        copies = np.column_stack(
            [self.dosage(k, ALL, loci).mean(axis=1, dtype=float) for k in range(ancestries)]
        )
        return Admixture(copies / self.x_ploidy[:, None], np.full(len(copies), np.nan))

    def labelled(self, ids: pd.Index, ancestries: Sequence[str]) -> xr.Dataset:
        """`Run.local_ancestry`."""

        def dosage(people: Integers, loci: Integers, wanted: Integers) -> Floats:
            return np.stack([self.dosage(k, people, loci) for k in wanted], axis=2)

        def probability(people: Integers, loci: Integers, wanted: Integers, copies: Integers) -> Floats:
            return np.stack([self.probabilities(k, people, loci)[..., copies] for k in wanted], axis=2)

        sizes = {"person": len(ids), "locus": len(self.loci), "ancestry": len(ancestries)}
        values = {
            "dosage": lazy_variable(sizes, np.float32, dosage),
            "probability": lazy_variable(sizes | {"copies": 3}, np.float32, probability),
        }
        places = {name: ("locus", self.loci[name].to_numpy()) for name in ("chrom", "bp", "cm")}
        labels = {"person": ids.to_numpy(), "ancestry": list(ancestries), "copies": [0, 1, 2]}
        return xr.Dataset(values, places | labels).set_xindex("chrom")

    def one_and_two(self, ancestry: int, people: Selection, loci: Selection) -> tuple[Array, Array]:
        """uint8 [person, locus]: P(1 copy) and P(2 copies), in 255ths."""
        if ancestry < len(self.codes):
            # In one step, xarray would index every axis by an array, which is many times slower.
            one, two = self.codes[ancestry][:, people, loci].to_numpy()
            return one, two
        one, two = self.one_and_two(0, people, loci)
        none = CERTAIN - one - two
        on_x = self.loci["chrom"].array[loci] == X
        if not on_x.any():
            return one, none
        haploid = np.outer(self.x_ploidy[people] == 1, on_x)
        return np.where(haploid, none, one), np.where(haploid, 0, none)


@dataclass(frozen=True, eq=False, repr=False)
class HaplotypeAncestry:
    """Local ancestry along each of the input's own haplotypes. It may still be on disk, like `LocalAncestry`.

    `codes` are probabilities in 255ths, as [haplotype, ancestry, person, locus]. A male's second X has none.
    """

    loci: Annotated[pd.DataFrame, "locus"]
    codes: xr.Variable

    def probabilities(self, people: Selection = ALL, loci: Selection = ALL) -> Floats:
        """float32 [haplotype, ancestry, person, locus]."""
        return self.codes[..., people, loci].to_numpy() * np.float32(1 / CERTAIN)
