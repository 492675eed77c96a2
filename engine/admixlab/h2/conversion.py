"""From the variance that local ancestry explains to total heritability."""

from dataclasses import dataclass, replace

import numpy as np

from admixlab.h2.fstc import heterozygosity
from admixlab.runtime.arrays import Floats
from admixlab.stats.lmm.reml import Estimate, rescaled


@dataclass(frozen=True)
class Conversion:
    """h2 = h2_local / (2 theta (1 - theta) F_STC), Zaitlen's equation 10. `fstc` is None when unknown.

    With three or more ancestries together, their `heterozygosity` stands for 2 theta (1 - theta).
    """

    theta: float
    theta_se: float
    fstc: float | None
    fstc_se: float = 0.0
    heterozygosity: float | None = None
    heterozygosity_se: float = 0.0

    @classmethod
    def of(cls, shares: Floats, ancestry: int, together: bool, fstc: float | None = None) -> "Conversion":
        """From people's proportions [person, ancestry]."""
        means, root = shares.mean(axis=0), np.sqrt(len(shares))
        alone = cls(float(means[ancestry]), float(shares[:, ancestry].std(ddof=1) / root), fstc)
        if not together:
            return alone
        error = float(2 * (shares @ means).std(ddof=1) / root)
        return replace(alone, heterozygosity=heterozygosity(means, None), heterozygosity_se=error)

    @property
    def admixture(self) -> float:
        return self.heterozygosity or 2 * self.theta * (1 - self.theta)

    @property
    def factor(self) -> float:
        return 1 / (self.admixture * self.fstc) if self.fstc else np.nan

    def total(self, local: Estimate | None) -> Estimate | None:
        """The errors of F_STC and theta widen the standard error and each arm of the interval."""
        if local is None or self.fstc is None:
            return None
        error = self.heterozygosity_se if self.heterozygosity else 2 * self.theta_se * (1 - 2 * self.theta)
        return rescaled(local, self.factor, float(np.hypot(self.fstc_se / self.fstc, error / self.admixture)))
