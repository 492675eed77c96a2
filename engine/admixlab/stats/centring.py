"""Genotypes [marker, person] about their means, for measuring how markers or people go together."""

import numpy as np

from admixlab.core.study import MISSING
from admixlab.runtime.arrays import Array, Floats


def centred(genotypes: Array) -> tuple[Floats, Floats]:
    """float32 genotypes less their marker's mean (0 where missing), and the means."""
    called = genotypes != MISSING
    values = (genotypes * called).astype(np.float32)
    means = values.sum(axis=1) / called.sum(axis=1, dtype=np.float32).clip(1)
    values -= means[:, None]
    values *= called
    return values, means


def standardised(genotypes: Array) -> Floats:
    """Rows whose dot products are correlations."""
    values = centred(genotypes)[0]
    return values / np.linalg.norm(values, axis=1, keepdims=True).clip(1e-6)
