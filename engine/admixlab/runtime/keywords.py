"""Showing declared settings as a function's own keywords, to `help()` and to tab completion."""

import inspect
import textwrap
from collections.abc import Callable, Collection
from typing import Any, Literal, TypeVar

import param

from admixlab.runtime.settings import Settings

Function = TypeVar("Function", bound=Callable[..., Any])
RETURNS = "\n\nReturns\n"
_TYPES = {param.Boolean: bool, param.Integer: int, param.Number: float, param.String: str}


def takes(*groups: type[Settings], without: Collection[str] = ()) -> Callable[[Function], Function]:
    """Spell out the function's `**settings`, in its signature and at the end of its doc's Parameters."""

    def spell_out(function: Function) -> Function:
        signature = inspect.signature(function)
        own = {name: each for name, each in signature.parameters.items() if each.kind != each.VAR_KEYWORD}
        declared = {name: group.param[name] for group in groups for name in group.names()}
        shown = {name: each for name, each in declared.items() if name not in without}
        keywords = {name: _keyword(each) for name, each in shown.items()} | own
        ordered = [*own.values(), *(each for name, each in keywords.items() if name not in own)]
        function.__signature__ = signature.replace(parameters=ordered)  # type: ignore[attr-defined]
        entries = "".join(_entry(keywords[name], each.doc) for name, each in shown.items())
        before, heading, after = inspect.cleandoc(function.__doc__ or "").partition(RETURNS)
        function.__doc__ = before + entries + heading + after
        return function

    return spell_out


def _keyword(declared: param.Parameter) -> inspect.Parameter:
    kind: Any = _TYPES.get(type(declared))
    if isinstance(declared, param.Selector):
        kind = Literal[tuple(declared.objects)]
    elif isinstance(declared, param.List):
        kind = list[str] if declared.item_type is str else list[float]
    annotation = kind | None if declared.default is None else kind
    return inspect.Parameter(
        declared.name, inspect.Parameter.KEYWORD_ONLY, default=declared.default, annotation=annotation
    )


def _entry(keyword: inspect.Parameter, meaning: str) -> str:
    heading = f"{keyword.name} : {inspect.formatannotation(keyword.annotation)}, default {keyword.default!r}"
    return f"\n{heading}\n{textwrap.fill(meaning, 106, initial_indent='    ', subsequent_indent='    ')}"
