"""Planning a study: theory follows its settings, and longer work waits until it is asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

import admixlab as al
from admixlab.core.settings.design import (
    InformationSettings,
    PanelSettings,
    PowerSettings,
    PrecisionSettings,
    TrialSettings,
)
from admixlab.core.settings.simulate import SimulateSettings
from admixlab.design.panel import panel_table
from admixlab_dashboard.state.analysis import AnalysisState
from admixlab_dashboard.state.jobs import RUNS
from admixlab_dashboard.state.result import same
from admixlab_dashboard.state.sources import Inputs, read_panel
from admixlab_dashboard.state.stamps import Stamps, stamps

Question = tuple[dict[str, Any] | None, dict[str, Any]]  # the arguments that read the markers, and settings


@dataclass(frozen=True, eq=False)
class RatedPanel:
    markers: pd.DataFrame | None  # None if all were rated
    information: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Request:
    """One press of a button."""

    question: Question
    files: Stamps


class Planning:
    """Its results on the workbench are "trials" and "panel". Each stays until another is finished."""

    def __init__(self, bench: AnalysisState, inputs: Inputs, admit: Callable[..., None]) -> None:
        self._bench, self._inputs, self._admit = bench, inputs, admit
        self.power, self.precision = PowerSettings(), PrecisionSettings()
        self.trials, self.panel = TrialSettings(), PanelSettings()
        self._asked: dict[str, tuple[Any, ...] | None] = {}
        for name, label, work in [
            ("trials", "Simulating", self._simulate),
            ("panel", "Rating markers", _rate),
        ]:
            asked = partial(self._asked.get, name)
            bench.add_result(name, label, work, asked, RUNS, of_run=False, precious=True)

    def question(self, name: str) -> Question:
        """What the forms ask now."""
        inputs = self._inputs
        if name == "panel":
            return inputs.study_arguments() or {}, self.panel.changed()
        return inputs.panel_arguments(), self.trials.changed()

    def ask(self, name: str) -> None:
        question = self.question(name)
        self._asked[name] = (Request(question, stamps(question)),)
        self._bench.changed()

    def withdraw(self, name: str) -> None:
        self._asked[name] = self._bench.results[name].basis
        self._bench.changed()

    def answered(self, name: str) -> Question | None:
        """What was asked, if its result is on show."""
        basis = self._bench.results[name].basis
        return basis[0].question if basis else None

    def out_of_date(self, name: str) -> bool:
        basis, question = self._bench.results[name].basis, self.question(name)
        return bool(basis and not same((basis[0].question, basis[0].files), (question, stamps(question))))

    def _simulate(self, request: Request) -> Any:
        markers, values = request.question
        settings, panel = TrialSettings(**values), None if markers is None else read_panel(markers)
        self._admit(
            iterations=settings.replicates * (settings.burn_in + settings.draws),
            genotypes=settings.cohort_size * (len(panel.markers) if panel else SimulateSettings.markers),
        )
        return al.simulate_power(panel, **values)


def _rate(request: Request) -> RatedPanel:
    markers, values = request.question
    study = read_panel(markers or {})
    rating = {key: values[key] for key in InformationSettings.names() if key in values}
    if "markers" not in values:
        return RatedPanel(None, al.information(study, **rating))
    chosen = al.choose_panel(study, **values)
    return RatedPanel(panel_table(chosen), al.information(chosen, **rating))
