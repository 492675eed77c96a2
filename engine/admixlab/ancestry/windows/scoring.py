"""Cutting markers into windows, and summing the windows' evidence onto a genetic grid."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import ClassVar

import numpy as np
import pandas as pd

from admixlab.ancestry.references.panel import FOR_WINDOWS, Panel
from admixlab.ancestry.references.targets import Targets, cells_of
from admixlab.ancestry.references.weighting import Weighting
from admixlab.ancestry.windows.matching import WIDEST, window_logs
from admixlab.core.evidence import WindowEvidence
from admixlab.core.genome import X, chromosome_slices, nearest_loci
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Array, Floats, Integers

CELL_CM = 0.25
LONGEST_GAP_CM = 0.3  # no window crosses a longer gap between markers: little LD does
_TASK_MARKERS = 4096
_TASK_VALUES = 2**24  # markers x people x pairs


@dataclass(frozen=True, eq=False)
class Windows:
    """Matches genotypes with a `panel`. `cells` gives each of its markers' place among the `loci`.

    mismatch: the weight of each allele by which a pair of haplotypes misses the genotypes.
    width: markers in a window, an even number. A window starts every half width.
    max_r2: markers more redundant than this are passed over, which stretches the windows.
    """

    panel: Panel
    cells: Integers
    loci: pd.DataFrame
    mismatch: float
    width: int = WIDEST
    max_r2: float = FOR_WINDOWS.redundant_r2

    LADDERS: ClassVar = {
        "width": (WIDEST, 10, 6, 4, 2),
        "max_r2": (FOR_WINDOWS.redundant_r2, 0.6, 0.35, 0.2),
        "mismatch": (0.003, 0.01, 0.03, 0.08, 0.15, 0.25),
    }

    @classmethod
    def of(cls, panel: Panel, loci: pd.DataFrame | None = None) -> "Windows":
        """The fewer the references, the likelier an allele that they lack: its weight goes as 1 / people."""
        people = np.bincount(panel.ancestry).min()
        mismatch = min(cls.LADDERS["mismatch"][1:], key=lambda weight: abs(np.log(weight * people / 0.6)))
        grid = cells_of(panel.markers, CELL_CM) if loci is None else (nearest_loci(loci, panel.markers), loci)
        return cls(panel, *grid, mismatch)

    @property
    def covered_cm(self) -> Floats:
        return np.bincount(self.cells, minlength=len(self.loci)) * self.panel.spacing_cm

    def prepared(self, targets: Targets) -> Targets:
        return targets

    def evidence(self, codes: Array, x_ploidy: Array, phase_errors: float) -> WindowEvidence:
        return WindowEvidence(self.loci, codes, x_ploidy)

    def scores(self, targets: Targets, weighting: Weighting | None = None, label: str = "") -> Array:
        """[cell, pair, person]: log-likelihoods or, given their `weighting`, bytes."""
        panel, people, rows = self.panel, len(targets.x_ploidy), self.panel.markers["row"].to_numpy()
        pairs = panel.ancestries * (panel.ancestries + 1) // 2
        sources = [
            np.array([panel.sources(each.left_out, on_x) for each in targets.groups])
            for on_x in (False, True)
        ]

        def inputs(task: _Task) -> tuple[_Task, Array, Array, Integers]:
            genotypes = targets.genotypes.counts(rows[task.markers])
            return task, panel.haplotypes(task.markers), genotypes, sources[task.on_x]

        tasks = list(_tasks(self, int(np.clip(_TASK_VALUES // (pairs * people), 32, _TASK_MARKERS))))
        groups = np.array([0, *(group.people.stop for group in targets.groups)])
        scorer = partial(_score_windows, groups, targets.x_ploidy, self.mismatch, weighting)
        shape = len(self.loci), pairs, people
        out = np.full(shape, 255, np.uint8) if weighting else np.zeros(shape, np.float32)
        for task, values in zip(tasks, parallel.imap(scorer, tasks, label=label, read=inputs), strict=True):
            out[task.span] = values
        return out


def window_bounds(cm: Floats, width: int) -> Integers:
    """[window, 2]: where each starts and stops among one chromosome's markers. Each marker is in two."""
    step = width // 2
    edges = np.r_[0, np.flatnonzero(np.diff(cm) > LONGEST_GAP_CM) + 1, len(cm)]
    windows = -(-np.diff(edges) // step) + 1
    run = np.repeat(np.arange(len(windows)), windows)
    middles = edges[run] + step * (np.arange(len(run)) - (windows.cumsum() - windows)[run])
    return np.column_stack([middles - step, middles + step]).clip(edges[run, None], edges[run + 1, None])


@dataclass(frozen=True)
class _Task:
    """The cells `span`, and every window that reaches them. `bounds` and `cells` start from zero."""

    span: slice
    markers: Integers
    bounds: Integers
    cells: Integers
    covered_cm: Floats
    on_x: bool


def _score_windows(
    groups: Integers,
    x_ploidy: Array,
    mismatch: float,
    weighting: Weighting | None,
    task: _Task,
    haplotypes: Array,
    genotypes: Array,
    sources: Integers,
) -> Array:
    haploid, cells = (x_ploidy == 1) & task.on_x, task.span.stop - task.span.start
    logs = window_logs(
        haplotypes, sources, genotypes, haploid, groups, task.bounds, task.cells, cells, mismatch
    )
    return weighting.codes(logs, task.covered_cm, haploid) if weighting else logs


def _tasks(windows: Windows, size: int) -> Iterator[_Task]:
    panel, spans, covered = windows.panel, chromosome_slices(windows.loci), windows.covered_cm
    cm, used = panel.markers["cm"].to_numpy(), panel.markers["redundancy"].to_numpy() < windows.max_r2
    for chrom, rows in chromosome_slices(panel.markers).items():
        span, markers = spans[chrom], rows.start + np.flatnonzero(used[rows])
        cells, bounds = windows.cells[markers], window_bounds(cm[markers], windows.width)
        for first, last in pairwise(np.unique([*cells[::size], span.stop]).tolist()):
            near = bounds[(cells[bounds[:, 1] - 1] >= first) & (cells[bounds[:, 0]] < last)]
            reach = slice(near.min(), near.max())
            yield _Task(
                slice(first, last),
                markers[reach],
                near - reach.start,
                cells[reach] - first,
                covered[first:last],
                chrom == X,
            )
