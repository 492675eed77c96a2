import json
import shlex
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import admixlab as al
from admixlab.cli import build_parser, main
from admixlab.cli.study import study_from
from admixlab.cli.words import study_words
from admixlab.core.study import MISSING
from admixlab.simulation.files import write_simulation

SMALL = {"people": 33, "markers": 200, "chromosomes": 2, "x": True, "missing": 0.05, "references": 30}


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("form", ["bed", "vcf", "eigenstrat"])
@pytest.mark.parametrize("design", ["panel", "dense"])
def test_files_read_back_as_the_same_study(form, design):
    simulation = al.simulate(design=design, ancestries=["EUR", "AFR"], **SMALL)
    words = study_words(write_simulation(simulation, "s", format=form))
    read, made = study_from(build_parser().parse_args(["infer", *words, "--out", "r"])), simulation.study
    assert read.ancestries == made.ancestries
    assert read.people["sex"].tolist() == made.people["sex"].tolist()
    assert form == "vcf" or read.people["status"].tolist() == made.people["status"].tolist()
    rows = pd.Index(made.markers["id"]).get_indexer(read.markers["id"])
    assert len(rows) > 170
    assert read.markers["cm"].to_numpy() == pytest.approx(made.markers["cm"].to_numpy()[rows], abs=1e-4)
    swapped = (read.reference_counts != made.reference_counts[rows]).any(axis=(1, 2))
    assert np.array_equal(read.reference_counts[swapped], made.reference_counts[rows][swapped, :, ::-1])
    counts = made.genotypes.counts(rows)
    expected = np.where(swapped[:, None] & (counts != MISSING), 2 - counts, counts)
    assert np.array_equal(read.genotypes.counts(np.arange(len(rows))), expected)
    assert form == "eigenstrat" or read.references.genotypes.phased == (design == "dense")


@pytest.mark.skipif(not shutil.which("plink2"), reason="needs plink2")
@pytest.mark.parametrize("source", ["--bfile s", "--vcf v.vcf.gz", "--pfile s.ref", "--vcf v.ref.vcf.gz"])
def test_plink_reads_the_same_genotypes(source):
    simulation = al.simulate(design="dense", **SMALL | {"x": False})
    write_simulation(simulation, "s")
    write_simulation(simulation, "v", format="vcf")
    subprocess.run(
        ["plink2", *source.split(), "--export", "Av", "--out", "p"], check=True, capture_output=True
    )
    people = simulation.study.references if "ref" in source else simulation.study
    table = pd.read_table("p.traw")
    assert set(table["COUNTED"]) == {"G"}
    assert np.array_equal((2 - table.iloc[:, 6:]).fillna(MISSING), people.genotypes.counts(np.arange(200)))


def test_the_printed_command_recovers_the_written_truth(tmp_path, capsys):
    options = "--people 60 --markers 600 --chromosomes 3 --scenario 2 --risk-loci 1:20:1:3,2:50:2"
    assert main(["simulate", *options.split(), "--out", "my cohort"]) == 0
    program, *words = shlex.split(capsys.readouterr().out.splitlines()[-1])
    assert program == "admixlab"
    assert main([*words, "--chains", "1", "--burn-in", "10", "--draws", "20"]) == 0
    run, true = al.open_run("my cohort.nc"), al.open_run("my cohort.truth.nc")
    assert np.corrcoef(run.grid.dosage(0).flat, true.grid.dosage(0).flat)[0, 1] > 0.9
    tracts = pd.read_table("my cohort.truth.tracts.tsv.gz").eval("length = end_cm - start_cm")
    of_a = tracts["length"].where(tracts["ancestry"] == "A", 0).groupby(tracts["id"]).sum()
    assert (of_a / (286 + 269 + 223)).to_numpy() == pytest.approx(true.grid.dosage(0).mean(axis=1), abs=0.02)
    assert pd.read_table("my cohort.truth.people.tsv")["A"].corr(run.shares["A"].reset_index(drop=True)) > 0.7
    loci = json.loads((tmp_path / "my cohort.truth.json").read_text())["risk_loci"]
    assert [(locus["cm"], locus["risk2"]) for locus in loci] == [(20, 3), (50, 4)]
    assert list(al.read_traits("my cohort.pheno.tsv")) == ["status", "trait"]


@pytest.mark.parametrize(
    "options", ["--format eigenstrat --ancestries A,B,C --out s", "--out nowhere/s", "--ancestry AFR --out s"]
)
def test_a_refused_simulation_writes_nothing(tmp_path, capsys, options):
    assert main(["simulate", "--people", "10", *options.split()]) == 1
    assert capsys.readouterr().err.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_mosaics_are_written_but_never_over_their_source(tmp_path, capsys):
    write_simulation(al.simulate(design="dense", **SMALL), "s")
    before = (tmp_path / "s.ref.pgen").read_bytes()
    options = "s.ref.pgen --labels s.labels.tsv --ancestry A --ancestry B --design mosaic --references 10"
    command = ["simulate", *options.split(), "--people", "20", "--out"]
    assert main([*command, str(tmp_path / "s")]) == 1
    assert "would replace an input" in capsys.readouterr().err
    assert (tmp_path / "s.ref.pgen").read_bytes() == before
    assert main([*command, "m"]) == 0
    assert len(pd.read_table("m.labels.tsv")) == len(pd.read_table("m.truth.people.tsv")) == 20
