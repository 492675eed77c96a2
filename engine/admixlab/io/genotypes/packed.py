"""Genotypes on disk at two bits each, a row per marker: PLINK 1, packed EIGENSTRAT and our own spool."""

import tempfile
import weakref
from collections.abc import Sequence
from typing import IO

import numpy as np

from admixlab.core.study import MISSING
from admixlab.runtime.arrays import Array, Integers
from admixlab.runtime.errors import InputError
from admixlab.runtime.two_bits import FIRST_LOWEST, pack_codes, unpack_codes


class PackedGenotypes:
    """`values` and `shifts` are those of `unpack_codes`."""

    phased = False

    def __init__(
        self,
        handle: IO[bytes],
        people: int,
        row_bytes: int,
        offset: int = 0,
        values: Sequence[int] = (0, 1, 2, MISSING),
        shifts: Sequence[int] = FIRST_LOWEST,
    ) -> None:
        self._handle, self._people, self._row_bytes, self._offset = handle, people, row_bytes, offset
        self._values, self._shifts = values, shifts
        weakref.finalize(self, handle.close)

    def counts(self, markers: Integers) -> Array:
        if not len(markers):
            return np.empty((0, self._people), np.int8)
        first, last = int(np.min(markers)), int(np.max(markers))
        # Mapped afresh each time, so that pages already read do not pile up in this process.
        start, shape = self._offset + first * self._row_bytes, (last - first + 1, self._row_bytes)
        rows = np.memmap(self._handle, np.uint8, "r", start, shape).view(np.ndarray)
        return unpack_codes(rows[np.asarray(markers) - first], self._people, self._values, self._shifts)

    def haplotypes(self, markers: Integers) -> Array:
        raise TypeError("These genotypes are not phased.")


class PhasedGenotypes:
    """Counts, with the allele on each first haplotype (MISSING where the phase is unknown)."""

    phased = True

    def __init__(self, counts: PackedGenotypes, first: PackedGenotypes) -> None:
        self._counts, self._first = counts, first

    def counts(self, markers: Integers) -> Array:
        return self._counts.counts(markers)

    def haplotypes(self, markers: Integers) -> Array:
        first = self._first.counts(markers)
        second = (self.counts(markers) - first) | (first == MISSING) * np.int8(MISSING)
        return np.stack([first, second & MISSING], axis=2)


class Spool:
    """Gives random access to genotypes that can only be read in order. Its file has no name on disk."""

    def __init__(self, people: int) -> None:
        self._people, self._row_bytes = people, (people + 3) // 4
        self._handle = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115  (lives as long as the genotypes)
        self._closer = weakref.finalize(self, self._handle.close)

    def append(self, counts: Array) -> None:
        """Add rows of values from 0 to 3."""
        try:
            remaining = pack_codes(counts).ravel().data
            while remaining:
                remaining = remaining[self._handle.write(remaining) :]
        except OSError as error:
            raise InputError(
                f"Cannot keep genotypes in {tempfile.gettempdir()}: {error.strerror}. Set TMPDIR to a folder"
                " with room for half a byte per genotype."
            ) from None

    def finish(self) -> PackedGenotypes:
        self._closer.detach()
        return PackedGenotypes(self._handle, self._people, self._row_bytes)
