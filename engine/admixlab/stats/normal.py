"""Normal deviates and their two-sided p."""

import numpy as np
from scipy import special

from admixlab.runtime.arrays import Floats

Z95 = float(special.ndtri(0.975))
TINY = np.finfo(float).tiny


def p_from_z(z: Floats) -> Floats:
    return np.maximum(2 * special.ndtr(-np.abs(z, dtype=float)), TINY)


def z_from_p(p: float) -> float:
    return float(-special.ndtri(p / 2))
