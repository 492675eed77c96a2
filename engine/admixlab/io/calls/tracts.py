"""Tables of tracts, and turning them into rows of calls and back.

A run's table has `id`, `haplotype` (0 or 1), `chrom`, `start_bp`, `end_bp` (both inside the tract) and
`ancestry`. On the way there, a chromosome's columns have numbers for the names: `row` and `label`.
Where the calls were made at markers it also has MARKER_COLUMNS: how many of the chromosome's markers lie
before the tract, and before or in it.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from admixlab.runtime.arrays import Array, Floats, Integers
from admixlab.runtime.memory import require_memory

UNCALLED = -1
CLOSING_BP = 2**31 - 2  # where an exported .msp.tsv has an empty window, to end a chromosome
MOST_ANCESTRIES = 127
MARKER_COLUMNS = ["markers_before", "markers_through"]
BYTES_PER_TRACT = 80  # at the peak of an import, local ancestry apart
IMPORT_FEWER = "Import fewer people or chromosomes at once, or use a larger machine."
# Cheaper than a DataFrame, of which a file for each person would need one for each chromosome.
Columns = dict[str, Array]


def joined(pieces: Sequence[Columns]) -> Columns:
    """The columns that every piece has, end to end."""
    shared = [name for name in pieces[0] if all(name in piece for piece in pieces)]
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in shared}


def require_room_for(tracts: float, source: object) -> None:
    require_memory(BYTES_PER_TRACT * tracts, f"Importing {source}", IMPORT_FEWER)


def numbered_tracts(rows: Integers, labels: Integers, **positions: Integers) -> Columns:
    """Those with a call. Row 2i + h is haplotype h of person i; a label is a place among the ancestries."""
    columns: Columns = {"row": rows.astype(np.int32), "label": labels.astype(np.int8), **positions}
    columns |= {name: columns[name].astype(np.int32) for name in MARKER_COLUMNS if name in columns}
    called = labels != UNCALLED
    return {name: values[called] for name, values in columns.items()}


def named_tracts(
    tracts: pd.DataFrame, people: pd.Index, ancestries: Sequence[str], sizes: dict[str, int]
) -> pd.DataFrame:
    """A run's table from numbered tracts, whose positions it shares. `sizes` is each chromosome's rows."""
    rows, chromosomes = tracts["row"].to_numpy(), pd.Categorical(list(sizes), list(sizes))
    columns = {
        "id": pd.Categorical.from_codes(rows // 2, people),
        "haplotype": (rows % 2).astype(np.int8),
        "chrom": chromosomes.repeat(list(sizes.values())),
        **tracts.drop(columns=["row", "label"]),
        "ancestry": pd.Categorical.from_codes(tracts["label"], ancestries),
    }
    return pd.DataFrame(columns, copy=False)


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
