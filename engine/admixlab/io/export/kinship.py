"""The kinship of local ancestry in GCTA's binary format, and relatives in KING's and GCTA's sparse one."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from admixlab.core.ancestry_kinship import AncestryKinship
from admixlab.core.run import Run
from admixlab.io.export.naming import Naming
from admixlab.io.kinship import pairs_to_use
from admixlab.io.writing import write_table
from admixlab.runtime.arrays import Floats, slices
from admixlab.runtime.memory import require_memory
from admixlab.runtime.outputs import require_disk
from admixlab.runtime.parallel import imap

BLOCK_PEOPLE = 128


def write_grm(kinship: AncestryKinship, values: Path, counts: Path, ids: Path, covariate: Path) -> None:
    """The lower triangle by rows, as float32; the loci behind each entry; ids; and proportions."""
    people, loci = len(kinship.people), len(kinship.loci)
    require_disk(values, 4 * people**2, "The kinship", "Write it to a larger disk; h2 does not need it.")
    require_memory(4 * people * loci, "The kinship", "Use a machine with more memory.")
    standardised, blocks = np.empty((people, loci), np.float32), slices(people, BLOCK_PEOPLE)
    naming = Naming.of(kinship.run)
    columns = naming.columns(kinship.run)[kinship.people]
    order = np.argsort(columns)
    places = np.argsort(order)
    for block, rows in zip(blocks, imap(kinship.standardised, blocks, local=True), strict=True):
        standardised[places[block]] = rows
    with values.open("wb") as value_file, counts.open("wb") as count_file:
        for entries in imap(
            partial(_triangle, standardised), blocks, label="Writing the kinship", local=True
        ):
            value_file.write(entries.data)
            count_file.write(np.full_like(entries, loci).data)
    table = naming.plink_ids.iloc[columns[order]]
    write_table(table, ids, header=False)
    write_table(table.assign(proportion=kinship.proportions[order]), covariate, header=False)


def write_relatives(run: Run, king: Path, sparse: Path, ids: Path) -> None:
    """With the input's ids and order of people. The sparse matrix counts its rows from 0."""
    people, pairs = Naming.of(run).plink_ids, pairs_to_use(run)
    if pairs is None:
        pairs = pd.DataFrame({"first": [], "second": [], "relatedness": np.empty(0)})
    low, high = np.sort([people.index.get_indexer(pairs[side]) for side in ("first", "second")], axis=0)
    relatedness, own = pairs["relatedness"].to_numpy(), np.arange(len(people))
    table = pd.DataFrame(np.hstack(people.to_numpy()[[high, low]]), columns=["#FID1", "IID1", "FID2", "IID2"])
    write_table(table.assign(KINSHIP=relatedness / 2), king)
    cells = pd.DataFrame({"row": np.append(own, high), "column": np.append(own, low)})
    cells["value"] = np.append(np.ones(len(own)), relatedness)
    write_table(cells.sort_values(["row", "column"]), sparse, header=False)
    write_table(people, ids, header=False)


def _triangle(standardised: Floats, block: slice) -> Floats:
    rows = standardised[block] @ standardised[: block.stop].T
    return np.concatenate([row[:length] for length, row in enumerate(rows, block.start + 1)], dtype="<f4")
