"""Ancestry of single people, and of the whole cohort."""

from functools import partial
from typing import Any

import panel_material_ui as ui

from admixlab_dashboard.plots import cohort, history, person, relatives
from admixlab_dashboard.plots.painting import paintings_of
from admixlab_dashboard.plots.style import GenomeAxis
from admixlab_dashboard.state.training import has_references
from admixlab_dashboard.views.base import View
from admixlab_dashboard.widgets.card import Card, Deck, PlotCard, TableCard, grid, reveal
from admixlab_dashboard.widgets.form import CELL, STYLE, Dropdown, Switcher, button, row
from admixlab_dashboard.widgets.parts import Note

PAGES = [("Previous", -1), ("Next", 1)]


class AncestryView(View):
    def build(self) -> list[Any]:
        self._section = Switcher(self.state, "section", width=220)
        self._chromosome = Dropdown(self.state, "chromosome", width=130, helper_text="")
        self._painting = Dropdown(self.state, "painting", width=220, helper_text="", label="Tracks of")
        self._unit = Switcher(self.state, "unit", width=110)
        self._deck = Deck({"People": self._build_people, "Cohort": self._build_cohort})
        self._page = 0
        self._deck.show(self.state.section)
        self._of_people = row(self._chromosome.widget, self._painting.widget, self._unit.widget)
        self._of_people.styles |= {"flex": "1 1 480px"}
        return [row(self._section.widget, self._of_people), self._deck.layout]

    def refresh(self) -> None:
        if self.is_empty(self.missing()):
            return
        state = self.state
        self._section.refresh()
        self._chromosome.refresh(
            choices={name: name for name in state.chromosomes}, shown=state.shown_chromosome
        )
        labels = {"haplotypes": "Each haplotype", "ancestries": "All ancestries", "copies": "Copies of one"}
        choices = {labels[name]: name for name in paintings_of(self.run)}
        self._painting.refresh(choices=choices, shown=state.shown_painting)
        self._unit.refresh()
        reveal(self._of_people, state.section == "People")
        self._deck.show(state.section)
        pinned = state.pinned.run if state.pinned and state.pinned.run is not state.run else None
        (self._show_people if state.section == "People" else self._show_cohort)(pinned)

    def _build_people(self) -> Any:
        self._search = ui.TextInput(label="Search by id", styles=CELL | {"flex": "1 1 120px"}, **STYLE)
        self._search.param.watch(lambda _: self._turn(-self._page), "value_input")
        self._search.param.watch(self._choose_first_match, "enter_pressed")
        paging = [button(label, partial(self._turn, step), variant="text") for label, step in PAGES]
        self._tracks = self.card(PlotCard(person.tracks))
        controls = row(self._search, *paging)
        self._people = self.card(
            TableCard(person.people_found, controls, wide=False, on_click=self.state.choose_person)
        )
        self._karyogram = self.card(PlotCard(person.karyogram, wide=False, on_tap=self._choose_chromosome))
        return grid(self._tracks.layout, self._people.layout, self._karyogram.layout)

    def _show_people(self, pinned: Any) -> None:
        state, people = self.state, self.state.shown_people
        chrom, manner = state.shown_chromosome, (state.shown_painting, state.unit)
        self._tracks.show(state.run, people, chrom, state.ancestry_name, state.truth, pinned, *manner)
        self._people.show(state.run, self._search.value_input, people, self._page)
        self._karyogram.show(state.run, people[-1] if state.people else people[0], *manner)

    def _build_cohort(self) -> Any:
        self._reading = Note()
        self._bars = PlotCard(cohort.proportion_bars, wide=False)
        self._scatter = PlotCard(cohort.proportions_and_generations, wide=False, on_tap=self._choose_dot)
        self._heat = PlotCard(cohort.heat_map, on_tap=self._choose_cell)
        self._mean, self._information = PlotCard(cohort.mean_ancestry), PlotCard(cohort.information)
        self._true_shares = PlotCard(cohort.proportions_against_truth, wide=False)
        self._true_generations = PlotCard(cohort.generations_against_truth, wide=False)
        cards: list[Card] = [self._bars, self._scatter, self._heat, self._mean, self._information]
        cards += [self._true_shares, self._true_generations]
        self._sex_bias = TableCard(cohort.sex_bias)
        self._dates, self._sexes = (
            PlotCard(history.dates, wide=False),
            PlotCard(history.ancestors_by_sex, wide=False),
        )
        self._references, self._relatives = (
            TableCard(relatives.reference_report),
            TableCard(relatives.related_pairs),
        )
        cards[2:2] = [self._dates, self._sexes, self._sex_bias]
        cards += [self._relatives, self._references]
        return grid(*(self.card(card).layout for card in cards), self._reading)

    def _show_cohort(self, pinned: Any) -> None:
        state, run, ancestry = self.state, self.run, self.state.ancestry_name
        heat, profile = state.results["heat map"], state.results["profile"]
        self._bars.show(run, ancestry)
        self._scatter.show(run, ancestry, pinned, when=bool(run.people["generations"].notna().any()))
        self._heat.show(heat.request(), stale=heat.stale)
        values = profile.request()
        if values is None or not profile.stale:
            self._information.show(values, ancestry)
        else:  # the last ancestry's curve keeps its name
            self._information.dim()
        self._mean.show(run, profile.value, when=profile.value is not None)
        self._true_shares.show(run, state.truth, ancestry, when=bool(state.truth))
        self._true_generations.show(run, state.truth, when=bool(state.truth))
        self._sex_bias.show(run, when=run.sex_bias is not None)
        self._sexes.show(run, when=run.sex_bias is not None)
        self._dates.show(run, when=bool(run.people["generations"].notna().any()))
        self._relatives.show(run, when=run.kinship is not None)
        self._references.show(run, when=has_references(run))
        self._reading.follow(heat if heat.job or heat.error else profile)

    def _turn(self, step: int) -> None:
        self._page += step
        self.state.changed()

    def _choose_first_match(self, _: Any) -> None:
        search = self._search.value_input.strip()
        matches = person.people_found(self.run, search).shown.index
        if len(matches):
            self.state.choose_person(search if search in self.run.people.index else matches[0])

    def _choose_chromosome(self, x: float, y: float) -> None:
        self.state.chromosome = person.karyogram_chromosome(self.run, y)

    def _choose_dot(self, x: float, y: float) -> None:
        self.state.show_track(cohort.nearest_person(self.run, self.state.ancestry_name, x, y))

    def _choose_cell(self, x: float, y: float) -> None:
        heat = self.state.results["heat map"].value
        position = heat.people[min(max(int(y), 0), len(heat.people) - 1)]
        self.state.show_track(heat.run.people.index[position], GenomeAxis(heat.run.grid.loci).locus(x)[0])
