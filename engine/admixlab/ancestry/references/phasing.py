"""Short-range phase for reference people, in one pass along the markers.

Each person keeps a few candidate pairs of haplotypes. At each marker these are extended, and weighted by how
everyone else's candidates go on from the same recent alleles: a Markov model of variable order. Phase is
good over a window, which is all that windows need; it is not good over a chromosome.
"""

import numpy as np

from admixlab.core.study import MISSING
from admixlab.runtime.arrays import Array, Floats
from admixlab.runtime.compiling import njit

ORDERS = (2, 6, 14)  # each order's estimate is the prior of the next
PRIOR = np.float32(2)  # the weight of that prior, in haplotypes
BEAM = 4
DELAY = 10  # markers to read beyond one before settling it
NEGLIGIBLE = 0.08  # of a person's best candidate
SWEEPS = 2
TABLE = 4 << ORDERS[-1]

kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
inlined = njit(inline="always")


@kernel
def phase(genotypes: Array, sources: Array | None = None) -> Array:
    """int8 [marker, person, 2] from counts [marker, person]. Missing calls are filled in.

    Given each haplotype's ancestry, as `sources` [marker, person, 2], it is weighed against that one's alone.
    """
    markers, people = genotypes.shape
    out = np.empty((markers, people, 2), np.int8)
    words = np.zeros((people, 4 * BEAM, 2), np.uint32)  # the newest allele is the lowest bit
    before = np.ones((people, 4 * BEAM), np.float32)  # the weights before and after this marker
    after = np.ones((people, 4 * BEAM), np.float32)
    kept = np.ones(people, np.int64)
    counts = np.zeros(TABLE * (1 if sources is None else int(sources.max()) + 1), np.float32)
    tables = np.zeros((people, 2), np.uint32)  # where each haplotype's counts start
    for marker in range(markers + DELAY):
        if sources is not None and marker < markers:
            for person in range(people):
                for side in range(2):
                    tables[person, side] = TABLE * sources[marker, person, side]
        for person in range(people):
            genotype = genotypes[marker, person] if marker < markers else 0
            kept[person] = _extend(words, before, after, person, kept[person], genotype)
            _tally(counts, tables, words, after, person, kept[person], 1)
        for _ in range(SWEEPS):
            for person in range(people):
                if kept[person] > 1:
                    _tally(counts, tables, words, after, person, kept[person], -1)
                    _weigh(counts, tables, words, before, after, person, kept[person])
                    _tally(counts, tables, words, after, person, kept[person], 1)
        for person in range(people):
            _forget(counts, tables, words, person, kept[person])
            kept[person] = _prune(words, before, after, person, kept[person])
            if marker >= DELAY:
                for side in range(2):
                    out[marker - DELAY, person, side] = words[person, 0, side] >> DELAY & 1
    return out


@inlined
def _extend(words: Array, before: Floats, after: Floats, person: int, n: int, genotype: int) -> int:
    """Give each candidate each pair of alleles that the genotype allows."""
    ways = 4 if genotype == MISSING else 2 if genotype == 1 else 1
    for way in range(ways - 1, -1, -1):
        first = genotype // 2 if ways == 1 else way & 1
        second = way >> 1 if ways == 4 else genotype - first
        for old in range(n):
            new = way * n + old
            words[person, new, 0] = words[person, old, 0] << 1 | first
            words[person, new, 1] = words[person, old, 1] << 1 | second
            before[person, new] = before[person, old]
            after[person, new] = 0 if ways == 4 else before[person, old] / ways
    return n * ways


@inlined
def _slot(word: int, order: int) -> int:
    """Where the count of a word's newest allele, after the `order` before it, is kept."""
    return np.uint32(2 << order | word & (2 << order) - 1)  # type: ignore[return-value]


@inlined
def _tally(
    counts: Floats, tables: Array, words: Array, weights: Floats, person: int, n: int, sign: int
) -> None:
    for candidate in range(n):
        weight = np.float32(sign) * weights[person, candidate]
        for side in range(2):
            for order in ORDERS:
                counts[tables[person, side] + _slot(words[person, candidate, side], order)] += weight


@inlined
def _forget(counts: Floats, tables: Array, words: Array, person: int, n: int) -> None:
    for candidate in range(n):
        for side in range(2):
            for order in ORDERS:
                counts[tables[person, side] + _slot(words[person, candidate, side], order)] = 0


@inlined
def _weigh(
    counts: Floats, tables: Array, words: Array, before: Floats, after: Floats, person: int, n: int
) -> None:
    total = np.float32(0)
    for candidate in range(n):
        weight = before[person, candidate]
        for side in range(2):
            word, chance = words[person, candidate, side], np.float32(0.5)
            for order in ORDERS:
                same = counts[tables[person, side] + _slot(word, order)]
                other = counts[tables[person, side] + _slot(word ^ 1, order)]
                chance = (same + PRIOR * chance) / (same + other + PRIOR)
            weight *= max(chance, np.float32(1e-4))
        after[person, candidate] = weight
        total += weight
    for candidate in range(n):
        after[person, candidate] /= total


@inlined
def _prune(words: Array, before: Floats, after: Floats, person: int, n: int) -> int:
    """Keep the likeliest candidates that agree with the best one at the marker being settled."""
    best = 0
    for candidate in range(1, n):
        if after[person, candidate] > after[person, best]:
            best = candidate
    first, second = words[person, best, 0], words[person, best, 1]
    least, kept = after[person, best] * NEGLIGIBLE, 0
    for candidate in range(n):
        one, two, weight = words[person, candidate, 0], words[person, candidate, 1], after[person, candidate]
        if weight < least or ((one ^ first) | (two ^ second)) >> DELAY & 1:
            continue
        place = kept
        if kept == BEAM:
            place = 0
            for other in range(1, BEAM):
                if before[person, other] < before[person, place]:
                    place = other
            if weight <= before[person, place]:
                continue
        words[person, place, 0], words[person, place, 1], before[person, place] = one, two, weight
        kept = min(kept + 1, BEAM)
    total = np.float32(0)
    for candidate in range(kept):
        total += before[person, candidate]
    for candidate in range(kept):
        before[person, candidate] /= total
    return kept
