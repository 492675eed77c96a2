"""The result of a meta-analysis of heritability."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from admixlab.io.writing import write_results
from admixlab.runtime.outputs import FilePath


@dataclass(frozen=True, eq=False, repr=False)
class Meta:
    """Heritability, combined over cohorts. It pickles, and `al.open_result` reopens what `save` wrote.

    Attributes
    ----------
    cohorts : pandas.DataFrame
        trait, key (such as h2), cohort, value, se, low, high, weight (its proportion of the total), and
        scale: liability, observed (of cases and controls), or trait.
    combined : pandas.DataFrame
        trait, key, value, se, low, high, scale and cohorts; Cochran's q, p_heterogeneity and i2; and
        DerSimonian and Laird's tau2, random_value and random_se.
    notes : tuple of str
        What casts doubt on a cohort's run, and what was assumed in combining them.
    """

    cohorts: pd.DataFrame
    combined: pd.DataFrame
    notes: tuple[str, ...] = ()

    def forest(self) -> pd.DataFrame:
        """Each trait's cohorts, and then their combination as the cohort `combined`."""
        table = pd.concat([self.cohorts, self.combined.assign(cohort="combined")], ignore_index=True)
        order = table.groupby(["trait", "key"], sort=False).ngroup().argsort(kind="stable")
        return table.iloc[order].reset_index(drop=True)

    def summary(self) -> dict[str, Any]:
        """For one trait, the keys of a cohort's summary too."""
        values: dict[str, Any] = {}
        if self.combined["trait"].nunique() == 1:
            for row in self.combined.itertuples():
                values |= {"trait": row.trait, row.key: row.value, f"{row.key}_se": row.se}
            values |= self.combined.iloc[0][["cohorts", "q", "p_heterogeneity", "i2"]].to_dict()
        return values | {"combined": self.combined.to_dict("records"), "notes": list(self.notes)}

    def save(self, prefix: FilePath) -> list[Path]:
        """Write PREFIX.meta.json and PREFIX.meta.tsv, and return their paths."""
        return write_results(prefix, {".meta.json": self.summary(), ".meta.tsv": self.forest()})

    def describe(self) -> str:
        lines = [
            f"{row.trait}, {row.key}: {row.value:.3f} (s.e. {row.se:.3f}) from "
            + (
                f"{row.cohorts} cohorts; heterogeneity p {row.p_heterogeneity:.2g}"
                if row.cohorts > 1
                else "1 cohort"
            )
            for row in self.combined.itertuples()
        ]
        return "\n".join([*lines, *self.notes])

    __repr__ = describe
