"""The choice of trait and covariates, which the scan and heritability views share."""

from typing import Any

from admixlab.core.settings.columns import NAMING
from admixlab.runtime.errors import InputError
from admixlab_dashboard.state.analysis import OWN_STATUS
from admixlab_dashboard.state.workbench import Workbench
from admixlab_dashboard.widgets.card import grid, reveal
from admixlab_dashboard.widgets.form import CELL, Choices, Dropdown, Field, field_for, folding


class TraitControls:
    """`choice` is the workbench's parameter for the trait."""

    def __init__(self, state: Workbench, choice: str) -> None:
        self._state = state
        self._trait = Dropdown(state, choice, styles=CELL)
        self._covariates = Choices(state, "covariates", styles=CELL)
        self.widgets = [self._trait.widget, self._covariates.widget]
        self._fields: list[Field] = []
        self.reading = folding("How the columns are read", self._reading_form)

    def refresh(self, error: InputError | None) -> None:
        state, choice = self._state, self._trait.name
        shown = OWN_STATUS if state.takes_own_status(choice) else state.trait_name(choice)
        about_trait = InputError(error.parts, self._trait.name) if error and error.field == "trait" else None
        self._trait.refresh(about_trait, {name: name for name in state.trait_choices()}, shown=shown)
        columns = state.column_names("covariates")
        self._covariates.refresh(choices={name: name for name in columns}, shown=state.covariate_names())
        reveal(self._covariates.widget, columns)
        reveal(self.reading, state.pheno is not None or state.covar is not None)
        self._refresh_reading()

    def _reading_form(self) -> Any:
        settings = self._state.column_settings
        self._fields = [
            (Choices if name in NAMING else field_for)(settings, name, styles=CELL)
            for name in settings.names()
        ]
        self._refresh_reading()
        return grid(*(field.widget for field in self._fields))

    def _refresh_reading(self) -> None:
        only = {"status": ["traits"], "categorical": ["covariates"]}
        for field in self._fields:
            names = self._state.column_names(*only.get(field.name, ["traits", "covariates"]))
            field.refresh(choices={name: name for name in names} if field.name in NAMING else None)
