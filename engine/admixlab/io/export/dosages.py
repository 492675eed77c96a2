"""Tables of each person's global ancestry, and of expected copies along the genome."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.core.local_ancestry import CERTAIN
from admixlab.core.run import Run
from admixlab.io.compressing import gzip_member
from admixlab.io.export.naming import Naming
from admixlab.io.export.wide import BLOCK_CELLS, cell_table, header_line, wide_lines
from admixlab.runtime import progress
from admixlab.runtime.arrays import Array, Integers, slices
from admixlab.runtime.parallel import imap

BLOCK_PEOPLE, HELD_CELLS = 1024, 2**27
# Dosages are multiples of 1/255, which three decimals tell apart.
_DOSAGES = cell_table(f"{round(step / CERTAIN, 3):g}" for step in range(2 * CERTAIN + 1))


def global_table(run: Run) -> pd.DataFrame:
    """id, each ancestry's proportion and its sd, generations and their sd, then the rest of `run.people`."""
    proportions = [
        column
        for name in run.ancestries
        for column in (run.shares[name], run.shares_sd[name].rename(f"{name}_sd"))
    ]
    generations = ["generations", "generations_sd"]
    naming = Naming.of(run)
    table = pd.concat([*proportions, run.people[generations], run.people.drop(columns=generations)], axis=1)
    table, family = table.iloc[naming.people], naming.table["family"]
    ids = pd.Series(naming.ids, table.index, name="id")
    return pd.concat([ids, table, family] if (family != "").any() else [ids, table], axis=1)


def write_dosages(run: Run, ancestry: int, path: Path) -> None:
    loci = run.local.loci[["chrom", "bp", "cm"]]
    naming = Naming.of(run)
    loci = loci.assign(chrom=loci["chrom"].map(naming.chromosomes))
    with path.open("wb") as handle:
        handle.write(gzip_member(header_line([*loci.columns, *naming.ids])))
        for rows in slices(len(loci), min(HELD_CELLS // len(run.people) + 1, 1024)):
            steps = np.empty((rows.stop - rows.start, len(run.people)), np.uint16)
            read = partial(_read_steps, run, ancestry, rows, steps, naming.columns(run))
            list(imap(read, slices(len(run.people), BLOCK_PEOPLE), local=True))
            lines = partial(_dosage_lines, loci.iloc[rows], steps)
            handle.writelines(imap(lines, slices(len(steps), BLOCK_CELLS // len(run.people) + 1), local=True))
            progress.report(
                f"Writing dosages ({ancestry + 1} of {len(run.ancestries)})", rows.stop, len(loci)
            )


def _read_steps(run: Run, ancestry: int, rows: slice, steps: Array, columns: Integers, people: slice) -> None:
    steps[:, columns[people]] = (
        np.rint(run.local.dosage(ancestry, people, rows) * CERTAIN).astype(np.uint16).T
    )


def _dosage_lines(loci: pd.DataFrame, steps: Array, rows: slice) -> bytes:
    return gzip_member(wide_lines(loci.iloc[rows], _DOSAGES, steps[rows]))
