"""The Snakemake workflow, on its own example."""

import json
import os
import runpy
import subprocess
from pathlib import Path

import admixlab as al
from tests.support.timing import ADMIXLAB

WORKFLOW = Path(__file__).parents[1] / "workflow"


def test_from_a_file_for_each_chromosome_to_a_report(tmp_path, monkeypatch):
    (folder := tmp_path / "a study").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PATH", str(ADMIXLAB.parent), prepend=os.pathsep)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    runpy.run_path(WORKFLOW / "example.py")
    files = ["--snakefile", WORKFLOW / "Snakefile", "--configfile", WORKFLOW / "example.yaml"]
    quick = {"infer": ["--exclude", "hidden.txt", "--chains=1", "--burn-in=10", "--draws=10"]}
    Path("quick.json").write_text(json.dumps({"options": quick}))
    subprocess.run(["snakemake", *files, "quick.json", "--cores", "1", "--show-failed-logs"], check=True)

    assert set(al.open_run("results/run.nc").grid.loci["chrom"]) == {"6", "7"}
    assert json.loads(Path("results/carrier.scan.json").read_text())["peaks"][0]["chrom"] == "6"
    region = json.loads(Path("results/carrier.finemap.json").read_text())["regions"][0]
    assert region["credible_sets"][0]["genes"] == ["UTRN"]
    assert "Nearest genes" in Path("results/carrier.html").read_text()
