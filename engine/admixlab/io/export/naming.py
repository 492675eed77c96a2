"""The order and the names that an export gives to people and chromosomes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from admixlab.core.run import Run
from admixlab.runtime.arrays import Integers


@dataclass(frozen=True, eq=False)
class Naming:
    """`people` are positions in the run, or -1 for a stranger. `chromosomes` maps our names to theirs."""

    people: Integers
    table: pd.DataFrame  # `family` and `input_id`
    chromosomes: dict[str, str]

    @classmethod
    def of(cls, run: Run) -> "Naming":
        """As in the run's input."""
        given, own = run.as_given, list(run.local.loci["chrom"].unique())
        table = pd.DataFrame({"family": given.families, "input_id": given.ids}, run.cohort.index)
        names = {
            name: given.chromosomes.get(name, name) for name in [*given.chromosomes, *own] if name in own
        }
        return cls(given.order, table.iloc[given.order], names)

    @property
    def ids(self) -> pd.Index:
        """For a file with one column of ids: with the family's, where only both tell people apart."""
        return pd.Index(self.table["input_id"]) if self.table["input_id"].is_unique else self.table.index

    @property
    def plink_ids(self) -> pd.DataFrame:
        family, own = self.table["family"], self.table["input_id"]
        return pd.DataFrame({"#FID": family.where(family != "", own), "IID": own})

    def columns(self, run: Run) -> Integers:
        """Where each of the run's people is written, or -1."""
        columns, known = np.full(len(run.cohort), -1), np.flatnonzero(self.people >= 0)
        columns[self.people[known]] = known
        return columns
