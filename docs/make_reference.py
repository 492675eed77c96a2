"""Write reference.md from the doc strings: `make reference`."""

import dataclasses
import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import admixlab as al
from admixlab.runtime.keywords import entries, sections

PAGE = Path(__file__).with_name("reference.md")
PUBLIC = {name: getattr(al, name) for name in al.__all__}
FUNCTIONS = {name: each for name, each in PUBLIC.items() if inspect.isfunction(each)}
CLASSES = {name: each for name, each in PUBLIC.items() if inspect.isclass(each)}
OPENING = """# Python reference

Every name is in `admixlab` (`import admixlab as al`). `help(al.NAME)` adds the method, the errors
and an example. `make reference` writes this page from the doc strings.
"""


def page() -> str:
    lines = [OPENING, f"Functions: {_links(FUNCTIONS)}.\n", f"Types: {_links(CLASSES)}.\n", "## Functions\n"]
    lines += [line for name, function in FUNCTIONS.items() for line in _function(name, function)]
    lines += ["## Types\n", *(line for name, kind in CLASSES.items() for line in _type(name, kind))]
    return "\n".join(lines)


def _links(names: dict[str, Any]) -> str:
    return ", ".join(f"[{name}](#{_anchor(name)})" for name in names)


def _anchor(name: str) -> str:
    """A type's heading differs from that of a function of the same name, such as `scan`."""
    return f"class-{name.lower()}" if name in CLASSES else name


def _function(name: str, function: Any) -> Iterator[str]:
    parts = sections(function.__doc__)[1]
    yield f"### {name}\n\n{_summary(function)}\n"
    for kind, (_, meaning) in entries(parts.get("Returns", "")).items():
        yield f"Returns `{kind}`. {meaning}\n" if meaning else f"Returns `{kind}`.\n"
    described = entries(parts.get("Parameters", ""))
    if parameters := inspect.signature(function).parameters:
        yield "| parameter | type | default | meaning |\n|---|---|---|---|"
        for keyword, parameter in parameters.items():
            kind, meaning = described[keyword]
            kind = re.sub(r", (default|optional).*|Literal\[|(?<=')\]", "", kind).replace(" | ", " or ")
            default = "" if parameter.default is parameter.empty else f"`{parameter.default!r}`"
            yield _row(f"`{keyword}`", kind, default, meaning)
        yield ""


def _type(name: str, kind: type) -> Iterator[str]:
    yield f"### class {name}\n\n{_summary(kind)}\n"
    ours = [base for base in reversed(kind.__mro__) if base is kind or dataclasses.is_dataclass(base)]
    members = {key: each for base in ours for key, each in vars(base).items() if not key.startswith("_")}
    values = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    values += [key for key, each in members.items() if isinstance(each, property | cached_property)]
    if shown := [f"`{value}`" for value in values if not value.startswith("_")]:
        yield f"Attributes: {', '.join(shown)}.\n"
    if methods := {key: each for key, each in members.items() if inspect.isfunction(each)}:
        for key, method in methods.items():
            arguments = ", ".join(list(inspect.signature(method).parameters)[1:])
            yield f"- `{key}({arguments})` {_summary(method)}".rstrip()
        yield ""


def _summary(documented: Any) -> str:
    return " ".join(inspect.cleandoc(documented.__doc__ or "").split("\n\n")[0].split())


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
