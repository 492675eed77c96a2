"""Drawing noisy references' allele counts toward each other, by empirical Bayes.

The marker model gives each ancestry's frequency a prior of its own. Where references are close or small, it
then takes their sampling noise for differences, and explains the cohort's misfit with too many short tracts.
"""

import numpy as np

from admixlab.runtime.arrays import Array, Integers

FEWEST_MARKERS = 200
LEAST_NOISE = 0.15  # as a part of the differences' variance; the model's own prior allows for less


def shrunk_counts(counts: Array, rows: Integers) -> Array:
    """`counts[rows]` [marker, ancestry, 2], with the differences between ancestries that all markers lead one
    to expect. The rows were chosen for their differences, so they cannot say how much of those is noise.
    """
    sizes = counts.sum(axis=2)
    typed = (sizes > 1).all(axis=1)
    if typed.sum() < FEWEST_MARKERS:
        return counts[rows]
    frequencies, k = counts[..., 0] / sizes.clip(1), counts.shape[1]
    contrasts = np.eye(k)[1:] - np.eye(k)[0]
    differences = frequencies @ contrasts.T
    noise = (frequencies * (1 - frequencies) / (sizes - 1).clip(1))[typed].mean(axis=0)
    seen = differences[typed].T @ differences[typed] / typed.sum()
    slopes = np.linalg.lstsq(seen, contrasts * noise)[0]  # of each frequency's error on the differences
    if np.linalg.eigvals(slopes @ contrasts.T).real.max() < LEAST_NOISE:
        return counts[rows]
    expected = frequencies[rows] - differences[rows] @ slopes * typed[rows, None]
    counted = np.rint(expected.clip(0, 1) * sizes[rows]).astype(counts.dtype)
    return np.stack([counted, sizes[rows] - counted], axis=2).astype(counts.dtype)
