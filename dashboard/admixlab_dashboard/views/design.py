"""Planning a study: power and precision that follow their sliders, simulations, and a panel of markers."""

from typing import Any

import panel_material_ui as ui

from admixlab_dashboard.plots import cohort, design
from admixlab_dashboard.state import design_recipe
from admixlab_dashboard.state.workbench import Workbench
from admixlab_dashboard.views.asking import Asking
from admixlab_dashboard.views.base import View
from admixlab_dashboard.widgets.card import Deck, PlotCard, TableCard, box, grid, stack
from admixlab_dashboard.widgets.form import Field, Form, Slider, Switcher, button, folding, row
from admixlab_dashboard.widgets.parts import Code, Heading, Note

POWER = {
    "risk": (1.05, 4, 0.05),
    "share": (0.02, 0.98, 0.01),
    "power": (0.5, 0.99, 0.01),
}
PRECISION = {
    "people": (1000, 100_000, 1000),
    "share": (0.02, 0.98, 0.01),
    "fstc": (0.02, 0.6, 0.002),
    "h2": (0, 1, 0.05),
}
SIMULATED = ["people", "markers", "shares", "risk_loci", "h2", "seed"]
FOLDED = ["seed", "share_sd", "risk_two", "frequencies", "generations", "locus", "of"]


class DesignView(View):
    def build(self) -> list[Any]:
        self._sections = {
            "Theory": (self._build_theory, self._show_theory),
            "A simulated cohort": (self._build_cohort, self._show_cohort),
            "Simulated power": (self._build_trials, self._show_trials),
            "Markers": (self._build_panel, self._show_panel),
        }
        self._section = Switcher(self.state, "design_section", width=620)
        self._deck = Deck({name: build for name, (build, _) in self._sections.items()})
        self._fields: list[Field] = []
        self._deck.show(self.state.design_section)
        self._command, self._python = Code(title="command"), Code(title="Python")
        recipes = folding("As commands or Python", lambda: stack(self._command, self._python))
        return [row(self._section.widget), self._deck.layout, box(recipes)]

    def refresh(self) -> None:
        state = self.state
        self._deck.show(state.design_section)
        for field in [self._section, *self._fields]:
            field.refresh()
        self._sections[state.design_section][1]()
        self._command.text, self._python.text = (
            design_recipe.as_command(state),
            design_recipe.as_python(state),
        )

    def _build_theory(self) -> Any:
        plan = self.state.planning
        power = [Slider(plan.power, name, *limits) for name, limits in POWER.items()]
        precision = [Slider(plan.precision, name, *limits) for name, limits in PRECISION.items()]
        self._fields += power + precision
        self._more = Form(plan.power, without=[*POWER], arrange=grid, folded=plan.power.names())
        self._power = [
            self.card(PlotCard(plot, wide=False))
            for plot in (design.power_curve, design.cases_by_risk, design.cases_by_proportion)
        ]
        self._precision = self.card(PlotCard(design.precision_curve, wide=False))
        mapping = Heading(
            title="Admixture mapping",
            help="What a scan would find. Advanced settings has Patterson's idealised theory.",
        )
        heritability = Heading(title="Heritability", help="How well a cohort would pin it down.")
        return grid(
            box(mapping, *(slider.widget for slider in power), self._more.details, wide=False),
            *(card.layout for card in self._power),
            box(heritability, *(slider.widget for slider in precision), wide=False),
            self._precision.layout,
        )

    def _show_theory(self) -> None:
        self._more.refresh()
        for card in self._power:
            card.show(self.state.planning.power.as_dict())
        self._precision.show(self.state.planning.precision.as_dict())

    def _build_cohort(self) -> Any:
        simulation = self.state.inputs.simulation
        folded = [name for name in simulation.names() if name not in SIMULATED]
        self._form = Form(simulation, arrange=grid, folded=folded, texts=["risk_ancestry"])
        self._go, self._status = button("Simulate and run", self._simulate, variant="contained"), Note()
        heading = Heading(title="Simulate, then analyse", help="Every view then overlays the truth.")
        return grid(box(heading, self._form.layout, self._own_markers(), row(self._go), self._status))

    def _show_cohort(self) -> None:
        state = self.state
        error = state.error if state.inputs.kind == "simulation" else None
        self._form.refresh(error)
        self._status.say(error, "error")
        self._go.disabled = state.running

    def _simulate(self) -> None:
        self.state.inputs.kind = "simulation"
        self.state.start()

    def _own_markers(self) -> Any:
        self._fields.append(Field(self.state.inputs, "own_markers", ui.Switch))
        return self._fields[-1].widget

    def _build_trials(self) -> Any:
        self._trials = Request(self.state, "trials", "Simulate studies")
        self._scores = self.card(PlotCard(design.simulated_scores))
        heading = Heading(title="Power by simulation", help="Whole studies, each inferred and scanned.")
        form, *rest = self._trials.parts
        return grid(box(heading, form, self._own_markers(), *rest), self._scores.layout)

    def _show_trials(self) -> None:
        self._scores.show(self._trials.refresh(), stale=self._trials.stale)

    def _build_panel(self) -> Any:
        self._panel = Request(self.state, "panel", "Rate the markers")
        self._information = self.card(PlotCard(cohort.information))
        self._markers = self.card(TableCard(design.chosen_markers))
        help_line = "Rate the markers of the genotypes chosen in the Data view, or choose the best of them."
        heading = Heading(title="A panel of markers", help=help_line)
        return grid(box(heading, *self._panel.parts), self._information.layout, self._markers.layout)

    def _show_panel(self) -> None:
        panel = self._panel.refresh()
        self._information.show(panel and panel.information, stale=self._panel.stale)
        self._markers.show(panel and panel.markers, stale=self._panel.stale)


class Request(Asking):
    """The form and buttons of one of `Planning`'s longer jobs."""

    def __init__(self, state: Workbench, name: str, label: str) -> None:
        self._form = Form(getattr(state.planning, name), arrange=grid, folded=FOLDED, texts=["locus", "of"])
        super().__init__(state, state.planning, name, label)
        self.parts = [self._form.layout, row(*self.buttons), self.status]

    def refresh(self, warn: bool = True) -> Any:
        value = super().refresh(warn)
        self._form.refresh(self.result.error)
        return value
