"""The table of association for some variants and fitted null models, in one pass over the genotypes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from admixlab.core.genome import X
from admixlab.core.settings.gwas import LEAST_MINOR_COUNT
from admixlab.runtime.arrays import Array, Floats
from admixlab.runtime.long_table import LongTable, Shelf
from admixlab.stats.glm import NullModel, sharing_a_design
from admixlab.variants.alleles import PLACE, AlleleBlock, Variants
from admixlab.variants.along import ploidy_of
from admixlab.variants.gwas_result import gwas_columns
from admixlab.variants.regression import Estimates, Linear, Logistic
from admixlab.variants.regression_kernels import Found

TRAIT_STRETCHES_PER_TASK = 16  # on a cluster
# The null models of the autosomes (False) and of X (True).
Models = Mapping[bool, NullModel]


# For the autosomes and for X: the numbers of some traits, and the regression that they share.
Regressions = Mapping[bool, list[tuple[list[int], Linear | Logistic]]]


@dataclass(frozen=True)
class _Rows:
    """One trait's, in one stretch."""

    columns: dict[str, Array]
    untested: dict[str, Counter[str]]
    one_step: int


@dataclass
class Association:
    """`untested` counts each reason for a missing p, by its column. `one_step`: see `Gwas`."""

    table: LongTable
    untested: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    one_step: int = 0

    def add(self, rows: _Rows) -> None:
        self.table.append(rows.columns)
        self.one_step += rows.one_step
        for column, reasons in rows.untested.items():
            self.untested[column] += reasons


def association_table(
    variants: Variants, model: NullModel | Models, min_mac: float = LEAST_MINOR_COUNT
) -> pd.DataFrame:
    """`Gwas.table`, with a row for each of `variants`, which must hold all the model's people."""
    models = dict.fromkeys([False, True], model) if isinstance(model, NullModel) else model
    return associate(variants, [models], min_mac)[0].table.whole()


def associate(variants: Variants, traits: Sequence[Models], min_mac: float) -> list[Association]:
    names, shelf = variants.run.ancestries, Shelf()
    parts = {name == X for name in variants.chromosomes}
    regressions = {x: _regressions(variants, [trait[x] for trait in traits], x, min_mac) for x in parts}
    found = [Association(LongTable(shelf=shelf)) for _ in traits]
    test, together = partial(_test, regressions, names, min_mac), TRAIT_STRETCHES_PER_TASK // len(traits) + 1
    for stretch in variants.spread_stretches(test, together, "Association"):
        for trait, rows in stretch.items():
            found[trait].add(rows)
    return found


def _regressions(
    variants: Variants, models: list[NullModel], on_x: bool, min_mac: float
) -> list[tuple[list[int], Linear | Logistic]]:
    run, people = variants.run, variants.people
    given = people, ploidy_of(run, people, on_x), len(run.ancestries), min_mac
    return [
        (
            group,
            (Linear if models[group[0]].probability is None else Logistic)(
                [models[each] for each in group], *given
            ),
        )
        for group in sharing_a_design([[model] for model in models])
    ]


def _test(
    regressions: Regressions,
    names: Sequence[str],
    min_mac: float,
    table: pd.DataFrame,
    blocks: Iterator[AlleleBlock],
) -> dict[int, _Rows]:
    own, places = regressions[table["chrom"].iloc[0] == X], {name: table[name].to_numpy() for name in PLACE}
    tested = [[regression.test(block) for _, regression in own] for block in blocks]
    rows: dict[int, _Rows] = {}
    for (traits, regression), parts in zip(own, zip(*tested, strict=True), strict=True):
        found, tails = zip(*parts, strict=True)
        each = regression.finish(Found(*map(np.concatenate, zip(*found, strict=True))), np.concatenate(tails))
        rows |= {trait: _rows(places, names, own, min_mac) for trait, own in zip(traits, each, strict=True)}
    return rows


def _rows(places: dict[str, Array], names: Sequence[str], found: Estimates, min_mac: float) -> _Rows:
    alt, copies = found.totals.swapaxes(0, 1)
    frequencies = (alt / np.where(copies > 0.999, copies, np.nan)).clip(0, 1)
    columns = places | gwas_columns(names, found.people, frequencies, copies, found.tests, found.correlations)
    minor = np.minimum(alt, copies - alt) + 1e-3
    return _Rows(
        columns, _untested(columns, names, minor, min_mac), int(found.tests[..., 3].any(axis=1).sum())
    )


def _untested(
    table: dict[str, Array], names: Sequence[str], minor: Floats, min_mac: float
) -> dict[str, Counter[str]]:
    """Each missing p is counted under its first reason. `minor` is [variant, ancestry]."""
    few, blurred = f"fewer than {min_mac:g} minor alleles", "not told apart from the other predictors"
    tested = np.sum([~np.isnan(table[f"p_{name}"]) for name in names], axis=0)
    reasons = {
        f"p_{name}": {
            "nobody with a genotype has this ancestry": np.isnan(table[f"af_{name}"]),
            "one allele in this ancestry": minor[:, k] < 0.5,
            few: minor[:, k] < min_mac,
        }
        for k, name in enumerate(names)
    }
    reasons["p"] = {"one allele in each ancestry": minor.max(axis=1) < 0.5, few: minor.sum(axis=1) < min_mac}
    reasons["p_joint"] = {"no ancestry has a test": tested == 0}
    reasons["p_heterogeneity"] = {"under two ancestries have a test": tested < 2}
    counts = {}
    for column, causes in reasons.items():
        missing = np.isnan(table[column])
        if missing.any():
            first = np.select([cause[missing] for cause in causes.values()], list(causes), blurred)
            counts[column] = Counter(first.tolist())
    return counts
