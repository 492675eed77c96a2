"""Genotypes at two bits each, four people to a byte, as files and run files keep them."""

from collections.abc import Sequence

import numpy as np

from admixlab.runtime.arrays import Array, slices

CELLS_PER_BLOCK = 2**20
FIRST_LOWEST = (0, 2, 4, 6)


def pack_codes(codes: Array) -> Array:
    """Bytes from values of 0 to 3 [marker, person]. The first person takes the lowest bits."""
    packed = np.empty((len(codes), (codes.shape[1] + 3) // 4), np.uint8)
    for rows in _blocks(*codes.shape):
        padded = np.zeros((rows.stop - rows.start, 4 * packed.shape[1]), np.uint8)
        padded[:, : codes.shape[1]] = codes[rows]
        # The product gathers the low two bits of four bytes into the top byte.
        packed[rows] = padded.view("<u4") * np.uint32(0x01041040) >> 24
    return packed


def unpack_codes(
    packed: Array, people: int, values: Sequence[int] = range(4), shifts: Sequence[int] = FIRST_LOWEST
) -> Array:
    """int8 [marker, person]: `values` gives each code's, and `shifts` the place in a byte of its people."""
    four_of = np.array(values, np.int8)[np.arange(256)[:, None] >> np.array(shifts) & 3]
    words = np.empty(packed.shape, np.uint32)
    for rows in _blocks(len(packed), people):
        four_of.view(np.uint32).take(packed[rows], out=words[rows], mode="clip")
    return words.view(np.int8)[:, :people]


def _blocks(markers: int, people: int) -> list[slice]:
    return slices(markers, CELLS_PER_BLOCK // max(people, 1) + 1)
