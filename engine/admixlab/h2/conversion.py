"""From the variance that local ancestry explains to total heritability."""

from dataclasses import dataclass

import numpy as np

from admixlab.stats.lmm.reml import Estimate, rescaled


@dataclass(frozen=True)
class Conversion:
    """h2 = h2_local / (2 theta (1 - theta) F_STC), Zaitlen's equation 10. `fstc` is None when unknown."""

    theta: float
    theta_se: float
    fstc: float | None
    fstc_se: float = 0.0

    @property
    def factor(self) -> float:
        return 1 / (2 * self.theta * (1 - self.theta) * self.fstc) if self.fstc else np.nan

    def total(self, local: Estimate | None) -> Estimate | None:
        """The errors of F_STC and theta widen the standard error and each arm of the interval."""
        if local is None or self.fstc is None:
            return None
        from_theta = self.theta_se * (1 - 2 * self.theta) / (self.theta * (1 - self.theta))
        return rescaled(local, self.factor, float(np.hypot(self.fstc_se / self.fstc, from_theta)))
