"""Showing declared settings as a function's own keywords, to `help()` and to tab completion."""

import inspect
import re
import textwrap
from collections.abc import Callable, Collection
from inspect import Parameter
from typing import Any, Literal, TypeVar

import param

from admixlab.runtime.settings import Settings, WorkerSettings

Function = TypeVar("Function", bound=Callable[..., Any])
SECTION = re.compile(r"\n\n(\w[\w ]*)\n-{3,}(?:\n|$)")
_TYPES = {param.Boolean: bool, param.Integer: int, param.Number: float, param.String: str}


def takes(*groups: type[Settings], without: Collection[str] = ()) -> Callable[[Function], Function]:
    """Spell out the function's `**settings`, in its signature and at the end of its doc's Parameters.

    A named parameter that the doc leaves out, such as `threads`, also takes its declared meaning.
    """

    def spell_out(function: Function) -> Function:
        signature = inspect.signature(function)
        own = {name: each for name, each in signature.parameters.items() if each.kind != each.VAR_KEYWORD}
        declared = _declared(*groups)
        added = {name: _keyword(each) for name, each in declared.items() if name not in (*own, *without)}
        function.__signature__ = signature.replace(parameters=[*own.values(), *added.values()])  # type: ignore[attr-defined]
        summary, parts = sections(function.__doc__)
        written = parts.pop("Parameters", "")
        known = _declared(WorkerSettings) | declared
        lacking = [name for name in own | added if name in known and name not in entries(written)]
        generated = [_entry((own | added)[name], known[name].doc) for name in lacking]
        parts = {"Parameters": "\n".join([written, *generated]).strip("\n")} | parts
        headed = (f"{title}\n{'-' * len(title)}\n{text}" for title, text in parts.items())
        function.__doc__ = "\n\n".join([summary, *headed])
        return function

    return spell_out


def sections(doc: str | None) -> tuple[str, dict[str, str]]:
    """A numpydoc string's opening text, and its sections by title."""
    summary, *rest = SECTION.split(inspect.cleandoc(doc or ""))
    return summary, dict(zip(rest[::2], rest[1::2], strict=True))


def entries(section: str) -> dict[str, tuple[str, str]]:
    """The type and meaning of each name in a section. Names may share an entry: `first, second : int`."""
    found = re.findall(r"^(\S.*?)(?: : (.*))?((?:\n(?: .*)?)*)$", section, re.MULTILINE)
    return {name: (kind, " ".join(text.split())) for names, kind, text in found for name in names.split(", ")}


def _declared(*groups: type[Settings]) -> dict[str, param.Parameter]:
    return {name: group.param[name] for group in groups for name in group.names()}


def _keyword(declared: param.Parameter) -> Parameter:
    kind: Any
    if isinstance(declared, param.Selector):
        kind = Literal[tuple(declared.objects)]
    elif isinstance(declared, param.List):
        kind = list[str] if declared.item_type is str else list[float]
    else:
        kind = _TYPES[type(declared)]
    annotation = kind | None if declared.default is None else kind
    return Parameter(declared.name, Parameter.KEYWORD_ONLY, default=declared.default, annotation=annotation)


def _entry(keyword: Parameter, meaning: str) -> str:
    default = "" if keyword.default is keyword.empty else f", default {keyword.default!r}"
    body = textwrap.indent(textwrap.fill(meaning, 96), "    ")
    return f"{keyword.name} : {inspect.formatannotation(keyword.annotation)}{default}\n{body}"
