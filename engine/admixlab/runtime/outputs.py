"""Writing files so that a failure never leaves a partial one or damages an earlier one."""

import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from admixlab.runtime.errors import InputError, Setting

FilePath = str | os.PathLike[str]
# The endings of some files, and a function that writes them to as many paths.
Writers = dict[tuple[str, ...], Callable[..., None]]

_inputs: list[Path] = []


@contextmanager
def sparing(inputs: Iterable[Path]) -> Iterator[None]:
    """Inside, no output may replace one of these files, by any of its names."""
    before = len(_inputs)
    _inputs.extend([path for path in inputs if path.exists()])
    try:
        yield
    finally:
        del _inputs[before:]


def file_words(names: Iterable[object]) -> list[str]:
    """Names that are safe inside a file name, and distinct even where letter case is ignored."""
    words = [re.sub(r"[^\w+-]+", "_", str(name))[:50] for name in names]
    distinct = len({word.casefold() for word in words}) == len(words)
    return words if distinct else [f"{place}-{word}" for place, word in enumerate(words, 1)]


def check_writable(path: FilePath) -> None:
    """Refuse an output that cannot be written, before any long work starts."""
    path = Path(path)
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.", "out")
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Give a file name.", "out")
    if path.exists() and any(source.exists() and path.samefile(source) for source in _inputs):
        raise InputError(
            [f"Writing {path} would replace an input. Choose another ", Setting("out"), "."], "out"
        )
    with _drafts([path]) as (draft,):
        draft.touch()


def require_disk(path: FilePath, size: float, work: str, remedy: str) -> None:
    """Raise unless the disk that `path` is on has `size` bytes free."""
    free = shutil.disk_usage(Path(path).parent).free
    if size > free:
        raise InputError(
            f"{work} needs at least {size / 1e9:,.1f} GB on disk, and {free / 1e9:,.1f} GB is free. {remedy}",
            "out",
        )


@contextmanager
def replacing(*paths: FilePath) -> Iterator[list[Path]]:
    """Yield a draft path for each of `paths`; they replace the real ones only if all were written."""
    targets = [Path(path) for path in paths]
    for target in targets:
        check_writable(target)
    with _drafts(targets) as drafts:
        yield drafts
        for draft in drafts:
            with draft.open("r+b") as handle:
                os.fsync(handle.fileno())
        for draft, target in zip(drafts, targets, strict=True):
            draft.replace(target)


def write_together(prefix: FilePath, writers: Writers) -> list[Path]:
    """Write all the files or none, and return their paths."""
    paths = [Path(f"{os.fspath(prefix)}{ending}") for endings in writers for ending in endings]
    with replacing(*paths) as drafts:
        remaining = iter(drafts)
        for endings, write in writers.items():
            write(*(next(remaining) for _ in endings))
    return paths


@contextmanager
def _drafts(targets: list[Path]) -> Iterator[list[Path]]:
    # A draft keeps its target's suffix, from which libraries choose the compression.
    drafts = [path.with_name(f".draft-{secrets.token_hex(4)}-{path.name}") for path in targets]
    try:
        yield drafts
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise InputError(f"Cannot write {targets[0]}: {cause}. Choose another folder.", "out") from error
    finally:
        for draft in drafts:
            if os.path.lexists(draft):
                draft.unlink()
