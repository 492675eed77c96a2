"""What the page says must be true: cases that random actions would seldom reach."""

import os
import shlex
import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import admixlab as al
from admixlab.core.convergence import diagnose
from admixlab_dashboard import DataView, HeritabilityView, Sidebar, Workbench
from admixlab_dashboard.cli import main
from admixlab_dashboard.plots import heritability, person, sampler, scan
from admixlab_dashboard.server import visitors
from admixlab_dashboard.state import files, recipe
from admixlab_dashboard.state.analysis import OWN_STATUS
from admixlab_dashboard.views.data import runs_table
from admixlab_dashboard.views.sidebar import differences
from tests.dashboard.test_recipes import with_genotypes
from tests.dashboard.test_views import settle


def ran(state, **settings):
    state.settings.param.update({"chains": 1, "burn_in": 2, "draws": 2} | settings)
    state.start()
    state.wait()
    return state


def test_the_examples_commands_make_the_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    state = ran(Workbench(), burn_in=0, draws=1)
    for line in recipe.as_command(state).splitlines()[:2]:
        assert main(shlex.split(line)[1:]) == 0
    pd.testing.assert_frame_equal(al.open_run("run.nc").shares, state.run.shares)


def test_a_command_never_writes_over_a_file_that_it_reads(run, tmp_path):
    run.save(tmp_path / "run.nc")
    others, scan = [tmp_path / name for name in ("results", "combined_scan")], al.scan(run)
    for prefix in others:
        scan.save(prefix)
    state = Workbench(tmp_path / "run.nc", other_scans=[f"{prefix}.scan.tsv" for prefix in others])
    state.settings.draws = 1
    state.resume()
    state.wait()
    outputs = {line.split()[-1] for line in recipe.as_command(state).splitlines()}
    assert outputs == {"new_run.nc", "new_results", "new_combined_scan"}


def test_more_draws_date_nothing_and_other_files_are_named(cohort):
    state = ran(with_genotypes(cohort))
    state.settings.draws = 5
    assert state.out_of_date == []
    state.pin()
    state.inputs.param.update(map=["GRCh37"], ancestry={"first": ["A"], "second": ["B"]})
    assert state.out_of_date == ["data"]
    ran(state)

    named = differences(state.pinned, state).set_index("Setting")
    assert list(named.loc["Data: Genetic map"]) == ["default", "GRCh37"]
    assert named.loc["Data: Ancestry", "Now"] == "first: A; second: B"
    assert "Genetic map default" in runs_table(list(state.earlier), state.data)["Differs in"][0]


def test_other_data_start_afresh_and_an_earlier_run_gets_its_choices_back(run, cohort):
    state = Workbench(run, other_cohorts=["other.h2.json"], locus=("2", 5.0), people=run.people.index[3])
    state.scan_settings.condition, state.h2_settings.fstc = "2:100cM", 0.3
    assert state.settings.chains == 2 and state.out_of_date == []

    state.open(cohort / "cohort.truth.nc")
    assert not (state.scan_settings.changed() or state.h2_settings.changed())
    assert not (state.other_cohorts or state.people or state.locus) and "set aside" in state.notice

    state.open(state.earlier[0])
    assert (state.scan_settings.condition, state.other_cohorts) == (["2:100cM"], ["other.h2.json"])


def test_the_chosen_locus_outlasts_more_draws(simulation):
    state = ran(Workbench(simulation))
    state.locus = "1", 5.0
    state.resume()
    state.wait()
    assert state.run.settings["draws"] == 4 and state.locus == ("1", 5.0)


def test_the_forest_is_dimmed_until_its_other_traits_are_fitted_again(run, simulation, monkeypatch):
    view = HeritabilityView(run, pheno=simulation.traits, all_traits=True)
    view.__panel__()
    forest, gate, fit = settle(view)["Forest plot"].layout, threading.Event(), al.heritability

    def slow_for_several(run, traits, *given, **options):
        assert isinstance(traits, pd.Series) or gate.wait()
        return fit(run, traits, *given, **options)

    monkeypatch.setitem(vars(al), "heritability", slow_for_several)
    view.state.h2_settings.method = "he"
    assert view.state.heritability.method == "he"
    view.refresh()
    meanwhile = forest.styles["opacity"]
    gate.set()
    settle(view)
    assert (meanwhile, forest.styles["opacity"]) == ("0.4", "1")


def test_a_cancelled_or_refused_job_leaves_the_last_answer(cohort, monkeypatch):
    state, gate, rate = with_genotypes(cohort), threading.Event(), al.information
    plan, result = state.planning, state.results["panel"]
    plan.ask("panel")
    first = result.get()
    monkeypatch.setitem(vars(al), "information", lambda *given, **options: gate.wait() and rate(*given))
    plan.panel.markers = 20
    plan.ask("panel")
    assert result.request() is first and result.stale
    plan.withdraw("panel")
    result.request()
    gate.set()
    assert result.get() is first and plan.out_of_date("panel") and plan.answered("panel")[1] == {}

    state.inputs.genotypes = ["absent.bed"]
    plan.ask("panel")
    with pytest.raises(al.InputError, match="absent"):
        result.get()
    assert result.value is first


@pytest.mark.parametrize(
    ("field", "good"),
    [("pheno", "id,y\n{0},1\n{1},2\n"), ("covar", "id,x\n{0},5\n"), ("kinship", "a,b,r\n{0},{1},.5\n")],
)
def test_a_wrong_table_is_refused_beside_its_field_before_any_run(cohort, tmp_path, field, good):
    state, table = with_genotypes(cohort), tmp_path / "table.csv"
    table.write_text(good.format("nobody", "no one"))
    state.param.update({"pheno": str(cohort / "cohort.pheno.tsv"), field: str(table)})
    view = DataView(state)
    view.__panel__()
    settle(view)
    [widget] = [each.widget for each in view._fields if each.name == field]
    assert widget.error_state and "same ids" in widget.helper_text

    table.write_text(good.format(*state.results["loaded"].value.people.index[:2]))
    settle(view)
    assert not widget.error_state and "match the 200 people" in view._table_notes.text


def test_an_error_goes_once_its_cause_is_mended(cohort):
    view = Sidebar(with_genotypes(cohort))
    view.state.inputs.ref = ["absent.bed"]
    with pytest.raises(al.InputError, match="absent"):
        ran(view.state)
    view.__panel__()
    assert view._status.kind == "error"
    view.state.inputs.ref = [str(cohort / "cohort.ref.bed")]
    view.refresh()
    assert view._status.kind == "help"


@pytest.mark.parametrize(
    ("name", "value"),
    [("people", ["nobody"]), ("chromosome", "77"), ("ancestry", "Z"), ("h2_trait", "Z"), ("tab", "Z")],
)
def test_a_wrong_choice_from_python_is_refused_in_plain_words(run, name, value):
    state = Workbench(run)
    with pytest.raises(al.InputError, match=f"`{name}` (cannot|must) be"):
        setattr(state, name, value)
    with pytest.raises(al.InputError, match="`chains` must be a whole number"):
        state.settings.chains = 0


def test_each_trait_keeps_its_own_locus_and_prevalence_beside_the_datas_status(run, simulation):
    state = Workbench(run, h2_trait="trait", pheno=simulation.traits[["trait"]], locus=("1", 5.0))
    state.h2_settings.prevalence = 0.1
    assert state.heritability.prevalence is None and state.trait_choices() == ["trait", OWN_STATUS]
    state.scan_trait = state.h2_trait = OWN_STATUS
    assert state.locus is None and state.heritability.prevalence == 0.1
    assert state.scan.genome_lod == al.scan(run).genome_lod


def test_a_folder_follows_the_disk_and_takes_a_path_or_a_pattern(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MOST_LISTED", 2)
    own = files.Files(trusted=True)
    own.browse(str(tmp_path))
    for name in ("a.bed", "b.bed", "y1.bed", "y2.bed", "z.nc"):
        (tmp_path / name).touch()
    os.utime(tmp_path, (1, 1))  # the clock may not have ticked
    assert list(own.choices()) == ["a.bed", "b.bed"] and own.unlisted == 3
    for typed, first in [("z.nc", ["z.nc"]), (f" {tmp_path}/y*.bed", ["y1.bed", "y2.bed"])]:
        own.browse(typed)
        assert list(own.choices()) == [*first, "a.bed", "b.bed"]
    with pytest.raises(al.InputError, match="Give a folder or a file"):
        own.browse("x*.bed")


def test_a_pasted_id_is_found_and_parameters_have_their_names(run):
    who = run.people.index[-1]
    assert list(person.people_found(run, f" {who}\t").shown.index) == [who]
    names = sampler.diagnostics_table(diagnose(run.posterior)).shown["Parameter"]
    assert "Mean proportion of A" in set(names) and not names.str.contains("share|_").any()


def test_a_restarted_server_says_so():
    server = visitors.Visitors()
    assert "no longer holds" in server.receive("of the last server", "").bench.notice
    assert (
        not server.receive("of the last server", server.token).bench.notice
        + server.receive("", "").bench.notice
    )


def test_a_simulated_liability_is_drawn_on_the_observed_scale():
    simulation = al.simulate(people=200, markers=60, chromosomes=4, cases=0, prevalence=0.3, h2=0.5)
    result = al.heritability(simulation.true_run(), simulation.traits["trait"], fstc=0.2)
    layers = {layer.label: layer for layer in heritability.sensitivity(result, simulation.truth).plot}
    observed = 0.5 * 0.34769**2 / (0.3 * 0.7)  # Dempster and Lerner 1950
    assert layers["Truth"].dimension_values(1) == pytest.approx([observed], 1e-3)
    assert heritability.true_h2(simulation.truth, replace(result, trait="status")) is None


def test_a_pinned_scan_never_reads_a_file_that_was_replaced_after_the_pin(run, tmp_path):
    kinship, ids = tmp_path / "kinship.csv", run.people.index
    kinship.write_text(f"a,b,r\n{ids[0]},{ids[1]},.5\n")
    view = Sidebar(Workbench(run, kinship=str(kinship)))
    view.state.pin()
    kinship.write_text(f"a,b,r\n{ids[2]},{ids[3]},.25\n")
    with pytest.raises(al.InputError, match="replaced after the pin"):
        view.state.pinned.results["scan"].get()
    view.__panel__()
    assert "replaced after the pin" in view._pinning.text


def test_a_pinned_scan_on_another_map_is_drawn_at_its_base_pairs(run):
    now = al.scan(run)
    pinned = replace(now, table=now.table.assign(cm=now.table["cm"] * 1.5))
    curves = {layer.label: layer for layer in scan.lod_scores(now, pinned=pinned).plot}
    np.testing.assert_allclose(curves["Pinned"].dimension_values(0), curves["status, A"].dimension_values(0))


def test_a_pin_names_the_other_trait_and_no_setting_that_does_not_apply(run, simulation):
    state = Workbench(run, pheno=simulation.traits, scan_trait="status")
    state.pin()
    state.scan_trait = "trait"
    assert list(differences(state.pinned, state)["Setting"]) == ["Scan: Trait"]
    plot = scan.associations(state.scan, pinned=state.pinned.scan).plot
    assert "Pinned: status, A" in [layer.label for layer in plot]
