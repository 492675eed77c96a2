"""Meta-analysis by inverse variance."""

import numpy as np
from scipy import special

from admixlab.runtime.arrays import Floats
from admixlab.stats.normal import TINY


def pool(values: Floats, errors: Floats) -> dict[str, Floats]:
    """Combine estimates [cohort, ...] with these standard errors. A missing one is left out.

    Gives the fixed-effect `value` and `se` from so many `cohorts`; Cochran's `q` with `p_heterogeneity` and
    `i2`; and DerSimonian and Laird's `tau2`, `random_value` and `random_se`. What is undefined is NaN.
    """
    known = np.isfinite(values) & (errors > 0)
    values, variances, cohorts = (
        np.where(known, values, 0),
        np.where(known, errors, np.inf) ** 2,
        known.sum(0),
    )

    def average(weights: Floats) -> tuple[Floats, Floats]:
        total = np.where(cohorts, weights.sum(axis=0), np.nan)
        return (weights * values).sum(axis=0) / total, total

    mean, total = average(1 / variances)
    freedom = np.where(cohorts > 1, cohorts - 1, np.nan)
    q = np.where(cohorts > 1, ((values - mean) ** 2 / variances).sum(axis=0), np.nan)
    excess = np.maximum(q - freedom, 0)
    tau2 = excess / (total - (variances**-2).sum(axis=0) / total)
    random_mean, random_total = average(1 / (variances + tau2))
    return {
        "value": mean,
        "se": total**-0.5,
        "cohorts": cohorts,
        "q": q,
        "p_heterogeneity": special.chdtrc(freedom, q),
        "i2": excess / np.maximum(q, freedom),
        "tau2": tau2,
        "random_value": random_mean,
        "random_se": random_total**-0.5,
    }


def pool_jointly(z: Floats, errors: Floats, correlations: Floats) -> tuple[Floats, Floats]:
    """The joint p of K pooled `z` [locus, K] whose scores add up to zero, and their correlations.

    `errors` are [cohort, locus, K] and `correlations` [cohort, locus, K, K]. Working from each z, and not
    from K - 1 of them, keeps whatever correction its tails were given.
    """
    roots = np.nan_to_num(1 / errors)
    covariance = np.einsum("clj,cljk,clk->ljk", roots, np.nan_to_num(correlations), roots)
    spread = np.sqrt(np.einsum("ljj->lj", covariance)).clip(1e-150)
    correlation = covariance / spread[..., None] / spread[:, None]
    eigenvalues, vectors = np.linalg.eigh(correlation)
    rotated = np.einsum("lj,lja->la", np.nan_to_num(z), vectors[..., 1:])
    chi_square = (rotated**2 / np.where(eigenvalues > 1e-3, eigenvalues, np.inf)[:, 1:]).sum(axis=1)
    p = special.chdtrc(z.shape[1] - 1, chi_square).clip(TINY)
    return np.where(np.isnan(z).all(axis=1), np.nan, p), correlation
