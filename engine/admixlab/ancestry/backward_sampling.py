"""Drawing ancestry along each chromosome, backward from the forward pass (Patterson's appendix B).

The arguments are those of `forward_backward.py`. numba's cache does not notice edits there: touch this file.
"""

from typing import Any

import numpy as np

from admixlab.ancestry.forward_backward import (
    Ancestries,
    Lanes,
    Symmetric,
    Track,
    forward,
    inline,
    kernel,
    load_proportions,
    twin,
)
from admixlab.runtime.arrays import Array
from admixlab.runtime.simd import below, count_bits, floats, load, registers, to_floats, where, words


@inline
def _scramble(counter: Lanes) -> Lanes:
    """The finaliser of MurmurHash3, which turns a counter into random bits."""
    mixed = (counter ^ (counter >> 16)) * 0x85EBCA6B
    mixed = (mixed ^ (mixed >> 13)) * 0xC2B2AE35
    return mixed ^ (mixed >> 16)


@inline
def _uniform(random: Lanes) -> Lanes:
    return to_floats(random >> 8) * 2.0**-24


@inline
def _drawn(k: int, passed: Any, values: Any, start: int, stride: int) -> Lanes:
    """Each lane's value for the ancestry that it drew, which is the first whose mask it has `passed`."""
    value = values[start + (k - 1) * stride]
    for a in range(k - 2, -1, -1):
        value = where(passed[a], values[start + a * stride], value)
    return value


@inline
def _weights_to_reach(k: int, weights: Any, passed: Any, odds: Lanes, proportions: Any) -> None:
    """From each ancestry, the weight of a step to the one that each lane drew."""
    moving = odds * _drawn(k, passed, proportions, 0, 1)
    for a in range(k):
        weights[a] = where(passed[a], moving + 1.0, moving)
        if a:
            weights[a] = where(passed[a - 1], moving, weights[a])


@kernel
def sample_alleles(
    ancestries: Ancestries,
    symmetric: Symmetric,
    track: Track,
    codes: Array,
    table: Array,
    people: Array,
    kept: Array,
    seeds: Array,
    carriers: Array,
    counts: Array,
) -> None:
    """Draw everyone's ancestry, and add up its alleles in `counts` [marker, ancestry, 2] (the paper's D).

    seeds: uint32 [group, 2, lane]. carriers: [group, parent], the lanes that have that parent's chromosome.
    """
    k = len(ancestries)
    edges, _, rows, _, _ = track
    zero, nobody = floats(-0.0), np.uint32(0)  # adding a negative zero costs nothing
    first, second = registers(ancestries, zero), registers(ancestries, zero)
    running, allele_odds = registers(ancestries, zero), registers(ancestries, zero)
    weights1, weights2 = registers(ancestries, zero), registers(ancestries, zero)
    passed1, passed2 = registers(ancestries, nobody), registers(ancestries, nobody)
    passed1[k - 1] = passed2[k - 1] = ~nobody
    for chromosome in range(len(edges) - 1):
        start, stop = edges[chromosome], edges[chromosome + 1]
        for group in range(len(people)):
            forward(ancestries, symmetric, track, codes, table, people, group, chromosome, kept)
            load_proportions(k, people, group, first, second)
            for a in range(k):
                weights1[a] = weights2[a] = floats(1.0)
            offset, stride = load(seeds, (group, 0)), load(seeds, (group, 1))
            for step in range(stop - 1, start - 1, -1):
                row, at = rows[step], step - start
                random = _scramble(offset + stride * words(step))
                total = zero
                for a in range(k):
                    before, within = total, zero
                    for b in range(k):
                        within += load(kept, (at, twin(k, symmetric, a * k + b))) * weights2[b]
                        running[a * k + b] = total = before + within * weights1[a]
                target = _uniform(random) * total
                for a in range(k - 1):
                    passed1[a] = below(target, running[a * k + k - 1])
                for b in range(k - 1):
                    passed2[b] = below(target, _drawn(k, passed1, running, b, k))
                _weights_to_reach(k, weights1, passed1, load(kept, (at, k * k)), first)
                _weights_to_reach(k, weights2, passed2, load(kept, (at, k * k + (symmetric is None))), second)

                # A heterozygote's counted allele is from either parent, in the ratio of its odds in them.
                for a in range(k):
                    allele_odds[a] = floats(table[row, a * k + a, 2] / table[row, a * k + a, 1])
                odds1, odds2 = _drawn(k, passed1, allele_odds, 0, 1), _drawn(k, passed2, allele_odds, 0, 1)
                phase = below(_uniform(random * 0x9E3779B1) * (odds1 + odds2), odds1)
                low, high = codes[group, row, 0], codes[group, row, 1]
                counted1, counted2 = high | low & phase, high | low & ~phase
                left1, left2 = carriers[group, 0] & ~(low & high), carriers[group, 1] & ~(low & high)
                for a in range(k):
                    from1, from2 = left1 & passed1[a], left2 & passed2[a]
                    left1, left2 = left1 ^ from1, left2 ^ from2
                    counts[row, a, 0] += count_bits(from1 & counted1) + count_bits(from2 & counted2)
                    counts[row, a, 1] += count_bits(from1 & ~counted1) + count_bits(from2 & ~counted2)
