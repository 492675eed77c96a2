"""Fine-mapping, against known causes."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import special

import admixlab as al
from admixlab.cli import main
from admixlab.fine_mapping.candidates import Candidates
from admixlab.simulation.files import write_simulation
from admixlab.stats.glm import fit_null_model
from admixlab.stats.lmm.families import Families
from admixlab.stats.susie import fit_susie, inclusion
from admixlab.stats.susie_screening import screened_susie
from admixlab.variants.opening import open_variants

PEOPLE = 1200


@pytest.fixture(scope="module")
def cohort():
    return al.simulate(
        design="dense",
        people=PEOPLE,
        markers=3000,
        chromosomes=2,
        x=True,
        references=2,
        phased=True,
        shares=[0.4],
    )


@pytest.fixture(scope="module")
def run(cohort):
    return cohort.true_run()


@pytest.fixture(scope="module")
def cause(cohort):
    """The variant that differs most between ancestries, in the middle of chromosome 1."""
    return 400 + int(np.ptp(cohort.truth.frequencies[400:700], axis=1).argmax())


def copies(cohort, row):
    return cohort.study.genotypes.counts(np.array([row]))[0].astype(float)


def noisy(cohort, values, seed=0):
    return pd.Series(
        values + np.random.default_rng(seed).normal(size=PEOPLE), cohort.study.people.index, name="height"
    )


def around(cohort, row, reach=8_000_000):
    marker = cohort.study.markers.iloc[row]
    return f"{marker.chrom}:{max(marker.bp - reach, 1)}-{marker.bp + reach}"


def name(cohort, row):
    return cohort.study.markers["id"][row]


@pytest.mark.parametrize("binary", [False, True])
def test_a_peak_is_traced_to_its_variant(cohort, run, cause, binary):
    trait = noisy(cohort, copies(cohort, cause))
    found = al.finemap(run, cohort.study, (trait > trait.median()).astype(int) if binary else trait)
    (region,), (held,) = found.regions.itertuples(), found.credible_sets["variants"]
    assert name(cohort, cause) in held
    assert set(found.table.query("credible_set == 1")["id"]) == set(held)
    assert region.p_before < 1e-6 and region.p_after > 0.01 and region.explained > 0.7
    assert found.table["bp"].between(region.start_bp, region.end_bp).all()
    assert found.table["gene"].isna().all() and region.genes is None


def test_two_causes_get_a_set_each_and_a_covariate_takes_one_away(cohort, run, cause):
    other = (
        cause + 5 + int(np.abs(cohort.truth.frequencies[cause + 5 : cause + 15] - 0.5).max(axis=1).argmin())
    )
    trait, region = noisy(cohort, copies(cohort, cause) - 0.7 * copies(cohort, other)), around(cohort, cause)
    leads = al.finemap(run, cohort.study, trait, region=region).credible_sets["lead"]
    assert set(leads) == {name(cohort, cause), name(cohort, other)}
    covariates = pd.DataFrame({"dose": copies(cohort, cause) * 0.37}, trait.index)
    leads = al.finemap(run, cohort.study, trait, covariates, region=region).credible_sets["lead"]
    assert leads.tolist() == [name(cohort, other)]


@pytest.mark.parametrize("effect", [0, 1])
def test_ld_is_with_the_lead_among_the_people_analysed(cohort, run, cause, effect):
    trait = noisy(cohort, effect * copies(cohort, cause))[:900]
    found = al.finemap(run, cohort.study, trait, region=around(cohort, cause))
    table = found.table.set_index("id")
    assert len(found.credible_sets) == effect
    lead = table.index.get_loc(name(cohort, cause) if effect else table["p"].idxmin())
    counts = cohort.study.genotypes.counts(pd.Index(cohort.study.markers["id"]).get_indexer(table.index))
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(table["lead_r2"], np.corrcoef(counts[:, :900])[lead] ** 2, atol=1e-5)


def test_an_effect_in_one_ancestry_is_named(cohort, run):
    row = 400 + int(np.abs(cohort.truth.frequencies[400:700] - 0.5).max(axis=1).argmin())
    ancestry = cohort.truth.haplotype_ancestry(cohort.study.markers.iloc[[row]])[..., 0]
    values = (cohort.study.genotypes.haplotypes(np.array([row]))[0] * (ancestry == 1)).sum(axis=1)
    found = al.finemap(run, cohort.study, noisy(cohort, values), region=around(cohort, row))
    assert found.credible_sets[["lead", "acts_in"]].to_numpy().tolist() == [[name(cohort, row), "B"]]


def test_a_peak_that_no_variant_explains_is_called_so(cohort, run, cause):
    trait = noisy(cohort, 0.6 * cohort.truth.copies(cohort.study.markers.iloc[[cause]], 0)[:, 0])
    found = al.finemap(run, cohort.study, trait)
    assert found.credible_sets.empty and found.regions["untyped"][0] > 0.95
    assert "No typed variant explains the peak" in found.describe()
    assert len(al.finemap(run, cohort.study, trait, use_ancestry=False).credible_sets)


def test_the_best_locus_of_a_region_is_no_peak_by_chance(cohort, run):
    (region,) = al.finemap(run, cohort.study, noisy(cohort, 0.0), region="1").regions.itertuples()
    assert 0.005 < region.p_before < 0.05 and region.verdict.startswith(
        "Regression finds no admixture signal"
    )


def test_x_is_fine_mapped(cohort, run):
    row = 2600 + int(np.abs(cohort.truth.frequencies[2600:2700] - 0.5).max(axis=1).argmin())
    values = copies(cohort, row) * run.local.x_ploidy / 2
    found = al.finemap(run, cohort.study, noisy(cohort, values), region=around(cohort, row))
    assert found.regions["chrom"][0] == "X" and found.credible_sets["lead"].tolist() == [name(cohort, row)]
    assert found.table["lead_r2"].median() < 0.02  # though men have fewer copies of every variant


@pytest.mark.parametrize("binary", [False, True])
def test_screening_gives_the_fit_to_every_column(cohort, run, cause, binary):
    """With relatives, and with a second cause that only shows once the first is fitted."""
    rng, ids = np.random.default_rng(3), run.people.index
    shared = rng.normal(size=PEOPLE // 2).repeat(2)
    y = noisy(cohort, shared + copies(cohort, cause) + 0.6 * copies(cohort, 100)).to_numpy()
    y = (rng.random(PEOPLE) < special.expit(2 * (y - y.mean()))).astype(float) if binary else y
    families = Families.among(ids, pd.DataFrame({"first": ids[::2], "second": ids[1::2], "relatedness": 0.5}))
    model = fit_null_model(np.arange(PEOPLE), y, binary, run.shares.to_numpy(), families=families)
    candidates = Candidates(
        open_variants(run, cohort.study).subset(slice(700)), np.zeros((PEOPLE, 0)), 3, model
    )
    prior, x = candidates.prior(5), model.adjusted(candidates.read(np.arange(2100)).astype(float))
    residual = model.residual / (1 if binary else np.sqrt(model.residual @ model.residual / model.df))
    whole = fit_susie(x.T @ x, x.T @ residual, prior, 5, None if binary else model.df).probability
    screened = screened_susie(model, candidates.columns, prior, 5)
    assert model.familial > 0.2 and (whole.sum(axis=1) > 0.99).sum() == 2
    np.testing.assert_allclose(inclusion(screened), inclusion(whole), atol=0.03)


def test_a_rare_allele_in_few_cases_makes_no_set(cohort, run):
    """Four of its 12 carriers are among 24 cases: z is 8, but p is only 0.0001."""
    haplotypes = cohort.study.genotypes.haplotypes(np.arange(3000)).copy()
    haplotypes[500], haplotypes[500, :12, 0] = 0, 1
    study = al.Study(**vars(cohort.study) | {"genotypes": type(cohort.study.genotypes)(haplotypes)})
    trait = pd.Series(0, run.people.index).mask(np.isin(np.arange(PEOPLE), np.arange(8, 32)), 1)
    found = al.finemap(run, study, trait, region=around(cohort, 500))
    assert found.credible_sets.empty and found.table["pip"].max() < 0.5


def test_the_command_writes_what_reopens(cohort, run, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_simulation(cohort, "c", format="pgen", tracts=False)
    trait = noisy(cohort, copies(cohort, cause))
    trait.to_csv("traits.tsv", sep="\t")
    words = ["finemap", "c.truth.nc", "--genotypes", "c.pgen", "--pheno", "traits.tsv", "--build", "GRCh38"]
    assert main([*words, "--out", "x"]) == 0
    fresh, saved = al.finemap(run, cohort.study, trait, build="GRCh38"), al.open_result("x.finemap.json")
    pd.testing.assert_frame_equal(saved.table, fresh.table, check_dtype=False, atol=1e-4, rtol=1e-3)
    assert saved.credible_sets["variants"].equals(fresh.credible_sets["variants"])
    assert pickle.loads(pickle.dumps(saved)).describe() == saved.describe()
    (region,) = json.loads((tmp_path / "x.finemap.json").read_text())["regions"]
    assert region["credible_sets"][0]["genes"] and region["genes"]
    assert al.finemap(run, cohort.study, trait, threads=1).table["pip"].equals(fresh.table["pip"])


def test_a_scan_without_peaks_gives_an_empty_result(cohort, run, tmp_path):
    saved = al.open_result(al.finemap(run, cohort.study, noisy(cohort, 0)).save(tmp_path / "x")[1])
    assert saved.regions.empty and saved.table.empty and "no significant peak" in saved.describe()


def test_bad_input_is_refused(cohort, run):
    with pytest.raises(al.InputError, match=r"constant|same value|control"):
        al.finemap(run, cohort.study, pd.Series(1, run.people.index))
    with pytest.raises(al.InputError, match="No variant is left"):
        al.finemap(run, cohort.study, region="7:1-2")
    with pytest.raises(al.InputError, match="one trait"):
        al.finemap(run, cohort.study, cohort.traits)
