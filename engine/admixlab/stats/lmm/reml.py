"""REML with one variance component, for data that were rotated until the kinship is diagonal."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from admixlab.runtime.arrays import Floats
from admixlab.stats.normal import Z95

LARGEST = 0.9999
LARGEST_REGULAR = 0.9  # nearer to 1, the curvature says little about the error
SMALLEST_SQUARES = 1e-12
STEPS = np.linspace(0, 1, 9)


@dataclass(frozen=True)
class Estimate:
    """A proportion of variance with its 95% interval, and the test of zero against more.

    `lrt` is the likelihood-ratio statistic, which is 0 for an estimate below zero.
    """

    value: float
    se: float
    low: float
    high: float
    lrt: float = float("nan")
    p: float = float("nan")


def shifted(estimate: Estimate, change: float, change_se: float) -> Estimate:
    """An estimate plus a change that has an independent error."""
    value = estimate.value + change
    arms = [estimate.value - estimate.low, estimate.high - estimate.value]
    below, above = np.hypot(arms, Z95 * change_se).tolist()
    se = float(np.hypot(estimate.se, change_se))
    return replace(estimate, value=float(value), se=se, low=float(value - below), high=float(value + above))


def rescaled(estimate: Estimate, factor: float, relative_se: float = 0.0) -> Estimate:
    """An estimate times a factor, which may have an error of its own."""
    wide = shifted(estimate, 0, estimate.value * relative_se)
    return replace(
        wide, value=factor * wide.value, se=factor * wide.se, low=factor * wide.low, high=factor * wide.high
    )


@dataclass(frozen=True, eq=False)
class Rotated:
    """Independent rows of [fixed effects, trait], with variance in proportion to h signal + (1 - h) noise.

    `count` is the number of dimensions that a row stands for. The trait is the last column of `data`.
    With `unit_scale` the variances are taken as they stand, as those of a logistic model are.
    """

    data: Floats
    signal: Floats
    noise: Floats
    count: Floats
    unit_scale: bool = False

    def variances(self, h: float | Floats) -> Floats:
        return self.noise + np.multiply.outer(h, self.signal - self.noise)

    def log_likelihood(self, h: Floats, explained: Floats | float = 0.0) -> Floats:
        """The restricted log-likelihood at each h, up to a constant, with the scale profiled out.

        `explained` [..., h] is what a further fixed effect would take from the residual sum of squares.
        """
        variances = self.variances(h)
        products = (self.data.T / variances[:, None, :]) @ self.data
        pivots = np.linalg.cholesky(products).diagonal(axis1=1, axis2=2) ** 2
        determinants = np.log(variances) @ self.count + np.log(pivots[:, :-1]).sum(axis=1)
        squares = (pivots[:, -1] - explained).clip(SMALLEST_SQUARES)
        return -(determinants + (squares if self.unit_scale else self.freedom * np.log(squares))) / 2

    @cached_property
    def freedom(self) -> float:
        return float(self.count.sum()) - self.data.shape[1] + 1

    @cached_property
    def largest(self) -> float:
        """The largest h at which every variance is positive."""
        return LARGEST / max(1.0, float(np.max(1 - self.signal / self.noise)))

    def expected_se(self, h: float) -> float:
        """From Fisher's information, were h the truth."""
        slopes = (self.signal - self.noise) / self.variances(np.clip(h, 0, LARGEST_REGULAR * self.largest))
        centred = slopes - np.average(slopes, weights=self.count)
        return max(float(self.count @ centred**2) / 2, 1e-12) ** -0.5

    def average_se(self, h: float) -> float:
        """From the average of the observed and the expected information, as GCTA has it."""
        variances = self.variances(h)
        whitened = self.data / np.sqrt(variances)[:, None]
        basis = np.linalg.qr(whitened)[0]
        change = basis[:, -1] * (self.signal - self.noise) / variances
        change -= basis @ (basis.T @ change)
        return float(max(self.freedom * (change @ change) / 2, 1e-12) ** -0.5)


def with_remainder(values: Floats, coordinates: Floats, people: int) -> Rotated:
    """From eigenvalues, and orthonormal data in the eigenvectors' coordinates.

    Every other dimension has eigenvalue zero, so a few rows with the right cross-products stand for them all.
    """
    columns = coordinates.shape[1]
    squares, axes = np.linalg.eigh(np.eye(columns) - coordinates.T @ coordinates)
    return Rotated(
        data=np.vstack([coordinates, (axes * np.sqrt(squares.clip(0))).T]),
        signal=np.append(values, np.zeros(columns)),
        noise=np.ones(len(values) + columns),
        count=np.append(np.ones(len(values)), np.full(columns, (people - len(values)) / columns)),
    )


def fit_reml(rotated: Rotated) -> Estimate:
    """The estimate, its profile interval and its likelihood-ratio test.

    Below zero the likelihood has spikes where a variance vanishes, so it is continued there as the parabola
    with its slope and information at zero. Estimates can then be negative, and be averaged without bias.
    """
    null_se = rotated.expected_se(0)
    step = 1e-4 / np.abs(rotated.signal / rotated.noise).max(initial=1)
    before, at_zero, after = rotated.log_likelihood(np.array([-step, 0, step]))
    slope = (after - before) / (2 * step)

    def profile(h: Floats) -> Floats:
        below = np.minimum(h, 0)
        return rotated.log_likelihood(h - below) - at_zero + slope * below - (below / null_se) ** 2 / 2

    lowest = min(slope, 0) * null_se**2 - 2 * null_se
    above = np.geomspace(min(null_se, rotated.largest) / 8, rotated.largest, 20)
    grid = np.concatenate([np.linspace(lowest, 0, 5), above])
    heights = profile(grid)
    value, top = _peak(profile, grid, heights)
    level = top - Z95**2 / 2
    low = _crossing(profile, level, value, grid[(grid < value) & (heights < level)].max(initial=lowest))
    high = _crossing(profile, level, value, grid[(grid > value) & (heights < level)].min(initial=grid[-1]))
    regular = 0 < value < LARGEST_REGULAR * rotated.largest
    se = rotated.average_se(value) if regular else rotated.expected_se(value)
    root = np.sign(value) * np.sqrt(2 * max(top, 0))
    return Estimate(value, se, low, high, lrt=float(max(root, 0) ** 2), p=float(ndtr(-root)))


def _peak(profile: Callable[[Floats], Floats], grid: Floats, heights: Floats) -> tuple[float, float]:
    """Zoom in on the best point, then fit a parabola. Nine points cost little more than one."""
    for _ in range(3):
        best = int(np.clip(heights.argmax(), 1, len(grid) - 2))
        grid = grid[best - 1] + STEPS * (grid[best + 1] - grid[best - 1])
        heights = profile(grid)
    best = int(heights.argmax())
    if best in (0, len(grid) - 1):
        return float(grid[best]), float(heights[best])
    left, middle, right = heights[best - 1 : best + 2]
    shift = (right - left) / (2 * (2 * middle - left - right))
    return float(grid[best] + shift * (grid[1] - grid[0])), float(middle + shift * (right - left) / 4)


def _crossing(profile: Callable[[Floats], Floats], level: float, inside: float, outside: float) -> float:
    """Where the profile falls to `level` on the way from `inside`; `outside` if it never does."""
    for _ in range(2):
        grid = inside + STEPS * (outside - inside)
        heights = profile(grid)
        if heights.min() >= level:
            return float(outside)
        first = int(np.argmax(heights < level))
        inside, outside = grid[first - 1], grid[first]
    return float(np.interp(level, heights[[first, first - 1]], [outside, inside]))
