"""Three estimators of a kinship's variance: REML, REML without the diagonal, and Haseman-Elston."""

from dataclasses import replace

import numpy as np

from admixlab.runtime.arrays import Floats
from admixlab.stats.lmm.haseman_elston import pair_slope, projected_squares, with_errors
from admixlab.stats.lmm.reml import Estimate, Rotated, fit_reml, with_remainder
from admixlab.stats.lmm.spectrum import Spectrum

SMALLEST_NOISE = 1e-3


def fit_variance(spectrum: Spectrum, data: Floats, projected: Floats, method: str) -> Estimate:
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

    If the trait's variance goes with the kinship's diagonal, for any reason, plain REML reads that as
    heritability.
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
