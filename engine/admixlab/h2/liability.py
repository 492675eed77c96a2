"""From the observed scale of a case-control trait to the scale of liability."""

import numpy as np
from scipy.special import expit, logit, ndtri

from admixlab.runtime.arrays import Floats
from admixlab.stats.glm import logistic_fit
from admixlab.stats.linear import residuals, span


def liability_factor(status: Floats, prevalence: float, covariates: Floats) -> float:
    """Without covariates, K^2 (1 - K)^2 / z^2 P (1 - P) (Lee et al. 2011), which allows for ascertainment.

    Covariates give each person a risk and a threshold of their own, and so their own response to liability.
    """
    design = span(np.column_stack([np.ones(len(status)), covariates]))
    in_sample = logistic_fit(status, design)
    in_population = expit(logit(in_sample) - logit(status.mean()) + logit(prevalence))
    density = np.exp(-(ndtri(in_population) ** 2) / 2) / np.sqrt(2 * np.pi)
    response = in_sample * (1 - in_sample) * density / (in_population * (1 - in_population))
    return float(np.mean(residuals(status, design) ** 2) / response.mean() ** 2)
