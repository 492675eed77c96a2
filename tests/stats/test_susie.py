"""SuSiE against a plain version that works on people, with each Bayes factor from dense normal densities."""

import numpy as np
import pytest
from scipy import stats

from admixlab.stats.susie import Prior, credible_set, fit_susie, inclusion


def plain_susie(x, y, prior, effects, fit_variance, sweeps=25):
    people, columns = x.shape
    variance, probability, mean, square = 1.0, *np.zeros((3, effects, columns))
    for _ in range(sweeps):
        noise = variance * np.eye(people)
        covariances = np.array([[noise + sd**2 * np.outer(v, v) for v in x.T] for sd in prior.sds])
        inverses, determinants = np.linalg.inv(covariances), np.linalg.slogdet(covariances)[1]
        for effect in range(effects):
            rest = y - x @ (mean.sum(axis=0) - mean[effect])
            logs = -(determinants + inverses @ rest @ rest + people * np.log(2 * np.pi)) / 2
            null = stats.norm(0, variance**0.5).logpdf(rest).sum()
            weights = np.exp(logs - null + prior.log_weights) / len(prior.sds)
            weights /= weights.sum() + prior.absent
            squares = prior.sds[:, None] ** 2
            centre = squares * np.einsum("pc,scp->sc", x, inverses @ rest)
            spread = squares - squares**2 * np.einsum("pc,scpq,qc->sc", x, inverses, x)
            probability[effect], mean[effect] = weights.sum(axis=0), (weights * centre).sum(axis=0)
            square[effect] = (weights * (centre**2 + spread)).sum(axis=0)
        if fit_variance:
            doubt = (square @ (x**2).sum(axis=0)).sum() - ((x @ mean.T) ** 2).sum()
            variance = (((y - x @ mean.sum(axis=0)) ** 2).sum() + doubt) / people
    return probability, mean, variance


@pytest.mark.parametrize("fit_variance", [False, True])
def test_the_fit_is_the_plain_one(fit_variance):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(50, 12))
    x[:, 1] = x[:, 0] + 0.2 * x[:, 1]
    y = x[:, 0] - x[:, 7] + 0.7 * rng.normal(size=50)
    y /= np.sqrt(np.mean(y**2))
    prior = Prior(np.log(0.2 * rng.dirichlet(np.full(12, 5))), 0.8, np.array([0.2, 0.8]))
    found = fit_susie(x.T @ x, x.T @ y, prior, 3, 50 if fit_variance else None)
    probability, mean, variance = plain_susie(x, y, prior, 3, fit_variance)
    np.testing.assert_allclose(found.probability, probability, atol=1e-3)
    np.testing.assert_allclose(found.mean, mean, atol=1e-3)
    assert found.variance == pytest.approx(variance, abs=1e-3)
    pip = inclusion(found.probability)
    assert pip[7] > 0.5 and pip[:2].sum() > 0.5 and pip[2:7].max() < 0.1


def test_a_credible_set_is_the_smallest_and_keeps_equals_together():
    assert credible_set(np.array([0.03, 0.6, 0.36, 0.01]), 0.95).tolist() == [1, 2]
    assert len(credible_set(np.full(50, 0.02), 0.95)) == 50
