"""Pairs of people whose values are correlated, without multiplying every pair's values.

Each person gets a sketch of at most 2,048 bits, the signs of random sums of their values (Charikar 2002).
Only the people with the nearest sketches are compared in full.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtri

from admixlab.runtime import parallel
from admixlab.runtime.arrays import Array, Floats, Integers, slices, spread
from admixlab.runtime.compiling import njit
from admixlab.runtime.scratch import MAPPED_BYTES, MINOR, Scratch, Stored
from admixlab.runtime.simd import count_bits

WORDS, WORD_BITS = 64, 32
CANDIDATES = 100  # for each person, among those before them
FALSE_PAIRS = 0.01  # expected in a whole cohort of unrelated people
HEAVY_TAILS = 1.15  # chance correlations stray further than a normal distribution's
SAMPLED_PEOPLE = 400
BLOCK_PEOPLE, TASK_PEOPLE = 256, 1024
TILE = 1024  # sketches that stay in the cache
STEPS_PER_SD = 12  # of the values as bytes
WEAKEST = 0.7  # of the median norm. A person with little data would otherwise match others by chance.
MOST_RELATIVES, FIRST_DEGREE = 60, 0.354


@dataclass(frozen=True)
class ClosePairs:
    """`first` < `second` are positions. Pairs were looked for down to a correlation of `limit`."""

    first: Integers
    second: Integers
    correlation: Floats
    limit: float


def close_pairs(read: Callable[[slice], Floats], people: int, floor: float, margin: float = 1) -> ClosePairs:
    """`read` gives float32 [person, value], centred. The limit is `floor`, or `margin` times chance's."""
    values, norms, sketches = _bytes_and_sketches(read, people)
    norms = norms.clip(max(WEAKEST * float(np.median(norms)), 1))
    limit = max(floor, margin * _chance(values, norms))
    if limit >= 1:
        return ClosePairs(np.empty(0, int), np.empty(0, int), np.empty(0), limit)
    task = partial(_close_to, values, sketches, norms, limit)
    found = parallel.imap(task, slices(people, TASK_PEOPLE), label="Finding relatives", local=True)
    first, second, correlation = map(np.concatenate, zip(*found, strict=True))
    # So many distant relatives are a population that the ancestries leave out, and not a family.
    crowded = np.bincount(np.append(first, second), minlength=people) > MOST_RELATIVES
    kept = np.flatnonzero((correlation > FIRST_DEGREE) | ~(crowded[first] | crowded[second]))
    kept = kept[np.lexsort((second[kept], first[kept]))]
    return ClosePairs(first[kept], second[kept], correlation[kept], limit)


def _bytes_and_sketches(read: Callable[[slice], Floats], people: int) -> tuple[Stored, Floats, Array]:
    """int8 [person, value], which may wait on disk, their norms, and uint32 [word, person]."""
    blocks = slices(people, BLOCK_PEOPLE)
    sample = read(blocks[0])
    scale, count = np.float32(STEPS_PER_SD / max(sample.std(), 1e-6)), sample.shape[1]
    width = max(-(-count // WORDS), WORD_BITS)
    words = -(-count // width)
    rotation = np.linalg.qr(np.random.default_rng(1).standard_normal((width, WORD_BITS)))[0]
    values = Scratch(share=MINOR).array({"person": people, "value": count})
    norms, sketches = np.empty(people), np.empty((words, people), np.uint32)

    def fill(block: slice) -> None:
        scaled = np.zeros((block.stop - block.start, width * words), np.float32)
        scaled[:, :count] = (read(block) if block.start else sample) * scale
        own = np.rint(scaled[:, :count]).clip(-127, 127).astype(np.int8)
        values.put(np.arange(block.start, block.stop), own.view(np.uint8))
        norms[block] = np.sqrt(np.einsum("pv,pv->p", own, own, dtype=np.int32))
        # Each word draws on the whole genome, since neighbouring values repeat each other.
        signs = scaled.reshape(-1, width, words).transpose(0, 2, 1).copy() @ rotation.astype(np.float32) > 0
        sketches[:, block] = np.packbits(signs, axis=2).view(np.uint32)[..., 0].T

    list(parallel.imap(fill, blocks, local=True))
    return values, norms, sketches


def _chance(values: Stored, norms: Floats) -> float:
    """The correlation that no pair of unrelated people should reach."""
    sample = spread(len(norms), SAMPLED_PEOPLE)
    unit = values.variable()[sample].to_numpy().view(np.int8) / norms[sample, None].astype(np.float32)
    correlations = (unit @ unit.T)[np.tri(len(unit), k=-1, dtype=bool)]
    middle, upper = np.quantile(correlations, [0.5, 0.9])
    if upper <= middle:
        return 1.0
    z = -ndtri(FALSE_PAIRS / (len(norms) * (len(norms) - 1) / 2))
    return float(max(middle, 0) + HEAVY_TAILS * z * (upper - middle) / ndtri(0.9))


def _close_to(
    values: Stored, sketches: Array, norms: Floats, limit: float, block: slice
) -> tuple[Integers, Integers, Floats]:
    starts = range(block.start, block.stop, BLOCK_PEOPLE)
    first, second = np.hstack(
        [_nearest(sketches, start, min(start + BLOCK_PEOPLE, block.stop)) for start in starts]
    )
    own, products = values.view(block).view(np.int8), np.empty(len(first), np.int64)
    for others in slices(block.stop, MAPPED_BYTES // own.shape[1] + 1):
        _fill_products(
            products, values.view(others).view(np.int8), first - others.start, own, second - block.start
        )
    correlation = products / (norms[first] * norms[second])
    close = correlation > limit
    return first[close], second[close], correlation[close]


@njit(cache=True, nogil=True)
def _nearest(sketches: Array, start: int, stop: int) -> Integers:
    """[2, pair]: for each person, the candidates among those before them."""
    distances, sums = np.empty((stop - start, stop), np.uint16), np.empty(TILE, np.uint32)
    for tile in range(0, stop, TILE):
        for person in range(max(start, tile), stop):
            end = min(tile + TILE, person)
            sums[:] = 0
            for word in range(len(sketches)):
                _add_distances(sums, sketches[word, tile:end], sketches[word, person])
            for other in range(end - tile):
                distances[person - start, tile + other] = sums[other]
    found, count = np.empty((2, (stop - start) * CANDIDATES), np.int64), 0
    for person in range(start, stop):
        row = distances[person - start, :person]
        furthest, tied = _cut(row)
        for other in range(person):
            if row[other] < furthest or (row[other] == furthest and tied > 0):
                tied -= row[other] == furthest
                found[0, count], found[1, count] = other, person
                count += 1
    return found[:, :count]


@njit(cache=True, nogil=True)
def _fill_products(products: Integers, others: Array, first: Integers, own: Array, second: Integers) -> None:
    """Of the pairs whose `first` is a row of `others`."""
    for pair in range(len(products)):
        if 0 <= first[pair] < len(others):
            products[pair] = _product(others[first[pair]], own[second[pair]])


@njit(cache=True, nogil=True)
def _add_distances(sums: Array, words: Array, own: int) -> None:
    for other in range(len(words)):
        sums[other] += count_bits(np.uint32(words[other] ^ own))


@njit(cache=True, nogil=True)
def _cut(distances: Array) -> tuple[int, int]:
    """The distance of the last candidate, and how many of those at that distance are taken."""
    counts, left = np.zeros(WORDS * WORD_BITS + 1, np.int64), CANDIDATES
    for distance in distances:
        counts[distance] += 1
    for distance in range(len(counts)):
        if counts[distance] >= left:
            return distance, left
        left -= counts[distance]
    return len(counts), 0


@njit(cache=True, nogil=True)
def _product(first: Array, second: Array) -> int:
    total = np.int32(0)
    for index in range(len(first)):
        total = np.int32(total + np.int32(first[index]) * np.int32(second[index]))
    return int(total)
