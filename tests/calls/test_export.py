import itertools
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import admixlab as al
from admixlab.cli import main
from admixlab.io.export import dosages, hard_calls, kinship, tract_files


@pytest.fixture(scope="module")
def three_way():
    settings = {"shares": [0.5, 0.3, 0.2], "ancestries": ["A", "B", "C"]}
    return al.simulate(people=30, markers=40, chromosomes=2, x=True, seed=3, **settings).true_run()


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    for module in (dosages, hard_calls, kinship):
        monkeypatch.setattr(module, "BLOCK_PEOPLE", 64)
    for module in (dosages, tract_files):
        monkeypatch.setattr(module, "BLOCK_CELLS", 10_000)


def test_tables_hold_the_run(run, tmp_path):
    run.save(tmp_path / "run.nc")
    assert main(["export", str(tmp_path / "run.nc"), "--format", "tsv,Q", "--out", str(tmp_path / "x")]) == 0
    table = pd.read_csv(tmp_path / "x.global.tsv", sep="\t")
    assert list(table.columns[:7]) == ["id", "A", "A_sd", "B", "B_sd", "generations", "generations_sd"]
    np.testing.assert_allclose(table[["A", "B"]], run.shares, rtol=1e-5)
    np.testing.assert_allclose(np.loadtxt(tmp_path / "x.Q"), run.shares, atol=1e-6)
    assert (tmp_path / "x.Q.ids").read_text().split() == list(run.people.index)
    for index, name in enumerate(run.ancestries):
        table = pd.read_csv(tmp_path / f"x.dosage.{name}.tsv.gz", sep="\t")
        assert list(table.columns) == ["chrom", "bp", "cm", *run.people.index]
        np.testing.assert_array_equal(table["bp"], run.local.loci["bp"])
        np.testing.assert_allclose(table.iloc[:, 3:].T, run.local.dosage(index), atol=6e-4)


def test_files_do_not_depend_on_threads(three_way, tmp_path):
    formats = ["tsv", "bed", "msp", "grm"]
    one, three = (
        al.export(three_way, tmp_path / str(n), format=formats, threads=n, without_phase=True) for n in (1, 3)
    )
    assert [path.read_bytes() for path in one] == [path.read_bytes() for path in three]


def test_kinship_is_the_dense_formula(run, tmp_path):
    values, counts, ids, _ = al.export(run, tmp_path / "x", format="grm", ancestry="A")
    theta, loci = run.shares["A"].mean(), len(run.grid.loci)
    centred = run.grid.dosage(0).astype(float) - 2 * theta
    expected = (centred @ centred.T / (2 * theta * (1 - theta) * loci))[np.tril_indices(len(centred))]
    np.testing.assert_allclose(np.fromfile(values, "<f4"), expected, atol=1e-4)
    np.testing.assert_array_equal(np.fromfile(counts, "<f4"), np.full(len(expected), loci))
    assert ids.read_text().splitlines() == [f"{name}\t{name}" for name in run.people.index]


@pytest.mark.parametrize("format", ["bed", "msp"])
def test_certain_ancestry_comes_back_from_its_tracts(format, three_way, tmp_path):
    again = al.import_calls(al.export(three_way, tmp_path / "x", format=format, without_phase=True))
    np.testing.assert_array_equal(again.local.x_ploidy, three_way.local.x_ploidy)
    for index in range(3):
        np.testing.assert_allclose(again.grid.dosage(index), three_way.grid.dosage(index), atol=1e-6)


def test_tracts_of_a_fit_are_its_likeliest_copies(run, tmp_path):
    again = al.import_calls(al.export(run, tmp_path / "x", format="msp", without_phase=True))
    chances, copies = run.grid.probabilities(0), np.rint(again.grid.dosage(0)).astype(int)
    chosen = np.take_along_axis(chances, copies[..., None], axis=2)[..., 0]
    assert (chosen > chances.max(axis=2) - 1e-6).mean() > 0.998  # the rest are at the chromosomes' ends


@given(st.integers(2, 3), st.integers(0, 1000))
def test_likeliest_pair_matches_enumeration(k, seed):
    pairs = list(itertools.combinations_with_replacement(range(k), 2))
    chances = np.random.default_rng(seed).dirichlet(np.ones(len(pairs)), 20).T
    copies = np.array([[pair.count(ancestry) for pair in pairs] for ancestry in range(k)])
    found = hard_calls.likeliest_pair((copies == 1) @ chances, (copies == 2) @ chances)
    np.testing.assert_array_equal(found.T, np.array(pairs)[chances.argmax(axis=0)])


def test_an_ancestry_that_goes_on_keeps_its_haplotype():
    pairs = np.array([[[0, 1, 0, 0]], [[1, 2, 2, 1]]])
    assert hard_calls.with_fewest_switches(pairs)[:, 0].tolist() == [[0, 2, 2, 1], [1, 1, 0, 0]]


def test_bed_counts_from_zero(tmp_path):
    (tmp_path / "t.txt").write_text("a A 1 1 500000 P\na B 1 11 500000 Q\n")
    (path,) = al.export(al.import_calls(tmp_path / "t.txt", 1), tmp_path / "x", format="bed")
    rows = [line.split("\t")[:6] for line in path.read_text().splitlines()[1:]]
    assert rows == [["1", "0", "500000", "P", "a", "0"], ["1", "10", "500000", "Q", "a", "1"]]


def test_users_text_stays_text(calls, tmp_path):
    calls = replace(calls, people=["=1+1", "@b", "c d", "007"], ancestries=["../up", "__/UP", "-x"])
    run = al.import_calls(calls.write("msp", tmp_path / "in"))
    paths = al.export(run, tmp_path / "x", format=["tsv", "msp", "bed"])
    assert {path.parent for path in paths} == {tmp_path}
    assert len({path.name.lower() for path in paths}) == 6
    assert "'=1+1" in pd.read_csv(paths[1], sep="\t").columns
    for path in paths[-2:]:
        assert "\t=" not in path.read_text()
        calls.assert_in(al.import_calls(path, 1))


def test_a_failure_leaves_earlier_files_alone(three_way, tmp_path):
    (tmp_path / "x.global.tsv").write_text("earlier")
    (tmp_path / "x.msp.tsv").mkdir()
    for formats, message in [(["tsv", "msp"], "is a folder"), (["tsv", "vcf"], "no format 'vcf'")]:
        with pytest.raises(al.InputError, match=message):
            al.export(three_way, tmp_path / "x", format=formats, without_phase=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["x.global.tsv", "x.msp.tsv"]
    assert (tmp_path / "x.global.tsv").read_text() == "earlier"


@pytest.mark.parametrize("kind", ["msp", "grm"])
def test_a_file_that_the_disk_cannot_hold_is_refused_at_once(kind, calls, tmp_path, monkeypatch):
    run = al.import_calls(calls.write("msp", tmp_path / "in"))
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=50))
    with pytest.raises(al.InputError, match=r"needs at least .* GB on disk"):
        al.export(run, tmp_path / "out", format=kind)
    assert [path.name for path in tmp_path.iterdir()] == ["in.msp.tsv"]
