from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from admixlab.ancestry.windows.matching import FLOOR, MOST_MISSING, WIDEST, window_logs
from admixlab.ancestry.windows.scoring import LONGEST_GAP_CM, window_bounds
from admixlab.core.study import MISSING


def brute_force(haplotypes, sources, k, genotype, haploid, mismatch):
    """One person's log-likelihoods, from every pair of haplotypes."""
    called = (genotype != MISSING) & ~(haploid & (genotype == 1))
    likelihoods = []
    for a, b in combinations_with_replacement(range(k), 2):
        first, second = haplotypes[called][:, sources == a], haplotypes[called][:, sources == b]
        if haploid:
            likelihoods.append(
                (a == b) * np.mean(mismatch ** (first != genotype[called, None] // 2).sum(axis=0))
            )
        else:
            wrong = abs(first[:, :, None] + second[:, None] - genotype[called, None, None]).sum(axis=0)
            likelihoods.append(np.mean(mismatch**wrong))
    if (~called).sum() > MOST_MISSING:
        likelihoods = np.ones(len(likelihoods))
    return np.log(likelihoods / np.max(likelihoods) + FLOOR)


def score_window(haplotypes, sources, genotypes, haploid, mismatch, cells):
    """`sources` has a row for each group, and the groups share the people equally."""
    groups, bounds = np.arange(len(sources) + 1) * len(haploid) // len(sources), np.array([[0, len(cells)]])
    return window_logs(haplotypes, sources, genotypes, haploid, groups, bounds, cells, 2, mismatch)


@given(st.integers(1, WIDEST), st.integers(2, 5), st.sampled_from([0.003, 0.08]), st.integers(0, 10**6))
def test_tables_give_the_sum_over_all_pairs(width, k, mismatch, seed):
    rng = np.random.default_rng(seed)
    sources = rng.permutation(np.repeat(np.arange(-1, k), rng.integers(1, 30, k + 1)))
    haplotypes = (rng.random((width, len(sources))) < rng.random((width, 1))).astype(np.int8)
    genotypes = rng.integers(3, size=(width, 20), dtype=np.int8)
    genotypes[rng.random(genotypes.shape) < np.linspace(0, 0.6, 20)] = MISSING
    haploid, cells = rng.random(20) < 0.3, np.sort(rng.integers(-1, 3, width))
    genotypes[:, 5:8] = genotypes[:, 8:11]  # like people are matched once, unless ploidy or group differs
    first = np.isin(np.arange(len(sources)), np.unique(sources, return_index=True)[1])
    sources = np.where(first | (rng.random((2, len(sources))) < 0.7), sources, -1)
    out = score_window(haplotypes, sources, genotypes, haploid, mismatch, cells)
    for person in range(20):
        expected = brute_force(
            haplotypes, sources[person // 10], k, genotypes[:, person], haploid[person], mismatch
        )
        for cell in range(2):
            assert out[cell, :, person] == pytest.approx(expected * np.mean(cells == cell) / 2, abs=2e-3)


def test_a_person_unlike_every_reference_has_finite_evidence():
    haplotypes, genotypes = np.zeros((WIDEST, 4), np.int8), np.full((WIDEST, 1), 2, np.int8)
    sources, cells = np.array([0, 0, 1, 1]), np.zeros(WIDEST, int)
    out = score_window(haplotypes, sources[None], genotypes, np.array([False]), 0.003, cells)
    assert out[0] == pytest.approx(np.log(1 + FLOOR) / 2, abs=1e-5)


@given(st.lists(st.sampled_from([0, 0.01, 0.1, 1]), min_size=1, max_size=80), st.sampled_from([2, 6, WIDEST]))
def test_each_marker_is_in_two_windows_and_none_crosses_a_gap(gaps, width):
    cm = np.cumsum(gaps)
    covered = np.zeros(len(cm))
    for start, stop in window_bounds(cm, width):
        assert 0 < stop - start <= width
        assert (np.diff(cm[start:stop]) <= LONGEST_GAP_CM).all()
        covered[start:stop] += 1
    assert (covered == 2).all()
