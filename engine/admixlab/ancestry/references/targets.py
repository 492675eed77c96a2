"""People to match with the references, and the cells of the genetic map in which their evidence is summed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from admixlab.core.genome import chromosome_slices
from admixlab.core.study import Genotypes
from admixlab.runtime.arrays import Array, Integers

NOBODY = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Group:
    """Consecutive `people`, who are matched with all the reference people but those `left_out`."""

    people: slice
    left_out: Integers


@dataclass(frozen=True, eq=False)
class Targets:
    """`genotypes` are at the study's markers. The `groups` cover their people, in order."""

    genotypes: Genotypes
    x_ploidy: Array
    groups: list[Group]

    @classmethod
    def of_cohort(cls, genotypes: Genotypes, x_ploidy: Array) -> "Targets":
        return cls(genotypes, x_ploidy, [Group(slice(0, len(x_ploidy)), NOBODY)])


def cells_of(loci: pd.DataFrame, cell_cm: float) -> tuple[Integers, pd.DataFrame]:
    """The cell of each of `loci`, and each cell's own locus, which is halfway between its first and last."""
    opens = np.diff(np.rint(loci["cm"].to_numpy() / cell_cm), prepend=0) != 0
    opens[[rows.start for rows in chromosome_slices(loci).values()]] = True
    first = np.flatnonzero(opens)
    last = np.append(first[1:], len(loci)) - 1
    bp, cm = ((loci[unit].to_numpy()[first] + loci[unit].to_numpy()[last]) / 2 for unit in ("bp", "cm"))
    middles = pd.DataFrame({"chrom": loci["chrom"].array[first], "bp": bp.astype(np.int64), "cm": cm})
    return opens.cumsum() - 1, middles
