"""The genotypes of PLINK 1 (.bed) and PLINK 2 (.pgen)."""

import os
import threading
from collections.abc import Callable
from pathlib import Path

import numpy as np

from admixlab.core.study import MISSING
from admixlab.io.genotypes.file import GenotypeFile, mismatch
from admixlab.io.genotypes.packed import PackedGenotypes
from admixlab.io.genotypes.plink_tables import marker_file, people_file, read_plink_markers, read_plink_people
from admixlab.io.text import open_bytes
from admixlab.runtime.arrays import Array, Integers
from admixlab.runtime.errors import InputError

BED_MAGIC = b"\x6c\x1b\x01"
SAMPLE_MARKERS = 300
LEAST_PHASED = 0.99  # of heterozygous calls, for a file to count as phased


def read_bed(path: Path) -> GenotypeFile:
    with open_bytes(path) as handle:
        magic = handle.read(3)
    if magic != BED_MAGIC:
        raise InputError(
            f"{path} does not start as a marker-major PLINK .bed file does. Check that it is the file you"
            " meant; if it is from an old PLINK, rewrite it with plink --make-bed."
        )
    people, markers = read_plink_people(path), read_plink_markers(path)
    row_bytes = (len(people) + 3) // 4
    size, expected = path.stat().st_size, len(BED_MAGIC) + len(markers) * row_bytes
    if size != expected:
        raise mismatch(path, f"{size:,} bytes", f"{expected:,}", [marker_file(path), people_file(path)])
    padded = _bed_genotypes(path, 4 * row_bytes, row_bytes).counts(_spread(len(markers)))
    constant = (padded == padded[0]).all(axis=0)
    # A row's size shows its people only to within four; the padding, which never varies, shows the rest.
    padding_listed = len(padded) >= 50 and (padded[:, len(people) - 1] == 2).all()
    if not constant[len(people) :].all() or (padding_listed and not constant[: 4 * row_bytes - 3].any()):
        raise mismatch(path, "another number of people", f"{len(people):,}", [people_file(path)])
    return GenotypeFile(path, people, markers, _bed_genotypes(path, len(people), row_bytes))


def _bed_genotypes(path: Path, people: int, row_bytes: int) -> PackedGenotypes:
    return PackedGenotypes(path.open("rb"), people, row_bytes, len(BED_MAGIC), values=(2, MISSING, 1, 0))


def _spread(markers: int) -> Integers:
    return np.arange(0, markers, markers // SAMPLE_MARKERS + 1)


def read_pgen(path: Path) -> GenotypeFile:
    people, markers = read_plink_people(path), read_plink_markers(path)
    alleles = np.array([allele.count(",") + 2 for allele in markers["counted"].tolist()])
    return GenotypeFile(path, people, markers, PgenGenotypes(path, len(people), alleles))


class PgenGenotypes:
    """`alleles` is the number that each marker has. All but the reference allele are counted."""

    def __init__(self, path: Path, people: int, alleles: Integers) -> None:
        try:
            import pgenlib
        except ImportError:
            raise InputError(
                f"Reading {path} needs pgenlib, which is not installed here (it has no Windows build)."
                " Convert the file with plink2 --make-bed."
            ) from None
        self._path, self._people, self._lock = path, people, threading.Lock()
        offsets = np.concatenate([[0], np.cumsum(alleles)]).astype(np.uintp)
        try:
            self._reader = pgenlib.PgenReader(os.fsencode(path), people, len(alleles), None, offsets)
        except RuntimeError as error:
            raise self._damaged(error) from None
        self.counts(np.array([len(alleles) - 1]))  # a truncated file fails here, before any long work
        self.phased = self._reader.hardcall_phase_present() and self._mostly_phased(len(alleles))

    def counts(self, markers: Integers) -> Array:
        counts = np.empty((len(markers), self._people), np.int8)
        self._read(self._reader.read_list, markers, counts)
        return counts & MISSING  # pgenlib writes -9, whose low bits are both set

    def haplotypes(self, markers: Integers) -> Array:
        alleles = np.empty((len(markers), 2 * self._people), np.int32)
        known = np.empty((len(markers), self._people), np.uint8)
        self._read(self._reader.read_alleles_and_phasepresent_list, markers, alleles, known)
        haplotypes = np.minimum(alleles, 1).astype(np.int8).reshape(len(markers), self._people, 2) & MISSING
        haplotypes[known == 0] = MISSING
        return haplotypes

    def _mostly_phased(self, markers: int) -> bool:
        sample = _spread(markers)
        heterozygous = self.counts(sample) == 1
        phased = self.haplotypes(sample)[..., 0][heterozygous] != MISSING
        return bool(phased.sum() >= LEAST_PHASED * len(phased))

    def _read(self, method: Callable[..., None], markers: Integers, *outputs: Array) -> None:
        try:
            with self._lock:
                if len(markers):
                    method(np.ascontiguousarray(markers, np.uint32), *outputs)
        except RuntimeError as error:
            raise self._damaged(error) from None

    def _damaged(self, error: RuntimeError) -> InputError:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        return InputError(
            f"Cannot read {self._path} ({cause.strip().rstrip('.')}). It is truncated or damaged, or its"
            " .pvar and .psam belong to another data set: copy the three files again, together."
        )
