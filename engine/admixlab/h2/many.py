"""The results of several traits."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from admixlab.h2.length_fits import length_fits
from admixlab.h2.result import Heritability, save_files
from admixlab.runtime.outputs import FilePath


@dataclass(frozen=True, eq=False, repr=False)
class Heritabilities(Mapping[str, Heritability]):
    """Several traits' results: a mapping from each name to its `Heritability`.

    `table` has a row for each trait, and `chromosomes` their mean (Zaitlen's figure 2).
    """

    results: dict[str, Heritability]

    def __getitem__(self, trait: str) -> Heritability:
        return self.results[trait]

    def __iter__(self) -> Iterator[str]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def at(self, fstc: float, fstc_se: float = 0.0) -> "Heritabilities":
        return Heritabilities({name: result.at(fstc, fstc_se) for name, result in self.items()})

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each trait, with the single values of its summary."""
        summaries = [result.summary() for result in self.values()]
        rows = [{key: v for key, v in row.items() if not isinstance(v, dict | list)} for row in summaries]
        return pd.DataFrame(rows)

    def forest(self) -> pd.DataFrame:
        return pd.concat([result.forest() for result in self.values()], ignore_index=True)

    @cached_property
    def chromosomes(self) -> pd.DataFrame:
        """The mean over traits. Its standard errors take the traits to be independent."""
        return _mean_over_traits([result.chromosomes for result in self.values()])

    @cached_property
    def regions(self) -> pd.DataFrame:
        return _mean_over_traits([result.regions for result in self.values()])

    def length_fits(self, regions: bool = False) -> pd.DataFrame:
        """Lines through the mean over traits."""
        return length_fits(self.regions if regions else self.chromosomes)

    def summary(self) -> dict[str, Any]:
        traits = [result.summary() for result in self.values()]
        return {"traits": traits, "length_fits": self.length_fits().to_dict("index")}

    def save(self, prefix: FilePath) -> list[Path]:
        """The files of one trait, with a `trait` column; PREFIX.h2.tsv; and the means over traits."""
        each = [
            {name: table.assign(trait=trait) for name, table in result.tables().items()}
            for trait, result in self.items()
        ]
        tables = {name: pd.concat([one[name] for one in each]) for name in each[0]}
        tables |= {"h2": self.table, "mean.chromosomes": self.chromosomes, "mean.regions": self.regions}
        return save_files(prefix, self.summary(), tables)

    def describe(self) -> str:
        return "\n\n".join(result.describe() for result in self.values())

    def _repr_html_(self) -> str:
        return self.forest().drop(columns="key").to_html(index=False, float_format="{:.3f}".format)

    def __repr__(self) -> str:
        return "\n".join(map(repr, self.values()))


def _mean_over_traits(tables: list[pd.DataFrame]) -> pd.DataFrame:
    if tables[0].empty:
        return tables[0]
    stacked = pd.concat(tables)
    labels = list(stacked.filter(["chrom", "cm", "name", "start_bp", "end_bp"]))
    parts = stacked.assign(
        h2_se=stacked["h2_se"] ** 2, h2_local_se=stacked["h2_local_se"] ** 2, weight=1 / stacked["weight"]
    ).groupby(labels, sort=False)
    mean, traits = parts[["h2", "h2_se", "h2_local", "h2_local_se", "weight"]].mean(), parts.size()
    return mean.assign(
        h2_se=np.sqrt(mean["h2_se"] / traits),
        h2_local_se=np.sqrt(mean["h2_local_se"] / traits),
        weight=traits / mean["weight"],
    ).reset_index()
