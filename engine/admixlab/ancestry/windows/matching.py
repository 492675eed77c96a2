"""The likelihood of unphased genotypes in a window, summed over every pair of reference haplotypes.

A pair (u, v) has weight m ** d, where d counts the alleles by which u + v differs from the genotypes.
Given u, the genotypes ask for one partner x, so the sum over v is a look-up in a table of
F(x) = sum over v of frequency(v) * m ** hamming(x, v). The cost is linear in the distinct haplotypes.
"""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from admixlab.runtime.arrays import Array, Floats, Integers
from admixlab.runtime.compiling import njit

WIDEST = 14  # a table has 2 ** width entries, and should stay in cache
MOST_MISSING = 6  # each missing call doubles the look-ups; a window with more gives no evidence
FLOOR = np.float32(0.01)  # added to each likelihood, relative to the best: no window settles ancestry
_LIFT = np.float32(1e12)  # keeps products of many mismatches inside float32

kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@kernel
def add_windows(
    haplotypes: Array,
    sources: Integers,
    ancestries: int,
    genotypes: Array,
    haploid: Array,
    bounds: Integers,
    cells: Integers,
    mismatch: float,
    out: Floats,
) -> None:
    """Add each window's log-likelihoods to `out` [cell, pair, person], shared among its markers' `cells`.

    haplotypes: [marker, haplotype], of ancestry `sources` (-1 leaves one out). genotypes: [marker, person].
    bounds: [window, 2], the first marker and the one after the last.
    """
    people, half = genotypes.shape[1], 1 << (WIDEST + 1) // 2
    powers = np.empty(WIDEST + 1, np.float32)
    for distance in range(WIDEST + 1):
        powers[distance] = mismatch**distance
    closeness = np.empty((half, half), np.float32)
    for x in range(half):
        for y in range(half):
            closeness[x, y] = powers[_popcount(x ^ y)]
    words, tally = np.empty(len(sources), np.uint16), np.zeros(1 << WIDEST, np.float32)
    distinct = np.empty((ancestries, len(sources)), np.uint16)
    frequencies = np.empty((ancestries, len(sources)), np.float32)
    found = np.empty(ancestries, np.int64)
    tables = np.empty((ancestries, 1 << WIDEST), np.float32)
    low, high = np.empty(people, np.uint16), np.empty(people, np.uint16)
    scores = np.empty(out.shape[1:], np.float32)
    for window in range(len(bounds)):
        start, stop = bounds[window, 0], bounds[window, 1]
        _pack(haplotypes[start:stop], 0, words)
        for k in range(ancestries):
            n = found[k] = _count(words, sources, k, tally, distinct[k], frequencies[k])
            _tabulate(distinct[k, :n], frequencies[k, :n], closeness, stop - start, tables[k])
        _pack(genotypes[start:stop], 0, low)
        _pack(genotypes[start:stop], 1, high)
        pair = 0
        for a in range(ancestries):
            for b in range(a, ancestries):
                few, many = (a, b) if found[a] <= found[b] else (b, a)
                listed, weights = distinct[few, : found[few]], frequencies[few]
                _match(listed, weights, tables[many], powers, low, high, haploid, a == b, scores[pair])
                pair += 1
        _take_logs(scores)
        _share(scores, cells[start:stop], out)


@intrinsic
def _popcount(_: Any, word: Any) -> Any:
    return word(word), lambda _, builder, __, values: builder.ctpop(values[0])


@kernel
def _pack(values: Array, bit: int, words: Array) -> None:
    """One word for each column, of this bit of its values."""
    words[:] = 0
    for marker in range(len(values)):
        row = values[marker]
        for column in range(len(words)):
            words[column] = words[column] << 1 | row[column] >> bit & 1


@kernel
def _count(words: Array, sources: Integers, k: int, tally: Floats, distinct: Array, weights: Floats) -> int:
    """List ancestry k's distinct words with their frequencies, and say how many. `tally` stays zero."""
    found, total = 0, 0
    for haplotype in range(len(words)):
        if sources[haplotype] == k:
            word = distinct[found] = words[haplotype]
            found += tally[word] == 0
            tally[word] += 1
            total += 1
    for index in range(found):
        weights[index] = tally[distinct[index]] * _LIFT / total
        tally[distinct[index]] = 0
    return found


@kernel
def _tabulate(distinct: Array, weights: Floats, closeness: Floats, width: int, table: Floats) -> None:
    """F at every word. It factorises over the two halves of a word, which makes it a matrix product."""
    lower = width // 2
    rows, columns = 1 << width - lower, 1 << lower
    left, right = np.empty((len(distinct), rows), np.float32), np.empty((len(distinct), columns), np.float32)
    for index in range(len(distinct)):
        upper_row, lower_row = closeness[distinct[index] >> lower], closeness[distinct[index] & columns - 1]
        for x in range(rows):
            left[index, x] = upper_row[x] * weights[index]
        for x in range(columns):
            right[index, x] = lower_row[x]
    np.dot(left.T, right, table[: rows * columns].reshape(rows, columns))


@kernel
def _match(
    distinct: Array,
    weights: Floats,
    table: Floats,
    powers: Floats,
    low: Array,
    high: Array,
    haploid: Array,
    same_ancestry: bool,
    out: Floats,
) -> None:
    """Each person's likelihood for one pair of ancestries. `low` and `high` hold their genotypes' bits."""
    for person in range(len(out)):
        doubtful, counted = np.uint32(low[person]), np.uint32(high[person] & ~low[person])
        # A heterozygous call on a male X is an error, and counts as missing.
        missing = doubtful if haploid[person] else np.uint32(doubtful & high[person])
        heterozygous = np.uint32(doubtful ^ missing)
        total, guess = np.float32(1e-35), missing
        while _popcount(missing) <= MOST_MISSING:
            known = np.uint32(counted | guess)
            if not haploid[person]:
                for index in range(len(distinct)):
                    word = distinct[index]
                    wrong = _popcount(np.uint32((word ^ counted) & ~doubtful))
                    total += weights[index] * powers[wrong] * table[np.uint32(known | ~word & heterozygous)]
            elif same_ancestry:
                total += table[known]
            if guess == 0:
                break
            guess = np.uint32((guess - 1) & missing)
        out[person] = total


@kernel
def _take_logs(scores: Floats) -> None:
    best = scores[0].copy()
    for pair in range(1, len(scores)):
        for person in range(len(best)):
            best[person] = max(best[person], scores[pair, person])
    for pair in range(len(scores)):
        for person in range(len(best)):
            scores[pair, person] = np.log(scores[pair, person] / best[person] + FLOOR)


@kernel
def _share(scores: Floats, cells: Integers, out: Floats) -> None:
    """Windows overlap by half, so each counts for half. Cells outside `out` belong to another task."""
    values, first = scores.reshape(-1), 0
    for marker in range(1, len(cells) + 1):
        if marker == len(cells) or cells[marker] != cells[first]:
            if 0 <= cells[first] < len(out):
                part, cell = np.float32((marker - first) / len(cells) / 2), out[cells[first]].reshape(-1)
                for index in range(len(values)):
                    cell[index] += part * values[index]
            first = marker
