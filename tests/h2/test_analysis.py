"""What `al.heritability` does around the fit."""

import gc
import weakref
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import admixlab as al
from admixlab.core.run import ReferenceSummary
from admixlab.h2 import local_fit
from admixlab.io.writing import json_text


def test_conversion_is_equation_10_with_the_errors_carried(true_run, trait):
    result = al.heritability(true_run, trait)
    summary, theta = result.summary(), true_run.shares["A"].mean()
    scale = 2 * theta * (1 - theta) * result.fstc
    assert result.theta == pytest.approx(theta)
    assert result.h2 == pytest.approx(result.h2_local / scale)
    relative = [
        result.h2_local_se / result.h2_local,
        summary["fstc_se"] / result.fstc,
        summary["theta_se"] * (1 - 2 * theta) / (theta * (1 - theta)),
    ]
    assert result.h2_se == pytest.approx(result.h2 * np.linalg.norm(relative))
    given = al.heritability(true_run, trait, fstc=0.182)
    assert result.at(0.182).total == given.total
    assert result.at(0.182).chromosomes.equals(given.chromosomes)
    assert result.sensitivity().set_index("fstc").loc[0.182, "h2"] == given.h2


def test_either_of_two_ancestries_gives_the_same(true_run, trait):
    first, second = (al.heritability(true_run, trait, ancestry=name) for name in "AB")
    assert first.theta == pytest.approx(1 - second.theta)
    assert first.h2 == pytest.approx(second.h2, rel=1e-4)


def test_unknown_fstc_is_never_guessed(run, true_run, simulation, trait):
    imported = al.heritability(replace(true_run, references=ReferenceSummary()), trait)
    for result in (al.heritability(run, simulation.traits["trait"]), imported):
        assert result.fstc is result.h2 is result.h2_se is None
        assert np.isfinite(result.h2_local) and result.chromosomes["h2"].isna().all()
        assert any("give F_STC" in note and "0.182" in note for note in result.notes)
        assert not any("unknown" in note for note in result.at(0.182).notes)


def test_uncertain_ancestry_is_measured_and_noted(run, simulation, true_run, trait):
    result = al.heritability(run, simulation.traits["trait"])
    truth = simulation.truth.copies(run.grid.loci, 0)
    r2 = np.corrcoef(truth.ravel(), run.grid.dosage(0).ravel())[0, 1] ** 2
    assert result.certainty == pytest.approx(r2, abs=0.03)
    assert any("uncertain" in note for note in result.notes)
    assert al.heritability(true_run, trait).certainty == pytest.approx(1)


def test_lines_are_weighted_least_squares(true_run, trait):
    result = al.heritability(true_run, trait)
    table, fits = result.chromosomes, result.length_fits()
    plain = stats.linregress(table["cm"], table["h2"])
    assert fits.loc["plain"].tolist() == pytest.approx(
        [plain.intercept, plain.slope, plain.stderr, plain.rvalue, plain.pvalue]
    )
    for name, column in [("inverse_variance", "weight"), ("length", "cm")]:
        line, covariance = np.polyfit(table["cm"], table["h2"], 1, w=np.sqrt(table[column]), cov=True)
        assert fits.loc[name, ["slope", "intercept", "slope_se"]].tolist() == pytest.approx(
            [*line, covariance[0, 0] ** 0.5]
        )


def test_a_driving_locus_is_named_and_can_be_taken_out(true_run, trait):
    locus = true_run.grid.loci.iloc[400]
    driven = trait + true_run.grid.dosage(0, loci=slice(400, 401))[:, 0]
    assert al.heritability(true_run, trait).driver is None
    result = al.heritability(true_run, driven)
    assert result.driver.chrom == locus["chrom"] and abs(result.driver.cm - locus["cm"]) <= 3
    assert any("One locus drives" in note for note in result.notes)
    assert not any("next to nothing" in note for note in result.at(0.05).notes)
    conditioned = al.heritability(true_run, driven, condition=f"{result.driver.chrom}:{result.driver.bp}")
    assert conditioned.h2 == pytest.approx(result.summary()["h2_without_driver"])
    assert conditioned.h2 == pytest.approx(al.heritability(true_run, trait).h2, abs=0.1)
    dropped = al.heritability(true_run, driven, drop_region=f"chr{locus['chrom']}:1-999000000")
    assert dropped.h2 < 0.6 * result.h2 and locus["chrom"] not in dropped.chromosomes["chrom"].tolist()


def test_a_driving_locus_does_not_hide_that_the_cohort_is_too_small(true_run, trait):
    driven = trait + 3 * true_run.grid.dosage(0, loci=slice(400, 401))[:, 0]
    few = al.heritability(true_run, driven[:150], fstc=0.05)
    assert few.driver and few.too_small
    assert few.describe().startswith("The cohort is too small") and "Without it" not in few.describe()
    assert not al.heritability(true_run, driven).too_small


def test_regions_of_a_bed_file(true_run, trait, tmp_path):
    bed = tmp_path / "regions.bed"
    bed.write_text(
        "track name=mine\nchr1\t0\t900000000\nchr2\t0\t50000000\tends\nchr3\t0\t50000000\tends\n"
        "chr4\t0\t90000000\nchr9\t0\t100\tabsent\n"
    )
    result = al.heritability(true_run, trait, regions=bed, joint=True)
    regions = result.regions
    assert regions["name"].tolist() == ["1:0-900000000", "ends", "4:0-90000000"]
    assert regions.loc[0, ["cm", "h2"]].tolist() == pytest.approx(
        result.chromosomes.loc[0, ["cm", "h2"]].tolist()
    )
    assert regions.loc[1, "chrom"] == "2,3" and regions["h2_joint"].notna().all()
    assert len(result.length_fits(regions=True)) == 3
    assert any("absent" in note for note in result.notes)


def test_traits_and_later_calls_share_one_decomposition(cohort, monkeypatch):
    calls, decompose = [], local_fit.decompose
    monkeypatch.setattr(local_fit, "decompose", lambda factors: calls.append(1) or decompose(factors))
    run, traits = cohort.true_run(), cohort.draw_traits(traits=4).table
    results = al.heritability(run, traits)
    alone = al.heritability(run, traits["trait2"])
    al.heritability(run, traits["trait2"], traits[["trait1"]], method="reml")
    assert len(calls) == 1
    assert results["trait2"].local == alone.local
    mean = np.mean([result.chromosomes["h2"] for result in results.values()], axis=0)
    assert results.chromosomes["h2"].to_numpy() == pytest.approx(mean)

    traits.iloc[:50, [0, 2]] = np.nan
    assert al.heritability(run, traits).table["n"].tolist() == [550, 600, 550, 600]
    assert len(calls) == 2
    alive = weakref.ref(run)
    del run, results, alone
    gc.collect()
    assert alive() is None


def test_threads_order_and_units_change_nothing(cohort, trait):
    one = al.heritability(cohort.true_run(), trait, threads=1)
    assert al.heritability(cohort.true_run(), trait.iloc[::-1], threads=3).summary() == one.summary()
    assert al.heritability(cohort.true_run(), 1e9 - 1e3 * trait).h2 == pytest.approx(one.h2, rel=1e-4)


def test_range_of_shares(true_run, trait):
    within = true_run.shares["A"].between(0.3, 0.5)
    result = al.heritability(true_run, trait, min_share=0.3, max_share=0.5)
    assert result.n == within.sum()
    assert result.local == al.heritability(true_run, trait[within]).local


@pytest.mark.parametrize("method", ["robust", "reml", "he"])
@pytest.mark.parametrize("chromosomes", [1, 22])
def test_61_people_get_finite_numbers_and_a_warning(method, chromosomes):
    simulation = al.simulate(people=61, markers=44, chromosomes=chromosomes)
    traits = simulation.draw_traits(traits=4).table.assign(status=simulation.traits["status"])
    run = simulation.true_run(4)
    for result in al.heritability(run, traits, method=method, fstc=0.18, joint=True).values():
        assert result.total.low <= result.h2 <= result.total.high
        assert np.isfinite(result.chromosomes.drop(columns="chrom").to_numpy()).all()
        assert result.describe().startswith("The cohort is too small") and result.notes[0] == result.headline
        assert result.summary()["too_small"] and result.people_needed > 300
        assert '"h2_se": null' not in json_text(result.summary())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"prevalence": 0.1}, "cases and controls"),
        ({"fstc": 0}, "fstc"),
        ({"fstc_se": 0.01}, "`fstc`"),
        ({"class_shares": [0.5, 0.2, 0]}, "add up to 1"),
        ({"min_share": 0.99}, "too few"),
        ({"min_share": 0.6, "max_share": 0.5}, "below `max_share`"),
        ({"drop_region": "8q24"}, "no region"),
        ({"drop_region": "9:1-100"}, "no chromosome"),
        ({"condition": "FY"}, "Cannot condition"),
        ({"ancestry": "C"}, "no ancestry"),
    ],
)
def test_bad_settings(true_run, trait, settings, message):
    with pytest.raises(al.InputError, match=message):
        al.heritability(true_run, trait, **settings)


def test_bad_traits(true_run, trait, cohort):
    with pytest.raises(al.InputError, match="explain the whole trait"):
        al.heritability(true_run, trait, pd.DataFrame({"again": 2 * trait}))
    with pytest.raises(al.InputError, match="`trait`"):
        al.heritability(true_run)
    with pytest.raises(al.InputError, match="Give a run"):
        al.heritability(None, trait)
    with pytest.raises(al.InputError, match="Without a run"):
        al.heritability(None, trait, snps=cohort.study, fstc=0.2)
