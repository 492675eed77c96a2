"""Giving each allele its ancestry. Rows of people are laid out as [group, lane], padded with nobody.

`held` [haplotype, ancestry, group, lane] is each haplotype's probability of each ancestry at one variant.
"""

import numpy as np

from admixlab.core.local_ancestry import CERTAIN
from admixlab.runtime.arrays import Array, Floats, Integers, Mask
from admixlab.runtime.compiling import njit
from admixlab.runtime.simd import (
    LANES,
    added_up,
    below,
    floats,
    larger,
    load,
    smaller,
    square_root,
    store,
    where,
)

MOST_STEPS = 30
SETTLED = 0.25  # standard errors by which a frequency may still move
SMALL = 1e-12
UNKNOWN = 3.0


@njit(cache=True, nogil=True, error_model="numpy")
def assign_alleles(
    dosages: Floats,
    haplotypes: Array,
    columns: Integers,
    seen: Mask,
    ploidy: Floats,
    held: Floats,
    grid: tuple[Array, Floats, bool],
    switches: tuple[Integers, Integers, Floats],
    alt: Floats,
    local: Floats,
    totals: Floats,
    genotyped: Integers,
) -> None:
    """Fill `alt` and `local` [variant, ancestry, group, lane], and the others as `AlleleBlock` has them.

    dosages, haplotypes: as a file gives them, with no haplotypes if their phase is not that of `held`.
    grid: codes [locus, 2, ancestry, group, lane], each variant's place among the loci, and whether the codes
        are by haplotype. Without loci, `switches` alone change `held`.
    switches: each variant's first change; the haplotypes that change; and their new probabilities.
    """
    (codes, places, by_haplotype), (firsts, changed, probabilities) = grid, switches
    ancestries, groups = held.shape[1:3]
    flat, calls = held.reshape(2, ancestries, -1), np.full((2, groups, LANES), UNKNOWN, np.float32)
    room = np.empty((4, ancestries, LANES), np.float32)
    for variant in range(len(dosages)):
        for change in range(firsts[variant], firsts[variant + 1]):
            for k in range(ancestries):
                flat[changed[change] & 1, k, changed[change] >> 1] = probabilities[change, k]
        if len(codes) and (not variant or places[variant] != places[variant - 1]):
            _interpolate(codes, places[variant], held)
            if not by_haplotype:
                _as_haplotypes(held, ploidy, room[0])
        _gather(dosages, haplotypes, variant, columns, calls.reshape(2, -1))
        outputs = alt[variant], local[variant], totals[variant]
        if _all_placed(calls, ploidy, genotyped[variant]) and seen[variant]:
            _expect(calls, ploidy, held, np.zeros(ancestries), True, room, outputs)
            continue
        frequencies = _least_squares(calls, ploidy, held)
        for _ in range(MOST_STEPS):
            _expect(calls, ploidy, held, frequencies, seen[variant], room, outputs)
            if _update(frequencies, totals[variant]):
                break


@njit(cache=True, nogil=True)
def _gather(dosages: Floats, haplotypes: Array, variant: int, columns: Integers, calls: Floats) -> None:
    """Each person's dosage, and the first allele of a heterozygote with phase."""
    row, dosage, first = dosages[variant], calls[0], calls[1]
    for person in range(len(columns)):
        dosage[person] = row[np.uint32(columns[person])]
    if len(haplotypes):
        pairs = haplotypes[variant].reshape(-1).view(np.uint16)
        for person in range(len(columns)):
            pair = pairs[np.uint32(columns[person])]
            first[person] = pair & 1 if (pair == 1) | (pair == 256) else UNKNOWN


@njit(cache=True, nogil=True)
def _interpolate(codes: Array, place: float, held: Floats) -> None:
    left = int(place)
    right, part = min(left + 1, len(codes) - 1), place - left
    for side in range(2):
        for k in range(held.shape[1]):
            for group in range(held.shape[2]):
                before, after = load(codes, (left, side, k, group)), load(codes, (right, side, k, group))
                store(held, (side, k, group), (before + (after - before) * part) / CERTAIN)


@njit(cache=True, nogil=True)
def _as_haplotypes(held: Floats, ploidy: Floats, gaps: Floats) -> None:
    """From P(1 copy) and P(2 copies) to two independent haplotypes, in no order, with the same mean copies.

    Their probabilities of an ancestry are the roots of x^2 - copies x + P(2). Each ancestry's larger root
    goes to the haplotype that has less so far, beginning with the widest gap between roots.
    """
    ancestries = held.shape[1]
    for group in range(held.shape[2]):
        widest, diploid = floats(0), below(1.5, load(ploidy, (group,)))
        for k in range(ancestries):
            two = load(held, (1, k, group))
            half = load(held, (0, k, group)) * 0.5 + two
            gap = square_root(larger(half * half - two, 0))
            store(held, (0, k, group), half)
            store(gaps, (k,), gap)
            widest = larger(widest, gap)
        up, down, taken = widest, floats(0), np.uint32(0)
        for k in range(ancestries):
            gap = load(gaps, (k,))
            leads = ~below(gap, widest) & ~taken
            taken |= np.uint32(leads)
            rises = below(up, down) & ~leads
            up, down = up + where(rises, gap, 0), down + where(rises | leads, 0, gap)
            store(gaps, (k,), where(rises | leads, gap, 0 - gap))
        both = smaller(up, down)
        up, down = both / (up + SMALL), both / (down + SMALL)
        for k in range(ancestries):
            half, gap = load(held, (0, k, group)), load(gaps, (k,))
            gap = where(diploid, gap * where(below(0, gap), up, down), half)
            store(held, (0, k, group), half + gap)
            store(held, (1, k, group), half - gap)


@njit(cache=True, nogil=True, forceinline=True)
def _genotype(calls: Floats, ploidy: Floats, group: int) -> tuple[int, Floats, Floats]:
    """Who is called, and the probabilities of two ALT alleles and of one. A man's X is never heterozygous."""
    dosage, diploid = load(calls, (0, group)), below(1.5, load(ploidy, (group,)))
    called = below(dosage, UNKNOWN) & (diploid | below(dosage, 1) | below(1, dosage))
    dosage = where(called, dosage, 0)
    two = where(diploid, larger(dosage - 1, 0), dosage * 0.5)
    return called, two, dosage - two * 2


@njit(cache=True, nogil=True)
def _all_placed(calls: Floats, ploidy: Floats, genotyped: Integers) -> bool:
    """Whether everyone's alleles are known on each haplotype, so that no frequency is needed."""
    doubts = 0
    for group in range(len(ploidy)):
        genotyped[group], _, one = _genotype(calls, ploidy, group)
        unphased = below(0, one) & below(1, load(calls, (1, group)))
        doubts |= below(0, load(ploidy, (group,))) & (~genotyped[group] | unphased)
    return not doubts


@njit(cache=True, nogil=True, error_model="numpy")
def _least_squares(calls: Floats, ploidy: Floats, held: Floats) -> Floats:
    """Frequencies from the regression of ALT copies on local ancestry. They are unbiased, and start EM."""
    ancestries = held.shape[1]
    sums = np.zeros((ancestries, ancestries + 1, LANES), np.float32)
    for group in range(len(ploidy)):
        called, two, one = _genotype(calls, ploidy, group)
        copies = two * load(ploidy, (group,)) + one
        for k in range(ancestries):
            own = where(called, load(held, (0, k, group)) + load(held, (1, k, group)), 0)
            store(sums, (k, ancestries), load(sums, (k, ancestries)) + own * copies)
            for j in range(k + 1):
                other = load(held, (0, j, group)) + load(held, (1, j, group))
                store(sums, (k, j), load(sums, (k, j)) + own * other)
    system = np.empty((ancestries, ancestries + 1))
    for k in range(ancestries):
        system[k, ancestries] = added_up(load(sums, (k, ancestries)))
        for j in range(k + 1):
            system[k, j] = system[j, k] = added_up(load(sums, (k, j))) + 1e-3 * (j == k)
    frequencies = np.empty(ancestries)
    for k in range(ancestries):
        frequencies[k] = 0.25 / (1 + system[k, k])  # the least, since EM never leaves 0 or 1
    for k in range(ancestries):
        for j in range(ancestries):
            factor = system[j, k] / system[k, k] * (j != k)
            for column in range(ancestries + 1):
                system[j, column] -= factor * system[k, column]
    for k in range(ancestries):
        frequencies[k] = min(max(system[k, ancestries] / system[k, k], frequencies[k]), 1 - frequencies[k])
    return frequencies


@njit(cache=True, nogil=True, error_model="numpy")
def _update(frequencies: Floats, totals: Floats) -> bool:
    """The M step. True if it hardly moved."""
    settled = True
    for k in range(len(frequencies)):
        copies = totals[1, k] + SMALL
        new = min(max(totals[0, k] / copies, 1e-6), 1 - 1e-6)
        settled &= copies * (new - frequencies[k]) ** 2 <= SETTLED**2 * (new * (1 - new) + 0.1 / copies)
        frequencies[k] = new
    return settled


@njit(cache=True, nogil=True, error_model="numpy")
def _expect(
    calls: Floats,
    ploidy: Floats,
    held: Floats,
    frequencies: Floats,
    seen: bool,
    room: Floats,
    outputs: tuple[Floats, Floats, Floats],
) -> None:
    """The E step. A variant that was not `seen` is new evidence on ancestry, which Bayes' rule takes in."""
    alt, local, totals = outputs
    ancestries = len(frequencies)
    of_alt, of_ref = frequencies.astype(np.float32), (1 - frequencies).astype(np.float32)
    wins = np.empty((ancestries, ancestries), np.float32)  # P(ALT is k's) in a heterozygote of k and j
    for k in range(ancestries):
        for j in range(ancestries):
            wins[k, j] = of_alt[k] * of_ref[j] / (of_alt[k] * of_ref[j] + of_alt[j] * of_ref[k] + SMALL)
    room[:2] = 0
    for group in range(len(ploidy)):
        called, two, one = _genotype(calls, ploidy, group)
        first = load(calls, (1, group))
        phased = below(first, 2)
        unplaced = where(phased, 0, one)
        # Each haplotype's weights, for ALT and for REF.
        alt_0 = alt_1 = ref_0 = ref_1 = floats(0)
        if seen:
            alt_0, alt_1 = two + where(phased, one * first, 0), two + where(phased, one - one * first, 0)
        else:
            for k in range(ancestries):
                on_0, on_1 = load(held, (0, k, group)), load(held, (1, k, group))
                alt_0, ref_0 = alt_0 + on_0 * of_alt[k], ref_0 + on_0 * of_ref[k]
                alt_1, ref_1 = alt_1 + on_1 * of_alt[k], ref_1 + on_1 * of_ref[k]
            first = where(phased, first, alt_0 * ref_1 / (alt_0 * ref_1 + alt_1 * ref_0 + SMALL))
            on_0, on_1 = two + one * first, two + one - one * first
            alt_0, ref_0 = on_0 / (alt_0 + SMALL), (1 - on_0) / (ref_0 + SMALL)
            alt_1, ref_1 = on_1 / (alt_1 + SMALL), (1 - on_1) / (ref_1 + SMALL)
        for k in range(ancestries):
            on_0, on_1 = load(held, (0, k, group)), load(held, (1, k, group))
            carried, copies = on_0 * alt_0 + on_1 * alt_1, on_0 + on_1
            if not seen:
                carried = carried * of_alt[k]
                copies = where(called, carried + (on_0 * ref_0 + on_1 * ref_1) * of_ref[k], copies)
            elif below(0, unplaced):
                for j in range(ancestries):
                    pair = on_0 * load(held, (1, j, group)) + on_1 * load(held, (0, j, group))
                    carried = carried + pair * unplaced * wins[k, j]
            store(alt, (k, group), where(called, carried, copies * of_alt[k]))
            store(local, (k, group), copies)
            store(room, (0, k), load(room, (0, k)) + where(called, carried, 0))
            store(room, (1, k), load(room, (1, k)) + where(called, copies, 0))
    for k in range(ancestries):
        totals[0, k], totals[1, k] = added_up(load(room, (0, k))), added_up(load(room, (1, k)))
