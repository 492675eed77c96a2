"""A run's ancestry along a stretch of variants, in the forms that the kernel reads."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from admixlab.core.genome import X
from admixlab.core.local_ancestry import HaplotypeAncestry
from admixlab.core.run import Run
from admixlab.io.export.hard_calls import CallRuns, reaching_runs
from admixlab.io.export.naming import Naming
from admixlab.runtime import simd
from admixlab.runtime.arrays import Array, Floats, Integers

PLACES_PER_LOCUS = 32  # variants that are closer share their ancestry


def padded(values: Array, dtype: type = np.float32) -> Array:
    """[..., person] as [..., group, lane], with 0 in the spare lanes."""
    *shape, people = values.shape
    rows = simd.empty(*shape, -(-people // simd.LANES), dtype=dtype)
    flat = rows.reshape(*shape, rows.shape[-2] * simd.LANES)
    flat[..., :people], flat[..., people:] = values, 0
    return rows


@dataclass(frozen=True, eq=False)
class Along:
    """The arguments of `assign_alleles` for a stretch. `held` changes as its blocks are read, in order."""

    held: Floats
    codes: Array
    places: Floats
    by_haplotype: bool
    firsts: Integers
    changed: Integers
    probabilities: Floats

    def arguments(self, rows: slice) -> tuple[Floats, tuple[Array, Floats, bool], tuple[Array, ...]]:
        switches = self.firsts[rows.start : rows.stop + 1], self.changed, self.probabilities
        return self.held, (self.codes, self.places[rows], self.by_haplotype), switches


@dataclass(frozen=True, eq=False)
class Probabilities:
    """`codes` [2, ancestry, person, locus] at some loci, and the variants' `places` among them.

    They are of each haplotype if `by_haplotype`, and otherwise of one copy and of two.
    """

    codes: Array
    places: Floats
    by_haplotype: bool

    def along(self, rows: slice) -> Along:
        places, (_, count, people, _) = self.places[rows], self.codes.shape
        loci = _around(places)
        codes = padded(self.codes[..., loci].transpose(3, 0, 1, 2), np.uint8)
        switches: tuple[Array, Array, Array]
        switches = np.zeros(len(places) + 1, int), np.zeros(0, int), np.zeros((0, count), np.float32)
        return Along(
            padded(np.zeros((2, count, people))), codes, places - loci.start, self.by_haplotype, *switches
        )


@dataclass(frozen=True, eq=False)
class Tracts:
    """Hard `calls`, in rows of some variants. A haplotype with none has its owner's `proportions`."""

    calls: CallRuns
    proportions: Floats
    ploidy: Integers

    def along(self, rows: slice) -> Along:
        people, count = self.proportions.shape
        none, held = padded(np.zeros((0, 2, count, people)), np.uint8), padded(np.zeros((2, count, people)))
        return Along(held, none, np.zeros(rows.stop - rows.start), True, *self._switches(rows))

    def _switches(self, rows: slice) -> tuple[Integers, Integers, Floats]:
        tracts, single = self.calls, self.ploidy == 1
        inside = (tracts.firsts < rows.stop) & (tracts.stops > rows.start) & (tracts.stops > tracts.firsts)
        owners, stops = tracts.rows[inside], tracts.stops[inside]
        # A man's one X may have been given as his second haplotype.
        owners = np.where(single[owners // 2], owners & ~1, owners)
        everyone = np.flatnonzero(np.column_stack([np.ones(len(single), bool), ~single]))
        at = np.concatenate([np.zeros(len(everyone), int), stops, tracts.firsts[inside]]).clip(rows.start)
        changed = np.concatenate([everyone, owners, owners])
        uncalled = self.proportions[changed[: len(everyone) + len(owners)] // 2]
        called = np.eye(self.proportions.shape[1])[tracts.labels[inside]]
        order = np.argsort(at, kind="stable")
        firsts = np.searchsorted(at[order], np.arange(rows.start, rows.stop + 1))
        return firsts, changed[order], np.vstack([uncalled, called], dtype=np.float32)[order]


@dataclass(frozen=True, eq=False)
class Chromosome:
    """Some people's ancestry on one chromosome: from probabilities, unless the run has only hard calls.

    Unless the genotypes are `phased` as the run is, each haplotype's own probabilities would hide that the
    two are known to differ.
    """

    run: Run
    people: Integers
    name: str
    phased: bool

    @cached_property
    def ploidy(self) -> Integers:
        return ploidy_of(self.run, self.people, self.name == X)

    def at(self, bp: Integers) -> Probabilities | Tracts:
        """At sorted positions, as plain data."""
        run, people = self.run, self.people
        if has_only_hard_calls(run):
            proportions = run.global_ancestry.on(on_x=self.name == X).proportions[people]
            return Tracts(self._calls.between(bp[0], bp[-1]).at(bp), proportions, self.ploidy)
        loci = _around(places := self.places(bp))
        if self._haplotypes:
            codes = self._haplotypes.codes[..., loci].to_numpy().take(people, axis=2)
        else:
            each = [run.local.one_and_two(k, people, loci) for k in range(len(run.ancestries))]
            codes = np.array(each).swapaxes(0, 1)
        return Probabilities(codes, places - loci.start, self._haplotypes is not None)

    def places(self, bp: Integers) -> Floats:
        """Among the rows of the run's loci."""
        return np.rint(np.interp(bp, *self._loci) * PLACES_PER_LOCUS) / PLACES_PER_LOCUS

    @property
    def _haplotypes(self) -> HaplotypeAncestry | None:
        return self.run.haplotypes if self.phased else None

    @cached_property
    def _loci(self) -> tuple[Integers, Integers]:
        """Their positions and rows."""
        loci = (self._haplotypes or self.run.local).loci
        rows = np.flatnonzero(loci["chrom"] == self.name)
        return loci["bp"].to_numpy()[rows], rows

    @cached_property
    def _calls(self) -> CallRuns:
        return reaching_runs(self.run, replace(Naming.of(self.run), people=self.people), self.name)


def _around(places: Floats) -> slice:
    return slice(int(places[0]), int(np.ceil(places[-1])) + 1)


def ploidy_of(run: Run, people: Integers, on_x: bool) -> Integers:
    return run.local.x_ploidy[people] if on_x else np.full(len(people), 2)


def has_only_hard_calls(run: Run) -> bool:
    return run.calls is not None and run.haplotypes is None and run.inference is None
