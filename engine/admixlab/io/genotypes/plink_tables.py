"""PLINK's lists of markers (.bim, .pvar) and people (.fam, .psam), read by PLINK's own rules."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.core.numbers import parse_numbers
from admixlab.io.companions import companion
from admixlab.io.delimited import uneven_table
from admixlab.io.genotypes.choice import LISTED_AT_ONCE
from admixlab.io.genotypes.file import marker_table, people_table
from admixlab.io.tables import require_filled
from admixlab.io.text import read_text, text_blocks
from admixlab.io.writing import unguarded
from admixlab.runtime.arrays import Array
from admixlab.runtime.errors import InputError
from admixlab.runtime.wording import listed, plain_text

BIM_COLUMNS = {5: ["CHROM", "ID", "POS", "ALT", "REF"], 6: ["CHROM", "ID", "CM", "POS", "ALT", "REF"]}
FAM_COLUMNS = dict.fromkeys([5, 6], ("FID", "IID", "PAT", "MAT", "SEX", "PHENO1"))
_MARKERS = {"CHROM": "chrom", "ID": "id", "CM": "genetic", "POS": "bp", "ALT": "counted", "REF": "other"}
_MARKERS |= {"FILTER": "filter", "INFO": "info"}
_PEOPLE = {"IID": "ids", "FID": "family", "SEX": "sex", "POP": "population", "POPULATION": "population"}
_PEOPLE |= dict.fromkeys(["PHENO1", "PHENO", "PHENOTYPE", "STATUS"], "status")
_TOP = re.compile(r"((?:\s*\n|#(?!CHROM|[FI]ID).*\n)*)((#?(?:CHROM|[FI]ID)(?!\S))?.*)", re.IGNORECASE)


def marker_file(path: Path) -> Path:
    return companion(path, *((".bim", ".pvar") if path.suffix.lower() == ".bed" else (".pvar", ".bim")))


def people_file(path: Path) -> Path:
    return companion(path, *((".fam", ".psam") if path.suffix.lower() == ".bed" else (".psam", ".fam")))


def read_plink_markers(genotypes: Path) -> pd.DataFrame:
    path = marker_file(genotypes)
    return marker_table(path, _read(path, read_text(path), _MARKERS, BIM_COLUMNS, BIM_COLUMNS[5]))


def plink_marker_blocks(genotypes: Path) -> Iterator[pd.DataFrame]:
    """The same, some lines at a time. Each block is read under the file's first line, which sets its form."""
    path, top = marker_file(genotypes), None
    lines: Iterator[str] = (line for text in text_blocks(path) for line in io.StringIO(text))
    done, first = next(((at, line) for at, line in enumerate(lines) if not line.startswith("##")), (0, ""))
    lines = chain([first], lines)
    while text := "".join(islice(lines, LISTED_AT_ONCE)):
        cells = _read(path, (top or "") + text, _MARKERS, BIM_COLUMNS, BIM_COLUMNS[5], done - bool(top))
        cells = cells[cells.index > done]
        top, done = top or next(_TOP.finditer(text))[2] + "\n", done + text.count("\n")
        if len(cells):
            yield marker_table(path, cells)


def read_plink_people(genotypes: Path) -> pd.DataFrame:
    path = people_file(genotypes)
    table = _read(path, read_text(path), _PEOPLE, FAM_COLUMNS, ["IID"])
    family = table["family"].map(unguarded) if "family" in table else None
    status = _status(table["status"]) if "status" in table else None
    ids = table["ids"].map(unguarded)
    population = table["population"].replace("NONE", "") if "population" in table else None
    return people_table(path, ids, family, table.get("sex"), status, population)


def _read(
    path: Path,
    text: str,
    ours: dict[str, str],
    by_width: Mapping[int, Sequence[str]],
    needed: list[str],
    lines_before: int = 0,
) -> pd.DataFrame:
    """The columns that `ours` renames, indexed by line. Without a header, the first line's width names them.

    Positions are left to pandas, which makes them numbers unless a cell is none; the rest is text.
    """
    text = plain_text(text).rstrip()
    comments, first, headed = next(_TOP.finditer(text)).groups()
    cells = first.strip().split("\t")
    spaced_ids = 6 <= len(cells) < len(first.split())  # cutting these would shift sex into the status
    separator = "\t" if (headed and cells[1:]) or spaced_ids else None
    words = [word.strip() for word in first.upper().lstrip("#").split(separator)]
    names = words if headed else by_width.get(min(len(words), 6), [])[: len(words)]
    if absent := [name for name in needed if name not in names]:
        raise InputError(f"{path} lacks the columns {listed(absent)}. Give the file as PLINK wrote it.")
    places = {ours[name]: at for at, name in reversed(list(enumerate(names))) if name in ours}
    skipped = comments.count("\n")
    try:
        table = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=separator or r"\s+",
            header=0 if headed else None,
            index_col=False,
            names=range(len(words)),
            usecols=list(places.values()) if headed else None,
            dtype={at: object for name, at in places.items() if name not in ("bp", "genetic")},
            skiprows=skipped,
            skip_blank_lines=False,
            na_filter=False,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        raise uneven_table(path, error, 1 + lines_before) from None
    table = table.set_axis(table.index + lines_before + skipped + 1 + bool(headed))
    if (empty := table.eq("")).any(axis=None):
        table = table[~empty.all(axis=1)]
        require_filled(table[[places[ours[name]] for name in needed]] if separator else table, path)
    return pd.DataFrame({name: table[at] for name, at in places.items()})


def _status(cells: pd.Series) -> Array:
    """PLINK's phenotype column, if it is a status: 1 control, 2 case, 0 or -9 missing."""
    codes = parse_numbers(cells)
    if not np.isin(codes[~np.isnan(codes)], [-9, 0, 1, 2]).all():
        return np.full(len(cells), np.nan)
    return np.where(codes > 0, codes - 1, np.nan)
