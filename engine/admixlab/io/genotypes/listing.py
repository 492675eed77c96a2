"""Genotype files with any number of variants, whose table is never in memory at once."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from admixlab.io.companions import FAMILIES, file_kind
from admixlab.io.genotypes import (
    EigenstratFiles,
    GenotypePaths,
    checked_paths,
    is_eigenstrat,
    joined_files,
    open_genotypes,
    read_file,
    require_markers,
)
from admixlab.io.genotypes.choice import LISTED_AT_ONCE, Choice
from admixlab.io.genotypes.file import GenotypeFile
from admixlab.io.text import as_paths
from admixlab.runtime import parallel
from admixlab.runtime.long_table import LongTable, Shelf

COLUMNS = ["id", "chrom", "bp", "counted", "other", "counts_alt"]


def list_genotypes(paths: GenotypePaths, choice: Choice) -> tuple[GenotypeFile, Iterator[pd.DataFrame]]:
    """The genotypes, and blocks of their chosen markers: indexed by row, with the file's own `chrom`."""
    if isinstance(paths, EigenstratFiles) or any(map(is_eigenstrat, checked_paths(paths))):
        file = open_genotypes(paths, choice)
        return file, iter([file.markers.assign(chrom=file.markers["input_chrom"])])
    paths, shelf = as_paths(paths), Shelf()
    tables = [LongTable(shelf=shelf) for _ in paths]
    choices = [replace(choice, shelve=partial(_shelve, table)) for table in tables]
    files = list(parallel.imap(read_file, paths, choices, label="Reading genotypes", local=True))
    file = files[0] if len(files) == 1 else joined_files(files)
    require_markers(file, sum(map(len, tables)), choice)
    return file, _blocks(tables, [len(each.markers) for each in files])


def readable_in_place(paths: GenotypePaths) -> bool:
    """Whether any variant can be read with no pass over the file."""
    return not isinstance(paths, EigenstratFiles) and all(
        file_kind(path) in FAMILIES for path in as_paths(paths)
    )


def _shelve(table: LongTable, markers: pd.DataFrame) -> None:
    if len(markers):
        table.append(markers[COLUMNS].assign(row=markers.index))


def _blocks(tables: list[LongTable], sizes: list[int]) -> Iterator[pd.DataFrame]:
    """A format that is read in one pass gives only a few markers at a time."""
    for number, table in enumerate(tables):
        waiting: list[pd.DataFrame] = []
        for block in table.blocks():
            waiting.append(block)
            if block.index.stop - waiting[0].index.start >= LISTED_AT_ONCE or block.index.stop == len(table):
                markers, waiting = pd.concat(waiting), []
                yield markers.set_index(markers.pop("row") + sum(sizes[:number]))
