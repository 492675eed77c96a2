"""Each person's posterior, roughly: a quadratic fitted to their log-likelihood, plus the present prior."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from admixlab.ancestry.blocks import Block
from admixlab.ancestry.mcmc.positions import Prior, kernel, to_parents
from admixlab.runtime import simd
from admixlab.runtime.arrays import Array, Floats
from admixlab.runtime.compiling import njit
from admixlab.runtime.simd import (
    below,
    exponential,
    floats,
    larger,
    load,
    square_root,
    store,
    to_lanes,
    where,
)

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
        people, size = self.centre.shape
        centre, slope, curvature = self._in_lanes
        mode, axes = centre.copy(), simd.empty(len(centre), size, size)
        hyperparameters = to_lanes(prior.concentration.T), prior.shape, prior.mean
        _find_modes(slope, curvature, *hyperparameters, mode, axes, simd.empty(2 * size + 3, size))
        return Proposal(*(_by_person(each, people) for each in (mode, axes)))

    @cached_property
    def _in_lanes(self) -> list[Array]:
        return [to_lanes(each.T) for each in (self.centre, self.slope, self.curvature)]


def _by_person(lanes: Array, people: int) -> Floats:
    by_person = lanes.transpose(0, -1, *range(1, lanes.ndim - 1)).astype(float, order="C")
    return by_person.reshape(-1, *lanes.shape[1:-1])[:people]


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
    slope: Array,
    curvature: Array,
    concentration: Array,
    shape: float,
    mean: float,
    mode: Array,
    axes: Array,
    room: Array,
) -> None:
    """Move each `mode` from the quadratic's centre, until a step is under a standard deviation.

    Arrays are [group, ..., lane], with a person in each lane.
    """
    size = mode.shape[1]
    left, uphill, standard, work, root = room[0], room[1], room[2], room[3 : 3 + size], room[3 + size :]
    for group in range(len(mode)):
        at, own, moving = mode[group], concentration[min(group, len(concentration) - 1)], ~np.uint32(0)
        for i in range(size):
            store(left, (i,), load(slope, (group, i)))
        for _ in range(MOST_STEPS):
            for i in range(size):
                store(uphill, (i,), load(left, (i,)))
                for j in range(i + 1):
                    store(work, (i, j), load(curvature, (group, i, j)))
            _add_prior(at, own, shape, mean, uphill, work, standard)
            _inverse_root(work, root)
            distance = length = floats(0.0)
            for j in range(size):
                along = floats(0.0)
                for i in range(size):
                    along += load(root, (i, j)) * load(uphill, (i,))
                    store(axes, (group, i, j), where(moving, load(root, (i, j)), load(axes, (group, i, j))))
                store(standard, (j,), along)
                distance += along * along
            for i in range(size):
                step = floats(0.0)
                for j in range(i, size):
                    step += load(root, (i, j)) * load(standard, (j,))
                store(uphill, (i,), step)
                length += step * step
            part = where(moving, 1.0 / larger(square_root(length) / LONGEST_STEP, 1.0), 0.0)
            for i in range(size):
                step = load(uphill, (i,)) * part
                store(at, (i,), load(at, (i,)) + step)
                for j in range(size):
                    store(left, (j,), load(left, (j,)) - load(curvature, (group, i, j)) * step)
            moving &= ~(below(distance, 1.0) & below(length, LONGEST_STEP**2))
            if not moving:
                break


@_inline
def _add_prior(
    at: Array, concentration: Array, shape: float, mean: float, slope: Array, curvature: Array, odds: Array
) -> None:
    """To the slope, and to the curvature's lower triangle."""
    k = len(concentration)
    for first in range(0, len(at), k):
        last, all_odds, total = first + k - 1, floats(1.0), load(concentration, (k - 1,))
        for i in range(first, last):
            store(odds, (i,), exponential(load(at, (i,))))
            all_odds += load(odds, (i,))
            total += load(concentration, (i - first,))
        inverse = 1.0 / all_odds
        for i in range(first, last):
            expected = total * (load(odds, (i,)) * inverse)
            store(slope, (i,), load(slope, (i,)) + load(concentration, (i - first,)) - expected)
            for j in range(first, i + 1):
                added = expected * ((i == j) - load(odds, (j,)) * inverse)
                store(curvature, (i, j), load(curvature, (i, j)) + added)
        ratio = exponential(load(at, (last,))) / mean
        store(slope, (last,), load(slope, (last,)) + shape * (1.0 - ratio))
        store(curvature, (last, last), load(curvature, (last, last)) + shape * ratio)


@_inline
def _inverse_root(precision: Array, axes: Array) -> None:
    """`axes` is the inverse of Cholesky's factor, transposed. Each pivot has a floor."""
    for i in range(len(axes)):
        for j in range(i + 1):
            rest = load(precision, (i, j))
            for m in range(j):
                rest -= load(precision, (i, m)) * load(precision, (j, m))
            if i == j:  # kept as its inverse
                store(precision, (i, i), 1.0 / square_root(larger(larger(rest, 0.0 - rest), WIDEST**-2)))
            else:
                store(precision, (i, j), rest * load(precision, (j, j)))
    for j in range(len(axes)):
        for i in range(len(axes) - 1, -1, -1):
            rest = floats(1.0 if i == j else 0.0)
            for m in range(i + 1, j + 1):
                rest -= load(precision, (m, i)) * load(axes, (m, j))
            store(axes, (i, j), rest * load(precision, (i, i)))


@kernel
def _solve_upper(axes: Floats, values: Floats) -> None:
    size = values.shape[1]
    for person in range(len(values)):
        for i in range(size - 1, -1, -1):
            for j in range(i + 1, size):
                values[person, i] -= axes[person, i, j] * values[person, j]
            values[person, i] /= axes[person, i, i]
