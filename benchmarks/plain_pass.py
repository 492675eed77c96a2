"""The yardstick: appendix A in scalar float64 numba, three states, forward and backward only."""

import math

import numpy as np
from numba import njit


@njit(cache=True)
def _transition(out, share, generations, morgans):
    stay = math.exp(-generations * morgans)
    aa, bb = stay + (1 - stay) * share, stay + (1 - stay) * (1 - share)
    out[0, 0], out[0, 1], out[0, 2] = bb * bb, 2 * bb * (1 - bb), (1 - bb) ** 2
    out[1, 0], out[1, 1], out[1, 2] = (1 - aa) * bb, aa * bb + (1 - aa) * (1 - bb), aa * (1 - bb)
    out[2, 0], out[2, 1], out[2, 2] = (1 - aa) ** 2, 2 * aa * (1 - aa), aa * aa


@njit(cache=True)
def _emission(out, genotype, a, b):
    if genotype == 0:
        out[0], out[1], out[2] = (1 - b) ** 2, (1 - a) * (1 - b), (1 - a) ** 2
    elif genotype == 1:
        out[0], out[1], out[2] = 2 * b * (1 - b), a * (1 - b) + b * (1 - a), 2 * a * (1 - a)
    elif genotype == 2:
        out[0], out[1], out[2] = b * b, a * b, a * a
    else:
        out[0] = out[1] = out[2] = 1.0


@njit(cache=True)
def forward_backward(genotypes, morgans, frequencies, shares, generations):
    """Mean copies of the first ancestry at each marker. genotypes: [person, marker]; `morgans` is the
    distance from the marker before, and infinite where a chromosome starts.
    """
    people, markers = genotypes.shape
    alpha, mean = np.empty((markers, 3)), np.zeros(markers)
    step, seen, state, moved = np.empty((3, 3)), np.empty(3), np.empty(3), np.empty(3)
    for i in range(people):
        state[:] = 1 / 3
        for j in range(markers):
            _transition(step, shares[i], generations[i], morgans[j])
            _emission(seen, genotypes[i, j], frequencies[j, 0], frequencies[j, 1])
            for y in range(3):
                moved[y] = (state[0] * step[0, y] + state[1] * step[1, y] + state[2] * step[2, y]) * seen[y]
            total = moved[0] + moved[1] + moved[2]
            for y in range(3):
                alpha[j, y] = state[y] = moved[y] / total
        state[:] = 1.0
        for j in range(markers - 1, -1, -1):
            none, one, two = alpha[j, 0] * state[0], alpha[j, 1] * state[1], alpha[j, 2] * state[2]
            mean[j] += (one + 2 * two) / (none + one + two) / people
            _transition(step, shares[i], generations[i], morgans[j])
            _emission(seen, genotypes[i, j], frequencies[j, 0], frequencies[j, 1])
            for y in range(3):
                seen[y] *= state[y]
            for x in range(3):
                moved[x] = step[x, 0] * seen[0] + step[x, 1] * seen[1] + step[x, 2] * seen[2]
            total = moved[0] + moved[1] + moved[2]
            for x in range(3):
                state[x] = moved[x] / total
    return mean
