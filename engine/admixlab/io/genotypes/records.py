"""Formats that are read in one pass (VCF, BCF, BGEN), from blocks of their records to a GenotypeFile."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.core.genome import X
from admixlab.core.study import MISSING
from admixlab.io.genotypes.choice import Choice, estimated_r2, r2_of_allele
from admixlab.io.genotypes.codes import (
    DOSAGE_FIELDS,
    DS,
    HAPLOID,
    NO_CALL,
    NO_DOSAGE,
    POLYPLOID,
    UNPHASED,
    UNPHASED_HET,
)
from admixlab.io.genotypes.file import GenotypeFile, marker_table, no_markers, unlisted
from admixlab.io.genotypes.packed import DosageSpool, PhasedGenotypes, Spool
from admixlab.io.genotypes.phase import PhaseTally
from admixlab.io.text import BLOCK_BYTES
from admixlab.runtime.arrays import Array, Mask
from admixlab.runtime.errors import InputError
from admixlab.runtime.memory import require_memory

COLUMNS = ["chrom", "bp", "id", "other", "counted", "qual", "filter", "info"]
BYTES_PER_ROW = 500  # of the table of markers, or of people
PHASE_SAMPLE = 64  # markers of a block


@dataclass(frozen=True)
class RecordLayout:
    """What a record holds for each person. `place` is that of the `dosage` field among the others."""

    has_calls: bool
    dosage: int = NO_DOSAGE
    place: int = 0
    phase_sets: bool = False  # phase holds only within each set, so it is of no use along a chromosome
    allele: int = 0  # the one ALT allele to count, from 1; by default, all


@lru_cache(100)
def layout_of(format_column: str, multiallelic: bool, allele: int = 0) -> RecordLayout:
    keys = format_column.split(":")
    found = [(kind, keys.index(key)) for kind, key in enumerate(DOSAGE_FIELDS) if key in keys]
    usable = found and (not multiallelic or (allele and found[0][0] == DS))  # DS has a value for each ALT
    kind, place = found[0] if usable else (NO_DOSAGE, 0)
    return RecordLayout(keys[0] == "GT", kind, place, "PS" in keys, allele)


def of_allele(columns: list[str], allele: int) -> list[str]:
    """A record's COLUMNS, for one of its ALT alleles, or for all if `allele` is 0."""
    if not allele:
        return columns
    return [*columns[:4], columns[4].split(",")[allele - 1], *columns[5:7], r2_of_allele(columns[7], allele)]


def alleles_to_count(alts: int, split: bool) -> range:
    return range(1, alts + 1) if split and alts > 1 else range(1)


@dataclass(frozen=True)
class RecordBlock:
    """Records: their line or number, COLUMNS and layout; `calls` and any `dosages` are [marker, person]."""

    numbers: list[int]
    columns: list[list[str]]
    layouts: list[RecordLayout]
    calls: Array
    dosages: Array | None


# Of a binary format: COLUMNS, the layout, GT as BCF codes it, and the dosage field's values [person, item].
Record = tuple[list[str], RecordLayout, Array | None, Array | None]


def coded_blocks(path: Path, records: Iterator[Record], people: int) -> Iterator[RecordBlock]:
    from admixlab.io.genotypes.vcf_kernel import code_calls, weigh_calls

    done = 0
    while some := list(islice(records, 1 + BLOCK_BYTES // (2 * people + 200))):
        calls, dosed = np.full((len(some), people), NO_CALL, np.uint8), any(r[3] is not None for r in some)
        dosages = np.full((len(some) * dosed, people), np.nan, np.float32)
        for row, (columns, layout, coded, values) in enumerate(some):
            if coded is not None:
                code_calls(coded, calls[row])
            if values is not None and not weigh_calls(values, layout.dosage, calls[row], dosages[row]):
                raise InputError(
                    f"{path} has a dosage outside 0 to 2 at {':'.join(columns[:2])}. Make it again."
                )
        numbers, done = list(range(done + 1, done + len(some) + 1)), done + len(some)
        yield RecordBlock(
            numbers, [r[0] for r in some], [r[1] for r in some], calls, dosages if dosed else None
        )


def gathered(path: Path, people: pd.DataFrame, blocks: Iterable[RecordBlock], choice: Choice) -> GenotypeFile:
    counts, first, dosages = Spool(len(people)), Spool(len(people)), DosageSpool(len(people))
    phase, on_x = PhaseTally(len(people)), np.zeros((3, len(people)), int)
    tables, rows, left_out, empty = [], 0, Counter[str](), True
    for block in blocks:
        markers = marker_table(path, pd.DataFrame(block.columns, block.numbers, COLUMNS, dtype=object))
        if block.dosages is not None and (unstated := markers["r2"].isna().to_numpy()).any():
            markers.loc[unstated, "r2"] = estimated_r2(block.dosages[unstated])
        chromosomes = np.array([row[0] for row in block.columns], object)
        x = np.isin(chromosomes, choice.spellings(X, chromosomes))
        kept = choice.kept(markers, left_out, _faults(block, x))
        markers, empty = markers if kept.all() else markers[kept], False
        if choice.shelve:
            choice.shelve(markers.set_axis(pd.RangeIndex(rows, rows + len(markers))))
        else:
            tables.append(markers)
            require_memory(BYTES_PER_ROW * rows, f"Reading {path}", "Keep only its common SNPs.")
        if choice.dosages and block.dosages is not None:
            dosages.write(rows, block.dosages[kept])
        rows += len(markers)
        calls = block.calls
        if sets := [row for row, layout in enumerate(block.layouts) if layout.phase_sets]:
            calls[sets] = np.where(calls[sets] & MISSING == 1, UNPHASED_HET, calls[sets])
        counts.append(calls[kept] & MISSING)
        first.append(calls[kept] >> 2 & MISSING)
        snps = kept & [len(row[3]) == len(row[4]) == 1 for row in block.columns]
        sample = np.flatnonzero(snps)[:: 1 + snps.sum() // PHASE_SAMPLE]
        phase.add(chromosomes[sample], calls[sample] & MISSING == 1, calls[sample] & UNPHASED > 0)
        if len(calls := calls[snps & x]):
            on_x += np.sum([calls & MISSING != MISSING, calls & HAPLOID > 0, calls & MISSING == 1], axis=1)
    if empty and not choice.region:
        raise no_markers(path)
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=[*COLUMNS[:5], "r2"])
    table = unlisted(rows) if choice.shelve else table
    genotypes = PhasedGenotypes(counts.finish(), first.finish()) if phase.phased else counts.finish()
    people = people.assign(sex=people["sex"].where(people["sex"] != "U", _sexes(*on_x)))
    return GenotypeFile(path, people, table, genotypes, None, dosages.over(genotypes), left_out)


def _faults(block: RecordBlock, on_x: Mask) -> dict[str, Mask]:
    has_calls, kinds = np.array([(layout.has_calls, layout.dosage) for layout in block.layouts]).T
    polyploid = block.calls.max(axis=1) >= POLYPLOID
    polyploid[polyploid] = (block.calls[polyploid] & MISSING == MISSING).all(axis=1)
    return {
        "no genotypes or dosages": (has_calls == 0) & (kinds == NO_DOSAGE),
        "more than two copies": polyploid,
        # A male's 1 is all of his X from some programs, and half of it from others.
        "on X with DS alone, which does not show ploidy": on_x & (has_calls == 0) & (kinds == DS),
    }


def _sexes(called: Array, haploid: Array, heterozygous: Array) -> Array:
    """From SNPs on X. Diploid calls alone show nothing, since many files write a male's X twice."""
    male = 2 * haploid > called
    return np.select([male, male.any() & (10 * heterozygous > called)], ["M", "F"], "U")
