"""The genotypes of PLINK 1 (.bed) and PLINK 2 (.pgen)."""

import os
import threading
from collections.abc import Callable
from pathlib import Path

import numpy as np

from admixlab.core.study import MISSING, as_dosages
from admixlab.io.companions import FAMILIES, file_kind
from admixlab.io.frequencies import marker_blocks
from admixlab.io.genotypes.choice import Choice, estimated_r2
from admixlab.io.genotypes.file import GenotypeFile, mismatch
from admixlab.io.genotypes.packed import PackedGenotypes
from admixlab.io.genotypes.phase import PhaseTally
from admixlab.io.genotypes.plink_tables import marker_file, people_file, read_plink_markers, read_plink_people
from admixlab.io.text import open_bytes
from admixlab.runtime.arrays import Array, Integers
from admixlab.runtime.errors import InputError

BED_MAGIC = b"\x6c\x1b\x01"
SAMPLE_MARKERS = 300


def read_plink(path: Path, choice: Choice) -> GenotypeFile:
    is_bed = path.suffix.lower() == ".bed"
    file = _read_bed(path) if is_bed else _read_pgen(path, choice)
    own, twin = FAMILIES["bed" if is_bed else "pgen"], path.with_suffix(".pgen" if is_bed else ".bed")
    lists = [marker_file(path), people_file(path)]
    if (borrowed := [each for each in lists if f".{file_kind(each)}" not in own]) and twin.exists():
        # These lists describe the twin, whose alleles PLINK 1.9 may have reordered.
        other = _read_pgen(twin, choice) if is_bed else _read_bed(twin)
        if not _same(file, other):
            raise InputError(
                f"{path} needs its own {' and '.join(own)} beside it. {borrowed[0]} belongs to {twin}, whose"
                " genotypes differ. Copy the files again, together."
            )
    return file.chosen(choice)


def _same(file: GenotypeFile, other: GenotypeFile) -> bool:
    rows = np.arange(len(file.markers))
    blocks = (rows[block] for block in marker_blocks(file.genotypes, len(rows)))
    return len(rows) == len(other.markers) and all(
        np.array_equal(file.genotypes.counts(block), other.genotypes.counts(block)) for block in blocks
    )


def _read_bed(path: Path) -> GenotypeFile:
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


def _read_pgen(path: Path, choice: Choice) -> GenotypeFile:
    people, markers = read_plink_people(path), read_plink_markers(path)
    alleles = np.array([allele.count(",") + 2 for allele in markers["counted"].tolist()])
    genotypes = PgenGenotypes(path, len(people), alleles, markers["chrom"].to_numpy())
    unstated = np.flatnonzero(markers["r2"].isna() & choice.inside(markers))
    if choice.min_imputation_r2 and (genotypes.dosages(unstated[_spread(len(unstated))]) % 1 > 0).any():
        blocks = (unstated[block] for block in marker_blocks(genotypes, len(unstated)))
        markers.loc[unstated, "r2"] = np.concatenate(
            [estimated_r2(genotypes.dosages(rows)) for rows in blocks]
        )
    return GenotypeFile(path, people, markers, genotypes, read_dosages=genotypes.dosages)


class PgenGenotypes:
    """`alleles` is the number that each marker has. All but the reference allele are counted."""

    def __init__(self, path: Path, people: int, alleles: Integers, chromosomes: Array) -> None:
        try:
            import pgenlib
        except ImportError:
            raise InputError(
                f"Reading {path} needs pgenlib, which is not installed here (it has no Windows build)."
                " Convert the file with plink2 --make-bed."
            ) from None
        self._path, self._people, self._lock = path, people, threading.Lock()
        self._multiallelic = alleles > 2
        offsets = np.concatenate([[0], np.cumsum(alleles)]).astype(np.uintp)
        try:
            self._reader = pgenlib.PgenReader(os.fsencode(path), people, len(alleles), None, offsets)
        except RuntimeError as error:
            raise self._damaged(error) from None
        self.counts(np.array([len(alleles) - 1]))  # a truncated file fails here, before any long work
        self.phased = self._reader.hardcall_phase_present() and self._mostly_phased(chromosomes)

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

    def dosages(self, markers: Integers) -> Array:
        dosages = np.empty((len(markers), self._people), np.float32)
        self._read(self._reader.read_dosages_list, markers, dosages)
        dosages[dosages < 0] = np.nan
        several = self._multiallelic[markers]  # pgenlib would count their first ALT alone
        dosages[several] = as_dosages(self.counts(markers[several]))
        return dosages

    def _mostly_phased(self, chromosomes: Array) -> bool:
        sample, tally = _spread(len(chromosomes)), PhaseTally(self._people)
        heterozygous = self.counts(sample) == 1
        tally.add(
            chromosomes[sample], heterozygous, heterozygous & (self.haplotypes(sample)[..., 0] == MISSING)
        )
        return tally.phased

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
