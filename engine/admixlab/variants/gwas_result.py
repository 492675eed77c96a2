"""The result of association, and reopening it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from admixlab.io.result_files import read_summary
from admixlab.io.text import open_bytes
from admixlab.io.writing import unguarded, write_results
from admixlab.runtime.arrays import Array, Floats
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.wording import shareable

GENOME_WIDE_P = 5e-8
HIT_REACH_BP, HITS_SHOWN = 1_000_000, 10
_TEXT = ["chrom", "id", "ref", "alt"]


@dataclass(frozen=True, eq=False, repr=False)
class Gwas:
    """One trait's association, of one cohort or combined. `al.open_result` reopens what `save` wrote.

    Attributes
    ----------
    table : pandas.DataFrame
        chrom, bp, id, ref, alt and n; af_NAME, beta_NAME, se_NAME and p_NAME for each ancestry; beta, se and
        p of one shared effect; p_joint and p_heterogeneity. Effects and frequencies are of alt. For
        meta-analysis: copies_NAME, an ancestry's haplotypes, and r_NAME_NAME, two effects' correlation.
    trait : str
        Its name.
    ancestries : tuple of str
        Their names.
    people, cases : int
        Those analysed. A quantitative trait has None for cases; a binary one's effects are log odds ratios.
    untested : dict
        For each column of p, how many are missing, by reason.
    left_out : dict
        The records that have no row, by reason.
    build : str or None
        The genome build, if it is known.
    settings : dict
        The settings used.
    notes, caveats : tuple of str
        All that a reader should know, and the part of it that casts doubt on the run.
    """

    table: pd.DataFrame
    trait: str
    ancestries: tuple[str, ...]
    people: int
    cases: int | None
    untested: dict[str, dict[str, int]] = field(default_factory=dict)
    left_out: dict[str, int] = field(default_factory=dict)
    build: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    caveats: tuple[str, ...] = ()

    @cached_property
    def inflation(self) -> dict[str, float]:
        """For each column of p, its median as a chi-square of one degree of freedom, over that expected."""
        columns = ["p", "p_joint", "p_heterogeneity", *(f"p_{name}" for name in self.ancestries)]
        medians = self.table[columns].median().dropna()
        return (special.chdtri(1, medians) / special.chdtri(1, 0.5)).to_dict()

    @cached_property
    def hits(self) -> pd.DataFrame:
        """Rows whose p or p_joint is under 5e-8 and the least within 1 Mb, strongest first."""
        best = np.fmin(self.table["p"], self.table["p_joint"])
        passing = self.table.loc[best[best < GENOME_WIDE_P].sort_values(kind="stable").index]
        chrom, bp, leads = pd.factorize(passing["chrom"])[0], passing["bp"].to_numpy(), []
        left = np.arange(len(passing))
        while len(left):
            leads.append(lead := left[0])
            left = left[(chrom[left] != chrom[lead]) | (np.abs(bp[left] - bp[lead]) > HIT_REACH_BP)]
        return passing.iloc[leads]

    def summary(self) -> dict[str, Any]:
        stored = {each.name: getattr(self, each.name) for each in fields(self)[1:]}
        found = {"variants": len(self.table), "inflation": self.inflation, "hits": self.hits}
        return stored | found | {"notes": shareable(self.notes)}

    def files(self) -> dict[str, Any]:
        """What `save` writes, by the ending of each file's name."""
        return {".gwas.tsv.gz": self.table, ".gwas.json": self.summary()}

    def save(self, prefix: FilePath) -> list[Path]:
        """Write PREFIX.gwas.tsv.gz and PREFIX.gwas.json, and return their paths."""
        return write_results(prefix, self.files())

    def describe(self) -> str:
        groups = "" if self.cases is None else f" ({self.cases:,} cases)"
        lines = [f"{self.trait}: {len(self.table):,} variants tested in {self.people:,} people{groups}."]
        if self.inflation:
            lines.append(
                f"Inflation: {', '.join(f'{name} {by:.2f}' for name, by in self.inflation.items())}."
            )
        lines += [
            f"Hit at {hit.chrom}:{hit.bp:,} ({hit.id}): ALT's effect {hit.beta:.3g} (s.e. {hit.se:.2g}),"
            f" p = {hit.p:.2g}; joint p = {hit.p_joint:.2g}."
            for hit in self.hits[:HITS_SHOWN].itertuples()
        ]
        if len(self.hits) > HITS_SHOWN:
            lines.append(f"There are {len(self.hits) - HITS_SHOWN:,} more hits.")
        if self.hits.empty:
            lines.append(f"No shared or joint p is under {GENOME_WIDE_P:g}.")
        counted = {"Records left out": self.left_out}
        counted |= {f"{column} is NA": reasons for column, reasons in self.untested.items()}
        lines += [
            f"{what}: {'; '.join(f'{number:,} ({reason})' for reason, number in reasons.items())}."
            for what, reasons in counted.items()
            if reasons
        ]
        return "\n".join([*lines, *self.notes])

    __repr__ = describe


def gwas_table(
    variants: pd.DataFrame,
    names: Sequence[str],
    people: Array,
    frequencies: Floats,
    copies: Floats,
    tests: Floats,
    correlations: Floats,
) -> pd.DataFrame:
    """`tests` is [variant, test, (effect, s.e. and p)], of each ancestry, shared, joint and heterogeneity."""
    columns, count, keys = {"n": people}, len(names), ("beta", "se", "p")
    for k, name in enumerate(names):
        columns[f"af_{name}"] = frequencies[:, k].astype(np.float32)
        columns |= {f"{key}_{name}": tests[:, k, field] for field, key in enumerate(keys)}
    columns |= {key: tests[:, count, field] for field, key in enumerate(keys)}
    columns |= {"p_joint": tests[:, count + 1, 2], "p_heterogeneity": tests[:, count + 2, 2]}
    columns |= {f"copies_{name}": copies[:, k].astype(np.float32) for k, name in enumerate(names)}
    for j, k in combinations(range(count), 2):
        columns[f"r_{names[j]}_{names[k]}"] = correlations[:, j, k].round(4).astype(np.float32)
    return pd.concat([variants[["chrom", "bp", "id", "ref", "alt"]], pd.DataFrame(columns)], axis=1)


def open_gwas(prefix: str) -> Gwas:
    summary = read_summary(f"{prefix}.gwas.json")
    with open_bytes(Path(f"{prefix}.gwas.tsv.gz")) as handle:
        kinds = dict.fromkeys(_TEXT, object) | {"bp": np.int64, "n": np.int64}
        table = pd.read_csv(handle, sep="\t", dtype=kinds, na_values=["NA"], keep_default_na=False)
    if len(table) != summary["variants"]:
        raise ValueError("the table and its summary differ")
    table[_TEXT] = table[_TEXT].fillna("NA").map(unguarded)
    table = table.astype({name: float for name in table if name not in kinds})
    stored = {each.name: summary[each.name] for each in fields(Gwas)[1:]}
    stored |= {name: tuple(stored[name]) for name in ("ancestries", "notes", "caveats")}
    return Gwas(table, **stored)
