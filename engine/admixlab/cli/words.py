"""The words of a command line that say what Python's arguments say."""

from typing import Any

from admixlab.cli.options import option_name, value_text
from admixlab.core.settings.study import StudySettings
from admixlab.runtime.settings import Settings

Words = list[str]


def study_words(arguments: dict[str, Any] | None) -> Words:
    return reading_words(arguments or {}, "genotypes", StudySettings)


def reading_words(arguments: dict[str, Any], positional: str, declared: type[Settings]) -> Words:
    words = _listed(arguments.get(positional, []))
    settings = {name: value for name, value in arguments.items() if name in declared.names()}
    for name, value in arguments.items():
        if name == positional or name in settings:
            continue
        if name == "ancestry":
            named = value if isinstance(value, dict) else dict.fromkeys(value, "")
            groups = [f"{key}={','.join(_listed(group))}".rstrip("=") for key, group in named.items()]
            words += [word for group in groups for word in option(name, group)]
        else:
            words += option(name, ",".join(_listed(value)) if name == "cohort" else value)
    return [*words, *settings_words(declared(**settings))]


def settings_words(settings: Settings, *named: str) -> Words:
    """The options for what differs from the defaults, and for the `named` settings in any case."""
    words = []
    for name, value in (settings.changed() | {name: getattr(settings, name) for name in named}).items():
        words += option(name, value if isinstance(value, bool) else value_text(value))
    return words


def option(name: str, value: Any) -> Words:
    if isinstance(value, bool):
        return [option_name(name if value else f"no_{name}")]
    flag, values = option_name(name), _listed(value)
    return [f"{flag}={values[0]}"] if values[0].startswith("-") else [flag, *values]


def _listed(value: Any) -> Words:
    return [str(item) for item in value] if isinstance(value, list | tuple) else [str(value)]
