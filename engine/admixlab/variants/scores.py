"""Polygenic scores, whole and by ancestry."""

import html
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from admixlab.core.kinds import require_kind
from admixlab.core.run import Run
from admixlab.core.settings.finemap import ScoreSettings
from admixlab.io.result_files import read_result_table, read_summary
from admixlab.io.snps import GenotypeSource
from admixlab.io.summary import Summary
from admixlab.io.weight_matching import match_weights
from admixlab.io.weights import read_weights
from admixlab.io.writing import write_json, write_table
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Floats, Integers
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.keywords import takes
from admixlab.runtime.outputs import FilePath, Writers, write_together
from admixlab.variants.alleles import AlleleBlock, Variants
from admixlab.variants.opening import open_variants


@dataclass(frozen=True, eq=False, repr=False)
class PolygenicScore:
    """Each person's polygenic score. It is plain data, which `al.open_result` reopens.

    Attributes
    ----------
    table : pandas.DataFrame
        By id: the `score`, and the parts `score_NAME` that lie on each ancestry and add up to it.
    name : str
        The PGS Catalog's id, if the file gave one.
    counts : dict of str to int
        The weights read and used, and those dropped for each reason.
    settings : dict
        Those of `al.score`.
    notes : tuple of str
        What a reader must be told.
    """

    table: pd.DataFrame
    name: str | None
    counts: dict[str, int]
    settings: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def summary(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("name", "counts", "settings", "notes")}

    def save(self, prefix: FilePath) -> list[Path]:
        """Write PREFIX.score.tsv and PREFIX.score.json, private to their owner, and return their paths."""
        writers: Writers = {
            (".score.tsv",): partial(write_table, self.table.reset_index()),
            (".score.json",): partial(write_json, self.summary()),
        }
        return write_together(prefix, writers, private=True)

    def describe(self) -> str:
        head = f"Polygenic score{f' {self.name}' if self.name else ''}, for {len(self.table):,} people."
        return "\n".join([head, *(f"{n:>11,}  {phrase}" for phrase, n in self.counts.items()), *self.notes])

    def __repr__(self) -> str:
        return self.describe()

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self.describe())}</pre>"


def open_score(prefix: str) -> PolygenicScore:
    summary, table = read_summary(f"{prefix}.score.json"), read_result_table(f"{prefix}.score.tsv")
    summary["notes"] = tuple(summary["notes"])
    return PolygenicScore(table.set_index("id"), **summary)


@takes(ScoreSettings)
def score(
    run: Run,
    genotypes: GenotypeSource,
    weights: FilePath | pd.DataFrame,
    *,
    threads: int | None = None,
    **settings: Any,
) -> PolygenicScore:
    """A polygenic score for each person, and the part of it that lies on each ancestry.

    An ancestry's part is the sum, over variants, of the weight times the expected effect alleles on that
    ancestry: the partial score of Marnetto et al. (2020), before it is standardised.

    Parameters
    ----------
    run : Run
        Inferred or imported ancestry.
    genotypes : path, paths or Study
        The run's people, at any variants.
    weights : path or pandas.DataFrame
        A scoring file of the PGS Catalog, or a table with its columns. A column `effect_weight_NAME` gives
        an ancestry weights of its own.

    Returns
    -------
    PolygenicScore
        With counts of the weights that were dropped, and why.

    Raises
    ------
    InputError
        If the weights are on another genome build, lack a column, or too few of them fit the genotypes.

    Examples
    --------
    >>> import admixlab as al
    >>> cohort = al.simulate(people=50, markers=100)
    >>> names = {"chrom": "chr_name", "bp": "chr_position", "counted": "effect_allele"}
    >>> weights = cohort.study.markers.rename(columns=names).assign(effect_weight=0.1)
    >>> list(al.score(cohort.true_run(), cohort.study, weights).table)
    ['score', 'score_A', 'score_B']
    """
    require_kind(run, "run", Run)
    chosen, summary = ScoreSettings(**settings), Summary()
    with parallel.workers(threads):
        given = read_weights(weights, run.ancestries)
        build = run.provenance.build
        if build and given.build not in (None, build) and given.variants["bp"].any():
            raise InputError(
                f"The weights' positions are on {given.build}, and the run's on {build}. Give the PGS "
                f"Catalog's file that is harmonised to {build}.",
                "weights",
            )
        variants = open_variants(run, genotypes, None, chosen.min_imputation_r2, chosen.keep_filtered)
        variants = _near_weights(variants, given.variants)
        pairs = match_weights(given, variants.table, chosen.ambiguous, summary)
        _require_enough(len(pairs), len(given.values), chosen.min_matched, summary)
        values = given.values[pairs["weight"].to_numpy(int)]
        summary.count(
            "weights used that lack a value in some ancestry, where it is 0", np.isnan(values).any(1).sum()
        )
        rows, factors = _factors(variants.table, pairs, np.nan_to_num(values))
        add_up, used = partial(_add_up, factors), variants.subset(rows)
        parts = sum(used.map_stretches(add_up, "Scoring"), np.zeros(1))
    columns = {f"score_{name}": part for name, part in zip(run.ancestries, parts, strict=True)}
    table = pd.DataFrame({"score": parts.sum(axis=0)} | columns, variants.ids.rename("id"))
    order = np.argsort(run.as_given.place[variants.people], kind="stable")
    lost = [f"Of the genotypes, {n:,} variants were left out: {why}." for why, n in variants.left_out.items()]
    notes = (*run.caveats, *variants.notes, *lost)
    return PolygenicScore(table.iloc[order], given.name, summary.counts, chosen.as_dict(), notes)


def _near_weights(variants: Variants, weights: pd.DataFrame) -> Variants:
    """Those at a place that a weight gives, or where its id is."""
    places, ids = (pd.Index(own.unique()) for own in (weights["bp"], weights["id"][weights["bp"] == 0]))

    def wanted(own: pd.DataFrame) -> pd.Series:
        named = own["bp"][ids.get_indexer(own["id"]) >= 0]
        return own["bp"].isin(named) | (places.get_indexer(own["bp"]) >= 0)

    return variants.where(wanted)


def _require_enough(used: int, read: int, fraction: float, summary: Summary) -> None:
    if used < max(fraction * read, 1):
        cause = f"Only {used:,} of {read:,} weights can be used: {summary.losses()}. Check the genome build"
        remedy: list[str | Setting] = [", impute the genotypes, or lower ", Setting("min_matched"), "."]
        raise InputError([cause, *(remedy if used else ["."])], "weights")


def _factors(table: pd.DataFrame, pairs: pd.DataFrame, weights: Floats) -> tuple[Integers, Floats]:
    """Rows of `table`, and [2, row, ancestry]: the weights of their ALT alleles, and of all their copies.

    The copies of REF are all the copies, less those of each ALT allele that takes its place.
    """
    rows, of_ref = pairs["variant"].to_numpy(int), ~pairs["of_alt"].to_numpy(bool)
    sites = table.assign(snp=table["alt"].str.len() == table["ref"].str.len())
    site = sites.groupby(["chrom", "bp", "ref", "snp"], sort=False).ngroup().to_numpy()
    factors, of_site = np.zeros((2, len(table), weights.shape[1])), np.zeros((len(table), weights.shape[1]))
    factors[of_ref.astype(int), rows] = weights
    np.add.at(of_site, site[rows[of_ref]], weights[of_ref])
    factors[0] -= of_site[site] * ~table.duplicated(["chrom", "bp", "ref", "alt"]).to_numpy()[:, None]
    used = np.union1d(rows, np.flatnonzero(factors[0].any(axis=1)))
    return used, factors[:, used].astype(np.float32)


def _add_up(factors: Floats, _: pd.DataFrame, blocks: Iterator[AlleleBlock]) -> Floats:
    """[ancestry, person]. A man's X counts twice, as in PLINK 2."""
    parts = np.zeros(1)
    for block in blocks:
        for factor, copies in zip(factors[:, block.rows], (block.alt, block.local), strict=True):
            parts = parts + (factor.T[:, None] @ copies.swapaxes(0, 1))[:, 0] * 2 / block.ploidy
    return parts
