"""Stretches of genome that a user names: regions to estimate, and regions to leave out."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from admixlab.core.chromosomes import plain_name
from admixlab.core.run import GRID_CM
from admixlab.io.conditions import locate
from admixlab.runtime.arrays import Integers, Mask
from admixlab.runtime.errors import InputError
from admixlab.runtime.wording import shown

_REGION = re.compile(r"([^:]+):(\d+)-(\d+)")
COLUMNS = ["chrom", "start_bp", "end_bp"]


def parse_regions(texts: Sequence[str]) -> pd.DataFrame:
    rows = []
    for text in texts:
        match = _REGION.fullmatch(text)
        if not match or int(match[2]) > int(match[3]):
            raise InputError(
                f"{shown(text)} is no region. Write it like 8:126000000-130000000.", "drop_region"
            )
        rows.append([plain_name(match[1]), int(match[2]), int(match[3])])
    return pd.DataFrame(rows, columns=COLUMNS)


def inside(loci: pd.DataFrame, regions: pd.DataFrame) -> Mask:
    chroms, bp = loci["chrom"].to_numpy(object), loci["bp"].to_numpy()
    found = np.zeros(len(loci), bool)
    for chrom, start, end in regions[COLUMNS].itertuples(index=False):
        found |= (chroms == chrom) & (start <= bp) & (bp <= end)
    return found


def loci_outside(grid: pd.DataFrame, loci: Integers, regions: pd.DataFrame) -> Integers:
    """`loci` less those in the regions. A region between two grid points takes the nearer one."""
    dropped = inside(grid, regions)
    for index, (chrom, start, end) in enumerate(regions[COLUMNS].itertuples(index=False)):
        if not inside(grid, regions.iloc[[index]]).any():
            dropped[locate(grid, chrom, (start + end) / 2, "bp", "drop_region")] = True
    if dropped[loci].all():
        raise InputError("The regions to drop cover the whole genome. Drop fewer.", "drop_region")
    return loci[~dropped[loci]]


def by_chromosome(grid: pd.DataFrame, loci: Integers) -> dict[str, Integers]:
    chroms = grid["chrom"].to_numpy(object)[loci]
    return {chrom: loci[chroms == chrom] for chrom in pd.unique(chroms)}


def by_region(grid: pd.DataFrame, loci: Integers, regions: pd.DataFrame) -> dict[str, Integers]:
    """Regions that hold none of `loci` are left out."""
    used = grid.iloc[loci]
    groups = {name: loci[inside(used, rows)] for name, rows in regions.groupby("name", sort=False)}
    return {str(name): rows for name, rows in groups.items() if len(rows)}


def describe(grid: pd.DataFrame, groups: dict[str, Integers]) -> pd.DataFrame:
    """By name: chrom, cm (the length covered), name, start_bp and end_bp."""
    chroms, cm, bp = (grid[column].to_numpy() for column in ("chrom", "cm", "bp"))
    rows = []
    for name, loci in groups.items():
        adjacent = (np.diff(loci) == 1) & (chroms[loci[1:]] == chroms[loci[:-1]])
        length = max(float(np.diff(cm[loci])[adjacent].sum()), GRID_CM)
        rows.append([",".join(pd.unique(chroms[loci])), length, name, bp[loci[0]], bp[loci[-1]]])
    return pd.DataFrame(rows, list(groups), ["chrom", "cm", "name", "start_bp", "end_bp"])
