"""Whether a file counts as phased."""

from collections import defaultdict

import numpy as np

from admixlab.runtime.arrays import Array, Mask

LEAST_PHASED = 0.9  # of all heterozygous calls
FEWEST_TO_JUDGE = 20  # heterozygous calls of one person or chromosome


class PhaseTally:
    """Scattered calls may lack phase. A person or chromosome may not: its haplotypes would lose every het."""

    def __init__(self, people: int) -> None:
        self._people = np.zeros((2, people), int)
        self._chromosomes: dict[str, Array] = defaultdict(lambda: np.zeros(2, int))

    def add(self, chromosomes: Array, heterozygous: Mask, unphased: Mask) -> None:
        for name in set(chromosomes):
            counts = np.stack([calls[chromosomes == name].sum(axis=0) for calls in (heterozygous, unphased)])
            self._people += counts
            self._chromosomes[name] += counts.sum(axis=1)

    @property
    def phased(self) -> bool:
        heterozygous, unphased = np.column_stack([self._people, *self._chromosomes.values()])
        lacking = (heterozygous >= FEWEST_TO_JUDGE) & (2 * unphased > heterozygous)
        return bool(unphased.sum() <= (1 - LEAST_PHASED) * heterozygous.sum() and not lacking.any())
