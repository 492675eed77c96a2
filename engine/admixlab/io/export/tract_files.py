"""Tracts as BED, and as RFMix's .msp.tsv."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.core.run import Run
from admixlab.io.calls.tracts import CLOSING_BP, MARKER_COLUMNS, UNCALLED
from admixlab.io.export.hard_calls import CallRuns, call_runs, chromosome_tracts, cm_at, runs_at, written_rows
from admixlab.io.export.naming import Naming
from admixlab.io.export.sites import Sites
from admixlab.io.export.wide import BLOCK_CELLS, cell_table, header_line, wide_lines
from admixlab.io.writing import CELLS_PER_BLOCK, table_text
from admixlab.runtime import progress
from admixlab.runtime.arrays import Array, Integers, slices
from admixlab.runtime.outputs import require_disk
from admixlab.runtime.parallel import imap
from admixlab.runtime.pieces import joined, taken


def write_bed(run: Run, copy_column: str, path: Path) -> None:
    naming = Naming.of(run)
    ids = pd.CategoricalDtype(naming.ids)
    with path.open("wb") as handle:
        for done, (chrom, name) in enumerate(naming.chromosomes.items(), 1):
            tracts = chromosome_tracts(run, chrom)
            tracts["row"] = written_rows(run, naming, tracts)
            order = np.lexsort([tracts["row"], tracts["start_bp"]])
            for rows in slices(len(order), CELLS_PER_BLOCK // 10):
                own = taken(tracts, order[rows])
                columns = {
                    "#chrom": name,
                    "chromStart": own["start_bp"] - 1,
                    "chromEnd": own["end_bp"],
                    "ancestry": pd.Categorical.from_codes(own["label"], run.ancestries),
                    "id": pd.Categorical.from_codes(own["row"] // 2, dtype=ids),
                    copy_column: own["row"] % 2,
                    "start_cm": cm_at(run, chrom, own["start_bp"]),
                    "end_cm": cm_at(run, chrom, own["end_bp"]),
                    **{each: own[each] for each in MARKER_COLUMNS if each in own},
                }
                handle.write(table_text(pd.DataFrame(columns), header=not handle.tell()).encode())
            progress.report("Writing tracts", done, len(naming.chromosomes))


def write_msp(run: Run, sites: Sites | None, path: Path) -> None:
    naming = sites.naming if sites else Naming.of(run)
    if run.calls:  # where everyone switches at places of their own, the size is quadratic
        count = sum(
            len(pd.unique(joined(own, ["start_bp"])["start_bp"])) for own in run.calls.tracts.values()
        )
        count = min(count, len(sites.markers)) if sites else count
        work = f"An .msp.tsv of {count:,} windows"
        require_disk(path, 4 * len(naming.people) * count, work, "Export the tracts as bed instead.")
    codes = [f"{name}={code}" for code, name in enumerate(run.ancestries)]
    haplotypes = [f"{person}.{haplotype}" for person in naming.ids for haplotype in (0, 1)]
    cells = cell_table(map(str, [*range(len(codes)), UNCALLED]))  # the last is where index -1 points
    chromosomes = [
        chrom for chrom in naming.chromosomes if not sites or (sites.markers["chrom"] == chrom).any()
    ]
    with path.open("wb") as handle:
        handle.write(header_line([f"#Subpopulation order/codes: {codes[0]}", *codes[1:]]))
        handle.write(header_line(["#chm", "spos", "epos", "sgpos", "egpos", "n snps", *haplotypes]))
        for done, chrom in enumerate(chromosomes, 1):
            edges, before, runs = _at_snps(run, sites, chrom) if sites else _at_switches(run, naming, chrom)
            # As in RFMix's files, a window ends where the next starts, and the file at its last called base.
            closed = done < len(chromosomes)
            starts, ends = edges[:-1], np.append(edges[1:-1], edges[-1] - (not closed))
            places = {
                "spos": starts,
                "epos": ends,
                "sgpos": cm_at(run, chrom, starts),
                "egpos": cm_at(run, chrom, ends),
            }
            windows = pd.DataFrame({"chm": naming.chromosomes[chrom], **places, "n snps": np.diff(before)})
            lines = partial(_msp_lines, windows, cells, runs)
            handle.writelines(
                imap(lines, slices(len(windows), 4 * BLOCK_CELLS // len(haplotypes) + 1), local=True)
            )
            if closed:  # at a SNP past the last window, Tractor would read on through the other chromosomes
                last = windows.iloc[-1:]
                empty = last.assign(
                    spos=CLOSING_BP, epos=CLOSING_BP + 1, sgpos=last["egpos"], **{"n snps": 0}
                )
                handle.write(wide_lines(empty, cells, runs.painted(slice(len(windows) - 1, len(windows)))))
            progress.report("Writing tracts", done, len(chromosomes))


def _at_snps(run: Run, sites: Sites, chrom: str) -> tuple[Integers, Integers, CallRuns]:
    """The edges of windows, the SNPs before each edge, and the calls by window."""
    bp = sites.on(chrom)["bp"].to_numpy()
    runs = runs_at(run, sites.naming, chrom, bp)
    before = np.unique(np.concatenate([[0, len(bp)], runs.firsts, runs.stops]))
    return np.append(bp, bp[-1] + 1)[before], before, _by_window(runs, before)


def _at_switches(run: Run, naming: Naming, chrom: str) -> tuple[Integers, Integers, CallRuns]:
    tracts = chromosome_tracts(run, chrom)
    runs = call_runs(run, naming, chrom, tracts)
    edges = np.union1d(runs.firsts, runs.stops)
    if MARKER_COLUMNS[0] in tracts:
        bp, first = np.unique(np.append(tracts["start_bp"], tracts["end_bp"] + 1), return_index=True)
        before = np.maximum.accumulate(np.concatenate([tracts[name] for name in MARKER_COLUMNS])[first])
        return edges, np.rint(np.interp(edges, bp, before)).astype(int), _by_window(runs, edges)
    loci = run.local.loci
    return (
        edges,
        np.searchsorted(loci["bp"][loci["chrom"] == chrom].clip(lower=1), edges),
        _by_window(runs, edges),
    )


def _by_window(runs: CallRuns, edges: Integers) -> CallRuns:
    return replace(runs, firsts=np.searchsorted(edges, runs.firsts), stops=np.searchsorted(edges, runs.stops))


def _msp_lines(windows: pd.DataFrame, cells: Array, runs: CallRuns, block: slice) -> bytes:
    return wide_lines(windows.iloc[block], cells, runs.painted(block))
