"""Sampling ancestral frequencies, modern frequencies and tau (appendix B), given the cohort's alleles.

The ancestral frequencies are summed out while the rest moves, and drawn last. Unlike the paper's, the model
lets a marker be an outlier, whose references say nothing about the cohort: swapped alleles or a wrong
position then cost that marker its weight, where they would otherwise bend the ancestry around it.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from admixlab.ancestry.mcmc.steps import bactrian, homing
from admixlab.runtime.arrays import Array, Floats, Mask
from admixlab.runtime.compiling import njit

OUTLIER_PRIOR = 0.001
FIRST_STEP = 0.2
LOG_TAU_PRIOR = (2 * math.log(10), math.log(10) / 2)  # mean and s.d.


@dataclass(frozen=True)
class Frequencies:
    """ancestral [marker, K] (the paper's p); modern [K, marker] as log odds; tau [K]; outlier [marker];
    and the length of each log tau's `step`.
    """

    ancestral: Floats
    modern: Floats
    tau: Floats
    outlier: Mask
    step: Floats

    @classmethod
    def starting_at(cls, ancestral: Floats) -> "Frequencies":
        markers, k = ancestral.shape
        return cls(
            ancestral,
            np.log(ancestral / (1 - ancestral)).T.copy(),
            np.full(k, 100.0),
            np.zeros(markers, bool),
            np.full(k, FIRST_STEP),
        )


def update_frequencies(
    old: Frequencies, references: Array, alleles: Array, rng: np.random.Generator, tuning: bool = False
) -> Frequencies:
    """`references` and the cohort's `alleles` are counts [marker, ancestry, 2].

    While `tuning`, tau jumps toward its mode, which for a distant reference is far from any start.
    """
    cohort = np.ascontiguousarray(alleles.T, np.float64)
    model = _Collapsed(np.ascontiguousarray(references.T, np.float64) + 1, cohort * ~old.outlier)
    modern, tau, step = model.update(old.modern, old.tau, old.step, tuning, rng)

    beta = _beta_around(modern, tau)
    fit = _log_beta_binomial(beta, cohort) - _log_beta_binomial(np.ones_like(beta), cohort)
    outlier = rng.random(len(old.outlier)) < expit(math.log(OUTLIER_PRIOR) - fit.sum(axis=0))
    counted, other = np.where(outlier, 1, beta) + cohort
    return Frequencies(rng.beta(counted, other, counted.shape).T, modern, tau, outlier, step)


@dataclass(frozen=True)
class _Collapsed:
    """The posterior of modern frequencies and tau. Both fields are counts [2, K, marker]."""

    references: Floats
    cohort: Floats

    def update(
        self, modern: Floats, tau: Floats, step: Floats, tuning: bool, rng: np.random.Generator
    ) -> tuple[Floats, Floats, Floats]:
        centre, scale = self._approximation(tau)
        height = self._log_density(modern, tau)

        # A fresh value for each modern frequency, from a logistic: its tails are as heavy as the target's.
        standard, fresh = (modern - centre) / scale, rng.logistic(size=modern.shape)
        fresh_height = self._log_density(centre + scale * fresh, tau)
        gain = fresh_height - height + _log_logistic(standard) - _log_logistic(fresh)
        accepted = gain > -rng.standard_exponential(gain.shape)
        standard, height = np.where(accepted, fresh, standard), np.where(accepted, fresh_height, height)

        def visit(jump: Floats) -> tuple[Floats, Floats]:
            """Tau carries the modern frequencies along; held fixed, they would pin it."""
            new_tau = tau * np.exp(jump)
            new_centre, new_scale = self._approximation(new_tau)
            moved = new_centre + new_scale * standard
            gain = (self._log_density(moved, new_tau) - height + np.log(new_scale / scale)).sum(axis=1)
            return moved, gain + _log_tau_prior(new_tau) - _log_tau_prior(tau)

        if tuning:
            jump, step = homing(visit(-step)[1], visit(step)[1], step, rng)
        else:
            jump = step * bactrian(rng, len(tau))
        moved, tau_gain = visit(jump)
        accepted = tau_gain > -rng.standard_exponential(len(tau))
        return (
            np.where(accepted[:, None], moved, centre + scale * standard),
            tau * np.exp(jump * accepted),
            step,
        )

    def _approximation(self, tau: Floats) -> tuple[Floats, Floats]:
        """The centre and logistic scale of the modern log odds: the cohort counts as at most tau alleles."""
        weight = (tau[:, None] + 1) / (tau[:, None] + self.cohort[0] + self.cohort[1] + 1)
        counted, other = self.references + weight * self.cohort
        return np.log(counted / other), 0.6 * np.sqrt(1 / counted + 1 / other)

    def _log_density(self, modern: Floats, tau: Floats) -> Floats:
        beta = _beta_around(modern, tau)
        logs = self.references * np.log(beta / tau[:, None])
        return logs[0] + logs[1] + _log_beta_binomial(beta, self.cohort)


def _beta_around(modern: Floats, tau: Floats) -> Floats:
    odds = np.exp(modern.clip(-30, 30))
    other = tau[:, None] / (1 + odds)
    return np.stack([odds * other, other])


def _log_logistic(value: Floats) -> Floats:
    return -2 * np.log(np.cosh(value / 2))


def _log_tau_prior(tau: Floats) -> Floats:
    return -(((np.log(tau) - LOG_TAU_PRIOR[0]) / LOG_TAU_PRIOR[1]) ** 2) / 2


def _log_beta_binomial(beta: Floats, counts: Floats) -> Floats:
    """log B(beta + counts) - log B(beta), for arrays [2, ...]."""
    out = np.empty(beta.shape[1:])
    _fill_beta_binomial(*beta.reshape(2, -1), *counts.reshape(2, -1), out.ravel())
    return out


# The library's log and lgamma are scalar calls. These inline, so the loop over markers is vectorised.
_inline = njit(forceinline=True, error_model="numpy", fastmath={"contract"}, no_cpython_wrapper=True)


@_inline
def _log(value: float) -> float:
    bits = np.float64(value).view(np.int64)
    exponent = (bits - 0x3FE6A09E667F3BCD) >> 52  # leaves a mantissa within a factor of root 2 of one
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    t = s * s
    tail = 1 / 9 + t * (1 / 11 + t * (1 / 13 + t * (1 / 15)))
    return np.int32(exponent) * math.log(2) + 2 * s * (1 + t * (1 / 3 + t * (1 / 5 + t * (1 / 7 + t * tail))))


@_inline
def _stirling(x: float) -> float:
    """lgamma(x + 4) + x, less a constant."""
    inverse = 1 / (x + 4)
    square = inverse * inverse
    return (x + 3.5) * _log(x + 4) + inverse * (1 / 12 - square * (1 / 360 - square * (1 / 1260)))


@_inline
def _rising(x: float) -> float:
    return x * (x + 1) * (x + 2) * (x + 3)


@njit(cache=True, nogil=True, error_model="numpy")
def _fill_beta_binomial(a: Array, b: Array, counted: Array, other: Array, out: Array) -> None:
    for i in range(len(out)):
        x, y = a[i] + counted[i], b[i] + other[i]
        shifted = _stirling(x) + _stirling(y) - _stirling(x + y)
        shifted -= _stirling(a[i]) + _stirling(b[i]) - _stirling(a[i] + b[i])
        above = _rising(a[i]) * _rising(b[i]) * _rising(x + y)
        out[i] = shifted + _log(above / (_rising(x) * _rising(y) * _rising(a[i] + b[i])))
