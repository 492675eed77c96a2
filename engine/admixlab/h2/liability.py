"""From the observed scale of a case-control trait to the scale of liability."""

import numpy as np
from scipy.special import expit, logit, ndtri

from admixlab.arrays import Floats

STEPS = 25
RIDGE = 1e-3  # keeps the fit finite when a covariate separates cases from controls


def liability_factor(status: Floats, prevalence: float, covariates: Floats) -> float:
    """Without covariates, K^2 (1 - K)^2 / z^2 P (1 - P) (Lee et al. 2011), which allows for ascertainment.

    Covariates give each person a risk and a threshold of their own, and so their own response to liability.
    """
    in_sample = _fitted_risks(status, covariates)
    in_population = expit(logit(in_sample) - logit(status.mean()) + logit(prevalence))
    density = np.exp(-(ndtri(in_population) ** 2) / 2) / np.sqrt(2 * np.pi)
    response = in_sample * (1 - in_sample) * density / (in_population * (1 - in_population))
    design = np.column_stack([np.ones(len(status)), covariates])
    residual = status - design @ np.linalg.lstsq(design, status)[0]
    return float(np.mean(residual**2) / response.mean() ** 2)


def _fitted_risks(status: Floats, covariates: Floats) -> Floats:
    """Logistic regression, by Newton's method."""
    design = np.column_stack([np.ones(len(status)), covariates])
    penalty = np.diag([0, *[RIDGE] * covariates.shape[1]])
    effects = np.append(logit(status.mean()), np.zeros(covariates.shape[1]))
    for _ in range(STEPS):
        risks = expit(design @ effects).clip(1e-6, 1 - 1e-6)
        information = (design.T * risks * (1 - risks)) @ design + penalty
        step = np.linalg.solve(information, design.T @ (status - risks) - penalty @ effects)
        if np.abs(step).max() < 1e-8:
            break
        effects += step / max(1, np.abs(step).max())
    return risks
