"""The genotypes of PLINK 1 (.bed) and PLINK 2 (.pgen)."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import numpy as np
import pandas as pd

from admixlab.core.study import MISSING, as_dosages
from admixlab.io.companions import FAMILIES, file_kind
from admixlab.io.frequencies import marker_blocks
from admixlab.io.genotypes.choice import Choice, estimated_r2
from admixlab.io.genotypes.file import GenotypeFile, mismatch, no_markers, unlisted
from admixlab.io.genotypes.packed import PackedGenotypes
from admixlab.io.genotypes.phase import PhaseTally
from admixlab.io.genotypes.plink_tables import (
    marker_file,
    people_file,
    plink_marker_blocks,
    read_plink_markers,
    read_plink_people,
)
from admixlab.io.text import open_bytes
from admixlab.runtime.arrays import Array, Integers, Mask
from admixlab.runtime.errors import InputError
from admixlab.runtime.long_table import LongTable

BED_MAGIC = b"\x6c\x1b\x01"
SAMPLE_MARKERS = 300


def read_plink(path: Path, choice: Choice) -> GenotypeFile:
    is_bed = path.suffix.lower() == ".bed"
    own, twin = FAMILIES["bed" if is_bed else "pgen"], path.with_suffix(".pgen" if is_bed else ".bed")
    lists = [marker_file(path), people_file(path)]
    borrowed = [each for each in lists if f".{file_kind(each)}" not in own]
    # Borrowed lists describe the twin, whose alleles PLINK 1.9 may have reordered.
    if borrowed and twin.exists() and not _same(_whole(path, choice), _whole(twin, choice)):
        raise InputError(
            f"{path} needs its own {' and '.join(own)} beside it. {borrowed[0]} belongs to {twin}, whose"
            " genotypes differ. Copy the files again, together."
        )
    if not choice.shelve:
        return _whole(path, choice).chosen(choice)
    table = LongTable()
    file = _opened(path, choice, plink_marker_blocks(path), table.append)
    for markers in table.blocks():
        markers = _with_r2(markers, file, choice)
        choice.shelve(markers[choice.kept(markers, file.left_out, {})])
    return file


def _whole(path: Path, choice: Choice) -> GenotypeFile:
    tables: list[pd.DataFrame] = []
    file = _opened(path, choice, [read_plink_markers(path)], tables.append)
    return replace(file, markers=_with_r2(tables[0], file, choice))


def _opened(
    path: Path, choice: Choice, blocks: Iterable[pd.DataFrame], take: Callable[[pd.DataFrame], None]
) -> GenotypeFile:
    """The genotypes of the records in `blocks`, whose markers go to `take`."""
    people, is_bed = read_plink_people(path), path.suffix.lower() == ".bed"
    each_block, chromosomes = [], []
    for markers in blocks:
        alleles = np.array([0 if is_bed else alt.count(",") for alt in markers["counted"].tolist()]) + 2
        markers = _split(markers, alleles - 1) if choice.split else markers
        each_block.append(alleles.astype(np.uint16))
        chromosomes += [(name, len(list(rows))) for name, rows in groupby(markers["chrom"].tolist())]
        take(markers)
    if not chromosomes:
        raise no_markers(marker_file(path))
    names, lengths = zip(*chromosomes, strict=True)
    if is_bed:
        return GenotypeFile(
            path, people, unlisted(sum(lengths)), _checked_bed(path, len(people), sum(lengths))
        )
    genotypes = PgenGenotypes(path, len(people), np.concatenate(each_block), choice.split)
    sample = _spread(sum(lengths))
    genotypes.find_phase(sample, np.array(names)[np.searchsorted(np.cumsum(lengths), sample, side="right")])
    return GenotypeFile(path, people, unlisted(sum(lengths)), genotypes, read_dosages=genotypes.dosages)


def _same(file: GenotypeFile, other: GenotypeFile) -> bool:
    rows = np.arange(len(file.markers))
    blocks = (rows[block] for block in marker_blocks(file.genotypes, len(rows)))
    return len(rows) == len(other.markers) and all(
        np.array_equal(file.genotypes.counts(block), other.genotypes.counts(block)) for block in blocks
    )


def _checked_bed(path: Path, people: int, markers: int) -> PackedGenotypes:
    with open_bytes(path) as handle:
        magic = handle.read(3)
    if magic != BED_MAGIC:
        raise InputError(
            f"{path} does not start as a marker-major PLINK .bed file does. Check that it is the file you"
            " meant; if it is from an old PLINK, rewrite it with plink --make-bed."
        )
    row_bytes = (people + 3) // 4
    size, expected = path.stat().st_size, len(BED_MAGIC) + markers * row_bytes
    if size != expected:
        raise mismatch(path, f"{size:,} bytes", f"{expected:,}", [marker_file(path), people_file(path)])
    padded = BedGenotypes(path, 4 * row_bytes).counts(_spread(markers))
    constant = (padded == padded[0]).all(axis=0)
    # A row's size shows its people only to within four; the padding, which never varies, shows the rest.
    padding_listed = len(padded) >= 50 and (padded[:, people - 1] == 2).all()
    if not constant[people:].all() or (padding_listed and not constant[: 4 * row_bytes - 3].any()):
        raise mismatch(path, "another number of people", f"{people:,}", [people_file(path)])
    return BedGenotypes(path, people)


class BedGenotypes(PackedGenotypes):
    """Another process opens the file itself, as it does for `PgenGenotypes`."""

    def __init__(self, path: Path, people: int) -> None:
        super().__init__(path.open("rb"), people, (people + 3) // 4, len(BED_MAGIC), (2, MISSING, 1, 0))
        self._path = path.absolute()

    def __reduce__(self) -> tuple[Any, ...]:
        return BedGenotypes, (self._path, self.people)


def _spread(markers: int) -> Integers:
    return np.arange(0, markers, markers // SAMPLE_MARKERS + 1)


def _with_r2(markers: pd.DataFrame, file: GenotypeFile, choice: Choice) -> pd.DataFrame:
    """It is estimated where the file has dosages and states none. `markers` are indexed by row."""
    unstated = markers.index[markers["r2"].isna() & choice.inside(markers)].to_numpy()
    wanted = file.read_dosages and choice.min_imputation_r2
    if wanted and (file.dosages(unstated[_spread(len(unstated))]) % 1 > 0).any():
        blocks = (unstated[block] for block in marker_blocks(file.genotypes, len(unstated)))
        markers.loc[unstated, "r2"] = np.concatenate([estimated_r2(file.dosages(rows)) for rows in blocks])
    return markers


def _split(markers: pd.DataFrame, alts: Integers) -> pd.DataFrame:
    """A marker for each of a record's `alts`."""
    if alts.max() == 1:
        return markers
    counted = [alt for each in markers["counted"].tolist() for alt in each.split(",")]
    return markers.iloc[np.repeat(np.arange(len(alts)), alts)].reset_index(drop=True).assign(counted=counted)


def _stamp(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None


class PgenGenotypes:
    """`alleles` is the number that each record has. With `split`, each ALT allele is a marker."""

    def __init__(self, path: Path, people: int, alleles: Integers, split: bool, phased: bool = False) -> None:
        try:
            import pgenlib
        except ImportError:
            raise InputError(
                f"Reading {path} needs pgenlib, which is not installed here (it has no Windows build)."
                " Convert the file with plink2 --make-bed."
            ) from None
        self._path, self._people, self._stamp = path, people, _stamp(path.absolute())
        self._arguments, self.phased = (path.absolute(), people, alleles, split), phased
        self._alleles_of, self._split = alleles, split
        several, offsets = np.flatnonzero(alleles > 2), None
        if len(several):
            offsets = np.concatenate([np.zeros(1, np.uintp), np.cumsum(alleles, dtype=np.uintp)])
        # The markers that are a further ALT of the record before them.
        records = np.repeat(several, (alleles[several] - 2) * split)
        self._further = records + np.arange(1, len(records) + 1)
        self._open = partial(
            pgenlib.PgenReader, os.fsencode(path.absolute()), people, len(alleles), None, offsets
        )
        self._idle: SimpleQueue[Any] = SimpleQueue()
        try:
            self._idle.put(reader := self._open())
            self._has_phase = reader.hardcall_phase_present()
        except RuntimeError as error:
            raise self._damaged(error) from None
        # A truncated file fails here, before any long work.
        self.counts(np.array([len(alleles) + len(records) - 1]))

    def __reduce__(self) -> tuple[Any, ...]:
        return PgenGenotypes, (*self._arguments, self.phased)

    def counts(self, markers: Integers) -> Array:
        counts = np.empty((len(markers), self._people), np.int8)
        self._read("read_list", markers, counts)
        if (several := self._multiallelic(markers)).any():  # pgenlib would count their first ALT alone
            counts[several] = np.minimum(self._alleles(markers[several])[0].sum(axis=2), MISSING)
        return counts & MISSING  # pgenlib writes -9, whose low bits are both set

    def haplotypes(self, markers: Integers) -> Array:
        haplotypes, known = self._alleles(markers)
        haplotypes.view(np.uint16)[..., 0] |= (known == 0) * np.uint16(MISSING << 8 | MISSING)
        return haplotypes

    def dosages(self, markers: Integers) -> Array:
        dosages = np.empty((len(markers), self._people), np.float32)
        self._read("read_dosages_list", markers, dosages)
        if dosages.min(initial=0) < 0:
            dosages[dosages < 0] = np.nan
        if (several := self._multiallelic(markers)).any():
            dosages[several] = as_dosages(self.counts(markers[several]))
        return dosages

    def _alleles(self, markers: Integers) -> tuple[Array, Array]:
        """As `haplotypes`, in any order, and where that order is the phase."""
        codes = np.empty((len(markers), 2 * self._people), np.int32)
        known = np.empty((len(markers), self._people), np.uint8)
        self._read("read_alleles_and_phasepresent_list", markers, codes, known)
        if (several := self._multiallelic(markers)).any():
            own, wanted = codes[several], self._alt(markers[several])[:, None] * self._split
            codes[several] = np.where(own < 0, own, np.where(wanted, own == wanted, own > 0))
        alleles = codes.astype(np.int8).reshape(len(markers), self._people, 2)
        alleles &= MISSING
        return alleles, known

    def find_phase(self, sample: Integers, chromosomes: Array) -> None:
        """From a `sample` of markers, which lie on these `chromosomes`."""
        if self._has_phase:
            heterozygous, tally = self.counts(sample) == 1, PhaseTally(self._people)
            tally.add(chromosomes, heterozygous, heterozygous & (self.haplotypes(sample)[..., 0] == MISSING))
            self.phased = tally.phased

    def _records(self, markers: Integers) -> Integers:
        return (markers - np.searchsorted(self._further, markers, side="right")).astype(np.uint32)

    def _multiallelic(self, markers: Integers) -> Mask:
        return self._alleles_of[self._records(markers)] > 2

    def _alt(self, markers: Integers) -> Integers:
        """Which ALT of its record each is, from 1."""
        back = markers[:, None] - np.arange(self._alleles_of[self._records(markers)].max())
        return ((self._records(back.clip(0)) == self._records(markers)[:, None]) & (back >= 0)).sum(axis=1)

    def _read(self, method: str, markers: Integers, *outputs: Array) -> None:
        """Threads read at once, each with a reader of its own, for as long as the name leads to this file."""
        if not len(markers):
            return
        try:
            if self._idle.empty() and _stamp(self._arguments[0]) == self._stamp:
                self._idle.put(self._open())
            reader = self._idle.get()
            try:
                getattr(reader, method)(self._records(markers), *outputs)
            finally:
                self._idle.put(reader)
        except RuntimeError as error:
            raise self._damaged(error) from None

    def _damaged(self, error: RuntimeError) -> InputError:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        return InputError(
            f"Cannot read {self._path} ({cause.strip().rstrip('.')}). It is truncated or damaged, or its"
            " .pvar and .psam belong to another data set: copy the three files again, together."
        )
