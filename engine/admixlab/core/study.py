"""A Study: harmonised genotypes, ready for inference. Nothing downstream knows a file format."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
import pandas as pd

from admixlab.runtime.arrays import Array, Integers

MISSING = 3
INPUT_COLUMNS = ["family", "input_id", "input_order"]


class Genotypes(Protocol):
    """Genotypes that are read on demand, from any thread. `markers` are row numbers, in any order."""

    @property
    def phased(self) -> bool: ...

    def counts(self, markers: Integers) -> Array:
        """int8 [marker, person]: copies of the counted allele, or MISSING. A haploid call is 0 or 2."""

    def haplotypes(self, markers: Integers) -> Array:
        """int8 [marker, person, 2]: 1 for the counted allele, 0, or MISSING. Only when `phased`."""


def pairs_of(haplotypes: Array, people: Integers) -> Array:
    """Some people's of [marker, person, 2]. As one number each, pairs are picked several times faster."""
    pairs = np.ascontiguousarray(haplotypes).view(np.uint16)
    return pairs[..., 0].take(people, axis=1)[..., None].view(np.int8)


def as_dosages(counts: Array) -> Array:
    """float32, with NaN for MISSING."""
    return np.array([0, 1, 2, np.nan], np.float32)[counts]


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
class GenotypeView:
    """Other genotypes, seen through a change that keeps their phase."""

    source: Genotypes

    @property
    def phased(self) -> bool:
        return self.source.phased


@dataclass(frozen=True)
class GenotypeSubset(GenotypeView):
    """Some markers and people of other genotypes, in a new order."""

    markers: Integers
    people: Integers

    def counts(self, markers: Integers) -> Array:
        return self.source.counts(self.markers[markers]).take(self.people, axis=1)

    def haplotypes(self, markers: Integers) -> Array:
        return pairs_of(self.source.haplotypes(self.markers[markers]), self.people)


@dataclass(frozen=True)
class References:
    """Unadmixed people. `people` is indexed by id, with `sex` and `ancestry` (a name).

    report: by id, those who were set aside or masked, and why. None if nobody was.
    """

    people: pd.DataFrame
    genotypes: Genotypes
    report: pd.DataFrame | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """A cohort and its references, harmonised and ready for `infer`. `read_study` makes one.

    People, markers and alleles are in a canonical order, so that no result depends on a file's order.
    What the input said is kept beside it, for exports.

    Attributes
    ----------
    people : pandas.DataFrame
        Indexed by id (text, sorted), with `sex` (M, F or U) and `status` (1 case, 0 control, NaN). A study
        read from files also has `family` (empty if the format has none), `input_id` (the id as the file
        spells it) and `input_order` (the person's place in the file, from 0).
    markers : pandas.DataFrame
        `chrom`, `bp`, `cm`, `id`, and the `counted` and `other` allele of every usable marker, before any
        is chosen, on the strand of the cohort's file. In a study read from files, `counts_alt` says whether
        `counted` is that file's ALT allele. X has no pseudo-autosomal marker.
    ancestries : tuple of str
        Their names.
    genotypes : Genotypes
        `genotypes.counts(rows)` reads the copies of the counted allele, by marker and person; 3 is missing.
    reference_counts : numpy.ndarray
        [marker, ancestry, 2]: the counted and the other allele. All zero without references.
    references : References or None
        The reference people and their genotypes, unless only counts were given.
    summary : dict of str to int
        What was read, kept and dropped, as a phrase and its count.
    notes : tuple of str
        What else a reader of the results should know.
    chromosome_names : dict of str to str
        The input's name for each chromosome, as in {"1": "chr1", "X": "23"}.
    inputs : dict of str to tuple of str
        The names of the files read, without their folders, by the keyword of `read_study`.
    populations : dict of str to tuple of str
        Each ancestry's reference populations, where the input names them.
    build : str or None
        GRCh37 or GRCh38, if that build's map was asked for and the positions fit it.
    risks : tuple of float or None
        A parameter file's risk models, for `scan`.
    fingerprints : dict of str to str
        Those of the `Model` that the references come from. Without them, `infer` first trains on the study.

    Examples
    --------
    >>> import admixlab as al
    >>> study = al.real_example()
    >>> study.ancestries, study.build
    (('AFR', 'EUR', 'EAS'), 'GRCh37')
    >>> len(study.without(people=study.people.index[:47]).people)
    300
    """

    people: pd.DataFrame
    markers: pd.DataFrame
    ancestries: tuple[str, ...]
    genotypes: Genotypes
    reference_counts: Array
    references: References | None = None
    summary: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    chromosome_names: dict[str, str] = field(default_factory=dict)
    inputs: dict[str, tuple[str, ...]] = field(default_factory=dict)
    populations: dict[str, tuple[str, ...]] = field(default_factory=dict)
    build: str | None = None
    risks: tuple[float, ...] | None = None
    fingerprints: dict[str, str] = field(default_factory=dict)

    def without(self, markers: Collection[str] = (), people: Collection[str] = ()) -> "Study":
        """This study less the markers and the cohort's people with these ids."""
        markers, people = ([ids] if isinstance(ids, str) else list(ids) for ids in (markers, people))
        rows = np.flatnonzero(~self.markers["id"].isin(markers))
        columns = np.flatnonzero(~self.people.index.isin(people))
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
