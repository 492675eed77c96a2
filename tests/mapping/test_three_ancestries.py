"""The joint test leads, in one cohort and over several."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import admixlab as al

RELEASED = Path(__file__).parents[1] / "results/version-0.1"
QUICK = {"simulations": 0, "polygenic": "none"}


def true_run(shares=(0.05, 0.45, 0.5), **settings):
    names = list("ABCD"[: len(shares)])
    defaults = {"people": 600, "cases": 0, "markers": 44, "chromosomes": 2, "share_sd": 0.03}
    return al.simulate(shares=list(shares), ancestries=names, **defaults | settings).true_run()


def height(run, effect=0.6):
    noise = np.random.default_rng(0).normal(size=len(run.people))
    return pd.Series(noise + effect * run.grid.dosage(1)[:, 100], run.people.index, name="height")


def test_a_locus_of_a_common_ancestry_is_the_peak_and_is_named(tmp_path):
    run = true_run((0.05, 0.3, 0.3, 0.35))
    scan = al.scan(run, height(run))
    (peak,) = scan.peaks.itertuples()
    assert peak.start_cm <= scan.table.cm[100] <= peak.end_cm
    assert (peak.ancestry, peak.beta, peak.p) == ("B", peak.beta_B, scan.table.p_joint.min())
    assert all(text in scan.describe() for text in ["driven by B", *(f"copy of {name}" for name in "ABCD")])
    assert al.open_result(scan.save(tmp_path / "a")[1]).describe() == scan.describe()
    named = al.scan(run, height(run), ancestry="A")
    assert named.peaks.empty and "No significant peak of A ancestry" in named.describe()


def test_the_page_and_the_report_lead_with_the_joint_test(tmp_path):
    from admixlab_dashboard.cli import main
    from admixlab_dashboard.plots import scan as plots

    run = true_run((0.2, 0.3, 0.5))
    run.save(tmp_path / "run.nc")
    height(run).to_csv(tmp_path / "traits.csv")
    words = ["report", tmp_path / "run.nc", "--pheno", tmp_path / "traits.csv", "--out", tmp_path / "a.html"]
    assert main(list(map(str, words))) == 0
    assert "all ancestries jointly" in (tmp_path / "a.html").read_text(encoding="utf-8")
    scan = al.scan(run, height(run))
    assert plots.along_genome(scan) == [plots.joint_test]
    shown = plots.peak_table(scan).shown
    assert list(shown["Driven by"]) == ["B"] and {"Joint p", "Effect per copy of C"} <= set(shown)


def test_cases_alone_get_the_mean_bayes_factor_over_ancestries():
    runs = [
        true_run((0.25, 0.35, 0.4), cases=600, risk_loci=["1:100:2"], risk_ancestry="B", seed=seed)
        for seed in (1, 2)
    ]
    scan, other = (al.scan(run) for run in runs)
    each = [al.scan(runs[0], ancestry=name).table.lod for name in "ABC"]
    np.testing.assert_allclose(scan.table.lod, np.log10(np.mean(10 ** np.array(each), axis=0)), atol=1e-6)
    assert scan.peaks.ancestry[0] == "B" and scan.peaks.risk_low[0] < 2 < scan.peaks.risk_high[0]
    pooled = al.meta([scan, other])
    assert pooled.peaks.ancestry[0] == "B" and pooled.genome_lod > scan.genome_lod + other.genome_lod


def test_two_ancestries_that_mirror_each_other_are_both_named():
    run = true_run((0.005, 0.495, 0.5), share_sd=0.002)
    text = al.scan(run, height(run), **QUICK).describe()
    assert "driven by B or C" in text or "driven by C or B" in text


@pytest.mark.parametrize("shares", [(0.05, 0.45, 0.5), (0.1, 0.2, 0.3, 0.4)])
def test_pooled_halves_give_the_joint_test_of_the_whole(shares):
    run = true_run(shares, people=2000)
    y = height(run, 0.25)
    halves = [al.scan(run, half, **QUICK) for half in (y[:1000], y[1000:])]
    whole = -np.log10(al.scan(run, y, **QUICK).table.p_joint)
    pooled = al.meta(halves)
    np.testing.assert_allclose(-np.log10(pooled.table.p_joint), whole, rtol=0.1, atol=0.2)
    assert pooled.joint and pooled.peaks.ancestry[0] == "B"
    # As version 0.1 saved them.
    earlier = al.meta([replace(half, table=half.table.filter(regex="^(?!r_)")) for half in halves])
    assert earlier.peaks.ancestry[0] == "B"
    if len(shares) == 3:
        np.testing.assert_allclose(-np.log10(earlier.table.p_joint), whole, rtol=0.1, atol=0.2)


def test_the_first_releases_files_pool_their_joint_test():
    files = [RELEASED / f"three-{name}.scan.tsv" for name in ("first", "second")]
    scans, pooled = [al.open_result(path) for path in files], al.meta(files)
    assert all(scan.peaks.empty for scan in scans)
    assert pooled.peaks.p[0] < min(scan.joint_peaks.p[0] for scan in scans) / 1000
    assert pooled.peaks.start_cm[0] <= 20 <= pooled.peaks.end_cm[0]
