"""One person's ancestry along the genome."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from admixlab.core.genome import chromosome_slices, thinned_rows
from admixlab.core.run import GRID_CM, Run
from admixlab_dashboard.formatting import fixed
from admixlab_dashboard.plots.figure import Figure, Listing
from admixlab_dashboard.plots.painting import (
    Canvas,
    chosen_painting,
    painted,
    paintings_of,
    positions,
    true_values,
)
from admixlab_dashboard.plots.style import GREY, framed, strokes

LANE = 1.3  # from one person's track to the next, where a track is 1 high
MOST_TICKS = 600
LISTED = 12
HEIGHTS = {
    "haplotypes": "Probability (0 to 1 in each haplotype)",
    "ancestries": "Proportion (0 to 1 in each track)",
    "copies": "Probability (0 to 1 in each track)",
}


def tracks(
    run: Run,
    people: Sequence[str],
    chrom: str,
    ancestry: str | None = None,
    truth: Any = None,
    pinned: Run | None = None,
    painting: str = "auto",
    unit: str = "cM",
) -> Figure:
    """Ancestry tracks: each person along one chromosome, in stacked probabilities or proportions."""
    name, painting = run.ancestries[run.ancestry_index(ancestry)], chosen_painting(run, painting)
    sources = [("", run, painting, Canvas(run, painting, name))]
    if pinned and name in pinned.ancestries and chrom in chromosome_slices(pinned.local.loci):
        before = painting if painting in paintings_of(pinned) else "ancestries"
        sources.append((", pinned", pinned, before, Canvas(pinned, before, name, pinned=True)))
    lanes = [
        (f"{person}{suffix}", painted(source, person, _rows_on(source, chrom), kind, name), canvas)
        for person in people
        for suffix, source, kind, canvas in sources
        if person in source.people.index
    ]
    pitch, own = LANE + (0.25 if truth else 0), sources[0][-1]
    ticks = []
    for place, (label, (table, values), canvas) in enumerate(reversed(lanes)):
        floor, x = place * pitch, positions(table, unit)
        canvas.add(x, values, floor, 1)
        ticks.append((floor + 0.5, label[-28:]))
        ticks += [(floor, "0"), (floor + 1, "1")] if len(lanes) < 4 and len(values) == 1 and not truth else []
        if truth and canvas is own:
            own.add(x, true_values(truth, run, table, painting, name), floor - 0.2, 0.12)
            ticks.append((floor - 0.14, "truth"))
    layers = [layer for *_, canvas in sources for layer in canvas.layers()]
    bottom = -0.1 - (0.3 if truth else 0)
    rug = 0.06 * len(lanes) ** 0.8
    if run.inference and not run.haplotypes:
        loci = run.inference.evidence.loci
        x = positions(loci, unit)[chromosome_slices(loci).get(chrom, slice(0))]
        x = x[:: len(x) // MOST_TICKS + 1]
        layers.append(strokes(x, bottom - rug, x, bottom, GREY))
        ticks.append((bottom - rug / 2, "markers" if run.markers else "windows"))
    table = pd.concat([lane.table.assign(track=label) for label, lane, _ in lanes], ignore_index=True)
    x = positions(table, unit)
    plot = framed(
        layers,
        f"Position on chromosome {chrom} ({unit})",
        HEIGHTS[painting],
        height=340,
        zoom_y=False,
        yticks=sorted(ticks),
        xlim=(x.min(), max(x.max(), x.min() + 1)),
        ylim=(bottom - rug, (len(lanes) - 1) * pitch + 1.03),
    )
    return Figure(plot, table)


def _rows_on(run: Run, chrom: str) -> Any:
    rows = chromosome_slices(run.local.loci)[chrom]
    return np.arange(rows.start, rows.stop)


def karyogram(run: Run, person: str, painting: str = "auto", unit: str = "cM") -> Figure:
    """Karyogram: every ancestry, by haplotype or in proportions. Click a chromosome for its track."""
    painting = "haplotypes" if chosen_painting(run, painting) == "haplotypes" else "ancestries"
    table, values = painted(run, person, thinned_rows(run.local.loci, GRID_CM), painting)
    x, chromosomes, canvas = positions(table, unit), chromosome_slices(table), Canvas(run, painting)
    for lane, rows in enumerate(chromosomes.values()):
        canvas.add(x[rows], values[..., rows], -lane - 0.36, 0.72)
    plot = framed(
        canvas.layers(),
        f"Position ({unit})",
        "Chromosome",
        height=min(140 + 40 * len(chromosomes), 440),
        yticks=[(-lane, chrom) for lane, chrom in enumerate(chromosomes)],
        xlim=(0, x.max() + 1),
        ylim=(0.4 - len(chromosomes), 0.6),
        fontsize={"yticks": "10px"},
    )
    proportions = ", ".join(f"{name} {proportion:.1%}" for name, proportion in run.shares.loc[person].items())
    return Figure(plot, table, f"{person}: {proportions}", title=person)


def karyogram_chromosome(run: Run, y: float) -> str:
    """The chromosome drawn at height `y` of a karyogram."""
    names = list(chromosome_slices(run.grid.loci))
    return names[int(np.clip(round(-y), 0, len(names) - 1))]


def people_found(run: Run, search: str = "", chosen: Sequence[str] = (), page: int = 0) -> Listing:
    """People: click a row to see that person, or Shift-click to add them to the tracks."""
    everyone = run.people.index
    rows = np.arange(len(everyone))
    if words := search.split():  # a pasted id may bring spaces, or be a family's and a person's
        rows = rows[everyone.str.contains(r"[\s_]+".join(map(re.escape, words)), case=False)]
    start = page % max(-(-len(rows) // LISTED), 1) * LISTED
    listed = rows[start : start + LISTED]
    shown = run.shares.iloc[listed].map("{:.0%}".format)
    shown.insert(0, "Id", shown.index, allow_duplicates=True)
    people = run.people.iloc[listed]
    shown.insert(
        shown.shape[1],
        "Generations",
        people["generations"].map(lambda value: fixed(value, 1)),
        allow_duplicates=True,
    )
    if "flag" in people and people["flag"].astype(bool).any():
        shown.insert(shown.shape[1], "Flag", people["flag"], allow_duplicates=True)
    caption = f"{start + 1:,} to {start + len(listed):,} of {len(rows):,}" if len(rows) else "No id matches."
    table = pd.concat([run.shares, run.people], axis=1).iloc[rows].rename_axis("id").reset_index()
    return Listing(table, shown, caption, tuple(chosen))
