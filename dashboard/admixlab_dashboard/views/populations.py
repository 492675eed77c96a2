"""Assigning reference populations to ancestries."""

from typing import Any

import panel_material_ui as ui

from admixlab.io.populations import MOST_ANCESTRIES
from admixlab.runtime.errors import InputError
from admixlab_dashboard.state.sources import Inputs
from admixlab_dashboard.widgets.card import grid, stack
from admixlab_dashboard.widgets.form import CELL, MANY_STYLE, STYLE, button, row
from admixlab_dashboard.widgets.parts import Note

HELP = "Name each ancestry and choose its populations. By default, each one in the references is an ancestry."


class AncestryRows:
    """A name and its populations on each row, kept in step with `inputs.ancestry`."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._rows: list[tuple[Any, Any]] = []
        self._shown: dict[str, list[str]] = {}
        self._choices: dict[str, str] = {}
        self._filling = False
        self._list, self._note = stack(gap=8), Note()
        self._more = button("Add an ancestry", self._add_row, variant="text")
        self.layout = stack(self._list, row(self._note, self._more, wrap=False), gap=2, margin=(8, 0, 0, 0))
        self._add_row()
        self._add_row()

    def refresh(self, choices: dict[str, str], error: InputError | None) -> None:
        self._filling = True
        wanted = self._inputs.ancestry
        chosen = {population for group in wanted.values() for population in group}
        choices = choices | {population: population for population in chosen - set(choices.values())}
        if choices != self._choices:
            self._choices = choices
            for _, populations in self._rows:
                populations.options = choices
        if wanted != self._shown:
            self._shown = wanted
            while len(self._rows) < len(wanted):
                self._add_row()
            entries: list[Any] = [*wanted.items(), *[("", [])] * len(self._rows)]
            for (name, populations), entry in zip(self._rows, entries, strict=False):
                name.value, populations.value = entry
        self._filling = False
        if error is None or error.field != "ancestry":
            self._note.say(HELP, "help")
        elif len(wanted) < 2 and choices:
            self._note.say(
                "Next, name two or more ancestries and choose their reference populations.", "info"
            )
        else:
            self._note.say(error, "error")

    def _add_row(self) -> None:
        number = len(self._rows) + 1
        name = ui.TextInput(label=f"Ancestry {number}", styles={"flex": "0 0 150px"}, **STYLE)
        populations = ui.MultiChoice(
            label=f"Populations of ancestry {number}", options=self._choices, styles=CELL, **MANY_STYLE
        )
        for widget in (name, populations):
            widget.param.watch(self._edited, "value")
        self._rows.append((name, populations))
        self._list.append(grid(name, populations))
        self._more.visible = number < MOST_ANCESTRIES

    def _edited(self, _: Any) -> None:
        if self._filling:
            return
        ancestries: dict[str, list[str]] = {}
        for name, populations in self._rows:
            if label := name.value.strip() or "+".join(populations.value).replace(",", ""):
                ancestries[label] = [*ancestries.get(label, []), *populations.value]
        self._shown = self._inputs.ancestry = ancestries
