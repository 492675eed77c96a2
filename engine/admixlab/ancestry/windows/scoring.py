"""Cutting markers into windows, and summing the windows' evidence onto a genetic grid."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from admixlab.ancestry.windows.matching import add_windows
from admixlab.ancestry.windows.panel import Panel
from admixlab.core.evidence import encode_likelihoods
from admixlab.core.genome import X, chromosome_slices
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Array, Floats, Integers

CELL_CM = 0.25
LONGEST_GAP_CM = 0.3  # no window crosses a longer gap between markers: little LD does
_TASK_MARKERS = 4096
_TASK_VALUES = 2**24  # markers x people x pairs


@dataclass(frozen=True)
class Recipe:
    """
    width: markers in a window, an even number. A window starts every half width.
    max_r2: markers more redundant than this are passed over, which stretches the windows.
    mismatch: the weight of each allele by which a pair of haplotypes misses the genotypes.
    """

    width: int
    max_r2: float
    mismatch: float


@dataclass(frozen=True)
class Grid:
    """The cell of each marker, from the first of the panel. A cell's locus is its middle marker."""

    cells: Integers
    loci: pd.DataFrame


@dataclass(frozen=True)
class Group:
    """Columns of the genotypes, to be scored against the panel less its people `left_out`."""

    columns: Integers | slice
    left_out: Integers
    x_ploidy: Array


def make_grid(markers: pd.DataFrame) -> Grid:
    opens = np.diff(np.rint(markers["cm"].to_numpy() / CELL_CM), prepend=0) != 0
    opens[[rows.start for rows in chromosome_slices(markers).values()]] = True
    edges = np.append(np.flatnonzero(opens), len(markers))
    loci = markers[["chrom", "bp", "cm"]].iloc[(edges[:-1] + edges[1:] - 1) // 2]
    return Grid(opens.cumsum() - 1, loci.reset_index(drop=True))


def window_bounds(cm: Floats, width: int) -> Integers:
    """[window, 2]: where each starts and stops among one chromosome's markers. Each marker is in two."""
    step = width // 2
    edges = np.r_[0, np.flatnonzero(np.diff(cm) > LONGEST_GAP_CM) + 1, len(cm)]
    windows = -(-np.diff(edges) // step) + 1
    run = np.repeat(np.arange(len(windows)), windows)
    middles = edges[run] + step * (np.arange(len(run)) - (windows.cumsum() - windows)[run])
    return np.column_stack([middles - step, middles + step]).clip(edges[run, None], edges[run + 1, None])


def score(
    panel: Panel,
    grid: Grid,
    recipe: Recipe,
    read: Callable[[Integers], Array],
    groups: Sequence[Group],
    scale: float | None = None,
    label: str = "",
) -> Array:
    """Log-likelihoods [cell, pair, person]: unscaled floats or, given their `scale`, encoded as bytes.

    `read` gives the genotypes at some rows of the panel. People come in the order of the groups.
    """
    pairs = panel.ancestries * (panel.ancestries + 1) // 2
    people = sum(len(group.x_ploidy) for group in groups)

    def inputs(task: _Task) -> tuple[_Task, Array, Array, list[Integers]]:
        sources = [panel.sources(group.left_out, task.on_x) for group in groups]
        return task, panel.haplotypes(task.markers), read(task.markers), sources

    markers = int(np.clip(_TASK_VALUES // (pairs * people), 32, _TASK_MARKERS))
    tasks = list(_tasks(panel, grid, recipe, markers))
    scorer = partial(_score_windows, panel.ancestries, groups, recipe.mismatch, scale)
    out = np.empty((len(grid.loci), pairs, people), np.float32 if scale is None else np.uint8)
    for task, values in zip(tasks, parallel.imap(scorer, tasks, label=label, read=inputs), strict=True):
        out[task.span] = values
    return out


@dataclass(frozen=True)
class _Task:
    """The cells `span`, and every window that reaches them. `bounds` and `cells` start from zero."""

    span: slice
    markers: Integers
    bounds: Integers
    cells: Integers
    on_x: bool


def _score_windows(
    ancestries: int,
    groups: Sequence[Group],
    mismatch: float,
    scale: float | None,
    task: _Task,
    haplotypes: Array,
    genotypes: Array,
    sources: list[Integers],
) -> Array:
    cells, pairs = task.span.stop - task.span.start, ancestries * (ancestries + 1) // 2
    parts = [np.zeros((cells, pairs, len(group.x_ploidy)), np.float32) for group in groups]
    for group, own_sources, part in zip(groups, sources, parts, strict=True):
        own, haploid = np.ascontiguousarray(genotypes[:, group.columns]), (group.x_ploidy == 1) & task.on_x
        add_windows(
            haplotypes, own_sources, ancestries, own, haploid, task.bounds, task.cells, mismatch, part
        )
    logs = np.concatenate(parts, axis=2)
    return logs if scale is None else encode_likelihoods(logs * scale)


def _tasks(panel: Panel, grid: Grid, recipe: Recipe, size: int) -> Iterator[_Task]:
    cm = panel.markers["cm"].to_numpy()
    used = panel.markers["redundancy"].to_numpy() < recipe.max_r2
    for chrom, span in chromosome_slices(grid.loci).items():
        rows = slice(*np.searchsorted(grid.cells, [span.start, span.stop]))
        markers = rows.start + np.flatnonzero(used[rows])
        cells, bounds = grid.cells[markers], window_bounds(cm[markers], recipe.width)
        for first, last in pairwise(np.unique([span.start, *cells[::size], span.stop]).tolist()):
            near = bounds[(cells[bounds[:, 1] - 1] >= first) & (cells[bounds[:, 0]] < last)]
            reach = slice(near.min(), near.max())
            yield _Task(
                slice(first, last), markers[reach], near - reach.start, cells[reach] - first, chrom == X
            )
