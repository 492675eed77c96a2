"""In the Data view: what cleaning does to the references, the cohort's relatives, and training a model."""

from typing import Any

import panel_material_ui as ui

from admixlab_dashboard import saving
from admixlab_dashboard.plots import relatives
from admixlab_dashboard.state import recipe
from admixlab_dashboard.state.workbench import Workbench
from admixlab_dashboard.views.asking import Asking, Saving
from admixlab_dashboard.widgets.card import TableCard, box, reveal, stack
from admixlab_dashboard.widgets.form import CELL, DOWNLOAD, STYLE, button, row
from admixlab_dashboard.widgets.parts import Code, Heading, Note

CLEANING = (
    "A run sets aside mislabelled and related reference people, and masks foreign tracts. See who, first. "
    "The cohort's own relatives are found by the run."
)
TRAINING = "The cleaned references in one file, for any number of cohorts. Choose it above, as the Model."


class References:
    def __init__(self, state: Workbench) -> None:
        self._state = state
        self._cleaning = Asking(state, state.training, "references", "Examine the references")
        self._before = box(
            Heading(title="References and relatives", help=CLEANING),
            row(*self._cleaning.buttons),
            self._cleaning.status,
        )
        self.cards = [TableCard(relatives.reference_report), TableCard(relatives.related_pairs)]
        self._model: ModelBox | None = None
        self._model_slot = stack(gap=0)
        self.parts = [self._before, *(card.layout for card in self.cards), self._model_slot]

    def refresh(self) -> None:
        state, training = self._state, self._state.training
        self._cleaning.refresh(warn=False)
        examined, run = training.examined(), training.own_run()
        reveal(self._before, examined is None and training.question("references"))
        self.cards[0].show(examined)
        self.cards[1].show(run, when=run is not None and run.kinship is not None)
        wanted = state.inputs.kind == "genotypes" and (
            training.question("model") or training.answered("model")
        )
        reveal(self._model_slot, wanted)
        if wanted and self._model is None:
            self._model = ModelBox(state)
            self._model_slot.append(self._model.layout)
        if self._model:
            self._model.refresh()


class ModelBox:
    def __init__(self, state: Workbench) -> None:
        self._state = state
        heading = Heading(title="Train a model", help=TRAINING)
        self._asking, self._saving = Asking(state, state.training, "model", "Train"), Saving(state, heading)
        self._about, self._privacy, self._command = Note(), Note(), Code(title="command")
        self._use = button("Use it for this cohort", self._apply)
        self._download = button("Model file", self._send, icon=DOWNLOAD)
        taking = [self._use, self._download]
        if state.files.trusted:
            self._path = ui.TextInput(
                label="Model file on the server", value="model.nc", styles=CELL, **STYLE
            )
            taking += [self._path, button("Save the model there", self._save)]
        self._trained = stack(
            self._about, self._privacy, row(*taking), self._saving.status, self._command, gap=4
        )
        self.layout = box(heading, row(*self._asking.buttons), self._asking.status, self._trained)

    def refresh(self) -> None:
        state = self._state
        in_use = state.inputs.model in state.files.trained
        model = self._asking.refresh(warn=not in_use)
        self._saving.refresh()
        reveal(self._trained, model)
        self._use.disabled = in_use or self._asking.stale
        if model:
            people = f" of {len(model.references.people):,} people" if model.references else ""
            held = (
                f"{model.holds}{people} at {len(model.markers):,} markers, for {', '.join(model.ancestries)}"
            )
            self._about.say("\n".join([f"Model {model.fingerprint}: {held}.", *model.notes]), "info")
            self._privacy.say(model.privacy, "warning" if model.references else "info")
            self._command.text = recipe.training_command(state)

    @property
    def _model(self) -> Any:
        return self._asking.result.value

    def _send(self) -> None:
        model = self._model
        self._saving.download(lambda: saving.model_file(model))

    def _save(self) -> None:
        self._saving.on_server(self._path.value, self._model.save, "the model")

    def _apply(self) -> None:
        model = self._model
        self._saving.begin("Saving the model", lambda: self._state.training.use(saving.model_file(model)[1]))
