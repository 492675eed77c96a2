"""Work on the references alone: seeing what cleaning does to them, and training a model."""

from collections.abc import Callable
from typing import Any

import admixlab as al
from admixlab.ancestry.training import trained
from admixlab.core.model import Model
from admixlab.core.run import Run
from admixlab.core.study import Study
from admixlab_dashboard.state.files import Files
from admixlab_dashboard.state.record import record_of
from admixlab_dashboard.state.requests import Requests
from admixlab_dashboard.state.sources import Data
from admixlab_dashboard.state.summaries import Arguments, Summaries

OF_THE_COHORT = ("genotypes", "cohort", "keep", "no_references")


class Training(Requests):
    """Its results on the workbench are "references" and "model"."""

    _bench: Summaries

    def __init__(self, bench: Summaries, files: Files, admit: Callable[..., None]) -> None:
        super().__init__(bench)
        self._files, self._admit = files, admit
        self.add("references", "Cleaning the references", trained)
        self.add("model", "Training", self._train)

    @property
    def model(self) -> Model | None:
        """The one that was last asked for."""
        return self._bench.results["model"].get()

    def question(self, name: str) -> Arguments:
        if name == "references":
            data = self._loaded()
            return (data.study,) if data and data.study and data.study.references else None
        arguments = self._bench.inputs.reference_arguments()
        ref = arguments.get("ref") or arguments.get("genotypes")
        if not ref or "model" in arguments or "par" in arguments or "no_references" in arguments:
            return None
        return (
            {name: value for name, value in arguments.items() if name not in OF_THE_COHORT} | {"ref": ref},
        )

    def own_run(self) -> Run | None:
        """The run of the data that the form names, if there is one."""
        data, shown = self._loaded(), self._bench.data
        if data and shown and data.study and data.study is shown.study:
            return shown.run
        return data.run if data else None

    def examined(self) -> Run | Study | None:
        """What holds the report on the references of the data that the form names, as far as it is known."""
        data = self._loaded()
        if run := self.own_run():
            return run if has_references(run) else None
        if data and data.study and data.study.fingerprints:
            return data.study
        return None if self.out_of_date("references") else self._bench.results["references"].value

    def use(self, content: bytes) -> None:
        """Put the model on show among the uploads, as the file `content`, in place of the references."""
        inputs, question = self._bench.inputs, self.answered("model")
        assert question is not None
        path, labels = self._files.add("model", ".nc", content), inputs.labels
        self._files.trained[path] = record_of(question[0])
        inputs.model = path
        inputs.labels = labels if inputs.cohort else None

    def _loaded(self) -> Data | None:
        loading = self._bench.results["loaded"]
        data = loading.request()
        return None if loading.stale else data

    def _train(self, arguments: dict[str, Any]) -> Model:
        self._admit()
        return al.train(**arguments)


def has_references(run: Run) -> bool:
    return run.references.report is not None or run.references.allele_counts is not None
