"""VCF and BCF, read in one pass. They need no index and no contig lines."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.core.chromosomes import plain_name
from admixlab.core.study import MISSING
from admixlab.io.genotypes.bcf import BCF_MAGIC, bcf_header, bcf_records
from admixlab.io.genotypes.file import GenotypeFile, marker_table, people_table
from admixlab.io.genotypes.packed import PhasedGenotypes, Spool
from admixlab.io.genotypes.plink import LEAST_PHASED
from admixlab.io.text import BLOCK_BYTES, HEADER_BLOCKS, decoded, line_blocks, open_bytes
from admixlab.runtime.arrays import Array
from admixlab.runtime.errors import InputError
from admixlab.runtime.memory import require_memory
from admixlab.runtime.wording import plain_text, shown

FIXED_COLUMNS = 9
MARKER_COLUMNS = ["chrom", "bp", "id", "other", "counted"]
BYTES_PER_ROW = 500  # of the table of markers, or of people
_HEADER = re.compile(rb"^#CHROM.*\n", re.MULTILINE | re.IGNORECASE)

# Each marker's line or record number, its first five columns, and the calls [marker, person].
Block = tuple[list[int], list[list[str]], Array]


def read_vcf(path: Path) -> GenotypeFile:
    ids, blocks = _open(path)
    people = people_table(path, ids)
    from admixlab.io.genotypes.vcf_kernel import HAPLOID, UNPHASED

    counts, first = Spool(len(ids)), Spool(len(ids))
    heterozygous = unphased = 0
    haploid_x, called_x = np.zeros((2, len(ids)), int)
    tables, markers = [], 0
    for lines, fields, calls in blocks:
        tables.append(marker_table(path, pd.DataFrame(fields, lines, MARKER_COLUMNS, dtype=object)))
        markers += len(lines)
        require_memory(BYTES_PER_ROW * markers, f"Reading {path}", "Keep only its common SNPs.")
        counts.append(block_counts := calls & MISSING)
        first.append(calls >> 2 & MISSING)
        heterozygous += int(np.count_nonzero(block_counts == 1))
        unphased += int(np.count_nonzero(calls >= UNPHASED))
        if x_names := [name for name in {row[0] for row in fields} if plain_name(name) in ("X", "23")]:
            on_x = calls[tables[-1]["chrom"].isin(x_names)]
            haploid_x += np.count_nonzero(on_x & HAPLOID, axis=0)
            called_x += np.count_nonzero(on_x & MISSING != MISSING, axis=0)
    if not tables:
        raise InputError(f"{path} lists no markers. Check the step that made it.")
    if haploid_x.any():
        people["sex"] = np.select([2 * haploid_x > called_x, called_x > 0], ["M", "F"], "U")
    phased = unphased <= (1 - LEAST_PHASED) * heterozygous
    genotypes = PhasedGenotypes(counts.finish(), first.finish()) if phased else counts.finish()
    return GenotypeFile(path, people, pd.concat(tables, ignore_index=True), genotypes)


def read_vcf_people(path: Path) -> pd.DataFrame:
    return people_table(path, _open(path)[0])


def _open(path: Path) -> tuple[pd.Series, Iterator[Block]]:
    with open_bytes(path) as handle:
        binary = handle.read(len(BCF_MAGIC)) == BCF_MAGIC
    blocks, line = iter([bcf_header(path) + b"\n"]) if binary else line_blocks(path), 0
    for block in islice(blocks, HEADER_BLOCKS):
        header = _HEADER.search(block)
        line += block.count(b"\n", 0, header.end() if header else None)
        if header:
            ids = sample_ids(plain_text(decoded(header[0])), path)
            body = chain([block[header.end() :]], blocks)
            return ids, _bcf_blocks(path, len(ids)) if binary else _text_blocks(path, body, line, len(ids))
    raise InputError(
        f"{path} has no #CHROM line, so it is not a VCF, or was saved as UTF-16. Check the step that made it."
    )


def sample_ids(header: str, path: Path) -> pd.Series:
    """From the #CHROM line."""
    require_memory(BYTES_PER_ROW * header.count("\t"), f"Reading {path}", "Split it by people.")
    if not (ids := header.rstrip().split("\t")[FIXED_COLUMNS:]):
        raise InputError(
            f"{path} names no people in its #CHROM line. Give sample columns, with tabs between."
        )
    return pd.Series(ids, dtype=object)


def _text_blocks(path: Path, blocks: Iterator[bytes], line: int, people: int) -> Iterator[Block]:
    from admixlab.io.genotypes.vcf_kernel import parse_calls

    for block in blocks:
        lines, fields, starts, start = [], [], [], 0
        while start < len(block):
            end, line = block.index(b"\n", start), line + 1
            if end - start > 20 or block[start:end].strip():
                columns, size = _fixed_columns(block, start, end)
                if len(columns) < FIXED_COLUMNS or end - start - size < 2 * people - 1:
                    raise _bad_line(path, line, people)
                if columns[8][:3] not in (b"GT", b"GT:"):
                    raise InputError(
                        f"{path}, line {line}, has no GT field first, only"
                        f" {shown(columns[8].decode('latin1'))}. Make genotype calls, for example with plink2"
                        " --make-pgen."
                    )
                lines.append(line)
                fields.append(b"\t".join(columns[:5]))
                starts.append(start + size)
            start = end + 1
        if not lines:
            if len(block) >= BLOCK_BYTES:
                raise InputError(f"{path} holds only blank lines up to line {line:,}. Check the file.")
            continue
        calls = np.empty((len(lines), people), np.uint8)
        sound = parse_calls(np.frombuffer(block, np.uint8), np.array(starts), calls)
        if sound < len(lines):
            raise _bad_line(path, lines[sound], people)
        yield lines, [row.split("\t") for row in decoded(b"\n".join(fields)).split("\n")], calls


def _fixed_columns(block: bytes, start: int, end: int) -> tuple[list[bytes], int]:
    """The columns before the samples, and the bytes they take. The long rest of the line is seldom copied."""
    columns = block[start : min(start + 512, end)].split(b"\t", FIXED_COLUMNS)
    if len(columns) <= FIXED_COLUMNS:
        columns = block[start:end].split(b"\t", FIXED_COLUMNS)
    columns.pop()
    return columns, sum(map(len, columns)) + FIXED_COLUMNS


def _bad_line(path: Path, line: int, people: int) -> InputError:
    return InputError(
        f"{path}, line {line}, does not hold a haploid or diploid genotype for each of its {people:,} people."
        " The file is truncated or damaged: make or copy it again."
    )


def _bcf_blocks(path: Path, people: int) -> Iterator[Block]:
    from admixlab.io.genotypes.vcf_kernel import code_calls

    records, done = bcf_records(path, people), 0
    while True:
        fields, calls = [], np.empty((1 + BLOCK_BYTES // (people + 100), people), np.uint8)
        for row, (columns, values) in zip(calls, records, strict=False):
            code_calls(values, row)
            fields.append(columns)
        if not fields:
            return
        yield list(range(done + 1, done + len(fields) + 1)), fields, calls[: len(fields)]
        done += len(fields)
