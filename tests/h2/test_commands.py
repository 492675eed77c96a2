"""`admixlab h2` and `admixlab meta`."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import admixlab as al
from admixlab.cli import main
from admixlab.simulation.files import write_simulation
from tests.support.gemma import gemma

# Zaitlen et al. (2014), table 3: WHI, CARe and their combination, each with its standard error.
TABLE_3 = {
    "Height": [0.611, 0.135, 0.503, 0.120, 0.550, 0.090],
    "BMI": [0.252, 0.097, 0.208, 0.085, 0.227, 0.064],
    "HDL": [0.418, 0.117, 0.470, 0.146, 0.438, 0.091],
    "LDL": [0.395, 0.116, 0.333, 0.140, 0.370, 0.089],
    "WBC": [3.267, 0.322, 3.703, 0.447, 3.415, 0.261],
    "WBC|FY": [0.172, 0.084, 0.247, 0.166, 0.187, 0.075],
    "DBP": [0.179, 0.088, 0.238, 0.119, 0.200, 0.071],
    "SBP": [0.187, 0.092, 0.233, 0.117, 0.205, 0.072],
}


@pytest.fixture(scope="module")
def folder(cohort, true_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("h2")
    true_run.save(folder / "run.nc")
    write_simulation(cohort, folder / "cohort", tracts=False)
    table = cohort.traits[["trait"]].assign(ill=lambda table: (table["trait"] > 0).astype(int))
    table.to_csv(folder / "traits.tsv", sep="\t")
    table.assign(age=np.arange(600) % 40).to_csv(folder / "covariates.tsv", sep="\t")
    return folder


def h2(folder, options, out="out"):
    words = f"h2 --pheno {folder}/traits.tsv --out {folder}/{out} {options}".split()
    assert main(words) == 0
    return json.loads((folder / f"{out}.h2.json").read_text())


def test_files_and_keys(folder, true_run, trait, capsys):
    summary = h2(folder, f"{folder}/run.nc --trait trait")
    expected = al.heritability(true_run, trait)
    assert summary["method"] == "robust"
    for key in ["n", "theta", "fstc", "h2_local", "h2_local_se", "h2", "h2_se"]:
        assert summary[key] == pytest.approx(getattr(expected, key), rel=1e-4)
    table = pd.read_csv(folder / "out.chromosomes.tsv", sep="\t")
    assert list(table)[:4] == ["chrom", "cm", "h2", "h2_se"] and table["chrom"].tolist() == [1, 2, 3, 4]
    assert f"{expected.h2:.4f}" in capsys.readouterr().out


def test_snps_liability_and_chosen_covariates(folder):
    options = (
        f"--trait ill --prevalence 0.1 --snps {folder}/cohort.bed --pcs 2 --covar {folder}/covariates.tsv"
    )
    summary = h2(folder, f"{folder}/run.nc {options} --covar-names age --method he")
    assert summary["fixed_effects"] == ["age", "share of A", "PC1", "PC2"]
    assert summary["h2_liability"] / summary["h2"] == pytest.approx(1.052, rel=0.01)
    assert summary["h2_snp_se"] > 0 and summary["h2_liability_se"] > 0
    assert (folder / "out.pairs.tsv").exists()
    alone = h2(folder, f"--trait trait --snps {folder}/cohort.bed", "alone")
    assert alone["method"] == "reml" and alone["h2"] is None and alone["h2_snp"] > 0


def test_many_traits_then_meta(folder):
    for name, shares in [("low", "--max-share 0.4"), ("high", "--min-share 0.4")]:
        h2(folder, f"{folder}/run.nc --all-traits {shares}", name)
    assert len(pd.read_csv(folder / "low.mean.chromosomes.tsv", sep="\t")) == 4
    assert main(f"meta {folder}/low.h2.json {folder}/high.h2.json --out {folder}/both".split()) == 0
    rows = pd.read_csv(folder / "both.meta.tsv", sep="\t").query("trait == 'ill' and key == 'h2'")
    low, high, combined = rows["value"]
    assert rows["cohort"].iloc[-1] == "combined" and min(low, high) < combined < max(low, high)


@pytest.mark.skipif(not shutil.which("gemma"), reason="GEMMA is not installed")
def test_plain_reml_is_gemmas_on_the_exported_kinship(folder, true_run, trait):
    ours = al.heritability(true_run, trait, method="reml")
    h2_local, se = gemma(true_run, trait, folder).result
    assert ours.h2_local == pytest.approx(h2_local, abs=5e-5)
    assert ours.h2_local_se == pytest.approx(se, rel=0.05)


def test_meta_gives_the_papers_combined_column(tmp_path):
    rows = [
        [trait, cohort, *values[start : start + 2]]
        for trait, values in TABLE_3.items()
        for cohort, start in [("WHI", 0), ("CARe", 2)]
    ]
    pd.DataFrame(rows, columns=["trait", "cohort", "h2", "h2_se"]).to_csv(tmp_path / "rows.csv", index=False)
    combined = al.meta(tmp_path / "rows.csv").combined
    assert combined[["value", "se"]].to_numpy() == pytest.approx(
        np.array(list(TABLE_3.values()))[:, 4:], abs=0.0015
    )
    assert (combined["p_heterogeneity"] > 0.05).all()


def test_meta_reads_a_table_as_typed(tmp_path):
    typed = "Trait,Cohort,H2,h2 se\nHeight,a,0.4,0.1\nheight.,b,0.6,0.1\nbmi,a,0.2,0.1\n"
    (tmp_path / "rows.csv").write_text(typed)
    assert al.meta(tmp_path / "rows.csv").combined["value"].tolist() == pytest.approx([0.5, 0.2])
    (tmp_path / "rows.csv").write_text(typed + ",Total,0.4,0.05\n")
    with pytest.raises(al.InputError, match="line 5, names no trait"):
        al.meta(tmp_path / "rows.csv")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("saved", [False, True])
def test_meta_takes_a_table_and_its_file_alike(tmp_path, saved):
    def combine(*names, trait="height"):
        rows = [["height", 0.4, 0.1, 0.9, 1], [trait, 0.6, 0.1, 0.9, 2]]
        table = pd.DataFrame(rows, columns=["Trait", "h2", "H2 SE", *names])
        table.to_csv(tmp_path / "rows.csv", index=False)
        return al.meta(tmp_path / "rows.csv" if saved else table).combined["value"].tolist()

    assert combine("note", "note") == combine("", "") == pytest.approx([0.5])
    for repeated in ("h2", "h2_se", "trait"):
        with pytest.raises(al.InputError, match=f"several columns named {repeated}"):
            combine("note", repeated)
    with pytest.raises(al.InputError, match="names no trait"):
        combine("a", "b", trait=None)


def test_heterogeneity():
    combined = al.meta(pd.DataFrame({"h2": [0.1, 0.5, 0.9], "h2_se": 0.1})).combined.iloc[0]
    expected = {"value": 0.5, "q": 32, "p_heterogeneity": np.exp(-16), "i2": 30 / 32, "tau2": 0.15}
    assert combined[list(expected)].tolist() == pytest.approx(list(expected.values()))
    assert combined["random_se"] == pytest.approx((0.16 / 3) ** 0.5)


def test_meta_passes_scans_on(run, simulation, tmp_path):
    trait = simulation.traits["trait"]
    for name, half in [("a", trait[:150]), ("b", trait[150:])]:
        al.scan(run, half, simulations=0).save(tmp_path / name)
    assert main(f"meta {tmp_path}/a.scan.tsv {tmp_path}/b.scan.tsv --out {tmp_path}/both".split()) == 0
    first, second, both = (
        pd.read_csv(tmp_path / f"{name}.scan.tsv", sep="\t") for name in ["a", "b", "both"]
    )
    assert (both["se"] < np.minimum(first["se"], second["se"])).all()


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ('{"h2": 0.5, "h2_se": 0}', "positive"),
        ('{"h2": "a", "h2_se": 1}', "needs a number"),
        ('{"h2": null, "h2_local": 0.03, "h2_local_se": 0.01}', "`fstc`"),
        ('{"genome_lod": 1}', "no h2"),
        ("[1, 2]", "not the JSON"),
        ("{", "not the JSON"),
    ],
)
def test_meta_refuses(tmp_path, second, message):
    paths = [tmp_path / "a.h2.json", tmp_path / "b.h2.json"]
    paths[0].write_text('{"h2": 0.5, "h2_se": 0.1}')
    paths[1].write_text(second)
    for sources, expected in [(paths, message), (paths[:1], "at least two"), (paths[:1] * 2, "twice")]:
        with pytest.raises(al.InputError, match=expected):
            al.meta(sources)
