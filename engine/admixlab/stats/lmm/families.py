"""The mixed model of a sparse kinship: residuals that are correlated within families."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from admixlab.runtime.arrays import Floats, Integers, slices
from admixlab.runtime.memory import require_memory
from admixlab.stats.lmm.reml import Rotated

RELATED = 0.05
PEOPLE_PER_BLOCK = 512
FAMILIAL_PARTS = np.linspace(0, 0.98, 50)


@dataclass(frozen=True)
class Families:
    """The eigensystem of the relatedness matrix, for `groups` of whole families, and the `unrelated` rows."""

    groups: list[tuple[Integers, Floats, Floats]]
    unrelated: Integers

    @classmethod
    def among(cls, ids: pd.Index, pairs: pd.DataFrame) -> "Families":
        """`pairs` has two ids and their relatedness. Pairs below 0.05 count as unrelated."""
        from scipy import sparse

        first, second = (ids.get_indexer(pairs.iloc[:, side]) for side in (0, 1))
        values = pairs.iloc[:, 2].to_numpy(float)
        kept = (first >= 0) & (second >= 0) & (first != second) & (values >= RELATED)
        ends, once = np.unique(np.sort([first[kept], second[kept]], axis=0), axis=1, return_index=True)
        upper = sparse.csr_array((values[kept][once], tuple(ends)), shape=(len(ids), len(ids)))
        relatedness = upper + upper.T
        _, family = sparse.csgraph.connected_components(relatedness, directed=False)
        sizes = np.bincount(family)
        related = sizes[family] > 1
        require_memory(
            32.0 * sizes.max() ** 2,
            f"A family of {sizes.max():,} people",
            "Give a kinship that is corrected for ancestry, so that unrelated people are not linked.",
        )
        group = (np.cumsum(sizes * (sizes > 1)) // PEOPLE_PER_BLOCK)[family]
        groups: list[tuple[Integers, Floats, Floats]] = []
        for number in np.unique(group[related]):
            rows = np.flatnonzero(related & (group == number))
            eigenvalues, vectors = np.linalg.eigh(relatedness[rows][:, rows].toarray())
            groups.append((rows, np.maximum(eigenvalues + 1, 0), vectors))
        return cls(groups, np.flatnonzero(~related))

    def fit(self, residual: Floats) -> float:
        """The part of the variance of `residual` that follows relatedness, by maximum likelihood."""
        rotated = [residual[self.unrelated], *(residual[rows] @ vectors for rows, _, vectors in self.groups)]
        eigenvalues = np.concatenate([np.ones(len(self.unrelated)), *(group[1] for group in self.groups)])
        ones = np.ones(len(residual))
        model = Rotated(np.concatenate(rotated)[:, None], eigenvalues, ones, ones)
        return float(FAMILIAL_PARTS[model.log_likelihood(FAMILIAL_PARTS).argmax()])

    def decorrelation(self, familial: float) -> list[tuple[Integers, Floats | None]]:
        """Blocks of rows, each with the inverse root of its correlation matrix if it holds relatives."""
        blocks: list[tuple[Integers, Floats | None]] = [
            (rows, vectors / np.sqrt(1 + familial * (eigenvalues - 1)) @ vectors.T)
            for rows, eigenvalues, vectors in self.groups
        ]
        return blocks + [
            (self.unrelated[rows], None) for rows in slices(len(self.unrelated), PEOPLE_PER_BLOCK)
        ]
