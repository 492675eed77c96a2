"""The genes under peaks: shipped, or from users' files."""

import gzip
from dataclasses import replace

import numpy as np
import pytest

import admixlab as al
from admixlab.cli import main
from admixlab.io.genes import UNKNOWN_BUILD, genes_for

GTF = """#!genome-build GRCh38.p13
chr2\tx\tgene\t101\t200\t.\t+\t.\tgene_id "g1"; gene_name "ONE"; gene_biotype "protein_coding";
chr2\tx\texon\t101\t120\t.\t+\t.\tgene_id "g1"; gene_name "ONE";
chr2\tx\tgene\t210\t220\t.\t+\t.\tgene_id "g3"; gene_name "RNA"; gene_biotype "lncRNA";
chr2\tx\tgene\t301\t400\t.\t-\t.\tgene_id "TWO"; gene_biotype "protein_coding";
"""
EXONS = "".join(
    f'2\tx\texon\t{start}\t{start + 9}\t.\t+\t.\tgene_id "{name}"; transcript_id "t";\n'
    for name, start in [("ONE", 101), ("ONE", 191), ("TWO", 301), ("TWO", 391)]
)
GFF = """##gff-version 3
2\tx\tgene\t101\t200\t.\t+\t.\tID=a;Name=ONE
2\tx\tgene\t301\t400\t.\t+\t.\tID=TWO
##FASTA
>2
"""
BED = "chr2\t100\t200\tONE\nchr2\t300\t400\tTWO\n"


@pytest.fixture(scope="module")
def runs():
    settings = {"people": 500, "markers": 300, "chromosomes": 3, "risk_loci": ["2:30:3"]}
    return [al.simulate(seed=seed, **settings).true_run() for seed in (1, 2)]


def on(run, build):
    return replace(run, provenance=replace(run.provenance, build=build))


@pytest.mark.parametrize(
    ("build", "bp", "name"), [("GRCh37", 159174683, "DARC"), ("GRCh38", 159204893, "ACKR1")]
)
def test_the_duffy_null_allele_lies_in_its_gene(build, bp, name):
    assert genes_for(build, None, ["1"]).nearest("1", np.array([bp])).tolist() == [name]


@pytest.mark.parametrize(
    ("name", "text"), [("a.gtf.gz", GTF), ("a.gtf", EXONS), ("a.gff3", GFF), ("a.bed", BED)]
)
def test_every_format_gives_the_same_genes(tmp_path, name, text):
    (tmp_path / name).write_bytes(gzip.compress(text.encode()) if name.endswith("gz") else text.encode())
    genes = genes_for(None, tmp_path / name, ["2"])
    assert genes.table[["chrom", "start_bp", "end_bp", "name"]].to_numpy().tolist() == [
        ["2", 101, 200, "ONE"],
        ["2", 301, 400, "TWO"],
    ]
    assert genes.within("2", 200, 301, 290) == ["TWO", "ONE"]
    assert genes.within("2", 201, 300, 250) == []


def test_genes_of_another_build_or_naming_are_refused(tmp_path):
    (tmp_path / "a.gtf").write_text(GTF)
    with pytest.raises(al.InputError, match="is on GRCh38"):
        genes_for("GRCh37", tmp_path / "a.gtf", ["2"])
    with pytest.raises(al.InputError, match="names them alike"):
        genes_for(None, tmp_path / "a.gtf", ["5"])


def test_peaks_list_genes_only_on_a_known_build(runs, tmp_path):
    unknown, stated = al.scan(runs[0], simulations=0), al.scan(runs[0], simulations=0, build="GRCh37")
    assert unknown.peaks["genes"].isna().all() and UNKNOWN_BUILD in unknown.notes
    peak, table = stated.peaks.iloc[0], genes_for("GRCh37", None, []).table
    inside = table.query(f"chrom == '2' and end_bp >= {peak.start_bp} and start_bp <= {peak.end_bp}")
    assert set(peak.genes.split(",")) == set(inside["name"]) != set()
    assert peak.genes.split(",")[0] in stated.describe()
    assert stated.with_risks(risk=[2]).peaks["genes"].notna().all()
    assert al.open_result(stated.save(tmp_path / "a")[1]).peaks["genes"][0] == peak.genes
    with pytest.raises(al.InputError, match="are on GRCh38"):
        al.scan(on(runs[0], "GRCh38"), build="GRCh37")


def test_meta_needs_every_cohorts_build(runs, tmp_path):
    first, second = al.scan(on(runs[0], "GRCh38"), simulations=0), al.scan(runs[1], simulations=0)
    unsure = al.meta([first, second])
    assert unsure.peaks["genes"].isna().all() and unsure.build is None
    paths = [str(scan.save(tmp_path / name)[0]) for name, scan in zip("ab", (first, second), strict=True)]
    assert main(["meta", *paths, "--build", "GRCh38", "--out", str(tmp_path / "both")]) == 0
    assert al.open_result(tmp_path / "both.scan.json").peaks["genes"][0]
