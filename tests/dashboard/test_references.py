"""References, models, merges and dates on the page; and fields that do not apply."""

import re
import shutil
from pathlib import Path

import pandas as pd

import admixlab as al
from admixlab_dashboard import AncestryView, DataView, HeritabilityView, ScanView, Sidebar, Workbench, saving
from admixlab_dashboard.state import design_recipe, recipe
from tests.dashboard.test_recipes import follow, with_genotypes  # noqa: F401
from tests.dashboard.test_views import settle


def opened(view):
    view.__panel__()
    settle(view)
    return view


def test_a_mislabelled_reference_is_shown_before_a_run_and_in_its_model(follow, cohort, tmp_path):  # noqa: F811
    labels = pd.read_csv(cohort / "cohort.labels.tsv", sep="\t")
    labels.loc[0, "population"] = "B"
    labels.to_csv(tmp_path / "labels.tsv", sep="\t", index=False)
    state = with_genotypes(cohort)
    state.inputs.labels = str(tmp_path / "labels.tsv")
    view = opened(DataView(state))
    assert "Reference people" not in settle(view)

    def reported():
        return settle(view)["Reference people"].result().table[["id", "action"]].to_numpy().tolist()

    state.training.ask("references")
    assert reported() == [[labels.loc[0, "id"], "set aside: mostly of another ancestry"]]
    before = reported()

    state.training.ask("model")
    settle(view)
    assert "reference people's genotypes, which identify them" in view._references._model._privacy.text
    state.training.use(saving.model_file(state.training.model)[1])
    assert reported() == before
    assert {field.name for field in view._fields if not field.widget.visible} == {"ref", "map"}

    state.settings.param.update(chains=1, burn_in=4, draws=6)
    state.start()
    state.wait()
    assert reported() == before and "Relatives" in settle(view)
    script = follow(recipe, state)
    for run in (al.open_run("run.nc"), script["run"]):
        pd.testing.assert_frame_equal(run.shares, state.run.shares)


def test_a_model_is_trained_again_only_if_the_page_made_it(cohort, tmp_path):
    state = with_genotypes(cohort)
    labels = state.inputs.labels = shutil.copy(state.inputs.labels, str(tmp_path))
    state.training.ask("model")
    content = saving.model_file(state.training.model)[1]
    state.training.use(content)
    state.settings.param.update(chains=1, burn_in=1, draws=1)
    state.start()
    state.wait()
    state.planning.ask("panel")
    state.results["panel"].get()

    def saying(words):
        scripts = [write(state) for of in (recipe, design_recipe) for write in (of.as_command, of.as_python)]
        return [bool(re.search(words, script)) for script in scripts]

    assert all(saying(r"train\b")) and not any(saying("have changed"))
    Path(labels).unlink()
    assert all(saying("model.nc was trained from have changed"))
    state.files.receive("model.nc", content, first=True, last=True)  # now it is the user's own
    assert not any(saying("train"))


def test_runs_are_merged(follow, cohort, tmp_path):  # noqa: F811
    study = al.read_study(
        cohort / "cohort.bed", ref=cohort / "cohort.ref.bed", labels=cohort / "cohort.labels.tsv"
    )
    paths = [str(tmp_path / "run.nc"), str(tmp_path / "second.nc")]
    for path, others in zip(paths, [study.people.index[90:], study.people.index[:100]], strict=True):
        al.infer(study.without(people=others), chains=1, burn_in=4, draws=6).save(path)
    state = Workbench()
    state.inputs.param.update(kind="merge", runs=paths)
    opened(DataView(state))
    state.start()
    state.wait()

    script = follow(recipe, state)

    assert len(state.run.people) == 190 and not state.out_of_date and not state.can_resume
    for run in (al.open_run("new_run.nc"), script["run"]):
        pd.testing.assert_frame_equal(run.shares, state.run.shares)


def test_dates_and_sex_bias():
    run = al.simulate(people=150, markers=60, chromosomes=3, x=True, female_shares=[0.35], cases=0).true_run()

    cards = settle(opened(AncestryView(run, section="Cohort")))

    assert f"Mean {run.mean_generations.mean:.1f} generations" in cards["Date of admixture"].heading.caption
    dots = [layer["x"][0] for layer in cards["Ancestors by sex"].result().plot if layer.group == "Scatter"]
    assert dots == run.sex_bias[["female", "male"]].to_numpy().ravel().tolist()


def test_a_field_that_does_not_apply_is_hidden_and_has_no_effect(cohort):
    state = Workbench(cohort / "cohort.truth.nc", pheno=str(cohort / "cohort.pheno.tsv"), scan_trait="trait")
    plain = state.scan, state.heritability, recipe.as_command(state), recipe.as_python(state), state.record()
    views = [opened(ScanView(state)), opened(HeritabilityView(state))]
    for view in views:
        view._form.details[0].clicks += 1

    def hidden(view):
        view.refresh()
        return {field.name for field in view._form.fields if not field.widget.visible}

    state.scan_settings.param.update(risk=[3], risk_two=[4], risk_weights=[1], prevalence=0.1)
    state.h2_settings.param.update(prevalence=0.1, fstc_x=0.3, fstc_se=0.1, tagging_error=1e-6)

    assert hidden(views[0]) == {"risk", "risk_two", "risk_weights", "prevalence"}
    assert hidden(views[1]) == {"prevalence", "fstc_x", "fstc_se", "tagging_error"}
    assert state.scan is plain[0] and state.heritability is plain[1]
    assert (recipe.as_command(state), recipe.as_python(state), state.record()) == plain[2:]
    state.scan_trait = "status"
    assert not hidden(views[0]) and state.scan.settings["risk"] == [3]
    assert "--risk 3" in recipe.as_command(state)


def test_the_samplers_fields_apply_only_where_it_may_run(simulation):
    state = Workbench(simulation)
    state.settings.param.update(chains=1, burn_in=2, draws=4, max_draws=77)
    sidebar = opened(Sidebar(state))
    state.inputs.kind = "calls"
    sidebar.refresh()
    assert not any(field.widget.visible for field in sidebar._form.fields)

    state.inputs.kind = "given"
    state.start()
    state.wait()
    assert state.run.settings["draws"] == 4 and state.run.settings["max_draws"] != 77
