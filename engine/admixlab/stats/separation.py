"""Covariates that give a trait away, and so leave nothing for ancestry to explain."""

import numpy as np

from admixlab.core.matching import Matched
from admixlab.runtime.arrays import Floats, Mask
from admixlab.runtime.errors import InputError
from admixlab.runtime.wording import listed, shown
from admixlab.stats.glm import logistic_fit
from admixlab.stats.linear import residuals, span

CERTAIN = 1e-6
FEWEST_IN_DOUBT = 10


def checked_against_covariates(trait: Matched, proportions: Floats, name: object) -> Matched:
    """`trait`, with a note if the covariates settle only some people's status."""
    if not np.ptp(trait.y):
        return trait
    columns = np.hstack([trait.covariates, proportions[trait.positions]])
    design, what = span(np.column_stack([np.ones(len(columns)), columns])), shown(name or "trait")
    if not trait.binary:
        if np.linalg.norm(residuals(trait.y, design)) < 1e-6 * np.linalg.norm(trait.y - trait.y.mean()):
            raise InputError(
                f"The covariates and global ancestry explain the whole of {what}. "
                "Take the trait out of the covariates.",
                "covariates",
            )
        return trait
    cases, probability = trait.y == 1, logistic_fit(trait.y, design)
    settled = np.minimum(probability, 1 - probability) < CERTAIN
    alone = [
        each for each, column in zip(trait.covariate_names, columns.T, strict=False) if _apart(column, cases)
    ]
    if alone or (
        trait.covariate_names and (_apart(probability, cases) or np.sum(~settled) < FEWEST_IN_DOUBT)
    ):
        raise InputError(
            f"The covariates ({listed(alone or trait.covariate_names)}) separate the cases of {what} from "
            "its controls, so no effect of ancestry can be told from theirs. Leave them out.",
            "covariates",
        )
    if not settled.any():
        return trait
    return trait.noting(
        f"The covariates settle the status of {settled.sum():,} people, who add nothing to the regression."
    )


def _apart(values: Floats, cases: Mask) -> bool:
    return values[cases].min() > values[~cases].max() or values[cases].max() < values[~cases].min()
