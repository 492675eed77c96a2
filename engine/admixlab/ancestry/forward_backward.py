"""Forward-backward for the HMM of Patterson's appendix A. State a * K + b is an ancestry for each parent.

A step multiplies by (identity + odds * M) for each parent, where odds = exp(generations * morgans) - 1.
That is the transition matrix without its factor exp(-generations * morgans), whose log is added up apart.
States are rescaled by powers of two, which is exact and needs neither a division nor a logarithm.

Arguments shared by the kernels (`blocks.py` makes them):
    ancestries  a tuple of length K
    track       (chromosome edges, morgans from the step before, evidence row or -1, output row or -1,
                the probability of a phase error since the step before)
    codes       marker evidence: uint32 [group, marker, 2], the low and high bit of each lane's genotype;
                fixed evidence: uint8 [group, locus, row, lane], fourth roots of likelihoods
    table       marker evidence: float32 [marker, state, 4], the likelihood of genotypes 0, 1 and 2, and the
                chance that a heterozygote has the counted allele from the first parent;
                fixed evidence: int32 [K * K + 2 * K], the row of each state's pair of ancestries, then
                those of each haplotype's ancestries; -1 where there is no evidence of that kind
    people      float32 [group, parent, K + 1, lane]: proportions (M), then generations; one stands for both
    kept        float32 [step, K * K + 2, lane]: room for a chromosome's forward states and odds
"""

import math
from typing import Any

import numpy as np

from admixlab.runtime.arrays import Array
from admixlab.runtime.compiling import njit
from admixlab.runtime.simd import (
    LANES,
    below,
    bits_of,
    count_bits,
    floats,
    from_bits,
    larger,
    load,
    product,
    registers,
    smaller,
    store,
    to_floats,
    where,
    words,
)

Lanes = Any
Ancestries = tuple[int, ...]
Track = tuple[Array, Array, Array, Array, Array]

# Nothing here allocates, so reference counting is off; it would cost more than the arithmetic.
_kernel = njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
_inline = njit(forceinline=True, error_model="numpy", no_cpython_wrapper=True, _nrt=False)

LN2 = math.log(2)
UNLINKED = 20.0  # odds of 2 ** 20 are as good as certain, and cannot overflow
LEAST_LIKELIHOOD = 255.0**-4  # of a pair of haplotypes, as of a pair of ancestries
ROUNDER = 1.5 * 2**23  # adding this leaves a float32 with no fraction


@_inline
def _recombination_odds(bits: Lanes) -> Lanes:
    """2 ** bits - 1, to a relative error of 1e-6 even when it is tiny."""
    rounded = bits + ROUNDER
    whole = from_bits((bits_of(rounded) << 23) + 0x3F800000)
    part = bits - (rounded - ROUNDER)
    series = ((((part * 1.3390863e-3) + 9.6760319e-3) * part + 5.5503571e-2) * part + 0.24022107) * part
    return (series + 0.69314718) * (part * whole) + (whole - 1.0)


@_inline
def _exponent(value: Lanes) -> Lanes:
    return (bits_of(value) >> 23) - 127


@_inline
def _power_of_a_half(exponent: Lanes) -> Lanes:
    return from_bits((127 - exponent) << 23)


@_inline
def _load_proportions(k: int, people: Array, group: int, first: Any, second: Any) -> None:
    for a in range(k):
        first[a] = load(people, (group, 0, a))
        second[a] = load(people, (group, people.shape[1] - 1, a))


@_inline
def _recombine(k: int, state: Any, stride: int, other: int, odds: Lanes, proportions: Any) -> None:
    """One parent's step forward. That parent's ancestry moves by `stride` in the state."""
    for b in range(k):
        total = state[b * other]
        for a in range(1, k):
            total += state[a * stride + b * other]
        total *= odds
        for a in range(k):
            state[a * stride + b * other] += total * proportions[a]


@_inline
def _recombine_backward(k: int, state: Any, stride: int, other: int, odds: Lanes, proportions: Any) -> None:
    for b in range(k):
        total = state[b * other] * proportions[0]
        for a in range(1, k):
            total += state[a * stride + b * other] * proportions[a]
        for a in range(k):
            state[a * stride + b * other] += total * odds


@_inline
def _trade(k: int, state: Any, probability: float) -> None:
    """A phase error: the haplotypes trade ancestries. It is symmetric, so it serves both passes."""
    if probability > 0:
        for a in range(k):
            for b in range(a):
                traded = (state[b * k + a] - state[a * k + b]) * probability
                state[a * k + b] += traded
                state[b * k + a] -= traded


@_inline
def _likelihood(codes: Array, group: int, row: int, which: int) -> Lanes:
    root = load(codes, (group, row, which)) * (1 / 255)
    root *= root
    return root * root


@_inline
def _observe(
    ancestries: Ancestries, state: Any, scale: Lanes, codes: Array, table: Array, group: int, row: int
) -> Lanes:
    """Multiply each state by its likelihood and by `scale`. Returns the total."""
    k = len(ancestries)
    if row < 0:
        for s in range(k * k):
            state[s] *= scale
    elif codes.ndim == 3:
        low, high = codes[group, row, 0], codes[group, row, 1]
        for s in range(k * k):
            odd, even = where(high, 1.0, table[row, s, 1]), where(high, table[row, s, 2], table[row, s, 0])
            state[s] *= where(low, odd, even) * scale
    else:
        if table[0] >= 0:
            for s in range(k * k):
                state[s] *= _likelihood(codes, group, row, table[s]) * scale
            scale = floats(1.0)
        if table[k * k] >= 0:
            second = registers(ancestries, scale)
            for b in range(k):
                second[b] = _likelihood(codes, group, row, table[k * k + k + b])
            for a in range(k):
                first = _likelihood(codes, group, row, table[k * k + a])
                for b in range(k):
                    state[a * k + b] *= larger(first * second[b], LEAST_LIKELIHOOD) * scale
    total = state[0]
    for s in range(1, k * k):
        total += state[s]
    return total


@_inline
def _forward(
    ancestries: Ancestries,
    track: Track,
    codes: Array,
    table: Array,
    people: Array,
    group: int,
    chromosome: int,
    kept: Array | None,
) -> tuple[Lanes, Lanes]:
    """The forward pass. A lane's likelihood is the first result times 2 to the power of the second."""
    k = len(ancestries)
    edges, morgans, rows, _, phase_errors = track
    total = floats(1.0)
    state, first, second = (
        registers(ancestries, total),
        registers(ancestries, total),
        registers(ancestries, total),
    )
    _load_proportions(k, people, group, first, second)
    for s in range(k * k):
        state[s] = first[s // k] * second[s % k]
    separate = people.shape[1] == 2
    rate1 = load(people, (group, 0, k)) * (1 / LN2)
    rate2 = load(people, (group, people.shape[1] - 1, k)) * (1 / LN2)
    dropped = floats(0.0)
    start = edges[chromosome]
    for step in range(start, edges[chromosome + 1]):
        bits1 = bits2 = smaller(rate1 * morgans[step], UNLINKED)
        odds1 = odds2 = _recombination_odds(bits1)
        if separate:
            bits2 = smaller(rate2 * morgans[step], UNLINKED)
            odds2 = _recombination_odds(bits2)
        exponent = _exponent(total)
        dropped += to_floats(exponent) - (bits1 + bits2)
        _recombine(k, state, k, 1, odds1, first)
        _recombine(k, state, 1, k, odds2, second)
        _trade(k, state, phase_errors[step])
        total = _observe(ancestries, state, _power_of_a_half(exponent), codes, table, group, rows[step])
        if kept is not None:
            for s in range(k * k):
                store(kept, (step - start, s), state[s])
            store(kept, (step - start, k * k), odds1)
            store(kept, (step - start, k * k + 1), odds2)
    return total, dropped


@_kernel
def likelihoods(
    ancestries: Ancestries, track: Track, codes: Array, table: Array, people: Array, out: Array
) -> None:
    """Fill `out` [2, chromosome, group, lane] with the two results of each forward pass."""
    for chromosome in range(len(track[0]) - 1):
        for group in range(len(people)):
            total, dropped = _forward(ancestries, track, codes, table, people, group, chromosome, None)
            store(out, (0, chromosome, group), total)
            store(out, (1, chromosome, group), dropped)


@_inline
def _scramble(counter: Lanes) -> Lanes:
    """The finaliser of MurmurHash3, which turns a counter into random bits."""
    mixed = (counter ^ (counter >> 16)) * 0x85EBCA6B
    mixed = (mixed ^ (mixed >> 13)) * 0xC2B2AE35
    return mixed ^ (mixed >> 16)


@_inline
def _uniform(random: Lanes) -> Lanes:
    return to_floats(random >> 8) * 2.0**-24


@_inline
def _weights_to_reach(k: int, weights: Any, reached: Any, odds: Lanes, proportions: Any) -> None:
    """From each ancestry, the weight of a step to the one that each lane has `reached`."""
    proportion = proportions[0]
    for a in range(1, k):
        proportion = where(reached[a], proportions[a], proportion)
    for a in range(k):
        weights[a] = odds * proportion + where(reached[a], 1.0, 0.0)


@_kernel
def sample_alleles(
    ancestries: Ancestries,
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
    zero, nobody = floats(0.0), np.uint32(0)
    first, second, running = (
        registers(ancestries, zero),
        registers(ancestries, zero),
        registers(ancestries, zero),
    )
    weights1, weights2 = registers(ancestries, zero), registers(ancestries, zero)
    drawn1, drawn2 = registers(ancestries, nobody), registers(ancestries, nobody)
    for chromosome in range(len(edges) - 1):
        start, stop = edges[chromosome], edges[chromosome + 1]
        for group in range(len(people)):
            _forward(ancestries, track, codes, table, people, group, chromosome, kept)
            _load_proportions(k, people, group, first, second)
            for a in range(k):
                weights1[a] = weights2[a] = floats(1.0)
            offset, stride = load(seeds, (group, 0)), load(seeds, (group, 1))
            for step in range(stop - 1, start - 1, -1):
                row, at = rows[step], step - start
                random = _scramble(offset + stride * words(step))
                total = zero
                for s in range(k * k):
                    total += load(kept, (at, s)) * weights1[s // k] * weights2[s % k]
                    running[s] = total
                target, taken, counted_first = _uniform(random) * total, nobody, floats(0.5)
                for a in range(k):
                    drawn1[a] = drawn2[a] = nobody
                for s in range(k * k):
                    passed = below(target, running[s]) if s < k * k - 1 else ~nobody
                    drawn, taken = passed & ~taken, passed
                    drawn1[s // k] |= drawn
                    drawn2[s % k] |= drawn
                    if s // k != s % k:
                        counted_first = where(drawn, table[row, s, 3], counted_first)
                _weights_to_reach(k, weights1, drawn1, load(kept, (at, k * k)), first)
                _weights_to_reach(k, weights2, drawn2, load(kept, (at, k * k + 1)), second)

                low, high = codes[group, row, 0], codes[group, row, 1]
                phase = below(_uniform(random * 0x9E3779B1), counted_first)
                counted1, counted2 = high | low & phase, high | low & ~phase
                for a in range(k):
                    from1 = drawn1[a] & carriers[group, 0] & ~(low & high)
                    from2 = drawn2[a] & carriers[group, 1] & ~(low & high)
                    counts[row, a, 0] += count_bits(from1 & counted1) + count_bits(from2 & counted2)
                    counts[row, a, 1] += count_bits(from1 & ~counted1) + count_bits(from2 & ~counted2)


@_kernel
def add_posteriors(
    ancestries: Ancestries,
    track: Track,
    codes: Array,
    table: Array,
    people: Array,
    group: int,
    kept: Array,
    events: tuple[Array, Array],
    out: Array,
) -> None:
    """Add to `out` [locus, event, lane] one group's gamma, summed over each event's states.

    events: all their states in a row, and where each event's begin and the last one's end.
    """
    k, (members, bounds) = len(ancestries), events
    edges, _, rows, outputs, phase_errors = track
    zero = floats(0.0)
    first, second = registers(ancestries, zero), registers(ancestries, zero)
    beta, gamma = registers(ancestries, zero), registers(ancestries, zero)
    _load_proportions(k, people, group, first, second)
    for chromosome in range(len(edges) - 1):
        _forward(ancestries, track, codes, table, people, group, chromosome, kept)
        start, total = edges[chromosome], floats(1.0)
        for s in range(k * k):
            beta[s] = total
        for step in range(edges[chromosome + 1] - 1, start - 1, -1):
            at, scale = step - start, _power_of_a_half(_exponent(total))
            if outputs[step] >= 0:
                evidence = zero
                for s in range(k * k):
                    gamma[s] = load(kept, (at, s)) * beta[s]
                    evidence += gamma[s]
                inverse = 1.0 / evidence
                for which in range(len(bounds) - 1):
                    summed = zero
                    for member in range(bounds[which], bounds[which + 1]):
                        summed += gamma[members[member]]
                    place = (outputs[step], which)
                    store(out, place, load(out, place) + summed * inverse)
            total = _observe(ancestries, beta, scale, codes, table, group, rows[step])
            _trade(k, beta, phase_errors[step])
            _recombine_backward(k, beta, k, 1, load(kept, (at, k * k)), first)
            _recombine_backward(k, beta, 1, k, load(kept, (at, k * k + 1)), second)


@_kernel
def multiply_risks(copies: Array, lanes: int, risks: Array, products: Array, logs: Array) -> None:
    """Multiply in a group's expected risks, the first term of Patterson's C2. The log of the whole product
    is `logs + log(products)` [locus, model]. copies: [locus, 2, lane], P(1) and P(2), in the first `lanes`.
    """
    present = (1 << min(lanes, LANES)) - 1
    for locus in range(len(copies)):
        one, two = (
            where(present, load(copies, (locus, 0)), 0.0),
            where(present, load(copies, (locus, 1)), 0.0),
        )
        none = 1.0 - smaller(one + two, 1.0)
        for model in range(len(risks)):
            value = products[locus, model] * product(none + one * risks[model, 0] + two * risks[model, 1])
            if not 1e-40 < value < 1e40:
                logs[locus, model] += math.log(value)
                value = 1.0
            products[locus, model] = value
