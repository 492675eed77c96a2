"""Planning a study: theory follows its settings, and longer work waits until it is asked for."""

from collections.abc import Callable
from dataclasses import dataclass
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
from admixlab_dashboard.state.requests import Requests
from admixlab_dashboard.state.sources import Inputs, read_panel

Question = tuple[dict[str, Any] | None, dict[str, Any]]  # the arguments that read the markers, and settings


@dataclass(frozen=True, eq=False)
class RatedPanel:
    markers: pd.DataFrame | None  # None if all were rated
    information: pd.DataFrame


class Planning(Requests):
    """Its results on the workbench are "trials" and "panel"."""

    def __init__(self, bench: AnalysisState, inputs: Inputs, admit: Callable[..., None]) -> None:
        super().__init__(bench)
        self._inputs, self._admit = inputs, admit
        self.power, self.precision = PowerSettings(), PrecisionSettings()
        self.trials, self.panel = TrialSettings(), PanelSettings()
        self.add("trials", "Simulating", self._simulate)
        self.add("panel", "Rating markers", _rate)

    def question(self, name: str) -> Question:
        """What the forms ask now."""
        inputs = self._inputs
        if name == "panel":
            return inputs.study_arguments() or {}, self.panel.changed()
        return inputs.panel_arguments(), self.trials.changed()

    def _simulate(self, markers: dict[str, Any] | None, values: dict[str, Any]) -> Any:
        settings, panel = TrialSettings(**values), None if markers is None else read_panel(markers)
        self._admit(
            iterations=settings.replicates * (settings.burn_in + settings.draws),
            genotypes=settings.cohort_size * (len(panel.markers) if panel else SimulateSettings.markers),
        )
        return al.simulate_power(panel, **values)


def _rate(markers: dict[str, Any], values: dict[str, Any]) -> RatedPanel:
    study = read_panel(markers)
    rating = {key: values[key] for key in InformationSettings.names() if key in values}
    if "markers" not in values:
        return RatedPanel(None, al.information(study, **rating))
    chosen = al.choose_panel(study, **values)
    return RatedPanel(panel_table(chosen), al.information(chosen, **rating))
