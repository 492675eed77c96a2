"""The likelihood of unphased genotypes in a window, summed over every pair of reference haplotypes.

A pair (u, v) has weight m ** d, where d counts the alleles by which u + v differs from the genotypes.
Given u, the genotypes ask for one partner x, so the sum over v is a look-up in a table of
F(x) = sum over v of frequency(v) * m ** hamming(x, v). The cost is linear in the distinct haplotypes.
"""

import numpy as np

from admixlab.runtime.arrays import Array, Floats, Integers, Mask
from admixlab.runtime.compiling import njit
from admixlab.runtime.simd import LANES, bits_set, count_bits, floats, gather, load, store

WIDEST = 14  # a table has 2 ** width entries, and should stay in cache
MOST_MISSING = 6  # each missing call doubles the look-ups; a window with more gives no evidence
FLOOR = np.float32(0.01)  # added to each likelihood, relative to the best: no window settles ancestry
_LIFT = np.float32(1e12)  # keeps products of many mismatches inside float32
_LOW_BITS = 6  # of a word, which place it within a row of a table
_ROW = 1 << _LOW_BITS
_WORD, _HASH_BITS = (1 << WIDEST) - 1, 12

# By ancestry: the distinct words, their frequencies, their number and F; then the powers of m.
Tables = tuple[Array, Floats, Integers, Floats, Floats]

kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
helper = njit(fastmath=True, error_model="numpy", no_cpython_wrapper=True, _nrt=False)


def window_logs(
    haplotypes: Array,
    sources: Integers,
    genotypes: Array,
    haploid: Mask,
    groups: Integers,
    bounds: Integers,
    cells: Integers,
    length: int,
    mismatch: float,
) -> Floats:
    """[cell, pair, person], `length` long: each window's log-likelihoods, shared among its markers' `cells`.

    haplotypes: [marker, haplotype]. genotypes: [marker, person], with each group's people between `groups`.
    sources: [group, haplotype], its ancestry, or -1 where that group leaves it out.
    bounds: [window, 2], the first marker and the one after the last.
    """
    ancestry = sources.max(axis=0)
    members = [np.flatnonzero(ancestry == k) for k in range(ancestry.max() + 1)]
    left_out = [np.flatnonzero(row[own] < 0) for row in sources for own in members]
    edges, left_out_edges = (np.cumsum([0, *map(len, parts)]) for parts in (members, left_out))
    references = (
        haplotypes.take(np.concatenate(members), axis=1),
        edges,
        np.concatenate(left_out),
        left_out_edges,
    )
    out = np.zeros((length, len(haploid), len(members) * (len(members) + 1) // 2), np.float32)
    _add_windows(*references, np.ascontiguousarray(genotypes), haploid, groups, bounds, cells, mismatch, out)
    return np.ascontiguousarray(out.swapaxes(1, 2))


@kernel
def _add_windows(
    haplotypes: Array,
    edges: Integers,
    left_out: Integers,
    left_out_edges: Integers,
    genotypes: Array,
    haploid: Mask,
    groups: Integers,
    bounds: Integers,
    cells: Integers,
    mismatch: float,
    out: Floats,
) -> None:
    """An ancestry's haplotypes lie between `edges`; `left_out` are places there, by group and ancestry."""
    people, pairs, columns, ancestries = genotypes.shape[1], out.shape[2], edges[-1], len(edges) - 1
    powers = np.empty(WIDEST + 1, np.float32)
    for distance in range(WIDEST + 1):
        powers[distance] = mismatch**distance
    closeness = np.empty((_ROW, _ROW), np.float32)
    for x in range(_ROW):
        for y in range(_ROW):
            closeness[x, y] = powers[count_bits(x ^ y)]
    words, tally = np.empty(columns, np.uint16), np.zeros((ancestries, 1 << WIDEST), np.int32)
    listed, lengths = np.empty((ancestries, columns), np.uint16), np.empty(ancestries, np.int64)
    distinct, found = np.empty((ancestries, columns), np.uint16), np.empty(ancestries, np.int64)
    frequencies = np.empty((ancestries, columns), np.float32)
    tables = _aligned(ancestries << WIDEST).reshape(ancestries, -1)
    low, high = np.empty(people, np.uint16), np.empty(people, np.uint16)
    keys, places = np.empty(people, np.uint32), np.empty(people, np.uint32)
    seen = np.zeros(1 << _HASH_BITS, np.uint32)
    queries, owners = np.zeros((3, LANES), np.uint32), np.empty(LANES, np.uint32)
    sums, scores = np.empty((pairs, LANES), np.float32), np.empty((people, pairs), np.float32)
    each = np.empty((people, pairs), np.float32)
    for window in range(len(bounds)):
        start, stop = bounds[window, 0], bounds[window, 1]
        _pack(haplotypes[start:stop], 0, words)
        _pack(genotypes[start:stop], 0, low)
        _pack(genotypes[start:stop], 1, high)
        for k in range(ancestries):
            lengths[k] = _count(words[edges[k] : edges[k + 1]], tally[k], listed[k])
        for group in range(len(groups) - 1):
            for k in range(ancestries):
                own, ends = words[edges[k] : edges[k + 1]], left_out_edges[group * ancestries + k :]
                without, every = left_out[ends[0] : ends[1]], listed[k, : lengths[k]]
                n = found[k] = _weigh(own, without, tally[k], every, distinct[k], frequencies[k])
                _tabulate(distinct[k, :n], frequencies[k], closeness, powers[1], stop - start, tables[k])
            first, end = groups[group], groups[group + 1]
            n = _distinct_people(low[first:end], high[first:end], haploid[first:end], seen, keys, places)
            panel = distinct, frequencies, found, tables, powers
            _match(panel, keys[:n], queries, owners, sums, scores)
            _take_logs(scores[:n])
            for person in range(first, end):
                for pair in range(pairs):
                    each[person, pair] = scores[places[person - first], pair]
        for k in range(ancestries):
            for index in range(lengths[k]):
                tally[k, listed[k, index]] = 0
        _share(each, cells[start:stop], out)


@kernel
def _aligned(size: int) -> Floats:
    """On a cache line, where vectors load fastest."""
    room = np.empty(size + 16, np.float32)
    start = (64 - np.int64(room.ctypes.data) % 64) // 4
    return room[start : start + size]


@helper
def _pack(values: Array, bit: int, words: Array) -> None:
    """One word for each column, of this bit of its values."""
    words[:] = 0
    for marker in range(len(values)):
        row = values[marker]
        for column in range(len(words)):
            words[column] = words[column] << 1 | row[column] >> bit & 1


@helper
def _count(words: Array, tally: Array, distinct: Array) -> int:
    """Count the words into a `tally` of zeros, list the distinct ones, and say how many."""
    found = 0
    for word in words:
        distinct[np.uint32(found)] = word
        found += tally[word] == 0
        tally[word] += 1
    return found


@helper
def _weigh(
    words: Array, left_out: Integers, tally: Array, listed: Array, kept: Array, weights: Floats
) -> int:
    """Keep the `listed` words that remain without those left out, with their frequencies; say how many."""
    for haplotype in left_out:
        tally[words[haplotype]] -= 1
    found, each = 0, _LIFT / np.float32(len(words) - len(left_out))
    for word in listed:
        kept[np.uint32(found)], weights[np.uint32(found)] = word, np.float32(tally[word]) * each
        found += tally[word] > 0
    for haplotype in left_out:
        tally[words[haplotype]] += 1
    return found


@kernel
def _tabulate(
    distinct: Array, weights: Floats, closeness: Floats, mismatch: float, width: int, table: Floats
) -> None:
    """F at every word. It factorises over the bits: the low ones are done at once, and the rest in twos."""
    size = max(1 << width + width % 2, _ROW)
    table[:size] = 0
    for index in range(len(distinct)):
        row, near = table[distinct[index] & -_ROW :], closeness[distinct[index] & _ROW - 1]
        weight = weights[index]
        for x in range(_ROW):
            row[x] += weight * near[x]
    vectors = table.reshape(-1, LANES)
    for bit in range(_LOW_BITS, width, 2):
        step = (1 << bit) // LANES
        for start in range(0, size // LANES, 4 * step):
            for at in range(start, start + step):
                a, b = load(vectors, (at,)), load(vectors, (at + step,))
                c, d = load(vectors, (at + 2 * step,)), load(vectors, (at + 3 * step,))
                a, b, c, d = a + b * mismatch, b + a * mismatch, c + d * mismatch, d + c * mismatch
                store(vectors, (at,), a + c * mismatch)
                store(vectors, (at + step,), b + d * mismatch)
                store(vectors, (at + 2 * step,), c + a * mismatch)
                store(vectors, (at + 3 * step,), d + b * mismatch)


@helper
def _distinct_people(low: Array, high: Array, haploid: Array, seen: Array, keys: Array, places: Array) -> int:
    """List the people's `keys`, with few repeats, and say how many. `places` are each person's among them.

    A key is the genotypes' low bits, their high bits, and whether they are haploid. `seen` may hold anything.
    """
    found = 0
    for person in range(len(low)):
        key = keys[found] = low[person] | high[person] << WIDEST | haploid[person] << 2 * WIDEST
        slot = np.uint32(key * 0x9E3779B1) >> 32 - _HASH_BITS
        place = min(seen[slot], found)
        place = seen[slot] = places[person] = place if keys[place] == key else found
        found += place == found
    return found


@helper
def _match(panel: Tables, keys: Array, queries: Array, owners: Array, sums: Floats, out: Floats) -> None:
    """Each key's likelihood for each pair of ancestries. A missing call is guessed both ways, in lanes."""
    tables, waiting = panel[3], 0
    for owner in range(len(keys)):
        doubtful, high = keys[owner] & _WORD, keys[owner] >> WIDEST & _WORD
        counted, haploid = high & ~doubtful, keys[owner] >> 2 * WIDEST
        # A heterozygous call on a male X is an error, and counts as missing.
        guess = missing = doubtful if haploid else doubtful & high
        for pair in range(out.shape[1]):
            out[owner, pair] = 1e-35
        for _ in range(1 << count_bits(missing) if count_bits(missing) <= MOST_MISSING else 0):
            if haploid:
                for k in range(len(tables)):
                    out[owner, k * len(tables) - k * (k - 1) // 2] += tables[k, counted | guess]
            else:
                queries[0, waiting], queries[1, waiting] = counted | guess, ~doubtful
                queries[2, waiting], owners[waiting] = doubtful ^ missing, owner
                waiting += 1
            if waiting == LANES:
                _look_up(panel, queries, owners, sums, out)
                waiting = 0
            guess = (guess - 1) & missing
    if waiting:
        _look_up(panel, queries, owners[:waiting], sums, out)


@helper
def _look_up(panel: Tables, queries: Array, owners: Array, sums: Floats, out: Floats) -> None:
    """Add to the `owners`' likelihoods. `queries`: known alleles, homozygous calls and heterozygous ones."""
    distinct, frequencies, found, tables, powers = panel
    known, homozygous, heterozygous = load(queries, (0,)), load(queries, (1,)), load(queries, (2,))
    pair = 0
    for a in range(len(tables)):
        for b in range(a, len(tables)):
            few, many = (a, b) if found[a] <= found[b] else (b, a)
            total, table = floats(0.0), tables[many]
            for index in range(found[few]):
                word = distinct[few, index]
                weight = (
                    gather(powers, bits_set((known ^ word) & homozygous, WIDEST)) * frequencies[few, index]
                )
                total += weight * gather(table, known ^ (heterozygous & ~word))
            store(sums, (pair,), total)
            pair += 1
    for lane in range(len(owners)):
        for pair in range(len(sums)):
            out[owners[lane], pair] += sums[pair, lane]


@helper
def _take_logs(scores: Floats) -> None:
    for person in range(len(scores)):
        best = np.float32(0)
        for pair in range(scores.shape[1]):
            best = max(best, scores[person, pair])
        for pair in range(scores.shape[1]):
            scores[person, pair] = np.log(scores[person, pair] / best + FLOOR)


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
