import json

import pandas as pd
import pytest

import admixlab as al
from admixlab.cli import main
from admixlab.design.power import h2_precision
from admixlab.simulation.files import write_simulation


@pytest.fixture
def references(simulation, tmp_path, monkeypatch):
    """Options that give reference people and no cohort."""
    monkeypatch.chdir(tmp_path)
    write_simulation(simulation, "s", tracts=False)
    return ["s.ref.bed", "--labels", "s.labels.tsv", "--ancestry", "A", "--ancestry", "B"]


def test_power_in_theory_by_simulation_and_for_h2(references, tmp_path, capsys):
    options = "--risk 4 --cases 100 --replicates 2 --locus 2:100 --people 5000 --out p"
    assert main(["power", *references, *options.split()]) == 0
    summary = json.loads((tmp_path / "p.power.json").read_text())
    assert (
        summary["theory"][0]["samples"]
        == al.power(risk=4, information=summary["simulated"]["information"])["samples"].iloc[0]
    )
    assert summary["h2_se"] == h2_precision(people=5000)
    assert summary["simulated"]["power"] == 1
    assert len(pd.read_table("p.power.replicates.tsv")) == 2
    printed, trials = capsys.readouterr().out, al.open_result("p.power.json")
    assert "sibling pairs" in printed and trials.describe() in printed
    assert "100 cases among 200 people" in trials.notes[0]
    assert al.open_result(trials.save("again")[0]).summary() == trials.summary()


def test_power_in_theory_alone_is_no_result_to_reopen(tmp_path):
    assert main(["power", "--out", str(tmp_path / "p")]) == 0
    with pytest.raises(al.InputError, match="theory alone"):
        al.open_result(tmp_path / "p.power.json")


def test_panel_chooses_markers_and_rates_runs(references, simulation, run):
    assert main(["panel", *references, "--markers", "200", "--out", "p"]) == 0
    assert set(pd.read_table("p.panel.tsv")["id"]) == set(
        al.choose_panel(simulation.study, 200).markers["id"]
    )
    run.save("run.nc")
    assert main(["panel", "--run", "run.nc", "--out", "r"]) == 0
    few, many = (pd.read_table(f"{name}.information.tsv")["information"] for name in "pr")
    assert many.to_numpy() == pytest.approx(al.information(run)["information"].to_numpy())
    assert 0.4 < few.mean() < many.mean()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("panel --out p", "either genotypes"),
        ("panel --run s.truth.nc --markers 5 --out p", "either genotypes"),
        ("power --locus 8", "CHROM:CM"),
        ("power --locus 8:999", "off chromosome 8"),
        ("power --replicates 2 --of C", "no ancestry 'C'"),
    ],
)
def test_bad_input_gives_one_message(references, capsys, command, message):
    assert main(command.split()) == 1
    assert message in capsys.readouterr().err
