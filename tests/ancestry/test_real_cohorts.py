"""The main job from the command line, on cohorts with answer keys."""

import gzip
import json

import numpy as np
import pandas as pd

from admixlab.cli import main
from admixlab.core.genome import nearest_loci
from tests.support.dense_keys import key_copies, r2


def exported(folder, ancestry):
    assert main(["export", str(folder / "run.nc"), "--format", "tsv", "--out", str(folder / "out")]) == 0
    dosage = pd.read_csv(folder / f"out.dosage.{ancestry}.tsv.gz", sep="\t", dtype={"chrom": str})
    return pd.read_csv(folder / "out.global.tsv", sep="\t", index_col="id"), dosage


def test_african_americans_of_1000_genomes(data, tmp_path, capsys):
    files = [str(data / "kg3/kg3.bed"), "--labels", str(data / "kg3/labels.tsv"), "--map", "GRCh37"]
    people = ["--cohort", "ASW", "--ancestry", "AFR=YRI,ESN", "--ancestry", "EUR=CEU,GBR"]
    assert main(["infer", *files, *people, "--out", str(tmp_path / "run.nc")]) == 0
    assert "NA20314" in capsys.readouterr().out
    shares, dosage = exported(tmp_path, "AFR")
    key = pd.read_csv(data / "kg3/key.global.tsv", sep="\t", index_col="id")
    assert shares["AFR"].corr(key["african"]) >= 0.98
    snps = pd.read_csv(
        data / "kg3/kg3.bim", sep="\t", usecols=[0, 3], names=["chrom", "bp"], dtype={"chrom": str}
    )
    copies = key_copies(data / "kg3/key.tracts.ASW.tsv", shares.index, snps, "AFR")
    assert r2(dosage[shares.index].to_numpy()[nearest_loci(dosage, snps, "bp")].T, copies)[0] >= 0.74


def test_the_panel_with_a_planted_locus(data, tmp_path):
    assert main(["infer", str(data / "panel/study.geno"), "--out", str(tmp_path / "run.nc")]) == 0
    shares, dosage = exported(tmp_path, "B")
    markers = pd.read_csv(data / "panel/study.snp", sep=r"\s+", header=None, dtype={1: str})
    ids = pd.read_csv(data / "panel/study.ind", sep=r"\s+", header=None)[0]
    lines = gzip.decompress((data / "panel/truth.copies.geno.gz").read_bytes()).split()
    truth = pd.DataFrame(np.array([list(line) for line in lines]) - ord("0"), columns=ids)
    rows = nearest_loci(dosage, pd.DataFrame({"chrom": markers[1], "cm": markers[2] * 100}))
    ours = dosage[shares.index].to_numpy()[rows]
    assert np.corrcoef(ours.ravel(), truth[shares.index].to_numpy().ravel())[0, 1] ** 2 >= 0.71

    assert main(["scan", str(tmp_path / "run.nc"), "--out", str(tmp_path / "out")]) == 0
    scan = json.loads((tmp_path / "out.scan.json").read_text())
    assert scan["genome_lod"] > 2
    assert str(scan["peaks"][0]["chrom"]) == "8"
    assert abs(scan["peaks"][0]["cm"] - 83.65) <= 5
