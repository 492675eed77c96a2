"""The choice of trait and covariates, which the scan and heritability views share."""

from admixlab.runtime.errors import InputError
from admixlab_dashboard.state.workbench import Workbench
from admixlab_dashboard.widgets.form import CELL, Choice, Choices


class TraitControls:
    """`choice` is the workbench's parameter for the trait."""

    def __init__(self, state: Workbench, choice: str) -> None:
        self._state = state
        self._trait = Choice(state, choice, styles=CELL)
        self._covariates = Choices(state, "covariates", styles=CELL)
        self.widgets = [self._trait.widget, self._covariates.widget]

    def refresh(self, error: InputError | None) -> None:
        state, traits = self._state, self._state.traits()
        names = [] if traits is None else list(traits.columns)
        about_trait = InputError(error.parts, self._trait.name) if error and error.field == "trait" else None
        self._trait.refresh(
            about_trait, {name: name for name in names}, shown=state.trait_name(self._trait.name)
        )
        table = state.results["covariates"].request()
        columns = [] if table is None else list(table.columns)
        self._covariates.refresh(choices={name: name for name in columns}, shown=state.covariate_names())
        self._covariates.widget.visible = bool(columns)
