"""VCF and BCF. They need no index and no contig lines, but a region is read through any index."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from admixlab.io.companions import fresh_index
from admixlab.io.genotypes.bcf import BCF_MAGIC, bcf_header, bcf_records
from admixlab.io.genotypes.choice import Choice, Region
from admixlab.io.genotypes.codes import NO_DOSAGE
from admixlab.io.genotypes.file import GenotypeFile, people_table
from admixlab.io.genotypes.records import (
    BYTES_PER_ROW,
    RecordBlock,
    alleles_to_count,
    coded_blocks,
    gathered,
    layout_of,
    of_allele,
)
from admixlab.io.text import BLOCK_BYTES, HEADER_BLOCKS, decoded, line_blocks, open_bytes
from admixlab.runtime.errors import InputError
from admixlab.runtime.memory import require_memory
from admixlab.runtime.wording import plain_text

FIXED_COLUMNS = 9
_HEADER = re.compile(rb"^#CHROM.*\n", re.MULTILINE | re.IGNORECASE)


def read_vcf(path: Path, choice: Choice) -> GenotypeFile:
    ids, blocks = _open(path, choice.split)
    if choice.region and (index := fresh_index(path)):
        text = _fetched(path, index, choice.region, choice, len(ids))
        blocks = _text_blocks(path, text, 0, len(ids), choice.split)
    return gathered(path, people_table(path, ids), blocks, choice)


def read_vcf_people(path: Path) -> pd.DataFrame:
    return people_table(path, _open(path)[0])


def _is_binary(path: Path) -> bool:
    with open_bytes(path) as handle:
        return handle.read(len(BCF_MAGIC)) == BCF_MAGIC


def _open(path: Path, split: bool = False) -> tuple[pd.Series, Iterator[RecordBlock]]:
    binary = _is_binary(path)
    blocks, line = iter([bcf_header(path) + b"\n"]) if binary else line_blocks(path), 0
    for block in islice(blocks, HEADER_BLOCKS):
        header = _HEADER.search(block)
        line += block.count(b"\n", 0, header.end() if header else None)
        if header:
            ids = sample_ids(plain_text(decoded(header[0])), path)
            if binary:
                return ids, coded_blocks(path, bcf_records(path, len(ids), split), len(ids))
            return ids, _text_blocks(path, chain([block[header.end() :]], blocks), line, len(ids), split)
    raise InputError(
        f"{path} has no #CHROM line, so it is not a VCF, or was saved as UTF-16. Check the step that made it."
    )


def _fetched(path: Path, index: Path, region: Region, choice: Choice, people: int) -> Iterator[bytes]:
    """The region's records as blocks of text, through htslib."""
    import pysam

    data, names = str(path.resolve()), str(index.resolve())
    try:
        file: Any
        contigs: Any
        if _is_binary(path):
            contigs = (file := pysam.VariantFile(data, index_filename=names)).index
        else:
            contigs = (file := pysam.TabixFile(data, index=names, encoding="latin1")).contigs
        with file:
            for name in choice.spellings(region.chrom, contigs or []):
                records = file.fetch(name, max(region.start - 1, 0), region.end)
                while lines := [
                    str(each).rstrip() for each in islice(records, 1 + BLOCK_BYTES // (8 * people))
                ]:
                    yield "\n".join([*lines, ""]).encode("latin1", "replace")
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path} through {index} ({error}). Index it again.") from None


def sample_ids(header: str, path: Path) -> pd.Series:
    """From the #CHROM line."""
    require_memory(BYTES_PER_ROW * header.count("\t"), f"Reading {path}", "Split it by people.")
    if not (ids := header.rstrip().split("\t")[FIXED_COLUMNS:]):
        raise InputError(
            f"{path} names no people in its #CHROM line. Give sample columns, with tabs between."
        )
    return pd.Series(ids, dtype=object)


def _text_blocks(
    path: Path, blocks: Iterator[bytes], line: int, people: int, split: bool
) -> Iterator[RecordBlock]:
    from admixlab.io.genotypes.vcf_kernel import parse_calls

    for block in blocks:
        lines, fields, layouts, starts, start = [], [], [], [], 0
        while start < len(block):
            end, line = block.index(b"\n", start), line + 1
            if end - start > 20 or block[start:end].strip():
                columns, size = _fixed_columns(block, start, end)
                if len(columns) < FIXED_COLUMNS or end - start - size < 2 * people - 1:
                    raise _bad_line(path, line, people)
                for allele in alleles_to_count(alts := columns[4].count(b",") + 1, split):
                    lines.append(line)
                    fields.append(b"\t".join(columns[:8]))
                    layouts.append(layout_of(columns[8].decode("latin1"), alts > 1, allele))
                    starts.append(start + size)
            start = end + 1
        if not lines:
            if len(block) >= BLOCK_BYTES:
                raise InputError(f"{path} holds only blank lines up to line {line:,}. Check the file.")
            continue
        calls = np.empty((len(lines), people), np.uint8)
        codes = np.array([(each.has_calls, each.dosage, each.place, each.allele) for each in layouts])
        dosed = codes[:, 1] != NO_DOSAGE
        dosages = np.full((len(lines) if dosed.any() else 0, people), np.nan, np.float32)
        sound = parse_calls(np.frombuffer(block, np.uint8), np.array(starts), codes, calls, dosages)
        if sound < len(lines):
            raise _bad_line(path, lines[sound], people)
        rows = [row.split("\t") for row in decoded(b"\n".join(fields)).split("\n")]
        rows = [of_allele(row, layout.allele) for row, layout in zip(rows, layouts, strict=True)]
        yield RecordBlock(lines, rows, layouts, calls, dosages if dosed.any() else None)


def _fixed_columns(block: bytes, start: int, end: int) -> tuple[list[bytes], int]:
    """The columns before the samples, and the bytes they take. The long rest of the line is seldom copied."""
    columns = block[start : min(start + 512, end)].split(b"\t", FIXED_COLUMNS)
    if len(columns) <= FIXED_COLUMNS:
        columns = block[start:end].split(b"\t", FIXED_COLUMNS)
    columns.pop()
    return columns, sum(map(len, columns)) + FIXED_COLUMNS


def _bad_line(path: Path, line: int, people: int) -> InputError:
    return InputError(
        f"{path}, line {line}, does not hold a genotype, or a dosage from 0 to 2, for each of its {people:,}"
        " people. The file is truncated or damaged: make or copy it again."
    )
