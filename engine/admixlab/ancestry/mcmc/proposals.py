"""Each person's posterior, roughly: a quadratic fitted to their log-likelihood, plus the present prior."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from admixlab.ancestry.blocks import Block
from admixlab.ancestry.mcmc.positions import Prior, kernel, to_parents
from admixlab.runtime.arrays import Array, Floats
from admixlab.runtime.compiling import njit

WIDEST = 2.0  # the largest scale of a proposal
LONGEST_STEP, MOST_STEPS = 1.0, 4  # of Newton's method

_inline = njit(forceinline=True, error_model="numpy", no_cpython_wrapper=True, _nrt=False)


@dataclass(frozen=True)
class Proposal:
    """`mode` + `axes` [person, D, D] @ (a standard variate). The axes are upper triangular."""

    mode: Floats
    axes: Floats

    def place(self, standard: Floats) -> Floats:
        return self.mode + np.einsum("pij,pj->pi", self.axes, standard)

    def standardise(self, position: Floats) -> Floats:
        standard = position - self.mode
        _solve_upper(self.axes, standard)
        return standard

    def log_volume(self) -> float:
        return float(np.log(np.einsum("pii->pi", self.axes)).sum())


@dataclass(frozen=True)
class Quadratic:
    """Each person's log-likelihood around `centre`: its `slope`, and `curvature` [person, D, D], downward."""

    centre: Floats
    slope: Floats
    curvature: Floats

    @classmethod
    def around(cls, centre: Floats) -> "Quadratic":
        """A guess, to be refitted."""
        people, dimensions = centre.shape
        return cls(centre, np.zeros_like(centre), np.tile(10 * np.eye(dimensions), (people, 1, 1)))

    def proposal(self, prior: Prior) -> Proposal:
        mode, axes = self.centre.copy(), np.empty_like(self.curvature)
        _find_modes(self.slope, self.curvature, prior.concentration, prior.shape, prior.mean, mode, axes)
        return Proposal(mode, axes)


def refit(block: Block, table: Array, proposal: Proposal) -> Quadratic:
    """Differences over the proposal's own scale, in place of derivatives, describe the posterior's bulk."""
    people, dimensions = proposal.mode.shape

    def height(offset: Floats) -> Floats:
        return block.log_likelihood(
            table, to_parents(proposal.mode + proposal.axes @ offset, block.ancestries)
        )

    unit, middle = np.eye(dimensions), height(np.zeros(dimensions))
    slope, curvature = np.empty((people, dimensions)), np.empty((people, dimensions, dimensions))
    for i in range(dimensions):
        ahead, behind = height(unit[i]), height(-unit[i])
        slope[:, i], curvature[:, i, i] = (ahead - behind) / 2, 2 * middle - ahead - behind
    for i, j in combinations(range(dimensions), 2):
        both = 2 * middle - height(unit[i] + unit[j]) - height(-unit[i] - unit[j])
        curvature[:, i, j] = curvature[:, j, i] = (both - curvature[:, i, i] - curvature[:, j, j]) / 2

    # A likelihood that curves upward may widen the prior, but must not cancel it.
    values, directions = np.linalg.eigh(curvature)
    curvature = (directions * values.clip(min=-0.25)[:, None]) @ directions.mT
    inverse = np.linalg.inv(proposal.axes)
    return Quadratic(proposal.mode, np.einsum("pji,pj->pi", inverse, slope), inverse.mT @ curvature @ inverse)


@kernel
def _find_modes(
    slope: Floats,
    curvature: Floats,
    concentration: Floats,
    shape: float,
    mean: float,
    mode: Floats,
    axes: Floats,
) -> None:
    """Move each `mode` from the quadratic's centre, until a step is under a standard deviation."""
    size = mode.shape[1]
    left, uphill, standard, work = np.empty(size), np.empty(size), np.empty(size), np.empty((size, size))
    for person in range(len(mode)):
        for i in range(size):
            left[i] = slope[person, i]
        for _ in range(MOST_STEPS):
            for i in range(size):
                uphill[i] = left[i]
                for j in range(size):
                    work[i, j] = curvature[person, i, j]
            own = concentration[min(person, len(concentration) - 1)]
            _add_prior(mode[person], own, shape, mean, uphill, work, standard)
            _inverse_root(work, axes[person])
            distance = length = 0.0
            for j in range(size):
                standard[j] = 0.0
                for i in range(j + 1):
                    standard[j] += axes[person, i, j] * uphill[i]
                distance += standard[j] ** 2
            for i in range(size):
                uphill[i] = 0.0
                for j in range(i, size):
                    uphill[i] += axes[person, i, j] * standard[j]
                length += uphill[i] ** 2
            for i in range(size):
                step = uphill[i] / max(math.sqrt(length) / LONGEST_STEP, 1.0)
                mode[person, i] += step
                for j in range(size):
                    left[j] -= curvature[person, j, i] * step
            if distance < 1 and length < LONGEST_STEP**2:
                break


@_inline
def _add_prior(
    at: Floats,
    concentration: Floats,
    shape: float,
    mean: float,
    slope: Floats,
    curvature: Floats,
    odds: Floats,
) -> None:
    k = len(concentration)
    for first in range(0, len(at), k):
        last, all_odds, total = first + k - 1, 1.0, concentration[k - 1]
        for i in range(first, last):
            odds[i] = math.exp(at[i])
            all_odds += odds[i]
            total += concentration[i - first]
        for i in range(first, last):
            expected = total * odds[i] / all_odds
            slope[i] += concentration[i - first] - expected
            for j in range(first, last):
                curvature[i, j] += expected * ((i == j) - odds[j] / all_odds)
        ratio = math.exp(at[last]) / mean
        slope[last] += shape * (1 - ratio)
        curvature[last, last] += shape * ratio


@_inline
def _inverse_root(precision: Floats, axes: Floats) -> None:
    """Cholesky's factor, in place and with a floor on each pivot; `axes` is its inverse, transposed."""
    for i in range(len(axes)):
        for j in range(i + 1):
            rest = precision[i, j]
            for m in range(j):
                rest -= precision[i, m] * precision[j, m]
            precision[i, j] = math.sqrt(max(abs(rest), WIDEST**-2)) if i == j else rest / precision[j, j]
    for j in range(len(axes)):
        for i in range(len(axes) - 1, -1, -1):
            rest = 1.0 if i == j else 0.0
            for m in range(i + 1, j + 1):
                rest -= precision[m, i] * axes[m, j]
            axes[i, j] = rest / precision[i, i]


@kernel
def _solve_upper(axes: Floats, values: Floats) -> None:
    size = values.shape[1]
    for person in range(len(values)):
        for i in range(size - 1, -1, -1):
            for j in range(i + 1, size):
                values[person, i] -= axes[person, i, j] * values[person, j]
            values[person, i] /= axes[person, i, i]
