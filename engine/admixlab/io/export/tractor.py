"""Tractor's files: for each ancestry, the copies of ALT that lie on it, and its own copies."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from admixlab.core.run import Run
from admixlab.core.study import MISSING
from admixlab.io.export.hard_calls import CallRuns, runs_at
from admixlab.io.export.sites import Sites
from admixlab.io.export.wide import BLOCK_CELLS, cell_table, header_line, wide_lines
from admixlab.runtime.arrays import slices
from admixlab.runtime.outputs import require_disk
from admixlab.runtime.parallel import imap


def tractor_endings(run: Run) -> tuple[str, ...]:
    return tuple(f".anc{k}.{kind}.txt" for k in range(len(run.ancestries)) for kind in ("dosage", "hapcount"))


def begin_tractor(stack: ExitStack, paths: Sequence[Path], ids: pd.Index, variants: int) -> list[IO[bytes]]:
    """The open files, with their headers."""
    size = 2.0 * len(paths) * len(ids) * variants
    require_disk(paths[0], size, "Tractor's text", "Give fewer variants, or use gwas, which needs no export.")
    handles: list[IO[bytes]] = [stack.enter_context(path.open("wb")) for path in paths]
    for handle in handles:
        handle.write(header_line(["CHROM", "POS", "ID", "REF", "ALT", *ids]))
    return handles


def write_tractor(run: Run, sites: Sites, *paths: Path) -> None:
    sites = sites.for_variants(run)
    people = len(sites.naming.people)
    with ExitStack() as stack:
        handles = begin_tractor(stack, paths, sites.naming.ids, len(sites.markers))
        for chrom, name in sites.naming.chromosomes.items():
            markers = sites.on(chrom).assign(chrom=name)
            runs = runs_at(run, sites.naming, chrom, markers["bp"].to_numpy())
            lines = partial(_lines, sites, markers, runs, len(run.ancestries))
            blocks = slices(len(markers), BLOCK_CELLS // people + 1)
            for texts in imap(lines, blocks, label="Writing Tractor's files", local=True):
                for handle, text in zip(handles, texts, strict=True):
                    handle.write(text)


def _lines(sites: Sites, markers: pd.DataFrame, runs: CallRuns, ancestries: int, block: slice) -> list[bytes]:
    """A missing allele gives NA. Tractor's own extraction counts it as REF."""
    assert sites.alleles is not None
    leading, cells = markers.iloc[block], cell_table(["0", "1", "2", "NA"])
    alleles = sites.alleles(leading.index.to_numpy())
    calls = runs.painted(block).reshape(alleles.shape)
    texts = []
    for ancestry in range(ancestries):
        own = (calls == ancestry).view(np.int8)
        for values in (alleles * own, own):
            texts.append(wide_lines(leading, cells, np.minimum(values[..., 0] + values[..., 1], MISSING)))
    return texts
