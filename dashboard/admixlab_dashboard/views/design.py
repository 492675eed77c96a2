"""Planning a study: power and precision that follow their sliders, simulations, and a panel of markers."""

from collections.abc import Collection
from functools import partial
from typing import Any

import panel_material_ui as ui

from admixlab.settings import Settings
from admixlab_dashboard.plots import cohort, design
from admixlab_dashboard.state import design_recipe
from admixlab_dashboard.state.planning import SHARED
from admixlab_dashboard.state.workbench import Workbench
from admixlab_dashboard.views.base import View
from admixlab_dashboard.widgets.card import PlotCard, TableCard, box, grid, stack
from admixlab_dashboard.widgets.form import Field, Form, Slider, button, folding, row
from admixlab_dashboard.widgets.parts import Code, Heading, Note

POWER = {
    "risk": (1.05, 4, 0.05),
    "share": (0.02, 0.98, 0.01),
    "information": (0.05, 1, 0.01),
    "power": (0.5, 0.99, 0.01),
}
PRECISION = {
    "people": (1000, 100_000, 1000),
    "share": (0.02, 0.98, 0.01),
    "fstc": (0.02, 0.6, 0.002),
    "h2": (0, 1, 0.05),
}
SIMULATED = ["people", "markers", "shares", "risk_loci", "h2", "seed"]
HELP = {
    "Admixture mapping": "Theory of Patterson et al. (2004), for a LOD of 3.6 by default.",
    "Heritability": "How well a cohort would pin it down.",
    "Simulate, then analyse": "Every view then overlays the truth.",
    "Power by simulation": "Whole studies at the risk and share above, each inferred and scanned.",
    "A panel of markers": "Rate the markers of the genotypes chosen in the Data view, or choose the best.",
}


def _heading(title: str) -> Heading:
    return Heading(title=title, help=HELP[title])


class DesignView(View):
    def build(self) -> list[Any]:
        state, plan, simulation = self.state, self.state.planning, self.state.inputs.simulation
        power = [Slider(plan.power, name, *limits) for name, limits in POWER.items()]
        precision = [Slider(plan.precision, name, *limits) for name, limits in PRECISION.items()]
        self._own_markers = Field(state.inputs, "own_markers", ui.Switch, width=320)
        self._fields = [*power, *precision, self._own_markers]
        self._more = Form(plan.power, without=[*POWER, "cases"], arrange=grid, folded=plan.power.names())
        folded = [name for name in simulation.names() if name not in SIMULATED]
        self._form = Form(simulation, arrange=grid, folded=folded, texts=["risk_ancestry"])
        self._power = [
            self.card(PlotCard(plot, wide=False))
            for plot in (design.power_curve, design.cases_by_risk, design.cases_by_share)
        ]
        self._precision = self.card(PlotCard(design.precision_curve, wide=False))
        self._go, self._status = button("Simulate and run", self._simulate, variant="contained"), Note()
        self._trials = Request(state, "trials", "Simulate studies", plan.trials, SHARED, ["locus", "of"])
        self._panel = Request(state, "panel", "Rate the markers", plan.panel, (), ["of"])
        self._scores = self.card(PlotCard(design.simulated_scores))
        self._information = self.card(PlotCard(cohort.information))
        self._markers = self.card(TableCard(design.chosen_markers))
        self._code = [Code(title="command"), Code(title="Python")]
        return [
            box(
                _heading("Admixture mapping"),
                *(each.widget for each in power),
                self._more.details,
                wide=False,
            ),
            *(card.layout for card in self._power),
            box(_heading("Heritability"), *(each.widget for each in precision), wide=False),
            self._precision.layout,
            box(
                _heading("Simulate, then analyse"),
                self._form.layout,
                row(self._go, self._own_markers.widget),
                self._status,
            ),
            box(_heading("Power by simulation"), *self._trials.parts),
            self._scores.layout,
            box(_heading("A panel of markers"), *self._panel.parts),
            self._information.layout,
            self._markers.layout,
            box(folding("This view as commands or Python", lambda: stack(*self._code))),
        ]

    def refresh(self) -> None:
        state, plan = self.state, self.state.planning
        error = state.error if state.inputs.kind == "simulation" else None
        for field in self._fields:
            field.refresh()
        has_markers = state.inputs.study_arguments() is not None
        self._own_markers.widget.disabled = not has_markers
        self._more.refresh()
        self._form.refresh(error)
        self._status.say(error and state.files.shown(str(error)), "error")
        self._go.disabled = state.running
        for card in self._power:
            card.show(plan.power.as_dict())
        self._precision.show(plan.precision.as_dict())
        self._scores.show(self._trials.refresh(), stale=plan.out_of_date("trials"))
        panel = self._panel.refresh("" if has_markers else "First choose genotypes in the Data view.")
        self._information.show(panel and panel.information, stale=plan.out_of_date("panel"))
        self._markers.show(panel and panel.markers, stale=plan.out_of_date("panel"))
        self._code[0].text, self._code[1].text = (
            design_recipe.as_command(state),
            design_recipe.as_python(state),
        )

    def _simulate(self) -> None:
        self.state.inputs.kind = "simulation"
        self.state.start()


class Request:
    """The form and buttons of one of `Planning`'s longer jobs."""

    def __init__(
        self,
        state: Workbench,
        name: str,
        label: str,
        settings: Settings,
        without: Collection[str],
        texts: Collection[str],
    ) -> None:
        self._state, self._name = state, name
        self._form = Form(settings, without, grid, folded=["seed", *texts], texts=texts)
        self._ask = button(label, partial(state.planning.ask, name), variant="contained")
        self._cancel = button("Cancel", partial(state.planning.withdraw, name))
        self._status = Note()
        self.parts = [self._form.layout, row(self._ask, self._cancel), self._status]

    def refresh(self, missing: str = "") -> Any:
        """Returns the latest result. `missing` says why none can be asked for."""
        result = self._state.results[self._name]
        value, dated = result.request(), self._state.planning.out_of_date(self._name)
        self._form.refresh(result.error)
        self._ask.disabled, self._cancel.disabled = result.stale or bool(missing), not result.stale
        self._status.follow(result, "The settings have changed since." if dated else missing)
        return value
