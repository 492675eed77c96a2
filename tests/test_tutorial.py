"""The tutorial's own code and commands give what it says."""

import json
import re
import shlex
from pathlib import Path

from admixlab_dashboard.cli import main


def test_the_tutorial_finds_the_hidden_snp(tmp_path, monkeypatch):
    text = (Path(__file__).parents[1] / "docs/tutorial.md").read_text()
    monkeypatch.chdir(tmp_path)
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, {})
            continue
        for command in code.replace("\\\n", " ").splitlines():
            assert main(shlex.split(command)[1:]) == 0
    best = json.loads(Path("carrier.scan.json").read_text())["peaks"][0]
    assert best["chrom"] == "6"
    assert best["start_bp"] <= 145_051_594 <= best["end_bp"]
    region = json.loads(Path("carrier.finemap.json").read_text())["regions"][0]
    (found,) = region["credible_sets"]
    assert (found["variants"], found["genes"]) == (["6:145051594"], ["UTRN"])
    assert "UTRN" in best["genes"].split(",") and region["explained"] > 0.9
    large = json.loads(Path("large.h2.json").read_text())
    assert 0.1 < large["h2_low"] < 0.5 < large["h2_high"] < 0.8
    assert Path("americans.html").stat().st_size > 100_000
