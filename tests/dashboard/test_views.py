"""Every view, drawn without a browser, on each kind of run."""

import gc
import json
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import panel as pn
import panel_material_ui as ui
import pytest
import xarray as xr
from bokeh.core.serialization import Serializer
from bokeh.document import Document
from bokeh.models import ColorBar
from panel.util import edit_readonly

import admixlab as al
from admixlab.core.settings.figures import PaperSettings
from admixlab.core.study import GenotypeArray
from admixlab.simulation.files import write_simulation
from admixlab_dashboard import (
    AncestryView,
    Dashboard,
    DataView,
    DesignView,
    HeritabilityView,
    SamplerView,
    ScanView,
    Workbench,
)
from admixlab_dashboard.paper.sheet import Sheet
from admixlab_dashboard.plots import cohort, person, sampler
from admixlab_dashboard.plots.style import ancestry_colours
from admixlab_dashboard.state.showing import TABS
from admixlab_dashboard.views.sidebar import differences
from admixlab_dashboard.widgets.drawing import Drawing
from admixlab_dashboard.widgets.form import Choices, Dropdown
from admixlab_dashboard.widgets.live_card import LiveCard


def busy(state):
    results = [*state.results.values(), *(state.pinned.results.values() if state.pinned else [])]
    return [result.job for result in results if result.job and not result.job.finished.is_set()]


def settle(view):
    """Draw until nothing is being computed. Returns the cards on show by title."""
    changed = threading.Event()
    unsubscribe = view.state.subscribe(changed.set)
    while view.update() or changed.is_set() or busy(view.state):
        changed.clear()
        for job in busy(view.state):
            job.finished.wait()
            changed.set()
    unsubscribe()
    shown = {card.heading.title: card for card in view.cards if card.layout.styles["display"] != "none"}
    assert not [card.heading.caption for card in shown.values() if "failed" in card.heading.caption]
    return shown


def everything(state):
    """The cards of every tab, rendered to a Bokeh document."""
    dashboard = Dashboard(state)
    dashboard.__panel__().get_root(Document())
    shown = {}
    for tab, section in [*((tab, "People") for tab in TABS), ("Ancestry", "Cohort")]:
        state.param.update(tab=tab, section=section)
        shown |= settle(dashboard)
    return shown


def test_a_simulation_fills_every_view_and_a_pinned_run_is_overlaid(simulation):
    state = Workbench(simulation)
    state.settings.param.update(chains=2, burn_in=10, draws=20)
    state.start()
    state.wait()
    state.pin()
    state.settings.seed = 2
    assert state.out_of_date == ["seed"]
    state.start()
    state.wait()
    assert state.out_of_date == []

    shown = everything(state)

    traces = {
        "Log-likelihood",
        "Mean proportion",
        "Mean generations",
        "Tau",
        "Genome-wide LOD",
        "Autocorrelation",
    }
    ancestry = {"Ancestry tracks", "Karyogram", "People by position", "Proportions against the truth"}
    scan = {"Locus-genome LOD", "Case-control statistic", "Peaks", "Region", "People who drive it", "QQ plot"}
    others = {"Heritability by chromosome", "Haseman-Elston plot", "Forest plot", "Power"}
    assert traces | ancestry | scan | others <= set(shown)
    for title in ("Locus-genome LOD", "Proportions and generations", "Heritability by chromosome"):
        assert "Pinned" in [layer.label for layer in shown[title].result().plot]
    on_show = shown["Locus-genome LOD"].result().table
    pd.testing.assert_frame_equal(on_show, al.scan(state.run).table, check_exact=True)


def test_five_ancestries_with_x_and_no_chains():
    simulation = al.simulate(people=150, markers=60, chromosomes=3, x=True, shares=[0.2] * 5, cases=0)

    shown = everything(Workbench(simulation.true_run(), pheno=simulation.traits[["trait"]]))

    assert {"Joint test of all ancestries", "Ancestry proportions"} <= set(shown)
    assert not {"Log-likelihood", "Locus-genome LOD"} & set(shown)
    assert [layer.label for layer in shown["Karyogram"].result().plot] == list("ABCDE")


@pytest.mark.parametrize(
    ("view", "advice"),
    [(SamplerView, "no chains"), (ScanView, "no trait"), (HeritabilityView, "no trait")],
)
def test_an_empty_view_says_what_to_do(view, advice):
    without_run, without_trait = view(), view(al.simulate(people=20, markers=44, cases=0).true_run())
    for each in (without_run, without_trait):
        each.__panel__()
    assert "press Run" in without_run.empty.text
    assert advice in without_trait.empty.text


def test_the_forest_has_other_traits_and_cohorts_and_snp_heritability(cohort, tmp_path):
    run, traits = al.open_run(cohort / "cohort.truth.nc"), al.read_traits(cohort / "cohort.pheno.tsv")
    other = al.heritability(run, traits["trait"].iloc[:150], fstc=0.2)
    replace(other, caveats=("The chains disagree.",)).save(tmp_path / "other")
    (tmp_path / "regions.bed").write_text("1\t0\t90000000\tfirst\n2\t0\t90000000\tsecond\n")
    files = {"snps": [str(cohort / "cohort.bed")], "regions": str(tmp_path / "regions.bed")}
    view = HeritabilityView(run, pheno=traits, all_traits=True, **files)
    view.state.other_cohorts = [str(tmp_path / "other.h2.json")]
    view.state.h2_settings.fstc = 0.2
    view.__panel__()

    shown = settle(view)

    forest = shown["Forest plot"].result().table.set_index("name")["value"]
    of_cohorts = {f"trait, {name}: Total" for name in ("this cohort", "other", "combined")}
    assert {"trait: Explained by SNPs", "status: Total, observed scale", *of_cohorts} <= set(forest.index)
    assert forest["trait: Total"] == pytest.approx(view.state.heritability.h2)
    assert "Heritability by region" in shown
    assert "other: The chains disagree." in view._combining.text.splitlines()
    status_notes = view.state.converted(view.state.results["every trait"].get())["status"].notes
    everything = view._notes.text + view._combining.text
    assert status_notes and all(note in everything for note in status_notes)


def test_the_notes_on_heritability_have_no_raw_names(cohort):
    view = HeritabilityView(cohort / "cohort.truth.nc", pheno=str(cohort / "cohort.pheno.tsv"))
    view.__panel__()
    settle(view)
    assert "only h2_local is" in " ".join(view.state.heritability.notes)
    assert "only the h2 of local ancestry is" in view._notes.text


def test_a_guest_has_no_field_for_a_parameter_file():
    for trusted in (True, False):
        view = DataView(Workbench(trusted=trusted))
        view.state.inputs.kind = "genotypes"
        view.__panel__()
        assert ("par" in [field.name for field in view._fields]) == trusted


def test_uploads_go_by_their_names_and_a_missing_companion_can_follow(run, tmp_path):
    al.scan(al.simulate(people=60, markers=40, chromosomes=4, seed=8).true_run()).save(tmp_path / "other")
    state = Workbench(run, trusted=False)

    def upload(name):
        state.files.receive(name, (tmp_path / name).read_bytes(), first=True, last=True)
        state.take_uploads()
        return str(state.files.uploaded[name])

    state.other_scans = [upload("other.scan.tsv")]
    with pytest.raises(al.InputError, match=r"other\.scan\.json") as refusal:
        state.results["combined scan"].get()
    assert "admixlab-uploads" not in str(refusal.value)
    state.pin()
    state.kinship = state.other_scans[0]
    assert set(differences(state.pinned, state)["Now"]) == {"other.scan.tsv"}
    state.kinship = None

    upload("other.scan.json")
    assert state.results["combined scan"].get().people == state.scan.people + 60


def test_a_simulated_cohort_has_its_own_traits(cohort):
    view = DesignView(pheno=str(cohort / "cohort.pheno.tsv"), design_section="A simulated cohort")
    state = view.state
    state.inputs.simulation.param.update(people=40, markers=60, chromosomes=8)
    state.settings.param.update(chains=1, burn_in=2, draws=4)
    view.__panel__()
    view._go.clicks += 1
    state.wait()
    assert state.traits() is state.data.traits and state.trait_truth is state.data.truth


def test_a_run_is_checked_whatever_the_form_holds(run):
    state = Workbench(run)
    state.inputs.param.update(kind="genotypes", genotypes=["absent.bed"])
    state.checked = state.run
    assert state.results["checks"].get().counts["tested"].max() >= len(run.people)


def test_a_live_autocorrelation_names_its_parameter():
    card = LiveCard(sampler.autocorrelations, sampler.autocorrelation_outline)
    values = xr.DataArray(np.random.default_rng(1).normal(size=(2, 50)), dims=["chain", "draw"])
    for label, live in [("Mean generations", False), ("Tau", True)]:
        card.show(values, label, live=live)
        card.draw()
        assert card.heading.caption == label


def test_flagged_people_are_left_out_in_one_step(simulation, tmp_path):
    genotypes = simulation.study.genotypes.counts(np.arange(len(simulation.study.markers))).copy()
    genotypes[:, 1] = genotypes[:, 0]
    study = replace(simulation.study, genotypes=GenotypeArray(genotypes))
    write_simulation(replace(simulation, study=study), tmp_path / "twins", format="eigenstrat", tracts=False)
    view = DataView()
    state = view.state
    state.inputs.param.update(kind="genotypes", genotypes=[str(tmp_path / "twins.geno")])
    view.__panel__()
    state.checked = state.results["loaded"].get().study
    assert "Flagged" in settle(view)
    flagged = state.results["checks"].get().flagged("person")

    state.exclude_flagged()

    kept = state.results["loaded"].get().study.people.index
    assert set(flagged) & set(study.people.index[:2])
    assert set(kept) == set(study.people.index) - set(flagged)
    state.remove_uploads()
    assert len(state.results["loaded"].get().study.people) == len(study.people)


def test_tracks_are_the_runs_probabilities(run):
    who = run.people.index[7]
    table = person.tracks(run, [who], "2", "A").table
    on_two = np.flatnonzero(run.local.loci["chrom"] == "2")
    expected = run.local.probabilities(0)[7, on_two]
    np.testing.assert_array_equal(table[["p0", "p1", "p2"]], expected)


def test_a_heat_maps_rows_are_the_people_it_names(run):
    heat = cohort.read_heat_map(run, "B")
    np.testing.assert_array_equal(heat.copies, run.grid.dosage(1)[heat.people][:, heat.loci])
    assert run.shares["B"].iloc[heat.people].is_monotonic_increasing


def test_the_page_does_not_grow_with_the_cohort():
    run = al.simulate(people=100_000, markers=4, chromosomes=1, causal=1, cases=0).true_run(spacing=10)
    view = AncestryView(run)
    root = view.__panel__().get_root(Document())
    settle(view)
    view.state.section = "Cohort"
    assert "People by position" in settle(view)

    sent = str(Serializer(deferred=False).encode(root))
    assert 0 < sent.count(run.people.index[0][:2]) < 10_000
    assert len(sent) < 2_000_000


def test_plots_that_are_done_with_are_freed(run):
    def plots_alive():
        for _ in range(3):  # HoloViews drops options only once their elements have gone
            gc.collect()
        return sum(type(each).__name__ == "figure" for each in gc.get_objects())

    traces = sampler.series(run.trace)
    figures = [
        partial(sampler.trace, traces["Log-likelihood"], ""),
        partial(cohort.proportions_and_generations, run),
    ]
    before = plots_alive()
    for figure in figures * 3:
        Drawing(figure().plot)
        Sheet(figure(), PaperSettings())
    Drawing(person.karyogram(run, run.people.index[0]).plot)  # the last options looked up stay in a cache
    assert plots_alive() <= before


def test_an_ancestry_keeps_its_colour():
    assert ancestry_colours(["AFR", "EUR"]).items() <= ancestry_colours(["EAS", "EUR", "x", "AFR"]).items()
    assert ancestry_colours(["b", "a"]) == ancestry_colours(["a", "b"])
    assert len(set(ancestry_colours(["EUR", "a", "b", "c", "SAS"]).values())) == 5
    assert len(set(ancestry_colours(["EUR", *map(str, range(23))]).values())) == 24


def test_the_command_line_loads_no_dashboard_library_until_it_serves():
    script = (
        "import sys; from admixlab import cli; from admixlab_dashboard.cli import COMMANDS;"
        "cli.build_parser(COMMANDS); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"panel", "holoviews", "bokeh", "numpy"} & set(loaded.split())


def on_screen(card):
    """The figure that a browser makes of a card's state."""
    document = Document.from_json(json.loads(card.plot.figure))
    for model, attributes in card.plot.changes.items():
        events = [
            {"kind": "ModelChanged", "model": {"id": model}, "attr": name, "new": value}
            for name, value in json.loads(attributes).items()
        ]
        document.apply_json_patch({"events": events})
    return document.roots[0]


def numbers(card):
    """A card's limits and data, and the labels of its axes."""
    plot = on_screen(card)
    limits = [plot.x_range.start, plot.x_range.end, plot.y_range.start, plot.y_range.end]
    labels = plot.below[0].axis_label, plot.left[0].major_label_overrides
    data = [dict(renderer.data_source.data) for renderer in plot.renderers if hasattr(renderer, "glyph")]
    return [*limits, *data, labels]


@pytest.mark.parametrize(("kind", "plots"), [(HeritabilityView, 4), (AncestryView, 2)])
def test_new_numbers_are_drawn_in_place_and_as_they_would_be_afresh(kind, plots, run, simulation):
    view = kind(run, pheno=simulation.traits, people=[run.people.index[0]])
    view.state.h2_settings.fstc = 0.2
    view.__panel__()
    cards = {title: card for title, card in settle(view).items() if hasattr(card, "plot")}
    drawn = [card.plot.figure for card in cards.values()]
    view.state.h2_settings.fstc = 0.4
    view.state.param.update(people=[run.people.index[5]], chromosome="2")
    settle(view)

    fresh = kind(view.state)
    fresh.__panel__()
    expected = settle(fresh)
    assert len(cards) == plots and drawn == [card.plot.figure for card in cards.values()]
    for title, card in cards.items():
        np.testing.assert_equal(numbers(card), numbers(expected[title]))


@pytest.mark.skipif(
    hasattr(ui.Page, "_watch_busy"), reason="Later versions follow it without searching the page."
)
def test_a_busy_server_does_not_touch_the_page():
    page = Dashboard().layout
    with edit_readonly(pn.state):
        pn.state.busy = True
        followed, pn.state.busy = page.busy, False
    assert not followed


@pytest.mark.parametrize(("kind", "name"), [(Dropdown, "kinship"), (Choices, "snps")])
def test_a_file_field_takes_only_what_it_offered(kind, name):
    state = Workbench(trusted=False)
    field = kind(state, name)
    field.refresh(choices={"None": "", "own.bed": "/uploads/own.bed"})
    for sent, taken in [("/server/other.bed", False), ("own.bed", True)]:
        with suppress(ValueError):
            field.widget._process_events({"options": [sent], "value": [sent] if kind is Choices else sent})
        assert bool(getattr(state, name)) == taken


def test_the_colour_bar_follows_the_chosen_ancestry(run):
    view = AncestryView(run, section="Cohort")
    view.__panel__()
    for name in run.ancestries:
        view.state.ancestry = name
        layout = on_screen(settle(view)["People by position"])
        assert [bar.title for bar in layout.select({"type": ColorBar})] == [f"Copies of {name}"]


def test_a_trace_is_sketched_as_it_grows_and_drawn_at_the_end():
    card = LiveCard(sampler.trace, sampler.trace_outline)
    first, second = np.random.default_rng(1).normal(size=(2, 1, 20))
    for values, live in [(first[:, :5], True), (first, False), (second[:, :12], True), (second, False)]:
        card.show(xr.DataArray(values, dims=["chain", "iteration"]), "Tau", 3, 20, None, live=live)
        card.draw()
        assert bool(card.sketch.chains) == live != bool(card.plot.figure)
        if live:
            (low, high), [line] = card.sketch.chains["y_limits"], card.sketch.chains["lines"]
        else:
            _, _, low, high, _, data, _ = numbers(card)
            line = data["y"]
        np.testing.assert_equal(line, values[0])
        np.testing.assert_equal(card.result().table["chain_1"].to_numpy(), values[0])
        assert low < values[0, 2:].min() and values[0, 2:].max() < high


def test_sex_bias_is_listed_with_its_intervals():
    run = al.simulate(people=300, markers=200, x=True, shares=[0.4], female_shares=[0.1]).true_run()
    listing = cohort.sex_bias(run)
    assert listing.table["female_high"][0] < 0.4 < listing.table["male_low"][0]
    assert listing.shown["X less autosomes"][0].startswith(f"{run.sex_bias['contrast']['A']:.3f} (-")
