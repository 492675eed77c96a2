from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.special import betaln, logsumexp

import admixlab as al
from admixlab.ancestry.blocks import make_blocks
from admixlab.ancestry.mcmc import frequencies as freq
from admixlab.ancestry.mcmc import hyperparameters as hyper
from admixlab.ancestry.mcmc.people import move
from admixlab.ancestry.mcmc.positions import Prior, to_parents
from admixlab.ancestry.mcmc.proposals import Quadratic, refit
from admixlab.core.study import MISSING, GenotypeArray
from tests.ancestry.test_hmm import random_case


def true_frequencies(simulation, run):
    return simulation.truth.frequencies[simulation.study.markers["id"].isin(run.markers.loci["id"])]


def test_a_persons_moves_match_their_posterior_on_a_grid():
    evidence, frequencies, _ = random_case(5, people=1, markers=60, spread=200)
    (block,) = make_blocks(evidence, 2, people=np.zeros(512, int))
    table, prior, rng = (
        block.table(frequencies),
        Prior(np.array([[2.0, 3.0]]), 4.0, 6.0),
        np.random.default_rng(0),
    )
    grid = np.stack(np.meshgrid(np.linspace(-4, 4, 32), np.linspace(-1, 4, 16)), axis=2).reshape(-1, 2)
    share, _, generations = to_parents(grid, 2)[:, 0].T
    density = stats.beta.pdf(share, 2, 3) * stats.gamma.pdf(generations, 4, scale=1.5)
    weights = (
        np.exp(block.log_likelihood(table, to_parents(grid, 2))) * density * share * (1 - share) * generations
    )
    mean = np.average(grid, axis=0, weights=weights)
    sd = np.sqrt(np.average((grid - mean) ** 2, axis=0, weights=weights))

    proposal = Quadratic.around(np.zeros((512, 2))).proposal(prior)
    proposal = refit(block, table, proposal).proposal(prior)
    position = proposal.mode
    likelihood, draws = block.log_likelihood(table, to_parents(position, 2)), []
    for _ in range(150):
        position, likelihood = move(block, table, prior, proposal, position, likelihood, rng)
        draws.append(position)
    np.testing.assert_allclose(np.mean(draws[30:], axis=(0, 1)), mean, atol=0.02)
    np.testing.assert_allclose(np.std(draws[30:], axis=(0, 1)), sd, rtol=0.03)


def test_beta_binomial_matches_scipy():
    rng = np.random.default_rng(0)
    beta, counts = (
        10 ** rng.uniform(-8, 4, (2, 500)),
        rng.integers(0, 10 ** rng.integers(1, 6, (2, 500))) * 1.0,
    )
    expected = betaln(*(beta + counts)) - betaln(*beta)
    np.testing.assert_allclose(freq._log_beta_binomial(beta, counts), expected, rtol=1e-9, atol=1e-7)


def test_tau_matches_its_posterior_by_quadrature():
    rng = np.random.default_rng(1)
    modern = rng.uniform(0.1, 0.9, (40, 1))
    seen = rng.binomial(60, modern), rng.binomial(300, rng.beta(80 * modern, 80 * (1 - modern)))
    references, alleles = (np.stack([n, total - n], axis=2) for n, total in zip(seen, (60, 300), strict=True))
    log_tau, points = np.linspace(1, 9, 60), np.linspace(0.002, 0.998, 250)[:, None]
    heights = []
    for tau in np.exp(log_tau):
        joint = stats.beta.logpdf(points, seen[0].T + 1, 61 - seen[0].T)
        joint += stats.betabinom.logpmf(seen[1].T, 300, tau * points, tau * (1 - points))
        heights.append(logsumexp(joint, axis=0).sum() + stats.norm.logpdf(np.log10(tau), 2, 0.5))
    weights = np.exp(heights - np.max(heights))
    mean = np.average(log_tau, weights=weights)

    state, draws = freq.Frequencies.starting_at(modern), []
    for _ in range(3000):
        state = freq.update_frequencies(state, references, alleles, rng)
        draws.append(np.log(state.tau[0]))
    assert np.mean(draws) == pytest.approx(mean, abs=0.08)
    assert np.std(draws) == pytest.approx(np.average((log_tau - mean) ** 2, weights=weights) ** 0.5, rel=0.12)


def test_hyperparameters_reach_the_maximum_likelihood():
    rng = np.random.default_rng(2)
    shares, generations = rng.beta(2, 8, 3000), rng.gamma(9, 6 / 9, 3000)
    concentration, gamma, draws = np.ones(2), np.array([3.0, 4.0]), []
    for _ in range(120):
        parents = np.column_stack([shares, 1 - shares, generations])
        concentration, gamma = hyper.update(concentration, gamma, parents, None, rng)
        draws.append(np.r_[concentration, gamma])
    best = [
        *stats.beta.fit(shares, floc=0, fscale=1)[:2],
        stats.gamma.fit(generations, floc=0)[0],
        generations.mean(),
    ]
    np.testing.assert_allclose(np.mean(draws[60:], axis=0), best, rtol=0.02)


def test_default_run_is_calibrated_and_mixes():
    simulation = al.simulate(people=600, markers=1200, chromosomes=10, seed=4)
    run, truth = al.infer(simulation.study), simulation.truth
    errors = [
        (run.shares["A"] - truth.shares["A"]) / run.shares_sd["A"],
        (run.people["generations"] - truth.people["generations"]) / run.people["generations_sd"],
        (
            (run.inference.chains.frequencies["mean"] - true_frequencies(simulation, run))
            / run.inference.chains.frequencies["sd"]
        ).to_numpy(),
    ]
    for standardised in errors:
        assert abs(np.mean(standardised)) < 0.2
        assert 0.8 < np.var(standardised) < 1.25
    assert run.inference.convergence.converged
    stated, held = run.local.probabilities(0)[..., 1], truth.copies(run.local.loci, 0) == 1
    for low in (0.1, 0.4, 0.7):
        inside = (stated > low) & (stated < low + 0.2)
        assert held[inside].mean() == pytest.approx(stated[inside].mean(), abs=0.02)


def test_x_has_its_own_share_and_haploid_males():
    simulation = al.simulate(people=300, markers=1200, chromosomes=3, x=True, seed=5)
    run = al.infer(simulation.study, chains=2, burn_in=40, draws=60)
    truth, male = simulation.truth, (run.people["sex"] == "M").to_numpy()
    on_x = np.flatnonzero(run.local.loci["chrom"] == "X")
    assert run.people["x_A"].mean() == pytest.approx(truth.people["x_A"].mean(), abs=0.03)
    for ancestry in range(2):
        dosage, copies = (
            run.local.dosage(ancestry, loci=on_x),
            truth.copies(run.local.loci.iloc[on_x], ancestry),
        )
        assert dosage[male].max() <= 1
        assert np.corrcoef(dosage[male].ravel(), copies[male].ravel())[0, 1] > 0.9
        assert np.corrcoef(dosage[~male].ravel(), copies[~male].ravel())[0, 1] > 0.9


def test_four_states_recognise_an_unadmixed_parent():
    simulation = al.simulate(people=200, scenario=2, unadmixed_parents=0.1, seed=6)
    run = al.infer(simulation.study, parents="separate", chains=2, burn_in=40, draws=60)
    truth = simulation.truth.people
    higher = truth[["parent1_A", "parent2_A"]].max(axis=1)
    assert np.corrcoef(run.people["parent1_A"], higher)[0, 1] > 0.9
    assert (higher == 1).sum() >= 3
    assert ((run.people["unadmixed_parent"] == "A") == (higher == 1)).all()


@pytest.mark.parametrize("k", [3, 5])
def test_more_ancestries(k):
    simulation = al.simulate(people=96, markers=1500, chromosomes=4, shares=[1 / k] * k, seed=7)
    run = al.infer(simulation.study, chains=1, burn_in=20, draws=30)
    assert np.corrcoef(run.shares.to_numpy().ravel(), simulation.truth.shares.to_numpy().ravel())[0, 1] > 0.8
    np.testing.assert_allclose(sum(run.local.dosage(a) for a in range(k)), 2, atol=0.03)


def test_without_references_the_first_ancestry_is_the_commoner():
    simulation = al.simulate(people=400, markers=1000, chromosomes=6, seed=8)
    blind = replace(simulation.study, references=None, reference_counts=simulation.study.reference_counts * 0)
    run = al.infer(blind, chains=2)
    assert np.corrcoef(run.shares.iloc[:, 1], simulation.truth.shares["A"])[0, 1] > 0.9
    assert run.shares.iloc[:, 1].mean() == pytest.approx(0.2, abs=0.03)
    assert run.people["generations"].mean() == pytest.approx(6, abs=1)
    assert "commoner" in run.notes[-1]


def test_swapped_references_do_not_bend_local_ancestry(simulation, run):
    counts = simulation.study.reference_counts.copy()
    frequencies = counts[..., 0] / counts.sum(axis=2)
    worst = np.abs(np.diff(frequencies)).argmax()
    counts[worst] = counts[worst, :, ::-1]
    faulty = al.infer(replace(simulation.study, reference_counts=counts), chains=2, burn_in=20, draws=50)
    flagged = faulty.markers.loci["id"][faulty.inference.chains.frequencies["outlier"].to_numpy() > 0.5]
    assert list(flagged) == [simulation.study.markers["id"][worst]]
    assert np.abs(faulty.local.dosage(0).mean(axis=0) - run.local.dosage(0).mean(axis=0)).max() < 0.03


def test_without_genotypes_the_chains_draw_from_the_prior():
    study = al.simulate(people=6, markers=10, chromosomes=1, x=True, seed=1).study
    blank = GenotypeArray(np.full((len(study.markers), 6), MISSING, np.int8))
    run = al.infer(replace(study, genotypes=blank), chains=1, draws=1200, parents="separate", threads=1)
    for name, centre in [("mean_generations", 7), ("x_mean_generations", 7), ("generations_shape", 8)]:
        logs = np.log(run.posterior[name].to_numpy() / centre)
        assert abs(logs.mean()) < 0.35
        assert 0.75 < logs.std() < 1.25
    assert np.log10(run.posterior["share_concentration"]).mean() == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize(("k", "parents", "priors"), [(2, 1, 1), (3, 2, 40), (7, 1, 1)])
def test_a_proposal_is_a_newton_step_on_the_posterior(k, parents, priors):
    rng, size = np.random.default_rng(k), k * parents
    roots = rng.normal(size=(40, size, size))
    fit = Quadratic(*rng.normal(size=(2, 40, size)) / 2, roots @ roots.mT + 2000 * np.eye(size))
    prior, unit = Prior(rng.uniform(1, 5, (priors, k)), 3.0, 2.0), np.eye(size) / 1000

    def slope(at):
        return np.column_stack([prior.at(at + step)[1] - prior.at(at - step)[1] for step in unit]) * 500

    bend = np.stack([slope(fit.centre - step) - slope(fit.centre + step) for step in unit], axis=1) * 500
    covariance, proposal = np.linalg.inv(fit.curvature + bend), fit.proposal(prior)
    np.testing.assert_allclose(proposal.axes @ proposal.axes.mT, covariance, atol=1e-9)
    step = np.einsum("pij,pj->pi", covariance, fit.slope + slope(fit.centre))
    np.testing.assert_allclose(proposal.mode, fit.centre + step, atol=1e-6)
