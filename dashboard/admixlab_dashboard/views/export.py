"""Taking it away: the commands and Python that reproduce the screen, and files."""

from functools import partial
from typing import Any

import panel_material_ui as ui

from admixlab_dashboard import saving
from admixlab_dashboard.state import recipe
from admixlab_dashboard.state.sources import suits
from admixlab_dashboard.views.asking import Saving
from admixlab_dashboard.views.base import View
from admixlab_dashboard.widgets.card import box
from admixlab_dashboard.widgets.form import CELL, DOWNLOAD, MANY_STYLE, STYLE, button, row
from admixlab_dashboard.widgets.parts import Code, Heading, Note

GENOTYPES_HELP = (
    "Phased, except for frequencies. Tractor and frequencies also take those of the Variants view."
)


class ExportView(View):
    def build(self) -> list[Any]:
        self._command = Code(
            title="command",
            help="Gives the numbers on screen. Run it in the folder of any files you uploaded.",
        )
        self._python = Code(title="Python", help="The same, as a script or a notebook cell.")
        self._files = Heading(
            title="Files",
            help="The report is one HTML file with the figures, settings, versions and citations.",
        )
        self._saving = Saving(self.state, self._files)
        self._buttons = {
            what: button(what, partial(self._download, what))
            for what in ["Report", "Run", "Scan", "Heritability", *saving.EXPORTS]
        }
        for what, each in self._buttons.items():
            each.label, each.icon = (
                {"Run": "Run file", "Scan": "Scan tables", "Heritability": "Heritability tables"}.get(
                    what, what
                ),
                DOWNLOAD,
            )
        own, others = (row(*list(self._buttons.values())[part]) for part in (slice(4), slice(4, None)))
        parts = [self._files, own, Note(text="Local ancestry for other tools:", kind="help"), others]
        self._genotypes = ui.MultiChoice(
            label="Genotypes (default: the run's own)",
            helper_text=GENOTYPES_HELP,
            styles=CELL,
            **MANY_STYLE,
        )
        self._without_phase = ui.Checkbox(label="Write calls without phase as if they were haplotypes")
        parts.append(row(self._genotypes, self._without_phase))
        if self.state.files.trusted:
            self._path = ui.TextInput(label="File on the server", value="run.nc", styles=CELL, **STYLE)
            saving_row = row(self._path, button("Save the run there", self._save))
            parts += [Note(text="A large run is better saved than downloaded:", kind="help"), saving_row]
        return [box(*parts, self._saving.status), box(self._command), box(self._python)]

    def refresh(self) -> None:
        if self.is_empty(self.missing()):
            return
        state = self.state
        self._command.text = (
            recipe.as_command(state) or "# The run is in its file, and has no trait to analyse."
        )
        self._python.text = recipe.as_python(state)
        self._genotypes.options = {
            name: path for name, path in state.files.choices().items() if suits("genotypes", name)
        }
        for what, each in self._buttons.items():
            each.disabled = what in ("Scan", "Heritability") and state.trait_name("scan_trait") is None
        self._without_phase.visible = not (self.run.calls and self.run.calls.phased)
        self._saving.refresh()

    def _download(self, what: str) -> None:
        choices = self._genotypes.value, self._without_phase.value
        self._saving.download(partial(saving.download, self.state, what, *choices))

    def _save(self) -> None:
        self._saving.on_server(self._path.value, self.run.save, "the run")
