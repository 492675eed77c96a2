"""Combining cohorts' association results.

Effects are averaged by inverse variance. A p is combined from the cohorts' own, as a weighted sum of normal
deviates, so that tails that were corrected for few cases or a skewed trait stay right.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special

from admixlab.meta_analysis.alignment import Aligned, align
from admixlab.runtime.arrays import Floats, slices
from admixlab.runtime.errors import InputError
from admixlab.runtime.long_table import LongTable
from admixlab.runtime.wording import listed
from admixlab.stats.normal import TINY, p_from_z
from admixlab.variants.gwas_result import ROWS_READ, Gwas, gwas_columns

SAME_PEOPLE_CORRELATION, FEWEST_TO_COMPARE = 0.9, 200
RIDGE = 1e-6


def meta_gwas(results: Sequence[Gwas]) -> Gwas:
    names = _ancestries(results)
    aligned = align([_places(result) for result in results])
    count, size = len(names), len(aligned.variants)
    people, (alt, copies) = np.zeros(size, int), np.zeros((2, size, count))
    effects, precisions, scores, squares = np.zeros((4, size, count + 1))
    of_effects, of_scores = np.zeros((2, size, count, count))
    earlier: list[Floats] = []
    for number, result in enumerate(results):
        own = _Cohort(result, aligned, number, names)
        _check_distinct(own.z[:, -1], earlier)
        people, alt, copies = people + own.people, alt + own.alt, copies + own.copies
        effects, precisions = effects + own.beta * own.precision, precisions + own.precision
        scores, squares = scores + np.nan_to_num(own.z) * own.weight, squares + own.weight**2
        of_effects += own.covariance(np.sqrt(own.precision))
        of_scores += own.covariance(own.weight)
    tested = precisions > 0
    precisions, squares = np.where(tested, precisions, np.nan), np.where(tested, squares, np.nan)
    beta, se, z = effects / precisions, precisions**-0.5, scores / np.sqrt(squares + TINY)
    tests, df = np.full((size, count + 3, 3), np.nan), tested[:, :count].sum(axis=1)
    tests[:, : count + 1] = np.stack([beta, se, p_from_z(z)], axis=2)
    correlations = _correlations(of_effects)
    joint, heterogeneity = _form(_correlations(of_scores), z, z), _heterogeneity(correlations, beta, se)
    for test, chi_square, left in ((count + 1, joint, df), (count + 2, heterogeneity, df - 1)):
        tests[:, test, 2] = special.chdtrc(np.where(left > 0, left, np.nan), chi_square).clip(TINY)
    correlations[~(tested[:, :count, None] & tested[:, None, :count])] = np.nan
    frequencies = alt / np.where(copies > 0.999, copies, np.nan)
    table = aligned.variants.assign(**gwas_columns(names, people, frequencies, copies, tests, correlations))
    missing = table[[*(f"p_{name}" for name in names), "p", "p_joint", "p_heterogeneity"]].isna().sum()
    everywhere = (aligned.rows >= 0).all(axis=0).sum()
    note = f"Combined from {len(results)} cohorts, which all have {everywhere:,} of the variants."
    caveats = tuple(dict.fromkeys(caveat for result in results for caveat in result.caveats))
    return Gwas(
        stored=LongTable(table.iloc[rows] for rows in slices(size, ROWS_READ)),
        trait=results[0].trait,
        ancestries=names,
        people=sum(result.people for result in results),
        cases=None if results[0].cases is None else sum(result.cases or 0 for result in results),
        untested={key: {"the cohorts lack the tests": int(n)} for key, n in missing.items() if n},
        left_out=dict(aligned.left_out),
        build=next((result.build for result in results if result.build), None),
        notes=(*caveats, note),
        caveats=caveats,
    )


class _Cohort:
    """One cohort at all the variants. Arrays are [variant, ancestry and then shared], with 0 for a gap."""

    def __init__(self, result: Gwas, aligned: Aligned, number: int, names: tuple[str, ...]) -> None:
        table, turned = result.table.reindex(aligned.rows[number]), aligned.turned[number, :, None]
        spelt = {name.lower(): name for name in result.ancestries}
        own = [spelt.get(name.lower(), "") for name in names]

        def columns(key: str, shared: bool = True) -> Floats:
            return table.reindex(columns=[f"{key}_{name}" for name in own] + [key] * shared).to_numpy(float)

        frequency, beta = np.nan_to_num(columns("af", False)), columns("beta") * np.where(turned, -1, 1)
        self.people, self.copies = table["n"].fillna(0).to_numpy(int), np.nan_to_num(columns("copies", False))
        self.alt = self.copies * np.where(turned, 1 - frequency, frequency)
        self.beta, self.precision = np.nan_to_num(beta), np.nan_to_num(columns("se") ** -2)
        self.z, self.weight = -np.sign(beta) * special.ndtri(columns("p") / 2), np.sqrt(self.precision)
        if result.cases is not None:
            # With few cases a standard error goes with the effect, so these weights come from the design.
            spread, cases = self.copies * frequency * (1 - frequency), result.cases / result.people
            information = np.column_stack([spread, spread.sum(axis=1)]) * cases * (1 - cases)
            self.weight = np.sqrt(information) * (self.precision > 0)
        self._correlations = np.tile(np.eye(len(names)), (len(table), 1, 1))
        for j, k in combinations(range(len(names)), 2):
            values = table.get(f"r_{own[j]}_{own[k]}", table.get(f"r_{own[k]}_{own[j]}", 0.0))
            self._correlations[:, j, k] = self._correlations[:, k, j] = np.nan_to_num(values)

    def covariance(self, weights: Floats) -> Floats:
        """Of the ancestries' deviates, each times its weight."""
        return self._correlations * weights[:, :-1, None] * weights[:, None, :-1]


def _ancestries(results: Sequence[Gwas]) -> tuple[str, ...]:
    """All that any cohort has, once the cohorts are known to be alike."""
    if len(results) < 2:
        raise InputError("A meta-analysis needs at least two cohorts. Give more.")
    if len({result.cases is None for result in results}) > 1:
        raise InputError("The results mix a status with a quantitative trait. Give one kind.")
    if len(builds := sorted({result.build for result in results if result.build})) > 1:
        raise InputError(
            f"The results are on different genome builds: {listed(builds)}. Lift them over to one."
        )
    names: dict[str, str] = {}
    for result in results:
        if names and not any(name.lower() in names for name in result.ancestries):
            both = f"{listed(names.values())} and {listed(result.ancestries)}"
            raise InputError(f"The cohorts share no ancestry: {both}. Give the ancestries the same names.")
        names |= {name.lower(): name for name in result.ancestries if name.lower() not in names}
    return tuple(names.values())


def _places(result: Gwas) -> pd.DataFrame:
    """With the frequency in the whole cohort."""
    frequency, copies = (
        np.nan_to_num(result.table[[f"{key}_{name}" for name in result.ancestries]])
        for key in ("af", "copies")
    )
    overall = (frequency * copies).sum(axis=1) / (copies.sum(axis=1) + 1e-9)
    return result.table[["chrom", "bp", "id", "ref", "alt"]].assign(af=overall)


def _check_distinct(z: Floats, earlier: list[Floats]) -> None:
    """Only the same people share the noise in z. A true signal is shared too, so it is left out."""
    for other in earlier:
        both, noise = np.isfinite(z + other), (np.abs(z) < 3) & (np.abs(other) < 3)
        alike = noise.sum() >= FEWEST_TO_COMPARE and np.corrcoef(z[noise], other[noise])[0, 1]
        if alike > SAME_PEOPLE_CORRELATION or (both.any() and np.allclose(z[both], other[both], atol=1e-5)):
            raise InputError("The same result, or the same people, are given twice. Give each cohort once.")
    earlier.append(z)


def _correlations(covariance: Floats) -> Floats:
    spread = np.sqrt(np.einsum("vkk->vk", covariance)) + 1e-100
    correlations = covariance / spread[:, :, None] / spread[:, None]
    np.einsum("vkk->vk", correlations)[:] = 1 + RIDGE
    return correlations


def _form(correlations: Floats, left: Floats, right: Floats) -> Floats:
    """left' R^-1 right, over the ancestries that have a value."""
    left, right = np.nan_to_num(left[:, :-1]), np.nan_to_num(right[:, :-1])
    return np.vecdot(left, np.linalg.solve(correlations, right[..., None])[..., 0])


def _heterogeneity(correlations: Floats, beta: Floats, se: Floats) -> Floats:
    """Cochran's Q over the ancestries, whose effects may be correlated."""
    z, ones = beta / se, 1 / se
    shared = _form(correlations, z, ones) ** 2 / (_form(correlations, ones, ones) + TINY)
    return (_form(correlations, z, z) - shared).clip(0)
