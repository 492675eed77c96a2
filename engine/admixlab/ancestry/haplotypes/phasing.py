"""Phasing genotypes against the references, by the copying model of each of a person's two haplotypes.

A sweep settles one word after another. Its candidate phases come from the references that fit best, given
the words already settled and those ahead, which may also change haplotypes. The forward sweep knows only the
homozygous calls ahead; the backward sweep then has its phase there.
"""

import numpy as np

from admixlab.ancestry.haplotypes.copying import inline, kernel, match
from admixlab.runtime.arrays import Array
from admixlab.runtime.simd import added_up, bits_of, floats, from_bits, greatest, larger, load, store

WIDTH = 16
HIGH_BITS = 2**32 - 2**WIDTH


@kernel
def sweep(
    panel: Array,
    prior: Array,
    jumps: Array,
    alleles: Array,
    called: Array,
    backward: bool,
    room: Array,
    ahead: Array,
) -> None:
    """Rephase `alleles` [person, 2, word]. `called` is [person, word], and `prior` adds up to one.

    room: float32 [3, group, lane], all finite. ahead: float32 [step of a stretch, 2, group, lane].
    """
    length, behind = len(panel), room[:2]
    for person in range(len(alleles)):
        pair, known = alleles[person], called[person]
        total1 = total2 = np.float32(1)
        traded = 0  # whether the words ahead have changed haplotypes
        for step in range(length):
            if step % len(ahead) == 0:
                _look_ahead(panel, prior, jumps, pair, known, backward, step, room[2], ahead)
            word = length - 1 - step if backward else step
            jump = jumps[word + backward] if step else np.float32(1)
            _jump(behind[0], prior, jump, total1)
            _jump(behind[1], prior, jump, total2)
            one, two = pair[0, word], pair[1, word]
            if one != two:
                one, two = pair[traded, word], pair[1 - traded, word]
                one, two, traded = _settle(
                    panel, word, one, two, known[word], behind, ahead[step % len(ahead)]
                )
                pair[0, word], pair[1, word] = one, two
            total1 = _observe(behind[0], panel, word, one, known[word])
            total2 = _observe(behind[1], panel, word, two, known[word])


@inline
def _jump(state: Array, prior: Array, jump: float, total: float) -> None:
    stay = (np.float32(1) - jump) / total
    for group in range(len(prior)):
        store(state, (group,), load(state, (group,)) * stay + load(prior, (group,)) * jump)


@inline
def _observe(state: Array, panel: Array, word: int, alleles: int, known: int) -> float:
    total = floats(0.0)
    for group in range(len(state)):
        weight = load(state, (group,)) * match(panel, word, group, alleles, known)
        store(state, (group,), weight)
        total += weight
    return added_up(total)


@inline
def _look_ahead(
    panel: Array,
    prior: Array,
    jumps: Array,
    pair: Array,
    known: Array,
    backward: bool,
    start: int,
    state: Array,
    ahead: Array,
) -> None:
    """For the steps from `start`, how well each reference fits what follows, read from half as far again."""
    end = min(start + len(ahead) * 3 // 2, len(panel))
    for side in range(2):
        total = np.float32(1)
        for step in range(end - 1, start - 1, -1):
            word = len(panel) - 1 - step if backward else step
            jump = jumps[word + 1 - backward] if step < end - 1 else np.float32(1)
            stay, summed = (np.float32(1) - jump) / total, floats(0.0)
            sure = known[word] if backward else known[word] & ~(pair[0, word] ^ pair[1, word])
            for group in range(len(prior)):
                weight = load(state, (group,)) * stay + jump
                store(ahead, (min(step - start, len(ahead) - 1), side, group), weight)
                weight *= match(panel, word, group, pair[side, word], sure)
                store(state, (group,), weight)
                summed += weight * load(prior, (group,))
            total = added_up(summed)


@inline
def _settle(
    panel: Array, word: int, one: int, two: int, known: int, behind: Array, ahead: Array
) -> tuple[int, int, int]:
    """The best of this word's candidate phases, and whether the words ahead then change haplotypes."""
    heterozygous = one ^ two
    best1 = best2 = floats(0.0)
    for group in range(panel.shape[1]):
        fit = match(panel, word, group, one, known & ~heterozygous)
        fit *= load(ahead, (0, group)) + load(ahead, (1, group))
        # A reference's word rides in the low bits of its weight, so the largest weight brings it along.
        alleles = load(panel, (word, group))
        best1 = larger(best1, from_bits(bits_of(fit * load(behind, (0, group))) & HIGH_BITS ^ alleles))
        best2 = larger(best2, from_bits(bits_of(fit * load(behind, (1, group))) & HIGH_BITS ^ alleles))
    copied1 = np.uint32(greatest(bits_of(best1)) & heterozygous)
    copied2 = np.uint32(~greatest(bits_of(best2)) & heterozygous)
    top, chosen, trade = np.float32(-1), one, 0
    for index, candidate in enumerate((copied1, copied2, np.uint32(one & heterozygous))):
        if (index > 0 and candidate == copied1) or (index > 1 and candidate == copied2):
            continue
        first = one & two | candidate
        straight1 = straight2 = crossed1 = crossed2 = floats(0.0)
        for group in range(panel.shape[1]):
            fit1 = load(behind, (0, group)) * match(panel, word, group, first, known)
            fit2 = load(behind, (1, group)) * match(panel, word, group, first ^ heterozygous, known)
            straight1 += fit1 * load(ahead, (0, group))
            straight2 += fit2 * load(ahead, (1, group))
            crossed1 += fit1 * load(ahead, (1, group))
            crossed2 += fit2 * load(ahead, (0, group))
        straight, crossed = added_up(straight1) * added_up(straight2), added_up(crossed1) * added_up(crossed2)
        if max(straight, crossed) > top:
            top, chosen, trade = max(straight, crossed), int(first), int(crossed > straight)
    return chosen, chosen ^ heterozygous, trade
