import time

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import admixlab as al
from admixlab.ancestry import checkpoints
from admixlab.ancestry.bayes_factors import log_bayes_factors
from admixlab.ancestry.fit import Fit
from admixlab.ancestry.mcmc import history
from admixlab.ancestry.smoothing import smooth
from admixlab.runtime import progress

SHORT = {"chains": 2, "burn_in": 6, "draws": 8}


@pytest.fixture(scope="module")
def study():
    """More people than one block holds, with X."""
    return al.simulate(people=600, markers=120, chromosomes=2, x=True, seed=2).study


def assert_same(first, second):
    xr.testing.assert_equal(first.posterior, second.posterior)
    xr.testing.assert_equal(first.inference.chains.frequencies, second.inference.chains.frequencies)
    np.testing.assert_array_equal(first.local.codes, second.local.codes)
    xr.testing.assert_equal(first.held_out, second.held_out)
    pd.testing.assert_frame_equal(first.people, second.people, check_exact=True)


def test_a_seed_means_the_same_on_any_number_of_threads(study):
    one = al.infer(study, threads=1, **SHORT)
    assert_same(one, al.infer(study, threads=3, **SHORT))
    assert not one.shares.equals(al.infer(study, seed=2, **SHORT).shares)


def test_watching_does_not_change_the_result(study):
    watched = al.start(study, study.people["status"], **SHORT).result()
    assert_same(watched, al.infer(study, **SHORT))
    assert np.isfinite(watched.trace["genome_lod"][:, ::10]).all()


def test_a_stopped_fit_keeps_its_draws(study):
    fit = al.start(study, chains=2, burn_in=2, draws=20_000)
    while fit.running and (fit.draws() is None or fit.draws().sizes["draw"] < 3):
        time.sleep(0.01)
    seen = fit.draws()
    fit.stop()
    run = fit.result()
    assert 3 <= run.settings["draws"] < 20_000
    xr.testing.assert_equal(run.posterior.isel(draw=slice(seen.sizes["draw"])), seen)
    assert "stopped" in run.notes[-1]


def stopped_after(iterations, study, **settings):
    def stop(label, done, total):
        if label in ("Burning in", "Sampling") and done == iterations:
            fit.stop()

    fit = Fit(study, **settings)
    with progress.listening(stop):
        return fit.run()


def test_a_fit_stopped_in_burn_in_says_so_and_finishes_it_when_continued(study):
    settings = {"chains": 1, "burn_in": 9, "draws": 3}
    stopped = stopped_after(1, study, **settings)
    assert stopped.posterior.sizes["draw"] == 1
    assert "burn-in" in stopped.notes[-1]
    continued = al.infer(stopped, draws=3)
    assert_same(continued, al.infer(study, **settings))
    assert continued.notes == stopped.notes[:-1]


@pytest.mark.parametrize("design", ["panel", "dense"])
@pytest.mark.parametrize(("stop_at", "more"), [(2, 8), (5, 8), (6, 7), (9, 5)])
def test_a_stopped_saved_and_continued_run_gives_the_unbroken_runs_results(tmp_path, design, stop_at, more):
    markers, evidence = {"panel": (300, "markers"), "dense": (3000, "windows")}[design]
    simulation = al.simulate(design=design, people=60, markers=markers, chromosomes=2, x=True, references=30)
    study, trait, settings = simulation.study, simulation.traits["trait"], SHORT | {"evidence": evidence}
    stopped_after(stop_at, study, **settings | {"draws": 50}).save(tmp_path / "stopped.nc")
    al.infer(al.open_run(tmp_path / "stopped.nc"), draws=more).save(tmp_path / "continued.nc")
    continued, unbroken = al.open_run(tmp_path / "continued.nc"), al.infer(study, **settings)
    assert unbroken.held_out["people"].all()
    assert continued.settings == unbroken.settings
    xr.testing.assert_equal(continued.posterior, unbroken.posterior)
    xr.testing.assert_equal(continued.held_out, unbroken.held_out)
    xr.testing.assert_equal(continued.inference.chains.sampler_state, unbroken.inference.chains.sampler_state)
    for analysis in (al.scan, lambda run: al.scan(run, trait)):
        pd.testing.assert_frame_equal(analysis(continued).table, analysis(unbroken).table, check_exact=True)
    assert al.heritability(continued, trait).local == al.heritability(unbroken, trait).local


def test_continuing_a_run_equals_one_longer_run(study):
    continued = al.infer(al.infer(study, **SHORT), draws=5)
    assert_same(continued, al.infer(study, **SHORT | {"draws": 13}))
    with pytest.raises(al.InputError, match="own seed"):
        al.infer(continued, seed=5)


@pytest.mark.parametrize("broken_at", [3, 9])
def test_resuming_equals_an_unbroken_run(study, tmp_path, monkeypatch, broken_at):
    def interrupt(label, done, total):
        if total == 14 and done == broken_at:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN", 0)
    monkeypatch.setattr(checkpoints, "REST", 0)
    path = tmp_path / "fit.checkpoint"
    with pytest.raises(KeyboardInterrupt), progress.listening(interrupt):
        al.infer(study, checkpoint=path, **SHORT)
    with pytest.raises(al.InputError, match="other data or settings"):
        al.infer(study, checkpoint=path, resume=True, seed=9, **SHORT)
    iterations = []
    with progress.listening(lambda label, done, total: iterations.append(done) if total == 14 else None):
        resumed = al.infer(study, checkpoint=path, resume=True, **SHORT)
    assert iterations[0] == broken_at + 1
    assert_same(resumed, al.infer(study, **SHORT))


def test_large_fits_thin_their_draws(study, monkeypatch):
    whole = al.infer(study, **SHORT)
    monkeypatch.setattr(history, "MOST_VALUES", 25_000)
    thinned = al.infer(study, **SHORT)
    np.testing.assert_array_equal(thinned.posterior["share"], whole.posterior["share"][:, ::4])
    np.testing.assert_array_equal(
        thinned.inference.chains.frequencies["outlier"], whole.inference.chains.frequencies["outlier"]
    )
    assert thinned.trace.sizes["iteration"] == 14
    assert_same(al.infer(thinned, draws=6), al.infer(study, **SHORT | {"draws": 14}))
    assert_same(stopped_after(14, study, **SHORT | {"draws": 100}), thinned)


def test_a_run_with_one_draw_more_than_there_is_room_for_goes_on(study, monkeypatch):
    """Release 0.1.0 could store such a run, after continuing it."""
    whole, overfull = (al.infer(study, **SHORT | {"draws": draws}) for draws in (8, 5))
    monkeypatch.setattr(history.History, "_most_draws", 4)
    continued = al.infer(overfull, draws=3)
    np.testing.assert_array_equal(continued.posterior["share"], whole.posterior["share"][:, ::2])


def test_replay_is_equation_c2(study):
    run = al.infer(study, chains=1, burn_in=3, draws=1)
    draw, cases = run.posterior.isel(chain=0, draw=0), np.arange(5, 590, 2)
    risks = np.array([[1, 2, 4], [0.9, 0.1, 30]])
    ours = log_bayes_factors(run, cases, 1, risks)[0]
    for prefix, on_x in [("", False), ("x_", True)]:
        rows = (run.grid.loci["chrom"] == "X").to_numpy() == on_x
        shares, generations = draw[f"{prefix}share"].to_numpy(), draw[f"{prefix}generations"].to_numpy()
        frequencies = run.inference.chains.frequencies["draws"][0, 0].to_numpy()
        one, two = smooth(run.markers, shares, generations, run.grid.loci, frequencies)[1][:, cases][
            ..., rows
        ]
        first = shares[cases, 1]
        second = first * (run.grid.x_ploidy[cases] == 2) if on_x else first
        prior = np.stack(
            [(1 - first) * (1 - second), first + second - 2 * first * second, first * second], -1
        )
        ratios = np.stack([1 - one - two, one, two], axis=-1) @ risks.T / (prior @ risks.T)[:, None]
        np.testing.assert_allclose(ours[rows], np.log(ratios).sum(axis=0), atol=5e-3)


def test_replay_can_leave_out_markers_and_chromosomes(run):
    cases, risks = np.arange(100), np.array([[1, 2, 4.0]])
    whole, on_two = log_bayes_factors(run, cases, 0, risks), (run.grid.loci["chrom"] == "2").to_numpy()
    part = log_bayes_factors(run, cases, 0, risks, chromosomes=["2"])
    np.testing.assert_allclose(part, whole * on_two[:, None], atol=1e-9)
    blind = log_bayes_factors(run, cases, 0, risks, run.markers.loci.query("chrom == '2'")["id"])
    np.testing.assert_allclose(blind, whole * ~on_two[:, None], atol=5e-3)
