"""EIGENSTRAT (text and packed) and ANCESTRYMAP genotypes, which share their marker and people files."""

import re
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.core.numbers import is_number, to_whole_numbers
from admixlab.core.people import STATUS_WORDS
from admixlab.core.study import MISSING
from admixlab.io.companions import companion
from admixlab.io.genotypes.file import (
    GenotypeFile,
    marker_table,
    mismatch,
    people_table,
)
from admixlab.io.genotypes.packed import PackedGenotypes, Spool, TransposedGenotypes
from admixlab.io.headers import names_ids
from admixlab.io.tables import read_cells, refuse_lines, require_filled
from admixlab.io.text import decoded, line_blocks, open_bytes
from admixlab.runtime.arrays import Array
from admixlab.runtime.errors import InputError
from admixlab.runtime.memory import require_memory
from admixlab.runtime.wording import listed, shown

SHORTEST_PACKED_ROW = 48
_PACKED_HEADER = re.compile(rb"(T?)GENO +(\d+) +(\d+) +([0-9a-f]+) +([0-9a-f]+)")
_TRIPLE = re.compile(rb"^[ \t]*[^\s#]\S*?([ \t,;])[ \t]*[^\s,;]+[ \t,;]+\"?-?\d[\" \t,;]*$", re.MULTILINE)


def read_eigenstrat(path: Path, snp: Path | None = None, ind: Path | None = None) -> GenotypeFile:
    """`snp` and `ind` are the marker and people files, when they are not beside the genotypes."""
    snp, ind = snp or companion(path, ".snp"), ind or companion(path, ".ind")
    people, (markers, counts) = read_ind(ind), read_snp(snp)
    with open_bytes(path) as handle:
        start = handle.read(4096)
    ids = pd.Index(people["input_id"])
    if header := _PACKED_HEADER.match(start):
        genotypes = _open_packed(path, header, len(markers), len(people), [snp, ind])
        _require_hash(path, int(header[4], 16), ids.tolist(), ind)
        _require_hash(path, int(header[5], 16), markers["id"].tolist(), snp)
    elif triple := _TRIPLE.search(start.replace(b"\r", b"\n")):
        genotypes = _read_triples(path, triple[1].decode(), pd.Index(markers["id"]), ids, snp, ind)
    else:
        genotypes = _read_lines(path, len(markers), len(people), [snp, ind])
    return GenotypeFile(path, people, markers, genotypes, counts)


def read_ind(path: Path) -> pd.DataFrame:
    cells = read_cells(path, fewest_columns=3)
    if names_ids(cells.iloc[0, 0]) and cells.iloc[0, 1].lower() in ("sex", "gender"):
        cells = cells.iloc[1:]
    require_filled(cells.iloc[:, :3], path)
    status = cells[2].str.lower().map(STATUS_WORDS).to_numpy(float)
    return people_table(path, cells[0], sex=cells[1], status=status, population=cells[2])


def read_snp(path: Path) -> tuple[pd.DataFrame, Array | None]:
    """Markers, and reference counts if it has them: two columns an ancestry, before or after any alleles."""
    cells = read_cells(path, fewest_columns=4)
    if len(cells) > 1 and not any(map(str.isdigit, cells.iloc[0, 3])):  # a header that someone added
        cells = cells.iloc[1:]
    require_filled(cells, path)
    extra = list(cells.columns[4:])
    numeric = [column for column in extra if is_number(cells[column].iloc[0])] if len(extra) > 2 else []
    alleles = [column for column in extra if column not in numeric]
    if len(alleles) not in (0, 2) or len(numeric) % 2 or len(numeric) == 2:
        raise InputError(
            f"{path} has {cells.shape[1]} columns. Give id, chromosome, genetic position and bp; then, if you"
            " have them, two alleles, and the counts of both alleles in each of two or more ancestries."
        )
    names = ["id", "chrom", "genetic", "bp", "counted", "other"][: 4 + len(alleles)]
    markers = marker_table(path, cells[[0, 1, 2, 3, *alleles]].set_axis(names, axis=1))
    return markers.assign(counts_alt=False), allele_counts(cells[numeric], path) if numeric else None


def allele_counts(cells: pd.DataFrame, path: Path) -> Array:
    """[marker, ancestry, 2], from two columns for each ancestry."""
    counts = np.stack([to_whole_numbers(column, path, "allele count") for _, column in cells.items()], axis=1)
    refuse_lines((counts < 0).any(axis=1), cells, path, "has a negative allele count. Write 0 if unknown.")
    return counts.reshape(len(cells), -1, 2)


def _open_packed(
    path: Path, header: re.Match[bytes], markers: int, people: int, lists: list[Path]
) -> PackedGenotypes:
    stated_people, stated_markers = int(header[2]), int(header[3])
    if (stated_people, stated_markers) != (people, markers):
        found = f"{stated_people:,} people and {stated_markers:,} markers"
        raise mismatch(path, found, f"{people:,} and {markers:,}", lists)
    if transposed := header[1]:
        rows, row_bytes, offset = people, (markers + 3) // 4, SHORTEST_PACKED_ROW
    else:
        rows, offset = markers, (row_bytes := max((people + 3) // 4, SHORTEST_PACKED_ROW))
    size, expected = path.stat().st_size, offset + rows * row_bytes
    if size != expected:
        raise mismatch(path, f"{size:,} bytes", f"{expected:,}, uncompressed", lists)
    kind = TransposedGenotypes if transposed else PackedGenotypes
    return kind(path.open("rb"), people, row_bytes, offset, shifts=(6, 4, 2, 0))


def _require_hash(path: Path, stated: int, ids: list[str], source: Path) -> None:
    """EIGENSOFT's hash of the ids in their order. Programs that compute none write 0."""
    hashes = np.zeros(len(ids), np.uint32)
    for letters in np.array([name.encode() for name in ids]).view(np.uint8).reshape(len(ids), -1).T:
        hashes = np.where(letters, 23 * hashes + letters, hashes)
    if stated and stated != reduce(lambda total, each: (17 * total ^ each) & 0xFFFFFFFF, hashes.tolist(), 0):
        raise InputError(
            f"{path} was written with other ids than those of {source}, or in another order. Give the file"
            " that was made with it. If ids were only renamed, rewrite it by convertf with hashcheck: NO."
        )


def _read_lines(path: Path, markers: int, people: int, lists: list[Path]) -> PackedGenotypes:
    spool, done = Spool(people), 0
    for block in line_blocks(path):
        if len(block) % (people + 1) or block[people :: people + 1].strip(b"\n"):
            block = _even_lines(block, path, done, people, lists[1])
        digits = np.frombuffer(block, np.uint8).reshape(-1, people + 1)[:, :people] - np.uint8(ord("0"))
        missing = digits == 9
        if (wrong := (digits > 2) ^ missing).any():
            row, column = divmod(int(wrong.argmax()), people)
            raise InputError(
                f"{path}, marker {done + row + 1:,}, person {column + 1:,}, has the genotype"
                f" {shown(chr(block[row * (people + 1) + column]))}. Genotypes are 0, 1, 2, or 9 for missing."
            )
        done += len(digits)
        if done > markers:
            raise mismatch(path, f"over {markers:,} lines", f"{markers:,}", lists)
        spool.append(np.minimum(digits, MISSING))
    if done != markers:
        raise mismatch(path, f"{done:,} lines", f"{markers:,}", lists)
    return spool.finish()


def _even_lines(block: bytes, path: Path, done: int, people: int, ind: Path) -> bytes:
    """The lines without blank ones or separators, each checked to have a genotype for every person."""
    lines = block.translate(None, b" \t,;").split()
    for number, line in enumerate(lines, done + 1):
        if len(line) != people:
            raise mismatch(path, f"{len(line):,} genotypes for marker {number:,}", f"{people:,}", [ind])
    if not lines:
        raise InputError(f"{path} holds only blank lines after marker {done:,}. Check the step that made it.")
    return b"\n".join([*lines, b""])


def _read_triples(
    path: Path, separator: str, markers: pd.Index, people: pd.Index, snp: Path, ind: Path
) -> PackedGenotypes:
    """Lines of marker, person and count. They come in any order, so the whole table is held for a moment."""
    from admixlab.io.genotypes import triples_kernel as kernel

    if markers.has_duplicates:
        repeated = listed(markers[markers.duplicated()].unique())
        raise InputError(f"{snp} repeats marker ids ({repeated}), and {path} relies on them. Rename them.")
    require_memory(len(markers) * len(people), f"Reading {path}", "Convert it with convertf to EIGENSTRAT.")
    counts, lines = np.full((len(markers), len(people)), MISSING, np.int8), 0
    tables = [kernel.name_table(names) for names in (markers, people, kernel.COUNTS)]
    cut = ord(separator if separator in ",;" else " ")
    for block in line_blocks(path):
        sound, fault = kernel.parse_triples(np.frombuffer(block, np.uint8), cut, *tables, counts)
        lines += sound
        if fault != kernel.SOUND:
            cause = {
                kernel.UNKNOWN_MARKER: f"has a marker that is not in {snp}",
                kernel.UNKNOWN_PERSON: f"has a person who is not in {ind}",
                kernel.UNKNOWN_COUNT: "has no count of 0, 1, 2 or 9",
                kernel.TOO_LONG: "has more than a marker, a person and a count",
                kernel.CONTRADICTED: "gives a genotype that an earlier line contradicts",
            }[fault]
            text = decoded(block.split(b"\n")[sound])
            raise InputError(
                f"{path}, line {lines + 1} ({shown(' '.join(text.split()))}), {cause}. Correct the line, and"
                " check that the files belong together."
            )
        if lines > 1000 + 4 * counts.size:
            raise mismatch(path, f"over {lines - 1:,} lines", f"{counts.size:,} at most", [snp, ind])
    spool = Spool(len(people))
    spool.append(counts)
    return spool.finish()
