"""Markers as a second variance component, beside the kinship that was inferred from them.

A causal marker follows inferred ancestry more closely than it follows true ancestry, so it leaks into that
kinship's variance. The markers' own variance, from pairs of people, says how much to take back out.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from admixlab.core.study import MISSING
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Array, Floats, Integers, slices
from admixlab.stats.linear import covariate_basis, residuals
from admixlab.stats.lmm.reml import Estimate, Rotated, fit_reml, shifted
from admixlab.stats.lmm.spectrum import Spectrum
from admixlab.stats.snps import frequencies, standardised

BLOCK_CELLS = 2**20
BINS, SMALL_EIGENVALUE = 20, 0.02
# Few markers leak most, and call for the most probes. Their cost is then the same for any number of markers.
PROBED_MARKERS, FEWEST_PROBES, MOST_PROBES = 2**16, 4, 32
SKEW_PROBES = 4
LARGEST_OFFSET = 0.9


@dataclass(frozen=True)
class MarkerVariance:
    """The proportion of a trait's variance that the markers explain."""

    value: float
    se: float


class MarkerKinship:
    """K = G'G without its `Factors.cells`, where G is the standardised markers less their fit to `structure`.

    `counts` is [marker, person], from a `fraction` of the genome. No matrix of people is formed: traces come
    from products with random probes (Hutchinson 1990).
    """

    def __init__(self, spectrum: Spectrum, counts: Array, structure: Floats, fraction: float) -> None:
        self.spectrum, self.fraction, self._counts = spectrum, fraction, counts
        self._basis = covariate_basis(structure)
        factors, rng = spectrum.factors, np.random.default_rng(1)
        probes = int(np.clip(PROBED_MARKERS // len(counts), FEWEST_PROBES, MOST_PROBES))
        bins = _bins(spectrum.values)
        signs = np.zeros((len(spectrum.values), len(bins), probes), np.float32)
        for number, members in enumerate(bins):
            signs[members, number] = rng.choice([-1, 1], (len(members), probes))
        binned = self._projected(spectrum.vectors_times(signs.reshape(len(signs), -1)))
        random = self._projected(rng.choice([-1.0, 1.0], (factors.people, 4 * probes)))
        entries, squares, product = self._sum(partial(self._first_pass, binned, random), "Typed variants")
        # Taking out the structure shrank the diagonal, as it does each squared residual.
        entries[: factors.people] /= (1 - np.sum(self._basis**2, axis=1)).clip(1e-3)
        self._entries, self._cells = entries, factors.sparse(entries)
        in_cells = factors.cells(binned.T) @ (entries * factors.multiplicity).astype(np.float32)
        sums = (squares - in_cells).reshape(len(bins), -1).mean(axis=1)
        self.along = _interpolated(spectrum.values, bins, sums)
        self._crossed = float(spectrum.values @ self.along)
        self._ancestry_cells = factors.sparse(spectrum.entries)
        self.slope = self._crossed / float(spectrum.values @ (spectrum.values - spectrum.entry_averages))
        # What the first kinship leaves of this one tells the markers' variance. Its powers give the error.
        once = self._apart(random, product)
        few = once[:, :SKEW_PROBES]
        twice = self._apart(few, self._sum(lambda values: [values.T @ (values @ few)])[0])
        self._traces = [
            np.mean(np.sum(a * b, axis=0)) for a, b in [(once, once), (few, twice), (twice, twice)]
        ]

    def fit(self, traits: list[Floats], slopes: list[float]) -> list[MarkerVariance]:
        """By Haseman-Elston. Traits are from `orthonormal`, and `slopes` from `pair_regression`."""
        scaled = [data[:, -1] * np.sqrt(len(data) - data.shape[1] + 1) for data in traits]
        narrow = np.array(scaled, np.float32).T
        (squares,) = self._sum(lambda values: [np.sum((values @ narrow) ** 2, axis=0)], "Typed variants")
        second, third, fourth = self._traces
        fits = []
        for trait, square, slope in zip(scaled, squares, slopes, strict=True):
            own = trait @ (self._cells @ trait)
            value = (square - own - self._crossed * slope) / second
            held, families = np.clip(value, 0, 1), max(own / self._entries[: len(trait)].sum(), 1)
            variance = 2 * (families**2 * second + 2 * held * max(third, 0) + held**2 * fourth)
            fits.append(MarkerVariance(value / self.fraction, variance**0.5 / second / self.fraction))
        return fits

    def _projected(self, columns: Floats) -> Floats:
        return residuals(columns.astype(np.float32, copy=False), self._basis)

    def _apart(self, columns: Floats, product: Floats) -> Floats:
        """(K - slope K_first) times `columns`, given G'G times them."""
        spectrum = self.spectrum
        first = spectrum.factors.combine(spectrum.factors.project(columns)) * spectrum.scale
        first -= self._ancestry_cells @ columns
        return self._projected(product - self._cells @ columns - self.slope * first)

    def _first_pass(self, binned: Floats, random: Floats, values: Floats) -> list[Floats]:
        entries = self.spectrum.factors.entries_of(values)
        return [entries, np.sum((values @ binned) ** 2, axis=0), values.T @ (values @ random)]

    def _sum(self, of_block: Callable[[Floats], list[Floats]], label: str = "") -> list[Floats]:
        markers, people = self._counts.shape
        blocks = slices(markers, max(BLOCK_CELLS // people, 128))
        parts = parallel.imap(lambda rows: of_block(self._read(rows)), blocks, label=label, local=True)
        totals = [part.astype(np.float64) for part in next(parts)]
        for more in parts:
            for total, part in zip(totals, more, strict=True):
                total += part
        return [total / markers for total in totals]

    def _read(self, rows: slice) -> Floats:
        counts, basis = self._counts[rows], self._basis
        values = standardised(counts, frequencies(counts).clip(0.01, 0.99))
        slopes, typed = values @ basis, counts != MISSING
        if typed.all():
            return values - slopes @ basis.T
        size = basis.shape[1]
        gram = typed.astype(np.float32) @ np.einsum("pa,pb->pab", basis, basis).reshape(len(basis), -1)
        ridge = np.float32(1e-4) * np.eye(size, dtype=np.float32)
        slopes = np.linalg.solve(gram.reshape(-1, size, size) + ridge, slopes[..., None])[..., 0]
        return (values - slopes @ basis.T) * typed


def without_leak(
    kinship: MarkerKinship, markers: MarkerVariance, own: float, plain: Estimate, rotated: Rotated | None
) -> tuple[Estimate, float]:
    """The first kinship's variance in the joint model plus the markers' `own` part, and the error added.

    `plain` is its fit alone: by REML of `rotated`, or else by Haseman-Elston.
    """
    fit, held, slope = plain, 0.0, kinship.slope
    if rotated:
        others = rotated.count[len(kinship.along) :]
        rest = -kinship.along.sum() / others.sum() if others.sum() else 0.0
        along = np.append(kinship.along, np.full(len(others), rest))
        held = float(np.clip(markers.value, 0, LARGEST_OFFSET))
        offset = np.maximum(held * along, -LARGEST_OFFSET * rotated.noise)
        joint = replace(rotated, signal=rotated.signal + offset, noise=rotated.noise + offset)
        fit = replace(fit_reml(joint), lrt=plain.lrt, p=plain.p)
        variances, signal = joint.variances(max(fit.value, 0)), joint.signal - joint.noise
        weights = (signal / variances - np.average(signal / variances, weights=joint.count)) / variances
        slope = float((joint.count * weights) @ along / ((joint.count * weights) @ signal))
    error = abs(slope - own) * markers.se
    return shifted(fit, own * markers.value - slope * (markers.value - held), error), error


def _bins(values: Floats) -> list[Integers]:
    """Eigenvectors of like eigenvalue. The markers' variance rises steeply among the smallest."""
    logs = np.log(values + SMALL_EIGENVALUE)
    number = np.digitize(logs, np.linspace(logs.min(), logs.max(), BINS + 1)[1:-1])
    return [np.flatnonzero(number == each) for each in np.unique(number)]


def _interpolated(values: Floats, bins: list[Integers], sums: Floats) -> Floats:
    """A value for each eigenvector that is smooth in the eigenvalue, and has these `sums` in the bins."""
    centres, means = np.array([values[members].mean() for members in bins]), sums / list(map(len, bins))
    slopes = np.gradient(means, centres) if len(bins) > 1 else np.zeros(1)
    along = np.empty(len(values))
    for members, centre, mean, slope in zip(bins, centres, means, slopes, strict=True):
        along[members] = mean + slope * (values[members] - centre)
    return along
