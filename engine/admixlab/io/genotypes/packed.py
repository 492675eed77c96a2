"""Genotypes packed on disk: PLINK 1, packed EIGENSTRAT and our own spools."""

import tempfile
import weakref
from collections.abc import Callable, Sequence
from functools import cache
from typing import IO

import numpy as np

from admixlab.core.study import MISSING, Genotypes, as_dosages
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
        self._handle, self.people, self._row_bytes, self._offset = handle, people, row_bytes, offset
        self._values, self._shifts = values, shifts
        weakref.finalize(self, handle.close)

    def counts(self, markers: Integers) -> Array:
        return unpack_codes(self.rows(markers), self.people, self._values, self._shifts)

    def rows(self, markers: Integers) -> Array:
        """The bytes, as they are stored."""
        if not len(markers):
            return np.empty((0, self._row_bytes), np.uint8)
        first, last = int(np.min(markers)), int(np.max(markers))
        # Mapped afresh each time, so that pages already read do not pile up in this process.
        start, shape = self._offset + first * self._row_bytes, (last - first + 1, self._row_bytes)
        rows = np.memmap(self._handle, np.uint8, "r", start, shape).view(np.ndarray)
        return rows[np.asarray(markers) - first]

    def haplotypes(self, markers: Integers) -> Array:
        raise TypeError("These genotypes are not phased.")


class TransposedGenotypes(PackedGenotypes):
    """A row per person, whose first marker takes the highest bits."""

    def counts(self, markers: Integers) -> Array:
        rows = np.memmap(self._handle, np.uint8, "r", self._offset, (self.people, self._row_bytes))
        packed = np.ascontiguousarray(rows.view(np.ndarray).take(markers // 4, axis=1).T)
        return (packed >> (6 - 2 * (markers % 4)).astype(np.uint8)[:, None] & MISSING).view(np.int8)


class PhasedGenotypes:
    """Two spools: counts, and the allele on each first haplotype (MISSING where the phase is unknown)."""

    phased = True

    def __init__(self, counts: PackedGenotypes, first: PackedGenotypes) -> None:
        self._counts, self._first = counts, first

    def counts(self, markers: Integers) -> Array:
        return self._counts.counts(markers)

    def haplotypes(self, markers: Integers) -> Array:
        both = self._first.rows(markers).astype(np.uint16) << 8 | self._counts.rows(markers)
        alleles = _alleles_of_four_people().take(both, mode="clip").view(np.int8)
        return alleles.reshape(len(both), 4 * both.shape[1], 2)[:, : self._counts.people]


@cache
def _alleles_of_four_people() -> Array:
    """Eight alleles as one word, for each byte of first alleles and each byte of counts."""
    codes = unpack_codes(np.arange(256, dtype=np.uint8)[:, None], 4)
    first, counts = np.broadcast_arrays(codes[:, None], codes)
    second = np.where(first == MISSING, first, (counts - first) & MISSING)
    return np.stack([first, second], axis=3).ravel().view(np.uint64)


class Spool:
    """Gives random access to genotypes that can only be read in order. Its file has no name on disk."""

    def __init__(self, people: int) -> None:
        self._people, self._row_bytes = people, (people + 3) // 4
        self._handle = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115  (lives as long as the genotypes)
        self._closer = weakref.finalize(self, self._handle.close)

    def append(self, counts: Array) -> None:
        """Add rows of values from 0 to 3."""
        _write(self._handle, pack_codes(counts))

    def finish(self) -> PackedGenotypes:
        self._closer.detach()
        return PackedGenotypes(self._handle, self._people, self._row_bytes)


class DosageSpool:
    """Two bytes a dosage, as in PGEN. 0 stands for the hard call, so rows never written take no room."""

    UNIT = 16384

    def __init__(self, people: int) -> None:
        self._people, self._rows = people, 0
        self._handle = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._handle.close)

    def write(self, row: int, dosages: Array) -> None:
        if len(dosages):
            self._handle.seek(2 * row * self._people)
            _write(self._handle, np.nan_to_num(np.rint(dosages * self.UNIT) + 1).astype(np.uint16))
            self._rows = row + len(dosages)

    def over(self, calls: Genotypes) -> Callable[[Integers], Array] | None:
        def read(markers: Integers) -> Array:
            stored = np.memmap(self._handle, np.uint16, "r", 0, (self._rows, self._people)).view(np.ndarray)
            codes = stored.take(markers, axis=0, mode="clip") * (markers < self._rows)[:, None]
            return np.where(codes, (codes - np.float32(1)) / self.UNIT, as_dosages(calls.counts(markers)))

        return read if self._rows else None


def _write(handle: IO[bytes], values: Array) -> None:
    try:
        remaining = values.ravel().view(np.uint8).data
        while remaining:
            remaining = remaining[handle.write(remaining) :]
    except OSError as error:
        raise InputError(
            f"Cannot keep genotypes in {tempfile.gettempdir()}: {error.strerror}. Set TMPDIR to a folder"
            " with room for half a byte per genotype, and two more per dosage."
        ) from None
