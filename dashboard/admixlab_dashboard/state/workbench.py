"""The one state object. On a server it belongs to a visitor, not to a browser tab."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import param

from admixlab.io.writing import table_text
from admixlab_dashboard.state.files import Files
from admixlab_dashboard.state.fitting import Fitting
from admixlab_dashboard.state.planning import Planning
from admixlab_dashboard.state.sources import Data
from admixlab_dashboard.state.table_checks import add_table_checks
from admixlab_dashboard.state.training import Training
from admixlab_dashboard.state.variants import Variants

EARLIER_RUNS = 3


class Workbench(Fitting):
    """`source` is a Study, a Run, a Simulation or the path of a run file; by default, the built-in example.

    Views follow its parameters, and those of `inputs`, `settings`, `scan_settings` and `h2_settings`.
    """

    def __init__(self, source: Any = None, trusted: bool = True, **params: Any) -> None:
        self._listeners: list[Callable[[], None]] = []
        super().__init__(self._notify, EARLIER_RUNS if trusted else 0)
        self.files = Files(trusted)
        self.others: Callable[[], list[Data]] = list
        self.table_checks = add_table_checks(self)
        inputs = self.inputs
        plan = self.planning = Planning(self, inputs, lambda **size: self.admit(**size))
        self.variants = Variants(self, self.files, lambda **size: self.admit(**size))
        self.training = Training(self, self.files, lambda **size: self.admit(**size))
        self.follow(self, self.settings, self.scan_settings, self.h2_settings, self.column_settings, inputs)
        self.follow(inputs.study_settings, inputs.import_settings, inputs.check_settings, inputs.simulation)
        self.follow(plan.power, plan.precision, plan.trials, plan.panel, *self.variants.forms)
        self.belongings.add(self.variants.choices, ["genotypes", "genes", "test", "variant"])
        self.belongings.add(self.variants.finemap_settings)
        self.belongings.add(self.variants.gwas_settings)
        if source is not None:
            self.open(source)
        self.choose(**params)

    def follow(self, *forms: param.Parameterized) -> None:
        """Redraw the views whenever one of these changes."""
        for form in forms:
            form.param.watch(lambda *_: self._notify(), list(form.param))

    def take_uploads(self) -> None:
        """They may be what a result lacked."""
        for result in self.results.values():
            result.retry()
        self.inputs.suggest({name: str(path) for name, path in self.files.uploaded.items()})
        self._notify()

    def remove_uploads(self) -> None:
        for owner in (self, self.inputs, self.variants.choices):
            for name, value in owner.param.values().items():
                if isinstance(value, list) and any(map(self.files.is_upload, value)):
                    setattr(owner, name, [each for each in value if not self.files.is_upload(each)])
                elif self.files.is_upload(value):
                    setattr(owner, name, None)
        self.files.remove_uploads()
        self._notify()

    def exclude_flagged(self) -> None:
        """Leave out the people and markers that the checks flagged."""
        self.leave_out(self.results["checks"].value.flags)

    def leave_out(self, flags: pd.DataFrame) -> None:
        """From the next run: people and markers, by `kind` and `id`."""
        self.inputs.exclude = self.files.make("flagged", table_text(flags[["kind", "id"]]))

    def show_variants(self) -> None:
        """Fine-map the chosen locus."""
        self.variants.follow_locus()
        self.tab = "Variants"

    @property
    def held_bytes(self) -> int:
        """Roughly what this workbench's studies and runs take."""
        held = {self.data, self.pinned and self.pinned.data, self.results["loaded"].value}
        return sum(data.bytes for data in held if data) + self.variants.held_bytes

    @property
    def watched(self) -> bool:
        return bool(self._listeners)

    def subscribe(self, listener: Callable[[], None]) -> Callable[[], None]:
        """`listener` is called after any change, from any thread. Returns the way to end that."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    def _notify(self) -> None:
        for listener in list(self._listeners):
            listener()
