from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import admixlab as al
from admixlab.io.kinship import related_pairs
from tests.support.runs import with_proportions

QUICK = {"simulations": 0, "polygenic": "none"}
PAIRS = 300


@pytest.fixture(scope="module")
def twins():
    """A run whose people come in identical pairs, but for the last hundred, and their relatedness."""
    run = al.simulate(people=2 * PAIRS + 100, cases=0, markers=44, chromosomes=6).true_run()
    source = np.r_[np.arange(PAIRS), np.arange(PAIRS), np.arange(2 * PAIRS, len(run.people))]
    ids = run.people.index
    local = replace(run.local, codes=run.local.codes[:, :, source])
    run = with_proportions(replace(run, local=local), run.shares.iloc[source].set_axis(ids))
    return run, pd.DataFrame(np.equal.outer(source, source) * 1.0, ids, ids), source


def familial_trait(twins, seed):
    run, _, source = twins
    family, own = np.random.default_rng(seed).normal(size=(2, len(source)))
    return pd.Series(1.5 * family[source] + own, run.people.index)


def test_the_scan_is_generalised_least_squares(twins):
    run, relatedness, _ = twins
    y = familial_trait(twins, 0)
    scan = al.scan(run, y, kinship=relatedness, **QUICK)
    assert scan.familial == pytest.approx(2.25 / 3.25, abs=0.08)
    inverse = np.linalg.inv(scan.familial * relatedness.to_numpy() + (1 - scan.familial) * np.eye(len(y)))
    design = np.column_stack([np.ones(len(y)), run.shares["A"], run.grid.dosage(0)[:, 40]])
    beta = np.linalg.solve(design.T @ inverse @ design, design.T @ inverse @ y)
    assert scan.table.beta[40] == pytest.approx(beta[-1], abs=1e-4)


@pytest.mark.parametrize("binary", [False, True])
def test_relatives_no_longer_inflate_tests(twins, binary):
    run, relatedness, _ = twins
    traits = pd.concat([familial_trait(twins, seed) for seed in range(6)], axis=1)

    def mean_square(**kinship):
        scans = al.scan(run, traits > 0 if binary else traits, **kinship, **QUICK)
        return np.mean([scan.table.z**2 for scan in scans.values()])

    assert mean_square(kinship="none") > 1.3
    assert 0.85 < mean_square() < 1.15
    assert 0.85 < mean_square(kinship=relatedness) < 1.15


def test_kinship_files_agree(tmp_path):
    ids = pd.Index(["007", "b", "c"])
    (tmp_path / "x.grm.id").write_text("f 007\nf b\nf c\n")
    np.array([1, 0.01, 1, 0.5, 0, 1], "<f4").tofile(tmp_path / "x.grm.bin")
    (tmp_path / "x.kin0").write_text("#FID1\tIID1\tFID2\tIID2\tNSNP\tKINSHIP\nf\tc\tf\t007\t900\t0.25\n")
    (tmp_path / "x.txt").write_text("c 007 0.5\n")
    for name in ("x.grm.bin", "x.kin0", "x.txt"):
        pairs = related_pairs(tmp_path / name, ids).query("first != second")
        assert pairs.to_numpy().tolist() == [["c", "007", 0.5]]
    with pytest.raises(al.InputError, match="same ids"):
        related_pairs(tmp_path / "x.txt", pd.Index(["y", "z"]))
