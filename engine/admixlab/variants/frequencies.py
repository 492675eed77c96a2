"""Allele frequencies within each ancestry of the cohort itself."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.io.compressing import gzip_member
from admixlab.io.writing import table_text
from admixlab.variants.alleles import PLACE, AlleleBlock, Variants


def write_frequencies(variants: Variants, chromosomes: dict[str, str], path: Path) -> None:
    """`chromosomes` maps our names to those that are written."""
    with path.open("wb") as handle:
        handle.writelines(
            variants.map_stretches(partial(_lines, variants.run.ancestries, chromosomes), "Frequencies")
        )


def _lines(
    names: Sequence[str], chromosomes: dict[str, str], table: pd.DataFrame, blocks: Iterator[AlleleBlock]
) -> bytes:
    each = [(block.called, block.frequencies, block.totals[:, 1]) for block in blocks]
    called, frequencies, copies = map(np.concatenate, zip(*each, strict=True))
    columns = {"chrom": table["chrom"].replace(chromosomes), "n": called}
    for k, name in enumerate(names):
        columns |= {f"af_{name}": frequencies[:, k].round(5), f"copies_{name}": copies[:, k].round(1)}
    return gzip_member(table_text(table[PLACE].assign(**columns), header=not table.index[0]).encode())
