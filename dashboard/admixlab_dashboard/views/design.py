"""Planning a study: power and precision that follow their sliders, and a simulated cohort to analyse."""

from typing import Any

from admixlab_dashboard.plots import design
from admixlab_dashboard.views.base import View
from admixlab_dashboard.widgets.card import PlotCard, box, grid, stack
from admixlab_dashboard.widgets.form import Form, Slider, button, row
from admixlab_dashboard.widgets.parts import Heading, Note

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


class DesignView(View):
    def build(self) -> list[Any]:
        state, simulation = self.state, self.state.inputs.simulation
        power = [Slider(state.power, name, *limits) for name, limits in POWER.items()]
        precision = [Slider(state.precision, name, *limits) for name, limits in PRECISION.items()]
        self._sliders = power + precision
        self._more = Form(state.power, without=[*POWER, "cases"], arrange=grid, folded=state.power.names())
        folded = [name for name in simulation.names() if name not in SIMULATED]
        self._form = Form(simulation, arrange=grid, folded=folded)
        self._power = [
            self.card(PlotCard(plot, wide=False))
            for plot in (design.power_curve, design.cases_by_risk, design.cases_by_share)
        ]
        self._precision = self.card(PlotCard(design.precision_curve, wide=False))
        self._go = button("Simulate and run", self._simulate, variant="contained")
        self._status = Note()
        mapping = Heading(
            title="Admixture mapping", help="Theory of Patterson et al. (2004), for a LOD of 3.6 by default."
        )
        heritability = Heading(title="Heritability", help="How well a cohort would pin it down.")
        simulate = Heading(title="Simulate, then analyse", help="Every view then overlays the truth.")
        return [
            box(mapping, *(slider.widget for slider in power), self._more.details, wide=False),
            *(card.layout for card in self._power),
            box(heritability, *(slider.widget for slider in precision), wide=False),
            self._precision.layout,
            box(simulate, self._form.layout, stack(row(self._go), self._status)),
        ]

    def refresh(self) -> None:
        state = self.state
        error = state.error if state.inputs.kind == "simulation" else None
        for slider in self._sliders:
            slider.refresh()
        self._more.refresh()
        self._form.refresh(error)
        self._status.say(error, "error")
        self._go.disabled = state.running
        for card in self._power:
            card.show(state.power.as_dict())
        self._precision.show(state.precision.as_dict())

    def _simulate(self) -> None:
        self.state.inputs.kind = "simulation"
        self.state.start()
