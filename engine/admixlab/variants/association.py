"""The table of association for some variants and fitted null models, in one pass over the genotypes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from admixlab.core.genome import X
from admixlab.core.settings.gwas import LEAST_MINOR_COUNT
from admixlab.runtime.arrays import Floats
from admixlab.stats.glm import NullModel, sharing_a_design
from admixlab.variants.alleles import AlleleBlock, Variants
from admixlab.variants.gwas_result import gwas_table
from admixlab.variants.regression import Estimates, Linear, Logistic
from admixlab.variants.regression_kernels import Found

# The null models of the autosomes (False) and of X (True).
Models = Mapping[bool, NullModel]


@dataclass(frozen=True)
class Association:
    """`untested` counts each reason for a missing p, by its column. `one_step`: see `Gwas`."""

    table: pd.DataFrame
    untested: dict[str, dict[str, int]]
    one_step: int


def association_table(
    variants: Variants, model: NullModel | Models, min_mac: float = LEAST_MINOR_COUNT
) -> pd.DataFrame:
    """`Gwas.table`, with a row for each of `variants`, which must hold all the model's people."""
    models = dict.fromkeys([False, True], model) if isinstance(model, NullModel) else model
    return associate(variants, [models], min_mac)[0].table


def associate(variants: Variants, traits: Sequence[Models], min_mac: float) -> list[Association]:
    count, on_x = len(variants.run.ancestries), (variants.table["chrom"] == X).to_numpy()
    pieces: list[list[Estimates]] = [[] for _ in traits]
    for x in np.unique(on_x).tolist():
        models = [trait[x] for trait in traits]
        ploidy = variants.run.local.x_ploidy[variants.people] if x else np.full(len(variants.people), 2)
        groups = sharing_a_design([[model] for model in models])
        regressions = [
            (Linear if models[group[0]].probability is None else Logistic)(
                [models[trait] for trait in group], variants.people, ploidy, count, min_mac
            )
            for group in groups
        ]
        part = variants.subset(on_x == x)
        for stretch in part.map_stretches(lambda blocks: _regress(regressions, blocks), "Association"):  # noqa: B023
            for trait, estimates in zip(np.concatenate(groups), stretch, strict=True):
                pieces[trait].append(estimates)
    return [_association(variants, pieces.pop(0), min_mac) for _ in traits]


def _regress(regressions: list[Linear | Logistic], blocks: Iterator[AlleleBlock]) -> list[Estimates]:
    tested = [[regression.test(block) for regression in regressions] for block in blocks]
    estimates: list[Estimates] = []
    for regression, parts in zip(regressions, zip(*tested, strict=True), strict=True):
        found, tails = zip(*parts, strict=True)
        estimates += regression.finish(
            Found(*map(np.concatenate, zip(*found, strict=True))), np.concatenate(tails)
        )
    return estimates


def _association(variants: Variants, pieces: list[Estimates], min_mac: float) -> Association:
    names = variants.run.ancestries
    totals, people, correlations, tests = (
        np.concatenate([getattr(piece, field) for piece in pieces])
        for field in ("totals", "people", "correlations", "tests")
    )
    alt, copies = totals.swapaxes(0, 1)
    frequencies = (alt / np.where(copies > 0.999, copies, np.nan)).clip(0, 1)
    table = gwas_table(variants.table, names, people, frequencies, copies, tests, correlations)
    minor = np.minimum(alt, copies - alt) + 1e-3
    return Association(table, untested(table, names, minor, min_mac), int(tests[..., 3].any(axis=1).sum()))


def untested(
    table: pd.DataFrame, names: Sequence[str], minor: Floats, min_mac: float
) -> dict[str, dict[str, int]]:
    """Each missing p is counted under its first reason. `minor` is [variant, ancestry]."""
    few, blurred = f"fewer than {min_mac:g} minor alleles", "not told apart from the other predictors"
    tested = table[[f"p_{name}" for name in names]].notna().sum(axis=1).to_numpy()
    reasons = {
        f"p_{name}": {
            "nobody with a genotype has this ancestry": table[f"af_{name}"].isna().to_numpy(),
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
        missing = table[column].isna().to_numpy()
        if missing.any():
            first = np.select([cause[missing] for cause in causes.values()], list(causes), blurred)
            counts[column] = dict(Counter(first.tolist()))
    return counts
