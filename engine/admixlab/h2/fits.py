"""The three estimators of h2_local: plain REML, REML without the kinship's diagonal, and Haseman-Elston."""

from dataclasses import replace

import numpy as np

from admixlab.h2.haseman_elston import pair_slope, projected_squares, with_errors
from admixlab.h2.reml import Estimate, Rotated, fit_reml, with_remainder
from admixlab.h2.spectrum import Spectrum
from admixlab.runtime.arrays import Floats
from admixlab.runtime.errors import InputError

SMALLEST_NOISE = 1e-3


def orthonormal(fixed_effects: Floats, trait: Floats) -> Floats:
    """[person, column]: a basis of the intercept and the fixed effects, and last the trait's residual."""
    centred = trait - trait.mean()
    basis, triangle = np.linalg.qr(np.column_stack([np.ones(len(trait)), fixed_effects, centred]))
    if abs(triangle[-1, -1]) <= 1e-6 * np.linalg.norm(centred):
        raise InputError(
            "The covariates and ancestry explain the whole trait. Take the trait out of the covariates.",
            "covariates",
        )
    return basis


def fit_local(spectrum: Spectrum, data: Floats, projected: Floats, method: str) -> Estimate:
    """`data` is from `orthonormal`, and `projected` is `spectrum.factors.project(data)`."""
    coordinates = spectrum.coordinates(data, projected)
    rotated = with_remainder(spectrum.values, coordinates, len(data))
    if method == "reml":
        # What compression dropped is all but white noise, and is counted as such.
        return fit_reml(replace(rotated, signal=rotated.signal + spectrum.factors.dropped * spectrum.scale))
    rotated = _without_diagonal(rotated, spectrum, len(data) * data[:, -1] ** 2)
    robust = fit_reml(rotated)
    if method == "robust":
        return robust
    return replace(
        with_errors(_haseman_elston(spectrum, data, projected), rotated), lrt=robust.lrt, p=robust.p
    )


def _without_diagonal(rotated: Rotated, spectrum: Spectrum, squares: Floats) -> Rotated:
    """Let each person's squared residual stand for their variance, so that only pairs of people inform h.

    The kinship's diagonal grows with admixture. If the trait's variance does too, for any reason, plain
    REML reads that as heritability.
    """

    def per_row(averages: Floats, per_person: Floats) -> Floats:
        others = len(per_person) - len(averages)
        rest = (per_person.sum() - averages.sum()) / others if others else per_person.mean()
        return np.append(averages, np.full(len(rotated.count) - len(averages), rest))

    noise = per_row(spectrum.averages(squares), squares).clip(SMALLEST_NOISE)
    diagonal = per_row(spectrum.diagonal_averages, spectrum.diagonal)
    return replace(rotated, signal=rotated.signal - diagonal + noise, noise=noise)


def _haseman_elston(spectrum: Spectrum, data: Floats, projected: Floats) -> float:
    kinship_data = spectrum.factors.combine(projected) * spectrum.scale
    squares = projected_squares(np.sum(spectrum.values**2), data[:, :-1], kinship_data[:, :-1])
    return pair_slope(data, kinship_data, spectrum.diagonal, squares)
