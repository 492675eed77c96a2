"""Patterson's C2: a case's expected risk given the genotypes, over that given ancestry proportions alone."""

import numpy as np

from admixlab.core.genome import X
from admixlab.core.run import Run
from admixlab.runtime.arrays import Array, Floats, Integers


def person_log_factors(run: Run, people: Integers, ancestry: int, risks: Floats, locus: int) -> Floats:
    """[person, model]: each person's term of C2 at one locus of the grid, from the stored probabilities."""
    relative, on_x = risks / risks[:, :1], run.grid.loci["chrom"].iloc[locus] == X
    posterior = run.grid.probabilities(ancestry, people, slice(locus, locus + 1))[:, 0]
    return np.log(posterior @ relative.T) - log_prior_risk(run, ancestry, people, on_x, relative[:, 1:])


def log_prior_risk(run: Run, ancestry: int, people: Integers, on_x: bool, risks: Floats) -> Floats:
    first, second = (each[people] for each in run.global_ancestry.in_each_parent(ancestry, on_x))
    return log_expected_risk(first, second * (run.local.x_ploidy[people] == 2) if on_x else second, risks)


def log_expected_risk(first: Array, second: Array, risks: Floats) -> Floats:
    """[person, model]: the second term of C2 (with the paper's eta), given each parent's proportion."""
    first, second = first.astype(np.float64), second.astype(np.float64)
    none, two = (1 - first) * (1 - second), first * second
    return np.log(none[:, None] + np.column_stack([1 - none - two, two]) @ risks.T)
