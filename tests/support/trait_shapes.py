"""Traits with no genetic effect, of the shapes that real ones have."""

import numpy as np
import pandas as pd
from scipy import special, stats

# Each turns a standard normal deviate into the shape, so that relatives can share any of them.
SHAPES = {
    "normal": lambda z: z,
    "log-normal": np.exp,
    "t(3)": lambda z: special.stdtrit(3, special.ndtr(z)),
    "count": lambda z: np.searchsorted(stats.nbinom.cdf(np.arange(200), 0.5, 1 / 3), special.ndtr(z)),
    "zero-inflated": lambda z: np.maximum(-np.log(special.ndtr(-z) / 0.1), 0),
}


def null_traits(ids, shape, count, seed=0, families=None):
    """With each person's `families` code, relatives share half of the variance of the deviate."""
    random = np.random.default_rng(seed)
    deviates = random.normal(size=(len(ids), count))
    if families is not None:
        deviates = (deviates + random.normal(size=(families.max() + 1, count))[families]) / np.sqrt(2)
    return pd.DataFrame(SHAPES[shape](deviates), ids)
