"""A run's ancestry along a stretch of variants, in the forms that the kernel reads."""

from dataclasses import dataclass, replace

import numpy as np

from admixlab.core.genome import X, chromosome_slices
from admixlab.core.local_ancestry import HaplotypeAncestry
from admixlab.core.run import Run
from admixlab.io.export.hard_calls import CallRuns, runs_at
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
class Chromosome:
    """Ancestry at the sorted positions `bp`: from probabilities, unless the run has only hard calls."""

    run: Run
    people: Integers
    name: str
    bp: Integers
    tracts: CallRuns | None
    haplotypes: HaplotypeAncestry | None

    @classmethod
    def of(cls, run: Run, people: Integers, name: str, bp: Integers, phased: bool) -> "Chromosome":
        """Without phase, each haplotype's own probabilities would hide that the two are known to differ."""
        tracts = None
        if has_only_hard_calls(run):
            tracts = runs_at(run, replace(Naming.of(run), people=people), name, bp)
        return cls(run, people, name, bp, tracts, run.haplotypes if phased else None)

    @property
    def ploidy(self) -> Integers:
        return self.run.local.x_ploidy[self.people] if self.name == X else np.full(len(self.people), 2)

    def along(self, rows: slice) -> Along:
        count, size = len(self.run.ancestries), rows.stop - rows.start
        none = padded(np.zeros((0, 2, count, len(self.people))), np.uint8)
        held = padded(np.zeros((2, count, len(self.people))))
        if self.tracts:
            return Along(held, none, np.zeros(size), True, *self._switches(self.tracts, rows))
        switches: tuple[Array, Array, Array]
        switches = np.zeros(size + 1, int), np.zeros(0, int), np.zeros((0, count), np.float32)
        return Along(held, *self._codes(rows), self.haplotypes is not None, *switches)

    def places(self, rows: slice) -> Floats:
        """Among the rows of the run's loci."""
        loci = (self.haplotypes or self.run.local).loci
        own = chromosome_slices(loci)[self.name]
        places = np.interp(self.bp[rows], loci["bp"].to_numpy()[own], np.arange(own.start, own.stop))
        return np.rint(places * PLACES_PER_LOCUS) / PLACES_PER_LOCUS

    def _codes(self, rows: slice) -> tuple[Array, Floats]:
        places = self.places(rows)
        loci = slice(int(places[0]), int(np.ceil(places[-1])) + 1)
        if self.haplotypes:
            codes = self.haplotypes.codes[..., loci].to_numpy().take(self.people, axis=2)
        else:
            each = [self.run.local.one_and_two(k, self.people, loci) for k in range(len(self.run.ancestries))]
            codes = np.array(each).swapaxes(0, 1)
        return padded(codes.transpose(3, 0, 1, 2), np.uint8), places - loci.start

    def _switches(self, tracts: CallRuns, rows: slice) -> tuple[Integers, Integers, Floats]:
        """Where a haplotype has no call, it has its owner's ancestry proportions."""
        inside = (tracts.firsts < rows.stop) & (tracts.stops > rows.start) & (tracts.stops > tracts.firsts)
        owners, stops = tracts.rows[inside], tracts.stops[inside]
        single = self.ploidy == 1
        # A man's one X may have been given as his second haplotype.
        owners = np.where(single[owners // 2], owners & ~1, owners)
        everyone = np.flatnonzero(np.column_stack([np.ones(len(single), bool), ~single]))
        at = np.concatenate([np.zeros(len(everyone), int), stops, tracts.firsts[inside]]).clip(rows.start)
        changed = np.concatenate([everyone, owners, owners])
        proportions = self.run.global_ancestry.on(on_x=self.name == X).proportions[self.people]
        uncalled = proportions[changed[: len(everyone) + len(owners)] // 2]
        called = np.eye(len(self.run.ancestries))[tracts.labels[inside]]
        order = np.argsort(at, kind="stable")
        firsts = np.searchsorted(at[order], np.arange(rows.start, rows.stop + 1))
        return firsts, changed[order], np.vstack([uncalled, called], dtype=np.float32)[order]


def has_only_hard_calls(run: Run) -> bool:
    return run.calls is not None and run.haplotypes is None and run.inference is None
