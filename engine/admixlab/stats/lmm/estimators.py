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
    rotated = rotate(spectrum, data, projected, method)
    fit = fit_reml(rotated)
    if method != "he":
        return fit
    return replace(with_errors(pair_regression(spectrum, data, projected), rotated), lrt=fit.lrt, p=fit.p)


def rotate(spectrum: Spectrum, data: Floats, projected: Floats, method: str) -> Rotated:
    """Let the residuals' own products stand for the covariance in the cells, so that only the rest informs h.

    Plain REML reads as heritability a variance that goes with the kinship's diagonal, and all that relatives
    share. `reml` keeps the diagonal.
    """
    factors, people = spectrum.factors, len(data)
    rotated = with_remainder(spectrum.values, spectrum.coordinates(data, projected), people)

    def per_row(averages: Floats, entries: Floats) -> Floats:
        others, trace = people - len(averages), entries[:people].sum()
        rest = (trace - averages.sum()) / others if others else trace / people
        return np.append(averages, np.full(len(rotated.count) - len(averages), rest))

    products = people * factors.cells(data[:, -1])
    if method == "reml":
        # What compression dropped is all but white noise, and is counted as such.
        rotated = replace(rotated, signal=rotated.signal + factors.dropped * spectrum.scale)
        if not factors.pairs.size:
            return rotated
        products[:people] = 1
        entries = np.append(np.ones(people), spectrum.entries[people:])
        kinship = per_row(spectrum.averages(entries), entries)
    else:
        kinship = per_row(spectrum.entry_averages, spectrum.entries)
    noise = per_row(spectrum.averages(products), products).clip(SMALLEST_NOISE)
    return replace(rotated, signal=rotated.signal - kinship + noise, noise=noise)


def pair_regression(spectrum: Spectrum, data: Floats, projected: Floats) -> float:
    """The Haseman-Elston slope."""
    kinship_data = spectrum.factors.combine(projected).astype(float) * spectrum.scale
    squares = projected_squares(np.sum(spectrum.values**2), data[:, :-1], kinship_data[:, :-1])
    return pair_slope(data, kinship_data, spectrum.entries, squares, spectrum.factors.pairs)
