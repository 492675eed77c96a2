"""SNP heritability, with GCTA's relationship matrix (Yang et al. 2010, 2011)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil

import numpy as np
from scipy.linalg import eigh, eigh_tridiagonal

from admixlab.core.study import MISSING
from admixlab.runtime import parallel, progress
from admixlab.runtime.arrays import Array, Floats, Integers
from admixlab.runtime.errors import InputError
from admixlab.runtime.memory import require_memory
from admixlab.stats.linear import residuals
from admixlab.stats.lmm.haseman_elston import pair_slope, projected_squares, with_errors
from admixlab.stats.lmm.reml import Estimate, Rotated, fit_reml, rescaled, with_remainder
from admixlab.stats.snps import Snps, frequencies, standardised

MOST_EXACT = 10_000  # people; beyond this no matrix of pairs is formed
SAMPLED_PEOPLE = 2000
PROBES = 31
LANCZOS_STEPS = 16
LEAST_TAGGING = 0.1


@dataclass(frozen=True, eq=False)
class Relationships:
    """float32 `matrix` [person, person], from the `snps` that vary. Of the `variance` of its entries
    between different people, `noise` comes from sampling those SNPs."""

    matrix: Floats
    snps: int
    variance: float
    noise: float


@dataclass(frozen=True)
class SnpHeritability:
    """Zaitlen's h2_g. `adjusted` allows for incomplete tagging; None when the SNPs are too few for that.

    `liability` is by Haseman-Elston regression, and is given only where oversampled cases bias REML.
    """

    estimate: Estimate
    adjusted: Estimate | None
    n: int
    snps: int
    liability: Estimate | None = None


class SnpModel:
    """What every trait on the same people shares."""

    def __init__(self, snps: Snps, most_exact: int = MOST_EXACT) -> None:
        self.snps = snps
        self.exact = len(snps.columns) <= most_exact

    def fit(self, data: Floats, tagging_error: float) -> SnpHeritability:
        """By plain REML. `data` is from `linear.orthonormal`, and `tagging_error` is Yang's c."""
        estimate = self._fit_exactly(data) if self.exact else self._fit_by_quadrature(data)
        pairs = self._pairs
        # Yang shrinks relationships by beta towards the identity, which divides the estimate by beta.
        beta = 1 - (tagging_error + pairs.noise) / pairs.variance
        adjusted = rescaled(estimate, 1 / beta) if beta >= LEAST_TAGGING else None
        return SnpHeritability(estimate, adjusted, len(data), pairs.snps)

    def haseman_elston(self, data: Floats) -> Estimate:
        """Unlike REML, it stays unbiased when cases are oversampled (Golan et al. 2014)."""
        rotated, kinship_data = self._by_quadrature(data), self._times(data.astype(np.float32))
        if self.exact:
            values = self._eigenvectors[0].astype(np.float64)
            squares = projected_squares(float(values @ values), data[:, :-1], kinship_data[:, :-1])
        else:
            squares = float(rotated.count @ rotated.signal**2)
        return with_errors(pair_slope(data, kinship_data, self._diagonal, squares), rotated)

    @cached_property
    def _diagonal(self) -> Floats:
        if self.exact:
            values, vectors = self._eigenvectors
            return np.einsum("pv,pv,v->p", vectors, vectors, values).astype(np.float64)
        return self._over_snps(lambda values: np.einsum("mp,mp->p", values, values))

    @cached_property
    def _pairs(self) -> Relationships:
        """Among everyone, or a sample."""
        step = 1 if self.exact else ceil(len(self.snps.ids) / SAMPLED_PEOPLE)
        return relationships(self.snps.among(slice(None, None, step)))

    @cached_property
    def _eigenvectors(self) -> tuple[Floats, Floats]:
        return eigh(self._pairs.matrix, driver="evd", overwrite_a=True, check_finite=False)

    def _fit_exactly(self, data: Floats) -> Estimate:
        values, vectors = self._eigenvectors
        coordinates = (vectors.T @ data.astype(np.float32)).astype(np.float64)
        return fit_reml(with_remainder(values.astype(np.float64), coordinates, len(data)))

    def _fit_by_quadrature(self, data: Floats) -> Estimate:
        estimate = fit_reml(self._by_quadrature(data))
        return replace(estimate, se=estimate.se * (1 + 1 / PROBES) ** 0.5)

    def _by_quadrature(self, data: Floats) -> Rotated:
        """Lanczos steps from the trait give REML's sum of squares; from random probes, its determinant."""
        fixed = data[:, :-1]
        probes = np.random.default_rng(1).choice([-1.0, 1.0], (len(data), PROBES))
        nodes, weights = self._quadrature(np.column_stack([data[:, -1], probes]), fixed)
        trait, count = np.zeros_like(weights), weights * (len(data) - fixed.shape[1]) / PROBES
        trait[0], count[0] = np.sqrt(weights[0]), 0
        return Rotated(trait.reshape(-1, 1), nodes.ravel(), np.ones(nodes.size), count.ravel())

    def _quadrature(self, starts: Floats, fixed: Floats) -> tuple[Floats, Floats]:
        """Nodes and weights [start, step] of each start's spectrum, with the fixed effects projected out."""
        current, previous = residuals(starts, fixed), np.zeros_like(starts)
        diagonals, lengths = np.empty((2, LANCZOS_STEPS, starts.shape[1]))
        for step in range(LANCZOS_STEPS):
            lengths[step] = np.linalg.norm(current, axis=0)
            current /= lengths[step]
            following = self._times(current.astype(np.float32))
            following -= fixed @ (fixed.T @ following) + lengths[step] * previous
            diagonals[step] = np.sum(following * current, axis=0)
            current, previous = following - diagonals[step] * current, current
            progress.report("SNP heritability", step + 1, LANCZOS_STEPS)
        solved = [
            eigh_tridiagonal(middle, side[1:]) for middle, side in zip(diagonals.T, lengths.T, strict=True)
        ]
        return np.array([nodes for nodes, _ in solved]), np.array([vectors[0] ** 2 for _, vectors in solved])

    def _times(self, columns: Floats) -> Floats:
        """The relationship matrix times some columns."""
        if self.exact:
            eigenvalues, vectors = self._eigenvectors
            return (vectors @ (eigenvalues[:, None] * (vectors.T @ columns))).astype(np.float64)
        return self._over_snps(lambda values: values.T @ (values @ columns))

    def _over_snps(self, block_sum: Callable[[Floats], Floats]) -> Floats:
        """A mean over the SNPs, in one pass. `block_sum` takes standardised genotypes [marker, person]."""

        def of_block(rows: Integers) -> tuple[Floats, float]:
            values, typed = _read(self.snps, rows)
            return block_sum(values), np.count_nonzero(typed) / typed.shape[1]

        total, markers = np.zeros(()), 0.0
        for part, typed in parallel.imap(of_block, self.snps.blocks(), local=True):
            total = total + part
            markers += typed
        return total / markers


def relationships(snps: Snps) -> Relationships:
    """Each pair's sum is divided by the number of SNPs that both people have."""
    people = len(snps.columns)
    require_memory(28 * people**2, f"SNP heritability of {people:,} people", "Use fewer people.")
    sums, shared = np.zeros((2, people, people), np.float32)
    markers = 0
    for values, typed in parallel.imap(
        lambda rows: _read(snps, rows), snps.blocks(), label="SNPs", local=True
    ):
        gaps = typed[~typed.all(axis=1)].astype(np.float32)
        products = parallel.imap(lambda matrix: matrix.T @ matrix, [values, gaps], local=True)
        for total, product in zip([sums, shared], products, strict=True):
            total += product
        shared += len(values) - len(gaps)
        markers += len(values)
    if not markers:
        raise InputError("No SNP varies among these people. Give other genotypes.", "snps")
    sums /= shared.clip(1, out=shared)
    variance = sums[np.tri(people, k=-1, dtype=bool)].var(dtype=np.float64)
    return Relationships(sums, markers, float(variance), float(1 / shared.mean(dtype=np.float64)))


def _read(snps: Snps, rows: Integers) -> tuple[Floats, Array]:
    counts = np.nan_to_num(snps.dosages(rows), nan=MISSING) if snps.read_dosages else snps.counts(rows)
    frequency = frequencies(counts)
    varies = (frequency > 0) & (frequency < 1)
    return standardised(counts[varies], frequency[varies]), counts[varies] != MISSING
