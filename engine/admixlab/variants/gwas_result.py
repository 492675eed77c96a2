"""The result of association, and reopening it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property, partial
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
from admixlab.runtime.long_table import LongTable
from admixlab.runtime.memory import require_memory
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.wording import shareable

GENOME_WIDE_P = 5e-8
HIT_REACH_BP, HITS_SHOWN = 1_000_000, 10
BYTES_PER_CELL, ROWS_READ = 16, 16_384
LARGEST_Z, BINS_PER_Z = 40, 10_000
_TEXT = ["chrom", "id", "ref", "alt"]


@dataclass(frozen=True, eq=False, repr=False)
class Gwas:
    """One trait's association, of one cohort or combined. `al.open_result` reopens what `save` wrote.

    Attributes
    ----------
    stored : LongTable
        The rows, which wait in a temporary file. `table` has them all, and `select` and `blocks` some:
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

    stored: LongTable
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

    @property
    def variants(self) -> int:
        """How many rows there are."""
        return len(self.stored)

    @cached_property
    def table(self) -> pd.DataFrame:
        """Every row, in memory: about 400 bytes each. For millions of variants use `select` or `blocks`."""
        require_memory(
            BYTES_PER_CELL * self.variants * len(self.stored.columns), "The whole table", "Select some rows."
        )
        return self.stored.whole()

    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[pd.DataFrame]:
        """The rows of `table` in order, a few thousand at a time, with these `columns` or all."""
        return self.stored.blocks(columns)

    def select(
        self,
        chrom: str | None = None,
        start_bp: float = 0,
        end_bp: float = np.inf,
        p_below: float | None = None,
        columns: Sequence[str] | None = None,
    ) -> pd.DataFrame:
        """Rows of `table`, without reading it all: of a place, or with p or p_joint under `p_below`."""
        chosen = {}
        for number, (names, first, last) in enumerate(self._places):
            if (chrom is None or chrom in names) and first <= end_bp and last >= start_bp:
                column = partial(self.stored.column, number)
                wanted = ((bp := column("bp")) >= start_bp) & (bp <= end_bp)
                if chrom is not None:
                    wanted &= column("chrom") == chrom
                if p_below is not None:
                    wanted &= np.fmin(column("p"), column("p_joint")) < p_below
                if wanted.any():
                    chosen[number] = np.flatnonzero(wanted)
        return self.stored.rows(chosen, columns)

    @cached_property
    def _places(self) -> list[tuple[set[str], int, int]]:
        """Each block's chromosomes, and its least and greatest position."""
        each = (
            [self.stored.column(number, name) for name in ("chrom", "bp")] for number in self.stored.numbers
        )
        return [(set(chrom), bp.min(), bp.max()) for chrom, bp in each]

    @cached_property
    def inflation(self) -> dict[str, float]:
        """For each column of p, its median as a chi-square of one degree of freedom, over that expected."""
        columns = ["p", "p_joint", "p_heterogeneity", *(f"p_{name}" for name in self.ancestries)]
        medians = {
            name: _median_z(self.stored.column(at, name) for at in self.stored.numbers) for name in columns
        }
        return {name: float(z**2 / special.chdtri(1, 0.5)) for name, z in medians.items() if z is not None}

    @cached_property
    def hits(self) -> pd.DataFrame:
        """Rows whose p or p_joint is under 5e-8 and the least within 1 Mb, strongest first."""
        passing = self.select(p_below=GENOME_WIDE_P)
        passing = passing.iloc[
            np.argsort(np.fmin(passing["p"], passing["p_joint"]).to_numpy(), kind="stable")
        ]
        chrom, bp, leads = pd.factorize(passing["chrom"])[0], passing["bp"].to_numpy(), []
        left = np.arange(len(passing))
        while len(left):
            leads.append(lead := left[0])
            left = left[(chrom[left] != chrom[lead]) | (np.abs(bp[left] - bp[lead]) > HIT_REACH_BP)]
        return passing.iloc[leads]

    def summary(self) -> dict[str, Any]:
        stored = {each.name: getattr(self, each.name) for each in fields(self)[1:]}
        found = {"variants": self.variants, "inflation": self.inflation, "hits": self.hits}
        return stored | found | {"notes": shareable(self.notes)}

    def files(self) -> dict[str, Any]:
        """What `save` writes, by the ending of each file's name."""
        return {".gwas.tsv.gz": self.stored, ".gwas.json": self.summary()}

    def save(self, prefix: FilePath) -> list[Path]:
        """Write PREFIX.gwas.tsv.gz and PREFIX.gwas.json, and return their paths."""
        return write_results(prefix, self.files())

    def describe(self) -> str:
        groups = "" if self.cases is None else f" ({self.cases:,} cases)"
        lines = [f"{self.trait}: {self.variants:,} variants tested in {self.people:,} people{groups}."]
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


def _median_z(blocks: Iterable[Floats]) -> float | None:
    """Of the normal deviates of some p, from a fine histogram."""
    counts = np.zeros(LARGEST_Z * BINS_PER_Z, np.int64)
    for p in blocks:
        z = -special.ndtri(p[p >= 0] / 2)
        np.add.at(counts, np.rint(z * BINS_PER_Z).clip(0, len(counts) - 1).astype(int), 1)
    total = counts.sum()
    middle = np.searchsorted(counts.cumsum(), [(total + 1) // 2, total // 2 + 1])
    return middle.mean() / BINS_PER_Z if total else None


def gwas_columns(
    names: Sequence[str],
    people: Array,
    frequencies: Floats,
    copies: Floats,
    tests: Floats,
    correlations: Floats,
) -> dict[str, Array]:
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
    return columns


def open_gwas(prefix: str) -> Gwas:
    summary = read_summary(f"{prefix}.gwas.json")
    with open_bytes(Path(f"{prefix}.gwas.tsv.gz")) as handle:
        kinds = defaultdict(lambda: float, dict.fromkeys(_TEXT, object) | {"bp": np.int64, "n": np.int64})
        options = {"dtype": kinds, "na_values": ["NA"], "keep_default_na": False, "chunksize": ROWS_READ}
        blocks = pd.read_csv(handle, sep="\t", **options)
        table = LongTable(block.assign(**block[_TEXT].fillna("NA").map(unguarded)) for block in blocks)
    if len(table) != summary["variants"]:
        raise ValueError("the table and its summary differ")
    stored = {each.name: summary[each.name] for each in fields(Gwas)[1:]}
    stored |= {name: tuple(stored[name]) for name in ("ancestries", "notes", "caveats")}
    return Gwas(table, **stored)
