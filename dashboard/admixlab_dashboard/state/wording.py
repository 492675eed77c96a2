"""The engine's calls, written as Python or as the words of a command."""

import shlex
from pathlib import Path
from typing import Any

from admixlab.cli.words import Words, study_words
from admixlab_dashboard.formatting import bare_names
from admixlab_dashboard.state.files import Files
from admixlab_dashboard.state.record import record_of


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


def train_words(arguments: dict[str, Any], path: str) -> Words:
    return ["train", *study_words(arguments), "--out", path]


def shell_lines(commands: list[Words], files: Files, with_ids: bool = True) -> str:
    """For a POSIX shell. Uploaded files go by their names, so run it in the folder that holds them."""
    models, changed = _models(files, str(commands))
    commands = [*(train_words(arguments, path) for path, arguments in models.items()), *commands]
    lines = [shlex.join(["admixlab", *map(bare_names, words)]) for words in commands]
    made, renamed = _needed(files, str(commands))
    for name, text in made.items():
        written = shlex.join(["printf", r"%s\n", *text.splitlines()]) + f" > {name}"
        lines.insert(0, written if with_ids else f"# {name} lists the people and markers that were left out.")
    return "\n".join([*changed, *renamed, *lines])


def python_lines(lines: list[str], files: Files) -> str:
    """A script that imports admixlab as `al`, and ends with these lines."""
    models, changed = _models(files, "\n".join(lines))
    training = [f"{call('al.train', **arguments)}.save({path!r})" for path, arguments in models.items()]
    lines = ["import admixlab as al", *training, *lines]
    made, renamed = _needed(files, "\n".join(lines))
    writing = [f"Path({name!r}).write_text({text!r}, 'utf-8')" for name, text in made.items()]
    first = ["from pathlib import Path", *writing] if made else []
    return "\n".join([*changed, *renamed, *first, *map(bare_names, lines)])


def _models(files: Files, script: str) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """The user has no copy of a model that the page trained. By path, its keywords; and any warnings."""
    models = {
        path: {name: choice.value for name, choice in record.items()}
        for path, record in files.trained.items()
        if repr(path) in script
    }
    changed = [
        f"# The files that {Path(path).name} was trained from have changed. This needs them as they were."
        for path, arguments in models.items()
        if record_of(arguments) != files.trained[path]
    ]
    return models, changed


def _needed(files: Files, script: str) -> tuple[dict[str, str], list[str]]:
    """The user has no copy of a table that the page wrote, and may know an upload by another name."""
    made = {Path(path).name: text for path, text in files.made.items() if repr(path) in script}
    renamed = [
        f"# First copy {own!r} to {Path(path).name!r}."
        for path, own in files.renamed.items()
        if repr(str(Path(path).with_suffix("")))[:-1] in script
    ]
    return made, renamed
