"""People whose genotypes fit no mixture of the reference ancestries."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtri

from admixlab.core.genome import X
from admixlab.core.study import MISSING, Genotypes, Study
from admixlab.runtime.arrays import Array, Floats, Integers, Mask, slices
from admixlab.runtime.parallel import imap

FLAG = "fits no reference"
SMALLEST_Z = 5
RARE = 0.01
RARE_SPREAD = 0.1  # how much the count of rare alleles varies between people who do fit
TREND_ROUNDS, FEWEST_PAIRS, LEAST_RANGE, SIGN_Z = 4, 10, 0.04, 3
MOST_MARKERS = 50_000
BLOCK_CELLS = 2_000_000


@dataclass(frozen=True)
class Misfit:
    """z: [person], against the rest of the cohort. notes: says so if the cohort as a whole does not fit."""

    z: Floats
    notes: tuple[str, ...] = ()

    @property
    def flagged(self) -> Mask:
        return self.z > SMALLEST_Z


def misfit(study: Study, proportions: Floats) -> Misfit:
    """The larger of two scores, given each person's `proportions` [person, ancestry].

    A further ancestry brings alleles that are rare in every reference. On a panel that has no such
    markers it still pulls genotypes toward the alleles that are less common in the references together.
    Both scores are linear in the genotypes, so neither depends on how ancestry lies along the genome.
    """
    usable = (study.markers["chrom"] != X).to_numpy() & study.reference_counts.sum(axis=2).all(axis=1)
    rows = np.flatnonzero(usable)
    if not len(rows):
        return Misfit(np.zeros(len(proportions)))
    rows = rows[:: -(-len(rows) // MOST_MARKERS)]
    counts = study.reference_counts[rows].astype(float)
    on_genotype, on_called = _weights(counts)
    blocks = slices(len(rows), max(BLOCK_CELLS // len(proportions), 1))
    sums = sum(
        imap(
            partial(_weighted_sums, study.genotypes),
            [rows[block] for block in blocks],
            [on_genotype[:, block] for block in blocks],
            [on_called[:, block] for block in blocks],
            local=True,
        ),
        np.zeros((1, 1)),
    )
    rare, pull = sums[0] + sums[2], sums[1]
    rare_mean, pull_mean, pull_variance = (sums[3:].reshape(3, -1, len(proportions)) * proportions.T).sum(
        axis=1
    )

    excess = typical((rare + 1) / (rare_mean + 1), 1)
    expected = np.maximum(excess + _trend((rare + 1) / (rare_mean + 1), proportions), 1) * (rare_mean + 1)
    rare_z = 2 * (np.sqrt(rare + 1) - np.sqrt(expected)) / np.sqrt(1 + RARE_SPREAD**2 * expected)
    pull_z = (pull - pull_mean) / np.sqrt(pull_variance + 1)
    pull_z -= _trend(pull_z, proportions)
    pull_z -= typical(pull_z, 0)
    pull_z /= max(typical(np.abs(pull_z) / ndtri(0.75), 1), 1)
    note = (
        f"The typical person carries {excess:.1f} times as many alleles that are rare in every reference as "
        "the references predict. Some of the cohort's ancestors differ from the references."
    )
    return Misfit(np.maximum(rare_z, pull_z), (note,) if excess > 1.5 and rare_mean.mean() > 10 else ())


def _trend(scores: Floats, proportions: Floats) -> Floats:
    """What goes with ancestry throughout the cohort, as a distant reference makes it, is nobody's own misfit.

    Each slope is a median over pairs of people (Theil 1950), which a few odd ones do not move.
    """
    trend, half = np.zeros(len(scores)), len(scores) // 2
    for own in [*proportions.T] * TREND_ROUNDS if half >= FEWEST_PAIRS else []:
        order = np.argsort(own, kind="stable")
        low, high, left = order[:half], order[-half:], scores - trend
        rises = np.sign(left[high] - left[low]).sum()
        if np.median(own[high] - own[low]) > LEAST_RANGE and abs(rises) > SIGN_Z * np.sqrt(half):
            trend += np.median((left[high] - left[low]) / (own[high] - own[low] + 1e-9)) * own
    return trend - np.median(trend)


def _weights(counts: Floats) -> tuple[Floats, Floats]:
    """Rows to multiply with the genotypes, and with whether each was called."""
    sizes = counts.sum(axis=2, keepdims=True)
    common = counts >= RARE * sizes
    rare = ~common.any(axis=1)
    # As Good and Turing do: how often a reference allele would be rare if it were itself left out.
    rare_without_one = (common.sum(axis=1, keepdims=True) == common) & (counts - 1 < RARE * sizes)
    rare_mean = 2 * (rare_without_one * counts / sizes).sum(axis=2)

    frequencies = (counts[..., 0] + 0.5) / (sizes[..., 0] + 1)
    pull = 0.5 - frequencies.mean(axis=1)
    contrasts = frequencies[:, 1:] - frequencies[:, :1]
    pull -= (
        contrasts @ np.linalg.lstsq(contrasts, pull)[0]
    )  # so that an error in the proportions has no effect
    pull_mean = 2 * frequencies.T * pull
    pull_variance = pull_mean * (1 - frequencies.T) * pull

    on_genotype = np.stack([rare[:, 0].astype(int) - rare[:, 1], pull])
    on_called = np.vstack([2 * rare[:, 1], rare_mean.T, pull_mean, pull_variance])
    return on_genotype.astype(np.float32), on_called.astype(np.float32)


def _weighted_sums(genotypes: Genotypes, rows: Integers, on_genotype: Floats, on_called: Floats) -> Array:
    counts = genotypes.counts(rows)
    called = counts != MISSING
    return np.vstack([on_genotype @ (counts * called), on_called @ called])


def typical(values: Floats, prior: float) -> float:
    """The median, which of only a few values stays at `prior`."""
    return float(np.median(np.append(values, [prior] * 5)))
