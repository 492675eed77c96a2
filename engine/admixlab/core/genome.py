"""Tables of loci: columns `chrom` (text), `bp` and `cm`, sorted by chromosome and then by position."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from admixlab.runtime.arrays import Integers

X = "X"


def chromosome_order(names: Iterable[str]) -> list[str]:
    """The distinct names: numbers first, then other names, and X last."""
    return sorted(set(names), key=lambda name: (name == X, not name.isdigit(), len(name), name))


def chromosome_slices(loci: pd.DataFrame) -> dict[str, slice]:
    """The rows of each chromosome."""
    codes, names = pd.factorize(loci["chrom"])
    edges = np.searchsorted(codes, np.arange(len(names) + 1)).tolist()
    return {name: slice(edges[index], edges[index + 1]) for index, name in enumerate(names)}


def even_grid(loci: pd.DataFrame, spacing: float) -> pd.DataFrame:
    """Points at the multiples of `spacing` cM over the span of each chromosome's loci."""
    parts = []
    for chrom, rows in chromosome_slices(loci).items():
        cm, bp = loci["cm"].to_numpy()[rows], loci["bp"].to_numpy()[rows]
        points = np.arange(round(cm[0] / spacing), round(cm[-1] / spacing) + 1) * spacing
        positions = np.interp(points, cm, bp).round().astype(np.int64)
        parts.append(pd.DataFrame({"chrom": chrom, "bp": positions, "cm": points}))
    return pd.concat(parts, ignore_index=True)


def nearest_loci(loci: pd.DataFrame, points: pd.DataFrame, unit: str = "cm") -> Integers:
    """For each of `points`, the nearest row of `loci` on its chromosome, in `unit` (cm or bp)."""
    nearest = np.empty(len(points), np.int64)
    rows_of = chromosome_slices(loci)
    for chrom, wanted in points.groupby("chrom", sort=False, observed=True).indices.items():
        rows = rows_of[chrom]
        positions = loci[unit].to_numpy()[rows]
        midpoints = (positions[1:] + positions[:-1]) / 2
        nearest[wanted] = rows.start + np.searchsorted(midpoints, points[unit].to_numpy()[wanted])
    return nearest


def thinned_rows(loci: pd.DataFrame, spacing: float) -> Integers:
    """The rows nearest to an even grid of `spacing` cM."""
    return np.unique(nearest_loci(loci, even_grid(loci, spacing)))
