"""Heritability: the estimates, the chromosomes against their length, and other traits and cohorts."""

from typing import Any

import pandas as pd
import panel_material_ui as ui

from admixlab.h2.result import PAPER_FSTC
from admixlab_dashboard.formatting import keys_in_words
from admixlab_dashboard.plots import heritability as plots
from admixlab_dashboard.plots.forest import cohort_notes, forest, forest_rows
from admixlab_dashboard.state.result import same
from admixlab_dashboard.views.base import View
from admixlab_dashboard.views.traits import TraitControls
from admixlab_dashboard.widgets.card import PlotCard, TableCard, grid, reveal, stack
from admixlab_dashboard.widgets.form import CELL, Choices, Dropdown, Field, Form, Slider, button, row
from admixlab_dashboard.widgets.parts import Facts, Note

FOLDED = [
    "fstc",
    "prevalence",
    "pcs",
    "max_relatedness",
    "min_share",
    "max_share",
    "condition",
    "drop_region",
]


class HeritabilityView(View):
    def build(self) -> list[Any]:
        state, settings = self.state, self.state.h2_settings
        self._traits = TraitControls(state, "h2_trait")
        self._regions = Dropdown(state, "regions", styles=CELL)
        self._form = Form(settings, arrange=grid, folded=FOLDED, extra=[self._regions.widget])
        self._fstc = Slider(settings, "fstc", 0.02, 1, 0.001, label="F_STC", format="0.000")
        self._own = button(
            "Use the references' F_STC", lambda: setattr(settings, "fstc", None), variant="text"
        )
        self._paper = button(
            f"Use {PAPER_FSTC}", lambda: setattr(settings, "fstc", PAPER_FSTC), variant="text"
        )
        self._every = Field(state, "all_traits", ui.Switch, width=180)
        self._cohorts = Choices(state, "other_cohorts", styles=CELL)
        self._same_trait = Field(state, "same_trait", ui.Switch, width=220)
        self._status, self._facts, self._notes, self._combining = Note(), Facts(), Note(), Note()
        self._chromosomes = self.card(PlotCard(plots.chromosomes_by_length))
        self._sensitivity = self.card(PlotCard(plots.sensitivity, wide=False))
        self._pairs = self.card(PlotCard(plots.haseman_elston, wide=False))
        self._forest = self.card(
            PlotCard(
                forest,
                row(self._every.widget, self._cohorts.widget, self._same_trait.widget),
                self._combining,
            )
        )
        self._by_region = self.card(TableCard(plots.region_table))
        self._converted: tuple[Any, ...] = ((), None, None, None)
        controls = grid(*self._traits.widgets, *self._form.basic)
        slider = row(self._fstc.widget, self._own, self._paper)
        top = stack(
            controls,
            self._traits.reading,
            self._form.details,
            self._status,
            self._facts,
            slider,
            self._notes,
            gap=2,
        )
        return [top, *(card.layout for card in self.cards)]

    def refresh(self) -> None:
        if self.is_empty(self.missing("h2_trait")):
            return
        state, fitting = self.state, self.state.results["fit"]
        fit, stale = fitting.request(), fitting.stale
        result, pinned, rows = self._results(fit)
        self._refresh_controls(fit, result)
        unknown = result is not None and result.fstc is None
        advice = f"These data cannot tell F_STC, so set it below. African Americans have about {PAPER_FSTC}."
        self._status.follow(fitting, advice if unknown else "", "warning")
        self._facts.facts = plots.heritability_facts(result) if result else []
        self._notes.say(result and keys_in_words("\n".join(result.notes)), "info")
        truth = state.trait_truth
        self._chromosomes.show(result, truth, pinned, stale=stale)
        self._sensitivity.show(result, truth, stale=stale)
        pairs = state.results["pairs"]
        bins = pairs.request()
        self._pairs.show(bins, fit and fit.h2_local, when=bool(fit), stale=pairs.stale)
        others = state.results["every trait"], state.results["meta"]
        self._forest.show(rows, stale=stale or any(each.stale for each in others))
        self._by_region.show(result, when=bool(result and len(result.regions)), stale=stale)

    def _refresh_controls(self, fit: Any, result: Any) -> None:
        state, files = self.state, self.state.files.choices()
        error, meta, every = state.results["fit"].error, state.results["meta"], state.results["every trait"]
        self._traits.refresh(error)
        self._form.refresh(error)
        self._regions.refresh(
            error, {"None": ""} | {name: path for name, path in files.items() if ".bed" in name}
        )
        self._fstc.refresh(shown=(result and result.fstc) or PAPER_FSTC)
        self._fstc.widget.show_value = bool(result and result.fstc)
        reveal(self._own, fit and fit.fstc)
        self._own.disabled = not state.h2_settings.fstc
        reveal(self._paper, fit and not fit.fstc)
        self._every.refresh()
        self._same_trait.refresh()
        self._cohorts.refresh(choices={name: path for name, path in files.items() if name.endswith(".json")})
        self._combining.follow(
            meta if meta.job or meta.error else every,
            _notes(meta.value, state.converted(every.value), result),
        )

    def _results(self, fit: Any) -> tuple[Any, ...]:
        """This result, the pinned one and the forest's table, at the chosen F_STC."""
        state, settings = self.state, self.state.h2_settings
        pinned = state.pinned.results["fit"].request() if state.pinned else None
        every, meta = state.results["every trait"].request(), state.results["meta"].request()
        inputs = (fit, settings.fstc, settings.fstc_se, state.pinned, pinned, every, meta)
        if not same(inputs, self._converted[0]):
            result, before = state.converted(fit), state.pinned.converted(pinned) if pinned else None
            before = None if pinned is fit and before and result and before.fstc == result.fstc else before
            rows: pd.DataFrame | None = result and forest_rows(result, state.converted(every), before, meta)
            self._converted = inputs, result, before, rows
        return self._converted[1:]


def _notes(meta: Any, every: Any, own: Any) -> str:
    """Those of the forest plot's other results, less what this trait's own notes already say."""
    shown = own.notes if own else ()
    of_traits = [
        note if note.startswith(f"{name} ") else f"{name}: {note}"
        for name in every or ()
        for note in every[name].notes
        if note not in shown
    ]
    return keys_in_words("\n".join([*(cohort_notes(meta) if meta else ()), *of_traits]))
