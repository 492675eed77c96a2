"""Moving the prior's centre from where a sample put it to where the whole cohort does.

Everyone leans on the prior, most of all on X. A sample's error in its centre would be common to them all, and
in a large cohort a case-only scan would see it. The step is exact for normal priors and likelihoods.
"""

from dataclasses import replace

import numpy as np

from admixlab.core.global_ancestry import Admixture, GlobalAncestry
from admixlab.runtime.arrays import Floats, Integers

LEAST_KNOWN = 0.05  # of the variance between people; with less, the step would follow Monte Carlo error


def recentred(
    ancestry: GlobalAncestry, x_sd: Admixture | None, x_centre: Floats, sampled: Integers
) -> GlobalAncestry:
    """`x_centre` is each person's prior mean on X. Elsewhere the `sampled` people's mean stands for it."""
    autosomes, x, parents = ancestry.autosomes, ancestry.x, ancestry.parents
    steps = _steps(autosomes, ancestry.sd, autosomes.proportions[sampled].mean(axis=0), sampled)
    if x and x_sd:
        x = _moved(x, _steps(x, x_sd, x_centre, sampled))
    if parents:
        parents = replace(parents, first=_moved(parents.first, steps), second=_moved(parents.second, steps))
    return replace(ancestry, autosomes=_moved(autosomes, steps), x=x, parents=parents)


def _steps(mean: Admixture, sd: Admixture, centre: Floats, sampled: Integers) -> Admixture:
    generations = mean.generations - mean.generations[sampled].mean()
    return Admixture(
        _step(mean.proportions - centre, sd.proportions, sampled), _step(generations, sd.generations, sampled)
    )


def _step(off_centre: Floats, sd: Floats, sampled: Integers) -> Floats:
    """A person follows the centre by the part of the prior's variance that their posterior keeps.

    The sample's pulls on the centre already cancel.
    """
    pull, known = np.delete(off_centre, sampled, axis=0).sum(axis=0) / len(sd), off_centre.var(axis=0)
    prior = known + np.mean(sd**2, axis=0) + 1e-30
    return pull / np.maximum(known / prior, LEAST_KNOWN) * sd**2 / prior


def _moved(values: Admixture, steps: Admixture) -> Admixture:
    """No value is more than halved, so that all stay positive."""
    proportions = np.maximum(values.proportions + steps.proportions, values.proportions / 2)
    generations = np.maximum(values.generations + steps.generations, values.generations / 2)
    return Admixture(proportions / proportions.sum(axis=1, keepdims=True), generations)
