"""Genotypes seen through a change: joined from several files, or with some markers recoded."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from admixlab.core.study import MISSING, Genotypes, GenotypeView
from admixlab.runtime.arrays import Array, Integers, Mask


@dataclass(frozen=True)
class _Combined:
    parts: Sequence[Genotypes]

    @property
    def phased(self) -> bool:
        return all(part.phased for part in self.parts)


@dataclass(frozen=True)
class JoinedGenotypes(_Combined):
    """The markers of each part in turn. `starts` is the row at which each part begins."""

    starts: Integers

    def counts(self, markers: Integers) -> Array:
        return self.gather([part.counts for part in self.parts], np.asarray(markers))

    def haplotypes(self, markers: Integers) -> Array:
        return self.gather([part.haplotypes for part in self.parts], np.asarray(markers))

    def gather(self, readers: list[Callable[[Integers], Array]], markers: Integers) -> Array:
        homes = np.searchsorted(self.starts, markers, side="right") - 1
        none = readers[0](markers[:0])
        values = np.empty((len(markers), *none.shape[1:]), none.dtype)
        for home in np.unique(homes):
            values[homes == home] = readers[home](markers[homes == home] - self.starts[home])
        return values


class StackedGenotypes(_Combined):
    """The people of each part in turn, at the same markers."""

    def counts(self, markers: Integers) -> Array:
        return np.concatenate([part.counts(markers) for part in self.parts], axis=1)

    def haplotypes(self, markers: Integers) -> Array:
        return np.concatenate([part.haplotypes(markers) for part in self.parts], axis=1)


@dataclass(frozen=True)
class SwappedGenotypes(GenotypeView):
    """The other allele is counted at the `swapped` markers."""

    swapped: Mask

    def counts(self, markers: Integers) -> Array:
        counts = self.source.counts(markers)
        even = ~counts & self.swapped[markers, None].view(np.int8)
        return counts ^ (even + even)

    def haplotypes(self, markers: Integers) -> Array:
        haplotypes = self.source.haplotypes(markers)
        swapped = self.swapped[markers, None, None].view(np.int8)
        return haplotypes ^ ((haplotypes != MISSING).view(np.int8) & swapped)


@dataclass(frozen=True)
class HaploidGenotypes(GenotypeView):
    """At the markers `on_x`, a male's genotype is 0 or 2, and a 1 becomes `one_means`."""

    on_x: Mask
    males: Mask
    one_means: int

    def counts(self, markers: Integers) -> Array:
        counts = self.source.counts(markers)
        if not self.on_x[markers].any():
            return counts
        return np.where(self._haploid(markers) & (counts == 1), np.int8(self.one_means), counts)

    def haplotypes(self, markers: Integers) -> Array:
        haplotypes = self.source.haplotypes(markers)
        if not self.on_x[markers].any():
            return haplotypes
        uneven = self._haploid(markers) & (haplotypes[..., 0] != haplotypes[..., 1])
        return np.where(uneven[..., None], np.int8(MISSING), haplotypes)

    def _haploid(self, markers: Integers) -> Mask:
        return self.on_x[markers, None] & self.males
