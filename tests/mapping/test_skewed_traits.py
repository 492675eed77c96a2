"""Tail probabilities for traits that are far from normal."""

import numpy as np
import pytest
from scipy import special

import admixlab as al
from admixlab.stats.permutation import permutation_z
from tests.support.trait_shapes import null_traits

SKEWED = ["log-normal", "t(3)", "count", "zero-inflated"]


@pytest.fixture(scope="module")
def rare():
    settings = {"shares": [0.02, 0.38, 0.6], "share_sd": 0.02, "ancestries": ["A", "B", "C"]}
    return al.simulate(people=600, cases=0, markers=44, chromosomes=4, **settings).true_run()


@pytest.mark.parametrize("shape", SKEWED)
def test_tails_are_those_of_permutations(shape):
    y = null_traits(range(300), shape, 1)[0].to_numpy()
    y, carriers = (y - y.mean()) / y.std(), (np.arange(300) < 10) - 10 / 300
    drawn = np.sort(np.random.default_rng(1).integers(300, size=(200_000, 10)))
    scores = y[drawn[np.diff(drawn).all(axis=1)]].sum(axis=1) / np.linalg.norm(carriers)
    score = np.quantile(np.abs(scores), [0.999])
    assert 0.75e-3 < 2 * special.ndtr(-permutation_z(carriers[:, None], y, score)) < 1.6e-3
    assert 2 * special.ndtr(-score) < 1e-3 / 3


def test_few_null_scans_of_a_rare_ancestry_have_a_peak(rare):
    traits = null_traits(rare.people.index, "log-normal", 40)
    scans = al.scan(rare, traits, simulations=0, polygenic="none").values()
    assert sum(len(scan.peaks) > 0 for scan in scans) <= 4
    assert sum((scan.table.p_A < scan.p_threshold).any() for scan in scans) <= 4


def test_the_effect_stays_that_of_least_squares(rare):
    copies = rare.grid.dosage(0)[:, 100]
    y = 10 * (null_traits(rare.people.index, "log-normal", 1)[0] + 6 * copies)
    scan = al.scan(rare, y, simulations=0, polygenic="none")
    row, design = scan.table.loc[100], np.column_stack([rare.shares, copies])
    assert row.beta_A == pytest.approx(np.linalg.lstsq(design, y)[0][-1], rel=1e-3)
    assert row.z_A == pytest.approx(row.beta_A / row.se_A)
    assert scan.peaks.ancestry[0] == "A"
