"""Tracts as BED, and as RFMix's .msp.tsv."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.core.run import Run
from admixlab.io.calls.tracts import MARKER_COLUMNS, UNCALLED, paint
from admixlab.io.export.hard_calls import chromosome_tracts
from admixlab.io.export.wide import BLOCK_CELLS, cell_table, header_line, wide_lines
from admixlab.io.writing import CELLS_PER_BLOCK, table_text
from admixlab.runtime.arrays import Array, Floats, Integers, slices
from admixlab.runtime.outputs import require_disk
from admixlab.runtime.parallel import imap

# Tables of tracts leave out the bases between two markers. Only a longer gap is a stretch with no call.
LONGEST_CLOSED_GAP_CM = 1.0


def write_bed(run: Run, path: Path) -> None:
    with path.open("wb") as handle:
        for loci, tracts in chromosome_tracts(run):
            tracts = tracts.sort_values("start_bp", kind="stable")
            table = pd.DataFrame(
                {
                    "#chrom": tracts["chrom"],
                    "chromStart": tracts["start_bp"] - 1,
                    "chromEnd": tracts["end_bp"],
                    **tracts[["ancestry", "id", "haplotype"]],
                    "start_cm": _cm(loci, tracts["start_bp"]),
                    "end_cm": _cm(loci, tracts["end_bp"]),
                    **tracts.filter(MARKER_COLUMNS),
                }
            )
            for rows in slices(len(table), CELLS_PER_BLOCK // table.shape[1]):
                handle.write(table_text(table.iloc[rows], header=not handle.tell()).encode())


def write_msp(run: Run, path: Path) -> None:
    if run.tracts is not None:  # where everyone switches at places of their own, the size is quadratic
        windows = run.tracts.groupby("chrom", observed=True)["start_bp"].nunique().sum()
        work = f"An .msp.tsv of {windows:,} windows"
        require_disk(path, 4 * len(run.people) * windows, work, "Export the tracts as bed instead.")
    codes = [f"{name}={code}" for code, name in enumerate(run.ancestries)]
    haplotypes = [f"{person}.{haplotype}" for person in run.people.index for haplotype in (0, 1)]
    cells = cell_table(map(str, [*range(len(codes)), UNCALLED]))  # the last is where index -1 points
    with path.open("wb") as handle:
        handle.write(header_line([f"#Subpopulation order/codes: {codes[0]}", *codes[1:]]))
        handle.write(header_line(["#chm", "spos", "epos", "sgpos", "egpos", "n snps", *haplotypes]))
        for loci, tracts in chromosome_tracts(run):
            rows = 2 * run.people.index.get_indexer(tracts["id"]) + tracts["haplotype"].to_numpy()
            labels = pd.Index(run.ancestries).get_indexer(tracts["ancestry"]).astype(np.int8)
            starts = tracts["start_bp"].to_numpy()
            stops = _stops_over_gaps(loci, rows, starts, tracts["end_bp"].to_numpy() + 1)
            edges = np.union1d(starts, stops)
            runs = rows, *np.searchsorted(edges, [starts, stops]), labels
            lines = partial(_msp_lines, _windows(loci, tracts, edges), cells, len(haplotypes), runs)
            blocks = slices(len(edges) - 1, 4 * BLOCK_CELLS // len(haplotypes) + 1)
            handle.writelines(imap(lines, blocks, local=True))


def _cm(loci: pd.DataFrame, bp: Integers | pd.Series) -> Floats:
    return np.interp(bp, loci["bp"], loci["cm"])


def _stops_over_gaps(loci: pd.DataFrame, rows: Integers, starts: Integers, stops: Integers) -> Integers:
    next_starts = np.roll(starts, -1)
    short = _cm(loci, next_starts) - _cm(loci, stops) <= LONGEST_CLOSED_GAP_CM
    return np.where(short & (np.diff(rows, append=-1) == 0), next_starts, stops)


def _windows(loci: pd.DataFrame, tracts: pd.DataFrame, edges: Integers) -> pd.DataFrame:
    """As in RFMix's files, a window ends where the next starts, and the last at the last called base."""
    if MARKER_COLUMNS[0] in tracts:
        bp, first = np.unique(np.append(tracts["start_bp"], tracts["end_bp"] + 1), return_index=True)
        before = np.maximum.accumulate(tracts[MARKER_COLUMNS].to_numpy().T.ravel()[first])
        markers = np.rint(np.interp(edges, bp, before)).astype(int)
    else:
        markers = np.searchsorted(loci["bp"].clip(lower=1), edges)
    starts, ends = edges[:-1], np.append(edges[1:-1], edges[-1] - 1)
    return pd.DataFrame(
        {
            "chm": loci["chrom"].iloc[0],
            "spos": starts,
            "epos": ends,
            "sgpos": _cm(loci, starts),
            "egpos": _cm(loci, ends),
            "n snps": np.diff(markers),
        }
    )


def _msp_lines(
    windows: pd.DataFrame, cells: Array, haplotypes: int, runs: tuple[Array, ...], block: slice
) -> bytes:
    inside = np.flatnonzero((runs[1] < block.stop) & (runs[2] > block.start))
    rows, firsts, stops, labels = (column[inside] for column in runs)
    firsts, stops = np.clip([firsts, stops], block.start, block.stop) - block.start
    calls = paint(rows, firsts, stops, labels, (haplotypes, block.stop - block.start))
    return wide_lines(windows.iloc[block], cells, calls.T.copy())
