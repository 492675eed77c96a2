"""Fields that apply only to some traits or data. One that does not is hidden, and has no effect."""

from collections.abc import Callable, Iterable
from typing import Any

import param

Conditions = dict[str, Callable[[], object]]


def only_when(form: param.Parameterized, names: Iterable[str], condition: Callable[[], object]) -> None:
    conditions(form).update(dict.fromkeys(names, condition))


def conditions(form: param.Parameterized) -> Conditions:
    return vars(form).setdefault("_conditions", {})


def applies(form: param.Parameterized, name: str) -> bool:
    return name not in conditions(form) or bool(conditions(form)[name]())


def in_effect(form: Any, values: dict[str, Any] | None = None) -> dict[str, Any]:
    """The form's changed settings, or these `values` of it, less those that are hidden. Those are kept."""
    values = form.changed() if values is None else values
    return {name: value for name, value in values.items() if applies(form, name)}
