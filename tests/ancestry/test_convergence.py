import json

import numpy as np
import pytest
import xarray as xr
from arviz_stats.base import array_stats

import admixlab as al
from admixlab.ancestry.diagnostics import autocorrelation
from admixlab.ancestry.mcmc import history
from admixlab.cli import main
from admixlab.core.mixing import r_hat_and_ess
from tests.ancestry.test_fit import assert_same, stopped_after


@pytest.fixture(scope="module")
def study():
    return al.simulate(people=60, markers=400, chromosomes=6, seed=1).study


@pytest.fixture(scope="module")
def unbroken(study):
    return al.infer(study, chains=2)


@pytest.mark.parametrize(("chains", "length"), [(4, 100), (2, 9), (3, 61), (2, 14)])
def test_diagnostics_equal_arviz(chains, length):
    rng, memory = np.random.default_rng(length), np.linspace(-0.7, 1, 40)[:, None]
    draws = rng.standard_normal((40, chains, length))
    for step in range(1, length):
        draws[..., step] += memory * draws[..., step - 1]
    draws = draws.round(1)  # rejected steps make ties
    expected = np.column_stack([array_stats.rhat(draws), array_stats.ess(draws)])
    np.testing.assert_allclose(r_hat_and_ess(draws), expected, rtol=1e-8)
    np.testing.assert_allclose(autocorrelation(draws[0], 5), array_stats.autocorr(draws[0])[:, :6], atol=1e-9)


def test_sampling_goes_on_until_the_chains_agree_and_no_longer(study, unbroken):
    draws = unbroken.settings["draws"]
    assert unbroken.inference.convergence.converged
    assert 60 < draws <= 160
    assert not al.infer(study, chains=2, draws=draws - 20).inference.convergence.converged
    assert_same(unbroken, al.infer(study, chains=2, draws=draws))


@pytest.mark.parametrize("stop_at", [7, 100])
def test_a_stopped_run_goes_on_to_where_an_unbroken_one_ends(study, unbroken, stop_at):
    continued = al.infer(stopped_after(stop_at, study, chains=2))
    assert_same(continued, unbroken)
    assert continued.notes == unbroken.notes


def test_a_run_that_reaches_its_limit_names_the_parameter_in_every_result(study):
    run = al.infer(study, chains=2, max_draws=10)
    (verdict,) = run.caveats
    assert run.settings["draws"] == 10
    assert "generations" in verdict or "proportion" in verdict
    assert verdict in al.scan(run, simulations=0).notes
    assert al.infer(run).settings["draws"] == 20


def test_a_run_that_keeps_few_draws_of_its_people_is_judged_by_its_trace(study, monkeypatch):
    monkeypatch.setattr(history, "MOST_VALUES", 10_000)
    run = al.infer(study, chains=2)
    assert run.posterior.sizes["draw"] < 8
    assert run.inference.convergence.converged


def test_the_mean_proportion_is_the_peoples(unbroken):
    posterior = unbroken.posterior
    np.testing.assert_allclose(posterior["mean_share"], posterior["share"].mean("person"), atol=1e-6)


def test_tau_of_distant_references_settles_within_burn_in():
    study = al.simulate(people=64, markers=4000, tau=4, seed=2).study
    tau = al.infer(study, chains=1, burn_in=12, draws=30).posterior["tau"][0]
    np.testing.assert_allclose(tau[0], tau[15:].mean("draw"), rtol=0.2)
    assert tau.max() < 10


def test_the_command_continues_a_run_and_says_whether_it_converged(study, unbroken, tmp_path, capsys):
    first, second = str(tmp_path / "first.nc"), str(tmp_path / "second.nc")
    al.infer(study, chains=2, draws=5).save(first)
    assert main(["infer", first, "--draws", "6", "--out", second]) == 0
    summary = json.loads((tmp_path / "second.infer.json").read_text())
    assert (summary["converged"], summary["settings"]["draws"]) == (False, 11)
    assert summary["convergence"] in summary["notes"]

    assert main(["infer", second, "--out", first]) == 0
    summary = json.loads((tmp_path / "first.infer.json").read_text())
    assert summary["converged"] is True
    assert summary["shares"] == pytest.approx(unbroken.shares.mean().to_dict())
    xr.testing.assert_equal(al.open_run(first).posterior, unbroken.posterior)

    assert main(["infer", first, "--map", "GRCh38", "--out", second]) != 0
    assert "Leave out --map" in capsys.readouterr().err
