import json

import numpy as np
import pandas as pd
import pytest

import admixlab as al
from admixlab.cli import main
from admixlab.simulation.files import write_simulation


@pytest.fixture(scope="module")
def small():
    simulation = al.simulate(people=500, markers=150, chromosomes=2, risk_loci=["2:100:3"])
    return simulation, al.infer(simulation.study, chains=1, burn_in=10, draws=20)


@pytest.fixture
def folder(small, tmp_path, monkeypatch):
    simulation, run = small
    monkeypatch.chdir(tmp_path)
    run.save("run.nc")
    simulation.traits.rename(columns={"trait": "../height"}).to_csv("traits.csv")
    return tmp_path


def test_the_command_writes_what_python_returns(small, folder, capsys):
    assert main(["scan", "run.nc", "--risk", "2,3", "--out", "a"]) == 0
    scan = al.scan(small[1], risk=[2, 3])
    table, summary = pd.read_csv("a.scan.tsv", sep="\t"), json.loads((folder / "a.scan.json").read_text())
    assert list(table)[:8] == ["chrom", "bp", "cm", "lod", "beta", "se", "z", "p"]
    np.testing.assert_allclose(table[["lod", "z"]], scan.table[["lod", "z"]], atol=1e-4)
    assert summary["genome_lod"] == pytest.approx(scan.genome_lod)
    assert list(summary["peaks"][0])[:7] == ["chrom", "bp", "cm", "lod", "p", "start_bp", "end_bp"]
    assert "Peak at 2:" in capsys.readouterr().out


def test_each_trait_gets_files_inside_the_chosen_folder(folder):
    assert main(["scan", "run.nc", "--pheno", "traits.csv", "--all-traits", "--out", "a"]) == 0
    assert sorted(path.name for path in folder.glob("*.json")) == [
        "a._height.scan.json",
        "a.status.scan.json",
    ]
    assert json.loads((folder / "a._height.scan.json").read_text())["genome_lod"] is None


def test_covariates_are_chosen_by_name(small, folder):
    assert main(["scan", "run.nc", "--covar", "traits.csv", "--covar-names", "../height", "--out", "a"]) == 0
    expected = al.scan(small[1], covariates=small[0].traits[["trait"]]).table.z
    np.testing.assert_allclose(pd.read_csv("a.scan.tsv", sep="\t").z, expected, atol=1e-3)


def test_conditioning_on_a_causal_snp_removes_its_peak(small, tmp_path):
    simulation, run = small
    counts = run.markers.reference_counts
    marker = np.abs(np.diff(counts[..., 0] / counts.sum(axis=2))).argmax()
    snp = run.markers.loci["id"].iloc[marker]
    y = pd.Series(run.markers.genotypes[marker] + np.random.default_rng(0).normal(size=500), run.people.index)
    assert al.scan(run, y).peaks.left_out_marker[0] == snp
    conditional = al.scan(run, y, condition=snp)
    assert conditional.peaks.empty
    write_simulation(simulation, tmp_path / "cohort")
    from_file = al.scan(run, y, condition=snp, snps=tmp_path / "cohort.bed")
    np.testing.assert_allclose(from_file.table.z, conditional.table.z, atol=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--risk", "0"], "must lie between"),
        (["--risk", "nan"], "must lie between"),
        (["--risk", "1,2", "--risk-two", "4"], "one for each"),
        (["--ancestry", "C"], "no ancestry"),
        (["--condition", "rs1"], "--snps"),
        (["--condition", "9:100cM"], "no chromosome"),
        (["--condition", "2:900cM"], "runs from"),
        (["--pheno", "traits.csv"], "--trait"),
        (["--trait", "height"], "--pheno"),
        (["--covar", "traits.csv", "--covar-names", "age"], "no covariate 'age'"),
        (["--kinship", "run.nc"], "run.nc"),
    ],
)
def test_bad_input_gets_one_message_and_no_output(folder, capsys, options, message):
    assert main(["scan", "run.nc", *options, "--out", "a"]) == 1
    assert message in capsys.readouterr().err
    assert not list(folder.glob("a.*"))
