"""Genome-wide significance."""

from functools import cache

import numpy as np
import pandas as pd
from scipy import special

from admixlab.core.genome import chromosome_slices
from admixlab.mapping.excess import Excess
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Floats, Integers, slices
from admixlab.stats.normal import p_from_z

GENOME_LOD = 2.0
ERROR_RATE = 0.05
TYPICAL_PEAK_LOCI = 5
SIMULATED_PEOPLE = 1000
SIMULATIONS_PER_BLOCK = 250


def analytic_threshold(loci: pd.DataFrame, generations: float, df: int = 1) -> float:
    """The p that a null scan of `loci` passes one time in twenty, for a test with `df` degrees of freedom.

    Scores along a chromosome are an Ornstein-Uhlenbeck process, whose crossings of a high level are
    nearly Poisson. With one degree of freedom this is the threshold of STEAM (Grinde et al. 2019).
    """
    cm, each = loci["cm"].to_numpy(), chromosome_slices(loci).values()
    chromosomes, morgans = len(each), sum(np.ptp(cm[rows]) for rows in each) / 100
    if not morgans:
        return ERROR_RATE / chromosomes
    level, tail, density = _chi(df)
    step = morgans / (len(loci) - chromosomes)
    seen = _seen_on_grid(level * np.sqrt(2 * generations * step))
    crossings = chromosomes * tail + generations * morgans * level * density * seen
    return float(np.exp(np.interp(-np.log(-np.log1p(-ERROR_RATE)), -np.log(crossings), np.log(tail))))


@cache
def _chi(df: int) -> tuple[Floats, Floats, Floats]:
    """Levels of the root of a chi-square, with its tail and density there."""
    level = np.linspace(1.5, 9, 7501)
    density = level ** (df - 1) * np.exp(-(level**2) / 2) / (2 ** (df / 2 - 1) * special.gamma(df / 2))
    return level, special.chdtrc(df, level**2), density


def _seen_on_grid(jump: Floats) -> Floats:
    """Siegmund's nu: the part of the crossings that a discrete grid sees."""
    half = jump / 2
    density = np.exp(-(half**2) / 2) / np.sqrt(2 * np.pi)
    return (special.ndtr(half) - 0.5) / half / (half * special.ndtr(half) + density)


def simulated_threshold(
    excess: Excess, ancestry: int, people: Integers, simulations: int, seed: int
) -> float:
    """The same from scans of random traits, which have the cohort's own correlation between loci."""
    sample = people[:: -(-len(people) // SIMULATED_PEOPLE)]
    columns = excess.at(ancestry, sample)
    columns -= columns.mean(axis=0)
    columns /= np.linalg.norm(columns, axis=0) + np.float32(1e-6)

    def highest(block: slice) -> Floats:
        random = np.random.default_rng([seed, block.start])
        traits = random.standard_normal((block.stop - block.start, len(sample)), np.float32)
        return np.abs(traits @ columns).max(axis=1)

    peaks = np.concatenate(
        list(parallel.imap(highest, slices(simulations, SIMULATIONS_PER_BLOCK), local=True))
    )
    return float(p_from_z(np.quantile(peaks, 1 - ERROR_RATE)))


def lod_threshold(loci: int) -> float:
    """About how high a peak must be to lift the average over `loci` above the genome-wide threshold."""
    return GENOME_LOD + float(np.log10(max(loci / TYPICAL_PEAK_LOCI, 1)))
