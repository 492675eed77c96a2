"""Long work that waits until it is asked for. Its result stays until another is finished."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from admixlab_dashboard.state.analysis import AnalysisState
from admixlab_dashboard.state.jobs import RUNS
from admixlab_dashboard.state.result import same
from admixlab_dashboard.state.stamps import Stamps, stamps


@dataclass(frozen=True, eq=False)
class Request:
    """One press of a button."""

    question: tuple[Any, ...]
    files: Stamps


class Requests:
    """A subclass says what the forms ask now, in `question`, and adds a result for each kind of work."""

    def __init__(self, bench: AnalysisState) -> None:
        self._bench = bench
        self._asked: dict[str, tuple[Any, ...] | None] = {}

    def add(self, name: str, label: str, work: Callable[..., Any]) -> None:
        def answer(request: Request) -> Any:
            return work(*request.question)

        asked = partial(self._asked.get, name)
        self._bench.add_result(name, label, answer, asked, RUNS, of_run=False, precious=True)

    def question(self, name: str) -> tuple[Any, ...] | None:
        """The arguments of the work; None while the forms lack some."""
        raise NotImplementedError

    def ask(self, name: str) -> None:
        if question := self.question(name):
            self._asked[name] = (Request(question, stamps(question)),)
        self._bench.changed()

    def withdraw(self, name: str) -> None:
        self._asked[name] = self._bench.results[name].basis
        self._bench.changed()

    def answered(self, name: str) -> tuple[Any, ...] | None:
        """What was asked, if its result is on show."""
        basis = self._bench.results[name].basis
        return basis[0].question if basis else None

    def out_of_date(self, name: str) -> bool:
        basis, question = self._bench.results[name].basis, self.question(name)
        return bool(basis and not same((basis[0].question, basis[0].files), (question, stamps(question))))
