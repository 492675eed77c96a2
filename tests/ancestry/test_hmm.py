import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from admixlab.ancestry.bayes_factors import factors_of_blocks
from admixlab.ancestry.blocks import make_blocks
from admixlab.ancestry.smoothing import Parameters, log_likelihood, mean_local_ancestry, smooth
from admixlab.core.evidence import MarkerEvidence, WindowEvidence, encode_likelihoods
from admixlab.core.local_ancestry import encode
from tests.ancestry import plain_hmm


def random_case(seed, k=2, people=3, markers=12, parents=1, chrom="1", spread=60.0):
    rng = np.random.default_rng(seed)
    loci = pd.DataFrame(
        {"chrom": chrom, "bp": np.arange(markers), "cm": np.sort(rng.uniform(0, spread, markers))}
    )
    genotypes = rng.choice(4, (markers, people), p=[0.3, 0.3, 0.3, 0.1]).astype(np.int8)
    evidence = MarkerEvidence(loci, genotypes, np.zeros((markers, k, 2)), rng.integers(1, 3, people))
    shares = rng.dirichlet(np.ones(k), (people, parents)) * 0.99 + 0.01 / k
    parameters = np.concatenate([shares, rng.uniform(0.5, 30, (people, parents, 1))], axis=2)
    return evidence, rng.uniform(0.01, 0.99, (markers, k)), parameters


def emissions_of(evidence, frequencies, person):
    haploid = evidence.loci["chrom"][0] == "X" and evidence.x_ploidy[person] == 1
    seen = zip(evidence.genotypes[:, person], frequencies, strict=True)
    return np.array([plain_hmm.emission(*each, haploid) for each in seen]), haploid


def plain(evidence, frequencies, parameters):
    likelihoods, copies = [], []
    for person, parents in enumerate(parameters):
        emissions, haploid = emissions_of(evidence, frequencies, person)
        value, gamma = plain_hmm.forward_backward(emissions, evidence.loci["cm"].to_numpy() / 100, parents)
        likelihoods.append(value)
        copies.append([plain_hmm.copies(gamma, k, haploid) for k in range(frequencies.shape[1])])
    return np.array(likelihoods), np.moveaxis(np.array(copies), 0, 2)


@pytest.mark.parametrize(("k", "markers"), [(2, 5), (3, 3)])
def test_plain_hmm_matches_enumeration(k, markers):
    evidence, frequencies, parameters = random_case(k, k, markers=markers, parents=2)
    arguments = emissions_of(evidence, frequencies, 0)[0], evidence.loci["cm"].to_numpy() / 100, parameters[0]
    for ours, exact in zip(
        plain_hmm.forward_backward(*arguments), plain_hmm.enumerate_paths(*arguments), strict=True
    ):
        np.testing.assert_allclose(ours, exact, rtol=1e-10)


@given(
    seed=st.integers(0, 10_000),
    k=st.sampled_from([2, 3]),
    people=st.sampled_from([1, 5, 33]),
    markers=st.sampled_from([1, 2, 25]),
    chrom=st.sampled_from(["1", "X"]),
    spread=st.sampled_from([1.0, 100.0, 1e5]),
)
def test_fast_hmm_matches_plain(seed, k, people, markers, chrom, spread):
    evidence, frequencies, parameters = random_case(seed, k, people, markers, chrom=chrom, spread=spread)
    likelihoods, copies = plain(evidence, frequencies, parameters)
    shares, generations = parameters[:, 0, :-1], parameters[:, 0, -1]
    np.testing.assert_allclose(
        log_likelihood(evidence, shares, generations, frequencies), likelihoods, atol=2e-3
    )
    np.testing.assert_allclose(
        smooth(evidence, shares, generations, evidence.loci, frequencies), copies, atol=1e-3
    )


@pytest.mark.parametrize("k", [2, 3])
def test_separate_parents_match_plain(k):
    evidence, frequencies, parameters = random_case(1, k, people=4, markers=400, parents=2, spread=300)
    likelihoods, copies = plain(evidence, frequencies, parameters)
    (block,) = make_blocks(evidence, k)
    np.testing.assert_allclose(
        block.log_likelihood(block.table(frequencies), parameters), likelihoods, atol=5e-3
    )
    draws = Parameters(parameters[None], parameters[None], frequencies[None])
    assert np.abs(mean_local_ancestry(evidence, draws, evidence.loci) - encode(copies).astype(int)).max() <= 1


def test_loci_between_markers_are_markers_without_genotypes():
    evidence, frequencies, parameters = random_case(2, markers=20)
    evidence.genotypes[::2] = 3
    typed = MarkerEvidence(evidence.loci[1::2], evidence.genotypes[1::2], None, evidence.x_ploidy)
    ours = smooth(typed, parameters[:, 0, :-1], parameters[:, 0, -1], evidence.loci, frequencies[1::2])
    np.testing.assert_allclose(ours, plain(evidence, frequencies, parameters)[1], atol=1e-4)


@pytest.mark.parametrize("chrom", ["1", "X"])
def test_window_evidence_matches_the_markers_that_it_encodes(chrom):
    evidence, frequencies, parameters = random_case(3, 3, people=6, markers=30, chrom=chrom)
    emissions = np.array([emissions_of(evidence, frequencies, person)[0] for person in range(6)])
    pairs = emissions[:, :, *np.triu_indices(3)].transpose(1, 2, 0)
    windows = WindowEvidence(evidence.loci, encode_likelihoods(np.log(pairs)), evidence.x_ploidy)
    ours = smooth(windows, parameters[:, 0, :-1], parameters[:, 0, -1], evidence.loci)
    np.testing.assert_allclose(ours, plain(evidence, frequencies, parameters)[1], atol=0.02)


@pytest.mark.parametrize(("k", "chrom", "parents"), [(2, "1", 2), (3, "1", 2), (3, "1", 1), (2, "X", 1)])
def test_sampled_alleles_average_to_their_expectation(k, chrom, parents):
    evidence, frequencies, parameters = random_case(4, k, people=40, markers=8, parents=parents, chrom=chrom)
    expected = np.zeros((8, k, 2))
    for person, own in enumerate(parameters):
        emissions, haploid = emissions_of(evidence, frequencies, person)
        _, gamma = plain_hmm.forward_backward(emissions, evidence.loci["cm"].to_numpy() / 100, own)
        for j, genotype in enumerate(evidence.genotypes[:, person]):
            allele = [1 - frequencies[j], frequencies[j]]
            if haploid and genotype in (0, 2):
                expected[j, :, 1 - genotype // 2] += gamma[j].sum(axis=1)
            for x, y in [(x, y) for x in (0, 1) for y in (0, 1) if x + y == genotype < 3 and not haploid]:
                joint = gamma[j] * np.outer(allele[x], allele[y]) / emissions[j]
                expected[j, :, 1 - x] += joint.sum(axis=1)
                expected[j, :, 1 - y] += joint.sum(axis=0)
    rng, blocks = np.random.default_rng(0), make_blocks(evidence, k)
    tables = [block.table(frequencies) for block in blocks]
    draws = np.array(
        [
            sum(
                b.sample_alleles(table, parameters[b.people], rng)
                for b, table in zip(blocks, tables, strict=True)
            )
            for _ in range(3000)
        ]
    )
    assert np.all(np.abs(draws.mean(axis=0) - expected) <= 4 * draws.std(axis=0) / 3000**0.5 + 2e-3)


@pytest.mark.parametrize("people", [1, 170, 600])
def test_bayes_factors_of_many_people_and_large_risks_match_plain_sums(people):
    evidence, frequencies, parameters = random_case(5, people=people, markers=6)
    risks = np.array([[1, 0.5, 0.25], [1, 1e3, 1e6], [1, 1e6, 1e6]])
    one, two = plain(evidence, frequencies, parameters)[1][0]
    share = parameters[:, :, :1]
    given_genotypes = np.stack([1 - one - two, one, two], axis=2) @ risks.T
    given_shares = np.concatenate([(1 - share) ** 2, 2 * share * (1 - share), share**2], axis=2) @ risks.T
    draws = Parameters(parameters[None], parameters[None], frequencies[None])
    ours = factors_of_blocks(make_blocks(evidence, 2, at=evidence.loci), draws, evidence.loci, 0, risks)[0]
    np.testing.assert_allclose(ours, np.log(given_genotypes / given_shares).sum(axis=0), atol=5e-3)
