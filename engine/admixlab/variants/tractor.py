"""Tractor's files from expected counts, for a run with no phase that could place each allele."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.io.export.naming import Naming
from admixlab.io.export.tractor import begin_tractor
from admixlab.io.export.wide import cell_table, wide_lines
from admixlab.runtime import parallel, progress
from admixlab.runtime.arrays import Array, Integers
from admixlab.variants.alleles import PLACE, AlleleBlock, Variants

STEPS = 1000  # of a copy


def write_expected_tractor(variants: Variants, *paths: Path) -> None:
    naming = Naming.of(variants.run)
    written = np.isin(naming.people, variants.people)
    cells = cell_table([*(f"{step / STEPS:g}" for step in range(2 * STEPS + 1)), "NA"])
    lines = partial(
        _lines, naming.chromosomes, cells, np.searchsorted(variants.people, naming.people[written])
    )
    tasks = (
        (stretch.table.loc[block.rows.start : block.rows.stop - 1, PLACE], block)
        for stretch in variants.stretches()
        for block in stretch.blocks(variants.source)
    )
    with ExitStack() as stack:
        handles = begin_tractor(stack, paths, naming.ids[written], len(variants))
        for texts, done in parallel.stream(lines, tasks):
            for handle, text in zip(handles, texts, strict=True):
                handle.write(text)
            progress.report("Writing Tractor's files", done, len(variants))


def _lines(
    chromosomes: dict[str, str], cells: Array, order: Integers, table: pd.DataFrame, block: AlleleBlock
) -> tuple[list[bytes], int]:
    leading = table.assign(chrom=chromosomes[block.chrom])
    alt, local = (
        np.rint(each * STEPS).astype(np.int16).clip(0, 2 * STEPS) for each in (block.alt, block.local)
    )
    alt = np.where(block.has_genotype[:, None], alt, len(cells) - 1)
    columns = (each[:, k].take(order, axis=1) for k in range(alt.shape[1]) for each in (alt, local))
    return [wide_lines(leading, cells, values) for values in columns], block.rows.stop
