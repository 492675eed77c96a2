"""One person's ancestry along the genome."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from admixlab.core.genome import chromosome_slices
from admixlab.core.run import Run
from admixlab.runtime.arrays import Floats
from admixlab_dashboard.formatting import fixed
from admixlab_dashboard.plots.figure import Figure, Listing
from admixlab_dashboard.plots.style import GREY, ancestry_colours, band, framed, strokes

LANE = 1.3  # from one person's track to the next, where a track is 1 high
MOST_TICKS = 600
LISTED = 12


def tracks(
    run: Run,
    people: Sequence[str],
    chrom: str,
    ancestry: str | None = None,
    truth: Any = None,
    pinned: Run | None = None,
) -> Figure:
    """Ancestry tracks: the probabilities of two, one and no copies of the ancestry, at each position."""
    name = run.ancestries[run.ancestry_index(ancestry)]
    colour = ancestry_colours(run.ancestries)[name]
    lanes = []
    for person in people:
        lanes.append((person, _chances(run, person, chrom, name)))
        if pinned and person in pinned.people.index and name in pinned.ancestries:
            lanes.append((f"{person}, pinned", _chances(pinned, person, chrom, name)))
    lanes = [(label, table) for label, table in lanes if len(table)]
    pitch = LANE + (0.25 if truth else 0)
    stacks: list[list[Any]] = [[], [], []]
    ticks = []
    for place, (label, table) in enumerate(reversed(lanes)):
        floor = place * pitch
        _stack(stacks, table["cm"].to_numpy(), table[["p0", "p1", "p2"]].to_numpy(), floor, 1)
        ticks.append((floor + 0.5, label[-28:]))
        ticks += [(floor, "0"), (floor + 1, "1")] if len(lanes) < 4 and not truth else []
        if truth:
            position = truth.people.index.get_indexer(table["id"][:1])
            copies = truth.copies(table, name, position)[0]
            _stack(stacks, table["cm"].to_numpy(), np.eye(3)[copies], floor - 0.2, 0.12)
            ticks.append((floor - 0.14, "truth"))
    layers = [
        band(stacks[2], colour, f"2 copies of {name}"),
        band(stacks[1], colour, "1 copy", alpha=0.5),
        band(stacks[0], GREY, "No copy", alpha=0.16),
    ]
    bottom = -0.1 - (0.3 if truth else 0)
    rug = 0.06 * len(lanes) ** 0.8
    if run.inference:
        loci = run.inference.evidence.loci
        cm = loci["cm"].to_numpy()[chromosome_slices(loci).get(chrom, slice(0))]
        cm = cm[:: len(cm) // MOST_TICKS + 1]
        layers.append(strokes(cm, bottom - rug, cm, bottom, GREY))
        ticks.append((bottom - rug / 2, "markers" if run.markers else "windows"))
    table = pd.concat([table.assign(track=label) for label, table in lanes], ignore_index=True)
    plot = framed(
        layers,
        f"Position on chromosome {chrom} (cM)",
        "Probability (0 to 1 in each track)",
        height=340,
        zoom_y=False,
        yticks=sorted(ticks),
        xlim=(table["cm"].min(), max(table["cm"].max(), table["cm"].min() + 1)),
        ylim=(bottom - rug, (len(lanes) - 1) * pitch + 1.03),
    )
    return Figure(plot, table)


def _chances(run: Run, person: str, chrom: str, ancestry: str) -> pd.DataFrame:
    rows = chromosome_slices(run.local.loci).get(chrom, slice(0))
    position = run.people.index.get_loc(person)
    probabilities = run.local.probabilities(
        run.ancestry_index(ancestry), slice(position, position + 1), rows
    )[0]
    loci = run.local.loci.iloc[rows].reset_index(drop=True)
    return loci[["chrom", "bp", "cm"]].assign(
        id=person, p0=probabilities[:, 0], p1=probabilities[:, 1], p2=probabilities[:, 2]
    )


def _stack(stacks: list[list[Any]], cm: Floats, probabilities: Floats, floor: float, height: float) -> None:
    """Two copies lie at the bottom."""
    below = np.full(len(cm), floor)
    for copies in (2, 1, 0):
        above = below + height * probabilities[:, copies]
        stacks[copies].append((cm, below, above))
        below = above


def karyogram(run: Run, person: str) -> Figure:
    """Karyogram: the expected proportion of each ancestry. Click a chromosome for its track."""
    grid = run.grid
    position = run.people.index.get_loc(person)
    one = slice(position, position + 1)
    dosages = np.stack([grid.dosage(index, one)[0] for index in range(len(run.ancestries))])
    edges = np.cumsum(np.vstack([np.zeros(len(grid.loci)), dosages]), axis=0) / 2
    cm = grid.loci["cm"].to_numpy()
    chromosomes = chromosome_slices(grid.loci)
    layers = []
    for index, (name, colour) in enumerate(ancestry_colours(run.ancestries).items()):
        pieces = [
            (cm[rows], *(-lane - 0.36 + 0.72 * edges[index : index + 2, rows]))
            for lane, rows in enumerate(chromosomes.values())
        ]
        layers.append(band(pieces, colour, name))
    plot = framed(
        layers,
        "Position (cM)",
        "Chromosome",
        height=min(140 + 40 * len(chromosomes), 440),
        yticks=[(-lane, chrom) for lane, chrom in enumerate(chromosomes)],
        xlim=(0, cm.max() + 1),
        ylim=(0.4 - len(chromosomes), 0.6),
        fontsize={"yticks": "10px"},
    )
    copies = {f"copies_{name}": dosages[index] for index, name in enumerate(run.ancestries)}
    proportions = ", ".join(
        f"{name} {proportion:.1%}" for name, proportion in run.shares.iloc[position].items()
    )
    return Figure(plot, grid.loci.assign(**copies), f"{person}: {proportions}")


def karyogram_chromosome(run: Run, y: float) -> str:
    """The chromosome drawn at height `y` of a karyogram."""
    names = list(chromosome_slices(run.grid.loci))
    return names[int(np.clip(round(-y), 0, len(names) - 1))]


def people_found(run: Run, search: str = "", chosen: Sequence[str] = (), page: int = 0) -> Listing:
    """People: click a row to see that person, or Shift-click to add them to the tracks."""
    everyone = run.people.index
    rows = np.arange(len(everyone))
    if search:
        rows = rows[everyone.str.contains(search, case=False, regex=False)]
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
