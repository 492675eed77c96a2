"""The middle of a score's distribution, when the trait is skewed or heavy-tailed and few people weigh in it.

A few extreme values hold much of such a trait's variance, and most rare alleles meet none of them. So most
scores are smaller than normal ones. A saddlepoint mends only the far tails.

The predictor is likened to one that is +1 or -1 in m people and 0 elsewhere, with its third and fourth
cumulants. The score is then a sum of m residuals, whose characteristic function can be inverted.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from admixlab.runtime.arrays import Floats

LARGEST_Z, Z_STEP = 3.0, 0.1
_Z = np.arange(1, round(LARGEST_Z / Z_STEP) + 1) * Z_STEP
_RARITIES = np.linspace(0, 0.9, 25)  # m to the power of -1/4
_BALANCES = np.linspace(0, 1, 4)  # the square of the mean sign
_STEP, _SMOOTHING = 0.1, 0.01
_T = (np.arange(300) + 0.5) * _STEP
BIN, BINS = 0.01, 2**16  # of the residual, in standard deviations


@dataclass(frozen=True)
class CentralScores:
    """`ratios` [rarity, balance, z]: the normal deviate with the same two-sided p, over z."""

    ratios: Floats

    @classmethod
    def of(cls, residual: Floats) -> "CentralScores":
        at, logs = _log_characteristic(residual)
        steps = np.outer(_RARITIES**2, _T) * np.sqrt(1 - _SMOOTHING)
        summed = np.interp(steps, at, logs / at**2) * _T**2 * (1 - _SMOOTHING)
        turns = summed.imag[:, None] * np.sqrt(_BALANCES)[:, None]
        function = np.exp(summed.real - _SMOOTHING * _T**2 / 2)[:, None] * np.cos(turns)
        inside = function @ (np.sin(np.outer(_T, _Z)) / _T[:, None]) * (2 * _STEP / np.pi)
        ratios = special.ndtri((1 + inside.clip(0, 1 - 1e-6)) / 2) / _Z
        return cls(ratios / ratios[0])

    def ratio(self, z: Floats, third: Floats, fourth: Floats) -> Floats:
        """`third` and `fourth` are the predictor's cumulants, times the people, for a sum of squares of 1."""
        from scipy.ndimage import map_coordinates

        fourth = np.maximum(fourth, third**2) + 1e-12
        places = [fourth**0.25 / _RARITIES[1], third**2 / fourth / _BALANCES[1], z / Z_STEP - 1]
        return map_coordinates(self.ratios, places, order=1, mode="nearest")


def _log_characteristic(values: Floats) -> tuple[Floats, Floats]:
    """Positive arguments, and the complex logarithm of the standardised values' function there."""
    codes = np.rint((values - values.mean()) / values.std() / BIN).clip(1 - BINS // 2, BINS // 2 - 1)
    function = np.fft.rfft(np.bincount(codes.astype(int) % BINS, minlength=BINS) / len(codes))[1:]
    angles = np.arange(1, len(function) + 1) * 2 * np.pi / BINS
    logs = np.log(np.abs(function) + 1e-300) + 1j * (np.unwrap(np.angle(function)) + angles * codes.mean())
    return angles * codes.std(), logs
