"""Choosing the data, and seeing what was matched, dropped and flagged before running."""

from functools import partial
from typing import Any

import pandas as pd
import panel_material_ui as ui

from admixlab.runtime.errors import InputError
from admixlab_dashboard.formatting import label_of
from admixlab_dashboard.plots import study
from admixlab_dashboard.state.record import differences
from admixlab_dashboard.state.relevance import applies
from admixlab_dashboard.state.sources import BUILT_IN_MAPS, FINISHED, Data, suits
from admixlab_dashboard.views.base import View
from admixlab_dashboard.views.file_picker import FilePicker
from admixlab_dashboard.views.populations import AncestryRows
from admixlab_dashboard.views.references import References
from admixlab_dashboard.widgets.card import TableCard, box, grid, reveal, stack
from admixlab_dashboard.widgets.form import CELL, Choices, Dropdown, Field, Form, button, folding, row
from admixlab_dashboard.widgets.parts import Heading, Note, Table

KINDS = {
    "Example": "example",
    "Genotypes": "genotypes",
    "Other tools' calls": "calls",
    "Saved run": "run",
    "Runs to merge": "merge",
}
OCCASIONAL_KINDS = {"simulation": "Simulated", "given": "From Python"}
EXAMPLES = {
    "Simulated: a risk locus and a heritable trait": "simulated",
    "Real: admixed Americans of the 1000 Genomes Project": "real",
}
# An error about one of these fields is shown beside it, and any other below the form.
IN_SIGHT = {
    "genotypes": ("genotypes", "ref", "model", "labels", "map", "ancestry", "cohort"),
    "calls": ("calls", "map", "sexes"),
    "merge": ("runs",),
}
HALF = {"styles": CELL | {"flex": "1 1 40%"}}


class DataView(View):
    def build(self) -> list[Any]:
        state = self.state
        self._kind = Field(state.inputs, "kind", ui.RadioButtonGroup, options=self._kinds(), label="")
        self._fields: list[Field] = []
        self._settings: list[Form] = []
        self._picker: FilePicker | None = None
        self._ancestries: AncestryRows | None = None
        self._forms: dict[str, Any] = {}
        self._picker_slot, self._form_slot, self._status = stack(gap=0), stack(gap=0), Note()
        self._table_notes = Note()
        self._go = button("Run", state.start, variant="contained")
        self._check = button("Check the data", self._ask_for_checks)
        self._check_run = button("Check the run", partial(self._ask_for_checks, of_run=True))
        self._strictness = Form(state.inputs.check_settings, arrange=grid)
        self._exclude = button("Leave these out", state.exclude_flagged)
        self._summary = self.card(TableCard(study.what_was_read, wide=False))
        self._counts = self.card(TableCard(study.check_counts, self._strictness.details, wide=False))
        self._flags = self.card(TableCard(study.flags, row(self._exclude)))
        self._earlier = Table(self._open_earlier)
        self._earlier_box = box(
            Heading(title="Earlier runs", help="Still in the server's memory. Click one to open it."),
            self._earlier,
        )
        self._traits = box(
            Heading(
                title="Traits and covariates",
                help="A new trait never reruns the chains. The data's own status is the default.",
            ),
            folding(
                "Choose tables of traits and covariates", self._build_traits, opened=state.pheno is not None
            ),
        )
        source = box(self._form_slot, self._status, row(self._go, self._check, self._check_run))
        cards = [card.layout for card in self.cards]
        self._references = References(state)
        self.cards += self._references.cards
        first = [self._kind.widget, self._picker_slot, source]
        return [*first, *cards, *self._references.parts, self._traits, self._earlier_box]

    def refresh(self) -> None:
        state, kind = self.state, self.state.inputs.kind
        self._kind.refresh(choices=self._kinds())
        self._show_form(kind)
        loading, checking = state.results["loaded"], state.results["checks"]
        data = loading.request()
        error = loading.error
        self._refresh_fields(error)
        check = checking.request()
        if error:
            self._status.say("" if error.field in IN_SIGHT.get(kind, ()) else error, "error")
        else:
            self._status.follow(loading if loading.job else checking)
        self._go.label = {
            "calls": "Import these calls",
            "run": "Open this run",
            "merge": "Open the merged run",
        }.get(kind, "Run on these data")
        self._go.disabled = state.running or state.inputs.source() is None or bool(loading.error)
        self._check.visible, self._check.disabled = (
            kind not in FINISHED,
            not (data and data.study) or loading.stale,
        )
        self._check_run.visible = state.run is not None
        self._strictness.refresh(checking.error)
        loaded = data and (data.study or data.run)
        self._summary.show(
            loaded, when=bool(loaded and (loaded.summary or loaded.notes)), stale=loading.stale
        )
        self._counts.show(check, stale=checking.stale)
        self._flags.show(check, when=bool(check and len(check.flags)), stale=checking.stale)
        self._exclude.visible = kind == "genotypes" and not state.inputs.exclude
        self._references.refresh()
        self._show_earlier()

    def _kinds(self) -> dict[str, str]:
        inputs = self.state.inputs
        offered = [
            kind
            for kind in OCCASIONAL_KINDS
            if kind == inputs.kind or (kind == "given" and inputs.given is not None)
        ]
        return KINDS | {OCCASIONAL_KINDS[kind]: kind for kind in offered}

    def _show_form(self, kind: str) -> None:
        if kind not in self._forms:
            self._forms[kind] = stack(*self._build_form(kind), gap=4)
            self._form_slot.append(self._forms[kind])
        for name, form in self._forms.items():
            reveal(form, name == kind)
        if kind in ("genotypes", *FINISHED):
            self._show_picker()

    def _show_picker(self) -> None:
        if self._picker is None:
            self._picker = FilePicker(self.state)
            self._picker_slot.append(self._picker.layout)

    def _build_form(self, kind: str) -> list[Any]:
        inputs = self.state.inputs
        field = partial(self._field, inputs)
        if kind == "example":
            return [
                Heading(title="Built-in examples", help="Press Run, and the other views fill."),
                field("example"),
            ]
        if kind == "genotypes":
            self._ancestries = AncestryRows(inputs)
            files = grid(field("genotypes"), field("ref"), field("labels"), field("map"), field("model"))
            # A parameter file names other files, so it could reach any on the server.
            lists = ["keep", "exclude", *(["par"] if self.state.files.trusted else [])]
            self._settings.append(Form(inputs.study_settings, arrange=grid, extra=list(map(field, lists))))
            heading = Heading(title="Genotypes", help="PLINK 1 or 2, VCF, BCF or EIGENSTRAT; phased or not.")
            return [heading, files, self._ancestries.layout, field("cohort"), self._settings[-1].details]
        if kind == "calls":
            self._settings.append(Form(inputs.import_settings, arrange=grid, folded=["ancestry", "chrom"]))
            heading = Heading(title="Other tools' calls", help="Every view but the sampler's works on them.")
            return [heading, grid(field("calls"), field("map"), field("sexes")), self._settings[-1].details]
        if kind == "run":
            return [Heading(title="Saved run", help="Save one in the Export view."), field("run_file")]
        if kind == "merge":
            return [Heading(title="Runs to merge", help="Save the result in the Export view."), field("runs")]
        origin = (
            "Set it up in the Design view." if kind == "simulation" else "They were handed to the dashboard."
        )
        return [Heading(title=f"Data: {OCCASIONAL_KINDS[kind].lower()}", help=origin)]

    def _build_traits(self) -> Any:
        self._show_picker()
        self.state.changed()
        names = ("pheno", "covar", "snps", "genotypes", "kinship")
        return grid(*(self._field(self.state, name) for name in names), self._table_notes)

    def _field(self, owner: Any, name: str) -> Any:
        many = isinstance(getattr(owner, name), list)
        self._fields.append(
            (Choices if many else Dropdown)(
                owner, name, **({} if name in ("example", "cohort", "run_file", "runs") else HALF)
            )
        )
        return self._fields[-1].widget

    def _refresh_fields(self, error: InputError | None) -> None:
        state, files = self.state, self.state.files.choices()
        counts = state.results["populations"].request() or {}
        populations = {f"{name} ({count:,})": name for name, count in counts.items()}
        notes: list[str] = []
        for field in self._fields:
            fault = error if field.owner is state.inputs else None
            if field.owner is state and (check := state.table_checks.get(field.name)):
                notes += check.request() or []
                fault = check.error and InputError(check.error.parts, field.name)
            field.refresh(fault, self._choices(field, files, populations))
        self._table_notes.say("\n".join(notes), "info")
        for form in self._settings:
            form.refresh(error)
        if self._ancestries:
            self._ancestries.refresh(populations, error)
            reveal(self._ancestries.layout, applies(state.inputs, "ancestry"))
        if self._picker:
            self._picker.refresh()

    def _choices(self, field: Field, files: dict[str, str], populations: dict[str, str]) -> dict[str, str]:
        if field.name in ("example", "cohort"):
            return EXAMPLES if field.name == "example" else populations
        fitting = {name: path for name, path in files.items() if suits(field.name, name)}
        if field.name == "map":
            return {name: name for name in BUILT_IN_MAPS} | fitting
        return fitting if isinstance(field, Choices) else {"None": ""} | fitting

    def _ask_for_checks(self, of_run: bool = False) -> None:
        self.state.checked = self.state.run if of_run else self.state.results["loaded"].value.study
        self.state.changed()

    def _earlier_runs(self) -> list[Data]:
        runs = dict.fromkeys([*self.state.earlier, *self.state.others()])
        return [data for data in runs if data is not self.state.data]

    def _show_earlier(self) -> None:
        self._listed = self._earlier_runs()
        self._earlier.show(runs_table(self._listed, self.state.data))
        reveal(self._earlier_box, self._listed)

    def _open_earlier(self, position: int, add: bool) -> None:
        self.state.open(self._listed[position])


def runs_table(earlier: list[Data], on_show: Data | None) -> pd.DataFrame:
    """Runs of one name are told from the first of them, which may be the run on show."""
    rows = []
    for data in earlier:
        assert data.run is not None
        other = next((each for each in [on_show, *earlier] if each and each.label == data.label), data)
        apart = [f"{label_of(name)} {own}" for name, _, own in differences(other.record(), data.record())]
        facts = len(data.people), ", ".join(data.run.ancestries), data.run.settings.get("draws")
        rows.append((data.label, *facts, "; ".join(apart)))
    return pd.DataFrame(
        rows, columns=["Data", "People", "Ancestries", "Draws", "Differs in"]
    ).convert_dtypes()
