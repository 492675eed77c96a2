"""Log Bayes factors as smooth functions of the risk, so that a new risk needs no new pass of the HMM."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from admixlab.core.genome import chromosome_slices
from admixlab.core.run import Run
from admixlab.mapping.risks import multiplicative
from admixlab.runtime.arrays import Floats, Integers

# The default risks are among these, and so are exact.
NODES = np.log([0.25, 0.5, 0.7, 1.3, 1.5, 2, 4])
POWERS = np.arange(1, len(NODES) + 1)


@dataclass(frozen=True, eq=False)
class RiskCurves:
    """Patterson's C3 for some people, in each posterior draw, on the whole grid or on one `chromosome`."""

    run: Run
    people: Integers
    ancestry: int
    chromosome: str | None = None
    without_markers: tuple[str, ...] = ()

    def log_factors(self, risks: Floats) -> Floats:
        """[draw, locus, model]. Multiplicative risks within the nodes are interpolated, others computed."""
        log_risks = np.log(risks[:, 1])
        within = (log_risks >= NODES[0]) & (log_risks <= NODES[-1])
        if within.all() and np.allclose(risks, multiplicative(log_risks)):
            return self._coefficients @ (log_risks[:, None] ** POWERS).T
        return self._bayes_factors(risks)

    @cached_property
    def retained(self) -> Floats:
        """[locus]: the part of the information about risk that is left by doubt about the parameters.

        Few draws estimate it roughly, so each locus is taken halfway to the genome's value.
        """
        slopes, information = self._coefficients[..., 0], -2 * self._coefficients[..., 1].mean(axis=0)
        if len(slopes) == 1:
            return np.ones(len(information))
        lost, information = slopes.var(axis=0, ddof=1), np.maximum(information, 1e-6)
        return np.maximum(1 - (np.minimum(lost / information, 1) + lost.sum() / information.sum()) / 2, 0.1)

    @cached_property
    def _coefficients(self) -> Floats:
        """[draw, locus, power] of the polynomial in log risk."""
        return self._bayes_factors(multiplicative(NODES)) @ np.linalg.inv(NODES[:, None] ** POWERS).T

    def _bayes_factors(self, risks: Floats) -> Floats:
        from admixlab.ancestry.bayes_factors import log_bayes_factors

        only = None if self.chromosome is None else [self.chromosome]
        factors = log_bayes_factors(self.run, self.people, self.ancestry, risks, self.without_markers, only)
        return factors[:, chromosome_slices(self.run.grid.loci)[only[0]]] if only else factors
