"""Tracts as `Calls` has them, and turning them into rows of calls and back.

Where the calls were made at markers they also have MARKER_COLUMNS: how many of the chromosome's markers lie
before the tract, and before or in it.
"""

import numpy as np

from admixlab.runtime.arrays import Array, Floats, Integers
from admixlab.runtime.memory import require_memory
from admixlab.runtime.pieces import Columns, taken

UNCALLED = -1
CLOSING_BP = 2**31 - 2  # where an exported .msp.tsv has an empty window, to end a chromosome
MOST_ANCESTRIES = 127
MARKER_COLUMNS = ["markers_before", "markers_through"]
BYTES_PER_TRACT = 150  # while a chromosome's are put in order
IMPORT_FEWER = "Import fewer people or chromosomes at once, or use a larger machine."


def require_room_for(tracts: float, source: object) -> None:
    require_memory(BYTES_PER_TRACT * tracts, f"Importing {source}", IMPORT_FEWER)


def numbered_tracts(rows: Integers, labels: Integers, **positions: Integers) -> Columns:
    """Those with a call. Row 2i + h is haplotype h of person i; a label is a place among the ancestries."""
    columns: Columns = {"row": rows.astype(np.int32), "label": labels.astype(np.int8)}
    for name, values in positions.items():
        columns[name] = values.astype(np.int32 if name in MARKER_COLUMNS else np.int64, copy=False)
    called = labels != UNCALLED
    return columns if called.all() else taken(columns, called)


def tracts_from_switches(
    rows: Integers, labels: Array, firsts: Integers, cells: tuple[Integers, Integers], before: Integers | None
) -> Columns:
    """Numbered tracts, given the cell at which each starts, in order of row and then start.

    cells: each one's first and last base. before: the markers before each cell, and then all, if known.
    """
    starts, ends = cells
    stops = np.where(np.diff(rows, append=-1) == 0, np.roll(firsts, -1), len(starts))
    counts = {} if before is None else {"markers_before": before[firsts], "markers_through": before[stops]}
    return numbered_tracts(rows, labels, start_bp=starts[firsts], end_bp=ends[stops - 1], **counts)


def cells_around(bp: Integers) -> tuple[Integers, Integers]:
    """The first and last base that is nearest to each position, between the outermost two."""
    starts = np.append(bp[:1], (bp[:-1] + bp[1:]) // 2 + 1)
    return starts, np.append(starts[1:] - 1, bp[-1:])


def paint(rows: Integers, firsts: Integers, stops: Integers, labels: Array, shape: tuple[int, int]) -> Array:
    """int8 calls of this shape, with each label at [row, first:stop] and UNCALLED elsewhere.

    The runs are in order of row and then start, and do not overlap.
    """
    edges = (np.stack([firsts, stops], axis=1) + rows[:, None] * shape[1]).ravel()
    values = np.full(len(edges) + 1, UNCALLED, np.int8)
    values[1::2] = labels
    return np.repeat(values, np.diff(edges, prepend=0, append=shape[0] * shape[1])).reshape(shape)


def largest(values: Floats) -> tuple[Array, Floats]:
    """Where the largest is along the short first axis, and its value. `argmax` is far slower there."""
    top = values.max(axis=0)
    where = np.zeros(top.shape, np.int8)
    for index in range(1, len(values)):
        np.maximum(where, (values[index] == top) * np.int8(index), out=where)
    return where, top
