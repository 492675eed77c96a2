"""What is painted along a person's chromosomes: each haplotype, all the ancestries, or the copies of one."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from admixlab.core.run import Run
from admixlab.runtime.arrays import Floats, Integers
from admixlab.runtime.errors import InputError, Setting
from admixlab_dashboard.plots.style import GREY, ancestry_colours, band

BETWEEN_HAPLOTYPES = 0.08  # of a lane's height
LEVELS = 50  # no corner is drawn for a smaller change in a strip's height than one of these


class Painted(NamedTuple):
    """`values` are [strip, paint, locus]: a strip for each haplotype, or else one. `table` has them too."""

    table: pd.DataFrame
    values: Floats


def paintings_of(run: Run) -> list[str]:
    """Those that the run allows, the one that tells most first."""
    phased = run.haplotypes is not None or (run.calls is not None and run.calls.phased)
    unphased = ["ancestries", "copies"] if len(run.ancestries) > 2 else ["copies", "ancestries"]
    return ["haplotypes", *unphased] if phased else unphased


def chosen_painting(run: Run, painting: str) -> str:
    allowed = paintings_of(run)
    if painting not in ("auto", *allowed):
        cause = "This run has no calls by haplotype. Infer it from phased references, or give "
        raise InputError([cause, Setting("painting", "ancestries"), "."], "painting")
    return allowed[0] if painting == "auto" else painting


def painted(run: Run, person: str, rows: Integers, painting: str, ancestry: str | None = None) -> Painted:
    """At `rows` of the run's finest loci."""
    position = run.people.index.get_loc(person)
    one, loci = slice(position, position + 1), run.local.loci.iloc[rows].reset_index(drop=True)
    table = loci[["chrom", "bp", "cm"]].assign(id=person)
    if painting == "copies":
        chances = run.local.probabilities(run.ancestry_index(ancestry), one, rows)[0].T
        return Painted(table.assign(p0=chances[0], p1=chances[1], p2=chances[2]), chances[None, ::-1])
    copies = np.stack([run.local.dosage(index, one, rows)[0] for index in range(len(run.ancestries))])
    table = table.assign(**{f"copies_{name}": own for name, own in zip(run.ancestries, copies, strict=True)})
    if painting == "ancestries":
        return Painted(table, copies[None] / 2)
    chances = (
        run.haplotypes.probabilities(one, rows)[:, :, 0] if run.haplotypes else _called(run, person, loci)
    )
    columns = {
        f"haplotype{haplotype + 1}_{run.ancestries[index]}": chances[haplotype, index]
        for haplotype, index in np.ndindex(chances.shape[:2])
    }
    return Painted(table.assign(**columns), chances)


def _called(run: Run, person: str, loci: pd.DataFrame) -> Floats:
    """[haplotype, ancestry, locus], from hard calls."""
    assert run.calls is not None
    called, chroms, bp = (
        np.zeros((2, len(run.ancestries), len(loci))),
        loci["chrom"].to_numpy(str),
        loci["bp"].to_numpy(),
    )
    for chrom, tracts in run.calls.of_person(run.cohort.index.get_loc(person)).items():
        columns = (tracts[name] for name in ("row", "label", "start_bp", "end_bp"))
        for row, label, start, end in zip(*columns, strict=True):
            called[row % 2, label, (chroms == chrom) & (start <= bp) & (bp <= end)] = 1
    return called


def true_values(truth: Any, run: Run, table: pd.DataFrame, painting: str, ancestry: str) -> Floats:
    """As `Painted.values`, in one strip: a run may have put two haplotypes in either order."""
    position = truth.people.index.get_indexer(table["id"][:1])
    if painting == "copies":
        return np.eye(3)[truth.copies(table, ancestry, position)[0]].T[None, ::-1]
    return np.stack([truth.copies(table, name, position)[0] for name in run.ancestries])[None] / 2


def positions(table: pd.DataFrame, unit: str) -> Floats:
    return table["bp"].to_numpy() / 1e6 if unit == "Mb" else table["cm"].to_numpy()


class Canvas:
    """Lanes of stacked paints, with one layer for each paint. A `pinned` run's are in greys."""

    def __init__(self, run: Run, painting: str, ancestry: str | None = None, pinned: bool = False) -> None:
        colours = ancestry_colours(run.ancestries)
        paints = [(name, colour, 1.0) for name, colour in colours.items()]
        if painting == "copies":
            colour = colours[str(ancestry)]
            paints = [
                (f"2 copies of {ancestry}", colour, 1),
                ("1 copy", colour, 0.5),
                ("No copy", GREY, 0.16),
            ]
        greys = zip(paints, np.linspace(1, 0.16, len(paints)), strict=True)
        self._paints = (
            [(f"{label}, pinned", GREY, alpha) for (label, *_), alpha in greys] if pinned else paints
        )
        self._pieces: list[list[Any]] = [[] for _ in paints]

    def add(self, x: Floats, values: Floats, floor: float, height: float) -> None:
        """The first strip is the upper one, and its first paint the lowest."""
        gap = BETWEEN_HAPLOTYPES * height
        pitch = (height + gap) / len(values)
        for place, strip in enumerate(values[::-1]):
            changes = np.diff(np.round(strip * LEVELS)).any(axis=0)
            needed = np.append(True, changes) | np.append(changes, True)
            edges = floor + place * pitch + (pitch - gap) * np.cumsum([0 * x, *strip], axis=0)[:, needed]
            for index, pieces in enumerate(self._pieces):
                pieces.append((x[needed], *edges[index : index + 2]))

    def layers(self) -> list[Any]:
        each = zip(self._pieces, self._paints, strict=True)
        return [band(pieces, colour, label, alpha) for pieces, (label, colour, alpha) in each if pieces]
