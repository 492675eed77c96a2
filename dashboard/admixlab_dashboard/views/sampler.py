"""Traces that grow while the chains run, and the verdict on convergence."""

from typing import Any

import xarray as xr

from admixlab.core.convergence import FEWEST_DRAWS, Convergence
from admixlab_dashboard.plots import sampler
from admixlab_dashboard.state.summaries import Diagnosed
from admixlab_dashboard.views.base import NO_RUN, View
from admixlab_dashboard.widgets.card import TableCard, stack
from admixlab_dashboard.widgets.form import Dropdown
from admixlab_dashboard.widgets.live_card import LiveCard
from admixlab_dashboard.widgets.parts import Note

TRACES = {
    "Log-likelihood": "A line for each chain. After the shaded burn-in they should overlap.",
    "Mean proportion": "The cohort's mean proportion of the chosen ancestry.",
    "Mean generations": "The cohort's mean time since admixture.",
    "Tau": "How like the true ancestors the references are, as a number of alleles.",
    "Genome-wide LOD": "A rough score of the rarest ancestry, with no allowance for bias. Quote Scan's.",
}


class SamplerView(View):
    def build(self) -> list[Any]:
        self._verdict, self._notes = Note(), Note()
        self._parameter = Dropdown(self.state, "parameter")
        self._traces = {title: self._trace_card(title, help_line) for title, help_line in TRACES.items()}
        self._table = self.card(TableCard(sampler.diagnostics_table, wide=False))
        help_line = "The kept draws of a shared quantity, or of the person chosen in the Ancestry view."
        self._any = self._trace_card("Any parameter", help_line, self._parameter.widget)
        self._autocorrelation = self.card(LiveCard(sampler.autocorrelations, sampler.autocorrelation_outline))
        self._known: dict[str, tuple[Any, Any, dict[str, xr.DataArray]]] = {}
        self._live: tuple[Any, float, Any] = (None, 0, None)
        return [stack(self._verdict, self._notes, gap=0), *(card.layout for card in self.cards)]

    def _trace_card(self, title: str, help_line: str, *controls: Any) -> LiveCard:
        card = LiveCard(sampler.trace, sampler.trace_outline, *controls)
        card.heading.param.update(title=title, help=help_line)
        return self.card(card)

    def refresh(self) -> None:
        state, fit = self.state, self.state.fit
        if fit and self._live[:2] != (fit, fit.progress):
            self._live = fit, fit.progress, fit.trace()
        elif not fit:
            self._live = None, 0, None
        trace: Any = self._live[2] if fit else state.run.trace if state.run else None
        if self.is_empty(self._why_empty() if trace is None or not trace.sizes["iteration"] else None):
            return
        verdict = None if fit or not self.run.inference else self.run.inference.convergence.verdict
        self._notes.say("" if fit else "\n".join(note for note in self.run.notes if note != verdict), "help")
        self._show_traces(trace, fit.iterations if fit else 0)
        self._show_convergence(state.results["convergence"].request(), fit)

    def _why_empty(self) -> str:
        if self.state.running:
            return "The traces start as soon as the data are ready."
        return (
            "These calls were imported or merged, so there are no chains to show."
            if self.state.run
            else NO_RUN
        )

    def _series(self, use: str, draws: xr.Dataset, person: str | None = None) -> dict[str, xr.DataArray]:
        """The same objects for the same draws, so that cards see that nothing has changed."""
        known = self._known.get(use)
        if known is None or known[0] is not draws or known[1] != person:
            known = self._known[use] = draws, person, sampler.series(draws, person)
        return known[2]

    def _show_traces(self, trace: xr.Dataset, planned: int) -> None:
        found, pinned = self._series("trace", trace), self.state.pinned
        earlier = pinned.run.posterior if pinned and pinned.run else None
        before = {} if earlier is None else self._series("pinned", earlier)
        names = list(trace["ancestry"].to_numpy())
        ancestry = self.state.ancestry if self.state.ancestry in names else None
        ancestry = ancestry or names[int(trace["mean_share"].to_numpy()[:, 0].mean(axis=0).argmin())]
        for title, card in self._traces.items():
            label = title if title in found else f"{title}, {ancestry}"
            mean = float(before[label].mean()) if label in before else None
            card.show(found.get(label), label, int(trace.attrs["burn_in"]), planned, mean, live=planned > 0)

    def _show_convergence(self, convergence: Diagnosed | None, fit: Any) -> None:
        if convergence is None or convergence.draws.sizes["draw"] < FEWEST_DRAWS:
            waiting = convergence is None and not fit
            self._verdict.say(
                "Judging convergence…" if waiting else "Too few draws to judge convergence.", "info"
            )
            for card in (self._table, self._any, self._autocorrelation):
                card.show(None)
            return
        finished = None if fit else self.run.inference
        judged = finished.convergence if finished else Convergence.judging(convergence.table)
        good, advice = judged.converged, " Press Continue." if finished and finished.of_everyone else ""
        tone = "good" if good else "info" if fit else "warning"
        self._verdict.say(judged.verdict + ("" if good else advice), tone)
        self._table.show(convergence.table)
        draws, people = convergence.draws, convergence.draws.indexes["person"]
        person = next((each for each in self.state.people if each in people), people[0])
        found = self._series("shared", draws) | self._series("person", draws, person)
        label = self.state.parameter if self.state.parameter in found else "Mean generations"
        self._parameter.refresh(choices={name: name for name in found}, shown=label)
        self._any.show(
            found[label], label, 0, fit.iterations - fit.settings.burn_in if fit else 0, None, live=bool(fit)
        )
        self._autocorrelation.show(found[label], label, live=bool(fit))
