"""The Li and Stephens model: a haplotype is an imperfect mosaic of the reference haplotypes.

A step reads a word of up to 32 SNPs, and vectors run across the references. The probability of a word, given
its ancestry and the words before it, is an emission for the ancestry HMM. So no state is ever stored.

Arguments shared with `phasing.py`:
    panel     uint32 [word, group, lane]: the references, each ancestry in whole groups
    prior     float32 [group, lane]: the probability of a jump to each reference; 0 for one that is left out
    jumps     float32 [word + 1]: the probability of a jump before each word
    alleles   uint32 words of the haplotypes to match, and `called`, their bits that are not missing
"""

from typing import Any

import numpy as np

from admixlab.runtime.arrays import Array
from admixlab.runtime.compiling import njit
from admixlab.runtime.simd import added_up, bits_set, floats, from_bits, load, store

MISMATCH_BITS = 7  # a mismatch multiplies a reference's weight by 2 ** -7
MOST_MISMATCHES = 3  # in a word; beyond that a reference is simply unlike the haplotype
TILE = 16  # words of the panel, which stay in cache while each haplotype reads them

kernel = njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
inline = njit(forceinline=True, error_model="numpy", no_cpython_wrapper=True, _nrt=False)


@inline
def match(panel: Array, word: int, group: int, alleles: int, called: int) -> Any:
    """Each reference's weight: a power of two, made directly from its bits."""
    mismatches = bits_set((load(panel, (word, group)) ^ alleles) & called, MOST_MISMATCHES)
    return from_bits((127 - mismatches * MISMATCH_BITS) << 23)


@kernel
def multiply_emissions(
    panel: Array,
    edges: Array,
    prior: Array,
    jumps: Array,
    changes: Array,
    alleles: Array,
    called: Array,
    backward: bool,
    states: Array,
    totals: Array,
    out: Array,
) -> None:
    """Multiply `out` [haplotype, word, ancestry] by the emissions of a forward or a backward pass.

    edges: each ancestry's first group, and the end. Its `prior` adds up to one.
    changes: like `jumps`, for a jump that also draws a new ancestry.
    states [haplotype, group, lane] and totals [haplotype, ancestry]: room, filled with ones.
    """
    length, ancestries = len(panel), len(edges) - 1
    one = np.float32(1)
    for tile in range(0, length, TILE):
        for haplotype in range(len(alleles)):
            state, total = states[haplotype], totals[haplotype]
            for step in range(tile, min(tile + TILE, length)):
                word = length - 1 - step if backward else step
                jump, change = jumps[word + backward], changes[word + backward] if step else one
                seen, known, everything = alleles[haplotype, word], called[haplotype, word], np.float32(0)
                for ancestry in range(ancestries):
                    everything += total[ancestry]
                same = (one - change) / everything
                for ancestry in range(ancestries):
                    before = same * total[ancestry] + change / np.float32(ancestries)
                    stay, summed = same * (one - jump), floats(0.0)
                    arriving = same * total[ancestry] * jump + change / np.float32(ancestries)
                    for group in range(edges[ancestry], edges[ancestry + 1]):
                        weight = load(state, (group,)) * stay + load(prior, (group,)) * arriving
                        weight *= match(panel, word, group, seen, known)
                        store(state, (group,), weight)
                        summed += weight
                    total[ancestry] = added_up(summed)
                    out[haplotype, word, ancestry] *= total[ancestry] / before


@njit(cache=True, nogil=True)
def pack_words(values: Array, bit: int, edges: Array, out: Array) -> None:
    """Fill `out` [word, column] from this bit of `values` [marker, column], between the `edges`."""
    for word in range(len(edges) - 1):
        packed = out[word]
        packed[:] = 0
        for marker in range(edges[word], edges[word + 1]):
            row, place = values[marker], np.uint32(marker - edges[word])
            for column in range(len(row)):
                packed[column] |= np.uint32(row[column] >> bit & 1) << place
