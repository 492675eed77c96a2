"""Inputs that once gave a confident answer to another question."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import admixlab as al
from admixlab.cli import main
from admixlab.io import writing
from tests.support.runs import with_proportions


@pytest.fixture(scope="module")
def run():
    return al.simulate(people=800, markers=44, chromosomes=2, risk_loci=["2:100:3"]).true_run()


@pytest.fixture
def traits(run):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(800, 2)), run.people.index, ["height", "bmi"])


def test_each_effect_is_printed_with_its_own_test(run):
    scan = al.scan(run)
    risk, odds = (
        next(line for line in scan.describe().split("\n") if word in line) for word in ("risk", "odds")
    )
    assert "LOD" in risk and "p =" not in risk
    assert f"{np.exp(scan.peaks.beta[0]):.2f}" in odds and f"p = {scan.peaks.p[0]:.2g}" in odds


def test_conditioning_takes_the_peak_out_of_the_case_control_t(run):
    plain, conditional = (al.scan(run, condition=at, polygenic="none").table for at in ([], ["2:100cM"]))
    assert plain.case_control_t.max() > 7 > 3.5 > conditional.case_control_t.abs().max()
    assert conditional.case_control_t.corr(conditional.z) > 0.99


def test_a_position_needs_its_unit_unless_it_can_only_be_bp(run):
    for text in ("2:84", "2:83.6"):
        with pytest.raises(al.InputError, match=f"{text}cM or {text}Mb"):
            al.scan(run, condition=text)
    pd.testing.assert_frame_equal(*(al.scan(run, condition=at).table for at in ("2:84Mb", "2:84000000")))


def test_covariates_that_give_the_trait_away_stop_the_scan(run, traits):
    status = run.people["status"]
    for trait, covariates, message in [
        (status, traits.assign(tank=status.map({0: "east", 1: "west"})), r"\(tank=west\) separate"),
        (traits.sum(axis=1) > 0, traits, "separate"),
        (traits["bmi"], traits, "explain the whole"),
    ]:
        with pytest.raises(al.InputError, match=message):
            al.scan(run, trait, covariates)
    partly = al.scan(run, status, (status * (traits["bmi"] > 0)).to_frame("clinic"))
    assert len(partly.peaks) and any("settle the status" in note for note in partly.notes)


def test_meta_refuses_what_is_not_one_question_in_several_cohorts(run, traits):
    first, second = al.scan(run, traits["height"][:400]), al.scan(run, traits["bmi"][400:])
    for other, message in [
        (second, "different traits"),
        (al.scan(run, traits["height"][400:], condition="2:100cM"), "conditional on different"),
        (al.scan(run, traits["height"][:400], traits[["bmi"]]), "twice"),
    ]:
        with pytest.raises(al.InputError, match=message):
            al.meta([first, other])
    with pytest.raises(al.InputError, match="different genome builds"):
        al.meta([replace(first, build="GRCh37"), replace(second, build="GRCh38")], same_trait=True)
    assert al.meta([first, second], same_trait=True).people == 800


def test_all_traits_skips_a_constant_one_and_writes_all_or_none(run, traits, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run.save("run.nc")
    traits.assign(year=2020).to_csv("traits.csv")
    command = ["scan", "run.nc", "--pheno", "traits.csv", "--all-traits", "--out"]
    assert main([*command, "a"]) == 0
    assert len(list(tmp_path.glob("a.*"))) == 4 and "no values: year" in capsys.readouterr().out
    assert list(al.heritability(run, traits.assign(year=2020), fstc=0.18)) == ["height", "bmi"]
    write = writing.write_json

    def fail_at_the_last(value, path):
        if "bmi" in path.name:
            raise al.InputError("The disk is full.")
        write(value, path)

    monkeypatch.setattr(writing, "write_json", fail_at_the_last)
    assert main([*command, "b"]) == 1
    assert not list(tmp_path.glob("*b.*"))


def test_certainty_that_differs_with_the_trait_does_not_inflate_tests():
    """Four in five have no data, so their ancestry is their prior; the cases are among the others."""
    run = al.simulate(people=1500, cases=0, markers=44, chromosomes=8).true_run()
    sparse, share, codes = np.arange(1500) >= 300, run.shares["A"].to_numpy(), run.local.codes.copy(deep=True)
    prior = np.array([2 * share * (1 - share), share**2])[:, sparse, None]
    codes.values[0][:, sparse] = np.rint(255 * prior)
    fitted = share + 0.01 * sparse
    run = with_proportions(replace(run, local=replace(run.local, codes=codes)), np.c_[fitted, 1 - fitted])
    scan = al.scan(run, pd.Series(~sparse, run.people.index), polygenic="none", simulations=0)
    assert 0.6 < (scan.table.z**2).mean() < 1.3
    assert any("How certain" in note for note in scan.notes)
