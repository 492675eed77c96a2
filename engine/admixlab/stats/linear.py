"""Least squares, through orthonormal bases."""

import numpy as np
import scipy.linalg

from admixlab.runtime.arrays import Floats
from admixlab.runtime.errors import InputError


def span(columns: Floats) -> Floats:
    """An orthonormal basis. Proportions add up to one only to rounding, hence the loose tolerance."""
    return scipy.linalg.orth(columns / (np.linalg.norm(columns, axis=0) + 1e-12), rcond=1e-5)


def residuals(values: Floats, basis: Floats) -> Floats:
    fitted = basis @ (basis.T @ values)
    return np.subtract(values, fitted, out=fitted)


def orthonormal(fixed_effects: Floats, trait: Floats) -> Floats:
    """[person, column]: a basis of the intercept and the fixed effects, and last the trait's residual."""
    centred = trait - trait.mean()
    basis, triangle = np.linalg.qr(np.column_stack([np.ones(len(trait)), fixed_effects, centred]))
    if abs(triangle[-1, -1]) <= 1e-6 * np.linalg.norm(centred):
        raise InputError(
            "The fixed effects explain the whole trait. Take the trait out of the covariates.",
            "covariates",
        )
    return basis


def covariate_basis(covariates: Floats) -> Floats:
    """float32, orthonormal, of an intercept and `covariates`."""
    return np.linalg.qr(np.column_stack([np.ones(len(covariates)), covariates]))[0].astype(np.float32)
