"""Each person's chance of 0, 1 and 2 copies of each ancestry along the genome."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from admixlab.core.genome import even_grid, nearest_loci
from admixlab.runtime.arrays import ALL, Array, Floats, Selection

CERTAIN = 255
DIMENSIONS = ("stored_ancestry", "copies", "person", "locus")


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

    loci: pd.DataFrame
    codes: xr.Variable
    x_ploidy: Array

    def probabilities(self, ancestry: int, people: Selection = ALL, loci: Selection = ALL) -> Floats:
        """float32 [person, locus, 3]: P(0, 1 and 2 copies)."""
        one, two = self._one_and_two(ancestry, people, loci)
        return np.stack([CERTAIN - one - two, one, two], axis=-1) * np.float32(1 / CERTAIN)

    def dosage(self, ancestry: int, people: Selection = ALL, loci: Selection = ALL) -> Floats:
        """float32 [person, locus]: expected copies."""
        one, two = self._one_and_two(ancestry, people, loci)
        return (two.astype(np.uint16) * 2 + one) * np.float32(1 / CERTAIN)

    def thinned(self, spacing: float) -> "LocalAncestry":
        """The same at `spacing` cM."""
        rows = np.unique(nearest_loci(self.loci, even_grid(self.loci, spacing)))
        if len(rows) == len(self.loci):
            return self
        return LocalAncestry(
            self.loci.iloc[rows].reset_index(drop=True), self.codes[..., rows], self.x_ploidy
        )

    def _one_and_two(self, ancestry: int, people: Selection, loci: Selection) -> tuple[Array, Array]:
        if ancestry < len(self.codes):
            one, two = self.codes[ancestry, :, people, loci].to_numpy()
            return one, two
        one, two = self._one_and_two(0, people, loci)
        none = CERTAIN - one - two
        on_x = self.loci["chrom"].array[loci] == "X"
        if not on_x.any():
            return one, none
        haploid = np.outer(self.x_ploidy[people] == 1, on_x)
        return np.where(haploid, none, one), np.where(haploid, 0, none)
