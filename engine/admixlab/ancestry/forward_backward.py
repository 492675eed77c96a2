"""Forward-backward for the HMM of Patterson's appendix A. State a * K + b is an ancestry for each parent.

A step multiplies by (identity + odds * M) for each parent, where odds = exp(generations * morgans) - 1.
That is the transition matrix without its factor exp(-generations * morgans), whose log is added up apart.
States are rescaled by powers of two, which is exact and needs neither a division nor a logarithm.

Arguments shared by the kernels (`blocks.py` makes them):
    ancestries  a tuple of length K
    symmetric   True if nothing tells the parents apart, so that state (a, b) stands for (b, a); or None
    track       (chromosome edges, morgans from the step before, evidence row or -1, output row or -1,
                the probability of a phase error since the step before)
    codes       marker evidence: uint32 [group, marker, 2], the low and high bit of each lane's genotype;
                fixed evidence: uint8 [group, locus, row, lane], fourth roots of likelihoods
    table       marker evidence: float32 [marker, state, 4], the likelihood of genotypes 0, 1, 2 and missing;
                fixed evidence: int32 [K * K + 2 * K], the row of each state's pair of ancestries, then
                those of each haplotype's ancestries; -1 where there is no evidence of that kind
    people      float32 [group, parent, K + 1, lane]: proportions (M), then generations; one stands for both
    kept        float32 [step, K * K + 2, lane]: room for a chromosome's forward states and odds
"""

import math
from typing import Any, Literal

import numpy as np

from admixlab.runtime.arrays import Array
from admixlab.runtime.compiling import njit
from admixlab.runtime.simd import (
    BIAS,
    bits_of,
    floats,
    from_bits,
    greatest,
    larger,
    load,
    look_up,
    pairs_of_bits,
    registers,
    rescaling,
    smaller,
    store,
    to_floats,
    words,
)

Lanes = Any
Ancestries = tuple[int, ...]
Symmetric = Literal[True] | None  # two types, so each gets kernels of its own
Track = tuple[Array, Array, Array, Array, Array]

# Nothing here allocates, so reference counting is off; it would cost more than the arithmetic.
kernel = njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
inline = njit(forceinline=True, error_model="numpy", no_cpython_wrapper=True, _nrt=False)

LN2 = math.log(2)
UNLINKED = 20.0  # odds of 2 ** 20 are as good as certain, and cannot overflow
LEAST_LIKELIHOOD = 255.0**-4  # of a pair of haplotypes, as of a pair of ancestries
ROUNDER = 1.5 * 2**23 + BIAS  # adding this leaves a float32 with no fraction


@inline
def _recombination_odds(bits: Lanes, short: bool) -> Lanes:
    """2 ** bits - 1, to a relative error of 1e-6 even when tiny. A `short` step has under half a bit."""
    if short:
        return _series(bits) * bits
    rounded = bits + ROUNDER
    whole, part = from_bits(bits_of(rounded) << 23), bits - (rounded - ROUNDER)
    return _series(part) * (part * whole) + (whole - 1.0)


@inline
def _series(x: Lanes) -> Lanes:
    return (((x * 1.3390863e-3 + 9.6760319e-3) * x + 5.5503571e-2) * x + 0.24022107) * x + 0.69314718


@inline
def twin(k: int, symmetric: Symmetric, s: int) -> int:
    """The state that stands for `s`. The compiler then drops the arithmetic that is repeated."""
    return s if symmetric is None else min(s, s % k * k + s // k)


@inline
def _sum(k: int, values: Any, start: int, stride: int) -> Lanes:
    total = values[start]
    for a in range(1, k):
        total += values[start + a * stride]
    return total


@inline
def _weighted(k: int, values: Any, start: int, stride: int, weights: Any) -> Lanes:
    total = values[start] * weights[0]
    for a in range(1, k):
        total += values[start + a * stride] * weights[a]
    return total


@inline
def _total(k: int, state: Any) -> Lanes:
    total = _sum(k, state, 0, 1)
    for a in range(1, k):
        total += _sum(k, state, a * k, 1)
    return total


@inline
def load_proportions(k: int, people: Array, group: int, first: Any, second: Any) -> None:
    for a in range(k):
        first[a] = load(people, (group, 0, a))
        second[a] = load(people, (group, people.shape[1] - 1, a))


@inline
def _recombine(k: int, state: Any, stride: int, other: int, odds: Lanes, proportions: Any) -> None:
    """One parent's step forward. That parent's ancestry moves by `stride` in the state."""
    for b in range(k):
        total = _sum(k, state, b * other, stride) * odds
        for a in range(k):
            state[a * stride + b * other] += total * proportions[a]


@inline
def _recombine_both(ancestries: Ancestries, state: Any, odds: Lanes, proportions: Any) -> None:
    """Both parents' steps at once, for a symmetric state."""
    k, moved = len(ancestries), registers(ancestries, odds)
    twice = _total(k, state) * (odds * odds * 0.5)
    for a in range(k):
        moved[a] = _sum(k, state, a * k, 1) * odds + twice * proportions[a]
    for a in range(k):
        for b in range(a, k):
            state[a * k + b] += moved[a] * proportions[b]
            state[b * k + a] = state[a * k + b] = state[a * k + b] + moved[b] * proportions[a]


@inline
def _recombine_both_backward(ancestries: Ancestries, state: Any, odds: Lanes, proportions: Any) -> None:
    k, moved = len(ancestries), registers(ancestries, odds)
    for a in range(k):
        moved[a] = _weighted(k, state, a * k, 1, proportions)
    twice = _weighted(k, moved, 0, 1, proportions) * (odds * odds * 0.5)
    for a in range(k):
        moved[a] = moved[a] * odds + twice
    for a in range(k):
        for b in range(a, k):
            state[b * k + a] = state[a * k + b] = state[a * k + b] + moved[a] + moved[b]


@inline
def _recombine_backward(k: int, state: Any, stride: int, other: int, odds: Lanes, proportions: Any) -> None:
    for b in range(k):
        total = _weighted(k, state, b * other, stride, proportions)
        for a in range(k):
            state[a * stride + b * other] += total * odds


@inline
def _trade(k: int, state: Any, probability: float) -> None:
    """A phase error: the haplotypes trade ancestries. It is symmetric, so it serves both passes."""
    if probability > 0:
        for a in range(k):
            for b in range(a):
                traded = (state[b * k + a] - state[a * k + b]) * probability
                state[a * k + b] += traded
                state[b * k + a] -= traded


@inline
def _likelihood(codes: Array, group: int, row: int, which: int) -> Lanes:
    root = load(codes, (group, row, which)) * (1 / 255)
    root *= root
    return root * root


@inline
def _observe(
    ancestries: Ancestries,
    symmetric: Symmetric,
    state: Any,
    scale: Lanes,
    codes: Array,
    table: Array,
    group: int,
    row: int,
) -> None:
    """Multiply each state by its likelihood and by `scale`."""
    k = len(ancestries)
    if row < 0:
        for s in range(k * k):
            state[s] *= scale
    elif codes.ndim == 3:
        genotypes = pairs_of_bits(codes[group, row, 0], codes[group, row, 1])
        for s in range(k * k):
            state[s] *= look_up(table, (row, twin(k, symmetric, s)), genotypes) * scale
    else:
        if table[0] >= 0:
            for s in range(k * k):
                state[s] *= _likelihood(codes, group, row, table[twin(k, symmetric, s)]) * scale
            scale = floats(1.0)
        if symmetric is None and table[k * k] >= 0:
            second = registers(ancestries, scale)
            for b in range(k):
                second[b] = _likelihood(codes, group, row, table[k * k + k + b])
            for a in range(k):
                first = _likelihood(codes, group, row, table[k * k + a])
                for b in range(k):
                    state[a * k + b] *= larger(first * second[b], LEAST_LIKELIHOOD) * scale


@inline
def forward(
    ancestries: Ancestries,
    symmetric: Symmetric,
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
    decay, exponents = floats(0.0), words(0)
    state = registers(ancestries, decay)
    first, second = registers(ancestries, decay), registers(ancestries, decay)
    load_proportions(k, people, group, first, second)
    for s in range(k * k):
        state[s] = first[s // k] * second[s % k]
    separate = symmetric is None and people.shape[1] == 2
    rate1 = load(people, (group, 0, k)) * (1 / LN2)
    rate2 = load(people, (group, people.shape[1] - 1, k)) * (1 / LN2)
    start, stop = edges[chromosome], edges[chromosome + 1]
    # Positive floats are in the order of their bits.
    short_below = np.float32(0.49) / np.uint32(greatest(bits_of(larger(rate1, rate2)))).view(np.float32)
    for step in range(start, stop):
        short = morgans[step] < short_below
        bits = smaller(rate1 * morgans[step], UNLINKED)
        odds1 = odds2 = _recombination_odds(bits, short)
        if separate:
            other = smaller(rate2 * morgans[step], UNLINKED)
            odds2, bits = _recombination_odds(other, short), (bits + other) * 0.5
        total = _total(k, state)
        decay += bits
        exponents += bits_of(total) >> 23
        if symmetric is None:
            _recombine(k, state, 1, k, odds2, second)
            _recombine(k, state, k, 1, odds1, first)
            _trade(k, state, phase_errors[step])
        else:
            _recombine_both(ancestries, state, odds1, first)
        _observe(ancestries, symmetric, state, rescaling(total), codes, table, group, rows[step])
        if kept is not None:
            for s in range(k * k):
                store(kept, (step - start, twin(k, symmetric, s)), state[s])
            store(kept, (step - start, k * k), odds1)
            store(kept, (step - start, k * k + (symmetric is None)), odds2)
    return _total(k, state), to_floats(exponents - BIAS * (stop - start)) - 2 * decay


@kernel
def likelihoods(
    ancestries: Ancestries,
    symmetric: Symmetric,
    track: Track,
    codes: Array,
    table: Array,
    people: Array,
    out: Array,
) -> None:
    """Fill `out` [2, chromosome, group, lane] with the two results of each forward pass."""
    for chromosome in range(len(track[0]) - 1):
        for group in range(len(people)):
            total, dropped = forward(
                ancestries, symmetric, track, codes, table, people, group, chromosome, None
            )
            store(out, (0, chromosome, group), total)
            store(out, (1, chromosome, group), dropped)


@inline
def _add_copies(
    k: int, gamma: Any, haploid: bool, places: Array, at: tuple[int, int], afresh: bool, out: Array
) -> None:
    inverse = 1.0 / _total(k, gamma)
    for a in range(k):
        if places[a] >= 0:
            one, two, first = floats(-0.0), gamma[a * k + a], _sum(k, gamma, a * k, 1)
            for b in range(k):
                if b != a:
                    one += gamma[a * k + b] + gamma[b * k + a]
            if haploid:
                one, two = first, floats(0.0)
            _add(out, (*at, places[a], 0), one * inverse, afresh)
            _add(out, (*at, places[a], 1), two * inverse, afresh)
            if out.shape[3] == 3:
                _add(out, (*at, places[a], 2), first * inverse, afresh)


@inline
def _add(out: Array, place: tuple[int, ...], value: Lanes, afresh: bool) -> None:
    store(out, place, value if afresh else load(out, place) + value)


@kernel
def add_posteriors(
    ancestries: Ancestries,
    symmetric: Symmetric,
    track: Track,
    codes: Array,
    table: Array,
    people: Array,
    kept: Array,
    haploid: bool,
    places: Array,
    first_locus: int,
    afresh: bool,
    out: Array,
) -> None:
    """Add sums of gamma to `out` [group, locus, wanted ancestry, 2 or 3, lane]: the probability of one copy,
    of two and, if there is room, of one from the first parent. places: each ancestry's in `out`, or -1.
    afresh: whether to drop what `out` held.
    """
    k, zero = len(ancestries), floats(0.0)
    edges, _, rows, outputs, phase_errors = track
    first, second = registers(ancestries, zero), registers(ancestries, zero)
    beta, gamma = registers(ancestries, zero), registers(ancestries, zero)
    for group in range(len(people)):
        for chromosome in range(len(edges) - 1):
            forward(ancestries, symmetric, track, codes, table, people, group, chromosome, kept)
            load_proportions(k, people, group, first, second)
            start = edges[chromosome]
            for s in range(k * k):
                beta[s] = floats(1.0)
            for step in range(edges[chromosome + 1] - 1, start - 1, -1):
                at, scale = step - start, rescaling(_total(k, beta))
                if outputs[step] >= 0:
                    for s in range(k * k):
                        gamma[s] = load(kept, (at, twin(k, symmetric, s))) * beta[s]
                    one_copy = symmetric is None and haploid
                    _add_copies(k, gamma, one_copy, places, (group, outputs[step] - first_locus), afresh, out)
                _observe(ancestries, symmetric, beta, scale, codes, table, group, rows[step])
                if symmetric is None:
                    _trade(k, beta, phase_errors[step])
                    _recombine_backward(k, beta, k, 1, load(kept, (at, k * k)), first)
                    _recombine_backward(k, beta, 1, k, load(kept, (at, k * k + 1)), second)
                else:
                    _recombine_both_backward(ancestries, beta, load(kept, (at, k * k)), first)
