"""Relatives, typed causes and three ancestries, on a small realistic cohort."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import admixlab as al
from admixlab.cli import main
from admixlab.io import snps
from admixlab.io.kinship import pairs_to_use, related_pairs
from admixlab.stats.close_pairs import close_pairs
from admixlab.stats.linear import orthonormal
from admixlab.stats.lmm.estimators import pair_regression
from admixlab.stats.lmm.leak import MarkerKinship
from admixlab.stats.lmm.low_rank import factorise
from admixlab.stats.lmm.spectrum import decompose
from tests.support.realistic import realistic, unphased


@pytest.fixture(scope="module")
def cohort():
    return unphased(realistic(people=400, chromosomes=10, step=25))


@pytest.fixture(scope="module")
def run(cohort):
    return al.infer(cohort.study, evidence="windows", chains=1, burn_in=5, draws=5)


def as_set(pairs):
    return set(map(frozenset, pairs[["first", "second"]].to_numpy()))


def test_infer_and_check_find_the_siblings(cohort, run, tmp_path):
    assert as_set(run.kinship) == as_set(cohort.siblings)
    assert run.kinship["relatedness"].mean() == pytest.approx(0.5, abs=0.03)
    run.save(tmp_path / "run.nc")
    stored = al.open_run(tmp_path / "run.nc")
    assert np.array_equal(stored.typed.genotypes.codes, run.typed.genotypes.codes)
    assert as_set(pairs_to_use(replace(stored, kinship=None))) == as_set(cohort.siblings)
    found = al.check(stored)
    assert as_set(found.relatives) == as_set(cohort.siblings) and "Relatives: " in found.describe()
    assert as_set(al.check(cohort.study).relatives) == as_set(cohort.siblings)


def test_tracts_alone_show_siblings_and_no_strangers(cohort, run):
    found, true = as_set(pairs_to_use(replace(run, kinship=None, typed=None))), as_set(cohort.siblings)
    assert found <= true and len(found) > 0.5 * len(true)


@pytest.mark.parametrize("in_memory", [2**28, 0])
def test_sketches_find_what_all_products_do(in_memory, monkeypatch):
    monkeypatch.setattr("admixlab.runtime.netcdf.LARGEST_IN_MEMORY", in_memory)
    monkeypatch.setattr("admixlab.stats.close_pairs.MAPPED_BYTES", 200_000)
    values = np.random.default_rng(0).standard_normal((1500, 3000)).astype(np.float32)
    values[1400:] = 0.25 * values[:100] + np.sqrt(1 - 0.25**2) * values[1400:]
    found = close_pairs(lambda people: values[people], 1500, 0.088)
    assert np.array_equal(
        [found.first, found.second], np.nonzero(np.triu(np.corrcoef(values), 1) > found.limit)
    )
    assert len(found.first) == 100
    np.testing.assert_allclose(found.correlation, np.corrcoef(values)[found.first, found.second], atol=0.002)


def test_households_are_not_heritability(cohort, run):
    traits = cohort.traits(24, h2=0, household=0.6)
    default = al.heritability(run, traits).table
    blind = al.heritability(run, traits, kinship="none", typed_causes=False).table
    assert abs(default["h2"].mean()) < 3 * default["h2"].sem() and blind["h2"].mean() > 1
    assert (default["n"] == 400).all() and (default["related_pairs"] == len(cohort.siblings)).all()


def test_all_ancestries_together_reopen(cohort, run, tmp_path):
    trait = cohort.traits()["trait1"]
    together, one = al.heritability(run, trait), al.heritability(run, trait, ancestry="EUR")
    assert together.h2_local / together.h2 == pytest.approx(
        (1 - np.sum(run.shares.mean() ** 2)) * together.fstc, 1e-3
    )
    assert together.null_se * together.conversion.factor < one.null_se * one.conversion.factor
    together.save(tmp_path / "x")
    reopened = al.open_result(tmp_path / "x.h2.json")
    assert reopened.notes == together.notes
    assert reopened.estimate_keys() == pytest.approx(together.estimate_keys())


def test_the_joint_fit_is_least_squares_on_unrelated_pairs():
    rng, people = np.random.default_rng(0), 300
    counts = rng.binomial(2, 0.4, (200, people)).astype(np.int8)
    frequency = counts.mean(axis=1, keepdims=True) / 2
    markers = (counts - 2 * frequency) / np.sqrt(2 * frequency * (1 - frequency) * 200)
    columns = (markers.reshape(40, 5, -1).sum(axis=1).T).astype(np.float32)
    pairs = np.arange(100).reshape(2, -1)
    groups = {"a": np.arange(20), "b": np.arange(20, 40)}
    spectrum = decompose(replace(factorise(lambda loci: columns[:, loci], groups, 0), pairs=pairs))
    data = orthonormal(np.empty((people, 0)), markers.T @ rng.standard_normal(200) + rng.normal(size=people))
    slope = pair_regression(spectrum, data, spectrum.factors.project(data))
    (fit,) = MarkerKinship(spectrum, counts, np.empty((people, 0)), 1).fit([data], [slope])
    kept = np.triu(np.ones((people, people), bool), 1)
    kept[tuple(pairs)] = False
    design = np.column_stack([(columns @ columns.T)[kept], (markers.T @ markers)[kept]])
    products = (people - 1) * np.outer(data[:, -1], data[:, -1])[kept]
    assert slope == pytest.approx(np.linalg.lstsq(design[:, :1], products)[0][0], abs=0.01)
    assert fit.value == pytest.approx(np.linalg.lstsq(design, products)[0][1], abs=0.03)


def test_typed_causes_do_not_inflate_h2():
    simulation = al.simulate(people=800, cases=0, markers=600, chromosomes=8, h2=0.6, seed=2)
    run = al.infer(simulation.study, chains=1, burn_in=10, draws=10)
    traits = simulation.draw_traits(traits=32, typed=True, seed=1)
    joint, alone = (
        al.heritability(run, traits.table, fstc=traits.fstc, typed_causes=typed).table["h2"].mean()
        for typed in (True, False)
    )
    assert joint == pytest.approx(0.6, abs=0.12) and alone > 0.9


def test_exported_relatives_are_read_back(cohort, run, tmp_path):
    al.export(run, tmp_path / "x", format="kinship")
    for name in ("x.kin0", "x.sparse.grm.sp"):
        pairs = pairs_to_use(run, tmp_path / name)
        assert as_set(pairs) == as_set(run.kinship)
        assert pairs["relatedness"].sum() == pytest.approx(run.kinship["relatedness"].sum())
    run.save(tmp_path / "run.nc")
    cohort.traits().to_csv(tmp_path / "traits.csv")
    words = [
        tmp_path / "run.nc",
        "--pheno",
        tmp_path / "traits.csv",
        "--kinship",
        "none",
        "--out",
        tmp_path / "h",
    ]
    main(["h2", *map(str, words)])
    assert al.open_result(tmp_path / "h.h2.json").related_pairs == 0


def test_pairs_are_matched_on_family_and_id(tmp_path):
    ids = pd.Index(["a_1", "a_2", "b_1", "b_2"])
    (tmp_path / "x.grm.id").write_text("b 2\nb 1\na 1\na 2\n")
    (tmp_path / "x.grm.sp").write_text("1 0 0.5\n")
    (tmp_path / "x.kin0").write_text("#FID1 IID1 FID2 IID2 KINSHIP\nb 1 b 2 0.25\n")
    (tmp_path / "x.kin").write_text("FID ID1 ID2 Kinship\nb 1 2 0.25\n")
    for name in ("x.grm.sp", "x.kin0", "x.kin"):
        assert related_pairs(tmp_path / name, ids).to_numpy().tolist() == [["b_1", "b_2", 0.5]]
    (tmp_path / "x.grm.sp").write_text("4 0 0.5\n")
    with pytest.raises(al.InputError, match="line 1"):
        related_pairs(tmp_path / "x.grm.sp", ids)


def test_meta_refuses_a_table_of_different_traits():
    table = pd.DataFrame({"cohort": ["a", "b"], "trait": ["height", "BMI"], "h2": [0.5, 0.3], "h2_se": 0.1})
    with pytest.raises(al.InputError, match="different traits"):
        al.meta(table)
    assert al.meta(table, same_trait=True).combined["value"].tolist() == pytest.approx([0.4])
    table.loc[2] = ["c", "BMI", 0.7, 0.1]
    assert al.meta(table, same_trait=True).combined["value"].tolist() == pytest.approx([0.5])


def test_too_many_snps_are_kept_in_stretches(cohort, monkeypatch):
    monkeypatch.setattr(snps, "MOST_TYPED", 1000)
    monkeypatch.setattr(snps, "STRETCHES", 20)
    kept = snps.typed_snps(snps.open_snps(cohort.study))
    markers = cohort.study.markers
    rows = pd.Index(markers["id"]).get_indexer(kept.loci["id"])
    assert kept.fraction == 1000 / (markers["chrom"] != "X").sum() and kept.loci["chrom"].nunique() == 10
    assert np.mean(np.diff(rows) == 1) > 0.8
    assert np.array_equal(kept.genotypes.counts(slice(None)), cohort.study.genotypes.counts(rows))
