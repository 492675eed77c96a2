"""Putting tracts and probabilities onto the grid of a run."""

import numpy as np

from admixlab.core.global_ancestry import Admixture
from admixlab.core.local_ancestry import CERTAIN
from admixlab.io.calls.chromosome import Chromosome
from admixlab.io.calls.rows import encode_haplotypes, haplotype_codes
from admixlab.io.calls.tracts import UNCALLED, paint
from admixlab.runtime.arrays import Array, Floats, Integers, Mask

_TINY = 1e-6


def paint_codes(
    chromosome: Chromosome,
    admixture: Admixture,
    ploidy: Array,
    codes: Array,
    by_haplotype: Array | None,
    people: slice,
) -> None:
    """Fill `codes` [stored ancestry, 2, person, locus] for a block of people, or else `by_haplotype`."""
    block = slice(*np.searchsorted(chromosome.rows, np.array([people.start, people.stop], np.int32) * 2))
    bp, ploidy = chromosome.loci["bp"].to_numpy(), ploidy[people]
    rows = chromosome.rows[block].astype(np.int64) - 2 * people.start
    firsts = np.searchsorted(bp, chromosome.tracts["start_bp"][block])
    stops = np.searchsorted(bp, chromosome.tracts["end_bp"][block], "right")
    calls = paint(rows, firsts, stops, chromosome.labels[block], (2 * len(ploidy), len(bp)))
    target = codes if by_haplotype is None else by_haplotype.swapaxes(0, 1)
    for label, pair in enumerate(target[:, :, people]):
        first, second = calls[::2] == label, calls[1::2] == label
        pair[:] = (first ^ second, first & second) if by_haplotype is None else (first, second)
        pair *= np.uint8(CERTAIN)

    absent = _absent_haplotypes(ploidy, rows)
    uncalled = (calls == UNCALLED).reshape(len(ploidy), 2, -1)
    uncalled[absent] = False
    person, locus = np.divmod(np.flatnonzero(uncalled[:, 0] | uncalled[:, 1]), len(bp))
    stride, probabilities = len(bp) + 1, []
    for haplotype in (0, 1):
        row = 2 * person + haplotype
        left = block.start + np.searchsorted(rows * stride + firsts, row * stride + locus, "right") - 1
        between = _between(chromosome, admixture, 2 * people.start + row, locus, left)
        probabilities.append(between * ~absent[person, haplotype])
    if by_haplotype is None:
        codes[:, :, people.start + person, locus] = encode_haplotypes(*probabilities)
    else:
        by_haplotype[:, :, people.start + person, locus] = haplotype_codes(np.array(probabilities))


def overlay_probabilities(chromosome: Chromosome, spacing: float, by_haplotype: Array) -> None:
    """Where a file gave probabilities, they replace its calls. An X that a male lacks gets none."""
    first = round(chromosome.loci["cm"].iloc[0] / spacing)
    for given in chromosome.probabilities:
        start = max(given.first, first)
        stop = max(min(given.first + given.shape[-1], first + by_haplotype.shape[-1]), start)
        theirs, ours = slice(start - given.first, stop - given.first), slice(start - first, stop - first)
        for sampled, painted in zip(given.codes()[..., theirs], by_haplotype[..., ours], strict=True):
            own = painted[:, given.people]
            painted[:, given.people] = np.where(sampled.any(axis=0) & own.any(axis=0), sampled, own)


def encode_people(by_haplotype: Array, codes: Array, people: slice) -> None:
    """Fill `codes` from a block of people's haplotypes."""
    codes[:, :, people] = encode_haplotypes(*by_haplotype[:, :, people] * np.float32(1 / CERTAIN))


def _absent_haplotypes(ploidy: Array, called_rows: Integers) -> Mask:
    """[person, haplotype]: the X that a male lacks. It is his second, unless that is the one with calls."""
    second_called = np.isin(2 * np.arange(len(ploidy)) + 1, called_rows)
    return (ploidy == 1)[:, None] & np.column_stack([second_called, ~second_called])


def _between(
    chromosome: Chromosome, admixture: Admixture, rows: Integers, loci: Integers, left: Integers
) -> Floats:
    """[ancestry, cell]: the Markov chain of ancestry, given the tracts on either side.

    `left` is the last tract that starts by the cell. It and the next count only if they are on its haplotype.
    """
    cm, person = chromosome.loci["cm"].to_numpy()[loci], rows // 2
    proportions = np.maximum(admixture.proportions[person].T, _TINY)
    probabilities = proportions.copy()
    for tract, edges in [(left, chromosome.end_cm), (left + 1, chromosome.start_cm)]:
        beside = (tract >= 0) & (tract < len(edges)) & (chromosome.rows.take(tract, mode="clip") == rows)
        morgans = np.maximum(np.abs(cm - edges.take(tract, mode="clip")) / 100, _TINY)
        unbroken = beside * np.exp(-admixture.generations[person] * morgans)
        same = np.arange(len(proportions))[:, None] == chromosome.labels.take(tract, mode="clip")
        probabilities *= 1 - unbroken + unbroken * same / proportions
    covered = (chromosome.rows[left] == rows) & (left >= 0)
    covered &= chromosome.tracts["end_bp"][left] >= chromosome.loci["bp"].to_numpy()[loci]
    certain = np.arange(len(proportions))[:, None] == chromosome.labels[left]
    return np.where(covered, certain, probabilities / probabilities.sum(axis=0))
