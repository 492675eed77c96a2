"""The genotypes of PLINK 1 (.bed) and PLINK 2 (.pgen)."""

import os
import threading
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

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
    markers, rows = _split(markers, np.where(choice.split, alleles - 1, 1))
    genotypes = PgenGenotypes(path, len(people), alleles, rows, markers["chrom"].to_numpy())
    unstated = np.flatnonzero(markers["r2"].isna() & choice.inside(markers))
    if choice.min_imputation_r2 and (genotypes.dosages(unstated[_spread(len(unstated))]) % 1 > 0).any():
        blocks = (unstated[block] for block in marker_blocks(genotypes, len(unstated)))
        markers.loc[unstated, "r2"] = np.concatenate(
            [estimated_r2(genotypes.dosages(rows)) for rows in blocks]
        )
    return GenotypeFile(path, people, markers, genotypes, read_dosages=genotypes.dosages)


def _split(markers: pd.DataFrame, parts: Integers) -> tuple[pd.DataFrame, tuple[Integers, Integers]]:
    """A marker for each part of a record, and the `rows` of `PgenGenotypes`."""
    records = np.repeat(np.arange(len(parts)), parts)
    wanted = (np.arange(1, len(records) + 1) - (parts.cumsum() - parts)[records]) * (parts[records] > 1)
    if wanted.any():
        markers = markers.iloc[records].reset_index(drop=True)
        own = zip(markers["counted"][wanted > 0], wanted[wanted > 0], strict=True)
        markers.loc[wanted > 0, "counted"] = [alts.split(",")[allele - 1] for alts, allele in own]
    return markers, (records, wanted)


class PgenGenotypes:
    """`alleles` is the number that each record has. `rows`: each marker's record, and its ALT (0 for all)."""

    def __init__(
        self, path: Path, people: int, alleles: Integers, rows: tuple[Integers, Integers], chromosomes: Array
    ) -> None:
        try:
            import pgenlib
        except ImportError:
            raise InputError(
                f"Reading {path} needs pgenlib, which is not installed here (it has no Windows build)."
                " Convert the file with plink2 --make-bed."
            ) from None
        self._path, self._people, self._lock = path, people, threading.Lock()
        self._records, self._wanted = rows[0].astype(np.uint32), rows[1]
        self._multiallelic = alleles[self._records] > 2
        offsets = np.concatenate([[0], np.cumsum(alleles)]).astype(np.uintp)
        try:
            self._reader = pgenlib.PgenReader(os.fsencode(path), people, len(alleles), None, offsets)
        except RuntimeError as error:
            raise self._damaged(error) from None
        self.counts(np.array([len(self._records) - 1]))  # a truncated file fails here, before any long work
        self.phased = self._reader.hardcall_phase_present() and self._mostly_phased(chromosomes)

    def counts(self, markers: Integers) -> Array:
        counts = np.empty((len(markers), self._people), np.int8)
        self._read(self._reader.read_list, markers, counts)
        if (several := self._multiallelic[markers]).any():  # pgenlib would count their first ALT alone
            counts[several] = np.minimum(self._alleles(markers[several])[0].sum(axis=2), MISSING)
        return counts & MISSING  # pgenlib writes -9, whose low bits are both set

    def haplotypes(self, markers: Integers) -> Array:
        haplotypes, known = self._alleles(markers)
        haplotypes.view(np.uint16)[..., 0] |= (known == 0) * np.uint16(MISSING << 8 | MISSING)
        return haplotypes

    def dosages(self, markers: Integers) -> Array:
        dosages = np.empty((len(markers), self._people), np.float32)
        self._read(self._reader.read_dosages_list, markers, dosages)
        if dosages.min(initial=0) < 0:
            dosages[dosages < 0] = np.nan
        if (several := self._multiallelic[markers]).any():
            dosages[several] = as_dosages(self.counts(markers[several]))
        return dosages

    def _alleles(self, markers: Integers) -> tuple[Array, Array]:
        """As `haplotypes`, in any order, and where that order is the phase."""
        codes = np.empty((len(markers), 2 * self._people), np.int32)
        known = np.empty((len(markers), self._people), np.uint8)
        self._read(self._reader.read_alleles_and_phasepresent_list, markers, codes, known)
        if (several := self._multiallelic[markers]).any():
            own, wanted = codes[several], self._wanted[markers[several], None]
            codes[several] = np.where(own < 0, own, np.where(wanted, own == wanted, own > 0))
        alleles = codes.astype(np.int8).reshape(len(markers), self._people, 2)
        alleles &= MISSING
        return alleles, known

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
                    method(self._records[markers], *outputs)
        except RuntimeError as error:
            raise self._damaged(error) from None

    def _damaged(self, error: RuntimeError) -> InputError:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        return InputError(
            f"Cannot read {self._path} ({cause.strip().rstrip('.')}). It is truncated or damaged, or its"
            " .pvar and .psam belong to another data set: copy the three files again, together."
        )
