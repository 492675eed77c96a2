"""A run's tracts: as it keeps them, or called from its probabilities."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from admixlab.core.calls import haplotype_rows
from admixlab.core.genome import X, chromosome_slices
from admixlab.core.run import Run
from admixlab.io.calls.tracts import (
    UNCALLED,
    cells_around,
    largest,
    paint,
    tracts_from_switches,
)
from admixlab.io.export.naming import Naming
from admixlab.runtime.arrays import Array, Floats, Integers, slices
from admixlab.runtime.parallel import imap
from admixlab.runtime.pieces import Columns, joined, taken

BLOCK_PEOPLE = 512
# Tables of tracts leave out the bases between two markers. Only a longer gap is a stretch with no call.
LONGEST_CLOSED_GAP_CM = 1.0
REACH_BP = 1_000_000  # how far the calls at a chromosome's ends are carried, to SNPs beyond them


@dataclass(frozen=True, eq=False)
class CallRuns:
    """Each of `haplotypes` rows has `labels` from `firsts` up to `stops`. They are sorted."""

    haplotypes: int
    rows: Integers
    firsts: Integers
    stops: Integers
    labels: Array

    def at(self, bp: Integers) -> "CallRuns":
        """From base pairs to rows of the sorted positions `bp`."""
        return replace(self, firsts=np.searchsorted(bp, self.firsts), stops=np.searchsorted(bp, self.stops))

    def between(self, first: int, last: int) -> "CallRuns":
        """Only those that hold one of these places."""
        own = np.flatnonzero((self.firsts <= last) & (self.stops > first))
        return CallRuns(self.haplotypes, self.rows[own], self.firsts[own], self.stops[own], self.labels[own])

    def painted(self, block: slice) -> Array:
        """int8 [place, haplotype]."""
        inside = np.flatnonzero((self.firsts < block.stop) & (self.stops > block.start))
        firsts, stops = (
            np.clip([self.firsts[inside], self.stops[inside]], block.start, block.stop) - block.start
        )
        shape = self.haplotypes, block.stop - block.start
        return paint(self.rows[inside], firsts, stops, self.labels[inside], shape).T.copy()


def chromosome_tracts(run: Run, chrom: str) -> Columns:
    """As `Calls` has them. People with no genotypes have none: theirs is only the commonest ancestry."""
    tracts, unseen = _all_tracts(run, chrom), run.cohort.index.isin(people_without_calls(run))
    return taken(tracts, ~unseen[tracts["row"] // 2]) if unseen.any() else tracts


def people_without_calls(run: Run) -> pd.Index:
    return run.cohort.index[run.cohort["missing"] == 1]


def _all_tracts(run: Run, chrom: str) -> Columns:
    if run.calls:
        return run.calls.on(chrom)
    rows, blocks = chromosome_slices(run.local.loci)[chrom], slices(len(run.people), BLOCK_PEOPLE)
    return joined(list(imap(partial(_called_tracts, run, chrom, rows), blocks, local=True)))


def written_rows(run: Run, naming: Naming, tracts: Columns) -> Integers:
    """Each tract's haplotype among those of `naming`; negative for someone whom it leaves out."""
    return haplotype_rows(naming.columns(run))[tracts["row"]]


def cm_at(run: Run, chrom: str, bp: Integers | pd.Series) -> Floats:
    loci = run.local.loci[run.local.loci["chrom"] == chrom]
    return np.interp(bp, loci["bp"], loci["cm"]) if len(loci) else np.zeros(len(bp))


def call_runs(run: Run, naming: Naming, chrom: str, tracts: Columns) -> CallRuns:
    """In base pairs, for the people of `naming`, with short gaps closed."""
    rows = written_rows(run, naming, tracts)
    order = np.argsort(rows, kind="stable")[np.count_nonzero(rows < 0) :]
    rows, starts, stops = rows[order], tracts["start_bp"][order], tracts["end_bp"][order] + 1
    next_starts = np.roll(starts, -1)
    short = cm_at(run, chrom, next_starts) - cm_at(run, chrom, stops) <= LONGEST_CLOSED_GAP_CM
    stops = np.where(short & (np.diff(rows, append=-1) == 0), next_starts, stops)
    return CallRuns(2 * len(naming.people), rows, starts, stops, tracts["label"][order])


def runs_at(run: Run, naming: Naming, chrom: str, bp: Integers) -> CallRuns:
    """In rows of the sorted positions `bp`."""
    return reaching_runs(run, naming, chrom).at(bp)


def reaching_runs(run: Run, naming: Naming, chrom: str) -> CallRuns:
    """In base pairs, carried past the chromosome's called ends."""
    runs = call_runs(run, naming, chrom, chromosome_tracts(run, chrom))
    firsts = runs.firsts - REACH_BP * (np.diff(runs.rows, prepend=-1) != 0)
    stops = runs.stops + REACH_BP * (np.diff(runs.rows, append=-1) != 0)
    return replace(runs, firsts=firsts, stops=stops)


def likeliest_pair(one: Floats, two: Floats) -> Array:
    """int8 [2, ...]: the likeliest ancestries of two chromosomes, from P(1 and 2 copies) [ancestry, ...].

    A mixed pair's probability is exact with up to three ancestries; with more, its least is taken.
    """
    first, p_first = largest(one)
    is_first = np.arange(len(one)).reshape(-1, *[1] * first.ndim) == first
    second, p_second = largest(np.where(is_first, -1, one))
    both, p_both = largest(two)
    p_mixed = p_first + p_second - one.sum(axis=0) / 2
    unmixed = (p_both >= p_mixed) & (p_both > 0)
    return np.where(unmixed, both, [np.minimum(first, second), np.maximum(first, second)])


def with_fewest_switches(pairs: Array) -> Array:
    """Order `pairs` [2, person, locus] so that an ancestry that goes on stays on its haplotype."""
    before, after = pairs[..., :-1], pairs[..., 1:]
    crosses = (before != after[::-1]).sum(axis=0) < (before != after).sum(axis=0)
    swapped = np.logical_xor.accumulate(np.pad(crosses, [(0, 0), (1, 0)]), axis=1)
    return np.where(swapped, pairs[::-1], pairs)


def _called_tracts(run: Run, chrom: str, rows: slice, people: slice) -> Columns:
    bp, columns = np.unique(run.local.loci["bp"].to_numpy()[rows], return_index=True)
    copies = np.stack([run.local.probabilities(k, people, rows) for k in range(len(run.ancestries))])
    one, two = copies[..., 1].take(columns, axis=2), copies[..., 2].take(columns, axis=2)
    pairs = with_fewest_switches(likeliest_pair(one, two))
    if chrom == X:
        haploid = run.local.x_ploidy[people] == 1
        pairs[0, haploid], pairs[1, haploid] = largest(one[:, haploid])[0], UNCALLED
    calls = pairs.swapaxes(0, 1).reshape(-1, len(bp))
    haplotypes, firsts = np.nonzero(np.diff(calls, prepend=np.int8(UNCALLED - 1)))
    cells = cells_around(np.maximum(bp, 1))
    return tracts_from_switches(2 * people.start + haplotypes, calls[haplotypes, firsts], firsts, cells, None)
