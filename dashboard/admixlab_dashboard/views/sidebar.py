"""Run, Stop and Continue, the sampler's settings, and the choices that hold in every view."""

from typing import Any

import pandas as pd
import panel_material_ui as ui

from admixlab_dashboard.formatting import label_of, message_of
from admixlab_dashboard.state import record
from admixlab_dashboard.state.analysis import AnalysisState
from admixlab_dashboard.state.sources import FINISHED
from admixlab_dashboard.views.base import View
from admixlab_dashboard.widgets.card import reveal, stack
from admixlab_dashboard.widgets.form import Dropdown, Field, Form, button, row
from admixlab_dashboard.widgets.parts import Heading, Note, Table

STOPPING = "Stop keeps the draws so far."
WAITING = "A cell is waiting for this. To use the buttons, interrupt the kernel: the fit goes on."
NARROW = "table { table-layout: fixed; font-size: 12px; } th, td { padding: 4px; overflow-wrap: anywhere; }"


class Sidebar(View):
    def build(self) -> list[Any]:
        state = self.state
        wide = {"sizing_mode": "stretch_width", "size": "medium"}
        self._run = button("Run", state.start, variant="contained", **wide)
        self._stop = button("Stop", state.stop, **wide)
        self._continue = button("Continue", state.resume, **wide)
        self._status, self._notice, self._dated = Note(), Note(), Note()
        self._form = Form(state.settings)
        self._ancestry = Dropdown(state, "ancestry")
        self._truth = Field(state, "show_truth", ui.Switch, label="Show the simulated truth")
        self._pin = button("Pin", self._toggle_pin, sizing_mode="stretch_width", margin=(8, 0, 0, 0))
        self._pinning, self._differences = Note(kind="help"), Table()
        self._differences.stylesheets = [NARROW]
        self._on_show = Heading(title="On show")
        self._results = stack(
            self._on_show,
            self._ancestry.widget,
            self._truth.widget,
            self._pin,
            self._pinning,
            self._differences,
            gap=6,
        )
        controls = row(self._run, self._stop, self._continue, wrap=False)
        self._sampler = stack(Heading(title="Sampler"), self._form.layout, gap=6)
        return [stack(controls, self._status, self._notice, self._dated, gap=4), self._sampler, self._results]

    def refresh(self) -> None:
        state, job = self.state, self.state.job
        self._run.label = "Open" if state.inputs.kind in FINISHED else "Run"
        self._run.disabled = state.running
        self._stop.disabled = not state.running or state.waiting or bool(job and job.cancelled)
        self._continue.disabled = not state.can_resume
        self._form.refresh(state.error)
        reveal(self._sampler, state.may_sample)
        if job and state.running:
            self._status.say(f"{job.status}\n{WAITING if state.waiting else STOPPING}", "plain", job.fraction)
        elif state.error:
            self._status.say(state.error, "error")
        else:
            self._status.say(self._outcome(), "help")
        self._notice.say(state.notice, "info")
        self._dated.say("" if state.running else self._why_dated(), "warning")
        reveal(self._results, state.run)
        if state.run:
            self._on_show.help = f"{state.data.label}\n{len(state.run.people):,} people"
            together = {"All together": ""} if len(state.run.ancestries) > 2 else {}
            self._ancestry.refresh(
                choices=together | {name: name for name in state.run.ancestries},
                shown=state.named_ancestry() or "",
            )
            self._truth.refresh()
            self._truth.widget.visible = state.data.truth is not None
            self._show_pinned()

    def _why_dated(self) -> str:
        changed = self.state.out_of_date
        names = ", ".join(name if name == "data" else label_of(name) for name in changed)
        if changed and "data" not in changed and self.state.data.study is None:
            return f"This run was made with other settings: {names}. To use yours, choose its genotypes."
        return f"The run is out of date: {names} changed. Press {self._run.label}." if changed else ""

    def _outcome(self) -> str:
        run = self.state.run
        if run is None:
            return "Press Run to infer ancestry in the chosen data."
        if run.trace is None:
            return "Ready."
        drawn = f"{run.settings['chains']} chains of {run.settings['draws']:,} draws"
        more = self.state.settings.draws
        return f"Ready: {drawn}. Continue adds {f'{more:,} more' if more else 'more, until they converge'}."

    def _toggle_pin(self) -> None:
        if self.state.pinned:
            self.state.pinned = None
        else:
            self.state.pin()

    def _show_pinned(self) -> None:
        pinned = self.state.pinned
        table = differences(pinned, self.state) if pinned else pd.DataFrame()
        self._pin.label = "Unpin" if pinned else "Pin"
        self._differences.show(table)
        if not pinned:
            self._pinning.text = "Keep these results, to overlay them on the next."
        elif error := pinned.results["scan"].error or pinned.results["fit"].error:
            self._pinning.text = f"A pinned result cannot be drawn. {message_of(error)}"
        else:
            self._pinning.text = (
                "The pinned results are drawn in grey." if len(table) else "Pinned. Now change a setting."
            )


def differences(pinned: AnalysisState, current: AnalysisState) -> pd.DataFrame:
    rows = [(label_of(name), *both) for name, *both in record.differences(pinned.record(), current.record())]
    return pd.DataFrame(rows, columns=["Setting", "Pinned", "Now"])
