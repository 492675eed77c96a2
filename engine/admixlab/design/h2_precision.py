"""The standard error of h2 to expect from a study that has not been done yet."""

import numpy as np

from admixlab.runtime.errors import InputError

CHROMOSOMES = 22


def expected_se(
    people: int,
    share: float,
    fstc: float,
    h2: float = 0.5,
    generations: float = 6.0,
    share_sd: float = 0.0,
    morgans: float = 35.4,
) -> float:
    """The standard error of h2 by REML, when local ancestry is known well.

    Ancestry's correlation decays as exp(-generations x distance), so the kinship's eigenvalues are the
    power of that decay at each chromosome's cosine waves. They give Fisher's information.
    """
    if not (0 < share < 1 and share_sd**2 < share * (1 - share)):
        raise InputError("The share must lie between 0 and 1, with a spread that allows admixture.", "share")
    scale = 2 * share * (1 - share) * fstc
    if min(people, fstc, generations, morgans) <= 0 or not 0 <= h2 * scale < 1:
        raise InputError("People, F_STC and generations must be positive, and h2 between 0 and 1.")
    waves = np.pi * np.arange(1000) * CHROMOSOMES / morgans
    power = 2 * generations / (generations**2 + waves**2)
    # The ends of a chromosome cut its longest wave short.
    length = generations * morgans / CHROMOSOMES
    power[0] *= 1 + np.expm1(-length) / length
    values = people / morgans * power * (1 - share_sd**2 / (share * (1 - share)))
    information = CHROMOSOMES * np.sum((values / (1 + h2 * scale * (values - 1))) ** 2) / 2
    return float(information**-0.5 / scale)
