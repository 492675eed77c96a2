"""Association against dense regressions, and as a command."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import admixlab as al
from admixlab.ancestry.null_models import families_of, match_to_run, null_model
from admixlab.cli import main
from admixlab.core.study import GenotypeArray
from admixlab.io.genotypes.choice import LISTED_AT_ONCE
from admixlab.variants.opening import open_variants
from tests.support.runs import write_pgen

NAMES = ["A", "B", "C"]


@pytest.fixture(scope="module")
def cohort():
    return al.simulate(
        people=900, cases=0, markers=60, chromosomes=2, x=True, phased=True, shares=[0.2, 0.5, 0.3]
    )


@pytest.fixture(scope="module")
def run(cohort):
    return cohort.true_run()


@pytest.fixture(scope="module")
def alleles(cohort, run):
    """ALT and local copies [variant, ancestry, person], with a man's X counted twice."""
    blocks = list(open_variants(run, cohort.study).blocks())
    return [
        np.concatenate([getattr(each, name) * 2 / each.ploidy for each in blocks])
        for name in ("alt", "local")
    ]


@pytest.fixture(scope="module")
def people(run, alleles):
    """Variant 7 has an effect in one ancestry."""
    rng = np.random.default_rng(2)
    table = pd.DataFrame(rng.standard_normal((900, 3)), run.people.index, ["age", "weight", "y"])
    table["y"] += 0.3 * table["age"] + 0.8 * alleles[0][7, 1]
    return table.assign(ill=(table["y"] > 1).astype(float))


def dense_fit(design, y, binary, whiten=None):
    """Effects, their standard errors, and the deviance."""
    if whiten is not None:
        design, y = whiten @ design, whiten @ y
    if not binary:
        beta, (squares,), *_ = np.linalg.lstsq(design, y)
        return (
            beta,
            np.sqrt(np.diag(np.linalg.inv(design.T @ design)) * squares / (len(y) - len(beta))),
            squares,
        )
    beta = np.zeros(design.shape[1])
    for _ in range(25):
        p = special.expit(design @ beta)
        covariance = np.linalg.inv(design.T * (p * (1 - p)) @ design)
        beta += covariance @ design.T @ (y - p)
    return beta, np.sqrt(np.diag(covariance)), -2 * stats.bernoulli.logpmf(y, p).sum()


def given(run, people, alleles, variant, on_x):
    columns = [np.ones(900), run.shares.iloc[:, 1:], people[["age", "weight"]], alleles[1][variant, 1:].T]
    ploidy = run.local.x_ploidy[:, None]
    return np.column_stack(columns + [ploidy, ploidy * run.global_ancestry.x.proportions[:, 1:]] * on_x)


@pytest.mark.parametrize("trait", ["y", "ill"])
def test_effects_and_tests_are_a_dense_regressions(cohort, run, people, alleles, trait):
    table = al.gwas(run, cohort.study, people[trait], people[["age", "weight"]], kinship="none").table
    y, binary = people[trait].to_numpy(), trait == "ill"
    common = table[(table[[f"af_{name}" for name in NAMES]] - 0.5).abs().max(axis=1) < 0.45]
    assert {"1", "X"} <= set(common["chrom"])
    for variant, row in common.iterrows():
        null, alt = given(run, people, alleles, variant, row.chrom == "X"), alleles[0][variant]
        none, shared, full = (
            dense_fit(np.column_stack([null, *tested]), y, binary) for tested in ([], [alt.sum(axis=0)], alt)
        )
        for key, part in (("beta", 0), ("se", 1)):
            found = row[[key, *(f"{key}_{name}" for name in NAMES)]].to_numpy(float)
            np.testing.assert_allclose(found, [shared[part][-1], *full[part][-3:]], atol=3e-5)
        left = 900 - null.shape[1] - 3
        for key, smaller, df in (("p_joint", none, 3), ("p_heterogeneity", shared, 2)):
            gain = smaller[2] - full[2]
            p = stats.chi2.sf(gain, df) if binary else stats.f.sf(gain / df / (full[2] / left), df, left)
            # A score test is near the likelihood ratio's; F is exact.
            tolerance = {"rel": 0.1, "abs": 0.2} if binary else {"rel": 1e-3, "abs": 1e-3}
            assert np.log(row[key]) == pytest.approx(np.log(p), **tolerance)


def test_under_a_strong_peak_neighbours_have_their_own_fits(cohort, run, people, alleles):
    """Each of three places is there four times, so that a fit is both carried on and outdated."""
    rows, study = np.repeat([3, 4, 12], 4), cohort.study
    markers = study.markers.iloc[rows].reset_index(drop=True)
    study = replace(study, markers=markers, genotypes=GenotypeArray(study.genotypes.haplotypes(rows)))
    y = (people["weight"] + 1.5 * alleles[1][3, 0] > 1).astype(float)
    table = al.gwas(run, study, y, people[["age"]], kinship="none").table
    for variant, row in zip(rows, table.itertuples(), strict=True):
        null = np.column_stack(
            [np.ones(900), run.shares.iloc[:, 1:], people["age"], alleles[1][variant, 1:].T]
        )
        beta, se, _ = dense_fit(np.column_stack([null, alleles[0][variant].sum(axis=0)]), y.to_numpy(), True)
        np.testing.assert_allclose([row.beta, row.se], [beta[-1], se[-1]], atol=5e-5)
        assert row.p == pytest.approx(2 * stats.norm.sf(abs(beta[-1] / se[-1])), rel=0.1)


def test_relatives_give_generalised_least_squares(cohort, run, people, alleles):
    ids = run.people.index
    pairs = pd.DataFrame({"first": ids[:400], "second": ids[400:800], "relatedness": 0.5})
    y = people["y"] + np.append(np.tile(np.random.default_rng(3).normal(0, 0.8, 400), 2), np.zeros(100))
    matched = match_to_run(run, y, people[["age", "weight"]])
    familial = null_model(run, matched, families_of(run, matched, pairs)).familial
    assert familial > 0.3
    correlation = np.eye(900) + familial / 2 * (np.eye(900, k=400) + np.eye(900, k=-400))
    correlation[800:, :800] = correlation[:800, 800:] = 0
    whiten = np.linalg.inv(np.linalg.cholesky(correlation))
    row = al.gwas(run, cohort.study, y, people[["age", "weight"]], kinship=pairs).table.iloc[7]
    design = np.column_stack([given(run, people, alleles, 7, False), alleles[0][7].T])
    beta, se, _ = dense_fit(design, y.to_numpy(), False, whiten)
    np.testing.assert_allclose([row.beta_B, row.se_B], [beta[-2], se[-2]], atol=3e-5)


def test_a_trait_has_one_result_alone_among_others_and_on_any_threads(cohort, run, people):
    traits = people.assign(some=people["y"].iloc[::2])[["y", "ill", "some", "age"]]
    together = al.gwas(run, cohort.study, traits, threads=2)
    assert (together["some"].table["n"] == 450).all()
    for name, result in together.items():
        pd.testing.assert_frame_equal(result.table, al.gwas(run, cohort.study, traits[name], threads=1).table)


def test_what_cannot_be_estimated_is_counted_by_reason(cohort, run, people):
    values = cohort.study.genotypes.haplotypes(np.arange(60)).copy()
    values[:3] = 0
    values[1, :2, 0] = values[2, np.flatnonzero(people["ill"] == 0)[:12], 0] = 1
    result = al.gwas(run, replace(cohort.study, genotypes=GenotypeArray(values)), people["ill"])
    assert result.untested["p"] == {"one allele in each ancestry": 1, "fewer than 5 minor alleles": 1}
    assert all(
        sum(reasons.values()) == result.table[key].isna().sum() for key, reasons in result.untested.items()
    )
    assert result.table.loc[:1, ["beta", "se", "p", "p_joint"]].isna().all(axis=None)
    assert -3 < result.table.at[2, "beta"] < 0
    assert "share a status" in result.describe()


@pytest.mark.parametrize("kind", ["few cases", "skewed"])
def test_tails_hold_for_rare_alleles(cohort, run, kind):
    rng = np.random.default_rng(4)
    values = (rng.random((60, 900, 2)) < 0.012).astype(np.int8)
    draws = rng.standard_normal((900, 150))
    traits = pd.DataFrame(
        draws > 1.9 if kind == "few cases" else np.exp(draws), run.people.index, dtype=float
    )
    study = replace(cohort.study, genotypes=GenotypeArray(values))
    results = al.gwas(replace(run, snps=None), study, traits, kinship="none", region="1")
    p = pd.concat(each.table for each in results.values())[["p", "p_A", "p_B", "p_joint", "p_heterogeneity"]]
    assert ((p < 0.002).sum() <= 0.002 * p.count() + 3 * np.sqrt(0.002 * p.count())).all()
    assert (p["p"] < 0.02).mean() > 0.01


def test_the_command_writes_what_python_finds_and_it_reopens(cohort, run, people, tmp_path):
    run.save(tmp_path / "run.nc")
    al.export(run, tmp_path / "all", format="flare", genotypes=cohort.study)
    people.to_csv(tmp_path / "people.tsv", sep="\t")
    words = [
        "gwas",
        tmp_path / "run.nc",
        "--genotypes",
        *tmp_path.glob("all*.vcf.gz"),
        "--out",
        tmp_path / "out",
    ]
    words += ["--pheno", tmp_path / "people.tsv", "--trait", "y", "ill", "--region", "chr1"]
    assert main([str(word) for word in words]) == 0
    reopened, direct = al.open_result(tmp_path / "out.y.gwas.json"), al.gwas(run, cohort.study, people["y"])
    numbers = reopened.table.select_dtypes("number")
    np.testing.assert_allclose(
        numbers, direct.table.loc[numbers.index, numbers.columns], rtol=1e-4, atol=1e-6
    )
    assert reopened.hits.index.tolist() == [7]
    assert al.open_result(tmp_path / "out.ill.gwas.tsv.gz").cases == people["ill"].sum()


def test_conditioning_is_a_dense_regression_on_the_variant_too(cohort, run, people, alleles):
    covariates, lead = people[["age", "weight"]], cohort.study.markers.iloc[7]
    for name, region, variant in ((lead["id"], None, 8), (f"chr1:{lead['bp']}", "2", 25)):
        result = al.gwas(run, cohort.study, people["y"], covariates, condition=[name], region=region)
        row = result.table.set_index("id").loc[cohort.study.markers["id"][variant]]
        null = [given(run, people, alleles, variant, False), *alleles[0][7], *alleles[1][7, 1:]]
        beta, se, _ = dense_fit(np.column_stack([*null, alleles[0][variant].sum(axis=0)]), people["y"], False)
        np.testing.assert_allclose([row.beta, row.se], [beta[-1], se[-1]], atol=3e-5)
        assert result.hits.empty
    assert (
        "Conditional on A at 2:9cM" in al.gwas(run, cohort.study, people["y"], condition=["2:9cM"]).describe()
    )
    with pytest.raises(al.InputError, match="Cannot condition on 'rs1'"):
        al.gwas(run, cohort.study, people["y"], condition=["rs1"])


@pytest.mark.parametrize("order", ["sorted", "shuffled"])
def test_a_file_longer_than_a_block_gives_what_its_genotypes_do(cohort, run, people, tmp_path, order):
    count, rng = LISTED_AT_ONCE + 500, np.random.default_rng(5)
    markers = cohort.study.markers.query("chrom != 'X'")
    markers = markers.iloc[np.sort(rng.integers(len(markers), size=count))].reset_index(drop=True)
    markers = markers.assign(bp=markers["bp"] + markers.index, id=markers.index.astype(str))
    values = rng.integers(2, size=(count, 40, 2), dtype=np.int8)
    study = replace(cohort.study, people=cohort.study.people[:40], markers=markers)
    study = replace(study, genotypes=GenotypeArray(values.sum(axis=2, dtype=np.int8)))
    rows = np.arange(count) if order == "sorted" else rng.permutation(count)
    path = write_pgen(tmp_path / "long.pgen", study.people.index, markers.iloc[rows], values[rows])
    found, expected = (al.gwas(replace(run, calls=None), each, people["y"]) for each in (path, study))
    pd.testing.assert_frame_equal(found.table, expected.table)
    table = found.table
    assert found.inflation["p"] == pytest.approx(stats.chi2.isf(table["p"].median(), 1) / 0.45494, rel=1e-3)
    wanted = (table["chrom"] == "2") & (table["bp"] >= 1e8) & (np.fmin(table["p"], table["p_joint"]) < 0.01)
    pd.testing.assert_frame_equal(found.select("2", 1e8, p_below=0.01), table[wanted])
    assert wanted.any()


def test_a_region_without_variants_is_refused(cohort, run, people):
    with pytest.raises(al.InputError, match="No variant is left"):
        al.gwas(run, cohort.study, people["y"], region="9")
