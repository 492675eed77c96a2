"""Risk models: the relative risk of 0, 1 and 2 copies of an ancestry (the paper's psi)."""

from dataclasses import dataclass

import numpy as np

from admixlab.core.settings.scan import ScanSettings
from admixlab.runtime.arrays import Floats
from admixlab.runtime.errors import InputError, Setting

COPIES = np.arange(3)
LARGEST_RISK = 1000
COLUMN_PREFIX = "lod_risk_"


@dataclass(frozen=True)
class RiskModels:
    """`risks` is [model, 3]; `weights` add up to one."""

    risks: Floats
    weights: Floats

    @classmethod
    def from_settings(cls, settings: ScanSettings) -> "RiskModels":
        one = np.array(settings.risk, float)
        for name in ("risk", "risk_two", "risk_weights"):
            values = np.array(getattr(settings, name), float)
            if len(values) not in (0, len(one)):
                raise InputError(
                    [
                        f"There are {len(one)} risk models, but {len(values)} values of ",
                        Setting(name),
                        ". Give one for each.",
                    ],
                    name,
                )
            if not np.all((values >= 1 / LARGEST_RISK) & (values <= LARGEST_RISK)):
                raise InputError(
                    [
                        "Each value of ",
                        Setting(name),
                        f" must lie between {1 / LARGEST_RISK} and {LARGEST_RISK}.",
                    ],
                    name,
                )
        rows = np.column_stack([np.ones(len(one)), one, settings.risk_two or one**2])
        risks, model_of_row = np.unique(rows, axis=0, return_inverse=True)
        weights = np.bincount(model_of_row, settings.risk_weights or np.ones(len(one)))
        return cls(risks, weights / weights.sum())

    @property
    def columns(self) -> list[str]:
        """The name of each model's column in a scan's table."""
        return [
            COLUMN_PREFIX + (f"{one:g}" if np.isclose(two, one**2) else f"{one:g}_{two:g}")
            for _, one, two in self.risks
        ]

    def of_being_unaffected(self, proportion: float, prevalence: float) -> Floats:
        """[model, 3]: the relative probability of being a control, when controls never have the disease."""
        copies = np.array([(1 - proportion) ** 2, 2 * proportion * (1 - proportion), proportion**2])
        penetrance = prevalence * self.risks / (self.risks @ copies)[:, None]
        unaffected = np.maximum(1 - penetrance, 1 / LARGEST_RISK)
        return unaffected / unaffected[:, :1]


def multiplicative(log_risks: Floats) -> Floats:
    """[model, 3] for these log risks per copy."""
    return np.exp(np.outer(log_risks, COPIES))


def log_risk_per_copy(risks: Floats, proportion: float) -> Floats:
    """[model]: the slope of log risk on copies, in people with this proportion."""
    _, one, two = np.log(risks).T
    return (1 - proportion) * one + proportion * (two - one)
