"""One chromosome's calls from all the files: checked against each other, and placed on a genetic map."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from admixlab.core.chromosomes import plain_name
from admixlab.io.calls.layout import CallPart, Layout, Probabilities
from admixlab.io.calls.tracts import MARKER_COLUMNS
from admixlab.io.maps import GeneticMap, map_needed
from admixlab.io.summary import Summary
from admixlab.runtime.arrays import Array, Floats, Integers, Mask
from admixlab.runtime.errors import InputError
from admixlab.runtime.pieces import Columns, Piece, Readable, Store, joined, taken
from admixlab.runtime.wording import shown

ROUNDING_CM = 0.05  # files round their genetic positions, each in its own way
LEAST_CM_PER_BP = 3e-8
LONGEST_CM = 20_000


@dataclass(frozen=True, eq=False)
class Chromosome:
    """`tracts` are in order of row and start, and do not overlap. They also have `start_cm` and `end_cm`.

    They may be on disk, so take them `loaded` to use them more than once.
    """

    name: str
    input_name: str
    tracts: Piece
    loci: pd.DataFrame
    span_cm: float
    probabilities: list[Probabilities]
    markers: Floats  # [person, ancestry]; all zero unless every file says how many its calls cover

    def loaded(self) -> "Chromosome":
        return replace(self, tracts=Piece.of(dict(self.tracts)))

    def in_bp(self) -> Piece:
        """As `Calls` has them."""
        return self.tracts.chosen([name for name in self.tracts if not name.endswith("_cm")])

    @property
    def rows(self) -> Integers:
        return self.tracts["row"]

    @property
    def labels(self) -> Array:
        return self.tracts["label"]

    @property
    def start_cm(self) -> Floats:
        return self.tracts["start_cm"]

    @property
    def end_cm(self) -> Floats:
        return self.tracts["end_cm"]


def join_parts(name: str, parts: list[CallPart], layout: Layout, store: Store) -> Chromosome:
    tracts = _ordered_tracts(parts, layout)
    chrom = plain_name(parts[0].chrom)
    genetic_map = layout.genetic_map or GeneticMap(str(parts[0].path), {chrom: _own_positions(parts)})
    start_cm, end_cm = (genetic_map.cm(chrom, tracts[column]) for column in ("start_bp", "end_bp"))
    if end_cm.max() > LONGEST_CM:
        raise InputError(
            f"{parts[0].path} reaches {end_cm.max():,.0f} cM on chromosome {name}, as no chromosome does."
            " Check its positions, and the map."
        )
    first, last = (round(cm / layout.spacing) for cm in (start_cm.min(), end_cm.max()))
    cm = np.arange(first, last + 1) * layout.spacing
    bp = genetic_map.bp(chrom, cm).clip(tracts["start_bp"].min(), tracts["end_bp"].max())
    tracts |= {"start_cm": start_cm.astype(np.float32), "end_cm": end_cm.astype(np.float32)}
    return Chromosome(
        name,
        parts[0].chrom,
        store.kept(tracts),
        pd.DataFrame({"chrom": name, "bp": bp, "cm": cm}),
        float(tracts["end_cm"].max() - tracts["start_cm"].min()),
        [part.probabilities for part in parts if part.probabilities],
        _markers_by_ancestry(parts, layout),
    )


def with_one_x(parts: list[CallPart], males: Mask, summary: Summary) -> list[CallPart]:
    """Without the second X of the males who have two, as callers that need diploid input write them."""
    called = np.zeros((len(males), 2), bool)
    for part in parts:
        called.ravel()[part.tracts["row"]] = True
    spare = np.column_stack([np.zeros_like(males), males & called.all(axis=1)])
    summary.count("males whose X was written twice, and is taken once", spare.sum())
    if not males.any() and called.all():
        summary.notes.append("Everyone has calls on two copies of X. If some are male, give their sexes.")

    def kept(part: CallPart) -> CallPart:
        rows, given = ~spare.ravel()[part.tracts["row"]], part.probabilities
        given = given and replace(given, totals=given.totals * ~spare[given.people, :, None])
        return replace(part, tracts=taken(part.tracts, rows), probabilities=given)

    return [kept(part) for part in parts]


def by_person_and_ancestry(tracts: Readable, weights: Array, shape: tuple[int, ...]) -> Floats:
    cells = np.ravel_multi_index((tracts["row"] // 2, tracts["label"]), shape)
    return np.bincount(cells, weights, shape[0] * shape[1]).astype(float).reshape(shape)


def _markers_by_ancestry(parts: list[CallPart], layout: Layout) -> Floats:
    markers = np.zeros((len(layout.people), len(layout.ancestries)))
    if all(MARKER_COLUMNS[0] in part.tracts for part in parts):
        if hard := [part.tracts for part in parts if not part.probabilities]:
            tracts = joined(hard, ["row", "label", *MARKER_COLUMNS])
            before, through = (tracts[name] for name in MARKER_COLUMNS)
            markers += by_person_and_ancestry(tracts, (through - before).clip(min=0), markers.shape)
        for given in filter(None, (part.probabilities for part in parts)):
            markers[given.people] += given.totals.sum(axis=1)
    return markers


def _ordered_tracts(parts: list[CallPart], layout: Layout) -> Columns:
    tracts = joined([part.tracts for part in parts])
    rows = tracts["row"]
    order = np.lexsort([tracts["end_bp"], tracts["start_bp"], rows])
    tracts, continued = taken(tracts, order), np.diff(rows[order], append=-1) == 0
    starts, ends = tracts["start_bp"], tracts["end_bp"]
    next_starts = np.roll(starts, -1)
    overlapping = continued & (ends > next_starts)
    if overlapping.any():
        at = overlapping.argmax()
        owners = np.searchsorted(np.cumsum([part.size for part in parts]), order[at : at + 2], "right")
        files = " and ".join(dict.fromkeys(str(parts[owner].path) for owner in owners))
        raise InputError(
            f"{shown(layout.people[rows[order[at]] // 2])} is called twice at"
            f" {parts[0].chrom}:{next_starts[at]}, in {files}. Give each person's calls once: of an .msp.tsv"
            " and its .fb.tsv, only one."
        )
    # Where one tract ends on the base that starts the next, the base is the later one's.
    ends = np.where(continued, np.minimum(ends, next_starts - 1), ends)
    return taken(tracts | {"end_bp": ends}, ends >= starts)


def _own_positions(parts: list[CallPart]) -> tuple[Floats, Floats]:
    """A map from the genetic positions in the files."""
    known = pd.DataFrame(joined([part.positions for part in parts if part.positions]), copy=False)
    known = known.groupby("bp")["cm"].max()
    bp, cm = known.index.to_numpy(float), np.maximum.accumulate(known.to_numpy())
    path, chrom = parts[0].path, parts[0].chrom
    falls = known.to_numpy() < np.maximum(cm - ROUNDING_CM, 0)
    if falls.any():
        others = " and the other files" * (len(parts) > 1)
        raise map_needed(
            f"The genetic positions in {path}{others} decrease at {chrom}:{bp[falls.argmax()]:.0f}."
        )
    if bp[-1] - bp[0] > 1e7 and cm[-1] - cm[0] < LEAST_CM_PER_BP * (bp[-1] - bp[0]):
        raise map_needed(
            f"The genetic positions in {path} span {cm[-1] - cm[0]:g} in {(bp[-1] - bp[0]) / 1e6:.0f} Mb of"
            f" chromosome {chrom}, so they are not cM."
        )
    return bp, cm
