"""The HMM for one block of people on the autosomes or on X: arrays in, arrays out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from admixlab.ancestry import backward_sampling, forward_backward
from admixlab.core.evidence import Evidence, HaplotypeEvidence, TractCounts, WindowEvidence
from admixlab.core.genome import X, chromosome_slices
from admixlab.core.study import MISSING
from admixlab.runtime import simd
from admixlab.runtime.arrays import ALL, Array, Floats, Integers, slices
from admixlab.runtime.simd import LANES, to_lanes

BLOCK = (
    512  # people in a unit of work; random streams are keyed by block, so this is part of a seed's meaning
)
CLOSEST = 1e-6  # Morgans; loci at one position could otherwise drive a state's probability to zero
RAREST_PROPORTION = 1e-5
RAREST_ALLELE = 1e-4  # also what tolerates a wrong genotype at a fixed allele


@dataclass(frozen=True, eq=False)
class Block:
    """`people` (positions in the cohort) at the evidence's `rows`, all with the same ploidy.

    code_rows: the kernels' `table` for evidence that is fixed.
    """

    ancestries: int
    people: Integers
    rows: slice
    on_x: bool
    haploid: bool
    codes: Array
    track: forward_backward.Track
    code_rows: Array

    @property
    def has_markers(self) -> bool:
        return self.codes.ndim == 3

    @cached_property
    def morgans(self) -> float:
        return float(self.track[1].sum())

    def table(self, frequencies: Floats | None) -> Array:
        """The kernels' `table`, given the frequencies [marker, ancestry] of all the evidence's markers."""
        if frequencies is None:
            return self.code_rows
        return marker_table(frequencies[self.rows], self.haploid)

    def log_likelihood(self, table: Array, parents: Floats) -> Floats:
        """[person]. `parents` is [person, 1 or 2, K + 1]: proportions, then generations."""
        out = simd.empty(2, len(self.track[0]) - 1, len(self.codes))
        forward_backward.likelihoods(
            *self._states(parents.shape[1]), self.track, self.codes, table, self._packed(parents), out
        )
        total = (np.log2(out[0]) + out[1]).sum(axis=0, dtype=np.float64)
        return total.ravel()[: len(self.people)] * math.log(2)

    def sample_alleles(self, table: Array, parents: Floats, rng: np.random.Generator) -> Integers:
        """The counted and other alleles [marker, ancestry, 2] in one draw of everyone's ancestry."""
        seeds = rng.integers(0, 2**32, (len(self.codes), 2, LANES), np.uint32)
        seeds[:, 1] |= 1  # an odd stride never repeats
        counts = np.zeros((len(table), self.ancestries, 2), np.uint32)
        arguments = self.track, self.codes, table, self._packed(parents), self._room(), seeds, self._carriers
        backward_sampling.sample_alleles(*self._states(parents.shape[1]), *arguments, counts)
        return counts

    def posteriors(self, tables: list[Array], parents: Floats, wanted: Sequence[int]) -> "Posteriors":
        """Of the `wanted` ancestries. Each draw has a table and `parents` [person, 1 or 2, K + 1]."""
        places = np.full(self.ancestries, -1)
        places[wanted] = range(len(wanted))
        return Posteriors(self, tables, [self._packed(draw) for draw in parents], places, self._room())

    @cached_property
    def reported(self) -> list[slice]:
        """The output loci of each chromosome."""
        edges, outputs = self.track[0], self.track[3]
        counts = np.add.reduceat(outputs >= 0, edges[:-1], dtype=int)
        stops = np.maximum.reduceat(outputs, edges[:-1]) + 1
        return list(map(slice, (stops - counts).tolist(), stops.tolist()))

    def _states(self, parents: int) -> tuple[forward_backward.Ancestries, forward_backward.Symmetric]:
        by_haplotype = not self.has_markers and self.code_rows[-1] >= 0
        return (0,) * self.ancestries, None if parents == 2 or self.haploid or by_haplotype else True

    @cached_property
    def _carriers(self) -> Array:
        present = _bits(np.arange(len(self.codes) * LANES) < len(self.people))
        return np.stack([present, present * (not self.haploid)], axis=1)

    def _packed(self, parents: Floats) -> Array:
        return to_lanes(np.maximum(parents, RAREST_PROPORTION).transpose(1, 2, 0))

    def _room(self) -> Array:
        return simd.empty(np.diff(self.track[0]).max(), self.ancestries**2 + 2)


@dataclass(frozen=True)
class Posteriors:
    block: Block
    tables: list[Array]
    parents: list[Array]
    places: Integers
    room: Array

    def total(self, draws: range, out: Array, groups: slice = ALL, chromosome: int | None = None) -> None:
        """Fill `out` as `add_posteriors` does, at the loci of one `chromosome`, or of all."""
        block = self.block
        edges = block.track[0] if chromosome is None else block.track[0][chromosome : chromosome + 2]
        evidence = *block._states(self.parents[0].shape[1]), (edges, *block.track[1:]), block.codes[groups]
        layout = self.room, block.haploid, self.places, block.reported[chromosome or 0].start
        for draw in draws:
            parameters = self.tables[draw], self.parents[draw][groups]
            forward_backward.add_posteriors(*evidence, *parameters, *layout, draw == draws[0], out)


@dataclass(frozen=True, eq=False)
class CountedBlock(Block):
    """Its tracts are taken as known: `codes` are their numbers, changes and Morgans [person, 2K + 1]."""

    def table(self, frequencies: Floats | None) -> Array:
        return self.codes[:0]

    def log_likelihood(self, table: Array, parents: Floats) -> Floats:
        """Tracts of an ancestry with proportion M start at the rate lambda M, and end at lambda (1 - M)."""
        k, mean = self.ancestries, np.maximum(parents, RAREST_PROPORTION).mean(axis=1)
        staying = np.vecdot(self.codes[:, k + 1 :], 1 - mean[:, :k]) * mean[:, k]
        return np.vecdot(self.codes[:, : k + 1], np.log(mean)) - staying


def make_blocks(
    evidence: Evidence | TractCounts,
    ancestries: int,
    people: Integers | None = None,
    at: pd.DataFrame | None = None,
) -> list[Block]:
    """The autosomes' blocks, then those of X. With `at`, they cover its chromosomes and report there."""
    people = np.arange(len(evidence.x_ploidy)) if people is None else np.asarray(people)
    autosomal = int((evidence.loci["chrom"] != X).sum())
    male = evidence.x_ploidy[people] == 1
    kind, blocks = CountedBlock if isinstance(evidence, TractCounts) else Block, []
    for on_x, rows in [(False, slice(0, autosomal)), (True, slice(autosomal, len(evidence.loci)))]:
        track = _track(evidence.loci.iloc[rows], at)
        if not len(track[1]):
            continue
        for haploid, members in [(False, people[~male]), (True, people[male])] if on_x else [(False, people)]:
            shared = _paced(track, evidence, haploid), _code_rows(evidence, ancestries, haploid)
            for part in slices(len(members), BLOCK):
                codes = _pack(evidence, rows, members[part], haploid)
                blocks.append(kind(ancestries, members[part], rows, on_x, haploid, codes, *shared))
    return blocks


def without_rows(block: Block, rows: Integers) -> Block:
    """The block, blind to these rows of the evidence."""
    edges, morgans, seen, outputs, phase_errors = block.track
    seen = np.where(np.isin(seen, rows - block.rows.start), -1, seen).astype(seen.dtype)
    return replace(block, track=(edges, morgans, seen, outputs, phase_errors))


def _track(loci: pd.DataFrame, at: pd.DataFrame | None) -> forward_backward.Track:
    """Steps through the loci of the evidence and of the output. Loci of both kinds share a step."""
    wanted = {} if at is None else chromosome_slices(at)
    loci_cm, at_cm = loci["cm"].to_numpy(), np.empty(0) if at is None else at["cm"].to_numpy()
    steps = [np.empty((0, 3))]
    for chrom, rows in chromosome_slices(loci).items():
        if at is not None and chrom not in wanted:
            continue
        seen, asked = np.arange(rows.start, rows.stop), np.arange(len(at_cm))[wanted.get(chrom, slice(0))]
        nearest = np.searchsorted(loci_cm[seen], at_cm[asked]).clip(max=len(seen) - 1)
        shared = (loci_cm[seen[nearest]] == at_cm[asked]) & (np.diff(at_cm[asked], prepend=np.nan) != 0)
        outputs = np.full(len(seen), -1)
        outputs[nearest[shared]] = asked[shared]
        extra = asked[~shared]
        merged = np.column_stack(
            [np.r_[loci_cm[seen], at_cm[extra]], np.r_[seen, np.full(len(extra), -1)], np.r_[outputs, extra]]
        )
        merged = merged[np.argsort(merged[:, 0], kind="stable")]
        merged[:, 0] = np.r_[0, np.maximum(np.diff(merged[:, 0]) / 100, CLOSEST)]
        steps.append(merged)
    morgans, seen, outputs = np.concatenate(steps).T
    edges = np.cumsum([len(part) for part in steps])
    return (
        edges,
        morgans.astype(np.float32),
        seen.astype(np.int32),
        outputs.astype(np.int32),
        np.zeros(len(seen), np.float32),
    )


def _paced(
    track: forward_backward.Track, evidence: Evidence | TractCounts, haploid: bool
) -> forward_backward.Track:
    """With the changes of ancestry and of phase that this kind of evidence shows."""
    edges, morgans, seen, outputs, phase_errors = track
    if isinstance(evidence, WindowEvidence):
        morgans = morgans * np.float32(evidence.visibility)
    elif isinstance(evidence, HaplotypeEvidence) and not haploid:
        phase_errors = -np.expm1(np.float32(-2 * evidence.phase_errors) * morgans) / 2
    return edges, morgans, seen, outputs, phase_errors


def _pack(evidence: Evidence | TractCounts, rows: slice, people: Integers, haploid: bool) -> Array:
    if isinstance(evidence, TractCounts):
        own = int(rows.start > 0), people
        return np.column_stack(
            [evidence.tracts[own], evidence.changes[own], evidence.morgans[own] * evidence.visibility]
        )
    if isinstance(evidence, HaplotypeEvidence):
        return to_lanes(_by_haplotype(evidence, rows, people, haploid), np.uint8)
    if isinstance(evidence, WindowEvidence):
        return to_lanes(evidence.codes[rows].take(people, axis=2), np.uint8)
    genotypes = evidence.genotypes[rows].take(people, axis=1)
    genotypes = np.pad(genotypes, [(0, 0), (0, -len(people) % LANES)], constant_values=MISSING)
    if haploid:
        genotypes[genotypes == 1] = MISSING
    return np.ascontiguousarray(np.stack([_bits(genotypes & 1).T, _bits(genotypes & 2).T], axis=2))


def _by_haplotype(evidence: HaplotypeEvidence, rows: slice, people: Integers, haploid: bool) -> Array:
    """[locus, row, person]: any windows' pairs, then each haplotype's ancestries."""
    codes = evidence.codes[rows].take(people, axis=3)
    if haploid:
        codes[:, 1] = 255
    codes = codes.reshape(len(codes), -1, len(people))
    if evidence.windows is None:
        return codes
    return np.concatenate([evidence.windows[rows].take(people, axis=2), codes], axis=1)


def _code_rows(evidence: Evidence | TractCounts, k: int, haploid: bool) -> Array:
    rows, pairs = np.full(k * k + 2 * k, -1, np.int32), 0
    if not isinstance(evidence, HaplotypeEvidence) or evidence.windows is not None:
        rows[: k * k], pairs = pair_of_state(k, haploid), k * (k + 1) // 2
    if isinstance(evidence, HaplotypeEvidence):
        rows[k * k :] = pairs + np.arange(2 * k)
    return rows


def _bits(lanes: Array) -> Array:
    return np.packbits(lanes, axis=-1, bitorder="little").view(np.uint32)


def pair_of_state(k: int, haploid: bool = False) -> Array:
    """Where window evidence keeps the likelihood of each ordered pair."""
    pair = np.empty((k, k), np.int32)
    first, second = np.triu_indices(k)
    pair[first, second] = pair[second, first] = np.arange(len(first))
    return np.repeat(pair.diagonal(), k) if haploid else pair.ravel()


def marker_table(frequencies: Floats, haploid: bool = False) -> Array:
    """Patterson's A1 [marker, ordered pair, genotype]. A missing genotype has likelihood 1."""
    markers, k = frequencies.shape
    counted = np.ascontiguousarray(frequencies.T, np.float32).clip(RAREST_ALLELE, 1 - RAREST_ALLELE)
    first, second = counted[:, None], counted[None, :]
    table = np.ones((4, k, k, markers), np.float32)
    if haploid:
        table[0], table[2] = 1 - first, first
    else:
        table[0], table[2] = (1 - first) * (1 - second), first * second
        table[1] = first * (1 - second) + (1 - first) * second
    return np.ascontiguousarray(table.reshape(4, k * k, markers).T)
