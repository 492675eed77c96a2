"""Choices that belong to one cohort, such as a locus to condition on, and would mislead about another."""

from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary

import param

from admixlab_dashboard.state.result import same
from admixlab_dashboard.state.sources import Data, fill


class Belongings:
    """Another cohort's run starts from the defaults. An earlier run gets back what it was left with."""

    def __init__(self) -> None:
        self._forms: list[tuple[param.Parameterized, list[str], bool]] = []
        self._left: WeakKeyDictionary[Data, list[dict[str, Any]]] = WeakKeyDictionary()

    def add(self, form: Any, names: Iterable[str] = (), only_if_simulated: bool = False) -> None:
        """The parameters `names` of `form`, or all its settings."""
        self._forms.append((form, list(names or form.names()), only_if_simulated))

    def hand_over(self, before: Data | None, after: Data) -> bool:
        """Go from one run to the next. Returns whether any choice was set aside."""
        if before and after.has_people_of(before):
            return False
        held = self._values()
        if before:
            self._left[before] = held
        left = self._left.get(after)
        for place, (form, names, only_if_simulated) in enumerate(self._forms):
            if left or (after.made_up if only_if_simulated else before):
                fill(form, left[place] if left else {}, names)
        return not left and not same(held, self._values())

    def _values(self) -> list[dict[str, Any]]:
        return [{name: getattr(form, name) for name in names} for form, names, _ in self._forms]
