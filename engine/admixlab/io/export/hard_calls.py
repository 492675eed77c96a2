"""A run's tracts: as they were imported, or called from its probabilities."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from admixlab.core.genome import X, chromosome_slices
from admixlab.core.run import Run
from admixlab.io.calls.tracts import (
    UNCALLED,
    Columns,
    cells_around,
    joined,
    largest,
    named_tracts,
    tracts_from_switches,
)
from admixlab.runtime import progress
from admixlab.runtime.arrays import Array, Floats, slices
from admixlab.runtime.parallel import imap

BLOCK_PEOPLE = 512


def chromosome_tracts(run: Run) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Each chromosome's loci and its tracts, in order of person, haplotype and start."""
    chromosomes = chromosome_slices(run.local.loci)
    for done, (chrom, rows) in enumerate(chromosomes.items(), 1):
        loci = run.local.loci.iloc[rows]
        if run.tracts is None:
            blocks = slices(len(run.people), BLOCK_PEOPLE)
            called = imap(partial(_called_tracts, run, chrom, rows), blocks, local=True)
            tracts = pd.DataFrame(joined(list(called)))
            yield loci, named_tracts(tracts, run.people.index, run.ancestries, {chrom: len(tracts)})
        else:
            yield loci, run.tracts[run.tracts["chrom"] == chrom]
        progress.report("Writing tracts", done, len(chromosomes))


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
