"""The kinship of local ancestry, in GCTA's binary format."""

from functools import partial
from pathlib import Path

import numpy as np

from admixlab.core.ancestry_kinship import AncestryKinship
from admixlab.io.export.naming import Naming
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


def _triangle(standardised: Floats, block: slice) -> Floats:
    rows = standardised[block] @ standardised[: block.stop].T
    return np.concatenate([row[:length] for length, row in enumerate(rows, block.start + 1)], dtype="<f4")
