"""The engine's calls, written as Python or as the words of a command."""

import shlex
from itertools import chain
from typing import Any

from admixlab.cli.options import options_for
from admixlab.core.settings.study import StudySettings
from admixlab.runtime.settings import Settings
from admixlab_dashboard.formatting import bare_names

Words = list[str]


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


def study_words(arguments: dict[str, Any] | None) -> Words:
    return reading_words(arguments or {}, "genotypes", StudySettings)


def reading_words(arguments: dict[str, Any], positional: str, declared: type[Settings]) -> Words:
    words = _listed(arguments.get(positional, []))
    settings = {name: value for name, value in arguments.items() if name in declared.names()}
    for name, value in arguments.items():
        if name == positional or name in settings:
            continue
        if name == "ancestry":
            named = value if isinstance(value, dict) else dict.fromkeys(value, ())
            groups = [f"{key}={','.join(group)}".rstrip("=") for key, group in named.items()]
            words += [word for group in groups for word in option(name, group)]
        else:
            words += option(name, ",".join(_listed(value)) if name == "cohort" else value)
    return [*words, *settings_words(declared(**settings))]


def settings_words(settings: Settings, *named: str) -> Words:
    """The options for what differs from the defaults, and for the `named` settings in any case."""
    usual = {name: getattr(settings, name) for name in named if name not in settings.changed()}
    given = [option(name.replace("_", "-"), ",".join(_listed(value))) for name, value in usual.items()]
    return [*options_for(settings), *chain.from_iterable(given)]


def option(name: str, value: Any) -> Words:
    values = _listed(value)
    return [f"--{name}={values[0]}"] if values[0].startswith("-") else [f"--{name}", *values]


def _listed(value: Any) -> Words:
    return [str(item) for item in value] if isinstance(value, list) else [str(value)]
