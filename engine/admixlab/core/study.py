"""A Study: harmonised genotypes, ready for inference. Nothing downstream knows a file format."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
import pandas as pd

from admixlab.runtime.arrays import Array, Integers

MISSING = 3


class Genotypes(Protocol):
    """Genotypes that are read on demand, from any thread. `markers` are row numbers, in any order."""

    @property
    def phased(self) -> bool: ...

    def counts(self, markers: Integers) -> Array:
        """int8 [marker, person]: copies of the counted allele, or MISSING. A haploid call is 0 or 2."""

    def haplotypes(self, markers: Integers) -> Array:
        """int8 [marker, person, 2]: 1 for the counted allele, 0, or MISSING. Only when `phased`."""


@dataclass(frozen=True)
class GenotypeArray:
    """Genotypes in memory: counts [marker, person], or haplotypes [marker, person, 2]."""

    values: Array

    @property
    def phased(self) -> bool:
        return self.values.ndim == 3

    def counts(self, markers: Integers) -> Array:
        values = self.values[markers]
        return np.minimum(values[..., 0] + values[..., 1], MISSING) if self.phased else values

    def haplotypes(self, markers: Integers) -> Array:
        return self.values[markers]


@dataclass(frozen=True)
class GenotypeSubset:
    """Some markers and people of other genotypes, in a new order."""

    source: Genotypes
    markers: Integers
    people: Integers

    @property
    def phased(self) -> bool:
        return self.source.phased

    def counts(self, markers: Integers) -> Array:
        return self.source.counts(self.markers[markers]).take(self.people, axis=1)

    def haplotypes(self, markers: Integers) -> Array:
        return self.source.haplotypes(self.markers[markers]).take(self.people, axis=1)


@dataclass(frozen=True)
class References:
    """Unadmixed people. `people` is indexed by id, with `sex` and `ancestry` (a name)."""

    people: pd.DataFrame
    genotypes: Genotypes


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """People, markers and alleles are in a canonical order, so that no result depends on a file's order.

    people: indexed by id (text, sorted), with `sex` (M, F or U) and `status` (1 case, 0 control, NaN).
    markers: a table of loci (see `genome`) with `id`, `counted` and `other`: every usable marker,
        before any is chosen. X has no pseudo-autosomal marker.
    reference_counts: [marker, ancestry, 2], the counted and the other allele; all zero without references.
    summary: what was read, kept and dropped, as a phrase and its count.
    """

    people: pd.DataFrame
    markers: pd.DataFrame
    ancestries: tuple[str, ...]
    genotypes: Genotypes
    reference_counts: Array
    references: References | None = None
    summary: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def without(self, markers: Collection[str] = (), people: Collection[str] = ()) -> "Study":
        """This study less the markers and the cohort's people with these ids."""
        rows = np.flatnonzero(~self.markers["id"].isin(list(markers)))
        columns = np.flatnonzero(~self.people.index.isin(list(people)))
        references = self.references
        if references:
            everyone = np.arange(len(references.people))
            references = replace(references, genotypes=GenotypeSubset(references.genotypes, rows, everyone))
        excluded = {
            "markers excluded": len(self.markers) - len(rows),
            "people excluded": len(self.people) - len(columns),
        }
        return replace(
            self,
            people=self.people.iloc[columns],
            markers=self.markers.iloc[rows].reset_index(drop=True),
            genotypes=GenotypeSubset(self.genotypes, rows, columns),
            reference_counts=self.reference_counts[rows],
            references=references,
            summary=self.summary | {key: self.summary.get(key, 0) + n for key, n in excluded.items() if n},
        )

    def __repr__(self) -> str:
        ancestries = ", ".join(self.ancestries)
        return f"Study({len(self.people):,} people, {len(self.markers):,} markers, ancestries {ancestries})"
