"""One grid of loci for several runs, and their local ancestry on it, read only when it is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from admixlab.ancestry.merging.batches import Batch
from admixlab.core.genome import chromosome_order, even_grid, nearest_loci, thinned_rows
from admixlab.core.local_ancestry import HaplotypeAncestry, LocalAncestry
from admixlab.core.run import GRID_CM, Run
from admixlab.runtime.arrays import Array, Integers, as_slice
from admixlab.runtime.errors import InputError
from admixlab.runtime.lazy_arrays import lazy_variable
from admixlab.runtime.wording import listed


def shared_grid(batches: list[Batch]) -> pd.DataFrame:
    """The coarsest spacing, over the span that every run of a chromosome has: no call is made up."""
    spacing, parts = max(spacing_of(batch.run.local.loci) for batch in batches), []
    for chrom in chromosome_order(chrom for batch in batches for chrom in batch.chromosomes):
        grids = [batch.chromosomes[chrom] for batch in batches if chrom in batch.chromosomes]
        start, stop = max(grid["cm"].iloc[0] for grid in grids), min(grid["cm"].iloc[-1] for grid in grids)
        loci = next((grid for grid in grids if spacing_of(grid) in (0, spacing)), None)
        loci = even_grid(grids[0], spacing) if loci is None else loci
        parts.append(loci[loci["cm"].between(start - spacing / 2, stop + spacing / 2)])
        if parts[-1].empty:
            raise InputError(f"The runs share no part of chromosome {listed([chrom])}. Make each without it.")
    return pd.concat(parts, ignore_index=True)[["chrom", "bp", "cm"]]


def spacing_of(loci: pd.DataFrame) -> float:
    steps = np.diff(loci["cm"].to_numpy())
    return round(float(np.median(steps[steps > 0])), 6) if (steps > 0).any() else 0.0


@dataclass(frozen=True, eq=False)
class _Tile:
    """A run's `codes`, and for each merged person and locus their place in them, or -1."""

    codes: xr.Variable
    people: Integers
    loci: Integers


def joined_ancestry(
    runs: Sequence[Run], ids: pd.Index, loci: pd.DataFrame, x_ploidy: Array
) -> tuple[LocalAncestry, HaplotypeAncestry | None]:
    """Probabilities by haplotype are kept if every run has them."""
    local = LocalAncestry(loci, _joined([run.local for run in runs], runs, ids, loci), x_ploidy)
    haplotypes = [run.haplotypes for run in runs if run.haplotypes]
    if len(haplotypes) < len(runs):
        return local, None
    return local, HaplotypeAncestry(loci, _joined(haplotypes, runs, ids, loci))


def joined_held_out(runs: Sequence[Run], loci: pd.DataFrame) -> xr.Dataset | None:
    """At each locus, the mean over the runs that have it, weighted by their people."""
    grid = loci.iloc[thinned_rows(loci, GRID_CM)]
    total, weights, people = None, np.zeros(len(grid)), None
    for run in runs:
        if run.held_out is None:
            return None
        rows = _rows(run.grid.loci, grid)
        weight = len(run.cohort) * (rows >= 0)
        own = run.held_out[["mean", "variance"]].isel(locus=rows).where(xr.Variable("locus", rows >= 0), 0)
        own = own * xr.Variable("locus", weight)
        total, weights, people = (
            own if total is None else total + own,
            weights + weight,
            run.held_out["people"],
        )
    return None if total is None else (total / xr.Variable("locus", weights)).assign(people=people)


def _rows(own: pd.DataFrame, loci: pd.DataFrame) -> Integers:
    rows, held = np.full(len(loci), -1), loci["chrom"].isin(own["chrom"].unique()).to_numpy()
    rows[held] = nearest_loci(own, loci[held])
    return rows


def _joined(
    parts: Sequence[LocalAncestry | HaplotypeAncestry], runs: Sequence[Run], ids: pd.Index, loci: pd.DataFrame
) -> xr.Variable:
    tiles = [
        _Tile(part.codes, run.cohort.index.get_indexer(ids).astype(np.int32), _rows(part.loci, loci))
        for part, run in zip(parts, runs, strict=True)
    ]
    sizes = {**tiles[0].codes.sizes, "person": len(ids), "locus": len(loci)}
    return lazy_variable(sizes, np.uint8, partial(_read, tiles))


def _read(tiles: list[_Tile], first: Integers, second: Integers, people: Integers, loci: Integers) -> Array:
    out = np.empty((len(first), len(second), len(people), len(loci)), np.uint8)
    for tile in tiles:
        rows, columns = np.flatnonzero(tile.people[people] >= 0), np.flatnonzero(tile.loci[loci] >= 0)
        if len(rows) and len(columns):
            wanted = tile.loci[loci[columns]]
            span = slice(int(wanted.min()), int(wanted.max()) + 1)
            values = tile.codes[
                as_slice(first), as_slice(second), as_slice(tile.people[people[rows]]), span
            ].to_numpy()
            into = as_slice(columns)
            out[..., rows if isinstance(into, slice) else rows[:, None], into] = values[
                ..., as_slice(wanted - span.start)
            ]
    return out
