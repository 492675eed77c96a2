"""SNP heritability, relatives and principal components."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import admixlab as al
from admixlab.core.ancestry_kinship import ancestry_kinship
from admixlab.core.study import MISSING, GenotypeArray
from admixlab.h2.structure import without_local_ancestry
from admixlab.io.snps import open_snps
from admixlab.stats.ld import prune
from admixlab.stats.linear import orthonormal
from admixlab.stats.lmm.grm import SnpModel, relationships
from admixlab.stats.lmm.reml import fit_reml, with_remainder
from admixlab.stats.pca import principal_components


def counts_of(study):
    return study.genotypes.counts(np.arange(len(study.markers))).copy()


def test_gctas_known_answer(data):
    trait = al.read_traits(data / "gcta/test.phen").iloc[:, 0]
    summary = al.heritability(None, trait, snps=data / "gcta/test.bed").summary()
    assert summary["n"] == 3925
    assert summary["h2_snp"] == pytest.approx(0.022347, abs=5e-6)
    assert summary["h2_snp_se"] == pytest.approx(0.008769, rel=0.001)
    assert summary["snp_lrt"] == pytest.approx(8.940, abs=0.002)


def test_each_pair_is_divided_by_the_snps_that_both_have(cohort):
    counts = counts_of(cohort.study)
    counts[np.random.default_rng(1).random(counts.shape) < np.linspace(-0.1, 0.2, len(counts))[:, None]] = (
        MISSING
    )
    found = relationships(open_snps(replace(cohort.study, genotypes=GenotypeArray(counts))).autosomal())
    values = np.where(counts == MISSING, np.nan, counts)[cohort.study.markers["chrom"] != "X"]
    p = np.nanmean(values, axis=1, keepdims=True) / 2
    varies = abs(p[:, 0] - 0.5) < 0.5
    values = (values - 2 * p)[varies] / np.sqrt(2 * p * (1 - p))[varies]
    assert found.snps == varies.sum()
    assert found.matrix[3] == pytest.approx(np.nanmean(values * values[:, [3]], axis=0), abs=1e-5)


def test_yangs_adjustment_is_reml_on_the_shrunken_matrix(cohort, trait):
    snps, data = (
        open_snps(cohort.study).autosomal(),
        orthonormal(cohort.truth.shares.iloc[:, 0], trait.to_numpy()),
    )
    result, pairs = SnpModel(snps).fit(data, 1e-4), relationships(snps)
    beta = 1 - (1e-4 + 1 / pairs.snps) / pairs.matrix[np.triu_indices(600, 1)].var()
    values, vectors = np.linalg.eigh(beta * pairs.matrix.astype(float) + (1 - beta) * np.eye(600))
    assert result.adjusted.value > result.estimate.value
    assert result.adjusted.value == pytest.approx(
        fit_reml(with_remainder(values, vectors.T @ data, 600)).value, abs=1e-4
    )


def test_large_cohorts_solver_agrees_with_the_exact_one(cohort, trait):
    snps, data = (
        open_snps(cohort.study).autosomal(),
        orthonormal(cohort.truth.shares.iloc[:, 0], trait.to_numpy()),
    )
    exact, streamed = (SnpModel(snps, most).fit(data, 0).estimate for most in (1000, 0))
    assert streamed.value == pytest.approx(exact.value, abs=0.4 * exact.se)
    assert streamed.se == pytest.approx(exact.se, rel=0.06)


def test_relatives_are_dropped_and_people_of_like_ancestry_are_not(cohort, true_run, trait):
    counts, rng = counts_of(cohort.study), np.random.default_rng(2)
    # Person 0 has five relatives, who are unrelated to one another; 10 and 11 are twins.
    fifth = rng.integers(5, size=len(counts))
    counts[:, 0] = counts[np.arange(len(counts)), 1 + fifth]
    counts[:, 11] = counts[:, 10]
    study = replace(cohort.study, genotypes=GenotypeArray(counts))
    result = al.heritability(true_run, trait, genotypes=study, max_relatedness=0.05)
    assert 590 <= result.n <= 598
    assert any("cannot tell a relatedness of 0.05" in note for note in result.notes)
    assert al.heritability(true_run, trait, genotypes=study, max_relatedness=0.6).n == 599
    assert al.heritability(None, trait, snps=study, max_relatedness=0.6).n == 599


def test_components_find_a_batch_and_not_a_block_in_disequilibrium(cohort):
    counts, rng, shares = (
        counts_of(cohort.study),
        np.random.default_rng(3),
        cohort.truth.shares.to_numpy()[:, :1],
    )
    batch = np.arange(600) % 2
    counts[::25] = rng.binomial(2, 0.3 + 0.3 * batch, counts[::25].shape)
    block = rng.binomial(2, 0.5, 600)
    counts[101:400] = block
    components = principal_components(
        prune(open_snps(replace(cohort.study, genotypes=GenotypeArray(counts))).autosomal(), shares), 3
    )

    def explained(values):
        return np.sum((components.T @ (values - values.mean())) ** 2) / (600 * values.var())

    assert explained(batch) > 0.7 and explained(shares[:, 0]) > 0.5 and explained(block) < 0.1


def test_components_do_not_absorb_local_ancestry(cohort, true_run):
    kinship = ancestry_kinship(true_run)
    snps, local = (
        prune(open_snps(cohort.study).autosomal(), kinship.proportions[:, None]),
        kinship.deviations(kinship.loci),
    )
    plain, ours = (
        np.sum((principal_components(snps, 10, given).T @ local) ** 2) / np.sum(local**2)
        for given in (None, without_local_ancestry(snps, kinship))
    )
    assert plain > 0.2 and ours < 0.03


def test_components_come_from_the_runs_own_markers(run, simulation):
    result = al.heritability(run, simulation.traits["trait"], pcs=2)
    assert result.fixed_effects[-2:] == ("PC1", "PC2")
    assert result.h2_local != al.heritability(run, simulation.traits["trait"]).h2_local
    with pytest.raises(al.InputError, match="`genotypes`"):
        al.heritability(simulation.true_run(), simulation.traits["trait"], pcs=2)


def test_haseman_elston_is_the_regression_over_pairs_by_either_solver(cohort, trait):
    snps, data = (
        open_snps(cohort.study).autosomal(),
        orthonormal(cohort.truth.shares.iloc[:, 0], trait.to_numpy()),
    )
    remove, pairs = np.eye(600) - data[:, :-1] @ data[:, :-1].T, np.triu_indices(600, 1)
    kinship = (remove @ relationships(snps).matrix @ remove)[pairs]
    products = (598 * np.outer(data[:, -1], data[:, -1]) - remove)[pairs]
    for most, tolerance in [(1000, 0.01), (0, 0.08)]:
        found = SnpModel(snps, most).haseman_elston(data)
        assert found.value == pytest.approx(kinship @ products / (kinship @ kinship), rel=tolerance)


def test_liability_from_snps_allows_for_oversampled_cases(cohort):
    rng, fits = np.random.default_rng(4), []
    study = replace(cohort.study, markers=cohort.study.markers[:100])
    for _ in range(12):
        counts, effects = (rng.random((2, 100, 30_000), np.float32) < 0.5).sum(axis=0), rng.normal(size=100)
        genetic = effects @ (counts - 1)
        liability = 0.6**0.5 * genetic / genetic.std() + 0.4**0.5 * rng.normal(size=30_000)
        people = np.append(liability.argsort()[-300:], rng.choice(liability.argsort()[:-300], 300))
        typed = replace(study, genotypes=GenotypeArray(counts[:, people].astype(np.int8)))
        status = pd.Series(np.repeat([1, 0], 300), study.people.index)
        fits += [
            al.heritability(None, status, snps=typed, prevalence=0.01, method=m) for m in ("robust", "reml")
        ]
    default, plain = np.reshape([fit.summary()["h2_snp_liability"] for fit in fits], (-1, 2)).mean(axis=0)
    assert default == pytest.approx(0.6, abs=0.06) and plain < 0.45
    assert fits[0].summary()["h2_snp"] == fits[1].summary()["h2_snp"]
