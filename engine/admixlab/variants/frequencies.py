"""Allele frequencies within each ancestry of the cohort itself."""

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from admixlab.io.writing import gzip_member, table_text
from admixlab.runtime.errors import InputError
from admixlab.variants.alleles import AlleleBlock, Variants

log = logging.getLogger(__name__)


def write_frequencies(variants: Variants, chromosomes: dict[str, str], path: Path) -> None:
    """`chromosomes` maps our names to those that are written."""
    for reason, count in variants.left_out.items():
        log.info(f"Left out {count:,} variants: {reason}.")
    for note in variants.notes:
        log.info(note)
    if variants.table.empty:
        raise InputError("The genotypes have no variant where the run has ancestry. Check them.", "genotypes")
    with path.open("wb") as handle:
        handle.writelines(variants.map_stretches(partial(_lines, variants, chromosomes), "Frequencies"))


def _lines(variants: Variants, chromosomes: dict[str, str], blocks: Iterator[AlleleBlock]) -> bytes:
    each = [(block.rows, block.called, block.frequencies, block.totals[:, 1]) for block in blocks]
    rows, *parts = zip(*each, strict=True)
    called, frequencies, copies = map(np.concatenate, parts)
    table = variants.table.iloc[rows[0].start : rows[-1].stop]
    columns = {"chrom": table["chrom"].replace(chromosomes), "n": called}
    for k, name in enumerate(variants.run.ancestries):
        columns |= {f"af_{name}": frequencies[:, k].round(5), f"copies_{name}": copies[:, k].round(1)}
    return gzip_member(table_text(table.assign(**columns), header=not rows[0].start).encode())
