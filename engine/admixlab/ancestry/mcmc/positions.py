"""A `position` [person, D] has, for each parent, K - 1 log ratios of proportions and log generations."""

import math
from dataclasses import dataclass

import numpy as np

from admixlab.runtime.arrays import Floats
from admixlab.runtime.compiling import njit

GENERATIONS = (0.01, 5000.0)  # the priors are cut off here and at FARTHEST, far beyond anything plausible
FARTHEST = 30.0

kernel = njit(cache=True, nogil=True, error_model="numpy")


@dataclass(frozen=True)
class Prior:
    """Dirichlet `concentration` [1 or person, K] for proportions; a gamma for generations."""

    concentration: Floats
    shape: float
    mean: float

    def at(self, position: Floats) -> tuple[Floats, Floats]:
        """The parents at a position, and its log density [person]."""
        parents, density = _room_for_parents(position, self.concentration.shape[1]), np.empty(len(position))
        _fill_prior(position, self.concentration, self.shape, self.mean, parents, density)
        return parents, density


def to_parents(position: Floats, ancestries: int) -> Floats:
    """[person, 1 or 2, K + 1]: proportions, then generations."""
    return Prior(np.ones((1, ancestries)), 1.0, 1.0).at(np.ascontiguousarray(position))[0]


def to_position(parents: Floats) -> Floats:
    logs = np.log(parents)
    ratios = logs[..., :-2] - logs[..., -2:-1]
    return np.ascontiguousarray(np.concatenate([ratios, logs[..., -1:]], axis=2).reshape(len(parents), -1))


def _room_for_parents(position: Floats, k: int) -> Floats:
    return np.empty((len(position), position.shape[1] // k, k + 1))


@kernel
def _fill_prior(
    position: Floats, concentration: Floats, shape: float, mean: float, parents: Floats, density: Floats
) -> None:
    k = concentration.shape[1]
    constant = total = 0.0
    for person in range(len(position)):
        row = min(person, len(concentration) - 1)
        if row == person:
            total, constant = 0.0, shape * math.log(shape / mean) - math.lgamma(shape)
            for a in range(k):
                total += concentration[row, a]
                constant -= math.lgamma(concentration[row, a])
            constant += math.lgamma(total)
        height = 0.0
        for parent in range(parents.shape[1]):
            odds = 1.0
            for a in range(k):
                value = position[person, parent * k + a]
                if not abs(value) < FARTHEST:
                    value, height = math.copysign(FARTHEST, value), -math.inf
                if a < k - 1:
                    parents[person, parent, a] = math.exp(value)
                    odds += parents[person, parent, a]
                    height += concentration[row, a] * value
            generations = math.exp(value)
            if not GENERATIONS[0] < generations < GENERATIONS[1]:
                height = -math.inf
            height += constant - total * math.log(odds) + shape * (value - generations / mean)
            parents[person, parent, k - 1], parents[person, parent, k] = 1.0, generations
            for a in range(k):
                parents[person, parent, a] /= odds
        density[person] = height
