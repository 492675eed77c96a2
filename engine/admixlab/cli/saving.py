"""Writing a command's results, and saying so."""

import logging
from collections.abc import Iterable
from typing import Any

from admixlab.runtime.outputs import FilePath, file_words

log = logging.getLogger(__name__)


def wrote(paths: Iterable[FilePath]) -> str:
    *others, last = map(str, paths)
    return f"Wrote {', '.join(others)} and {last}." if others else f"Wrote {last}."


def save(result: Any, out: str) -> None:
    paths = result.save(out)
    log.info(f"{result.describe()}\n{wrote(paths)}")


def save_each(result: Any, out: str) -> None:
    """One result, or a dict of them by trait: all are written, or none."""
    from admixlab.io.writing import write_results

    named = {"": result}
    if isinstance(result, dict):
        named = {f".{word}": own for word, own in zip(file_words(result), result.values(), strict=True)}
    files = {word: own.files() for word, own in named.items()}
    write_results(out, {word + end: value for word, own in files.items() for end, value in own.items()})
    for word, own in named.items():
        log.info(f"{own.describe()}\n{wrote(out + word + end for end in files[word])}")
