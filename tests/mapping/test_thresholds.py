import numpy as np
import pandas as pd
import pytest

import admixlab as al
from admixlab.mapping.thresholds import analytic_threshold


def grid(chromosomes, markers, spacing):
    names = np.repeat(np.arange(1, chromosomes + 1), markers).astype(str)
    return pd.DataFrame({"chrom": names, "cm": np.tile(np.arange(markers) * spacing, chromosomes)})


def test_the_analytic_threshold_is_steams():
    assert analytic_threshold(grid(22, 800, 0.2), 6) == pytest.approx(1.878339e-05, rel=2e-4)


def test_the_joint_threshold_holds_for_simulated_scores():
    from scipy import signal, special

    step = np.exp(-0.06)
    shocks = np.random.default_rng(0).normal(size=(2, 4000, 400))
    scores = signal.lfilter([np.sqrt(1 - step**2)], [1, -step], shocks)[..., 100:]
    passed = special.chdtrc(2, (scores**2).sum(axis=0).max(axis=1)) < analytic_threshold(
        grid(1, 300, 1), 6, 2
    )
    assert 0.035 < passed.mean() < 0.06


def test_the_simulated_threshold_agrees_when_ancestry_is_certain():
    run = al.simulate(people=500, cases=0, markers=44, chromosomes=4).true_run()
    scan = al.scan(run, pd.Series(np.random.default_rng(0).normal(size=500), run.people.index))
    assert 0.7 < scan.p_threshold_simulated / scan.p_threshold < 1.6
    assert 0.6 < scan.inflation < 1.5
    assert scan.qq().observed.iloc[0] == -np.log10(scan.table.p.min())
