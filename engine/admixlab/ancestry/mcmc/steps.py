"""Metropolis steps along one direction, and finding their length in burn-in."""

import math

import numpy as np

from admixlab.runtime.arrays import Floats

LONGEST = 1.0  # on the log scale
IN_SD = 2.3  # the best length, in standard deviations of the target


def bactrian(rng: np.random.Generator, count: int) -> Floats:
    """Steps of about 1 either way. None is wasted near 0, so they mix half as fast again as normal steps
    (Yang and Rodriguez 2013).
    """
    return np.copysign(0.95, rng.random(count) - 0.5) + math.sqrt(1 - 0.95**2) * rng.standard_normal(count)


def homing(behind: Floats, ahead: Floats, length: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """A jump to near the mode, and the best step length, from the log density gained `length` either way.

    A random walk takes as many steps as it starts standard deviations away, which may be hundreds.
    """
    behind, ahead = np.maximum(behind, -1e6), np.maximum(ahead, -1e6)
    precision = np.maximum(-(ahead + behind) / length**2, (IN_SD / LONGEST) ** 2)
    jump = (ahead - behind) / (2 * length * precision) + rng.standard_normal(len(length)) / np.sqrt(precision)
    return jump.clip(-LONGEST, LONGEST), np.maximum(IN_SD / np.sqrt(precision), length / 4)
