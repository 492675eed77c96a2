"""The engine's calls, written as Python or as the words of a command."""

import shlex
from typing import Any

from admixlab.cli.words import Words
from admixlab_dashboard.formatting import bare_names


def call(function: str, *expressions: str, **keywords: Any) -> str:
    given = [*expressions, *(f"{name}={value!r}" for name, value in keywords.items())]
    return f"{function}({', '.join(given)})"


def study_expression(arguments: dict[str, Any]) -> str:
    keywords = dict(arguments)
    first = [call("al.read_parameter_file", repr(keywords.pop("par")))] if "par" in keywords else []
    return call("al.read_study", *first, **keywords)


def panel_expression(arguments: dict[str, Any] | None) -> list[str]:
    """The first argument, if any, of a call that takes a user's own markers."""
    return [study_expression(arguments | {"cohort_needed": False})] if arguments else []


def shell_lines(commands: list[Words]) -> str:
    """For a POSIX shell. Uploaded files go by their names, so run it in the folder that holds them."""
    return "\n".join(shlex.join(["admixlab", *map(bare_names, words)]) for words in commands)
