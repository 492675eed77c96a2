"""What the dashboard offers to copy gives the numbers on screen."""

import json
import shlex

import pandas as pd
import pytest

import admixlab as al
from admixlab.simulation.files import write_simulation
from admixlab_dashboard import Workbench
from admixlab_dashboard.cli import main
from admixlab_dashboard.paper.on_page import OnPage
from admixlab_dashboard.state import design_recipe, recipe


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Runs a recipe's commands in an empty folder, and then its Python. Returns the script's names."""
    monkeypatch.chdir(tmp_path)

    def both(module, state):
        for line in module.as_command(state).splitlines():
            assert line.startswith("#") or main(shlex.split(line)[1:]) == 0
        names = {}
        exec(module.as_python(state), names)
        return names

    return both


def read(path):
    return pd.read_csv(path, sep="\t", dtype={"chrom": str})


def with_genotypes(cohort):
    state = Workbench()
    files = {"genotypes": [str(cohort / "cohort.bed")], "ref": [str(cohort / "cohort.ref.bed")]}
    state.inputs.param.update(kind="genotypes", labels=str(cohort / "cohort.labels.tsv"), **files)
    return state


@pytest.mark.parametrize("own_markers", [False, True])
def test_a_continued_simulation(follow, cohort, own_markers):
    state = with_genotypes(cohort)
    state.inputs.param.update(kind="simulation", own_markers=own_markers)
    state.inputs.simulation.param.update(people=60, risk_loci=[])
    if not own_markers:
        state.inputs.simulation.param.update(markers=120, chromosomes=3)
    state.settings.param.update(chains=2, burn_in=4, draws=6)
    for step in (state.start, state.resume):
        step()
        state.wait()

    script = follow(recipe, state)

    assert state.run.settings["draws"] == 12
    assert len(state.data.study.markers) == (300 if own_markers else 120)
    for run in (al.open_run("run.nc"), script["run"]):
        pd.testing.assert_frame_equal(run.shares, state.run.shares)
    for table in (script["scan"].table, read("results.scan.tsv")):
        pd.testing.assert_frame_equal(table[["p", "lod"]], state.scan.table[["p", "lod"]], check_dtype=False)


def test_a_model_stands_in_for_the_references(follow, cohort, tmp_path):
    state = with_genotypes(cohort)
    al.train(state.inputs.ref, state.inputs.labels).save(tmp_path / "model.nc")
    state.inputs.model = str(tmp_path / "model.nc")
    assert (state.inputs.ref, state.inputs.labels) == ([], None)
    state.settings.param.update(chains=1, burn_in=4, draws=6)
    state.start()
    state.wait()

    script = follow(recipe, state)

    assert "--model" in recipe.as_command(state)
    for run in (al.open_run("run.nc"), script["run"]):
        pd.testing.assert_frame_equal(run.shares, state.run.shares)
    state.inputs.map = ["GRCh37"]
    assert state.inputs.model is None


def test_a_parameter_file_fills_the_forms_which_then_decide(follow, simulation, tmp_path):
    write_simulation(simulation, tmp_path / "old", format="eigenstrat", tracts=False)
    lines = "genotypename: old.geno\nsnpname: old.snp\nindivname: old.ind\nnumburn: 3\nnumiters: 5\nrisk: 3\n"
    (tmp_path / "old.par").write_text(lines)
    state = Workbench()
    state.inputs.param.update(kind="genotypes", par=str(tmp_path / "old.par"))
    assert (state.settings.burn_in, state.settings.draws, state.scan_settings.risk) == (3, 5, [3])
    state.settings.param.update(chains=1, burn_in=state.settings.param["burn_in"].default)
    state.scan_settings.risk = state.scan_settings.param["risk"].default
    state.start()
    state.wait()

    script = follow(recipe, state)

    summary = json.loads((tmp_path / "results.scan.json").read_text())
    assert summary["genome_lod"] == pytest.approx(state.scan.genome_lod, rel=1e-5)
    assert script["scan"].genome_lod == pytest.approx(state.scan.genome_lod)

    state.inputs.suggest({"old.geno": "old.geno"})
    assert list(state.inputs.source().arguments) == ["par"]
    state.inputs.genotypes = ["other.bed"]
    assert state.inputs.source().arguments == {"genotypes": ["other.bed"]}


def test_scans_are_combined_with_other_cohorts(follow, cohort, tmp_path):
    other = al.simulate(people=100, markers=40, chromosomes=4, seed=8).true_run()
    al.scan(other, ancestry="A").save(tmp_path / "other")
    state = Workbench(
        cohort / "cohort.truth.nc", ancestry="A", other_scans=[str(tmp_path / "other.scan.tsv")]
    )
    combined = state.results["combined scan"].get()

    script = follow(recipe, state)

    assert combined.people == 300
    for table in (script["combined_scan"].table, read("combined_scan.scan.tsv")):
        pd.testing.assert_series_equal(table["lod"], combined.table["lod"], atol=1e-3)


def test_every_trait_of_the_forest_is_copied_and_reported(follow, cohort):
    state = Workbench(cohort / "cohort.truth.nc", pheno=str(cohort / "cohort.pheno.tsv"), h2_trait="status")
    state.all_traits, state.scan_settings.simulations = True, 0
    state.h2_settings.param.update(fstc=0.2, prevalence=0.1)
    shown = state.converted(state.results["every trait"].get()).table[["trait", "h2"]]

    script = follow(recipe, state)

    assert len(shown) == 2 and script["h2"].prevalence == 0.1
    for table in (script["every_trait"].table, read("every_trait.h2.tsv"), OnPage(state).every_trait.table):
        pd.testing.assert_frame_equal(table[["trait", "h2"]], shown, atol=1e-4)


def test_simulated_power_and_a_chosen_panel(follow, cohort, tmp_path):
    state = with_genotypes(cohort)
    state.inputs.own_markers, plan = True, state.planning
    plan.trials.risk, plan.panel.markers = 3, 25
    plan.trials.param.update(cases=60, replicates=2, burn_in=2, draws=4)
    for name in ("trials", "panel"):
        plan.ask(name)
    trials, panel = state.results["trials"].get(), state.results["panel"].get()

    script = follow(design_recipe, state)

    for table in (script["trials"].table, read("simulated.power.replicates.tsv")):
        pd.testing.assert_frame_equal(table, trials.table, atol=1e-4)
    assert list(read("markers.panel.tsv")["id"]) == list(panel.markers["id"]) and len(panel.markers) == 25
    pd.testing.assert_frame_equal(script["information"], panel.information)
    assert json.loads((tmp_path / "precision.power.json").read_text())["h2_se"] == pytest.approx(
        script["h2_se"]
    )
    plan.trials.share = 0.3
    assert plan.out_of_date("trials") and not plan.out_of_date("panel")


def test_choices_about_columns_are_copied(follow, cohort, tmp_path):
    state = Workbench(str(cohort / "cohort.truth.nc"), covar=str(cohort / "covariates.tsv"))
    ids = state.run.people.index
    pd.Series([-1, *(number % 3 for number in range(1, len(ids)))], ids, name="n").to_csv(tmp_path / "n.csv")
    state.pheno = str(tmp_path / "n.csv")
    state.column_settings.param.update(quantitative=["n", "batch", "of an earlier file"], missing=[-1, -3])
    assert state.scan.people == len(ids) - 1

    script = follow(recipe, state)

    for table in (script["scan"].table, read("results.scan.tsv")):
        pd.testing.assert_series_equal(table["p"], state.scan.table["p"])
